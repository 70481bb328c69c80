//! Lists the objects of a kind that people made, among which drift checks look for unmanaged ones.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::client::{Client, ListedMetadata, concurrently};
use super::contents::is_generated;
use super::names::{Kind, Name, Scope, key};
use crate::engine::{BackendError, Listed};
use crate::model::{UniqueKey, Value};

/// The kinds of the manifests that a job has read, and those that it has read as a type of their own.
#[derive(Default)]
pub struct ReadKinds {
    of_manifests: Mutex<BTreeSet<Kind>>,
    typed: Mutex<BTreeSet<Kind>>,
}

impl ReadKinds {
    pub fn add_manifests<'a>(&self, kinds: impl Iterator<Item = &'a Kind>) {
        locked(&self.of_manifests).extend(kinds.cloned());
    }

    pub fn add_typed(&self, kind: &Kind) {
        locked(&self.typed).insert(kind.clone());
    }

    pub fn only_of_manifests(&self) -> BTreeSet<Kind> {
        &*locked(&self.of_manifests) - &*locked(&self.typed)
    }
}

fn locked(kinds: &Mutex<BTreeSet<Kind>>) -> MutexGuard<'_, BTreeSet<Kind>> {
    kinds.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Looks in the namespaces among `scopes` or, for a kind that is in no namespace, in the whole cluster. Other
/// namespaces are other teams', and are not listed. `id` gives an object's id for an import.
pub async fn list(
    client: &Client,
    kind: &Kind,
    scopes: &BTreeSet<UniqueKey>,
    id: impl Fn(&Name) -> String,
) -> Result<Vec<Listed>, BackendError> {
    let namespaces = scopes.iter().filter(|key| key.kind == "Namespace").filter_map(|key| key.parts.first());
    let places: Vec<Option<&str>> = match kind.scope {
        Scope::Cluster if kind.name == "Namespace" => Vec::new(),
        Scope::Cluster => vec![None],
        Scope::Namespace => namespaces.map(|name| Some(name.as_str())).collect(),
    };
    let mut inventory = Vec::new();
    for listed in concurrently(places.into_iter().map(|place| client.list_metadata(kind, place)).collect()).await {
        let listed = listed.map_err(|error| error.context(format!("cannot list {}", kind.plural)))?;
        let by_people =
            listed.iter().filter(|item| !is_generated(kind, item) && !is_kept_by_a_controller(&item.metadata));
        inventory.extend(by_people.filter_map(|item| entry(kind, &item.metadata, &id)));
    }
    Ok(inventory)
}

fn entry(kind: &Kind, metadata: &ListedMetadata, id: impl Fn(&Name) -> String) -> Option<Listed> {
    let namespace = metadata.namespace.clone().map_or(Value::NULL, Value::string);
    Some(Listed {
        key: key(&kind.group, &kind.name, &namespace, &Value::string(metadata.name.clone()))?,
        id: id(&Name::new(metadata.namespace.as_deref(), &metadata.name).ok()?).into(),
    })
}

/// Whether Helm or the cluster itself looks after the object.
fn is_kept_by_a_controller(metadata: &ListedMetadata) -> bool {
    let label = |name: &str| metadata.labels.as_ref()?.get(name).map(|value| value.as_str());
    label("app.kubernetes.io/managed-by") == Some("Helm")
        || label("owner") == Some("helm")
        || label("kubernetes.io/bootstrapping").is_some()
        || metadata.name.starts_with("system:")
        || label("kube-aggregator.kubernetes.io/automanaged").is_some()
}
