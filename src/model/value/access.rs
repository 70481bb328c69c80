//! Reads a value and its parts.

use super::{Data, Entries, Items, Unknown, Value};
use crate::model::{Number, Path, PathStep, Str, Type};

impl Value {
    /// The limit on [`Value::size`].
    pub const MAX_SIZE: u64 = 256 << 20;

    /// The limit on [`Value::depth`].
    pub const MAX_DEPTH: u32 = 100;

    pub fn data(&self) -> &Data {
        &self.data
    }

    pub fn ty(&self) -> Type {
        match &self.data {
            Data::Null(ty) | Data::Unknown(Unknown { ty, .. }) => ty.clone(),
            Data::Bool(_) => Type::Bool,
            Data::Number(_) => Type::Number,
            Data::String(_) => Type::String,
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.ty(),
            Data::Map(entries) | Data::Object(entries) => entries.ty(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// Whether this value itself is unknown; its parts may still be when it is not.
    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    /// Whether this value or any part of it is unknown. Constant time.
    pub fn has_unknown(&self) -> bool {
        self.summary().unknown
    }

    /// Roughly the bytes that it would take when written out, with shared parts counted each time. Constant time.
    pub fn size(&self) -> u64 {
        self.summary().size
    }

    /// How many collections deep it goes. Constant time.
    pub fn depth(&self) -> u32 {
        self.summary().depth
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.data {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::String(text) => Some(text),
            _ => None,
        }
    }

    /// The text of a string, shared, for a caller that keeps it.
    pub fn as_text(&self) -> Option<Str> {
        match &self.data {
            Data::String(text) => Some(text.clone()),
            _ => None,
        }
    }

    /// The items of a list, set or tuple.
    pub fn as_items(&self) -> Option<&Items> {
        match &self.data {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a map or object.
    pub fn as_entries(&self) -> Option<&Entries> {
        match &self.data {
            Data::Map(entries) | Data::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// The items of a list, set or tuple; none for any other value.
    pub fn items(&self) -> &[Value] {
        self.as_items().map_or(&[], |items| items)
    }

    /// The entries of a map or object by key; none for any other value.
    pub fn entries(&self) -> &[(Str, Value)] {
        self.as_entries().map_or(&[], |entries| entries)
    }

    /// An attribute or map entry: null where there is none, unknown where this value is.
    pub fn get(&self, name: &str) -> &Value {
        self.as_entries().and_then(|entries| entries.get(name)).unwrap_or_else(|| self.missing_part())
    }

    /// An item: null where there is none, unknown where this value is.
    pub fn item(&self, index: usize) -> &Value {
        self.items().get(index).unwrap_or_else(|| self.missing_part())
    }

    /// The part at `path`: null where there is none, unknown where an enclosing value is.
    pub fn at(&self, path: &Path) -> &Value {
        path.steps().iter().fold(self, |value, step| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => value.get(name),
            PathStep::Index(index) => value.item(*index),
        })
    }

    /// As [`Self::at`], with the marks of the values around it.
    pub fn hidden_part(&self, path: &Path) -> Value {
        path.steps()
            .iter()
            .fold(self.clone(), |value, step| value.at(&Path::ROOT.then(step.clone())).clone().marked(value.mark()))
    }

    fn missing_part(&self) -> &'static Value {
        static NULL: Value = Value::NULL;
        static UNKNOWN: Value = Value::UNKNOWN;
        if self.is_unknown() { &UNKNOWN } else { &NULL }
    }

    /// The direct parts of a collection of any kind.
    pub fn parts(&self) -> impl Iterator<Item = &Value> {
        self.items().iter().chain(self.entries().iter().map(|(_, value)| value))
    }

    pub(super) fn element_type(&self) -> Type {
        self.ty().element().cloned().unwrap_or(Type::Dynamic)
    }
}
