//! A realm's lifespans, flows and blocks.
//!
//! A case gives one attribute of a block its default where removing that block would not leave the server empty.
//! `keycloak::settings` tests those removals.

use serde_json::{Value as Json, json};

use super::{flag, quoted_flag, text, url};
use crate::conformance::{Case, Setting, vary};

pub fn cases() -> Vec<Case> {
    vec![lifespans_and_flows(), mail(), mail_by_token_and_languages(), defenses(), one_time_passwords(), web_authn()]
}

fn realm() -> Case {
    Case::new("keycloak_realm").given("realm", "${local.name}")
}

/// A number that the provider has a default for.
fn number(path: &'static str, pointer: &'static str, default: u32) -> Setting {
    vary(path, pointer, default + 1, default + 2).defaults_to(default)
}

fn lifespans_and_flows() -> Case {
    let long = |path, pointer| vary(path, pointer, "1h30m", "2h").shown_as(5400, 7200);
    let short = |path, pointer| vary(path, pointer, "10m", "900s").shown_as(600, 900);
    realm()
        .with(long("sso_session_idle_timeout_remember_me", "/ssoSessionIdleTimeoutRememberMe"))
        .with(long("sso_session_max_lifespan_remember_me", "/ssoSessionMaxLifespanRememberMe"))
        .with(short("client_session_idle_timeout", "/clientSessionIdleTimeout"))
        .with(short("client_session_max_lifespan", "/clientSessionMaxLifespan"))
        .with(long("access_token_lifespan_for_implicit_flow", "/accessTokenLifespanForImplicitFlow"))
        .with(long("access_code_lifespan_login", "/accessCodeLifespanLogin"))
        .with(long("access_code_lifespan_user_action", "/accessCodeLifespanUserAction"))
        .with(long("action_token_generated_by_user_lifespan", "/actionTokenGeneratedByUserLifespan"))
        .with(long("action_token_generated_by_admin_lifespan", "/actionTokenGeneratedByAdminLifespan"))
        .with(long("oauth2_device_code_lifespan", "/oauth2DeviceCodeLifespan"))
        .with(vary("oauth2_device_polling_interval", "/oauth2DevicePollingInterval", 7, 9))
        .with(vary("browser_flow", "/browserFlow", "browser", "direct grant"))
        .with(vary("registration_flow", "/registrationFlow", "registration", "browser"))
        .with(vary("direct_grant_flow", "/directGrantFlow", "direct grant", "browser"))
        .with(vary("reset_credentials_flow", "/resetCredentialsFlow", "reset credentials", "browser"))
        .with(vary("client_authentication_flow", "/clientAuthenticationFlow", "clients", "browser"))
        .with(vary("docker_authentication_flow", "/dockerAuthenticationFlow", "docker auth", "browser"))
        .with(vary("first_broker_login_flow", "/firstBrokerLoginFlow", "first broker login", "browser"))
}

fn mail() -> Case {
    let address = |path, pointer| vary(path, pointer, "one@example.test", "two@example.test");
    realm()
        .with(vary("smtp_server.host", "/smtpServer/host", "one.example.test", "two.example.test"))
        .with(vary("smtp_server.port", "/smtpServer/port", "25", "587"))
        .with(address("smtp_server.from", "/smtpServer/from"))
        .with(text("smtp_server.from_display_name", "/smtpServer/fromDisplayName"))
        .with(address("smtp_server.reply_to", "/smtpServer/replyTo"))
        .with(text("smtp_server.reply_to_display_name", "/smtpServer/replyToDisplayName"))
        .with(address("smtp_server.envelope_from", "/smtpServer/envelopeFrom"))
        .with(quoted_flag("smtp_server.starttls", "/smtpServer/starttls", false))
        .with(quoted_flag("smtp_server.ssl", "/smtpServer/ssl", false))
        .with(quoted_flag("smtp_server.allow_utf8", "/smtpServer/allowutf8", false))
        .with(text("smtp_server.auth.username", "/smtpServer/user"))
        .with(Setting::unseen("smtp_server.auth.password", "first-secret", "second-secret"))
}

fn mail_by_token_and_languages() -> Case {
    realm()
        .given("smtp_server.host", "mail.example.test")
        .given("smtp_server.from", "one@example.test")
        .with(text("smtp_server.token_auth.username", "/smtpServer/user"))
        .with(url("smtp_server.token_auth.url", "/smtpServer/authTokenUrl"))
        .with(text("smtp_server.token_auth.client_id", "/smtpServer/authTokenClientId"))
        .with(text("smtp_server.token_auth.scope", "/smtpServer/authTokenScope"))
        .with(Setting::unseen("smtp_server.token_auth.client_secret", "first-secret", "second-secret"))
        .with(vary("internationalization.supported_locales", "/supportedLocales", ["de", "en"], ["de", "en", "fr"]))
        .with(vary("internationalization.default_locale", "/defaultLocale", "en", "de"))
        .with(flag("admin_permissions_enabled", "/adminPermissionsEnabled", false))
        .with(Setting::unseen("default_default_client_scopes", ["email"], ["profile"]))
        .with(Setting::unseen("default_optional_client_scopes", ["phone"], ["address"]))
}

