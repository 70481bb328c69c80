//! From a stored object to its form in a state file, with all that it had there and that its backend lacks.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

use super::read::{self, unread};
use crate::engine::backend::Backend;
use crate::model::tfstate::{self, Instance, Step};
use crate::model::{
    BlockSchema, ManagedObject, NestedBlock, Nesting, PlannedBy, ResourceSchema, ServedBy, Type, Value, WhenOmitted,
};

/// The schema that tells the layout of an object's attributes.
#[derive(Clone, Copy)]
pub(in crate::engine) enum AvailableSchema<'a> {
    /// The backend that serves it, and its schema.
    Own(&'a dyn Backend, &'a ResourceSchema),
    /// Its type's schema in another backend.
    Other(&'a ResourceSchema),
    None,
}

/// The object itself. Its address, dependencies and life cycle are the caller's to set.
pub(in crate::engine) fn in_file_form(record: &ManagedObject, at_hand: AvailableSchema) -> Instance {
    if let Some(instance) = unread(record) {
        return instance.clone();
    }
    let (object, kept) = (&record.object, record.imported.as_ref().map(|imported| &imported.instance));
    let attributes = &object.attributes;
    let (ty, marked) = match at_hand {
        AvailableSchema::Own(_, schema) => (schema.block.ty(), without_echoed_marks(&schema.block, attributes)),
        AvailableSchema::Other(schema) => {
            (layout(&attributes.ty(), &schema.block.ty()), attributes.map_parts(unmarked_if_null))
        }
        AvailableSchema::None => (attributes.ty(), attributes.clone()),
    };
    let mut instance = Instance {
        schema_version: object.schema_version,
        attributes: tfstate::encode(attributes, &ty),
        sensitive_attributes: tfstate::sensitive_paths(&marked),
        ..kept.map(Instance::identity_only).unwrap_or_default()
    };
    if let Some(identity) = &object.identity {
        instance.identity = Some(identity.attributes.revealed().to_json());
        instance.identity_schema_version = Some(identity.version);
    }
    match (&record.served_by, at_hand) {
        (ServedBy::Plugin(_), _) => instance.private = STANDARD.encode(&object.private),
        (ServedBy::Native, AvailableSchema::Own(backend, schema)) => {
            complete(&mut instance, attributes, kept, backend, schema)
        }
        (ServedBy::Native, _) => {}
    }
    instance
}

/// Whether a plugin's object holds anything that the native type lacks.
pub(in crate::engine) fn exceeds_native_type(
    native: &dyn Backend,
    schema: &ResourceSchema,
    record: &ManagedObject,
) -> bool {
    !read::unsupported_parts(native, schema, &in_file_form(record, AvailableSchema::Other(schema))).is_empty()
}

/// Another backend's schema cannot tell a write-only attribute, which is stored as a marked null.
fn unmarked_if_null(value: &Value) -> Value {
    if value.is_null() { value.revealed() } else { value.clone() }
}

/// A value's `own` type, left open wherever the `declared` one is: a state file spells the type out there.
fn layout(own: &Type, declared: &Type) -> Type {
    let inside = |own: &Type, declared: Option<&Type>| declared.map_or_else(|| own.clone(), |it| layout(own, it));
    match (own, declared) {
        (_, Type::Dynamic) => Type::Dynamic,
        (Type::Object(parts), Type::Object(declared)) => {
            Type::object(parts.iter().map(|(name, part)| (name.clone(), inside(part, declared.get(name)))))
        }
        (Type::Object(parts), _) => {
            Type::object(parts.iter().map(|(name, part)| (name.clone(), inside(part, declared.element()))))
        }
        (Type::Tuple(parts), Type::Tuple(declared)) => {
            Type::Tuple(parts.iter().enumerate().map(|(at, part)| inside(part, declared.get(at))).collect())
        }
        (Type::Tuple(parts), _) => Type::Tuple(parts.iter().map(|part| inside(part, declared.element())).collect()),
        (Type::List(part) | Type::Set(part), _) => Type::list(inside(part, declared.element())),
        (Type::Map(part), _) => Type::map(inside(part, declared.element())),
        _ => own.clone(),
    }
}

