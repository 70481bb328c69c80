//! What operators set and watch: how long records are kept, and the figures behind the metrics.

use std::time::Duration;

use super::drift::DriftStatus;
use super::workspace_name::WorkspaceName;

/// How long records are kept. `None` keeps them for ever.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// For plans, applies with their events, and drift reports, counted from their end.
    pub jobs: Option<Duration>,
    /// For snapshots, counted from when the next one was made.
    pub history: Option<Duration>,
}

/// Figures across all workspaces. They are the same whichever process is asked.
pub struct Metrics {
    /// The jobs that are unfinished, or have ended within the last hour.
    pub jobs: Vec<JobCount>,
    pub drift: Vec<LatestCheck>,
    /// How many writes ended applies have left with an unknown outcome.
    pub abandoned_intents: i64,
}

pub struct JobCount {
    pub kind: String,
    pub status: String,
    pub count: i64,
    /// The age of the oldest of them, if they are unfinished.
    pub oldest_seconds: Option<i64>,
}

/// A workspace's latest finished drift check.
pub struct LatestCheck {
    pub workspace: WorkspaceName,
    pub status: DriftStatus,
    /// When it ended, in Unix seconds.
    pub finished_at: i64,
}
