//! An attribute together with its place in the server's JSON, from which schema, reading and writing follow.

mod codec;
mod duration;

use serde_json::{Value as Json, json};

pub use codec::Codec;

use super::client::Outcome;
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, NestedBlock, Nesting, Number, Path, Presence, Type, Value};

#[derive(Clone)]
pub struct Field {
    pub attribute: Attribute,
    /// Keys from the top of the object, with `/` between them.
    at: &'static str,
    codec: Codec,
    choices: &'static [&'static str],
}

/// An optional attribute.
pub fn field(name: &'static str, ty: Type, at: &'static str, codec: Codec) -> Field {
    Field { attribute: Attribute::optional(name, ty), at, codec, choices: &[] }
}

pub fn text(name: &'static str, at: &'static str) -> Field {
    field(name, Type::String, at, Codec::Text).normalised(|text, _| text.as_str().unwrap_or_default().into())
}

/// A text that the server keeps in lower case.
pub fn lower_case(name: &'static str, at: &'static str) -> Field {
    text(name, at).normalised(|text, _| text.as_str().unwrap_or_default().to_lowercase().into())
}

/// False when omitted.
pub fn flag(name: &'static str, at: &'static str) -> Field {
    field(name, Type::Bool, at, Codec::Flag).or(|_| false.into())
}

pub fn number(name: &'static str, at: &'static str) -> Field {
    field(name, Type::Number, at, Codec::Number).normalised(|it, _| if it.is_null() { 0.into() } else { it.clone() })
}

pub fn duration(name: &'static str, at: &'static str) -> Field {
    let in_seconds = |it: &Value, _: &Value| it.as_str().and_then(duration::parse).map_or(it.clone(), Value::from);
    field(name, Type::String, at, Codec::Duration).normalised(in_seconds).unmanaged()
}

pub fn set(name: &'static str, at: &'static str, codec: Codec) -> Field {
    field(name, Type::set(Type::String), at, codec)
}

/// The `attributes` of a role, a group or a user. The server keeps each one's values in any order.
pub fn multivalued() -> Field {
    field("attributes", Type::map(Type::String), "attributes", Codec::Lists("##"))
        .normalised(|map, _| map.map_parts(|joined| sorted(joined, "##")))
}

pub fn sorted(joined: &Value, separator: &str) -> Value {
    let mut values: Vec<&str> = joined.as_str().unwrap_or_default().split(separator).collect();
    values.sort_unstable();
    values.join(separator).into()
}

/// Those entries of the server's `attributes` that the document names.
pub fn entries(name: &'static str) -> Field {
    field(name, Type::map(Type::String), "attributes", Codec::Entries)
}

pub fn block(name: &'static str, at: &'static str, fields: Vec<Field>) -> Field {
    field(name, Type::set(schema(&fields).ty()), at, Codec::Block(fields))
}

pub fn blocks(name: &'static str, at: &'static str, fields: Vec<Field>) -> Field {
    field(name, Type::set(schema(&fields).ty()), at, Codec::Blocks(fields))
}

pub fn id(at: &'static str) -> Field {
    text("id", at).server_owned()
}

/// The realm, client or other parent that an object is in.
pub fn parent(name: &'static str) -> Field {
    Field { codec: Codec::Local, ..text(name, "") }.replaces()
}

/// A flag that only says how trueup treats the object.
pub fn switch(name: &'static str) -> Field {
    Field { codec: Codec::Local, ..flag(name, "") }
}

impl Field {
    pub fn required(self) -> Self {
        self.presence(Presence::Required)
    }

    pub fn or(self, default: fn(&Value) -> Value) -> Self {
        self.presence(Presence::Defaulted(default))
    }

    pub fn on(self) -> Self {
        self.or(|_| true.into())
    }

    pub fn unmanaged(self) -> Self {
        self.presence(Presence::UnmanagedWhenOmitted)
    }

    pub fn server_owned(self) -> Self {
        self.presence(Presence::ServerOwned)
    }

    pub fn presence(self, presence: Presence) -> Self {
        Self { attribute: Attribute { presence, ..self.attribute }, ..self }
    }

