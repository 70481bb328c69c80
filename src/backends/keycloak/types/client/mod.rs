//! `keycloak_openid_client`, with the settings of its resource server.

mod fields;
mod secret;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::authorization::{self, resource_server};
use super::probe;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome, required, string};
use crate::backends::keycloak::entity::{EXTRA, Entity, NameField, Written};
use crate::backends::keycloak::field::{self, Field};
use crate::backends::keycloak::keys::{self, CLIENT_ID, RESOURCE_SERVER, is_on};
use crate::backends::toolkit::invalid;
use crate::backends::toolkit::unless_absent;
use crate::engine::ErrorClass;
use crate::model::{ResourceSchema, Type, UniqueKey, Value};
use fields::{FIELDS, FLOW_OVERRIDES};

pub struct OpenidClient;

const BUILT_IN: &str =
    "account account-console admin-cli admin-permissions broker realm-management security-admin-console";

#[async_trait]
impl Entity for OpenidClient {
    fn type_name(&self) -> &'static str {
        "keycloak_openid_client"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        let block = schema.block.clone().assuming("backchannel_logout_session_required", true);
        let contains = &[
            "keycloak_openid_client_authorization_permission",
            "keycloak_openid_client_authorization_resource",
            "keycloak_openid_client_authorization_scope",
            "keycloak_openid_client_role_policy",
        ];
        ResourceSchema { block, contains, set_after_create: &["authorization"], ..schema }
            .with_keys(|client| {
                let mut keys = keys::named("client", CLIENT_ID, client, &["realm_id", "client_id"]);
                if !keys.is_empty() {
                    keys.extend(keys::key_in_realm(client, RESOURCE_SERVER, client.get("resource_server_id")));
                }
                keys
            })
            .with_references(|client| keys::parents(client, &[]))
    }

    fn import_ids(&self) -> &'static [&'static str] {
        &["{realm_id}/{id}", "{realm_id}/{client_id}"]
    }

    fn collection(&self, location: &Value) -> AdminPath {
        AdminPath::realm(location).under("clients")
    }

    fn name_field(&self) -> NameField {
        NameField { attribute: "client_id", key: "clientId" }
    }

    fn is_of_type(&self, client: &Json) -> bool {
        client["protocol"].is_null() || client["protocol"] == "openid-connect"
    }

    fn is_built_in(&self, client: &Json) -> bool {
        client["attributes"]["realm_client"] == "true" || BUILT_IN.split(' ').any(|name| client["clientId"] == name)
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        keys::inside_realm(key)
    }

    fn permission_probe(&self, location: &Value) -> Option<AdminPath> {
        Some(probe::clients(location))
    }

    async fn search(&self, client: &Client, location: &Value, client_id: &str) -> Outcome<Vec<Json>> {
        client.list(&self.collection(location).with("clientId", client_id)).await
    }

    async fn read_extra(&self, client: &Client, location: &Value, found: &mut Json) -> Outcome<()> {
        let id = self.id(found)?;
        let part =
            async |flag: &str, path: AdminPath| if found[flag] == true { client.get(&path).await } else { Ok(None) };
        let (account, server) = tokio::try_join!(
            part("serviceAccountsEnabled", self.item(location, id).under("service-account-user")),
            part("authorizationServicesEnabled", resource_server(location, id)),
        )?;
        found[EXTRA] = json!({"serviceAccount": account.unwrap_or_default()["id"], "authorization": server});
        Ok(())
    }

    fn decode(&self, client: &Json, known: &Value) -> Outcome<Option<Value>> {
        Ok(Some(secret::hide_write_only(field::decode(&FIELDS, client, known))))
    }

    fn plan(&self, mut planned: Value, arguments: &Value, live: Option<&Value>) -> Outcome<Value> {
        let has_authorization = !planned.get("authorization").items().is_empty();
        if has_authorization && arguments.get("service_accounts_enabled").is_null() {
            planned = planned.with("service_accounts_enabled", true.into());
        }
        check(&planned, arguments)?;
        let Some(live) = live else { return secret::plan(planned, arguments, None) };
        let server = match planned.get("authorization") {
            blocks if blocks.is_unknown() => Value::unknown(Type::String),
            _ if has_authorization => live.get("id").clone(),
            _ => "".into(),
        };
        planned = planned.with("resource_server_id", server);
        for (cause, effect) in
            [("service_accounts_enabled", "service_account_user_id"), ("access_type", "client_secret")]
        {
            if planned.get(cause) != live.get(cause) && arguments.get(effect).is_null() {
                let unknown = Value::unknown(Type::String).sensitive_if(planned.get(effect).is_hidden());
                planned = planned.with(effect, unknown);
            }
        }
        secret::plan(planned, arguments, Some(live))
    }

    /// Left to itself, the server would turn on flows and derive web origins, would name the client on consent
    /// screens, and would reset the other backchannel settings of a client that is sent no URL at all.
    fn initial_body(&self) -> Json {
        json!({
            "protocol": "openid-connect",
            "standardFlowEnabled": false,
            "directAccessGrantsEnabled": false,
            "frontchannelLogout": false,
            "redirectUris": [],
            "webOrigins": [],
            "attributes": {"display.on.consent.screen": "false", "backchannel.logout.url": ""},
        })
    }

    fn prepare_body(&self, body: &mut Json, _: &Value, before: Option<&Json>) {
        // A client that does not use `backchannel_logout_session_required` still gets its default with a new URL.
        let url = |client: &Json| string(&client["attributes"]["backchannel.logout.url"]).to_owned();
        if !url(body).is_empty() && before.is_some_and(|before| url(before) != url(body)) {
            let required = field::slot(&mut body["attributes"], "backchannel.logout.session.required");
            *required = required.as_str().unwrap_or("true").into();
        }
        body["authorizationServicesEnabled"] = body[EXTRA]["authorization"].is_object().into();
        // These belong to resources of their own, which may be writing them at this moment.
        for key in ["protocolMappers", "defaultClientScopes", "optionalClientScopes"] {
            body[key] = Json::Null;
        }
        if string(&body["secret"]).chars().all(|it| it == '*') {
            body["secret"] = Json::Null;
        }
    }

    fn add_write_only(&self, body: &mut Json, arguments: &Value, live: &Value) {
        secret::add_write_only(body, arguments, live);
    }

    fn before_adoption(&self, known: &Value, arguments: &Value) -> Value {
        secret::as_never_sent(known, arguments)
    }

    async fn post(&self, client: &Client, planned: &Value, body: &Json) -> Outcome<String> {
        explain_internal_error(client, planned, body, client.create(&self.collection(planned), body).await).await
    }

    async fn put(&self, client: &Client, planned: &Value, id: &str, body: &Json) -> Outcome<()> {
        explain_internal_error(client, planned, body, client.put(&self.item(planned, id), Some(body)).await).await
    }

    async fn after_write(&self, client: &Client, written: &Written<'_>) -> Outcome<()> {
        let has_a_secret = keys::text(written.planned, "access_type") != "PUBLIC";
        if has_a_secret && written.live.is_some_and(|live| secret::is_triggered(live, written.planned)) {
            client.post(&self.item(written.planned, written.id).under("client-secret"), &json!({})).await?;
        }
        let (before, after) = (&written.extra_before["authorization"], &written.extra["authorization"]);
        if after.is_null() || after == before {
            return Ok(());
        }
        let server = resource_server(written.planned, written.id);
        client.put(&server, Some(after)).await?;
        if before.is_null() && !is_on(written.planned.get("authorization").item(0), "keep_defaults") {
            let search = server.clone().under("resource/search").with("name", authorization::DEFAULT_RESOURCE);
            if let Some(resource) = client.get(&search).await? {
                unless_absent(client.delete(&server.under("resource").to(required(&resource, "_id")?), None).await)?;
            }
        }
        Ok(())
    }
}

