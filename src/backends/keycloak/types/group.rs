//! `keycloak_group`

use std::collections::HashSet;
use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use super::probe;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome, string};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{Field, id, multivalued, parent, text};
use crate::backends::keycloak::keys::{self, GROUP_ID, REALM};
use crate::backends::toolkit::{half_done, invalid};
use crate::engine::ErrorClass;
use crate::model::{Presence, ResourceSchema, Type, UniqueKey, Value};

pub struct Group;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    vec![
        id("id"),
        parent("realm_id").required(),
        text("parent_id", "parentId"),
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
        ResourceSchema { block, detach, can_leave_parent: true, ..schema }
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

    /// Leaves `parentId` in the body only if the group is to move.
    fn prepare_body(&self, body: &mut Json, planned: &Value, before: Option<&Json>) {
        let stays = before.is_none_or(|group| string(&group["parentId"]) == keys::text(planned, "parent_id"));
        if let (true, Some(fields)) = (stays, body.as_object_mut()) {
            fields.remove("parentId");
        }
    }

    /// A group moves, with its members and subgroups, when it is posted to its new siblings.
    async fn put(&self, client: &Client, planned: &Value, id: &str, body: &Json) -> Outcome<()> {
        let (item, mut body) = (self.item(planned, id), body.clone());
        if body.as_object_mut().and_then(|fields| fields.remove("parentId")).is_none() {
            return client.put(&item, Some(&body)).await;
        }
        refuse_own_subgroup(client, planned, id).await?;
        let (siblings, moved) = (self.collection(planned), json!({"id": id, "name": body["name"]}));
        match client.post(&siblings, &moved).await {
            Ok(()) => client.put(&item, Some(&body)).await.map_err(|error| half_done(error, None)),
            // A move keeps the old name, which a new sibling may have although the new name is free.
            Err(error) if error.class == ErrorClass::Conflict => {
                let namesakes = self.search(client, planned, keys::text(planned, "name")).await?;
                if !namesakes.is_empty() {
                    return Err(invalid("name", "is taken by another group under the new parent"));
                }
                client.put(&item, Some(&body)).await?;
                client.post(&siblings, &moved).await.map_err(|error| half_done(error, None))
            }
            Err(error) => Err(error),
        }
    }
}

/// A group whose parent is replaced waits at the top of the realm. It goes by its id there, since its name may be
/// taken, or may mean something to an application that reads group paths.
fn detach(group: &Value, parent: &UniqueKey) -> Option<Value> {
    (parent.kind == GROUP_ID)
        .then(|| group.with("parent_id", Value::null(Type::String)).with("name", group.get("id").clone()))
}

/// Such a move would cut the group and its subgroups off from the realm.
async fn refuse_own_subgroup(client: &Client, planned: &Value, id: &str) -> Outcome<()> {
    let (mut ancestor, mut seen) = (keys::text(planned, "parent_id").to_owned(), HashSet::from([id.to_owned()]));
    while !ancestor.is_empty() {
        if !seen.insert(ancestor.clone()) {
            return Err(invalid("parent_id", "is the group itself, or one of its subgroups"));
        }
        let group = client.get(&Group.item(planned, &ancestor)).await?;
        ancestor =
            string(&group.ok_or_else(|| invalid("parent_id", "is not the id of a group"))?["parentId"]).to_owned();
    }
    Ok(())
}

/// The groups of this name, at any depth.
pub async fn named_anywhere(client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
    let path = AdminPath::realm(location).under("groups").with("search", name).with("exact", true);
    let mut groups = client.pages(&path.with("populateHierarchy", false).with("briefRepresentation", false)).await?;
    groups.retain(|group| group["name"] == name);
    Ok(groups)
}
