//! What a pushed state file held, kept so that the way in and back drops nothing.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::tfstate::{Instance, Resource};

/// An object in a state file's terms.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ImportedObject {
    /// Whole while the object is unread or served natively. A plugin takes over all but its identity.
    #[serde(with = "json_text")]
    pub instance: Instance,
    /// No backend has read it since the push, so this is the object, and the stored attributes only show it.
    pub is_unread: bool,
}

/// A data source's results, which only the way back needs: every plan reads them anew.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ImportedData(#[serde(with = "json_text")] pub Resource);

// Both hold secrets in the clear.
impl fmt::Debug for ImportedObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImportedObject").field("is_unread", &self.is_unread).finish_non_exhaustive()
    }
}

impl fmt::Debug for ImportedData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ImportedData").finish_non_exhaustive()
    }
}

/// JSON's numbers have any precision, which only its own text keeps.
mod json_text {
    use serde::de::DeserializeOwned;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(value: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&serde_json::to_string(value).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<T, D::Error> {
        // The parser's own message may quote a secret.
        serde_json::from_str(&String::deserialize(from)?)
            .map_err(|_| de::Error::custom("it is not a state file's JSON"))
    }
}
