//! `keycloak_role`, of a realm or of a client.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use crate::backends::keycloak::client::{AdminPath, Client, Outcome, items, required, string};
use crate::backends::keycloak::entity::{EXTRA, Entity, Written, read};
use crate::backends::keycloak::field::{self, Codec, Field, id, local_flag, multivalued, parent, set, text};
use crate::backends::keycloak::keys::{self, CLIENT_ID, REALM, ROLE_ID};
use crate::backends::toolkit::in_doubt;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub struct Role;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    vec![
        id("id"),
        parent("realm_id").required(),
        parent("client_id"),
        text("name", "name").required(),
        text("description", "description").unmanaged(),
        set("composite_roles", "extra/composites", Codec::Texts).unmanaged(),
        multivalued().unmanaged(),
        local_flag("import"),
    ]
});

#[async_trait]
impl Entity for Role {
    fn type_name(&self) -> &'static str {
        "keycloak_role"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        ResourceSchema { set_after_create: &["composite_roles"], ..schema }
            .with_keys(|role| keys::named("role", ROLE_ID, role, &["realm_id", "client_id", "name"]))
            .with_references(|role| {
                let parts = keys::each_of(role, "composite_roles", ReferenceKind::Loose, |id| {
                    keys::key_in_realm(role, ROLE_ID, id)
                });
                [keys::parents(role, &[(CLIENT_ID, "client_id")]), parts].concat()
            })
    }

    fn collection(&self, location: &Value) -> AdminPath {
        match keys::text(location, "client_id") {
            "" => AdminPath::realm(location).under("roles"),
            client => AdminPath::realm(location).under("clients").to(client).under("roles"),
        }
    }

    fn item(&self, location: &Value, id: &str) -> AdminPath {
        AdminPath::realm(location).under("roles-by-id").to(id)
    }

    fn is_built_in(&self, role: &Json) -> bool {
        role["name"] == "uma_protection" || string(&role["description"]).starts_with("${role_")
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        [REALM, CLIENT_ID].contains(&key.kind.as_str()).then(|| keys::inside(key, "client_id"))
    }

    async fn list(&self, client: &Client, location: &Value) -> Outcome<Vec<Json>> {
        client.pages(&self.collection(location).with("briefRepresentation", false)).await
    }

    /// Servers and proxies differ on escapes in a path, so an unusual name is looked for in the list.
    async fn search(&self, client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
        if !name.chars().all(|it| it.is_ascii_alphanumeric() || "-_:".contains(it)) {
            return self.list(client, location).await;
        }
        Ok(client.get(&self.collection(location).to(name)).await?.into_iter().collect())
    }

    async fn read_extra(&self, client: &Client, location: &Value, role: &mut Json) -> Outcome<()> {
        if role["composite"] == true {
            let parts = client.list(&self.item(location, self.id(role)?).under("composites")).await?;
            let ids = parts.iter().map(|part| self.id(part)).collect::<Outcome<Json>>()?;
            role[EXTRA] = json!({"composites": ids});
        }
        Ok(())
    }

    /// An import's id does not name the client.
    fn decode(&self, role: &Json, known: &Value) -> Outcome<Option<Value>> {
        let client =
            if role["clientRole"] == true { required(role, "containerId")?.into() } else { Value::null(Type::String) };
        Ok(Some(field::decode(&FIELDS, role, known).with("client_id", client)))
    }

    /// The answer gives the new role's name, and not its id.
    async fn post(&self, client: &Client, planned: &Value, body: &Json) -> Outcome<String> {
        client.post(&self.collection(planned), body).await?;
        let made = read::search(client, self, planned).await.map_err(in_doubt)?;
        let made =
            made.ok_or_else(|| BackendError::new(ErrorClass::OutcomeUnknown, "The new role cannot be found."))?;
        self.id(&made).map(str::to_owned).map_err(in_doubt)
    }

    async fn after_write(&self, client: &Client, written: &Written<'_>) -> Outcome<()> {
        let ids = |extra| items(extra).iter().map(string).collect::<BTreeSet<_>>();
        let (before, after) = (ids(&written.extra_before["composites"]), ids(&written.extra["composites"]));
        let path = self.item(written.planned, written.id).under("composites");
        if let Some(removed) = only_in(&before, &after) {
            client.delete(&path, Some(&removed)).await?;
        }
        if let Some(added) = only_in(&after, &before) {
            client.post(&path, &added).await?;
        }
        Ok(())
    }
}

fn only_in(one: &BTreeSet<&str>, other: &BTreeSet<&str>) -> Option<Json> {
    let roles: Vec<Json> = one.difference(other).map(|id| json!({"id": id})).collect();
    (!roles.is_empty()).then(|| roles.into())
}
