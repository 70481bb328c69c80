//! Tells from `managedFields` who changed an object. They name programs and not people, and name nobody for a removed
//! field.

use serde_json::Value as Json;

use super::client::{Client, concurrently};
use super::json::items;
use super::managed_fields::{is_controller, secondary_manager};
use super::sharing::manager_of;
use super::target::Target;
use crate::engine::{ChangedObject, Edit};
use crate::model::{Difference, PathStep};

/// Reads each object, and tells who made its changes. This only annotates a drift report, so a failed read names
/// nobody.
pub async fn of_all(client: &Client, changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
    let read = async |changed: &ChangedObject<'_>| {
        let target = Target::of(changed.type_name, changed.attributes).filter(|_| !changed.diff.is_empty())?;
        let (kind, name) = target.locate(client).await.ok()??;
        Some(edits(&client.get(&kind, &name).await.ok()??, changed))
    };
    let mut reads = Vec::new();
    for object in changed {
        reads.push(read(object));
    }
    concurrently(reads).await.into_iter().map(Option::unwrap_or_default).collect()
}

/// The managers other than trueup that have set something that differs, the latest first.
fn edits(object: &Json, ChangedObject { type_name, attributes, diff }: &ChangedObject<'_>) -> Vec<Edit> {
    let (own, entries) = (manager_of(type_name, attributes), &object["metadata"]["managedFields"]);
    let edit = |entry: &Json| {
        let is_own = |manager: &str| manager == own || manager == secondary_manager(own);
        let by = entry["manager"].as_str().filter(|manager| !is_own(manager))?.to_owned();
        // A manager whose keys have all been taken is left with the empty map, which looks like one set as a whole.
        let has_set = |Difference { path, .. }: &&Difference| {
            let steps = match path.steps() {
                [PathStep::Attribute(top), rest @ ..] if top == "manifest" || top == "object" => rest,
                steps => steps,
            };
            let is_listed = items(entries).iter().any(|other| covers(&other["fieldsV1"], steps, false));
            covers(&entry["fieldsV1"], steps, !is_listed)
        };
        let mut paths = Vec::from_iter(diff.iter().filter(has_set).map(|difference| difference.path.clone()));
        paths.dedup();
        let at = entry["time"].as_str().and_then(|time| time.parse().ok());
        (!paths.is_empty()).then(|| Edit { by, at, paths, is_controller: is_controller(entry, entries) })
    };
    let mut edits = Vec::from_iter(items(entries).iter().filter_map(edit));
    edits.sort_by_key(|edit| std::cmp::Reverse(edit.at));
    edits
}

/// Whether a manager's record has the field at `steps` or, with `or_whole`, a value that holds it and is set as a whole.
fn covers(fields: &Json, steps: &[PathStep], or_whole: bool) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    let mut children = fields.as_object().into_iter().flatten();
    let inside = |child: &Json| {
        (or_whole && child.as_object().is_some_and(|child| child.is_empty())) || covers(child, rest, or_whole)
    };
    match step {
        PathStep::Key(key) => children.any(|(name, child)| name.strip_prefix("f:") == Some(key) && inside(child)),
        PathStep::Attribute(attribute) => children.any(|(name, child)| {
            name.strip_prefix("f:").is_some_and(|name| stands_for(name, attribute)) && inside(child)
        }),
        // A block of the schema may be a plain object of the API, as `metadata` is.
        PathStep::Index(_) => {
            children.any(|(name, child)| name.starts_with("k:") && inside(child)) || covers(fields, rest, or_whole)
        }
    }
}

/// Whether a field of the API stands for an attribute, as `binaryData` does for `binary_data` and `rules` for `rule`.
fn stands_for(field: &str, attribute: &str) -> bool {
    let plain = attribute.replace('_', "");
    field == attribute || [field, field.trim_end_matches('s')].iter().any(|field| field.eq_ignore_ascii_case(&plain))
}
