//! Finds the cause of a failed write of a realm, where the server only reports an internal error.

use serde_json::Value as Json;

use super::fields::FIELDS;
use crate::backends::keycloak::client::{AdminPath, Client};
use crate::backends::keycloak::field::Field;
use crate::backends::toolkit::invalid;
use crate::engine::{BackendError, ErrorClass};

/// The flows that a realm can be bound to when it is created.
const BUILT_IN_FLOWS: [&str; 7] =
    ["browser", "clients", "direct grant", "docker auth", "first broker login", "registration", "reset credentials"];

/// `error`, or its cause if that is in `body`. `existing` is the realm, unless it was being created.
pub async fn explained(client: &Client, existing: Option<AdminPath>, body: &Json, error: BackendError) -> BackendError {
    if !matches!(error.class, ErrorClass::OutcomeUnknown | ErrorClass::Rejected) {
        return error;
    }
    match too_new(client, body).await {
        Some(cause) => cause,
        None => missing_flow(client, existing, body).await.unwrap_or(error),
    }
}

async fn too_new(client: &Client, body: &Json) -> Option<BackendError> {
    let mut sent = FIELDS.iter().flat_map(Field::with_inner).filter(|it| !it.find(body).is_null()).collect::<Vec<_>>();
    sent.sort_by_key(|field| field.since);
    let (newest, [major, minor]) = sent.last().and_then(|field| Some((field, field.since?)))?;
    let version = client.version().await.filter(|version| *version < [major, minor])?;
    let complaint = format!("needs Keycloak {major}.{minor} or later, and this is {}.{}", version[0], version[1]);
    Some(invalid(&newest.attribute.name, complaint))
}

async fn missing_flow(client: &Client, existing: Option<AdminPath>, body: &Json) -> Option<BackendError> {
    let (flows, advice): (Vec<Json>, _) = match existing {
        Some(realm) => {
            let flows = client.list(&realm.under("authentication/flows")).await.ok()?;
            (flows.iter().map(|flow| flow["alias"].clone()).collect(), "")
        }
        None => {
            (BUILT_IN_FLOWS.map(Json::from).into(), ". Bind a flow of your own with keycloak_authentication_bindings")
        }
    };
    let mut bindings = FIELDS.iter().filter(|field| field.attribute.name.ends_with("_flow"));
    let missing = bindings.find(|field| field.find(body).is_string() && !flows.contains(field.find(body)))?;
    Some(invalid(&missing.attribute.name, format!("is {}, and the realm has no such flow{advice}", missing.find(body))))
}
