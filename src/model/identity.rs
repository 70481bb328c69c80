//! Resource identity: the attributes by which a provider tells the objects of one type apart.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Quoted, Str, UniqueKey, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceIdentity {
    /// The version of its layout, which a provider counts apart from that of the object's attributes.
    pub version: u64,
    pub attributes: Value,
}

/// How an `import` block names an object.
#[derive(Clone, Debug, PartialEq)]
pub enum ImportTarget {
    Id(Str),
    /// The attributes of its resource identity. The optional ones may be left out.
    Identity(Value),
}

impl UniqueKey {
    /// The key that stands for a resource identity. A part that is null or empty says nothing, and is left out.
    pub fn of_identity(type_name: &str, identity: &Value) -> Self {
        let given = identity.entries().iter().filter(|(_, part)| !part.is_null() && part.as_str() != Some(""));
        let parts = given.map(|(name, part)| match part.as_str() {
            Some(text) => format!("{name}={text}").into(),
            None => format!("{name}={}", part.revealed()).into(),
        });
        Self { kind: type_name.into(), parts: parts.collect() }
    }
}

impl ImportTarget {
    /// The id, or the identity's parts as `NAME=VALUE,NAME=VALUE`.
    pub fn text(&self) -> Str {
        match self {
            Self::Id(id) => id.clone(),
            Self::Identity(identity) => UniqueKey::of_identity("", identity).parts.join(",").into(),
        }
    }
}

impl fmt::Display for ImportTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {}", if matches!(self, Self::Id(_)) { "id" } else { "identity" }, Quoted(&self.text()))
    }
}
