//! `keycloak_openid_client`, with the settings of its resource server.

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::authorization::{self, resource_server};
use super::probe;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome, required, string};
use crate::backends::keycloak::entity::{EXTRA, Entity, NameField, Written};
use crate::backends::keycloak::field::{self, Codec, Field, block, entries, flag, id, local_flag, parent, set, text};
use crate::backends::keycloak::keys::{self, CLIENT_ID, RESOURCE_SERVER, is_on};
use crate::backends::toolkit::invalid;
use crate::backends::toolkit::unless_absent;
use crate::model::{ResourceSchema, Type, UniqueKey, Value};

pub struct OpenidClient;

const BUILT_IN: &str =
    "account account-console admin-cli admin-permissions broker realm-management security-admin-console";

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let authorization = vec![
        text("policy_enforcement_mode", "policyEnforcementMode").required().one_of(&[
            "ENFORCING",
            "PERMISSIVE",
            "DISABLED",
        ]),
        text("decision_strategy", "decisionStrategy")
            .defaulted(|_| "UNANIMOUS".into())
            .one_of(&["UNANIMOUS", "AFFIRMATIVE"]),
        flag("allow_remote_resource_management", "allowRemoteResourceManagement"),
        local_flag("keep_defaults"),
    ];
    vec![
        id("id"),
        parent("realm_id").required(),
        text("client_id", "clientId").required(),
        text("name", "name").unmanaged(),
        text("description", "description").unmanaged(),
        flag("enabled", "enabled").true_by_default(),
        field::field("access_type", Type::String, "", Codec::Custom { read: access_type, write: set_access_type })
            .required()
            .one_of(&["CONFIDENTIAL", "PUBLIC", "BEARER-ONLY"]),
        text("client_secret", "secret").unmanaged().sensitive(),
        text("client_authenticator_type", "clientAuthenticatorType").defaulted(|_| "client-secret".into()),
        flag("standard_flow_enabled", "standardFlowEnabled").unmanaged(),
        flag("implicit_flow_enabled", "implicitFlowEnabled").unmanaged(),
        flag("direct_access_grants_enabled", "directAccessGrantsEnabled").unmanaged(),
        flag("service_accounts_enabled", "serviceAccountsEnabled").unmanaged(),
        flag("full_scope_allowed", "fullScopeAllowed").true_by_default(),
        flag("consent_required", "consentRequired").unmanaged(),
        set("valid_redirect_uris", "redirectUris", Codec::Texts).unmanaged(),
        set("valid_post_logout_redirect_uris", "attributes/post.logout.redirect.uris", Codec::Joined).unmanaged(),
        set("web_origins", "webOrigins", Codec::Texts).unmanaged(),
        text("root_url", "rootUrl").unmanaged(),
        text("base_url", "baseUrl").unmanaged(),
        text("admin_url", "adminUrl").unmanaged(),
        text("login_theme", "attributes/login_theme"),
        text("pkce_code_challenge_method", "attributes/pkce.code.challenge.method").one_of(&["", "plain", "S256"]),
        text("access_token_lifespan", "attributes/access.token.lifespan").unmanaged(),
        flag("use_refresh_tokens", "attributes/use.refresh.tokens").true_by_default(),
        flag("frontchannel_logout_enabled", "frontchannelLogout").unmanaged(),
        text("frontchannel_logout_url", "attributes/frontchannel.logout.url"),
        text("backchannel_logout_url", "attributes/backchannel.logout.url"),
        flag("oauth2_device_authorization_grant_enabled", "attributes/oauth2.device.authorization.grant.enabled"),
        entries("extra_config"),
        block("authorization", "extra/authorization", authorization),
        text("resource_server_id", "extra/authorization/id").server_owned(),
        text("service_account_user_id", "extra/serviceAccount").server_owned(),
        local_flag("import"),
    ]
});

const LACKING: &str = "\
    allow_refresh_token_in_standard_token_exchange always_display_in_console authentication_flow_binding_overrides \
    backchannel_logout_revoke_offline_sessions backchannel_logout_session_required \
    client_offline_session_idle_timeout client_offline_session_max_lifespan client_secret_regenerate_when_changed \
    client_secret_wo client_secret_wo_version client_session_idle_timeout client_session_max_lifespan \
    consent_screen_text display_on_consent_screen exclude_issuer_from_auth_response \
    exclude_session_state_from_auth_response oauth2_device_code_lifespan oauth2_device_polling_interval \
    oauth2_jwt_authorization_grant_enabled oauth2_jwt_authorization_grant_idp require_dpop_bound_tokens \
    standard_token_exchange_enabled use_refresh_tokens_client_credentials";

/// Those of [`LACKING`] that the provider reads back when a document omits them.
const COMPUTED: &str = "\
    client_offline_session_idle_timeout client_offline_session_max_lifespan client_session_idle_timeout \
    client_session_max_lifespan consent_screen_text display_on_consent_screen exclude_issuer_from_auth_response \
    exclude_session_state_from_auth_response require_dpop_bound_tokens";

#[async_trait]
impl Entity for OpenidClient {
    fn type_name(&self) -> &'static str {
        "keycloak_openid_client"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        let block = field::lacking(schema.block.clone(), LACKING).computing(COMPUTED);
        let block = block.assuming("backchannel_logout_session_required", true);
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

    fn plan(&self, mut planned: Value, arguments: &Value, live: Option<&Value>) -> Outcome<Value> {
        let has_authorization = !planned.get("authorization").items().is_empty();
        if has_authorization && arguments.get("service_accounts_enabled").is_null() {
            planned = planned.with("service_accounts_enabled", true.into());
        }
        check(&planned, arguments)?;
        let Some(live) = live else { return Ok(planned) };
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
        Ok(planned)
    }

    /// Left to itself, the server would turn on flows and derive web origins, and would leave the session
    /// out of the logout requests to a `backchannel_logout_url`.
    fn initial_body(&self) -> Json {
        json!({
            "protocol": "openid-connect",
            "standardFlowEnabled": false,
            "directAccessGrantsEnabled": false,
            "frontchannelLogout": false,
            "redirectUris": [],
            "webOrigins": [],
            "attributes": {"backchannel.logout.session.required": "true"},
        })
    }

    fn prepare_body(&self, body: &mut Json, _: &Value, _: Option<&Json>) {
        body["authorizationServicesEnabled"] = body[EXTRA]["authorization"].is_object().into();
        // These belong to resources of their own, which may be writing them at this moment.
        for key in ["protocolMappers", "defaultClientScopes", "optionalClientScopes"] {
            body[key] = Json::Null;
        }
        if string(&body["secret"]).chars().all(|it| it == '*') {
            body["secret"] = Json::Null;
        }
    }

    async fn after_write(&self, client: &Client, written: &Written<'_>) -> Outcome<()> {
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
    if is_open && !keys::text(arguments, "client_secret").is_empty() {
        return Err(invalid("client_secret", "needs access_type = \"CONFIDENTIAL\""));
    }
    Ok(())
}

fn access_type(client: &Json) -> Value {
    match (client["publicClient"] == true, client["bearerOnly"] == true) {
        (true, _) => "PUBLIC".into(),
        (_, true) => "BEARER-ONLY".into(),
        _ => "CONFIDENTIAL".into(),
    }
}

fn set_access_type(access_type: &Value, client: &mut Json) {
    client["publicClient"] = (access_type.as_str() == Some("PUBLIC")).into();
    client["bearerOnly"] = (access_type.as_str() == Some("BEARER-ONLY")).into();
}
