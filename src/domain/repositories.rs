//! The repository that a workspace follows, its branch and pull requests, and the webhooks that announce them.

use chrono::{DateTime, Utc};

use super::ids::{DeliveryId, HeadId, PlanId, WorkspaceId};
use super::keyword::keywords;
use super::workspace_name::WorkspaceName;

keywords! {
    /// A kind of server that hosts repositories.
    pub enum Forge {
        GitHub = "github",
        GitLab = "gitlab",
        /// Gitea or Forgejo.
        Gitea = "gitea",
    }
}

keywords! {
    pub enum DeliveryStatus {
        Queued = "queued",
        Planned = "planned",
        Skipped = "skipped",
        Failed = "failed",
    }
}

/// The repository, branch and folder that a workspace follows.
#[derive(Clone)]
pub struct Binding {
    pub forge: Forge,
    /// The forge's address, as in a browser.
    pub server: String,
    /// The repository's path, such as `ops/infra`.
    pub repository: String,
    pub branch: String,
    pub folder: String,
    /// Further folders whose files the documents read.
    pub include: Vec<String>,
    /// Whether a merge is applied as soon as nothing stands in its way, even with no approval.
    pub auto_apply: bool,
    pub token: String,
}

#[derive(Clone)]
pub struct BindingRecord {
    pub workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub binding: Binding,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// The newest planned commit of a bound branch, or of a pull request to it.
#[derive(Clone)]
pub struct Head {
    pub id: HeadId,
    pub workspace_id: WorkspaceId,
    /// `None` stands for the branch.
    pub pull_request: Option<i64>,
    /// It rises with each move, so that a worker that has read an older commit cannot write.
    pub version: i64,
    pub commit: Option<String>,
    pub plan_id: Option<PlanId>,
    /// Why that commit has no plan.
    pub problem: Option<String>,
    pub comment_id: Option<i64>,
    /// The hash of the last report that reached the forge.
    pub reported: Option<Vec<u8>>,
    /// How many reports in a row have not reached the forge.
    pub failures: i32,
    pub last_error: Option<String>,
}

pub struct NewDelivery<'a> {
    /// The bytes that tell this webhook from all others. A user's request has none.
    pub identity: Option<&'a [u8]>,
    /// `None` stands for the bound branch.
    pub pull_request: Option<i64>,
    pub sender: &'a str,
}

/// A webhook, or a user's request, to look whether a head has moved, and what came of it.
#[derive(Clone)]
pub struct Delivery {
    pub id: DeliveryId,
    /// A user has asked, so the commit is planned even if no file has changed.
    pub is_forced: bool,
    pub pull_request: Option<i64>,
    /// The commit that the forge had when it was asked.
    pub commit: Option<String>,
    pub sender: String,
    pub status: DeliveryStatus,
    pub failures: i32,
    pub detail: Option<String>,
    pub plan_id: Option<PlanId>,
    pub received_at: DateTime<Utc>,
}

impl Head {
    /// Whether it is still at the commit that it had when the workspace was bound.
    pub fn is_unmoved(&self) -> bool {
        self.version == 0
    }
}
