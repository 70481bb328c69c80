//! The names under which the engine knows Keycloak's objects.
//!
//! An object has one key for its name, which is its identity, and one for its id, by which most others refer to it.

use crate::model::{Path, Reference, ReferenceKind, UniqueKey, Value};

pub const REALM: &str = "realm";
pub const CLIENT_ID: &str = "client id";
pub const CLIENT_SCOPE: &str = "client scope";
pub const CLIENT_SCOPE_ID: &str = "client scope id";
pub const GROUP_ID: &str = "group id";
pub const ROLE_ID: &str = "role id";
pub const USER_ID: &str = "user id";
/// A client has this key while its authorization is turned on.
pub const RESOURCE_SERVER: &str = "resource server";
pub const SCOPE: &str = "authorization scope";
pub const SCOPE_ID: &str = "authorization scope id";
pub const RESOURCE: &str = "authorization resource";
pub const RESOURCE_ID: &str = "authorization resource id";
/// Policies and permissions share their names.
pub const POLICY: &str = "policy";
pub const POLICY_ID: &str = "policy id";
pub const PERMISSION: &str = "permission";

/// A string attribute; empty where it is null or unknown.
pub fn text<'a>(attributes: &'a Value, name: &str) -> &'a str {
    attributes.get(name).as_str().unwrap_or_default()
}

pub fn is_on(attributes: &Value, name: &str) -> bool {
    attributes.get(name).as_bool() == Some(true)
}

/// The key made of the attributes in `parts`, skipping those that are not set. It is `None` while one is unknown.
pub fn key(kind: &str, attributes: &Value, parts: &[&str]) -> Option<UniqueKey> {
    let parts = parts.iter().map(|name| attributes.get(name));
    UniqueKey::of(kind, parts.filter(|part| !part.is_null() && part.as_str() != Some("")))
}

/// The name key and the id key of an object in a realm. `parts` are the attributes that make up its name key.
pub fn named(kind: &str, id_kind: &str, attributes: &Value, parts: &[&str]) -> Vec<UniqueKey> {
    let Some(name) = key(kind, attributes, parts) else { return Vec::new() };
    [name].into_iter().chain(key(id_kind, attributes, &["realm_id", "id"])).collect()
}

/// The key of another object in the same realm.
pub fn key_in_realm(attributes: &Value, kind: &str, name: &Value) -> Option<UniqueKey> {
    if name.as_str() == Some("") { None } else { UniqueKey::of(kind, [attributes.get("realm_id"), name]) }
}

/// References to an object's realm, and to its parents in the realm. Each is given as `(key kind, attribute)`.
pub fn parents(attributes: &Value, inner: &[(&str, &str)]) -> Vec<Reference> {
    let inner = inner.iter().map(|&(kind, name)| (key_in_realm(attributes, kind, attributes.get(name)), name));
    let all = [(key(REALM, attributes, &["realm_id"]), "realm_id")].into_iter().chain(inner);
    all.filter_map(|(target, name)| Some(reference(target?, name, ReferenceKind::Parent))).collect()
}

/// A reference for each element of the set `name`.
pub fn each_of(
    attributes: &Value,
    name: &str,
    kind: ReferenceKind,
    key: impl Fn(&Value) -> Option<UniqueKey>,
) -> Vec<Reference> {
    attributes.get(name).items().iter().filter_map(key).map(|target| reference(target, name, kind)).collect()
}

pub fn reference(target: UniqueKey, attribute: &str, kind: ReferenceKind) -> Reference {
    Reference { target, path: Path::ROOT.attribute(attribute), kind }
}

/// `attributes` without the element of the set `name` that `key` stands for.
pub fn without(attributes: &Value, name: &str, key: &UniqueKey) -> Value {
    let (set, gone) = (attributes.get(name), key.parts.last().map(|part| part.as_str()));
    attributes.with(name, set.with_items(set.items().iter().filter(|item| item.as_str() != gone).cloned()))
}

/// The location inside the parent that has `key`: its realm and, under `attribute`, its id.
pub fn inside(key: &UniqueKey, attribute: &str) -> Value {
    Value::object(["realm_id", attribute].into_iter().zip(key.parts.iter().cloned().map(Value::string)))
}

/// The location inside the realm that has `key`, or `None` for the key of anything else.
pub fn inside_realm(key: &UniqueKey) -> Option<Value> {
    (key.kind == REALM).then(|| inside(key, ""))
}
