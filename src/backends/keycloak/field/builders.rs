//! Declares fields, and derives the schema from them.

use super::codec::{Codec, Field, Switch};
use super::duration::parse_duration;
use crate::model::{Attribute, BlockSchema, NestedBlock, Nesting, Presence, Type, Value};

/// An optional attribute.
pub fn field(name: &'static str, ty: Type, at: &'static str, codec: Codec) -> Field {
    Field {
        attribute: Attribute::optional(name, ty),
        at,
        codec,
        choices: &[],
        excluded: &[],
        is_on_demand: false,
        is_shareable: false,
        is_blank_if_absent: false,
        since: None,
    }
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
    field(name, Type::Bool, at, Codec::Flag).defaulted(|_| false.into())
}

pub fn number(name: &'static str, at: &'static str) -> Field {
    field(name, Type::Number, at, Codec::Number).normalised(|it, _| if it.is_null() { 0.into() } else { it.clone() })
}

pub fn duration(name: &'static str, at: &'static str) -> Field {
    let in_seconds = |it: &Value, _: &Value| it.as_str().and_then(parse_duration).map_or(it.clone(), Value::from);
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

/// A block that only groups some of the object's settings. The positions of `fields` start at the top of the JSON.
pub fn section(name: &'static str, switch: Switch, fields: Vec<Field>) -> Field {
    field(name, Type::list(schema(&fields).ty()), "", Codec::Section(fields, switch))
}

pub fn id(at: &'static str) -> Field {
    text("id", at).server_owned()
}

/// The realm, client or other parent that an object is in.
pub fn parent(name: &'static str) -> Field {
    Field { codec: Codec::Local, ..text(name, "") }.replaces()
}

/// An attribute that the server does not store.
pub fn local(name: &'static str, ty: Type) -> Field {
    field(name, ty, "", Codec::Local)
}

/// A flag that only says how trueup treats the object.
pub fn local_flag(name: &'static str) -> Field {
    Field { codec: Codec::Local, ..flag(name, "") }
}

impl Field {
    pub fn required(self) -> Self {
        self.presence(Presence::Required)
    }

    pub fn defaulted(self, default: fn(&Value) -> Value) -> Self {
        self.presence(Presence::Defaulted(default))
    }

    pub fn true_by_default(self) -> Self {
        self.defaulted(|_| true.into())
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

    pub fn write_only(self) -> Self {
        Self { attribute: self.attribute.write_only(), ..self }
    }

    pub fn excludes(self, excluded: &'static [&'static str]) -> Self {
        Self { excluded, ..self }
    }

    pub fn on_demand(self) -> Self {
        Self { is_on_demand: true, ..self.shareable() }
    }

    pub fn shareable(self) -> Self {
        Self { is_shareable: true, ..self }
    }

    pub fn blank_if_absent(self) -> Self {
        Self { is_blank_if_absent: true, ..self }
    }

    pub fn since(self, major: u32, minor: u32) -> Self {
        Self { since: Some([major, minor]), ..self }
    }

    /// Makes a section a set, as a few of the provider's blocks are.
    pub fn in_a_set(self) -> Self {
        let ty = Type::set(self.attribute.ty.element().cloned().unwrap_or(Type::Dynamic));
        Self { attribute: Attribute { ty, ..self.attribute }, ..self }
    }

    pub fn one_of(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }
}

pub fn schema(fields: &[Field]) -> BlockSchema {
    fields.iter().fold(BlockSchema::default(), |mut schema, field| {
        let least = usize::from(matches!(field.attribute.presence, Presence::Required));
        let nesting = if matches!(field.attribute.ty, Type::List(_)) { Nesting::List } else { Nesting::Set };
        let nested = |inner| NestedBlock {
            unmanaged_when_omitted: matches!(field.attribute.presence, Presence::UnmanagedWhenOmitted),
            ..NestedBlock::new(field.attribute.name.clone(), nesting, self::schema(inner))
        };
        match &field.codec {
            Codec::Block(inner) | Codec::Section(inner, _) => schema.blocks.push(nested(inner).at_most(1)),
            Codec::Blocks(inner) => schema.blocks.push(nested(inner).at_least(least)),
            _ => schema.attributes.push(field.attribute.clone()),
        }
        schema
    })
}
