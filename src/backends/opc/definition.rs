//! How a type is described, and how its attributes map to the service's objects.

use serde_json::Value as Json;

use super::client::Body;
use super::formats::Format;
use super::names::{FullName, Owner};
use crate::backends::toolkit::{id_attribute, invalid};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{
    Attribute, BlockSchema, Object, Path, Presence, Reference, ReferenceKind, ResourceSchema, Type, UniqueKey, Value,
    tfstate,
};

pub struct Definition {
    pub type_name: &'static str,
    /// The service's own word for the type.
    pub kind: &'static str,
    /// The path of its collection in the API.
    pub root: &'static str,
    pub fields: &'static [Field],
    pub keys: fn(&Value) -> Vec<UniqueKey>,
    pub references: fn(&Value) -> Vec<Reference>,
    pub creation: Creation,
    pub data_loss: Option<&'static str>,
}

/// What a POST does beyond, or short of, making the object.
#[derive(Clone, Copy, PartialEq)]
pub enum Creation {
    Plain,
    /// It adds to an object that exists, and does not refuse.
    Appends,
    /// It does not store all of these attributes, so a PUT has to follow.
    NeedsUpdate(&'static [&'static str]),
}

pub struct Field {
    attribute: &'static str,
    api_name: &'static str,
    format: Format,
    presence: Presence,
    replaces: bool,
}

impl Field {
    pub const fn new(attribute: &'static str, api_name: &'static str, format: Format, presence: Presence) -> Self {
        Self { attribute, api_name, format, presence, replaces: false }
    }

    pub const fn replaces(self) -> Self {
        Self { replaces: true, ..self }
    }

    fn declaration(&self) -> Attribute {
        let plain = Attribute::new(self.attribute, self.format.ty(), self.presence.clone());
        Attribute { replaces: self.replaces, normalise: self.format.normaliser(), ..plain }
    }

    /// The service says "nothing" by leaving a field out, by null, or by an empty string.
    fn read(&self, Body(body): &Body) -> Result<Value, BackendError> {
        let json = body.get(self.api_name).filter(|json| **json != "").unwrap_or(&Json::Null);
        match self.presence {
            Presence::Defaulted(default) if json.is_null() => Ok(default(&Value::NULL)),
            _ => tfstate::decode(json, &self.format.ty()).map_err(|_| unreadable(self.api_name)),
        }
    }
}

impl Definition {
    pub fn schema(&self) -> ResourceSchema {
        let own = [
            id_attribute(),
            Attribute::required("name", Type::String).replaces().described("Short or full. It reads as the full name."),
        ];
        let block = BlockSchema::new(own.into_iter().chain(self.fields.iter().map(Field::declaration)));
        ResourceSchema {
            detach,
            set_after_create: if let Creation::NeedsUpdate(attributes) = self.creation { attributes } else { &[] },
            data_loss: self.data_loss,
            ..ResourceSchema::new(self.type_name, block).with_keys(self.keys).with_references(self.references)
        }
    }

    pub fn keys_of(&self, attributes: &Value) -> Vec<UniqueKey> {
        Vec::from_iter(Format::Name(self.kind).target(attributes.get("name")))
    }

    pub fn references_of(&self, attributes: &Value) -> Vec<Reference> {
        let reference = |field: &Field| {
            let target = field.format.target(attributes.get(field.attribute))?;
            Some(Reference { target, path: Path::ROOT.attribute(field.attribute), kind: ReferenceKind::Blocking })
        };
        self.fields.iter().filter_map(reference).collect()
    }

    /// Checks `proposed`, and writes every name in full. A short `name` keeps the tracked object's owner, or else
    /// gets the user. A short reference gets the object's owner, so that no plan depends on who makes it.
    pub fn resolve(&self, proposed: &Value, tracked: Option<FullName>, user: &Owner) -> Result<Value, BackendError> {
        let (mut resolved, written) = (proposed.clone(), proposed.get("name"));
        let mut owner = None;
        if let Some(text) = written.as_str() {
            let name = tracked.filter(|tracked| tracked.short == text).map_or_else(|| user.resolve(text), Ok);
            let name = name.map_err(|error| invalid("name", error))?;
            if name.owner.is_oracle() {
                return Err(invalid(
                    "name",
                    "is that of a predefined object, which can be referred to but not managed",
                ));
            }
            let full = Value::from(name.to_string()).sensitive_if(written.is_hidden());
            (resolved, owner) = (resolved.with("name", full.clone()).with("id", full), Some(name.owner));
        }
        for field in self.fields {
            let value = match proposed.get(field.attribute) {
                value if value.is_null() || value.has_unknown() => continue,
                value if owner.is_none() && field.format.is_a_name() => {
                    Value::unknown(Type::String).sensitive_if(value.is_hidden())
                }
                value => (field.format.resolve(value, owner.as_ref().unwrap_or(user)))
                    .map_err(|problem| invalid(field.attribute, problem))?,
            };
            resolved = resolved.with(field.attribute, value);
        }
        let protocol = proposed.get("protocol").as_str().map(str::to_lowercase);
        if matches!(protocol.as_deref(), Some("tcp" | "udp")) && proposed.get("dport").is_null() {
            return Err(invalid("protocol", "tcp or udp needs a dport"));
        }
        Ok(resolved)
    }

    /// The whole object, as a PUT needs it too.
    pub fn body(&self, name: &FullName, planned: &Value) -> Body {
        let sent = self.fields.iter().filter(|field| !matches!(field.presence, Presence::ServerOwned));
        let values = sent.map(|field| match (field.format, planned.get(field.attribute).revealed().to_json()) {
            (Format::PublicKey, Json::String(key)) => (field.api_name.to_owned(), key.trim().into()),
            (Format::Word(_) | Format::Protocol, Json::String(word)) => {
                (field.api_name.to_owned(), word.to_lowercase().into())
            }
            (_, json) => (field.api_name.to_owned(), json),
        });
        Body(values.filter(|(_, json)| !json.is_null()).chain([("name".into(), name.to_string().into())]).collect())
    }

    /// Converts an answer, which has to be the object that was asked for.
    pub fn object(&self, name: &FullName, body: &Body) -> Result<Object, BackendError> {
        let id = name.to_string();
        if body.name() != Some(&id) {
            return Err(unreadable("name"));
        }
        let mut attributes = vec![("id", id.as_str().into()), ("name", id.as_str().into())];
        for field in self.fields {
            attributes.push((field.attribute, field.read(body)?));
        }
        Ok(Object::new(id.into(), Value::object(attributes), 0))
    }
}

/// A network's exchange is the only reference that can be left empty.
fn detach(attributes: &Value, _: &UniqueKey) -> Option<Value> {
    const EXCHANGE: &str = "ip_network_exchange";
    attributes.get(EXCHANGE).as_str().map(|_| attributes.with(EXCHANGE, Value::null(Type::String)))
}

/// The outcome is unknown because the answer may be to a write, which has then taken effect.
fn unreadable(field: &str) -> BackendError {
    BackendError::new(ErrorClass::OutcomeUnknown, format!("the service's answer has an unexpected \"{field}\""))
}
