//! What the server does to policies and permissions when something that they name is changed.

mod policy_graph;

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::future::try_join_all;
use serde_json::Value as Json;

use super::client::{AdminPath, Client, Outcome, items, string};
use super::entity::{Entity, imports_existing, read};
use super::keys::{self, RESOURCE, SCOPE, SCOPE_ID, is_on, text};
use super::types::authorization::associations::{POLICIES, RESOURCES};
use super::types::authorization::{Resource, Scope, server_of};
use super::types::client::OpenidClient;
use crate::backends::toolkit::unless_absent;
use crate::engine::{Impact, PlannedUpdates, SideEffect};
use crate::model::{ResourceSchema, UniqueKey, Value};
use policy_graph::{PolicyGraph, effect_on};

/// An object's live attributes and its planned ones, or `None` for a delete.
type Change<'a> = (&'a Value, Option<&'a Value>);

/// What a change does, as far as policies and permissions are concerned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// A role, group, user or client is deleted. Policies anywhere in the realm may name it.
    SubjectDeleted,
    ClientScopeDeleted,
    AuthorizationDisabled,
    ScopeDeleted,
    ResourceDeleted,
    PolicyDeleted,
    ResourceLosesScopes,
    ProtectedRealmDeleted,
}

impl Cause {
    fn of(type_name: &str, (live, planned): Change<'_>) -> Option<Self> {
        let has_authorization = |client: &Value| client.get("authorization").as_items().is_none_or(|it| !it.is_empty());
        match (type_name.strip_prefix("keycloak_")?, planned) {
            (_, None) if imports_existing(live) => None,
            ("realm", None) => is_on(live, "terraform_deletion_protection").then_some(Self::ProtectedRealmDeleted),
            ("role" | "group" | "user" | "openid_client", None) => Some(Self::SubjectDeleted),
            ("openid_client_scope", None) => Some(Self::ClientScopeDeleted),
            ("openid_client_authorization_scope", None) => Some(Self::ScopeDeleted),
            ("openid_client_authorization_resource", None) => Some(Self::ResourceDeleted),
            ("openid_client_role_policy", None) => Some(Self::PolicyDeleted),
            ("openid_client", Some(planned)) => {
                (has_authorization(live) && !has_authorization(planned)).then_some(Self::AuthorizationDisabled)
            }
            ("openid_client_authorization_resource", Some(planned)) => {
                (live.get("scopes") != planned.get("scopes")).then_some(Self::ResourceLosesScopes)
            }
            _ => None,
        }
    }

    /// The realm or resource server that it can affect.
    fn affected_path(self, live: &Value) -> AdminPath {
        match self {
            Self::SubjectDeleted | Self::ClientScopeDeleted | Self::ProtectedRealmDeleted => AdminPath::realm(live),
            _ => server_of(live),
        }
    }
}

