//! What a suite tells of its progress.

use serde::Serialize;

use crate::engine::plan::Plan;
use crate::model::{Diagnostics, FilePath, Slot, State, Str};

pub enum TestEvent {
    Running {
        file: FilePath,
        run: Str,
    },
    /// All runs of a file have ended. Its clean-up follows.
    Ran {
        file: FilePath,
        status: TestStatus,
        runs: Vec<RunReport>,
    },
    CleaningUp {
        file: FilePath,
    },
    CleanedUp(CleanUp),
}

/// A file has the greatest status of its runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Skip,
    Pass,
    /// An assertion is false. The file's later runs go on.
    Fail,
    /// Anything else went wrong. The file's later runs are skipped.
    Error,
}

pub struct RunReport {
    pub name: Str,
    pub status: TestStatus,
    pub diagnostics: Diagnostics,
    /// It is only kept where the suite is verbose.
    pub result: Option<RunResult>,
}

pub enum RunResult {
    /// A plan, and the state that it was made from.
    Planned(Box<Plan>, State),
    Applied(State),
}

/// The end of one module's state.
pub struct CleanUp {
    pub file: FilePath,
    /// The last run that applied to the state.
    pub run: Str,
    pub diagnostics: Diagnostics,
    /// The real objects that are left, and those that an interrupted create may have made.
    pub left: Vec<Slot>,
    /// A state file of the real objects, with their secrets in the clear, if there are any.
    pub state_file: Option<serde_json::Value>,
}
