//! A realm's defences against attacks, and its policies for one-time passwords and WebAuthn.

use crate::backends::keycloak::field::{Codec, Field, Switch, flag, number, section, set, text};
use crate::model::{BlockSchema, Type, Value};

const WEB_AUTHN_POLICIES: [&str; 2] = ["web_authn_policy", "web_authn_passwordless_policy"];
const UNSPECIFIED: &str = "not specified";

pub fn defenses() -> Field {
    section("security_defenses", Switch::Always, vec![headers(), brute_force_detection()]).on_demand()
}

fn headers() -> Field {
    let header = |name, at, default| text(name, at).defaulted(default).blank_if_absent();
    let fields = vec![
        header("x_frame_options", "browserSecurityHeaders/xFrameOptions", |_| "SAMEORIGIN".into()),
        header("content_security_policy", "browserSecurityHeaders/contentSecurityPolicy", |_| {
            "frame-src 'self'; frame-ancestors 'self'; object-src 'none';".into()
        }),
        header("content_security_policy_report_only", "browserSecurityHeaders/contentSecurityPolicyReportOnly", |_| {
            "".into()
        }),
        header("x_content_type_options", "browserSecurityHeaders/xContentTypeOptions", |_| "nosniff".into()),
        header("x_robots_tag", "browserSecurityHeaders/xRobotsTag", |_| "none".into()),
        header("x_xss_protection", "browserSecurityHeaders/xXSSProtection", |_| "1; mode=block".into()),
        header("strict_transport_security", "browserSecurityHeaders/strictTransportSecurity", |_| {
            "max-age=31536000; includeSubDomains".into()
        }),
        header("referrer_policy", "browserSecurityHeaders/referrerPolicy", |_| "no-referrer".into()),
    ];
    section("headers", Switch::Always, fields).on_demand()
}

fn brute_force_detection() -> Field {
    let fields = vec![
        flag("permanent_lockout", "permanentLockout"),
        number("max_temporary_lockouts", "maxTemporaryLockouts").defaulted(|_| 0.into()).since(24, 0),
        text("brute_force_strategy", "bruteForceStrategy")
            .defaulted(|_| "MULTIPLE".into())
            .one_of(&["MULTIPLE", "LINEAR"])
            .since(26, 1),
        number("max_login_failures", "failureFactor").defaulted(|_| 30.into()),
        number("wait_increment_seconds", "waitIncrementSeconds").defaulted(|_| 60.into()),
        number("quick_login_check_milli_seconds", "quickLoginCheckMilliSeconds").defaulted(|_| 1000.into()),
        number("minimum_quick_login_wait_seconds", "minimumQuickLoginWaitSeconds").defaulted(|_| 60.into()),
        number("max_failure_wait_seconds", "maxFailureWaitSeconds").defaulted(|_| 900.into()),
        number("failure_reset_time_seconds", "maxDeltaTimeSeconds").defaulted(|_| 43200.into()),
    ];
    section("brute_force_detection", Switch::Flag("bruteForceProtected"), fields).on_demand()
}

pub fn otp_policy() -> Field {
    let fields = vec![
        text("type", "otpPolicyType").defaulted(|_| "totp".into()).one_of(&["totp", "hotp"]),
        text("algorithm", "otpPolicyAlgorithm").defaulted(|_| "HmacSHA1".into()).one_of(&[
            "HmacSHA1",
            "HmacSHA256",
            "HmacSHA512",
        ]),
        number("digits", "otpPolicyDigits").defaulted(|_| 6.into()),
        number("initial_counter", "otpPolicyInitialCounter").defaulted(|_| 2.into()),
        number("look_ahead_window", "otpPolicyLookAheadWindow").defaulted(|_| 1.into()),
        number("period", "otpPolicyPeriod").defaulted(|_| 30.into()),
        flag("code_reusable", "otpPolicyCodeReusable"),
    ];
    section("otp_policy", Switch::Always, fields).unmanaged()
}

/// The fields that both WebAuthn policies have. Their keys differ only in how they start.
macro_rules! web_authn_fields {
    ($start:literal) => {
        vec![
            text("relying_party_entity_name", concat!($start, "RpEntityName")).defaulted(|_| "keycloak".into()),
            text("relying_party_id", concat!($start, "RpId")).defaulted(|_| "".into()),
            set("signature_algorithms", concat!($start, "SignatureAlgorithms"), Codec::Texts).unmanaged(),
            choice(
                "attestation_conveyance_preference",
                concat!($start, "AttestationConveyancePreference"),
                &[UNSPECIFIED, "none", "indirect", "direct", "enterprise"],
            ),
            choice(
                "authenticator_attachment",
                concat!($start, "AuthenticatorAttachment"),
                &[UNSPECIFIED, "platform", "cross-platform"],
            ),
            choice("require_resident_key", concat!($start, "RequireResidentKey"), &[UNSPECIFIED, "Yes", "No"]),
            choice(
                "user_verification_requirement",
                concat!($start, "UserVerificationRequirement"),
                &[UNSPECIFIED, "required", "preferred", "discouraged"],
            ),
            number("create_timeout", concat!($start, "CreateTimeout")).defaulted(|_| 0.into()),
            flag("avoid_same_authenticator_register", concat!($start, "AvoidSameAuthenticatorRegister")),
            set("acceptable_aaguids", concat!($start, "AcceptableAaguids"), Codec::Texts),
            set("extra_origins", concat!($start, "ExtraOrigins"), Codec::Texts).since(23, 0),
        ]
    };
}

fn choice(name: &'static str, at: &'static str, choices: &'static [&'static str]) -> Field {
    text(name, at).defaulted(|_| UNSPECIFIED.into()).one_of(choices)
}

pub fn web_authn_policy() -> Field {
    section(WEB_AUTHN_POLICIES[0], Switch::Always, web_authn_fields!("webAuthnPolicy")).unmanaged()
}

pub fn web_authn_passwordless_policy() -> Field {
    let mut fields = web_authn_fields!("webAuthnPolicyPasswordless");
    fields.push(flag("passwordless_passkeys_enabled", "webAuthnPolicyPasswordlessPasskeysEnabled").since(26, 3));
    section(WEB_AUTHN_POLICIES[1], Switch::Always, fields).unmanaged()
}

/// Leaves to the plugin the one setting that only a newer server than the tested one has.
pub fn mark_lacking(mut realm: BlockSchema) -> BlockSchema {
    const LACKING: &str = "discoverable_credential";
    for policy in realm.blocks.iter_mut().filter(|block| WEB_AUTHN_POLICIES.contains(&block.name.as_str())) {
        let body = std::mem::take(&mut policy.schema);
        policy.schema = body.without(LACKING, "Use require_resident_key.").assuming(LACKING, UNSPECIFIED);
    }
    realm
}

/// The server takes an empty list of signature algorithms to mean its own, so that is planned like an omitted one.
pub fn plan(planned: Value, live: Option<&Value>) -> Value {
    const NAME: &str = "signature_algorithms";
    WEB_AUTHN_POLICIES.into_iter().fold(planned, |planned, policy| {
        let held = live.map(|live| live.get(policy).item(0).get(NAME).clone());
        let held = held.unwrap_or_else(|| Value::unknown(Type::set(Type::String)));
        let fill = |body: &Value| {
            if body.get(NAME).length() == Some(0) { body.with(NAME, held.clone()) } else { body.clone() }
        };
        planned.with(policy, planned.get(policy).map_parts(fill))
    })
}
