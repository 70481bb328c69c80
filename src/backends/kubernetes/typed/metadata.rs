//! The `metadata` block, which names every typed resource.

use std::sync::LazyLock;

use regex::Regex;

use super::schema::string_map;
use crate::backends::kubernetes::names::{self, Kind, RBAC, Scope};
use crate::engine::{BackendError, PlanRequest};
use crate::model::{Attribute, BlockSchema, NestedBlock, Path, Presence, Quoted, Reference, Type, UniqueKey, Value};

/// The API server's own choices when it generates a name.
const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const LONGEST_PREFIX: usize = 58;

pub fn block(kind: &Kind) -> NestedBlock {
    let mut body = BlockSchema::new([
        Attribute::new("name", Type::String, Presence::UnmanagedWhenOmitted).replaces(),
        Attribute::defaulted("generate_name", Type::String, |_| "".into()).replaces(),
        string_map("labels"),
        string_map("annotations"),
        Attribute::server_owned("uid", Type::String),
        Attribute::new("resource_version", Type::String, Presence::Volatile),
        Attribute::new("generation", Type::Number, Presence::Volatile),
    ]);
    if kind.scope == Scope::Namespace {
        body.attributes.insert(1, Attribute::defaulted("namespace", Type::String, |_| "default".into()).replaces());
    }
    NestedBlock::list("metadata", body).at_least(1).at_most(1)
}

pub fn of(attributes: &Value) -> &Value {
    attributes.get("metadata").item(0)
}

fn path() -> Path {
    Path::ROOT.attribute("metadata").index(0)
}

/// Sets one attribute of the metadata.
pub fn with(attributes: &Value, name: &str, value: Value) -> Value {
    attributes.with("metadata", attributes.get("metadata").map_parts(|body| body.with(name, value.clone())))
}

pub fn keys(kind: &Kind, attributes: &Value) -> Vec<UniqueKey> {
    names::key(&kind.group, &kind.name, of(attributes).get("namespace"), of(attributes).get("name"))
        .into_iter()
        .collect()
}

pub fn references(attributes: &Value) -> Vec<Reference> {
    names::namespace_reference(of(attributes), &path()).into_iter().collect()
}

/// Checks the names, and picks a random one for `generate_name`. If the API server picked it, an interrupted create
/// could not be looked up, and would be made twice.
pub fn plan(kind: &Kind, request: PlanRequest<'_>, planned: &Value) -> Result<Value, BackendError> {
    let written = of(request.arguments);
    let (name, prefix) = (written.get("name"), written.get("generate_name"));
    if name.is_null() && (prefix.is_null() || prefix.as_str() == Some("")) {
        return Err(BackendError::rejected("metadata needs a name or a generate_name").at(path()));
    }
    let mut planned = planned.clone();
    // With anything unknown the plan is made again at the apply, and must not come out differently.
    if let Some(text) = prefix.as_str()
        && name.is_null()
        && request.live.is_none()
        && !request.arguments.has_unknown()
    {
        let suffix =
            (0..SUFFIX_LENGTH).map(|_| char::from(SUFFIX_ALPHABET[rand::random_range(..SUFFIX_ALPHABET.len())]));
        let drawn: String = text.chars().take(LONGEST_PREFIX).chain(suffix).collect();
        planned = with(&planned, "name", Value::from(drawn).sensitive_if(prefix.is_hidden()));
    }
    for (attribute, is_free_form) in [("name", kind.group == RBAC), ("namespace", false)] {
        let check = |text| if is_free_form { names::check_segment(text) } else { check_dns_name(text) };
        of(&planned)
            .get(attribute)
            .as_str()
            .map_or(Ok(()), check)
            .map_err(|error| error.at(path().attribute(attribute)))?;
    }
    Ok(planned)
}

fn check_dns_name(name: &str) -> Result<(), BackendError> {
    static DNS_NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$").expect("a valid pattern")
    });
    if name.len() <= 253 && DNS_NAME.is_match(name) {
        return Ok(());
    }
    let rule = "up to 253 lower-case letters, digits, \"-\" and \".\", starting and ending with a letter or digit";
    Err(BackendError::rejected(format!("{} is not a valid name, which has {rule}", Quoted(name))))
}
