//! Clients, client scopes, and what hangs on them.

use serde_json::json;

use super::{CLIENT, CLIENT_SCOPE, FLOWS, Neighbour};
use super::{at_home, entries, flag, in_its_own_realm, name, quoted_flag, text, url};
use crate::conformance::{Case, Setting, vary};

const TYPE: &str = "keycloak_openid_client";

pub fn cases() -> Vec<Case> {
    let lists = [
        scope_list("keycloak_openid_client_default_scopes", "default_scopes"),
        scope_list("keycloak_openid_client_optional_scopes", "optional_scopes"),
    ];
    [clients(), finer_settings(), vec![client_scope()], mappers()].into_iter().chain(lists).flatten().collect()
}

fn clients() -> Vec<Case> {
    let (one, two) = ("https://one.example.test", "https://two.example.test");
    let public = in_its_own_realm(TYPE)
        .with(name("client_id", "/clientId"))
        .with(vary("access_type", "/publicClient", "CONFIDENTIAL", "PUBLIC").shown_as(false, true))
        .with(text("name", "/name"))
        .with(text("description", "/description"))
        .with(flag("enabled", "/enabled", true))
        .with(vary("valid_redirect_uris", "/redirectUris", [one], [one, two]))
        .with(vary("web_origins", "/webOrigins", [one, two], ["+"]))
        .with(url("root_url", "/rootUrl"))
        .with(url("base_url", "/baseUrl"))
        .with(url("admin_url", "/adminUrl"))
        .with(entries("extra_config"))
        .with(Setting::unseen("import", false, true));
    let logout_uris =
        vary("valid_post_logout_redirect_uris", "/attributes/post.logout.redirect.uris", [one], [one, two]);
    let flows = confidential()
        .with(text("client_secret", "/secret"))
        .with(
            vary("client_authenticator_type", "/clientAuthenticatorType", "client-secret", "client-secret-jwt")
                .defaults_to("client-secret"),
        )
        .with(vary("standard_flow_enabled", "/standardFlowEnabled", false, true))
        .with(vary("implicit_flow_enabled", "/implicitFlowEnabled", false, true))
        .with(vary("direct_access_grants_enabled", "/directAccessGrantsEnabled", false, true))
        .with(vary("service_accounts_enabled", "/serviceAccountsEnabled", false, true))
        .with(vary("consent_required", "/consentRequired", false, true))
        .with(vary("frontchannel_logout_enabled", "/frontchannelLogout", false, true))
        .with(flag("full_scope_allowed", "/fullScopeAllowed", true))
        .with(logout_uris.shown_as(one, format!("{one}##{two}")))
        .with(text("login_theme", "/attributes/login_theme"))
        .with(vary("pkce_code_challenge_method", "/attributes/pkce.code.challenge.method", "plain", "S256"))
        .with(vary("access_token_lifespan", "/attributes/access.token.lifespan", "60", "90"))
        .with(quoted_flag("use_refresh_tokens", "/attributes/use.refresh.tokens", true))
        .with(url("frontchannel_logout_url", "/attributes/frontchannel.logout.url"))
        .with(url("backchannel_logout_url", "/attributes/backchannel.logout.url"))
        .with(quoted_flag(
            "oauth2_device_authorization_grant_enabled",
            "/attributes/oauth2.device.authorization.grant.enabled",
            false,
        ));
    let strategy = vary("authorization.decision_strategy", "/seen/server/decisionStrategy", "UNANIMOUS", "AFFIRMATIVE");
    let authorizing = confidential()
        .with(vary(
            "authorization.policy_enforcement_mode",
            "/seen/server/policyEnforcementMode",
            "PERMISSIVE",
            "ENFORCING",
        ))
        .with(strategy.defaults_to("UNANIMOUS"))
        .with(flag(
            "authorization.allow_remote_resource_management",
            "/seen/server/allowRemoteResourceManagement",
            false,
        ))
        .with(Setting::unseen("authorization.keep_defaults", false, true));
    let bearer = (at_home(TYPE).given("client_id", "${local.name}").imported_as("${self.realm_id}/${self.client_id}"))
        .with(vary("access_type", "/bearerOnly", "BEARER-ONLY", "CONFIDENTIAL").shown_as(true, false));
    vec![public, flows, authorizing, bearer]
}

fn confidential() -> Case {
    at_home(TYPE).given("client_id", "${local.name}").given("access_type", "CONFIDENTIAL")
}

