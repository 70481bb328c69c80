//! The fields that only some objects use.
//!
//! Earlier releases lacked these settings, so people have made them by hand, and managing them everywhere would reset
//! them. An object uses such a field if its attributes have a value for it. Otherwise the field is never written,
//! and only drift checks see it. A new object uses the plain attributes, with their defaults, and the blocks that its document has.

use serde_json::Value as Json;

use super::codec::{Codec, Field, decode};
use crate::model::{Path, Settings, Type, Value};

/// `known`, such that a read also includes the fields that `wanted` uses.
pub fn using(fields: &[Field], known: &Value, wanted: &Value) -> Value {
    fields.iter().filter(|field| field.is_on_demand && field.is_set_in(wanted)).fold(known.clone(), |known, field| {
        let name = &field.attribute.name;
        match field.codec.inner() {
            Some(inner) => {
                let body = Value::object(known.get(name).item(0).entries().iter().cloned());
                known.with(name, Value::tuple([using(inner, &body, wanted.get(name).item(0))]))
            }
            None if field.is_set_in(&known) => known,
            None => known.with(name, wanted.get(name).clone()),
        }
    })
}

/// `known`, such that a read includes every field.
pub fn using_all(fields: &[Field], known: &Value) -> Value {
    using(fields, known, &Value::unknown(Type::Dynamic))
}

/// What `object` holds for the fields that its `attributes` do not use.
pub fn unused(fields: &[Field], object: &Json, attributes: &Value) -> Settings {
    let is_unused = |field: &&Field| {
        field.is_on_demand && !field.is_set_in(attributes) && field.shared_in(fields, attributes).is_null()
    };
    let known = using_all(fields, attributes);
    let setting = |field: &Field| {
        let (name, alone) = (&field.attribute.name, std::slice::from_ref(field));
        let value = with_secrets_marked(alone, &decode(alone, object, &known)).get(name).clone();
        (Path::ROOT.attribute(name.clone()), value)
    };
    fields.iter().filter(is_unused).map(setting).collect()
}

fn with_secrets_marked(fields: &[Field], body: &Value) -> Value {
    fields.iter().fold(body.clone(), |body, field| {
        let value = body.get(&field.attribute.name);
        let value = match field.codec.inner() {
            Some(inner) => value.map_parts(|inside| with_secrets_marked(inner, inside)),
            None => value.clone().sensitive_if(field.attribute.sensitive),
        };
        body.with(&field.attribute.name, value)
    })
}

/// `imported` without the fields that `arguments` omit, and that a plan would therefore change.
pub fn narrowed(fields: &[Field], imported: &Value, arguments: &Value) -> Value {
    fields.iter().filter(|field| field.is_on_demand).fold(imported.clone(), |imported, field| {
        let (name, value) = (&field.attribute.name, imported.get(&field.attribute.name));
        let kept = match (field.is_set_in(arguments), field.codec.inner()) {
            (true, Some(inner)) => value.map_parts(|body| narrowed(inner, body, arguments.get(name).item(0))),
            (true, None) => value.clone(),
            (false, None) if *value == field.default() && field.shared_in(fields, arguments).is_null() => value.clone(),
            (false, _) => field.unset(),
        };
        imported.with(name, kept)
    })
}

/// Takes the default from each omitted attribute that the object does not use, or that a shared map sets instead.
pub fn leave_unused(fields: &[Field], planned: &Value, arguments: &Value, live: Option<&Value>) -> Value {
    let omitted = fields.iter().filter(|it| it.is_on_demand && it.codec.inner().is_none() && !it.is_set_in(arguments));
    omitted.fold(planned.clone(), |planned, field| {
        let (name, shared) = (&field.attribute.name, field.shared_in(fields, arguments));
        match live {
            Some(live) if !field.is_set_in(live) => planned.with(name, field.unset()),
            _ if shared.is_unknown() => planned.with(name, Value::unknown(field.attribute.ty.clone())),
            _ if shared.is_null() => planned,
            _ => planned.with(name, field.unset()),
        }
    })
}

impl Field {
    /// What the shared map of `body` has for this field's entry, or null.
    pub(super) fn shared_in(&self, siblings: &[Field], body: &Value) -> Value {
        let map = siblings.iter().find(|field| matches!(field.codec, Codec::Entries));
        map.zip(self.entry()).map_or(Value::NULL, |(map, key)| body.get(&map.attribute.name).get(key).clone())
    }
}
