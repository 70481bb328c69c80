//! Applies, and the events by which they are followed.

use chrono::{DateTime, Utc};

use super::ids::{ApplyId, PlanId, WorkspaceId};
use super::keyword::keywords;
use super::workspace_name::WorkspaceName;
use crate::engine::StepIndex;
use crate::model::{Diagnostics, Serial};

keywords! {
    pub enum ApplyStatus {
        Queued = "queued",
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

keywords! {
    pub enum StepStatus {
        Pending = "pending",
        Running = "running",
        Done = "done",
        Failed = "failed",
        Skipped = "skipped",
    }
}

#[derive(Clone, Debug)]
pub struct ApplyRecord {
    pub id: ApplyId,
    pub plan_id: PlanId,
    pub workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub status: ApplyStatus,
    /// The serial of the state that it left.
    pub serial: Option<Serial>,
    pub diagnostics: Diagnostics,
    /// The sequence number of its latest event.
    pub last_event: i64,
    pub commit: Option<String>,
    pub requested_by: String,
    pub cancelled_by: Option<String>,
    pub created_at: DateTime<Utc>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
}

pub struct Event {
    /// Counts an apply's events from 1, without gaps.
    pub sequence: i64,
    pub at: DateTime<Utc>,
    pub kind: EventKind,
}

/// A new status of the apply itself, or of one of its steps.
pub enum EventKind {
    Apply(ApplyStatus),
    Step(StepIndex, StepStatus, Diagnostics),
}

impl ApplyStatus {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}
