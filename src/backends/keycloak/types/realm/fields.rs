//! The settings of a realm.

use std::sync::LazyLock;

use super::{mail, security};
use crate::backends::keycloak::field::{
    Codec, Field, Switch, duration, entries, flag, id, local_flag, number, section, set, text,
};

pub static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    vec![
        id("realm"),
        text("realm", "realm").required().replaces(),
        text("internal_id", "id").unmanaged().replaces(),
        flag("enabled", "enabled").true_by_default(),
        text("display_name", "displayName"),
        text("display_name_html", "displayNameHtml"),
        flag("user_managed_access", "userManagedAccessAllowed"),
        flag("organizations_enabled", "organizationsEnabled").since(25, 0),
        flag("admin_permissions_enabled", "adminPermissionsEnabled").since(26, 2).on_demand(),
        text("ssl_required", "sslRequired").defaulted(|_| "external".into()).one_of(&["none", "external", "all"]),
        text("password_policy", "passwordPolicy"),
        text("default_signature_algorithm", "defaultSignatureAlgorithm").unmanaged(),
        text("login_theme", "loginTheme"),
        text("account_theme", "accountTheme"),
        text("admin_theme", "adminTheme"),
        text("email_theme", "emailTheme"),
        flag("registration_allowed", "registrationAllowed").unmanaged(),
        flag("registration_email_as_username", "registrationEmailAsUsername").unmanaged(),
        flag("edit_username_allowed", "editUsernameAllowed").unmanaged(),
        flag("reset_password_allowed", "resetPasswordAllowed").unmanaged(),
        flag("remember_me", "rememberMe").unmanaged(),
        flag("verify_email", "verifyEmail").unmanaged(),
        flag("login_with_email_allowed", "loginWithEmailAllowed").unmanaged(),
        flag("duplicate_emails_allowed", "duplicateEmailsAllowed").unmanaged(),
        flag("revoke_refresh_token", "revokeRefreshToken"),
        number("refresh_token_max_reuse", "refreshTokenMaxReuse").defaulted(|_| 0.into()),
        duration("access_token_lifespan", "accessTokenLifespan"),
        duration("access_code_lifespan", "accessCodeLifespan"),
        duration("sso_session_idle_timeout", "ssoSessionIdleTimeout"),
        duration("sso_session_max_lifespan", "ssoSessionMaxLifespan"),
        duration("offline_session_idle_timeout", "offlineSessionIdleTimeout"),
        duration("offline_session_max_lifespan", "offlineSessionMaxLifespan"),
        flag("offline_session_max_lifespan_enabled", "offlineSessionMaxLifespanEnabled"),
        duration("sso_session_idle_timeout_remember_me", "ssoSessionIdleTimeoutRememberMe"),
        duration("sso_session_max_lifespan_remember_me", "ssoSessionMaxLifespanRememberMe"),
        duration("client_session_idle_timeout", "clientSessionIdleTimeout"),
        duration("client_session_max_lifespan", "clientSessionMaxLifespan"),
        duration("access_token_lifespan_for_implicit_flow", "accessTokenLifespanForImplicitFlow"),
        duration("access_code_lifespan_login", "accessCodeLifespanLogin"),
        duration("access_code_lifespan_user_action", "accessCodeLifespanUserAction"),
        duration("action_token_generated_by_user_lifespan", "actionTokenGeneratedByUserLifespan"),
        duration("action_token_generated_by_admin_lifespan", "actionTokenGeneratedByAdminLifespan"),
        duration("oauth2_device_code_lifespan", "oauth2DeviceCodeLifespan"),
        number("oauth2_device_polling_interval", "oauth2DevicePollingInterval").unmanaged(),
        text("browser_flow", "browserFlow").unmanaged(),
        text("registration_flow", "registrationFlow").unmanaged(),
        text("direct_grant_flow", "directGrantFlow").unmanaged(),
        text("reset_credentials_flow", "resetCredentialsFlow").unmanaged(),
        text("client_authentication_flow", "clientAuthenticationFlow").unmanaged(),
        text("docker_authentication_flow", "dockerAuthenticationFlow").unmanaged(),
        text("first_broker_login_flow", "firstBrokerLoginFlow").since(24, 0).unmanaged(),
        set("default_default_client_scopes", "", Codec::Ineffective("Use keycloak_realm_default_client_scopes.")),
        set("default_optional_client_scopes", "", Codec::Ineffective("Use keycloak_realm_optional_client_scopes.")),
        internationalization(),
        mail::smtp_server(),
        security::defenses(),
        security::otp_policy(),
        security::web_authn_policy(),
        security::web_authn_passwordless_policy(),
        entries("attributes"),
        local_flag("terraform_deletion_protection"),
    ]
});

fn internationalization() -> Field {
    let fields = vec![
        set("supported_locales", "supportedLocales", Codec::Texts).required(),
        text("default_locale", "defaultLocale").required(),
    ];
    section("internationalization", Switch::Flag("internationalizationEnabled"), fields).on_demand()
}
