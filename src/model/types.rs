//! Terraform's types, as cty defines them.

use std::collections::BTreeMap;
use std::fmt;
use std::mem::discriminant;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Str;

/// The type of a [`Value`](super::Value), as in Terraform.
#[derive(Clone, Debug, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(clippy::derived_hash_with_manual_eq, reason = "equality only adds a shortcut")]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// cty's `DynamicPseudoType`: `any` in a type constraint, and the type of a bare `null`.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<BTreeMap<Str, Type>>),
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }

    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        Self::Object(Arc::new(attributes.into_iter().map(|(name, ty)| (name.into(), ty)).collect()))
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    /// The types directly inside it: of its elements, its items or its attributes.
    pub fn parts(&self) -> impl Iterator<Item = &Type> {
        let (items, attributes) = match self {
            Self::Tuple(items) => (&items[..], None),
            Self::Object(attributes) => (&[][..], Some(attributes.values())),
            _ => (self.element().map_or(&[][..], std::slice::from_ref), None),
        };
        items.iter().chain(attributes.into_iter().flatten())
    }

    /// Whether it or any type inside it is `Dynamic`.
    pub fn has_dynamic(&self) -> bool {
        *self == Self::Dynamic || self.parts().any(Self::has_dynamic)
    }

    /// Whether the two can turn out to be the same type once each `Dynamic` in them is resolved.
    pub fn may_equal(&self, other: &Type) -> bool {
        let same_shape = match (self, other) {
            (Self::Dynamic, _) | (_, Self::Dynamic) => return true,
            (Self::Tuple(a), Self::Tuple(b)) => a.len() == b.len(),
            (Self::Object(a), Self::Object(b)) => a.keys().eq(b.keys()),
            _ => discriminant(self) == discriminant(other),
        };
        same_shape && self.parts().zip(other.parts()).all(|(a, b)| a.may_equal(b))
    }
}

/// Shared types are equal without a walk. `Arc` sees to that itself, except around a slice.
impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) | (Self::Set(a), Self::Set(b)) | (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            _ => discriminant(self) == discriminant(other),
        }
    }
}

/// The name that messages use, such as "list of string".
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dynamic => f.write_str("any type"),
            Self::Bool => f.write_str("bool"),
            Self::Number => f.write_str("number"),
            Self::String => f.write_str("string"),
            Self::List(element) => write!(f, "list of {element}"),
            Self::Set(element) => write!(f, "set of {element}"),
            Self::Map(element) => write!(f, "map of {element}"),
            Self::Tuple(_) => f.write_str("tuple"),
            Self::Object(_) => f.write_str("object"),
        }
    }
}
