//! `keycloak_openid_client_authorization_scope`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::server;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{Field, text};
use crate::backends::keycloak::keys::{self, SCOPE, SCOPE_ID};
use crate::model::{ResourceSchema, UniqueKey, Value};

pub struct Scope;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    server::with_common_fields("id", [text("display_name", "displayName"), text("icon_uri", "iconUri")])
});

#[async_trait]
impl Entity for Scope {
    fn type_name(&self) -> &'static str {
        "keycloak_openid_client_authorization_scope"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn import_ids(&self) -> &'static [&'static str] {
        server::IMPORT_IDS
    }

    fn collection(&self, location: &Value) -> AdminPath {
        server::server_of(location).under("scope")
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        server::inside(key)
    }

    async fn search(&self, client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
        server::search(client, self.collection(location), name).await
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        schema.with_keys(|scope| keys::named(SCOPE, SCOPE_ID, scope, server::NAME)).with_references(server::parents)
    }
}
