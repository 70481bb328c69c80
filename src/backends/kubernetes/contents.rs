//! Lists the objects that are deleted with a namespace or a custom resource definition.

use super::client::{Client, Listed, concurrently};
use super::names::{DEFINED_KIND, Kind, Scope, key};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{UniqueKey, Value};

/// The contents of the object that holds `keys`. Kinds that the caller may not list are left out.
pub async fn of_object(client: &Client, keys: &[UniqueKey]) -> Result<Vec<UniqueKey>, BackendError> {
    let mut contents = Vec::new();
    for key in keys {
        let (namespace, mut kinds) = match (key.kind.as_str(), key.parts.as_slice()) {
            ("Namespace", [name]) => (Some(name.as_str()), client.stored_kinds().await?),
            (DEFINED_KIND, [group, name]) => (None, client.kind(group, "", name).await?.into_iter().collect()),
            _ => continue,
        };
        kinds.retain(|kind| namespace.is_none() || (kind.scope == Scope::Namespace && !is_event_or_endpoints(kind)));
        for listed in concurrently(kinds.iter().map(|kind| list(client, kind, namespace)).collect()).await {
            contents.extend(listed?);
        }
    }
    Ok(contents)
}

async fn list(client: &Client, kind: &Kind, namespace: Option<&str>) -> Result<Vec<UniqueKey>, BackendError> {
    let listed = match client.list_metadata(kind, namespace).await {
        Ok(listed) => listed,
        Err(error) if error.is_forbidden() || error.class == ErrorClass::Absent => Vec::new(),
        Err(error) if error.is_expired() => return Err(BackendError::new(ErrorClass::Transient, "a list expired")),
        Err(error) => return Err(error.context(format!("cannot list {}", kind.plural))),
    };
    let keys = listed.into_iter().filter(|item| !is_generated(kind, item)).filter_map(|Listed { metadata }| {
        key(
            &kind.group,
            &kind.name,
            &metadata.namespace.map_or(Value::NULL, Value::string),
            &Value::string(metadata.name),
        )
    });
    Ok(keys.collect())
}

/// Whether objects of this kind only record what happens to others.
fn is_event_or_endpoints(kind: &Kind) -> bool {
    matches!((kind.group.as_str(), kind.name.as_str()), ("" | "events.k8s.io", "Event") | ("", "Endpoints"))
}

pub fn is_generated(kind: &Kind, Listed { metadata }: &Listed) -> bool {
    let is_owned = metadata.owner_references.as_ref().is_some_and(|owners| !owners.is_empty());
    // The owner of a PersistentVolumeClaim may create another, but not with the data that was in it.
    (is_owned && kind.name != "PersistentVolumeClaim")
        || matches!(
            (kind.name.as_str(), metadata.name.as_str()),
            ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
        )
}
