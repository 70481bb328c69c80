use std::num::NonZeroU16;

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
    pub parallelism: Option<NonZeroU16>,
    /// Whether it plans the last applied upload again, which is older than the files that the workspace keeps.
    pub replays_upload: bool,
}

/// How a requester wants its job to be run. None of it changes the result.
#[derive(Clone, Copy, Default)]
pub struct JobSettings {
    /// With a level, the job keeps the log of its plugins.
    pub log_level: Option<LogLevel>,
    pub parallelism: Option<NonZeroU16>,
}

impl JobInputs {
    pub fn with(self, JobSettings { log_level, parallelism }: JobSettings) -> Self {
        Self { log_level, parallelism, ..self }
    }
}
