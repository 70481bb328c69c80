//! The stored form of a value. It keeps types and marks, and holds secrets in the clear, but nothing ephemeral.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Data, Mark, Value};
use crate::model::{Number, Str, Type};

#[derive(Serialize, Deserialize)]
enum Stored<'a> {
    #[serde(rename = "0")]
    Null(Type),
    #[serde(rename = "?")]
    Unknown(Type),
    #[serde(rename = "b")]
    Bool(bool),
    #[serde(rename = "n")]
    Number(Number),
    #[serde(rename = "s")]
    String(Str),
    #[serde(rename = "l")]
    List(Type, Cow<'a, [Value]>),
    #[serde(rename = "e")]
    Set(Type, Cow<'a, [Value]>),
    #[serde(rename = "t")]
    Tuple(Cow<'a, [Value]>),
    #[serde(rename = "m")]
    Map(Type, Cow<'a, [(Str, Value)]>),
    #[serde(rename = "o")]
    Object(Cow<'a, [(Str, Value)]>),
    #[serde(rename = "!")]
    Sensitive(Value),
    #[serde(rename = "*")]
    Masked(Value),
    #[serde(rename = "~")]
    Ephemeral(Type),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match &self.data {
            _ if self.mark == Mark::Ephemeral => Stored::Ephemeral(self.ty()),
            _ if self.mark == Mark::Sensitive => Stored::Sensitive(self.clone().unmarked()),
            _ if self.mark == Mark::Masked => Stored::Masked(self.clone().unmarked()),
            Data::Null(ty) => Stored::Null(ty.clone()),
            Data::Unknown(_) => Stored::Unknown(self.ty()),
            Data::Bool(value) => Stored::Bool(*value),
            Data::Number(number) => Stored::Number(number.clone()),
            Data::String(text) => Stored::String(text.clone()),
            Data::List(items) => Stored::List(self.element_type(), Cow::Borrowed(items)),
            Data::Set(items) => Stored::Set(self.element_type(), Cow::Borrowed(items)),
            Data::Tuple(items) => Stored::Tuple(Cow::Borrowed(items)),
            Data::Map(entries) => Stored::Map(self.element_type(), Cow::Borrowed(entries)),
            Data::Object(entries) => Stored::Object(Cow::Borrowed(entries)),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Null(ty) => Value::null(interned(ty)),
            Stored::Unknown(ty) => Value::unknown(interned(ty)),
            Stored::Bool(value) => value.into(),
            Stored::Number(number) => number.into(),
            Stored::String(text) => Value::string(text),
            Stored::List(element, items) => Value::list(interned(element), items.into_owned()),
            Stored::Set(element, items) => Value::set(interned(element), items.into_owned()),
            Stored::Tuple(items) => Value::tuple(items.into_owned()),
            Stored::Map(element, entries) => Value::map(interned(element), entries.into_owned()),
            Stored::Object(entries) => Value::object(entries.into_owned()),
            Stored::Sensitive(value) => value.sensitive(),
            Stored::Ephemeral(ty) => Value::unknown(ty).marked(Mark::Ephemeral),
            Stored::Masked(value) => value.marked(Mark::Masked),
        })
    }
}

/// A shared copy of `ty`. Thousands of stored objects spell out the same few types, and separate copies would take more
/// memory than their values.
fn interned(ty: Type) -> Type {
    const MAX_INTERNED: usize = 256;
    thread_local!(static SEEN: RefCell<HashSet<Type>> = RefCell::default());
    if ty.parts().next().is_none() {
        return ty;
    }
    SEEN.with_borrow_mut(|seen| {
        seen.get(&ty).cloned().unwrap_or_else(|| {
            if seen.len() == MAX_INTERNED {
                seen.clear();
            }
            seen.insert(ty.clone());
            ty
        })
    })
}
