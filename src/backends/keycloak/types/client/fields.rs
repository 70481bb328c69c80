//! The settings of a client.

use std::sync::LazyLock;

use serde_json::Value as Json;

use crate::backends::keycloak::field::{
    self, Codec, Field, Switch, block, entries, flag, id, local, local_flag, parent, section, set, text,
};
use crate::model::{Type, Value};

pub const FLOW_OVERRIDES: &str = "authenticationFlowBindingOverrides";

pub static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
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
        local("client_secret_wo", Type::String).sensitive().write_only().excludes(&["client_secret"]),
        local("client_secret_wo_version", Type::String),
        local("client_secret_regenerate_when_changed", Type::map(Type::String))
            .excludes(&["client_secret", "client_secret_wo"]),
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
        flag("always_display_in_console", "alwaysDisplayInConsole").on_demand(),
        flag("backchannel_logout_session_required", "attributes/backchannel.logout.session.required")
            .true_by_default()
            .blank_if_absent()
            .on_demand(),
        flag("backchannel_logout_revoke_offline_sessions", "attributes/backchannel.logout.revoke.offline.tokens")
            .on_demand(),
        flag("use_refresh_tokens_client_credentials", "attributes/client_credentials.use_refresh_token").on_demand(),
        flag("standard_token_exchange_enabled", "attributes/standard.token.exchange.enabled").on_demand(),
        text_on_demand(
            "allow_refresh_token_in_standard_token_exchange",
            "attributes/standard.token.exchange.enableRefreshRequestedTokenType",
        ),
        text_on_demand("oauth2_device_code_lifespan", "attributes/oauth2.device.code.lifespan"),
        text_on_demand("oauth2_device_polling_interval", "attributes/oauth2.device.polling.interval"),
        flag("oauth2_jwt_authorization_grant_enabled", "attributes/oauth2.jwt.authorization.grant.enabled").on_demand(),
        text_on_demand("oauth2_jwt_authorization_grant_idp", "attributes/oauth2.jwt.authorization.grant.idp"),
        text("client_session_idle_timeout", "attributes/client.session.idle.timeout").unmanaged().shareable(),
        text("client_session_max_lifespan", "attributes/client.session.max.lifespan").unmanaged().shareable(),
        text("client_offline_session_idle_timeout", "attributes/client.offline.session.idle.timeout")
            .unmanaged()
            .shareable(),
        text("client_offline_session_max_lifespan", "attributes/client.offline.session.max.lifespan")
            .unmanaged()
            .shareable(),
        flag("display_on_consent_screen", "attributes/display.on.consent.screen").unmanaged().shareable(),
        text("consent_screen_text", "attributes/consent.screen.text").unmanaged().shareable(),
        flag("exclude_session_state_from_auth_response", "attributes/exclude.session.state.from.auth.response")
            .unmanaged()
            .shareable(),
        flag("exclude_issuer_from_auth_response", "attributes/exclude.issuer.from.auth.response")
            .unmanaged()
            .shareable(),
        flag("require_dpop_bound_tokens", "attributes/dpop.bound.access.tokens").unmanaged().shareable(),
        flow_overrides(),
        entries("extra_config"),
        block("authorization", "extra/authorization", authorization),
        text("resource_server_id", "extra/authorization/id").server_owned(),
        text("service_account_user_id", "extra/serviceAccount").server_owned(),
        local_flag("import"),
    ]
});

/// Its default is empty and not null, which would mean that the client does not use it.
fn text_on_demand(name: &'static str, at: &'static str) -> Field {
    text(name, at).defaulted(|_| "".into()).on_demand()
}

fn flow_overrides() -> Field {
    let fields = vec![
        text("browser_id", "authenticationFlowBindingOverrides/browser"),
        text("direct_grant_id", "authenticationFlowBindingOverrides/direct_grant"),
    ];
    // A document may have the block with nothing in it, which the server cannot show.
    let is_on = |client: &Json, known: &Value| {
        !known.entries().is_empty()
            || ["browser", "direct_grant"].iter().any(|key| client[FLOW_OVERRIDES][key].is_string())
    };
    section("authentication_flow_binding_overrides", Switch::Custom { is_on, turn: |_, _| {} }, fields)
        .in_a_set()
        .on_demand()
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
