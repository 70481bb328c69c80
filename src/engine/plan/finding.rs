//! How one object has drifted.

use serde::{Deserialize, Serialize};

use crate::model::{Diff, Slot};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub slot: Slot,
    pub drift: Drift,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    /// The diff leads from what was applied to what is there now.
    Modified(Diff),
    Missing,
    /// The text gives the cause.
    Unreadable(String),
}
