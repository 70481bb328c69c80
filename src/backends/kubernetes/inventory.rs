//! Lists the objects of a kind that people made, among which drift checks look for unmanaged ones.

use std::collections::BTreeSet;

use super::client::{Client, ListedMetadata, concurrently};
use super::contents::is_generated;
use super::names::{Kind, Name, Scope, key};
use crate::engine::{BackendError, Listed};
use crate::model::{UniqueKey, Value};

/// Looks in the namespaces among `scopes` or, for a kind that is in no namespace, in the whole cluster.
pub async fn list(client: &Client, kind: &Kind, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
    let namespaces = scopes.iter().filter(|key| key.kind == "Namespace").filter_map(|key| key.parts.first());
    let places: Vec<Option<&str>> = match kind.scope {
        Scope::Cluster => vec![None],
        Scope::Namespace => namespaces.map(|name| Some(name.as_str())).collect(),
    };
    let mut inventory = Vec::new();
    for listed in concurrently(places.into_iter().map(|place| client.list_metadata(kind, place)).collect()).await {
        let listed = listed.map_err(|error| error.context(format!("cannot list {}", kind.plural)))?;
        let by_people =
            listed.iter().filter(|item| !is_generated(kind, item) && !is_kept_by_a_controller(kind, &item.metadata));
        inventory.extend(by_people.filter_map(|item| entry(kind, &item.metadata)));
    }
    Ok(inventory)
}

fn entry(kind: &Kind, metadata: &ListedMetadata) -> Option<Listed> {
    let namespace = metadata.namespace.clone().map_or(Value::NULL, Value::string);
    Some(Listed {
        key: key(&kind.group, &kind.name, &namespace, &Value::string(metadata.name.clone()))?,
        id: Name::new(metadata.namespace.as_deref(), &metadata.name).ok()?.to_string().into(),
    })
}

/// Whether Helm or the cluster itself looks after the object.
fn is_kept_by_a_controller(kind: &Kind, metadata: &ListedMetadata) -> bool {
    let label = |name: &str| metadata.labels.as_ref()?.get(name).map(|value| value.as_str());
    label("app.kubernetes.io/managed-by") == Some("Helm")
        || label("owner") == Some("helm")
        || label("kubernetes.io/bootstrapping").is_some()
        || metadata.name.starts_with("system:")
        || (kind.name == "Namespace" && (metadata.name == "default" || metadata.name.starts_with("kube-")))
}
