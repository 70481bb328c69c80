//! `kubernetes_secret_v1`. The API has one Base64 map for both `data` and `binary_data`.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value as Json};

use super::definition::{Awaited, Definition};
use super::foreign::PrivateData;
use super::schema::{extended, timeouts};
use super::{metadata, payload, write_only};
use crate::backends::kubernetes::names::{self, Kind, Name, Scope};
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Attribute, Path, Presence, Quoted, Reference, ReferenceKind, ResourceSchema, Type, Value};

const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";
const ACCOUNT_ANNOTATION: &str = "kubernetes.io/service-account.name";

pub static KIND: Kind = Kind::v1("", "Secret", "secrets", Scope::Namespace);
pub static DEFINITION: Definition = Definition {
    before_send,
    after_read,
    plan,
    awaits,
    from_provider_state: write_only::from_provider_state,
    ..Definition::new("kubernetes_secret_v1", &KIND, schema)
};

fn schema(base: ResourceSchema) -> ResourceSchema {
    let attributes = [
        Attribute::new("data", Type::map(Type::String), Presence::UnmanagedWhenOmitted).sensitive(),
        payload::binary_data().sensitive(),
        payload::immutable(),
        Attribute::defaulted("type", Type::String, |_| "Opaque".into())
            .normalised(|ty, _| if ty.as_str() == Some("") { "Opaque".into() } else { ty.clone() })
            .replaces(),
        Attribute::defaulted("wait_for_service_account_token", Type::Bool, |_| true.into()),
    ];
    let mut schema = extended(base, attributes, [timeouts("create")]);
    schema.block.attributes.extend(write_only::attributes());
    schema.with_keys(|it| metadata::keys(&KIND, it)).with_references(references)
}

/// The controller deletes a token whose account is not there yet.
fn references(attributes: &Value) -> Vec<Reference> {
    let metadata = metadata::of(attributes);
    let account = names::key(
        "",
        "ServiceAccount",
        metadata.get("namespace"),
        metadata.get("annotations").get(ACCOUNT_ANNOTATION),
    );
    let path = Path::ROOT.attribute("metadata").index(0).attribute("annotations").key(ACCOUNT_ANNOTATION);
    let mut references = metadata::references(attributes);
    references.extend(account.map(|target| Reference { target, path, kind: ReferenceKind::Loose }));
    references
}

fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
    if request.arguments.get("data").is_null() {
        // What the document has as binary data is no longer among the unmanaged keys.
        let (data, binary) = (proposal.attributes.get("data"), proposal.attributes.get("binary_data"));
        let others = data.entries().iter().filter(|(key, _)| binary.get(key).is_null());
        proposal.attributes = proposal.attributes.with("data", data.with_entries(others.cloned()));
    }
    write_only::plan(request, proposal)?;
    payload::plan(request, proposal)
}

fn before_send(object: &mut Json, _: &PrivateData) {
    let mut take = |field| match object.as_object_mut().and_then(|fields| fields.remove(field)) {
        Some(Json::Object(entries)) => entries,
        _ => Map::new(),
    };
    let text =
        take("data").into_iter().map(|(key, text)| (key, STANDARD.encode(text.as_str().unwrap_or_default()).into()));
    object["data"] = Json::Object(text.chain(take("binaryData")).collect());
}

fn after_read(object: &mut Json, known: &Value, _: &mut PrivateData) -> Result<(), BackendError> {
    let (mut text, mut binary) = (Map::new(), Map::new());
    for (key, encoded) in object["data"].as_object().into_iter().flatten() {
        // In a create, `data` is unknown if it is omitted, and then names no key.
        let is_named = |map| known.get(map).as_entries().is_some_and(|entries| entries.get(key).is_some());
        if write_only::is_used(known) && !is_named("data") && !is_named("binary_data") {
            continue;
        }
        // The API server gives null for an empty value.
        let bytes = STANDARD.decode(encoded.as_str().unwrap_or_default()).map_err(|_| {
            BackendError::rejected(format!(
                "the cluster answered with a secret whose key {} is not Base64",
                Quoted(key)
            ))
        })?;
        let is_binary = if known.is_null() { str::from_utf8(&bytes).is_err() } else { is_named("binary_data") };
        if is_binary {
            binary.insert(key.clone(), encoded.clone());
        } else {
            // Nothing is lost by this: an update sends only the keys that the document changes.
            text.insert(key.clone(), String::from_utf8_lossy(&bytes).into());
        }
    }
    object["data"] = text.into();
    object["binaryData"] = binary.into();
    Ok(())
}

/// If the document sets `data`, a token that arrived later would look like drift, so that case always waits.
fn awaits(planned: &Value) -> Option<Awaited> {
    let waits = planned.get("wait_for_service_account_token").as_bool()? || !planned.get("data").is_unknown();
    let name = Name::of(metadata::of(planned)).ok()?;
    let awaited = Awaited { kind: &KIND, name, field: "/data/token", timeout: Duration::from_secs(60) };
    (waits && planned.get("type").as_str()? == TOKEN_TYPE).then_some(awaited)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_that_is_not_base64_is_an_error_and_is_not_quoted() {
        let read =
            |mut secret: Json| after_read(&mut secret, &Value::NULL, &mut PrivateData::default()).map(|()| secret);
        assert_eq!(read(json!({"data": {"a": "aGk=", "b": null}})).unwrap()["data"], json!({"a": "hi", "b": ""}));
        let message = read(json!({"data": {"a": "hunter2!"}})).unwrap_err().message;
        assert!(message.contains("\"a\" is not Base64") && !message.contains("hunter2"), "{message}");
    }
}
