//! Tells from `managedFields` who changed an object. They name programs and not people, and name nobody for a removed
//! field.

use serde_json::Value as Json;

use super::client::{Client, FIELD_MANAGER};
use super::managed_fields::secondary_manager;
use super::names::{Kind, Name};
use crate::engine::Edit;
use crate::model::{Diff, PathStep, Value};

/// Reads an object, and tells who made the changes in `diff`. This only annotates a drift report, so a failed read
/// names nobody.
pub async fn read(client: &Client, kind: &Kind, name: &Name, attributes: &Value, diff: &Diff) -> Vec<Edit> {
    match client.get(kind, name).await {
        Ok(Some(object)) => edits(&object, attributes, diff),
        Ok(None) | Err(_) => Vec::new(),
    }
}

/// The managers other than trueup that have set something in `diff`, the latest first.
fn edits(object: &Json, attributes: &Value, diff: &Diff) -> Vec<Edit> {
    let own = attributes.get("field_manager").item(0).get("name").as_str().unwrap_or(FIELD_MANAGER);
    let has_set = |entry: &&Json| {
        diff.iter().any(|difference| {
            let steps = match difference.path.steps() {
                [PathStep::Attribute(top), rest @ ..] if top == "manifest" || top == "object" => rest,
                steps => steps,
            };
            covers(&entry["fieldsV1"], steps)
        })
    };
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten().filter(has_set);
    let edit = |entry: &Json| {
        let by = entry["manager"]
            .as_str()
            .filter(|manager| *manager != own && *manager != secondary_manager(own))?
            .to_owned();
        Some(Edit { by, at: entry["time"].as_str().and_then(|time| time.parse().ok()) })
    };
    let mut edits = Vec::from_iter(entries.filter_map(edit));
    edits.sort_by_key(|edit| std::cmp::Reverse(edit.at));
    edits
}

/// Whether a manager's record has the field at `steps`, or a value that holds it and is set as a whole.
fn covers(fields: &Json, steps: &[PathStep]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    let mut children = fields.as_object().into_iter().flatten();
    let inside = |child: &Json| child.as_object().is_some_and(|child| child.is_empty()) || covers(child, rest);
    match step {
        PathStep::Key(key) => children.any(|(name, child)| name.strip_prefix("f:") == Some(key) && inside(child)),
        PathStep::Attribute(attribute) => children.any(|(name, child)| {
            name.strip_prefix("f:").is_some_and(|name| stands_for(name, attribute)) && inside(child)
        }),
        // A block of the schema may be a plain object of the API, as `metadata` is.
        PathStep::Index(_) => {
            children.any(|(name, child)| name.starts_with("k:") && inside(child)) || covers(fields, rest)
        }
    }
}

/// Whether a field of the API stands for an attribute, as `binaryData` does for `binary_data` and `rules` for `rule`.
fn stands_for(field: &str, attribute: &str) -> bool {
    let plain = attribute.replace('_', "");
    field == attribute || [field, field.trim_end_matches('s')].iter().any(|field| field.eq_ignore_ascii_case(&plain))
}
