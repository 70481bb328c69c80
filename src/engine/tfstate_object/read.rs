//! From an object's form in a state file to a backend's, and what that backend would miss of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

use crate::engine::backend::Backend;
use crate::engine::compare::mark_imported;
use crate::model::tfstate::{self, Instance};
use crate::model::{
    BlockSchema, Code, Diagnostic, Diagnostics, ManagedObject, Nesting, Object, Quoted, ResourceIdentity,
    ResourceSchema, Str, Type, Value, WhenOmitted,
};

/// The object as a pushed state file had it, until a backend has read it.
pub(in crate::engine) fn unread(record: &ManagedObject) -> Option<&Instance> {
    record.imported.as_ref().filter(|imported| imported.is_unread).map(|imported| &imported.instance)
}

pub(in crate::engine) fn for_native_type(
    backend: &dyn Backend,
    schema: &ResourceSchema,
    instance: &Instance,
) -> Result<Object, Diagnostic> {
    let object = match backend.upgrade(schema, instance.schema_version, &untyped(instance)?) {
        Some(upgraded) => upgraded.map_err(|error| unreadable(error.message))?,
        None if instance.schema_version != schema.version => {
            return Err(unreadable(format!(
                "Its schema version is {}, and trueup knows {}. Run `terraform apply -refresh-only` with a provider of that version first.",
                instance.schema_version, schema.version
            )));
        }
        None => Object {
            attributes: tfstate::decode(&instance.attributes, &schema.block.ty())
                .map_err(|misfit| malformed(format!("{misfit}.")))?,
            id: instance.attributes["id"].as_str().ok_or_else(|| malformed("The object has no id."))?.into(),
            schema_version: schema.version,
            identity: None,
            omitted: None,
            // A native backend cannot read the provider's notes.
            private: Vec::new(),
        },
    };
    Ok(marked(schema, object, instance))
}

/// What to show of an object until its plugin has read it. `schema` may be of another version, so nothing says
/// whether a part that does not fit it is secret.
pub(in crate::engine) fn provisionally(schema: &ResourceSchema, instance: &Instance) -> Result<Object, Diagnostic> {
    let untyped = untyped(instance)?;
    let part = |name: &str, ty: &Type| {
        tfstate::decode(&instance.attributes[name], ty).unwrap_or_else(|_| untyped.get(name).clone().sensitive())
    };
    let object = Object {
        id: untyped.get("id").as_str().unwrap_or_default().into(),
        attributes: schema.block.build(|it| part(&it.name, &it.ty), |it| part(&it.name, &it.ty())),
        schema_version: instance.schema_version,
        identity: None,
        omitted: None,
        private: private(instance)?,
    };
    Ok(marked(schema, object, instance))
}

pub(in crate::engine) fn untyped(instance: &Instance) -> Result<Value, Diagnostic> {
    if !instance.attributes.is_object() {
        return Err(unreadable(
            "It has no attributes, or those of Terraform 0.11. Run `terraform apply -refresh-only` first.",
        ));
    }
    Value::from_json(&instance.attributes).map_err(|error| malformed(format!("{error}.")))
}

pub(in crate::engine) fn identity(instance: &Instance) -> Option<Arc<ResourceIdentity>> {
    let attributes = Value::from_json(instance.identity.as_ref()?).ok().filter(|it| it.as_entries().is_some())?;
    Some(Arc::new(ResourceIdentity { version: instance.identity_schema_version.unwrap_or(0), attributes }))
}

pub(in crate::engine) fn private(instance: &Instance) -> Result<Vec<u8>, Diagnostic> {
    STANDARD.decode(&instance.private).map_err(|_| malformed("The private data is not Base64."))
}

/// `object` with the marks of the file and of the schema.
pub(in crate::engine) fn marked(schema: &ResourceSchema, object: Object, instance: &Instance) -> Object {
    let paths: Vec<_> = instance.sensitive_attributes.iter().map(Vec::as_slice).collect();
    let attributes = mark_imported(&schema.block, &tfstate::mark(&object.attributes, &paths));
    Object { attributes, ..object }
}

/// What keeps a native type from serving the object. A warning is about an attribute that trueup has never heard of,
/// whose value may well be the provider's default.
pub(in crate::engine) fn unsupported_parts(
    backend: &dyn Backend,
    schema: &ResourceSchema,
    instance: &Instance,
) -> Diagnostics {
    if let Err(problem) = for_native_type(backend, schema, instance) {
        return problem.into();
    }
    let mut used = BTreeMap::new();
    // An older layout has names that the backend's own upgrade has done away with.
    if instance.schema_version >= schema.version {
        find_used(&schema.block, &instance.attributes, &mut used);
    }
    let problem = |(name, reason): (&str, Option<&Str>)| match reason {
        Some(reason) => Diagnostic::error(
            Code::Unsupported,
            format!("{} is not supported", Quoted(name)),
            format!("The object has it set. {reason}"),
        ),
        None => Diagnostic::warning(
            Code::Unsupported,
            format!("The attribute {} is not managed", Quoted(name)),
            "The native type lacks it, so its value is only kept for the way back.",
        ),
    };
    used.into_iter().map(problem).collect()
}

/// Collects the names that the schema lacks and that a document has set, each with the schema's reason if it has one.
fn find_used<'a>(schema: &'a BlockSchema, body: &'a Json, used: &mut BTreeMap<&'a str, Option<&'a Str>>) {
    for (name, value) in body.as_object().into_iter().flatten() {
        if let Some(block) = schema.block(name) {
            let bodies: Vec<&Json> = match (block.nesting, value) {
                (Nesting::Map, Json::Object(bodies)) => bodies.values().collect(),
                (_, Json::Array(bodies)) => bodies.iter().collect(),
                _ => vec![value],
            };
            bodies.into_iter().for_each(|one| find_used(&block.schema, one, used));
            continue;
        }
        let is_omitted = match schema.when_omitted.get(name.as_str()) {
            Some(WhenOmitted::Computed) => true,
            Some(WhenOmitted::Default(default)) => value.is_null() || *value == default.to_json(),
            Some(WhenOmitted::Absent) | None => is_blank(value),
        };
        if !is_omitted && !schema.has(name) && name != "id" {
            used.insert(name, schema.why_without(name));
        }
    }
}

/// A list with a block in it is not blank, even if nothing is written in that block.
fn is_blank(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::Bool(is_on) => !is_on,
        Json::Number(number) => number.as_u64() == Some(0),
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(entries) => entries.values().all(Json::is_null),
    }
}

pub(in crate::engine) fn unreadable(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, "The object is in a layout that trueup cannot read", detail)
}

pub(in crate::engine) fn malformed(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Invalid, "The state file is malformed", detail)
}
