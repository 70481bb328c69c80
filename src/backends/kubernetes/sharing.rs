//! Keeps writers apart that apply to one object under one field manager.
//!
//! A server-side apply removes all that its manager has applied before and no longer names. Manifests and
//! the provider's types for a part of an object, such as `kubernetes_labels`, are all `Terraform` by
//! default, so each would wipe the others' fields. Before such a write, the manager's record is therefore
//! divided, and what is not the writer's goes to a second manager. An object with one writer is never
//! touched, so Terraform can take it back without a conflict.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::client::{Client, FIELD_MANAGER};
use super::managed_fields::{ItemKey, secondary_manager};
use super::names::{Kind, MANIFEST_TYPE, Name};
use super::target::{PARTIAL_TYPES, Target};
use crate::engine::BackendError;
use crate::model::Value;

type Fields = Map<String, Json>;

/// Whether the plugin writes this type by server-side apply.
pub fn is_applied(type_name: &str) -> bool {
    type_name == MANIFEST_TYPE || PARTIAL_TYPES.contains(&type_name)
}

/// The field manager of a `kubernetes_manifest` with these attributes.
pub fn manifest_manager(attributes: &Value) -> &str {
    attributes
        .get("field_manager")
        .item(0)
        .get("name")
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or(FIELD_MANAGER)
}

/// The field manager of a resource of any type.
pub fn manager_of<'a>(type_name: &str, attributes: &'a Value) -> &'a str {
    match type_name {
        MANIFEST_TYPE => manifest_manager(attributes),
        _ => attributes.get("field_manager").as_str().unwrap_or(FIELD_MANAGER),
    }
}

/// A lock for each object, so that the plugin writes it for one resource at a time.
#[derive(Default)]
pub struct ObjectLocks(Mutex<HashMap<(String, Name), Lock>>);

type Lock = Arc<Mutex<()>>;

impl ObjectLocks {
    /// Locks the object, and leaves the resource's manager with only the fields that the resource has written.
    /// `before` holds those, and is null for a new resource. `attributes` are what it is about to be written with.
    pub async fn acquire(
        &self,
        client: &Client,
        type_name: &str,
        before: &Value,
        attributes: &Value,
    ) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        // If there is no such object, the plugin reports that in its own words.
        let Some(target) = Target::of(type_name, attributes) else { return Ok(None) };
        let Some((kind, name)) = target.locate(client).await? else { return Ok(None) };
        let lock = self.0.lock().await.entry((kind.name.to_string(), name.clone())).or_default().clone();
        let guard = lock.lock_owned().await;
        let Some(object) = client.get(&kind, &name).await? else { return Ok(Some(guard)) };
        let manager = manager_of(type_name, attributes);
        if type_name != MANIFEST_TYPE || is_shared(&object, manager) {
            let written = written_by(type_name, &before.revealed().to_json());
            divide(client, &kind, &name, object, &written, [manager, &secondary_manager(manager)]).await?;
        }
        Ok(Some(guard))
    }
}

/// An object with the fields that a resource with these attributes has applied. Their values do not count.
fn written_by(type_name: &str, it: &Json) -> Json {
    let in_the_template = |template: Json| match it["kind"].as_str() {
        Some("CronJob") => json!({"jobTemplate": {"spec": {"template": template}}}),
        _ => json!({"template": template}),
    };
    match type_name {
        _ if it.is_null() => json!({}),
        MANIFEST_TYPE => it["manifest"].clone(),
        "kubernetes_labels" => json!({"metadata": {"labels": it["labels"]}}),
        "kubernetes_annotations" => json!({
            "metadata": {"annotations": it["annotations"]},
            "spec": in_the_template(json!({"metadata": {"annotations": it["template_annotations"]}})),
        }),
        "kubernetes_env" => {
            let init = it["init_container"].as_str().filter(|name| !name.is_empty());
            let (list, name) = init.map_or(("containers", it["container"].as_str()), |_| ("initContainers", init));
            json!({"spec": in_the_template(json!({"spec": {list: [{"name": name, "env": it["env"]}]}}))})
        }
        "kubernetes_node_taint" => json!({"spec": {"taints": it["taint"]}}),
        _ => json!({"data": it["data"]}),
    }
}

