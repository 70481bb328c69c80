//! Plans as jobs: the request, the record and the outcome. The plan itself is the engine's.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::ids::{ApplyId, DocumentsId, FilesId, HeadId, PlanId, PrincipalId, WorkspaceId};
use super::job_inputs::JobInputs;
use super::keyword::keywords;
use super::scope::WorkspacePattern;
use super::workspace_name::WorkspaceName;
use super::workspaces::Workspace;
use crate::engine::{Operation, Plan, PlanOptions};
use crate::model::{Diagnostics, Serial};

keywords! {
    pub enum PlanStatus {
        Queued = "queued",
        Running = "running",
        Ready = "ready",
        Failed = "failed",
    }
}

/// How planning ended.
#[derive(Serialize, Deserialize)]
pub enum PlanOutcome {
    #[serde(rename = "Ok")]
    Ready(Box<Plan>),
    #[serde(rename = "Err")]
    Failed(Diagnostics),
}

/// As much of a plan's step as it takes to follow the apply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepOutline {
    pub subject: String,
    pub operation: Operation,
}

/// Where documents came from, as their sender says.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub commit: Option<String>,
    /// A folder or a repository.
    pub origin: Option<String>,
    /// The plan of a pull request can be read, but never applied.
    pub pull_request: Option<i64>,
    /// The forge login of whoever wrote the change.
    pub author: Option<String>,
}

pub struct NewPlan {
    pub workspace: Workspace,
    pub documents: DocumentsId,
    pub options: PlanOptions,
    pub provenance: Provenance,
    /// Whether the server makes it by itself, to undo drift.
    pub reverts: bool,
    /// Whether the server makes it from the last applied documents, because outputs that they read have changed.
    pub follows_outputs: bool,
    /// The stale plan whose place it takes.
    pub replaces: Option<PlanId>,
    /// The ephemeral variables that its apply must be given again.
    pub withheld: Vec<String>,
    pub inputs: JobInputs,
}

#[derive(Clone, Debug)]
pub struct PlanRecord {
    pub id: PlanId,
    pub workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub status: PlanStatus,
    pub documents: DocumentsId,
    pub options: PlanOptions,
    pub withheld: Vec<String>,
    /// How its folder differed from its upload when it ended.
    pub files: Option<FilesId>,
    pub has_changes: bool,
    pub base_serial: Option<Serial>,
    pub apply_id: Option<ApplyId>,
    pub provenance: Provenance,
    /// The branch or pull request that it was made for, if it comes from a bound repository.
    pub head_id: Option<HeadId>,
    pub reverts: bool,
    pub follows_outputs: bool,
    pub replaces: Option<PlanId>,
    pub requested_by: String,
    pub requester_id: Option<PrincipalId>,
    /// When it was created or, if it replaces a stale plan, when the first of that line was.
    pub asked_at: DateTime<Utc>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

pub struct PolicyRecord {
    pub owner: WorkspacePattern,
    pub name: String,
    pub source: String,
    /// The rules that deny or warn. A library has none.
    pub rules: Vec<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

impl PlanStatus {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl PlanOutcome {
    pub fn plan(&self) -> Option<&Plan> {
        match self {
            Self::Ready(plan) => Some(plan),
            Self::Failed(_) => None,
        }
    }
}

impl PlanRecord {
    /// Whether it was made from the bound branch, after a merge or a push.
    pub fn is_from_branch(&self) -> bool {
        self.head_id.is_some() && self.provenance.pull_request.is_none()
    }

    /// Whether nobody waits for it, so that the server itself applies it or asks for approval.
    pub fn is_unattended(&self) -> bool {
        self.reverts || self.follows_outputs || self.is_from_branch()
    }
}
