//! The fields of the `object` attribute, which are the same in a plan as after the apply.
//!
//! An expression fails on a field that an object lacks, so a field that the cluster leaves out is there as null.

use crate::model::{Str, Type, Value};

/// The fields of `metadata` that no document can set.
pub const SET_BY_THE_CLUSTER: [&str; 7] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields", "selfLink"];

/// The other fields of `metadata`.
const METADATA: [&str; 8] = [
    "name",
    "namespace",
    "generateName",
    "labels",
    "annotations",
    "finalizers",
    "ownerReferences",
    "deletionGracePeriodSeconds",
];

fn metadata_fields() -> impl Iterator<Item = Str> {
    METADATA.into_iter().chain(SET_BY_THE_CLUSTER).map(Str::from)
}

fn field_names(object: &Value) -> impl Iterator<Item = Str> {
    object.entries().iter().map(|(name, _)| name.clone())
}

/// `live` with every field of `metadata`, and every field at the top that the `earlier` value had.
pub fn completed(live: &Value, earlier: &Value) -> Value {
    let with_nulls = |object: &Value, names: &mut dyn Iterator<Item = Str>| {
        Value::object(names.map(|name| (name, Value::NULL)).chain(object.entries().iter().cloned()))
    };
    let metadata = with_nulls(live.get("metadata"), &mut metadata_fields());
    with_nulls(live, &mut field_names(earlier)).with("metadata", metadata)
}

/// The object that a create will make. `declared` are the fields at the top of its kind's schema.
pub fn to_be_created(manifest: &Value, declared: Vec<Str>) -> Value {
    if manifest.is_unknown() {
        return Value::unknown(Type::Dynamic);
    }
    let written = manifest.get("metadata");
    let known = if written.is_unknown() { &[][..] } else { &["name", "namespace"] };
    let metadata = unknown_except(metadata_fields(), written, known);
    let names = declared.into_iter().chain(field_names(manifest)).filter(|name| name != "status");
    unknown_except(names, manifest, &["apiVersion", "kind"]).with("metadata", metadata).hidden_like(manifest)
}

/// The object after an update. Its identity stays known, so that resources that use it are not replaced.
pub fn to_be_updated(live: &Value, manifest: &Value) -> Value {
    let metadata = unknown_except(metadata_fields(), live.get("metadata"), &["name", "namespace", "uid"]);
    let names = field_names(live).chain(field_names(manifest)).filter(|name| name != "status");
    unknown_except(names, live, &["kind"]).with("metadata", metadata).hidden_like(manifest)
}

fn unknown_except(names: impl Iterator<Item = Str>, source: &Value, known: &[&str]) -> Value {
    Value::object(names.map(|name| {
        let is_known = known.contains(&name.as_str());
        let value = if is_known { source.get(&name).clone() } else { Value::unknown(Type::Dynamic) };
        (name, value)
    }))
}
