//! The kinds of values, and sets of them.

use std::fmt;

use super::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kinds(u8);

/// The names that `type_name` gives, in the order of the kinds' bits.
const NAMES: [&str; 7] = ["null", "boolean", "number", "string", "array", "object", "set"];

impl Kinds {
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(1 << 1);
    pub const NUMBER: Self = Self(1 << 2);
    pub const STRING: Self = Self(1 << 3);
    pub const ARRAY: Self = Self(1 << 4);
    pub const OBJECT: Self = Self(1 << 5);
    pub const SET: Self = Self(1 << 6);
    pub const COLLECTION: Self = Self::ARRAY.or(Self::OBJECT).or(Self::SET);
    pub const ANY: Self = Self((1 << NAMES.len()) - 1);

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
            Value::Set(_) => Self::SET,
        }
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = NAMES.iter().enumerate().filter(|(bit, _)| self.0 & 1 << bit != 0);
        f.write_str(&Vec::from_iter(names.map(|(_, name)| *name)).join(" or "))
    }
}
