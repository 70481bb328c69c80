//! `keycloak_openid_client_role_policy`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::server;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{Field, blocks, flag, text};
use crate::backends::keycloak::keys::{self, POLICY, POLICY_ID, ROLE_ID};
use crate::model::{ReferenceKind, ResourceSchema, UniqueKey, Value};

pub struct RolePolicy;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let role = vec![text("id", "id").required(), flag("required", "required").required()];
    let own = [
        text("type", "type").required().one_of(&["role"]),
        text("description", "description"),
        text("logic", "logic").defaulted(|_| "POSITIVE".into()).one_of(&["POSITIVE", "NEGATIVE"]),
        server::decision_strategy(),
        flag("fetch_roles", "fetchRoles").since(25, 0),
        blocks("role", "roles", role).required(),
    ];
    server::with_common_fields("id", own)
});

#[async_trait]
impl Entity for RolePolicy {
    fn type_name(&self) -> &'static str {
        "keycloak_openid_client_role_policy"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn import_ids(&self) -> &'static [&'static str] {
        server::IMPORT_IDS
    }

    fn collection(&self, location: &Value) -> AdminPath {
        server::server_of(location).under("policy/role")
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        server::inside(key)
    }

    async fn search(&self, client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
        server::search(client, self.collection(location), name).await
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        schema.with_keys(|policy| keys::named(POLICY, POLICY_ID, policy, server::NAME)).with_references(|policy| {
            let role = |role: &Value| keys::key_in_realm(policy, ROLE_ID, role.get("id"));
            [server::parents(policy), keys::each_of(policy, "role", ReferenceKind::Loose, role)].concat()
        })
    }

    fn is_of_type(&self, policy: &Json) -> bool {
        policy["type"] == "role"
    }
}

/// A policy of any other type. It is not a resource type, but a plan lists it among what a delete takes with it.
pub struct OtherPolicy;

static NAME_AND_PLACE: LazyLock<Vec<Field>> = LazyLock::new(|| server::with_common_fields("id", []));

impl Entity for OtherPolicy {
    fn type_name(&self) -> &'static str {
        "policy"
    }

    fn fields(&self) -> &'static [Field] {
        &NAME_AND_PLACE
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        RolePolicy.extend_schema(schema)
    }

    fn collection(&self, location: &Value) -> AdminPath {
        server::server_of(location).under("policy")
    }

    fn is_of_type(&self, policy: &Json) -> bool {
        !RolePolicy.is_of_type(policy) && !server::is_permission(policy)
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        server::inside(key)
    }
}
