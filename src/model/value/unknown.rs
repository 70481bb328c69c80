//! What is known of unknown values, and the comparisons that it can settle.

use std::sync::Arc;

use unicode_segmentation::UnicodeSegmentation;

use super::representation::composed;
use super::{Data, Unknown, Value};
use crate::model::Type;

impl Value {
    /// An unknown string, never null, that starts with `prefix`, as `"web-${unknown}"` does.
    pub fn unknown_starting_with(prefix: &str) -> Self {
        let prefix = composed(prefix[..prefix.floor_char_boundary(128)].into());
        // What follows may combine with the last character, unless that is a common separator.
        let last = prefix.graphemes(true).next_back().unwrap_or_default();
        let is_separator = last.len() == 1 && "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(last);
        let certain = if is_separator { &prefix } else { &prefix[..prefix.len() - last.len()] };
        let prefix = Some(Arc::new(certain.into()));
        Self::new(Data::Unknown(Unknown { ty: Type::String, prefix }))
    }

    /// Records that an unknown value of a decided type will not be null. Others stay as they are.
    pub fn not_null(self) -> Self {
        self.not_null_if(true)
    }

    pub fn not_null_if(mut self, condition: bool) -> Self {
        if let Data::Unknown(unknown) = &mut self.data
            && condition
            && unknown.ty != Type::Dynamic
        {
            unknown.prefix.get_or_insert_default();
        }
        self
    }

    /// Whether it is not null now and will not turn out to be.
    pub fn is_never_null(&self) -> bool {
        match &self.data {
            Data::Unknown(unknown) => unknown.prefix.is_some(),
            _ => !self.is_null(),
        }
    }

    /// All of a known string, or what an unknown one is certain to start with.
    pub fn known_prefix(&self) -> &str {
        match &self.data {
            Data::Unknown(Unknown { prefix: Some(prefix), .. }) => prefix,
            _ => self.as_str().unwrap_or_default(),
        }
    }

    /// How many parts a collection has, if that is certain. Unknowns in a set may turn out equal.
    pub fn length(&self) -> Option<usize> {
        match &self.data {
            Data::Set(items) if items.len() > 1 && self.has_unknown() => None,
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => Some(items.len()),
            Data::Map(entries) | Data::Object(entries) => Some(entries.len()),
            Data::Unknown(Unknown { ty: Type::Tuple(items), .. }) => Some(items.len()),
            Data::Unknown(Unknown { ty: Type::Object(attributes), .. }) => Some(attributes.len()),
            _ => None,
        }
    }

    /// The language's `==`. Values of different types are never equal, but all nulls are.
    pub fn equals(&self, other: &Value) -> Value {
        let mark = self.strongest_mark().max(other.strongest_mark());
        let unknown = || Value::unknown(Type::Bool).not_null();
        self.known_to_equal(other).map_or_else(unknown, Value::from).marked(mark)
    }

    /// Whether the two are equal, if that is certain already.
    pub fn known_to_equal(&self, other: &Value) -> Option<bool> {
        match (&self.data, &other.data) {
            (Data::Null(_), Data::Null(_)) => Some(true),
            (Data::Null(_), _) => other.is_never_null().then_some(false),
            (_, Data::Null(_)) => self.is_never_null().then_some(false),
            (Data::Unknown(_), Data::Unknown(_)) => None,
            (Data::Unknown(_), _) => other.known_to_equal(self),
            (_, Data::Unknown(unknown)) => {
                let possible =
                    self.ty().may_equal(&unknown.ty) && self.known_prefix().starts_with(other.known_prefix());
                (!possible).then_some(false)
            }
            _ if !self.has_unknown() && !other.has_unknown() => Some(self == other && self.ty() == other.ty()),
            _ => self.parts_known_to_equal(other),
        }
    }

    fn parts_known_to_equal(&self, other: &Value) -> Option<bool> {
        let (own_type, other_type) = (self.ty(), other.ty());
        if !own_type.may_equal(&other_type) {
            return Some(false);
        }
        if own_type.has_dynamic() || other_type.has_dynamic() || matches!(own_type, Type::Set(_)) {
            return None;
        }
        let same_keys = self.entries().iter().zip(other.entries()).all(|(a, b)| a.0 == b.0);
        if self.length() != other.length() || !same_keys {
            return Some(false);
        }
        let mut answers = self.parts().zip(other.parts()).map(|(a, b)| a.known_to_equal(b));
        answers.find(|answer| *answer != Some(true)).unwrap_or(Some(true))
    }
}
