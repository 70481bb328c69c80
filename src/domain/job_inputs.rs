use serde::{Deserialize, Serialize};

use crate::engine::LogLevel;
use crate::lang::Variables;

/// What a request gives to its own job alone. It is erased when that job ends.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobInputs {
    /// The values of ephemeral variables.
    pub ephemeral: Variables,
    pub log_level: Option<LogLevel>,
    /// Whether it plans the last applied upload again, which is older than the files that the workspace keeps.
    pub replays_upload: bool,
}
