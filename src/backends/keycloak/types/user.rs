//! `keycloak_user`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::probe;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome, PAGE, items, required, unless_denied};
use crate::backends::keycloak::entity::{EXTRA, Entity, NameField, Written};
use crate::backends::keycloak::field::{
    self, Codec, Field, blocks, flag, id, local_flag, lower_case, multivalued, parent, set, text,
};
use crate::backends::keycloak::keys::{self, USER_ID, is_on};
use crate::backends::toolkit::invalid;
use crate::model::{Attribute, BlockSchema, NestedBlock, ResourceSchema, Type, UniqueKey, Value};

pub struct User;

/// The server requires this of a user whose password is temporary.
const UPDATE_PASSWORD: &str = "UPDATE_PASSWORD";
const DROPPED: &str = "which the server did not keep. It must not be empty, and the realm's user profile must \
    declare it or allow unmanaged attributes";
/// About how many users a list gives in the time that reading one takes.
const LISTED_PER_READ: usize = 10;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let identity = vec![
        text("identity_provider", "identityProvider").required(),
        text("user_id", "userId").required(),
        text("user_name", "userName").required(),
    ];
    vec![
        id("id"),
        parent("realm_id").required(),
        lower_case("username", "username").required().replaces(),
        lower_case("email", "email"),
        flag("email_verified", "emailVerified"),
        text("first_name", "firstName"),
        text("last_name", "lastName"),
        flag("enabled", "enabled").true_by_default(),
        multivalued(),
        set("required_actions", "requiredActions", Codec::Texts),
        blocks("federated_identity", "extra/identities", identity),
        local_flag("import"),
    ]
});

fn initial_password() -> NestedBlock {
    let body = BlockSchema::new([
        Attribute::required("value", Type::String).sensitive().write_only(),
        Attribute::defaulted("temporary", Type::Bool, |_| false.into()).write_only(),
    ]);
    NestedBlock::list("initial_password", body).at_most(1).described("Set when the user is created, and never again.")
}

