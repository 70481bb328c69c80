//! Builds a manifest's attributes from the cluster's object or from Terraform's state.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::added;
use super::object::{SET_BY_THE_CLUSTER, completed};
use super::project::project;
use super::schema::{SECRET, computed_fields, group_and_kind, id};
use crate::backends::kubernetes::json::{pointer, unwrapped, without_nulls};
use crate::backends::kubernetes::lookup::Prior;
use crate::backends::kubernetes::managed_fields::Owners;
use crate::backends::kubernetes::names::{Kind, LAST_APPLIED};
use crate::engine::BackendError;
use crate::model::{ConvertError, Object, Path, ResourceSchema, Type, Value};

pub fn to_object(
    schema: &ResourceSchema,
    kind: &Kind,
    mut live: Json,
    prior: Prior<'_>,
) -> Result<Object, BackendError> {
    if !live["metadata"].is_object() {
        return Err(BackendError::rejected("the cluster answered with an object that has no metadata"));
    }
    // The items of a list come without these.
    live["apiVersion"] = kind.api_version().into();
    live["kind"] = kind.name.as_str().into();
    let managed_fields = live["metadata"]["managedFields"].take();
    remove(&mut live, "", &["status"]);
    remove(&mut live, "/metadata", &["managedFields"]);
    remove(&mut live, "/metadata/annotations", &[LAST_APPLIED]);

    let known = prior.attributes();
    let manifest = match prior {
        Prior::Imported => from_json(&written_part(live.clone()))?,
        Prior::Planned(_) => projected(known, &live, &live, &managed_fields)?,
        Prior::Stored(_) => projected(known, &live, &known.get("object").revealed().to_json(), &managed_fields)?,
    };
    let attributes = if known.is_null() { schema.block.empty_value() } else { known.clone() };
    let omitted = Some(added::by_people(kind, &live, &managed_fields, &manifest));
    Ok(Object { omitted, ..object(schema, &attributes, &manifest, &from_json(&live)?)? })
}

fn object(schema: &ResourceSchema, others: &Value, manifest: &Value, whole: &Value) -> Result<Object, BackendError> {
    let manifest = mark_secret_values(manifest);
    let whole = completed(whole, others.get("object"));
    let (id, whole) = (id(&manifest)?.into(), mark_secret_values(&whole.hidden_like(&manifest)));
    let attributes = others.with("manifest", manifest).with("object", whole);
    Ok(Object::new(id, attributes, schema.version))
}

/// The known manifest with live values. `last_written` is the object as its last write left it.
fn projected(known: &Value, live: &Json, last_written: &Json, managed_fields: &Json) -> Result<Value, BackendError> {
    let manifest = known.get("manifest");
    let wanted = manifest.revealed().to_json();
    let [live, last_written] = [live, last_written].map(|object| as_written(object.clone(), &wanted));
    let mut seen = project(&wanted, &live, &last_written, &Owners::of(managed_fields));

    let mut accepted: Vec<String> = computed_fields(known)?.iter().map(pointer).collect();
    if known.get("computed_fields").is_null() {
        // Terraform's default for `computed_fields` is all labels and annotations. That would hide every edit of one,
        // so here the default covers only what admission did to them.
        for map in ["/metadata/labels", "/metadata/annotations"] {
            let keys = wanted.pointer(map).and_then(Json::as_object).into_iter().flat_map(|entries| entries.keys());
            let pointers = keys.map(|key| format!("{map}{}", pointer(&Path::ROOT.key(key))));
            accepted.extend(
                pointers.filter(|at| live.pointer(at).is_some() && live.pointer(at) == last_written.pointer(at)),
            );
        }
    }
    for at in accepted {
        let (parent, key) = at.rsplit_once('/').unwrap_or_default();
        let Some(value) = wanted.pointer(&at).cloned() else { continue };
        if let Some(slot) = seen.pointer_mut(&at) {
            *slot = value;
        } else if let Some(Json::Object(entries)) = seen.pointer_mut(parent) {
            entries.insert(key.replace("~1", "/").replace("~0", "~"), value);
        }
    }
    if seen == wanted && !manifest.has_unknown() {
        Ok(manifest.clone())
    } else {
        Ok(shaped_like(&from_json(&seen)?, manifest))
    }
}

