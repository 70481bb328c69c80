//! Converts between attributes and the server's JSON.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::duration::{format_duration, parse_duration};
use crate::backends::keycloak::client::{items, string};
use crate::model::{Attribute, Presence, Type, Value};

/// What the server shows in place of a secret that the caller may not see.
const MASK: &str = "**********";

/// An attribute, and where and how the JSON has it.
#[derive(Clone)]
pub struct Field {
    pub attribute: Attribute,
    /// The keys that lead to it from the top of the JSON, joined by `/`.
    pub(super) at: &'static str,
    pub(super) codec: Codec,
    pub(super) choices: &'static [&'static str],
    /// The arguments that cannot be set together with it.
    pub(super) excluded: &'static [&'static str],
    /// It is read and written only for the objects that use it. See `on_demand`.
    pub(super) is_on_demand: bool,
    /// A document may set its entry through the map of [`Codec::Entries`] instead.
    pub(super) is_shareable: bool,
    /// Where the JSON lacks it, the server acts as if it were empty or false, and not as if it had its default.
    pub(super) is_blank_if_absent: bool,
    /// The first version of the server that has it. Older ones refuse a request that names it.
    pub since: Option<[u32; 2]>,
}

/// How the JSON says whether the settings of a [`Codec::Section`] are in force.
#[derive(Clone, Copy)]
pub enum Switch {
    Always,
    /// The key of a boolean.
    Flag(&'static str),
    Custom {
        /// It also gets the block's body as it was last planned or stored.
        is_on: fn(&Json, &Value) -> bool,
        turn: fn(bool, &mut Json),
    },
}

impl Switch {
    fn is_on(self, object: &Json, known: &Value) -> bool {
        match self {
            Self::Always => true,
            Self::Flag(key) => object[key] == true,
            Self::Custom { is_on, .. } => is_on(object, known),
        }
    }

