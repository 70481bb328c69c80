//! The differences between two versions of an object.

use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::{Path, Value};

/// One entry for each changed leaf, and for each added or removed element.
pub type Diff = Vec<Difference>;

/// One changed part of an object. An added or removed element of a set has the path of the set, with null on the side
/// that lacks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub path: Path,
    pub before: Value,
    pub after: Value,
    pub forces_replacement: bool,
    /// It is drift in a setting that the document omits, and that no apply would put back.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub undeclared: bool,
}

impl Difference {
    pub fn is_hidden(&self) -> bool {
        self.before.has_hidden() || self.after.has_hidden()
    }

    pub fn is_unknown(&self) -> bool {
        self.after.has_unknown()
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_hidden() { write!(f, "{}: (sensitive)", self.path) } else { self.write_briefly(f) }
    }
}