/// Gives a native object what the provider expects beside its attributes: what it had when it was `kept`, or else
/// the provider's defaults.
fn complete(
    instance: &mut Instance,
    attributes: &Value,
    kept: Option<&Instance>,
    backend: &dyn Backend,
    schema: &ResourceSchema,
) {
    let kept = kept.filter(|kept| kept.schema_version >= schema.version);
    add_lacking(&schema.block, &mut instance.attributes, kept.map_or(&Json::Null, |kept| &kept.attributes));
    let Some(kept) = kept else { return };
    instance.schema_version = kept.schema_version;
    instance.private = kept.private.clone();
    // Only the file knows whether the plugin marks an unset write-only attribute.
    let is_unset_write_only = |path: &[Step]| {
        let attribute = path.first().and_then(|step| schema.block.attribute(step.key().as_str()?));
        attribute.is_some_and(|it| it.write_only && attributes.get(&it.name).is_null())
    };
    let lacking =
        kept.sensitive_attributes.iter().filter(|path| leads_outside(&schema.block, path) || is_unset_write_only(path));
    instance.sensitive_attributes.extend(lacking.cloned());
    // What has not changed goes back in the provider's own spelling.
    let (Ok(as_read), Some(written)) =
        (read::for_native_type(backend, schema, kept), instance.attributes.as_object_mut())
    else {
        return;
    };
    for (name, value) in as_read.attributes.entries() {
        let is_same = value.revealed() == attributes.get(name).revealed();
        if let Some(original) = kept.attributes.get(name.as_str()).filter(|original| is_same && !original.is_null()) {
            written.insert(name.to_string(), original.clone());
        }
    }
}

fn add_lacking(schema: &BlockSchema, body: &mut Json, kept: &Json) {
    let Some(body) = body.as_object_mut() else { return };
    for (name, value) in kept.as_object().into_iter().flatten().filter(|(name, _)| !schema.has(name)) {
        body.insert(name.clone(), value.clone());
    }
    for (name, omitted) in &schema.when_omitted {
        if matches!(omitted, WhenOmitted::Absent) {
            body.remove(name.as_str());
        }
        if let WhenOmitted::Default(default) = omitted
            && body.get(name.as_str()).is_none_or(Json::is_null)
        {
            body.insert(name.to_string(), default.to_json());
        }
    }
    for block in &schema.blocks {
        let kept = &kept[block.name.as_str()];
        match (block.nesting, body.get_mut(block.name.as_str())) {
            (Nesting::Map, Some(Json::Object(bodies))) => {
                bodies.iter_mut().for_each(|(key, one)| add_lacking(&block.schema, one, &kept[key]));
            }
            (Nesting::Set, Some(Json::Array(bodies))) => add_lacking_in_set(block, bodies, kept),
            (_, Some(Json::Array(bodies))) => {
                bodies.iter_mut().enumerate().for_each(|(at, one)| add_lacking(&block.schema, one, &kept[at]));
            }
            (_, Some(one)) => add_lacking(&block.schema, one, kept),
            (_, None) => {}
        }
    }
}

/// The bodies of a set have no positions, so only one that is unchanged has a counterpart.
fn add_lacking_in_set(block: &NestedBlock, bodies: &mut [Json], kept: &Json) {
    let content = |body: &Json| tfstate::decode(body, &block.body_type()).ok();
    let kept = kept.as_array().into_iter().flatten().filter_map(|body| Some((content(body)?, body)));
    let kept: HashMap<Value, &Json> = kept.collect();
    for body in bodies {
        let counterpart = content(body).and_then(|content| kept.get(&content).copied());
        add_lacking(&block.schema, body, counterpart.unwrap_or(&Json::Null));
    }
}

/// Whether the path ends in, or passes through, a name that the schema lacks.
fn leads_outside(schema: &BlockSchema, path: &[Step]) -> bool {
    let Some(name) = path.first().and_then(|step| step.key().as_str()) else { return false };
    match schema.block(name) {
        Some(block) => {
            let inside = path.get(if block.nesting == Nesting::Single { 1 } else { 2 }..);
            inside.is_some_and(|inside| leads_outside(&block.schema, inside))
        }
        None => !schema.has(name),
    }
}

/// Terraform marks only what the document or the schema marks, and would plan an update to take
/// the mark off a secret that the system has echoed.
fn without_echoed_marks(schema: &BlockSchema, body: &Value) -> Value {
    if !body.has_hidden() || body.is_null() {
        return body.clone();
    }
    let plain = schema.build(
        |attribute| match body.get(&attribute.name) {
            // The plugin may not call it sensitive, and Terraform adds the schema's marks by itself.
            value if attribute.write_only && (schema.planned_by == PlannedBy::Backend || value.is_null()) => {
                value.revealed()
            }
            value if attribute.is_server_owned() => value.revealed().sensitive_if(attribute.sensitive),
            value => value.clone(),
        },
        |block| match block.nesting {
            Nesting::Single => without_echoed_marks(&block.schema, body.get(&block.name)),
            _ => body.get(&block.name).map_parts(|one| without_echoed_marks(&block.schema, one)),
        },
    );
    plain.marked(body.mark())
}