    fn turn(self, is_on: bool, object: &mut Json) {
        match self {
            Self::Always => {}
            Self::Flag(key) => *slot(object, key) = is_on.into(),
            Self::Custom { turn, .. } => turn(is_on, object),
        }
    }
}

#[derive(Clone)]
pub enum Codec {
    /// The attribute is not in the JSON: it is only for trueup, or it only says where the object is.
    Local,
    Text,
    Flag,
    Number,
    Duration,
    Texts,
    /// A set, as one string with `##` between its elements.
    Joined,
    /// A set of names, each as `{"name": …}`.
    Names,
    /// A set of other objects, each by its id or its name. The server shows both.
    References,
    /// A map of lists, each written as one string with this between its values.
    Lists(&'static str),
    /// Some entries of a map whose others belong to the server or to other attributes.
    Entries,
    /// The server would take no notice of it, so it is only stored. The text says what to use instead.
    Ineffective(&'static str),
    /// A block that appears at most once, and whose fields lie among the object's other settings.
    Section(Vec<Field>, Switch),
    /// A block that appears at most once, and is an object of its own in the JSON.
    Block(Vec<Field>),
    Blocks(Vec<Field>),
    Custom {
        read: fn(&Json) -> Value,
        write: fn(&Value, &mut Json),
    },
}

impl Codec {
    pub(super) fn is_local(&self) -> bool {
        matches!(self, Self::Local | Self::Ineffective(_))
    }

    /// The fields inside it, if it is a block.
    pub(super) fn inner(&self) -> Option<&[Field]> {
        match self {
            Self::Section(fields, _) | Self::Block(fields) | Self::Blocks(fields) => Some(fields),
            _ => None,
        }
    }

    /// `known` is the attribute as it was last planned or stored.
    fn read(&self, json: &Json, known: &Value, ty: &Type) -> Value {
        let texts = |texts: Vec<&str>| Value::set(Type::String, texts.into_iter().map(Value::from));
        let number = || json.as_i64().or_else(|| string(json).parse().ok()).unwrap_or_default();
        let body = || ty.element().cloned().unwrap_or(Type::Dynamic);
        match self {
            Self::Local | Self::Ineffective(_) => known.clone(),
            Self::Text if json == MASK => known.as_str().unwrap_or_default().into(),
            Self::Text => string(json).into(),
            Self::Flag => (json == true || json == "true").into(),
            Self::Number => number().into(),
            Self::Duration => format_duration(number()).into(),
            Self::Texts => texts(items(json).iter().map(string).collect()),
            Self::Joined => texts(string(json).split("##").filter(|part| !part.is_empty()).collect()),
            Self::Names => texts(items(json).iter().map(|item| string(&item["name"])).collect()),
            Self::References => {
                let written: HashSet<&str> = known.items().iter().filter_map(Value::as_str).collect();
                let spelling = |link: &'_ Json| if written.contains(string(&link["name"])) { "name" } else { "id" };
                texts(items(json).iter().map(|link| string(&link[spelling(link)])).collect())
            }
            Self::Lists(separator) => {
                let joined = |values: &Json| items(values).iter().map(string).collect::<Vec<_>>().join(separator);
                let entries = json.as_object().into_iter().flatten();
                Value::map(Type::String, entries.map(|(key, values)| (key, joined(values).into())))
            }
            Self::Entries => {
                // The server drops an entry that is set to the empty string.
                let held = known.entries().iter().filter_map(|(key, value)| {
                    let text = json[key.as_str()].as_str().or(value.as_str().filter(|text| text.is_empty()))?;
                    Some((key.clone(), text.into()))
                });
                Value::map(Type::String, held)
            }
            Self::Section(fields, switch) => {
                let known = known.item(0);
                no_bodies(ty).with_items(switch.is_on(json, known).then(|| decode(fields, json, known)))
            }
            Self::Block(fields) => Value::set(body(), json.is_object().then(|| decode(fields, json, known.item(0)))),
            Self::Blocks(fields) => Value::set(body(), items(json).iter().map(|one| decode(fields, one, &Value::NULL))),
            Self::Custom { read, .. } => read(json),
        }
    }

    /// Changes `json` from `old` to `value`. Null gives what clears the attribute.
    fn write(&self, value: &Value, old: &Value, json: &mut Json) {
        let text = value.as_str().unwrap_or_default();
        let texts = || value.items().iter().filter_map(Value::as_str);
        let body = |fields: &[Field], one: &Value| {
            let mut body = json!({});
            encode(fields, one, &Value::NULL, &mut body);
            body
        };
        match self {
            Self::Local | Self::Ineffective(_) => {}
            Self::Text => *json = text.into(),
            Self::Flag => *json = (value.as_bool() == Some(true)).into(),
            Self::Number => *json = value.as_number().and_then(|number| number.as_i64()).unwrap_or_default().into(),
            Self::Duration => *json = parse_duration(text).into(),
            Self::Texts | Self::References => *json = texts().collect(),
            Self::Joined => *json = texts().collect::<Vec<_>>().join("##").into(),
            Self::Names => *json = texts().map(|name| json!({"name": name})).collect(),
            Self::Lists(separator) => {
                let split = |joined: &Value| joined.as_str().unwrap_or_default().split(separator).collect::<Json>();
                *json = value.entries().iter().map(|(key, joined)| (key.as_str(), split(joined))).collect();
            }
            Self::Entries => {
                for (key, _) in old.entries().iter().chain(value.entries()) {
                    *slot(json, key) = value.get(key).as_str().into();
                }
            }
            Self::Section(fields, switch) => {
                let new = value.items().first();
                if new.is_some() || !old.items().is_empty() {
                    let defaults = || Value::object(fields.iter().map(|it| (it.attribute.name.clone(), it.default())));
                    encode(fields, &new.cloned().unwrap_or_else(defaults), old.item(0), json);
                    switch.turn(new.is_some(), json);
                }
            }
            Self::Block(fields) => *json = value.items().first().map(|one| body(fields, one)).into(),
            Self::Blocks(fields) => *json = value.items().iter().map(|one| body(fields, one)).collect(),
            Self::Custom { write, .. } => write(value, json),
        }
    }
}

impl Field {
    /// Its key in the server's `attributes`, if that is where it is.
    pub(super) fn entry(&self) -> Option<&str> {
        self.at.strip_prefix("attributes/")
    }

    /// What it is when omitted, where that does not depend on the object.
    pub(super) fn default(&self) -> Value {
        match self.attribute.presence {
            Presence::Defaulted(default) => default(&Value::NULL),
            _ => Value::NULL,
        }
    }

    /// Whether `body` has a value for it or, if it is a block, a body.
    pub(super) fn is_set_in(&self, body: &Value) -> bool {
        let value = body.get(&self.attribute.name);
        !value.is_null() && (self.codec.inner().is_none() || value.length() != Some(0))
    }

    pub(super) fn unset(&self) -> Value {
        let ty = &self.attribute.ty;
        if self.codec.inner().is_some() { no_bodies(ty) } else { Value::null(ty.clone()) }
    }

    /// Its part of an object's JSON.
    pub fn find<'a>(&self, object: &'a Json) -> &'a Json {
        self.keys().fold(object, |json, key| &json[key])
    }

