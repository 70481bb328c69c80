//! Drift checks, and what is known of their findings.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::ids::{DriftCheckId, FindingId, WorkspaceId};
use super::keyword::keywords;
use super::workspace_name::WorkspaceName;
use crate::engine::{Drift, DriftReport, Finding};
use crate::model::Serial;

keywords! {
    pub enum DriftStatus {
        Queued = "queued",
        Running = "running",
        Clean = "clean",
        Drifted = "drifted",
        Failed = "failed",
    }
}

keywords! {
    /// What started a drift check.
    pub enum CheckCause {
        Request = "request",
        Schedule = "schedule",
        /// An apply has ended while there was drift.
        Apply = "apply",
        /// A system has announced a change to some objects.
        Event = "event",
    }
}

#[derive(Clone, Debug)]
pub struct DriftRecord {
    pub id: DriftCheckId,
    pub workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub status: DriftStatus,
    pub cause: CheckCause,
    /// The serial of the state that was checked.
    pub serial: Option<Serial>,
    /// It is empty until the check has ended.
    pub report: DriftReport,
    /// One record for each of the report's findings, in the same order.
    pub finding_records: Vec<FindingRecord>,
    pub requested_by: String,
    pub finished_at: Option<DateTime<Utc>>,
}

/// Since when a finding is known, and who has acknowledged it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindingRecord {
    pub id: FindingId,
    pub first_seen: DateTime<Utc>,
    /// The acknowledgement is not stored with a report, so an old report shows the one that holds now.
    #[serde(skip)]
    pub acknowledged_by: Option<String>,
    #[serde(skip)]
    pub acknowledged_at: Option<DateTime<Utc>>,
}

/// How a check differs from what was known before it.
#[derive(Default)]
pub struct DriftChange<'a> {
    pub appeared: Vec<&'a Finding>,
    /// There was drift, and none is left.
    pub cleared: bool,
    pub began_failing: bool,
}

impl CheckCause {
    /// Whether such checks come by themselves, so that one which finds nothing new is not worth keeping.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Schedule | Self::Event)
    }
}

impl DriftStatus {
    pub fn of(report: &DriftReport) -> Self {
        let unreadable = report.findings.iter().any(|finding| matches!(finding.drift, Drift::Unreadable(_)));
        if unreadable || report.diagnostics.has_errors() {
            Self::Failed
        } else if report.findings.is_empty() {
            Self::Clean
        } else {
            Self::Drifted
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl DriftRecord {
    pub fn findings(&self) -> impl Iterator<Item = (&Finding, &FindingRecord)> {
        self.report.findings.iter().zip(&self.finding_records)
    }
}
