//! The policies, resources and scopes of a permission, which its own JSON leaves out.

use std::collections::HashMap;

use futures::future::try_join_all;
use serde_json::{Value as Json, json};

use super::server::{is_permission, search, server_of};
use crate::backends::keycloak::client::{Client, Outcome, items, required, string};
use crate::backends::keycloak::entity::EXTRA;
use crate::backends::keycloak::keys::{POLICY, POLICY_ID, RESOURCE, RESOURCE_ID, SCOPE, SCOPE_ID};
use crate::engine::ErrorClass;
use crate::model::Value;

/// One kind of object that a permission is associated with.
pub struct Association {
    pub attribute: &'static str,
    pub kind: &'static str,
    pub id_kind: &'static str,
    collection: &'static str,
    /// Its key in an exported policy's `config`.
    exported_as: &'static str,
    /// The path below a policy that lists them.
    listed_at: &'static str,
}

pub const POLICIES: Association = Association {
    attribute: "policies",
    kind: POLICY,
    id_kind: POLICY_ID,
    collection: "policy",
    exported_as: "applyPolicies",
    listed_at: "associatedPolicies",
};
pub const RESOURCES: Association = Association {
    attribute: "resources",
    kind: RESOURCE,
    id_kind: RESOURCE_ID,
    collection: "resource",
    exported_as: "resources",
    listed_at: "resources",
};
pub const SCOPES: Association = Association {
    attribute: "scopes",
    kind: SCOPE,
    id_kind: SCOPE_ID,
    collection: "scope",
    exported_as: "scopes",
    listed_at: "scopes",
};
pub const ASSOCIATIONS: [Association; 3] = [POLICIES, RESOURCES, SCOPES];

/// All associations in a resource server. It takes four lists, where single reads take three requests for each
/// permission. It is empty for an account that may only view, and for the built-in client `admin-permissions`, which
/// the server refuses to export.
#[derive(Default)]
pub struct Export {
    /// Each policy's `config`, by the policy's name. It refers to the associated objects by name.
    configs: HashMap<String, Json>,
    /// For each of [`ASSOCIATIONS`], the ids by name. `None` where users own several resources of one name.
    ids: Vec<HashMap<String, Option<String>>>,
}

impl Export {
    pub async fn read(client: &Client, location: &Value) -> Outcome<Self> {
        let (settings, server) = (server_of(location).under("settings"), server_of(location));
        let lists = ASSOCIATIONS.map(|association| {
            server.clone().under(association.collection).with("deep", false).with("permission", false)
        });
        let read = tokio::try_join!(client.require(&settings), try_join_all(lists.iter().map(|it| client.pages(it))));
        let (settings, lists) = match read {
            Err(error) if matches!(error.class, ErrorClass::Denied | ErrorClass::Rejected) => {
                return Ok(Self::default());
            }
            read => read?,
        };
        let policies = items(&settings["policies"]).iter();
        let configs = policies.map(|policy| (string(&policy["name"]).to_owned(), policy["config"].clone())).collect();
        Ok(Self { configs, ids: lists.iter().map(|list| ids_by_name(list)).collect::<Outcome<_>>()? })
    }

    /// Adds the policy's associations to its JSON, but only if every one of them is certain.
    pub fn attach(&self, policy: &mut Json) {
        let Some(config) = self.configs.get(string(&policy["name"])) else { return };
        let associations = ASSOCIATIONS.iter().zip(&self.ids).map(|(association, ids)| {
            let names: Vec<String> =
                serde_json::from_str(config[association.exported_as].as_str().unwrap_or("[]")).ok()?;
            let linked = names.iter().map(|name| Some(json!({"id": ids.get(name)?.as_ref()?, "name": name})));
            Some((association.attribute, linked.collect::<Option<Json>>()?))
        });
        if let Some(associations) = associations.collect::<Option<Json>>() {
            policy[EXTRA] = associations;
        }
    }
}

fn ids_by_name(list: &[Json]) -> Outcome<HashMap<String, Option<String>>> {
    let mut ids = HashMap::new();
    for item in list {
        ids.entry(string(&item["name"]).to_owned())
            .and_modify(|id| *id = None)
            .or_insert(Some(id_of(item)?.to_owned()));
    }
    Ok(ids)
}

/// A resource has its id under `_id`.
fn id_of(item: &Json) -> Outcome<&str> {
    required(item, "_id").or_else(|_| required(item, "id"))
}

/// Reads a policy's associations, unless an export has supplied them.
pub async fn read_extra(client: &Client, location: &Value, policy: &mut Json) -> Outcome<()> {
    if policy[EXTRA].is_null() {
        let path = server_of(location).under("policy").to(id_of(policy)?);
        let paths = ASSOCIATIONS.map(|association| path.clone().under(association.listed_at));
        let lists = try_join_all(paths.iter().map(|path| client.list(path))).await?;
        for (association, list) in ASSOCIATIONS.iter().zip(lists) {
            let brief = list.iter().map(|it| Ok(json!({"id": id_of(it)?, "name": it["name"]})));
            policy[EXTRA][association.attribute] = brief.collect::<Outcome<Json>>()?;
        }
    }
    Ok(())
}

/// Every policy and permission of a resource server, with their associations.
pub async fn all_policies(client: &Client, location: &Value) -> Outcome<Vec<Json>> {
    let path = server_of(location).under("policy");
    let (mut policies, export) = tokio::try_join!(client.pages(&path), Export::read(client, location))?;
    let linked = policies.iter_mut().filter(|policy| is_permission(policy) || policy["type"] == "aggregate");
    let reads = linked.map(|policy| {
        export.attach(policy);
        read_extra(client, location, policy)
    });
    try_join_all(reads.collect::<Vec<_>>()).await?;
    Ok(policies)
}

/// Finds an id or name in a planned permission that no object has. Gives the attribute and that id or name.
pub async fn find_dangling<'a>(client: &Client, planned: &'a Value) -> Outcome<Option<(&'static str, &'a str)>> {
    for association in &ASSOCIATIONS {
        let collection = server_of(planned).under(association.collection);
        for name in planned.get(association.attribute).items().iter().filter_map(Value::as_str) {
            if client.get(&collection.clone().to(name)).await?.is_none()
                && search(client, collection.clone(), name).await?.is_empty()
            {
                return Ok(Some((association.attribute, name)));
            }
        }
    }
    Ok(None)
}