    /// It and, if it is a section, all the fields inside it.
    pub fn with_inner(&self) -> Vec<&Self> {
        let inner = if let Codec::Section(fields, _) = &self.codec { &fields[..] } else { &[] };
        [self].into_iter().chain(inner.iter().flat_map(Self::with_inner)).collect()
    }

    fn read(&self, object: &Json, known: &Value) -> Value {
        let (json, value) = (self.find(object), known.get(&self.attribute.name));
        let is_missing = if self.codec.is_local() { value.is_null() || value.is_unknown() } else { json.is_null() };
        match self.attribute.presence {
            _ if self.is_on_demand && !self.is_set_in(known) => self.unset(),
            Presence::Defaulted(default) if is_missing && !self.is_blank_if_absent => default(known),
            _ if is_missing && self.codec.is_local() => self.unset(),
            _ => self.codec.read(json, value, &self.attribute.ty),
        }
    }

    fn write(&self, value: &Value, old: &Value, object: &mut Json) {
        if self.since.is_some() && self.find(object).is_null() && *value == self.default() {
            return;
        }
        let json = self.keys().fold(object, slot);
        self.codec.write(value, old, json);
        // These maps hold only strings, and null takes an entry out.
        if ["attributes/", "config/", "smtpServer/"].iter().any(|map| self.at.starts_with(map)) {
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
}

/// `known` supplies what the server does not show.
pub fn decode(fields: &[Field], object: &Json, known: &Value) -> Value {
    Value::object(fields.iter().map(|field| (field.attribute.name.clone(), field.read(object, known))))
}

/// Writes into `object` each attribute that differs between `planned` and `current`, which is null for a new object.
pub fn encode(fields: &[Field], planned: &Value, current: &Value, object: &mut Json) {
    let mut sent = Vec::from_iter(fields.iter().filter(|it| !it.attribute.is_server_owned() && !it.codec.is_local()));
    // A key can pass from one field to another, so whatever may clear one comes first.
    sent.sort_by_key(|field| !matches!(field.codec, Codec::Entries) && field.is_set_in(planned));
    for field in sent {
        let value = planned.get(&field.attribute.name);
        if field.is_on_demand && field.codec.inner().is_none() && value.is_null() {
            continue;
        }
        let old = current.get(&field.attribute.name);
        let stays_empty = value.is_null() && old.as_str().is_none_or(str::is_empty) && old.parts().next().is_none();
        let stays = value == old || (stays_empty && old.as_number().is_none_or(|number| number.is_zero()));
        if !value.is_unknown() && !stays {
            field.write(value, old, object);
        }
    }
}

/// The value of a block of this type that is not written.
fn no_bodies(ty: &Type) -> Value {
    let body = ty.element().cloned().unwrap_or(Type::Dynamic);
    if matches!(ty, Type::Set(_)) { Value::set(body, []) } else { Value::list(body, []) }
}

/// The entry at `key`, made if need be, whatever the server had in the place of the object.
pub fn slot<'a>(object: &'a mut Json, key: &str) -> &'a mut Json {
    if !object.is_object() {
        *object = json!({});
    }
    &mut object[key]
}