fn finer_settings() -> Vec<Case> {
    let seconds = |path, pointer| vary(path, pointer, "60", "90");
    let left_alone = |path, pointer| vary(path, pointer, true, false).shown_as("true", "false");
    let flow = |path, pointer| vary(path, pointer, FLOWS[0].as_str(), FLOWS[1].as_str());
    let sessions = confidential()
        .with(seconds("client_session_idle_timeout", "/attributes/client.session.idle.timeout"))
        .with(seconds("client_session_max_lifespan", "/attributes/client.session.max.lifespan"))
        .with(seconds("client_offline_session_idle_timeout", "/attributes/client.offline.session.idle.timeout"))
        .with(seconds("client_offline_session_max_lifespan", "/attributes/client.offline.session.max.lifespan"))
        .with(left_alone("display_on_consent_screen", "/attributes/display.on.consent.screen"))
        .with(text("consent_screen_text", "/attributes/consent.screen.text"))
        .with(left_alone(
            "exclude_session_state_from_auth_response",
            "/attributes/exclude.session.state.from.auth.response",
        ))
        .with(left_alone("exclude_issuer_from_auth_response", "/attributes/exclude.issuer.from.auth.response"))
        .with(left_alone("require_dpop_bound_tokens", "/attributes/dpop.bound.access.tokens"))
        .with(flow("authentication_flow_binding_overrides.browser_id", "/authenticationFlowBindingOverrides/browser"))
        .with(flow(
            "authentication_flow_binding_overrides.direct_grant_id",
            "/authenticationFlowBindingOverrides/direct_grant",
        ))
        .with(Setting::unseen("client_secret_regenerate_when_changed", json!({"round": "1"}), json!({"round": "2"})));
    let grants = confidential()
        .with(flag("always_display_in_console", "/alwaysDisplayInConsole", false))
        .with(quoted_flag(
            "backchannel_logout_session_required",
            "/attributes/backchannel.logout.session.required",
            true,
        ))
        .with(quoted_flag(
            "backchannel_logout_revoke_offline_sessions",
            "/attributes/backchannel.logout.revoke.offline.tokens",
            false,
        ))
        .with(quoted_flag(
            "use_refresh_tokens_client_credentials",
            "/attributes/client_credentials.use_refresh_token",
            false,
        ))
        .with(quoted_flag("standard_token_exchange_enabled", "/attributes/standard.token.exchange.enabled", false))
        .with(vary(
            "allow_refresh_token_in_standard_token_exchange",
            "/attributes/standard.token.exchange.enableRefreshRequestedTokenType",
            "NO",
            "SAME_SESSION",
        ))
        .with(seconds("oauth2_device_code_lifespan", "/attributes/oauth2.device.code.lifespan"))
        .with(seconds("oauth2_device_polling_interval", "/attributes/oauth2.device.polling.interval"))
        .with(quoted_flag(
            "oauth2_jwt_authorization_grant_enabled",
            "/attributes/oauth2.jwt.authorization.grant.enabled",
            false,
        ))
        .with(vary(
            "oauth2_jwt_authorization_grant_idp",
            "/attributes/oauth2.jwt.authorization.grant.idp",
            "one",
            "two",
        ))
        .with(Setting { pointer: None, ..Setting::constant("client_secret_wo", "", "a-secret") })
        .with(Setting::unseen("client_secret_wo_version", "1", "2").needed());
    vec![sessions, grants]
}

fn client_scope() -> Case {
    in_its_own_realm("keycloak_openid_client_scope")
        .with(name("name", "/name"))
        .with(text("description", "/description"))
        .with(text("consent_screen_text", "/attributes/consent.screen.text"))
        .with(vary("gui_order", "/attributes/gui.order", 1, 2).shown_as("1", "2"))
        .with(quoted_flag("include_in_token_scope", "/attributes/include.in.token.scope", true))
        .with(quoted_flag(
            "include_in_openid_provider_metadata",
            "/attributes/include.in.openid.provider.metadata",
            true,
        ))
        .with(entries("extra_config"))
}

fn scope_list(type_name: &'static str, path: &'static str) -> Vec<Case> {
    let scopes = vary(path, "/seen/members", ["email", "phone"], ["phone", "profile", "address"]);
    vec![CLIENT.moving(type_name, "client_id", Vec::new()).with(scopes)]
}

fn mappers() -> Vec<Case> {
    const AUDIENCE: &str = "keycloak_openid_audience_protocol_mapper";
    const ATTRIBUTE: &str = "keycloak_openid_user_attribute_protocol_mapper";
    let mapper = |type_name, owner: Neighbour, attribute| {
        let mut case = owner.moving(type_name, attribute, Vec::new());
        case.settings = case.settings.into_iter().map(Setting::needed).collect();
        case
    };
    let with_tokens = |case: Case| {
        let introspection = vary("add_to_token_introspection", "/config/introspection.token.claim", true, false);
        case.with(name("name", "/name"))
            .with(quoted_flag("add_to_id_token", "/config/id.token.claim", true))
            .with(quoted_flag("add_to_access_token", "/config/access.token.claim", true))
            .with(introspection.shown_as("true", "false"))
    };
    vec![
        with_tokens(mapper(AUDIENCE, CLIENT, "client_id"))
            .with(vary("included_client_audience", "/config/included.client.audience", "account", "broker").needed()),
        mapper(AUDIENCE, CLIENT_SCOPE, "client_scope_id")
            .given("name", "a mapper")
            .imported_as("${self.realm_id}/client-scope/${self.client_scope_id}/name/a%20mapper")
            .with(text("included_custom_audience", "/config/included.custom.audience").needed()),
        with_tokens(mapper(ATTRIBUTE, CLIENT, "client_id"))
            .given("user_attribute", "floor")
            .given("claim_name", "floor"),
        mapper(ATTRIBUTE, CLIENT_SCOPE, "client_scope_id")
            .given("name", "a mapper")
            .with(text("user_attribute", "/config/user.attribute"))
            .with(text("claim_name", "/config/claim.name"))
            .with(vary("claim_value_type", "/config/jsonType.label", "long", "JSON").defaults_to("String"))
            .with(quoted_flag("add_to_userinfo", "/config/userinfo.token.claim", true))
            .with(quoted_flag("multivalued", "/config/multivalued", false))
            .with(quoted_flag("aggregate_attributes", "/config/aggregate.attrs", false)),
    ]
}
