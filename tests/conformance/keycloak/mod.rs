//! Keycloak's types. A realm takes seconds to make, so most cases share two and make only their own clients.

mod authorization;
mod clients;
mod people;
mod realm_settings;
mod system;

use std::sync::LazyLock;

use serde_json::json;

use super::{Case, Setting, check, vary};
use crate::keycloak::admin::Admin;
use crate::support::unique;

static HOME: LazyLock<String> = LazyLock::new(|| unique("home-"));
static AWAY: LazyLock<String> = LazyLock::new(|| unique("away-"));
/// The ids of two authentication flows at home.
static FLOWS: LazyLock<[String; 2]> = LazyLock::new(|| [unique("flow-"), unique("flow-")]);

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak)"]
async fn every_type_conforms() {
    let admin = Admin::connect().await;
    for realm in [&*HOME, &*AWAY] {
        let endpoint = "https://login.example.test";
        let config = json!({"clientId": "x", "authorizationUrl": endpoint, "tokenUrl": endpoint});
        let providers = ["one", "two"].map(|alias| json!({"alias": alias, "providerId": "oidc", "config": config}));
        admin.post("", json!({"realm": realm, "enabled": true, "identityProviders": providers})).await;
        let path = format!("/{realm}/users/profile");
        let mut profile = admin.get(&path).await.expect("a user profile");
        profile["unmanagedAttributePolicy"] = "ENABLED".into();
        admin.put(&path, profile).await;
    }
    for id in &*FLOWS {
        let flow = json!({"id": id, "alias": id, "providerId": "basic-flow", "topLevel": true});
        admin.post(&format!("/{}/authentication/flows", *HOME), flow).await;
    }
    check(&admin, cases()).await;
}

pub fn cases() -> Vec<Case> {
    [realms(), realm_settings::cases(), clients::cases(), people::cases(), authorization::cases()]
        .into_iter()
        .flatten()
        .collect()
}

fn realms() -> Vec<Case> {
    let duration = |path, pointer| vary(path, pointer, "1h30m", "2h").shown_as(5400, 7200);
    let replaced = Case::new("keycloak_realm")
        .with(name("realm", "/realm"))
        .with(name("internal_id", "/id"))
        .with(Setting::unseen("terraform_deletion_protection", false, true))
        .with(entries("attributes"))
        .with(text("display_name", "/displayName"))
        .with(text("display_name_html", "/displayNameHtml"))
        .with(vary("password_policy", "/passwordPolicy", "length(8)", "length(9) and digits(1)"))
        .with(vary("ssl_required", "/sslRequired", "external", "none").defaults_to("external"))
        .with(vary("default_signature_algorithm", "/defaultSignatureAlgorithm", "RS256", "RS512"))
        .with(text("login_theme", "/loginTheme"))
        .with(text("account_theme", "/accountTheme"))
        .with(text("admin_theme", "/adminTheme"))
        .with(text("email_theme", "/emailTheme"))
        .with(vary("refresh_token_max_reuse", "/refreshTokenMaxReuse", 1, 2).defaults_to(0));
    let edited = Case::new("keycloak_realm")
        .given("realm", "${local.name}")
        .with(flag("enabled", "/enabled", true))
        .with(flag("user_managed_access", "/userManagedAccessAllowed", false))
        .with(flag("organizations_enabled", "/organizationsEnabled", false))
        .with(flag("revoke_refresh_token", "/revokeRefreshToken", false))
        .with(flag("offline_session_max_lifespan_enabled", "/offlineSessionMaxLifespanEnabled", false))
        .with(vary("registration_allowed", "/registrationAllowed", false, true))
        .with(vary("registration_email_as_username", "/registrationEmailAsUsername", false, true))
        .with(vary("edit_username_allowed", "/editUsernameAllowed", false, true))
        .with(vary("reset_password_allowed", "/resetPasswordAllowed", false, true))
        .with(vary("remember_me", "/rememberMe", false, true))
        .with(vary("verify_email", "/verifyEmail", false, true))
        .with(vary("login_with_email_allowed", "/loginWithEmailAllowed", false, true))
        .with(vary("duplicate_emails_allowed", "/duplicateEmailsAllowed", false, true))
        .with(duration("access_token_lifespan", "/accessTokenLifespan"))
        .with(duration("access_code_lifespan", "/accessCodeLifespan"))
        .with(duration("sso_session_idle_timeout", "/ssoSessionIdleTimeout"))
        .with(duration("sso_session_max_lifespan", "/ssoSessionMaxLifespan"))
        .with(duration("offline_session_idle_timeout", "/offlineSessionIdleTimeout"))
        .with(duration("offline_session_max_lifespan", "/offlineSessionMaxLifespan"));
    vec![replaced, edited]
}

