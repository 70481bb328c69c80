//! `keycloak_group`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::probe;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{Field, id, multivalued, parent, text};
use crate::backends::keycloak::keys::{self, GROUP_ID, REALM};
use crate::model::{Presence, ResourceSchema, UniqueKey, Value};

pub struct Group;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    vec![
        id("id"),
        parent("realm_id").required(),
        text("parent_id", "parentId").replaces(),
        text("name", "name").required(),
        text("description", "description"),
        multivalued(),
        // It also changes when a group further up is renamed.
        text("path", "path").presence(Presence::Volatile),
    ]
});

#[async_trait]
impl Entity for Group {
    fn type_name(&self) -> &'static str {
        "keycloak_group"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        let block = schema.block.clone().without("organization_id", "trueup does not manage organizations.");
        ResourceSchema { block, ..schema }
            .with_keys(|group| keys::named("group", GROUP_ID, group, &["realm_id", "parent_id", "name"]))
            .with_references(|group| keys::parents(group, &[(GROUP_ID, "parent_id")]))
    }

    fn collection(&self, location: &Value) -> AdminPath {
        match keys::text(location, "parent_id") {
            "" => AdminPath::realm(location).under("groups"),
            parent => self.item(location, parent).under("children"),
        }
    }

    fn item(&self, location: &Value, id: &str) -> AdminPath {
        AdminPath::realm(location).under("groups").to(id)
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        [REALM, GROUP_ID].contains(&key.kind.as_str()).then(|| keys::inside(key, "parent_id"))
    }

    fn permission_probe(&self, location: &Value) -> Option<AdminPath> {
        Some(probe::users(location))
    }

    async fn list(&self, client: &Client, location: &Value) -> Outcome<Vec<Json>> {
        client.pages(&self.collection(location).with("briefRepresentation", false)).await
    }

    async fn search(&self, client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
        let mut groups = named_anywhere(client, location, name).await?;
        groups.retain(|group| group["parentId"].as_str().unwrap_or_default() == keys::text(location, "parent_id"));
        Ok(groups)
    }
}

/// The groups of this name, at any depth.
pub async fn named_anywhere(client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
    let path = AdminPath::realm(location).under("groups").with("search", name).with("exact", true);
    let mut groups = client.pages(&path.with("populateHierarchy", false).with("briefRepresentation", false)).await?;
    groups.retain(|group| group["name"] == name);
    Ok(groups)
}
