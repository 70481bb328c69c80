//! What a state file said of an object.

use serde::{Deserialize, Serialize};

use super::Value;

/// An object as the state file had it, with all that the type which serves it may lack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImportedObject {
    pub schema_version: u64,
    /// Untyped, as in the file.
    pub attributes: Value,
    #[serde(with = "serde_bytes")]
    pub private: Vec<u8>,
}