/// An object in a realm of its own, which is deleted under it, and which it leaves for another.
fn in_its_own_realm(type_name: &'static str) -> Case {
    Case::new(type_name)
        .beside("resource \"keycloak_realm\" \"parent\" {\n  realm = local.name\n}")
        .inside("keycloak_realm.parent")
        .with(vary("realm_id", "/seen/realm", "${keycloak_realm.parent.id}", AWAY.as_str()))
}

fn at_home(type_name: &'static str) -> Case {
    Case::new(type_name).given("realm_id", HOME.as_str())
}

/// A kind of object that others live in or name.
#[derive(Clone, Copy)]
struct Neighbour {
    type_name: &'static str,
    /// The address of the one that is labelled `first`.
    first: &'static str,
    /// Its arguments but for `realm_id`. `NAME` is a name of its own.
    body: &'static str,
}

macro_rules! neighbour {
    ($type_name:literal, $body:literal) => {
        Neighbour { type_name: $type_name, first: concat!($type_name, ".first"), body: $body }
    };
}

const CLIENT: Neighbour = neighbour!("keycloak_openid_client", "client_id = NAME\naccess_type = \"PUBLIC\"");
const SERVER: Neighbour = neighbour!(
    "keycloak_openid_client",
    "client_id = NAME\naccess_type = \"CONFIDENTIAL\"\nauthorization {\npolicy_enforcement_mode = \"ENFORCING\"\n}"
);
const CLIENT_SCOPE: Neighbour = neighbour!("keycloak_openid_client_scope", "name = NAME");
const GROUP: Neighbour = neighbour!("keycloak_group", "name = NAME");
const ROLE: Neighbour = neighbour!("keycloak_role", "name = NAME");
const USER: Neighbour = neighbour!("keycloak_user", "username = NAME");

impl Neighbour {
    fn block(self, label: &str, realm: &str) -> String {
        let body = self.body.replace("NAME", &format!("\"${{local.name}}-{label}\""));
        format!("resource {:?} {label:?} {{\nrealm_id = {realm:?}\n{body}\n}}\n", self.type_name)
    }

    /// `first` at home, and `second` in the given realm.
    fn pair(self, realm: &str) -> String {
        self.block("first", &HOME) + &self.block("second", realm)
    }

    fn ids(self) -> [String; 2] {
        ["first", "second"].map(|label| format!("${{{}.{label}.id}}", self.type_name))
    }

    /// A case whose `attribute` puts it inside one of these.
    fn around(self, type_name: &'static str, attribute: &'static str) -> Case {
        let [first, _] = self.ids();
        at_home(type_name).beside(&self.block("first", &HOME)).inside(self.first).given(attribute, first)
    }

    /// A case that moves from one of these to one in another realm, and changes `others` on the way.
    fn moving(self, type_name: &'static str, attribute: &'static str, others: Vec<Setting>) -> Case {
        let [first, second] = self.ids();
        let realm = vary("realm_id", "/seen/realm", HOME.as_str(), AWAY.as_str());
        let mut settings = [vec![realm, vary(attribute, "/seen/owner", first, second)], others].concat();
        let paths: Vec<_> = settings.iter().map(|setting| setting.path).collect();
        for setting in &mut settings {
            (setting.companions, setting.replaces) = (paths.clone(), true);
        }
        let case = Case::new(type_name).beside(&self.pair(&AWAY)).inside(self.first);
        settings.into_iter().fold(case, Case::with)
    }

    /// A set that goes from the id of one of these to that of another.
    fn set(self, path: &'static str, pointer: &'static str) -> Setting {
        let [first, second] = self.ids();
        vary(path, pointer, [first], [second])
    }
}

fn name(path: &'static str, pointer: &'static str) -> Setting {
    vary(path, pointer, "${local.name}", "${local.name}-2")
}

fn text(path: &'static str, pointer: &'static str) -> Setting {
    vary(path, pointer, "one", "twó")
}

fn url(path: &'static str, pointer: &'static str) -> Setting {
    vary(path, pointer, "https://one.example.test", "https://two.example.test")
}

fn flag(path: &'static str, pointer: &'static str, default: bool) -> Setting {
    vary(path, pointer, default, !default).defaults_to(default)
}

/// A flag that the server keeps as a string.
fn quoted_flag(path: &'static str, pointer: &'static str, default: bool) -> Setting {
    let (first, second) = (default.to_string(), (!default).to_string());
    vary(path, pointer, default, !default).shown_as(first.as_str(), second).defaults_to(first)
}

fn multivalued() -> Setting {
    vary("attributes", "/attributes", json!({"kept": "a", "old": "b"}), json!({"kept": "c", "new": "d"}))
        .shown_as(json!({"kept": ["a"], "old": ["b"]}), json!({"kept": ["c"], "new": ["d"]}))
}

/// Some entries of a map that the server has others in, so that only a document can tell which.
fn entries(path: &'static str) -> Setting {
    vary(path, "/attributes/team", json!({"team": "a"}), json!({"team": "b"})).shown_as("a", "b")
}
