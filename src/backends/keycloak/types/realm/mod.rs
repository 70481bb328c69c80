//! `keycloak_realm`

mod fields;
mod mail;
mod refusal;
mod security;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::{Entity, NameField};
use crate::backends::keycloak::field::{self, Field};
use crate::backends::keycloak::keys::{self, REALM};
use crate::backends::toolkit::invalid;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{ResourceSchema, UniqueKey, Value};
use fields::FIELDS;

pub struct Realm;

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
            block: security::mark_lacking(schema.block.clone()),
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

    fn plan(&self, planned: Value, arguments: &Value, live: Option<&Value>) -> Outcome<Value> {
        mail::check(arguments)?;
        let languages = arguments.get("internationalization").item(0);
        let (default, supported) = (languages.get("default_locale"), languages.get("supported_locales"));
        if !languages.is_null() && !languages.has_unknown() && !supported.items().contains(default) {
            return Err(invalid("internationalization", "must have its default_locale among its supported_locales"));
        }
        Ok(security::plan(planned, live))
    }

    fn prepare_body(&self, body: &mut Json, planned: &Value, _: Option<&Json>) {
        mail::prepare(body, planned);
    }

    /// These are the provider's defaults, and not the server's. With no algorithm named, the server signs with RS256.
    fn initial_body(&self) -> Json {
        json!({"loginWithEmailAllowed": false, "defaultSignatureAlgorithm": ""})
    }

    async fn post(&self, client: &Client, _: &Value, body: &Json) -> Outcome<String> {
        if let Err(error) = client.post(&AdminPath::default(), body).await {
            return Err(refusal::explained(client, None, body, error).await);
        }
        client.forget_token().await;
        Ok(self.id(body)?.to_owned())
    }

    async fn put(&self, client: &Client, planned: &Value, id: &str, body: &Json) -> Outcome<()> {
        let realm = self.item(planned, id);
        match client.put(&realm, Some(body)).await {
            Ok(()) => Ok(()),
            Err(error) => Err(refusal::explained(client, Some(realm), body, error).await),
        }
    }
}
