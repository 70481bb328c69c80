//! `keycloak_openid_client_scope`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::probe;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome, string};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{self, Field, entries, flag, id, number, parent, text};
use crate::backends::keycloak::keys::{self, CLIENT_SCOPE, CLIENT_SCOPE_ID};
use crate::model::{ResourceSchema, UniqueKey, Value};

pub struct ClientScope;

const BUILT_IN: &str = "\
    acr address basic email microprofile-jwt offline_access organization phone profile roles service_account web-origins";

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    vec![
        id("id"),
        parent("realm_id").required(),
        text("name", "name").required(),
        text("description", "description"),
        text("consent_screen_text", "attributes/consent.screen.text"),
        number("gui_order", "attributes/gui.order"),
        flag("include_in_token_scope", "attributes/include.in.token.scope").true_by_default(),
        flag("include_in_openid_provider_metadata", "attributes/include.in.openid.provider.metadata")
            .true_by_default()
            .on_demand(),
        entries("extra_config"),
    ]
});

#[async_trait]
impl Entity for ClientScope {
    fn type_name(&self) -> &'static str {
        "keycloak_openid_client_scope"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        schema
            .with_keys(|scope| keys::named(CLIENT_SCOPE, CLIENT_SCOPE_ID, scope, &["realm_id", "name"]))
            .with_references(|scope| keys::parents(scope, &[]))
    }

    fn collection(&self, location: &Value) -> AdminPath {
        AdminPath::realm(location).under("client-scopes")
    }

    fn is_of_type(&self, scope: &Json) -> bool {
        scope["protocol"] == "openid-connect"
    }

    fn is_built_in(&self, scope: &Json) -> bool {
        BUILT_IN.split(' ').any(|name| scope["name"] == name)
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        keys::inside_realm(key)
    }

    fn permission_probe(&self, location: &Value) -> Option<AdminPath> {
        Some(probe::clients(location))
    }

    async fn list(&self, client: &Client, location: &Value) -> Outcome<Vec<Json>> {
        client.list(&self.collection(location)).await
    }

    fn initial_body(&self) -> Json {
        json!({"protocol": "openid-connect"})
    }

    /// As with the provider, a scope is on the consent screen when it has a text for it.
    fn prepare_body(&self, body: &mut Json, planned: &Value, before: Option<&Json>) {
        let consent = keys::text(planned, "consent_screen_text");
        if before.is_none_or(|scope| string(&scope["attributes"]["consent.screen.text"]) != consent) {
            let shown = (!consent.is_empty()).to_string();
            *field::slot(&mut body["attributes"], "display.on.consent.screen") = shown.into();
        }
        body["protocolMappers"] = Json::Null;
    }
}
