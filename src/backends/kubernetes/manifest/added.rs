//! The fields that people have set in an object, and that its manifest leaves out. Defaults have no manager, and the
//! fields of controllers and of other appliers are their own.

use serde_json::{Map, Value as Json, json};

use super::schema::SECRET;
use crate::backends::kubernetes::client::FIELD_MANAGER;
use crate::backends::kubernetes::json::items;
use crate::backends::kubernetes::managed_fields::{ItemKey, is_controller};
use crate::backends::kubernetes::names::{Kind, is_reserved};
use crate::model::{Path, Settings, Value};

/// `live` is the object without its status. Each path starts with `manifest`.
pub fn by_people(kind: &Kind, live: &Json, managed_fields: &Json, manifest: &Value) -> Settings {
    let is_a_persons = |entry: &&Json| {
        let manager = entry["manager"].as_str().unwrap_or_default();
        let is_an_edit = entry["operation"] == "Update" || manager.starts_with("kubectl");
        is_an_edit && manager != FIELD_MANAGER && !is_controller(entry, managed_fields)
    };
    let mut added = Settings::new();
    let untracked = items(managed_fields).is_empty().then(|| usual_additions(live));
    for fields in items(managed_fields).iter().filter(is_a_persons).map(|entry| &entry["fieldsV1"]).chain(&untracked) {
        collect(fields, live, &manifest.revealed().to_json(), Path::ROOT.attribute("manifest"), &mut added);
    }
    if (kind.group.as_str(), kind.name.as_str()) == SECRET {
        let [data, written] = ["data", "stringData"].map(|name| Path::ROOT.attribute("manifest").attribute(name));
        let is_written = |path: &Path| {
            path.is_within(&data)
                && !manifest.at(&written.steps()[1..].iter().chain(&path.steps()[2..]).cloned().collect()).is_null()
        };
        added.retain(|path, _| !is_written(path));
        added.iter_mut().for_each(|(path, value)| *value = value.clone().sensitive_if(path.is_within(&data)));
    }
    added
}

/// The cluster records no managers for an object that was created with a name alone, as a namespace often is. This
/// stands in for the record of whoever has added labels, annotations or data since.
fn usual_additions(live: &Json) -> Json {
    let keys = |map: &Json| {
        Json::from_iter(map.as_object().into_iter().flatten().map(|(key, _)| (format!("f:{key}"), Json::Null)))
    };
    let (labels, annotations) = (keys(&live["metadata"]["labels"]), keys(&live["metadata"]["annotations"]));
    json!({"f:metadata": {"f:labels": labels, "f:annotations": annotations}, "f:data": keys(&live["data"])})
}

/// `fields` is one manager's record of `live`, and `written` is the same part of the manifest.
fn collect(fields: &Json, live: &Json, written: &Json, at: Path, added: &mut Settings) {
    let children = fields.as_object().into_iter().flatten().filter(|(name, _)| *name != ".");
    if children.clone().next().is_none() && written.is_null() && !live.is_null() {
        added.extend(Value::from_json(live).ok().map(|value| (at.clone(), value)));
    }
    for (name, child) in children {
        if let Some(name) = name.strip_prefix("f:") {
            if !(is_reserved(name) || ["finalizers", "ownerReferences"].contains(&name)) {
                collect(child, &live[name], &written[name], at.attribute(name), added);
            }
        } else if let Some(Ok(names)) = name.strip_prefix("k:").map(serde_json::from_str::<Map<String, Json>>) {
            let (key, named) = (ItemKey::Fields(names.keys().cloned().collect()), Json::Object(names));
            let Some(position) = items(live).iter().position(|item| key.matches(&named, item)) else { continue };
            let own = items(written).iter().find(|item| key.matches(item, &live[position]));
            match own {
                Some(own) => collect(child, &live[position], own, at.index(position), added),
                None => collect(&Json::Null, &live[position], &Json::Null, at.index(position), added),
            }
        }
    }
}