/// The server answers an override with a flow that it lacks with an internal error. This names the flow instead.
async fn explain_internal_error<T: Send>(
    client: &Client,
    planned: &Value,
    body: &Json,
    outcome: Outcome<T>,
) -> Outcome<T> {
    if outcome.as_ref().is_err_and(|error| error.class == ErrorClass::OutcomeUnknown) {
        for id in ["browser", "direct_grant"].map(|key| string(&body[FLOW_OVERRIDES][key])) {
            let flow = AdminPath::realm(planned).under("authentication/flows").to(id);
            if !id.is_empty() && matches!(client.get(&flow).await, Ok(None)) {
                let complaint = format!("holds {id:?}, which is not the id of a flow");
                return Err(invalid("authentication_flow_binding_overrides", complaint));
            }
        }
    }
    outcome
}

/// Refuses the combinations that the server would answer with an internal error, or would partly drop.
fn check(planned: &Value, arguments: &Value) -> Outcome<()> {
    let is_open = matches!(keys::text(planned, "access_type"), "PUBLIC" | "BEARER-ONLY");
    let lacks_an_account = planned.get("service_accounts_enabled").as_bool() == Some(false);
    if !planned.get("authorization").items().is_empty() && (is_open || lacks_an_account) {
        return Err(invalid("authorization", "needs access_type = \"CONFIDENTIAL\" and service_accounts_enabled"));
    }
    if is_open && is_on(arguments, "service_accounts_enabled") {
        return Err(invalid("service_accounts_enabled", "needs access_type = \"CONFIDENTIAL\""));
    }
    for secret in ["client_secret", "client_secret_wo"] {
        if is_open && !keys::text(arguments, secret).is_empty() {
            return Err(invalid(secret, "needs access_type = \"CONFIDENTIAL\""));
        }
    }
    if keys::text(planned, "access_type") == "PUBLIC" && is_on(arguments, "standard_token_exchange_enabled") {
        return Err(invalid("standard_token_exchange_enabled", "cannot be true for a public client"));
    }
    Ok(())
}
