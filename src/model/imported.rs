//! What an imported state file held, kept so that an export loses none of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Value;
use super::tfstate::{Instance, Resource};

/// An object in the form that a state file has for it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ImportedObject {
    /// The whole instance, while the object is unread or a native backend serves it.
    #[serde(with = "json_text")]
    pub instance: Instance,
    /// No backend has read the object since the import. Until one does, `instance` is the source of truth, and the
    /// stored attributes are only for display.
    pub is_unread: bool,
}

/// A data source's results. Only an export needs them, as every plan reads them anew.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ImportedData(#[serde(with = "json_text")] pub Resource);

// Both types hold secrets in the clear, so `Debug` leaves their contents out.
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

/// Stores a field as JSON text, because MessagePack cannot hold numbers of any precision.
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

/// Where Terraform keeps a state: the settings of a `backend` block, and one of its workspaces.
#[derive(Clone, Serialize, Deserialize)]
pub struct StateLocation {
    pub backend: String,
    pub config: Value,
    pub workspace: Option<String>,
}