fn is_record_of(entry: &Json, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

fn records(object: &Json) -> &[Json] {
    object["metadata"]["managedFields"].as_array().map_or(&[], Vec::as_slice)
}

/// Whether another writer has come to apply to the object as `manager`.
pub fn is_shared(object: &Json, manager: &str) -> bool {
    let secondary = secondary_manager(manager);
    records(object).iter().any(|entry| is_record_of(entry, &secondary))
}

/// Divides all that two managers have applied: the first gets the fields in `written`, and the second gets the rest.
/// No value changes. It fails with a conflict unless the object is still at the version in `object`.
pub async fn divide(
    client: &Client,
    kind: &Kind,
    name: &Name,
    object: Json,
    written: &Json,
    managers: [&str; 2],
) -> Result<Json, BackendError> {
    let (held, others): (Vec<&Json>, Vec<&Json>) =
        records(&object).iter().partition(|entry| managers.iter().any(|manager| is_record_of(entry, manager)));
    let all = held.iter().filter_map(|entry| entry["fieldsV1"].as_object()).fold(Fields::new(), joined);
    let divided = managers.into_iter().zip(split(&all, written)).filter(|(_, fields)| !fields.is_empty());
    let divided = divided.filter_map(|(manager, fields)| {
        let mut entry = Json::clone(held.iter().find(|entry| is_record_of(entry, manager)).or(held.first())?);
        (entry["manager"], entry["fieldsV1"]) = (manager.into(), fields.into());
        Some(entry)
    });
    let divided = Vec::from_iter(divided);
    if divided.len() == held.len() && divided.iter().all(|entry| held.contains(&entry)) {
        return Ok(object);
    }
    let entries = Vec::from_iter(others.into_iter().chain(&divided));
    let patch =
        json!({"metadata": {"resourceVersion": object["metadata"]["resourceVersion"], "managedFields": entries}});
    client.merge(kind, name, &patch).await
}

/// The union of two sets of fields. A field that is owned itself, and not only through its children, is empty or has
/// a `.` among them.
fn joined(mut all: Fields, more: &Fields) -> Fields {
    for (key, child) in more {
        let united = match (all.remove(key), child.as_object()) {
            (Some(Json::Object(one)), Some(other)) => {
                let is_held = one.is_empty() != other.is_empty();
                let mut united = joined(one, other);
                united.extend(is_held.then(|| (".".to_owned(), json!({}))));
                united.into()
            }
            _ => child.clone(),
        };
        all.insert(key.clone(), united);
    }
    all
}

/// Splits `fields` into those that `written` has and the others. A field with children on both sides is in both.
fn split(fields: &Fields, written: &Json) -> [Fields; 2] {
    let (mut inside, mut outside) = (Fields::new(), Fields::new());
    for (key, child) in fields.iter().filter(|(key, _)| *key != ".") {
        let (Some(part), Some(children)) = (part_at(written, key), child.as_object()) else {
            outside.insert(key.clone(), child.clone());
            continue;
        };
        let [ours, mut theirs] = split(children, part);
        if theirs.is_empty() {
            inside.insert(key.clone(), child.clone());
            continue;
        }
        // An item of a list cannot be identified without its key fields.
        let names = item_key(key).unwrap_or_default();
        let shared = names.keys().map(|name| format!("f:{name}")).chain([".".to_owned()]);
        theirs.extend(shared.filter_map(|name| Some((name.clone(), children.get(&name)?.clone()))));
        outside.insert(key.clone(), theirs.into());
        if !ours.is_empty() {
            let held = children.get(".").map(|itself| (".".to_owned(), itself.clone()));
            inside.insert(key.clone(), Json::Object(ours.into_iter().chain(held).collect()));
        }
    }
    [inside, outside]
}

fn item_key(key: &str) -> Option<Fields> {
    serde_json::from_str(key.strip_prefix("k:")?).ok()
}

fn part_at<'a>(written: &'a Json, key: &str) -> Option<&'a Json> {
    let (by, item) = match key.split_once(':')? {
        ("f", name) => return written.get(name).filter(|part| !part.is_null()),
        ("v", value) => (ItemKey::Value, serde_json::from_str(value).ok()?),
        _ => item_key(key).map(|names| (ItemKey::Fields(names.keys().cloned().collect()), Json::Object(names)))?,
    };
    written.as_array()?.iter().find(|candidate| by.matches(candidate, &item))
}
