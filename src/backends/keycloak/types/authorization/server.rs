//! The paths, keys and fields that all objects in a client's resource server share.

use serde_json::Value as Json;

use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::field::{Field, id, parent, text};
use crate::backends::keycloak::keys::{self, RESOURCE_SERVER};
use crate::model::{Reference, UniqueKey, Value};

/// Before version 26.5, turning on authorization makes a resource of this name.
pub const DEFAULT_RESOURCE: &str = "Default Resource";
pub(super) const IMPORT_IDS: &[&str] = &["{realm_id}/{resource_server_id}/{id}"];
pub(super) const NAME: &[&str] = &["realm_id", "resource_server_id", "name"];

pub fn resource_server(location: &Value, client: &str) -> AdminPath {
    AdminPath::realm(location).under("clients").to(client).under("authz/resource-server")
}

/// The resource server that an object is in.
pub fn server_of(location: &Value) -> AdminPath {
    resource_server(location, keys::text(location, "resource_server_id"))
}

/// The key of something with this name in the same resource server.
pub fn key_in_server(location: &Value, kind: &str, name: &Value) -> Option<UniqueKey> {
    UniqueKey::of(kind, [location.get("realm_id"), location.get("resource_server_id"), name])
}

pub fn is_permission(policy: &Json) -> bool {
    policy["type"] == "resource" || policy["type"] == "scope"
}

pub(super) fn with_common_fields(id_key: &'static str, own: impl IntoIterator<Item = Field>) -> Vec<Field> {
    let location = [parent("realm_id").required(), parent("resource_server_id").required()];
    [id(id_key), text("name", "name").required()].into_iter().chain(location).chain(own).collect()
}

pub(super) fn decision_strategy() -> Field {
    let choices = &["UNANIMOUS", "AFFIRMATIVE", "CONSENSUS"];
    text("decision_strategy", "decisionStrategy").defaulted(|_| "UNANIMOUS".into()).one_of(choices)
}

pub(super) fn parents(attributes: &Value) -> Vec<Reference> {
    keys::parents(attributes, &[(RESOURCE_SERVER, "resource_server_id")])
}

pub(super) fn inside(key: &UniqueKey) -> Option<Value> {
    (key.kind == RESOURCE_SERVER).then(|| keys::inside(key, "resource_server_id"))
}

pub(super) async fn search(client: &Client, collection: AdminPath, name: &str) -> Outcome<Vec<Json>> {
    Ok(client.get(&collection.under("search").with("name", name)).await?.into_iter().collect())
}