/// Gives `value` the marks of `model`, and reuses the parts of `model` that differ only in type.
fn shaped_like(value: &Value, model: &Value) -> Value {
    fn reuse(value: &Value, model: &Value) -> Value {
        match value.as_items() {
            _ if !model.has_unknown() && value.to_json() == model.revealed().to_json() => model.clone(),
            Some(items) => value.with_items(items.iter().enumerate().map(|(at, item)| reuse(item, model.item(at)))),
            None => {
                value.with_entries(value.entries().iter().map(|(key, it)| (key.clone(), reuse(it, model.get(key)))))
            }
        }
    }
    reuse(value, model).hidden_like(model)
}

/// The object in the manifest's own terms: its version, its stub of a status, its line breaks in Base64, and a
/// secret's `stringData`.
fn as_written(mut object: Json, wanted: &Json) -> Json {
    if !object.is_object() {
        return object;
    }
    object["apiVersion"] = wanted["apiVersion"].clone();
    object["status"] = wanted["status"].clone();
    let encoded = if wanted["kind"] == "Secret" { "data" } else { "binaryData" };
    for (key, value) in object.get_mut(encoded).and_then(Json::as_object_mut).into_iter().flatten() {
        if let Some(written) = wanted[encoded][key].as_str().filter(|written| *value == unwrapped(written)) {
            *value = written.into();
        }
    }
    if wanted["kind"] == "Secret"
        && let Some(texts) = wanted["stringData"].as_object()
    {
        let decoded = texts.keys().filter_map(|key| {
            let bytes = STANDARD.decode(object["data"][key].as_str()?).ok()?;
            Some((key.clone(), json!(String::from_utf8_lossy(&bytes))))
        });
        object["stringData"] = Json::Object(decoded.collect());
    }
    object
}

/// The object without what the cluster keeps for itself.
fn written_part(mut object: Json) -> Json {
    remove(&mut object, "/metadata", &SET_BY_THE_CLUSTER);
    remove(&mut object, "/metadata/labels", &["kubernetes.io/metadata.name"]);
    remove(&mut object, "/metadata/annotations", &["deployment.kubernetes.io/revision"]);
    for map in ["labels", "annotations"] {
        if object["metadata"][map] == json!({}) {
            remove(&mut object, "/metadata", &[map]);
        }
    }
    object
}

fn remove(object: &mut Json, parent: &str, keys: &[&str]) {
    if let Some(Json::Object(entries)) = object.pointer_mut(parent) {
        entries.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

/// Marks a secret's values as sensitive. Their keys are not marked, so that a diff can name them.
pub fn mark_secret_values(manifest: &Value) -> Value {
    if group_and_kind(manifest) != Some(SECRET) {
        return manifest.clone();
    }
    manifest.with_entries(manifest.entries().iter().map(|(field, value)| {
        let value = match field.as_str() {
            "data" | "stringData" if value.as_entries().is_some() => value.map_parts(|it| it.clone().sensitive()),
            "data" | "stringData" => value.clone().sensitive_if(!value.is_null()),
            _ => value.clone(),
        };
        (field.clone(), value)
    }))
}

fn from_json(json: &Json) -> Result<Value, BackendError> {
    Value::from_json(json).map_err(|error| BackendError::rejected(format!("the object cannot be read: {error}")))
}

/// Builds an object from its attributes in a state file.
pub fn from_state_file(schema: &ResourceSchema, stored: &Value) -> Result<Object, BackendError> {
    let wrong = |error: ConvertError| BackendError::rejected(format!("the stored manifest is wrong: {error}"));
    // A state file stores a dynamic value as a pair of the value and its type.
    let typed = |name| match stored.get(name) {
        pair if pair.get("type").is_null() || pair.get("value").is_null() => Ok(pair.clone()),
        pair => pair.get("value").convert(&Type::from_json(&pair.get("type").revealed().to_json())?),
    };
    let whole = from_json(&without_nulls(typed("object").map_err(wrong)?.revealed().to_json()))?;
    let manifest = match typed("manifest").map_err(wrong)? {
        just_imported if just_imported.is_null() => from_json(&written_part(whole.to_json()))?,
        manifest => manifest,
    };
    let blank = schema.block.empty_value();
    let others = blank.entries().iter().map(|(name, blank)| match stored.get(name) {
        value if value.is_null() => Ok((name.clone(), blank.clone())),
        value => value.convert(&blank.ty()).map(|value| (name.clone(), value)),
    });
    object(schema, &Value::object(others.collect::<Result<Vec<_>, _>>().map_err(wrong)?), &manifest, &whole)
}