fn defenses() -> Case {
    macro_rules! header {
        ($name:literal, $key:literal, $default:literal) => {
            vary(concat!("security_defenses.headers.", $name), concat!("/browserSecurityHeaders/", $key), "one", "two")
                .defaults_to($default)
        };
    }
    macro_rules! brute_force {
        ($name:literal) => {
            concat!("security_defenses.brute_force_detection.", $name)
        };
    }
    realm()
        .given("security_defenses.headers.x_frame_options", "SAMEORIGIN")
        .given(brute_force!("permanent_lockout"), false)
        .with(header!("x_frame_options", "xFrameOptions", "SAMEORIGIN"))
        .with(header!(
            "content_security_policy",
            "contentSecurityPolicy",
            "frame-src 'self'; frame-ancestors 'self'; object-src 'none';"
        ))
        .with(header!("content_security_policy_report_only", "contentSecurityPolicyReportOnly", ""))
        .with(header!("x_content_type_options", "xContentTypeOptions", "nosniff"))
        .with(header!("x_robots_tag", "xRobotsTag", "none"))
        .with(header!("x_xss_protection", "xXSSProtection", "1; mode=block"))
        .with(header!("strict_transport_security", "strictTransportSecurity", "max-age=31536000; includeSubDomains"))
        .with(header!("referrer_policy", "referrerPolicy", "no-referrer"))
        .with(flag(brute_force!("permanent_lockout"), "/permanentLockout", false))
        .with(
            vary(brute_force!("brute_force_strategy"), "/bruteForceStrategy", "MULTIPLE", "LINEAR")
                .defaults_to("MULTIPLE"),
        )
        .with(number(brute_force!("max_temporary_lockouts"), "/maxTemporaryLockouts", 0))
        .with(number(brute_force!("max_login_failures"), "/failureFactor", 30))
        .with(number(brute_force!("wait_increment_seconds"), "/waitIncrementSeconds", 60))
        .with(number(brute_force!("quick_login_check_milli_seconds"), "/quickLoginCheckMilliSeconds", 1000))
        .with(number(brute_force!("minimum_quick_login_wait_seconds"), "/minimumQuickLoginWaitSeconds", 60))
        .with(number(brute_force!("max_failure_wait_seconds"), "/maxFailureWaitSeconds", 900))
        .with(number(brute_force!("failure_reset_time_seconds"), "/maxDeltaTimeSeconds", 43200))
}

fn one_time_passwords() -> Case {
    realm()
        .given("otp_policy.type", "totp")
        .with(vary("otp_policy.type", "/otpPolicyType", "totp", "hotp").defaults_to("totp"))
        .with(vary("otp_policy.algorithm", "/otpPolicyAlgorithm", "HmacSHA256", "HmacSHA512").defaults_to("HmacSHA1"))
        .with(number("otp_policy.digits", "/otpPolicyDigits", 6))
        .with(number("otp_policy.initial_counter", "/otpPolicyInitialCounter", 2))
        .with(number("otp_policy.look_ahead_window", "/otpPolicyLookAheadWindow", 1))
        .with(number("otp_policy.period", "/otpPolicyPeriod", 30))
        .with(flag("otp_policy.code_reusable", "/otpPolicyCodeReusable", false))
}

fn web_authn() -> Case {
    let passkeys = vary(
        "web_authn_passwordless_policy.passwordless_passkeys_enabled",
        "/webAuthnPolicyPasswordlessPasskeysEnabled",
        true,
        false,
    );
    let case = with_policy(realm(), "web_authn_policy", "/webAuthnPolicy");
    with_policy(case, "web_authn_passwordless_policy", "/webAuthnPolicyPasswordless").with(passkeys.defaults_to(false))
}

fn with_policy(case: Case, block: &str, start: &str) -> Case {
    let path = |name: &str| &*format!("{block}.{name}").leak();
    let pointer = |key: &str| &*format!("{start}{key}").leak();
    let setting = |name, key, one: Json, other: Json| vary(path(name), pointer(key), one, other);
    let choice =
        |name, key, one: &str, other: &str| setting(name, key, one.into(), other.into()).defaults_to("not specified");
    let aaguid = |digit: &str| json!([format!("00000000-0000-0000-0000-{}", digit.repeat(12))]);
    case.given(path("create_timeout"), 0)
        .with(setting("create_timeout", "CreateTimeout", json!(60), json!(90)).defaults_to(0))
        .with(setting("relying_party_entity_name", "RpEntityName", json!("one"), json!("two")).defaults_to("keycloak"))
        .with(setting("relying_party_id", "RpId", json!("one.test"), json!("two.test")))
        .with(setting("signature_algorithms", "SignatureAlgorithms", json!(["ES256"]), json!(["ES384", "RS256"])))
        .with(choice("attestation_conveyance_preference", "AttestationConveyancePreference", "none", "direct"))
        .with(choice("authenticator_attachment", "AuthenticatorAttachment", "platform", "cross-platform"))
        .with(choice("require_resident_key", "RequireResidentKey", "Yes", "No"))
        .with(choice("user_verification_requirement", "UserVerificationRequirement", "required", "preferred"))
        .with(flag(path("avoid_same_authenticator_register"), pointer("AvoidSameAuthenticatorRegister"), false))
        .with(setting("acceptable_aaguids", "AcceptableAaguids", aaguid("1"), aaguid("2")))
        .with(setting("extra_origins", "ExtraOrigins", json!(["https://one.test"]), json!(["https://two.test"])))
}