    pub fn replaces(self) -> Self {
        Self { attribute: self.attribute.replaces(), ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { attribute: self.attribute.sensitive(), ..self }
    }

    pub fn normalised(self, normalise: fn(&Value, &Value) -> Value) -> Self {
        Self { attribute: self.attribute.normalised(normalise), ..self }
    }

    pub fn one_of(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    /// Its key in the server's `attributes`, if that is where it is.
    fn entry(&self) -> Option<&str> {
        self.at.strip_prefix("attributes/")
    }

    fn read(&self, object: &Json, known: &Value) -> Value {
        let json = self.keys().fold(object, |json, key| &json[key]);
        let value = known.get(&self.attribute.name);
        let is_missing =
            if matches!(self.codec, Codec::Local) { value.is_null() || value.is_unknown() } else { json.is_null() };
        match self.attribute.presence {
            Presence::Defaulted(default) if is_missing => default(known),
            _ if is_missing && matches!(self.codec, Codec::Local) => Value::null(self.attribute.ty.clone()),
            _ => self.codec.read(json, value, &self.attribute.ty),
        }
    }

    fn write(&self, value: &Value, old: &Value, object: &mut Json) {
        let json = self.keys().fold(object, slot);
        self.codec.write(value, old, json);
        // These two maps hold only strings, and null takes an entry out.
        if self.entry().is_some() || self.at.starts_with("config/") {
            *json = match json.take() {
                _ if value.is_null() => Json::Null,
                text @ Json::String(_) => text,
                other => other.to_string().into(),
            };
        }
    }

    fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.at.split('/').filter(|key| !key.is_empty())
    }

    /// What is wrong with a known value.
    fn problem(&self, value: &Value, siblings: &[Field]) -> Option<String> {
        let text = value.as_str();
        let is_small = |number: &Number| number.as_i64().is_some_and(|it| i32::try_from(it).is_ok());
        match &self.codec {
            _ if value.parts().any(Value::is_null) => Some("must not hold null".into()),
            _ if text == Some("") && matches!(self.attribute.presence, Presence::Required) => {
                Some("must not be empty".into())
            }
            _ if !self.choices.is_empty() && text.is_some_and(|text| !self.choices.contains(&text)) => {
                Some(format!("must be one of {:?}", self.choices))
            }
            Codec::Duration if text.is_some_and(|text| duration::parse(text).is_none()) => {
                Some("must be a duration in whole seconds, such as \"1h30m\"".into())
            }
            Codec::Number if !value.as_number().is_none_or(is_small) => Some("must be a 32-bit whole number".into()),
            Codec::Entries => siblings.iter().find_map(|other| {
                let key = other.entry().filter(|key| value.as_entries().is_some_and(|it| it.get(key).is_some()))?;
                Some(format!("must not hold {key:?}, which {} sets", other.attribute.name))
            }),
            _ => None,
        }
    }
}

/// The entry at `key`, made if need be, whatever the server had in the place of the object.
pub fn slot<'a>(object: &'a mut Json, key: &str) -> &'a mut Json {
    if !object.is_object() {
        *object = json!({});
    }
    &mut object[key]
}

pub fn schema(fields: &[Field]) -> BlockSchema {
    fields.iter().fold(BlockSchema::default(), |mut schema, field| {
        let least = usize::from(matches!(field.attribute.presence, Presence::Required));
        let nested = |inner| NestedBlock::new(field.attribute.name.clone(), Nesting::Set, self::schema(inner));
        match &field.codec {
            Codec::Block(inner) => schema.blocks.push(nested(inner).at_most(1)),
            Codec::Blocks(inner) => schema.blocks.push(nested(inner).at_least(least)),
            _ => schema.attributes.push(field.attribute.clone()),
        }
        schema
    })
}

/// Marks the provider's attributes and blocks that trueup lacks, given with spaces between them.
pub fn lacking(schema: BlockSchema, names: &'static str) -> BlockSchema {
    names
        .split(' ')
        .fold(schema, |schema, name| schema.without(name, "trueup leaves this setting as the server has it."))
}

/// `known` supplies what the server does not show.
pub fn decode(fields: &[Field], object: &Json, known: &Value) -> Value {
    Value::object(fields.iter().map(|field| (field.attribute.name.clone(), field.read(object, known))))
}

/// Writes into `object` whatever `planned` has other than `current`, which is null for a new object.
pub fn encode(fields: &[Field], planned: &Value, current: &Value, object: &mut Json) {
    for field in fields.iter().filter(|it| !it.attribute.is_server_owned() && !matches!(it.codec, Codec::Local)) {
        let value = planned.get(&field.attribute.name);
        let old = current.get(&field.attribute.name);
        let stays_empty = value.is_null() && old.as_str().is_none_or(str::is_empty) && old.parts().next().is_none();
        let stays = value == old || (stays_empty && old.as_number().is_none_or(|number| number.is_zero()));
        if !value.is_unknown() && !stays {
            field.write(value, old, object);
        }
    }
}

/// `planned` with all that `arguments` omit as `live` has it, or unknown while the object is not there.
pub fn keep_omitted(fields: &[Field], planned: &Value, arguments: &Value, live: Option<&Value>) -> Value {
    let omitted = fields.iter().filter(|field| {
        let written = arguments.get(&field.attribute.name);
        match field.codec {
            Codec::Local => false,
            Codec::Block(_) | Codec::Blocks(_) => written.length() == Some(0),
            _ => written.is_null(),
        }
    });
    omitted.fold(planned.clone(), |planned, Field { attribute, .. }| {
        let kept = live.map_or_else(|| Value::unknown(attribute.ty.clone()), |live| live.get(&attribute.name).clone());
        planned.with(&attribute.name, kept.sensitive_if(attribute.sensitive))
    })
}

/// `imported` with those entries of a shared map that `arguments` names, if it names any.
pub fn claim(fields: &[Field], imported: &Value, arguments: &Value) -> Option<Value> {
    let name = &fields.iter().find(|field| matches!(field.codec, Codec::Entries))?.attribute.name;
    let named = arguments.get(name).as_entries()?.iter().map(|(key, _)| (key.clone(), "claimed".into()));
    Some(imported.with(name, Value::map(Type::String, named)))
}

/// Refuses what the server would refuse less clearly, or quietly change.
pub fn check(fields: &[Field], arguments: &Value) -> Outcome<()> {
    fields.iter().try_for_each(|field| {
        let (name, value) = (&field.attribute.name, arguments.get(&field.attribute.name));
        match &field.codec {
            Codec::Block(inner) | Codec::Blocks(inner) => (value.items().iter())
                .try_for_each(|body| check(inner, body))
                .map_err(|error| error.at(Path::ROOT.attribute(name.clone()))),
            _ => field.problem(value, fields).map_or(Ok(()), |problem| Err(invalid(name, &problem))),
        }
    })
}

pub fn invalid(attribute: &str, problem: &str) -> BackendError {
    BackendError::rejected(format!("{attribute} {problem}.")).at(Path::ROOT.attribute(attribute))
}
