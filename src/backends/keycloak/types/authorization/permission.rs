//! `keycloak_openid_client_authorization_permission`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::associations::{self, ASSOCIATIONS};
use super::server;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{Codec, Field, set, text};
use crate::backends::keycloak::keys::{self, PERMISSION, POLICY, POLICY_ID};
use crate::backends::toolkit::invalid;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Reference, ReferenceKind, ResourceSchema, UniqueKey, Value};

pub struct Permission;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let own = [
        // The server answers a change of type with success, and keeps the old one.
        text("type", "type").defaulted(|_| "resource".into()).one_of(&["resource", "scope"]).replaces(),
        text("description", "description"),
        server::decision_strategy(),
        text("resource_type", "resourceType"),
        set("policies", "extra/policies", Codec::References),
        set("resources", "extra/resources", Codec::References),
        set("scopes", "extra/scopes", Codec::References),
    ];
    server::with_common_fields("id", own)
});

#[async_trait]
impl Entity for Permission {
    fn type_name(&self) -> &'static str {
        "keycloak_openid_client_authorization_permission"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn import_ids(&self) -> &'static [&'static str] {
        server::IMPORT_IDS
    }

    fn collection(&self, location: &Value) -> AdminPath {
        server::server_of(location).under("permission")
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        server::inside(key)
    }

    async fn search(&self, client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
        server::search(client, self.collection(location), name).await
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        ResourceSchema { detach, ..schema }.with_references(references).with_keys(|permission| {
            let mut keys = keys::named(PERMISSION, POLICY_ID, permission, server::NAME);
            keys.extend(keys::key(POLICY, permission, server::NAME));
            keys
        })
    }

    fn create_path(&self, planned: &Value) -> AdminPath {
        self.collection(planned).to(keys::text(planned, "type"))
    }

    fn is_of_type(&self, policy: &Json) -> bool {
        server::is_permission(policy)
    }

    async fn bulk_list(&self, client: &Client, location: &Value, _: usize) -> Outcome<Option<Vec<Json>>> {
        let (mut permissions, export) =
            tokio::try_join!(self.list(client, location), associations::Export::read(client, location))?;
        permissions.iter_mut().for_each(|permission| export.attach(permission));
        Ok(Some(permissions))
    }

    async fn read_extra(&self, client: &Client, location: &Value, permission: &mut Json) -> Outcome<()> {
        associations::read_extra(client, location, permission).await
    }

    fn plan(&self, planned: Value, _: &Value, _: Option<&Value>) -> Outcome<Value> {
        if !keys::text(&planned, "resource_type").is_empty() && !planned.get("resources").items().is_empty() {
            return Err(invalid("resource_type", "cannot be set together with resources"));
        }
        Ok(planned)
    }

    fn prepare_body(&self, body: &mut Json, planned: &Value, _: Option<&Json>) {
        for association in &ASSOCIATIONS {
            body[association.attribute] =
                planned.get(association.attribute).items().iter().filter_map(Value::as_str).collect();
        }
        // The server would keep the empty string as a type.
        if body["resourceType"] == "" {
            body["resourceType"] = Json::Null;
        }
    }

    async fn post(&self, client: &Client, planned: &Value, body: &Json) -> Outcome<String> {
        explain_internal_error(client, planned, client.create(&self.create_path(planned), body).await).await
    }

    async fn put(&self, client: &Client, planned: &Value, id: &str, body: &Json) -> Outcome<()> {
        explain_internal_error(client, planned, client.put(&self.create_path(planned).to(id), Some(body)).await).await
    }
}

/// The server allows deleting any associated object, but deletes the permission with the last one of a kind.
fn references(permission: &Value) -> Vec<Reference> {
    let linked = ASSOCIATIONS.iter().flat_map(|association| {
        let by_id = |id: &Value| keys::key_in_realm(permission, association.id_kind, id);
        let by_name = |name: &Value| server::key_in_server(permission, association.kind, name);
        let each =
            |key: &dyn Fn(&Value) -> _| keys::each_of(permission, association.attribute, ReferenceKind::Blocking, key);
        [each(&by_id), each(&by_name)].concat()
    });
    server::parents(permission).into_iter().chain(linked).collect()
}

/// A permission is detached only if that grants nobody more access. Without its last scope or resource it would cover
/// more. With one policy fewer it would demand less, unless any one policy suffices or none is left.
fn detach(permission: &Value, key: &UniqueKey) -> Option<Value> {
    let association =
        ASSOCIATIONS.iter().find(|association| key.kind == association.kind || key.kind == association.id_kind)?;
    let detached = keys::without(permission, association.attribute, key);
    let is_emptied = detached.get(association.attribute).items().is_empty();
    let is_safe = match association.kind {
        POLICY => is_emptied || keys::text(permission, "decision_strategy") == "AFFIRMATIVE",
        _ => !is_emptied,
    };
    is_safe.then_some(detached)
}

/// The server answers a reference to a missing object with an internal error. This names the reference instead, since
/// no retry would help.
async fn explain_internal_error<T: Send>(client: &Client, planned: &Value, outcome: Outcome<T>) -> Outcome<T> {
    if !matches!(&outcome, Err(BackendError { class: ErrorClass::OutcomeUnknown, .. })) {
        return outcome;
    }
    match associations::find_dangling(client, planned).await {
        Ok(Some((attribute, name))) => {
            Err(invalid(attribute, format!("holds {name:?}, which the resource server lacks")))
        }
        _ => outcome,
    }
}