#[async_trait]
impl Entity for User {
    fn type_name(&self) -> &'static str {
        "keycloak_user"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        let schema = ResourceSchema {
            block: schema.block.clone().with_block(initial_password()),
            set_after_create: &["required_actions", "federated_identity"],
            data_loss: Some("the user's credentials and consents"),
            ..schema
        }
        .with_keys(|user| match user.get("username").as_str() {
            Some(name) => {
                let user = user.with("username", name.to_lowercase().into());
                keys::named("user", USER_ID, &user, &["realm_id", "username"])
            }
            None => Vec::new(),
        })
        .with_references(|user| keys::parents(user, &[]));
        // A successor may need the same email, which is unique in some realms and so cannot be a key.
        ResourceSchema { keyless: true, ..schema }
    }

    fn import_ids(&self) -> &'static [&'static str] {
        &["{realm_id}/{id}", "{realm_id}/{username}"]
    }

    fn collection(&self, location: &Value) -> AdminPath {
        AdminPath::realm(location).under("users")
    }

    fn name_field(&self) -> NameField {
        NameField { attribute: "username", key: "username" }
    }

    fn normalise_name(&self, username: &str) -> String {
        username.to_lowercase()
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        keys::inside_realm(key)
    }

    fn permission_probe(&self, location: &Value) -> Option<AdminPath> {
        Some(probe::users(location))
    }

    /// A realm may have a million users, of whom a few are managed.
    async fn bulk_list(&self, client: &Client, location: &Value, wanted: usize) -> Outcome<Option<Vec<Json>>> {
        if client.count(&self.collection(location).under("count")).await? > PAGE.max(wanted * LISTED_PER_READ) {
            return Ok(None);
        }
        let providers = AdminPath::realm(location).under("identity-provider/instances").with("first", 0).with("max", 1);
        let (users, providers) = tokio::join!(self.list(client, location), client.list(&providers));
        let mut users = users?;
        if unless_denied(providers)?.is_some_and(|providers| providers.is_empty()) {
            users.iter_mut().for_each(|user| user["federatedIdentities"] = json!([]));
        }
        Ok(Some(users))
    }

    async fn search(&self, client: &Client, location: &Value, username: &str) -> Outcome<Vec<Json>> {
        client.list(&self.collection(location).with("username", username).with("exact", true)).await
    }

    async fn read_extra(&self, client: &Client, location: &Value, user: &mut Json) -> Outcome<()> {
        let identities = match user.as_object_mut().and_then(|user| user.remove("federatedIdentities")) {
            Some(identities) => identities,
            None => client.list(&self.item(location, self.id(user)?).under("federated-identity")).await?.into(),
        };
        user[EXTRA] = json!({"identities": identities});
        Ok(())
    }

    fn decode(&self, user: &Json, known: &Value) -> Outcome<Option<Value>> {
        let mut attributes = field::decode(&FIELDS, user, known);
        if must_change_password(known) {
            let actions = attributes.get("required_actions");
            let others = actions.items().iter().filter(|action| action.as_str() != Some(UPDATE_PASSWORD));
            attributes = attributes.with("required_actions", actions.with_items(others.cloned()));
        }
        let password = known.get("initial_password");
        let password = if password.as_items().is_some() { password.clone() } else { initial_password().empty_value() };
        Ok(Some(attributes.with("initial_password", password)))
    }

    fn plan(&self, planned: Value, _: &Value, live: Option<&Value>) -> Outcome<Value> {
        Ok(live.map_or(planned.clone(), |live| planned.with("initial_password", live.get("initial_password").clone())))
    }

    fn prepare_body(&self, body: &mut Json, planned: &Value, before: Option<&Json>) {
        let owed = before.is_none_or(|user| items(&user["requiredActions"]).contains(&UPDATE_PASSWORD.into()));
        let mut actions: Vec<&str> = planned.get("required_actions").items().iter().filter_map(Value::as_str).collect();
        actions.extend((owed && must_change_password(planned)).then_some(UPDATE_PASSWORD));
        body["requiredActions"] = json!(actions);
        *field::slot(&mut body[EXTRA], "actions") = json!(actions);
        if let ([password], None) = (planned.get("initial_password").items(), before) {
            let (value, temporary) = (keys::text(password, "value"), is_on(password, "temporary"));
            body["credentials"] = json!([{"type": "password", "value": value, "temporary": temporary}]);
        }
    }

    async fn after_write(&self, client: &Client, written: &Written<'_>) -> Outcome<()> {
        let user = self.item(written.planned, written.id);
        let identities = user.clone().under("federated-identity");
        let path_of =
            |identity: &Json| required(identity, "identityProvider").map(|alias| identities.clone().to(alias));
        let (before, after) = (items(&written.extra_before["identities"]), items(&written.extra["identities"]));
        for identity in before.iter().filter(|identity| !after.contains(identity)) {
            client.delete(&path_of(identity)?, None).await?;
        }
        for identity in after.iter().filter(|identity| !before.contains(identity)) {
            client.post(&path_of(identity)?, identity).await?;
        }
        let attributes = written.planned.get("attributes").entries();
        if written.live.is_some() && attributes.is_empty() {
            return Ok(());
        }
        let mut kept = client.require(&user).await?;
        // A new user also gets the realm's default actions.
        if items(&kept["requiredActions"]).len() > items(&written.extra["actions"]).len() {
            kept["requiredActions"] = written.extra["actions"].clone();
            client.put(&user, Some(&kept)).await?;
        }
        match attributes.iter().find(|(name, _)| kept["attributes"][name.as_str()].is_null()) {
            Some((name, _)) => Err(invalid("attributes", format!("holds {name:?}, {DROPPED}"))),
            None => Ok(()),
        }
    }
}

/// Whether the user has to replace the initial password, though `required_actions` does not say so.
/// That action then comes and goes without being drift.
fn must_change_password(user: &Value) -> bool {
    is_on(user.get("initial_password").item(0), "temporary")
        && !user.get("required_actions").items().contains(&UPDATE_PASSWORD.into())
}