/// Gives the side effects of each change, in order. Each resource server is read once for all changes of one kind.
pub async fn predict(
    client: &Client,
    schema: &ResourceSchema,
    changes: &[Change<'_>],
    updates: &PlannedUpdates<'_>,
) -> Outcome<Vec<Vec<SideEffect>>> {
    let mut batches: BTreeMap<(Cause, AdminPath), Vec<usize>> = BTreeMap::new();
    for (at, &change) in changes.iter().enumerate() {
        if let Some(cause) = Cause::of(&schema.name, change) {
            batches.entry((cause, cause.affected_path(change.0))).or_default().push(at);
        }
    }
    let reads = batches.iter().map(|((cause, _), positions)| async move {
        let batch: Vec<Change> = positions.iter().map(|&at| changes[at]).collect();
        unless_absent(effects(client, *cause, &batch, updates).await)
    });
    let mut all = vec![Vec::new(); changes.len()];
    for (positions, effects) in batches.values().zip(try_join_all(reads.collect::<Vec<_>>()).await?) {
        positions.iter().zip(effects.unwrap_or_default()).for_each(|(&at, effects)| all[at] = effects);
    }
    Ok(all)
}

async fn effects(
    client: &Client,
    cause: Cause,
    batch: &[Change<'_>],
    updates: &PlannedUpdates<'_>,
) -> Outcome<Vec<Vec<SideEffect>>> {
    let (location, objects) = (batch[0].0, batch.iter().map(|&(live, _)| live));
    let mut servers = match cause {
        Cause::ProtectedRealmDeleted => return Ok(objects.map(protection).collect()),
        Cause::SubjectDeleted | Cause::ClientScopeDeleted => servers_in_the_realm(client, location).await?,
        _ => vec![PolicyGraph::read(client, location.clone()).await?],
    };
    let resources = match cause {
        Cause::ScopeDeleted | Cause::AuthorizationDisabled => client.pages(&Resource.collection(location)).await?,
        _ => Vec::new(),
    };
    let scopes = match cause {
        Cause::AuthorizationDisabled => Scope.list(client, location).await?,
        _ => Vec::new(),
    };
    let holders = by_scope(&resources);
    let effects_in = |graph: &mut PolicyGraph, (live, planned): Change<'_>| {
        let id = text(live, "id");
        match cause {
            Cause::SubjectDeleted => graph.delete_subject(id, false),
            Cause::ClientScopeDeleted => graph.delete_subject(id, true),
            Cause::PolicyDeleted => graph.delete_associated(&POLICIES, id),
            Cause::ResourceDeleted => graph.delete_associated(&RESOURCES, id),
            Cause::ScopeDeleted => {
                let holders = holders.get(id).map_or(&[][..], Vec::as_slice);
                let obstacles = holders.iter().filter_map(|resource| obstacle(live, resource));
                let holders = holders.iter().map(|resource| string(&resource[Resource.id_key()])).collect();
                graph.delete_scope(id, &holders).into_iter().chain(obstacles).collect()
            }
            Cause::ResourceLosesScopes => graph.remove_scopes(id, dropped(live, planned.unwrap_or(live), updates)),
            Cause::AuthorizationDisabled => {
                let others = scopes.iter().map(|it| (SCOPE, it)).chain(resources.iter().map(|it| (RESOURCE, it)));
                let others = others.filter_map(|(kind, it)| effect_on(live, kind, it, Impact::Deleted));
                graph.delete_all().into_iter().chain(others).collect()
            }
            Cause::ProtectedRealmDeleted => Vec::new(),
        }
    };
    Ok(batch.iter().map(|&change| servers.iter_mut().flat_map(|graph| effects_in(graph, change)).collect()).collect())
}

async fn servers_in_the_realm(client: &Client, location: &Value) -> Outcome<Vec<PolicyGraph>> {
    let clients = OpenidClient.list(client, location).await?;
    read::check_view_permission(client, &OpenidClient, location, &clients).await?;
    let servers =
        clients.iter().filter(|found| found["authorizationServicesEnabled"] == true).map(|found| async move {
            let id = OpenidClient.id(found)?.into();
            let server = Value::object([("realm_id", location.get("realm_id").clone()), ("resource_server_id", id)]);
            unless_absent(PolicyGraph::read(client, server).await)
        });
    Ok(try_join_all(servers.collect::<Vec<_>>()).await?.into_iter().flatten().collect())
}

/// The resources that have each scope, by the scope's id.
fn by_scope(resources: &[Json]) -> HashMap<&str, Vec<&Json>> {
    let mut holders: HashMap<&str, Vec<&Json>> = HashMap::new();
    for resource in resources {
        items(&resource["scopes"]).iter().for_each(|it| holders.entry(string(&it["id"])).or_default().push(resource));
    }
    holders
}

/// Tells whether a scope leaves a resource. One that the same plan renames is looked for under its new name.
fn dropped<'a>(live: &'a Value, planned: &'a Value, updates: &'a PlannedUpdates<'_>) -> impl Fn(&Json) -> bool {
    let names = |resource: &'a Value| resource.get("scopes").items().iter().filter_map(Value::as_str).collect();
    let (before, after): (HashSet<&str>, HashSet<&str>) = (names(live), names(planned));
    move |scope| {
        let name = string(&scope["name"]);
        let update = keys::key_in_realm(live, SCOPE_ID, &string(&scope["id"]).into()).and_then(|key| updates.get(&key));
        let new_name = update.map_or(Some(name), |scope| scope.get("name").as_str());
        before.contains(name) && new_name.is_some_and(|name| !after.contains(name))
    }
}

fn obstacle(scope: &Value, resource: &Json) -> Option<SideEffect> {
    let reason = "still has the scope, and Keycloak deletes no scope that is on a resource";
    effect_on(scope, RESOURCE, resource, Impact::Prevents(reason.into()))
}

fn protection(realm: &Value) -> Vec<SideEffect> {
    let key = UniqueKey::of("terraform_deletion_protection of realm", [realm.get("realm")]);
    let impact = Impact::Prevents("is on. Turn it off in an apply of its own first".into());
    key.map(|key| SideEffect { key, impact }).into_iter().collect()
}
