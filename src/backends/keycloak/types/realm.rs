//! `keycloak_realm`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::{Entity, NameField};
use crate::backends::keycloak::field::{self, Field, duration, entries, flag, id, local_flag, number, text};
use crate::backends::keycloak::keys::{self, REALM};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{ResourceSchema, UniqueKey, Value};

pub struct Realm;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    vec![
        id("realm"),
        text("realm", "realm").required().replaces(),
        text("internal_id", "id").unmanaged().replaces(),
        flag("enabled", "enabled").true_by_default(),
        text("display_name", "displayName"),
        text("display_name_html", "displayNameHtml"),
        flag("user_managed_access", "userManagedAccessAllowed"),
        flag("organizations_enabled", "organizationsEnabled"),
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
        entries("attributes"),
        local_flag("terraform_deletion_protection"),
    ]
});

const LACKING: &str = "\
    access_code_lifespan_login access_code_lifespan_user_action access_token_lifespan_for_implicit_flow \
    action_token_generated_by_admin_lifespan action_token_generated_by_user_lifespan admin_permissions_enabled \
    browser_flow client_authentication_flow client_session_idle_timeout client_session_max_lifespan \
    default_default_client_scopes default_optional_client_scopes direct_grant_flow docker_authentication_flow \
    first_broker_login_flow internationalization oauth2_device_code_lifespan oauth2_device_polling_interval \
    otp_policy registration_flow reset_credentials_flow security_defenses smtp_server \
    sso_session_idle_timeout_remember_me sso_session_max_lifespan_remember_me web_authn_passwordless_policy \
    web_authn_policy";

/// Those of [`LACKING`] that the provider reads back when a document omits them.
const COMPUTED: &str = "\
    access_code_lifespan_login access_code_lifespan_user_action access_token_lifespan_for_implicit_flow \
    action_token_generated_by_admin_lifespan action_token_generated_by_user_lifespan browser_flow \
    client_authentication_flow client_session_idle_timeout client_session_max_lifespan direct_grant_flow \
    docker_authentication_flow first_broker_login_flow oauth2_device_code_lifespan oauth2_device_polling_interval \
    otp_policy registration_flow reset_credentials_flow sso_session_idle_timeout_remember_me \
    sso_session_max_lifespan_remember_me web_authn_passwordless_policy web_authn_policy";

#[async_trait]
impl Entity for Realm {
    fn type_name(&self) -> &'static str {
        "keycloak_realm"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        ResourceSchema {
            block: field::lacking(schema.block.clone(), LACKING).computing(COMPUTED),
            // Users are left out, since most sign up by themselves.
            contains: &["keycloak_group", "keycloak_openid_client", "keycloak_openid_client_scope", "keycloak_role"],
            data_loss: Some("the realm's signing keys and sessions, and everything in it"),
            ..schema.with_keys(|realm| {
                let Some(name) = keys::key(REALM, realm, &["realm"]) else { return Vec::new() };
                [name].into_iter().chain(keys::key("realm id", realm, &["internal_id"])).collect()
            })
        }
    }

    fn import_ids(&self) -> &'static [&'static str] {
        &["{realm}"]
    }

    fn collection(&self, _: &Value) -> AdminPath {
        AdminPath::default()
    }

    fn id_key(&self) -> &'static str {
        "realm"
    }

    fn has_reusable_id(&self) -> bool {
        true
    }

    /// Creating or deleting a realm also changes the master realm.
    fn is_written_alone(&self) -> bool {
        true
    }

    fn name_field(&self) -> NameField {
        NameField { attribute: "realm", key: "realm" }
    }

    fn location_inside(&self, _: &UniqueKey) -> Option<Value> {
        None
    }

    /// The list of realms is no shortcut: it has each realm in full, and omits those in which the account has no
    /// role.
    async fn bulk_list(&self, _: &Client, _: &Value, _: usize) -> Outcome<Option<Vec<Json>>> {
        Ok(None)
    }

    async fn search(&self, client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
        Ok(client.get(&self.item(location, name)).await?.into_iter().collect())
    }

    fn decode(&self, realm: &Json, known: &Value) -> Outcome<Option<Value>> {
        // Instead of refusing, the server answers with little more than the name.
        if realm["id"].is_null() || realm["sslRequired"].is_null() {
            let message = format!("GET {}: the account may not view this realm.", self.item(known, self.id(realm)?));
            return Err(BackendError::new(ErrorClass::Denied, message));
        }
        let is_stored = known.get("id").as_str().is_some();
        let is_another_realm = is_stored && known.get("internal_id").as_str().is_some_and(|id| realm["id"] != id);
        Ok((!is_another_realm).then(|| field::decode(&FIELDS, realm, known)))
    }

    /// These are the provider's defaults, and not the server's. With no algorithm named, the server signs with RS256.
    fn initial_body(&self) -> Json {
        json!({"loginWithEmailAllowed": false, "defaultSignatureAlgorithm": ""})
    }

    async fn post(&self, client: &Client, _: &Value, body: &Json) -> Outcome<String> {
        client.post(&AdminPath::default(), body).await?;
        client.forget_token().await;
        Ok(self.id(body)?.to_owned())
    }
}
