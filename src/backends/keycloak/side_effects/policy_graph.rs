//! Simulates Keycloak's cascading deletes on the policies and permissions of one resource server.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use crate::backends::keycloak::client::{Client, Outcome, items, string};
use crate::backends::keycloak::entity::EXTRA;
use crate::backends::keycloak::keys::{PERMISSION, POLICY};
use crate::backends::keycloak::types::authorization::associations::{
    self, ASSOCIATIONS, Association, POLICIES, RESOURCES, SCOPES,
};
use crate::backends::keycloak::types::authorization::{is_permission, key_in_server};
use crate::engine::{Impact, SideEffect};
use crate::model::Value;

pub struct PolicyGraph {
    location: Value,
    policies: Vec<Json>,
    /// For each id, the positions of the policies that link to it or name it in their settings.
    users: HashMap<String, Vec<usize>>,
    /// The ids that earlier changes of the batch have deleted.
    gone: HashSet<String>,
}

impl PolicyGraph {
    pub async fn read(client: &Client, location: Value) -> Outcome<Self> {
        let policies = associations::all_policies(client, &location).await?;
        let mut users: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, policy) in policies.iter().enumerate() {
            let linked = ASSOCIATIONS
                .iter()
                .flat_map(|association| linked(policy, association))
                .map(|it| string(&it["id"]).to_owned());
            linked.chain(subjects(policy)).for_each(|id| users.entry(id).or_default().push(at));
        }
        Ok(Self { location, policies, users, gone: HashSet::new() })
    }

    /// Deleting the last scope, resource or policy of a permission deletes the permission. Deleting the last policy
    /// of an aggregate policy deletes that too, which cascades to whatever uses it.
    pub fn delete_associated(&mut self, association: &Association, id: &str) -> Vec<SideEffect> {
        self.gone.insert(id.to_owned());
        let mut effects = Vec::new();
        for at in self.users_of(id) {
            let associations = linked(&self.policies[at], association);
            if associations.iter().all(|it| self.gone.contains(string(&it["id"]))) {
                effects.extend(self.delete(at));
            } else if let Some(lost) = associations.iter().find(|it| it["id"] == id) {
                effects.extend(
                    self.effect(at, Impact::Changed(format!("loses the {} {}", association.kind, lost["name"]))),
                );
            }
        }
        effects
    }

    /// A scope must first be taken off the resources that have it (`holders`), so their permissions lose it and are
    /// not deleted.
    pub fn delete_scope(&mut self, id: &str, holders: &HashSet<&str>) -> Vec<SideEffect> {
        let is_on_a_holder =
            |&at: &usize| linked(&self.policies[at], &RESOURCES).iter().any(|it| holders.contains(string(&it["id"])));
        let (spared, others): (Vec<usize>, Vec<usize>) = self.users_of(id).into_iter().partition(is_on_a_holder);
        let effects: Vec<_> = spared.into_iter().filter_map(|at| self.loses(at, |scope| scope["id"] == id)).collect();
        self.users.insert(id.to_owned(), others);
        effects.into_iter().chain(self.delete_associated(&SCOPES, id)).collect()
    }

    /// A policy survives the deletion of the roles, groups, users and clients that it names, but not that of its last
    /// client scope.
    pub fn delete_subject(&mut self, id: &str, deletes_an_emptied_policy: bool) -> Vec<SideEffect> {
        self.gone.insert(id.to_owned());
        let mut effects = Vec::new();
        for at in self.users_of(id) {
            if deletes_an_emptied_policy && subjects(&self.policies[at]).iter().all(|id| self.gone.contains(id)) {
                effects.extend(self.delete(at));
            } else {
                effects
                    .extend(self.effect(at, Impact::Changed("names it, and decides without it from then on".into())));
            }
        }
        effects
    }

    /// A scope that is taken off a resource is also taken off that resource's permissions.
    pub fn remove_scopes(&self, resource: &str, is_dropped: impl Fn(&Json) -> bool) -> Vec<SideEffect> {
        self.users_of(resource).into_iter().filter_map(|at| self.loses(at, &is_dropped)).collect()
    }

    fn loses(&self, at: usize, is_dropped: impl Fn(&Json) -> bool) -> Option<SideEffect> {
        let scopes = linked(&self.policies[at], &SCOPES);
        let lost: Vec<String> = scopes.iter().filter(|it| is_dropped(it)).map(|it| it["name"].to_string()).collect();
        if lost.is_empty() {
            return None;
        }
        let rest = if lost.len() == scopes.len() { ", and then applies to the whole resource" } else { "" };
        let impact = Impact::Changed(format!("loses the {} {}{rest}", SCOPES.kind, lost.join(", ")));
        self.effect(at, impact)
    }

    pub fn delete_all(&self) -> Vec<SideEffect> {
        (0..self.policies.len()).filter_map(|at| self.effect(at, Impact::Deleted)).collect()
    }

    fn delete(&mut self, at: usize) -> Vec<SideEffect> {
        let id = string(&self.policies[at]["id"]).to_owned();
        self.effect(at, Impact::Deleted).into_iter().chain(self.delete_associated(&POLICIES, &id)).collect()
    }

    fn users_of(&self, id: &str) -> Vec<usize> {
        let users = self.users.get(id).into_iter().flatten().copied();
        users.filter(|&at| !self.gone.contains(string(&self.policies[at]["id"]))).collect()
    }

    fn effect(&self, at: usize, impact: Impact) -> Option<SideEffect> {
        let policy = &self.policies[at];
        effect_on(&self.location, if is_permission(policy) { PERMISSION } else { POLICY }, policy, impact)
    }
}

fn linked<'a>(policy: &'a Json, association: &Association) -> &'a [Json] {
    items(&policy[EXTRA][association.attribute])
}

/// The ids in a policy's settings, which are lists of ids or of objects with an id, as JSON in a string.
fn subjects(policy: &Json) -> Vec<String> {
    let settings = policy["config"].as_object().into_iter().flat_map(|config| config.values());
    let listed = settings.filter_map(|setting| serde_json::from_str::<Vec<Json>>(string(setting)).ok()).flatten();
    listed.filter_map(|item| item.as_str().or(item["id"].as_str()).map(str::to_owned)).collect()
}

/// A side effect on an object in the resource server at `location`.
pub fn effect_on(location: &Value, kind: &str, object: &Json, impact: Impact) -> Option<SideEffect> {
    Some(SideEffect { key: key_in_server(location, kind, &string(&object["name"]).into())?, impact })
}
