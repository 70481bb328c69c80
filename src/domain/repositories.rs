//! Bound repositories, their branches and pull requests, and the webhooks that announce them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::ids::{BindingId, DeliveryId, HeadId, PlanId, RefId, WorkspaceId};
use super::keyword::keywords;
use super::stacks::StacksSettings;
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

keywords! {
    pub enum DeliveryCause {
        Webhook = "webhook",
        /// A poll has found what no webhook had announced.
        Poll = "poll",
        Sync = "sync",
        /// A comment on a pull request has asked for a plan.
        Comment = "comment",
        /// Outputs that a stack reads have changed, and it has no plan of the branch yet.
        Outputs = "outputs",
    }
}

keywords! {
    /// Whose reviews of a pull request count as approvals of its merge.
    pub enum Reviewers {
        None = "none",
        /// Those who may write to the repository.
        Writers = "writers",
        /// The people who have the role `applier` in the workspace.
        Appliers = "appliers",
    }
}

/// Release 0.1.0 stored a token as a bare string, so the variants have no tag.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ForgeCredentials {
    Token(String),
    GitHubApp { id: String, private_key: String },
}

/// A branch of a repository, and how trueup follows it.
#[derive(Clone)]
pub struct Binding {
    pub forge: Forge,
    /// The forge's address, as in a browser.
    pub server: String,
    /// The repository's path, such as `ops/infra`.
    pub repository: String,
    /// The forge's id of the repository, which outlasts a new name.
    pub repository_id: Option<i64>,
    pub branch: String,
    /// Whether a merge is applied as soon as nothing stands in its way, even with no approval.
    pub auto_apply: bool,
    pub reviews: Reviewers,
    pub credentials: ForgeCredentials,
}

#[derive(Clone)]
pub struct BindingRecord {
    pub id: BindingId,
    /// The name that it was given, or that of its one workspace.
    pub name: String,
    pub binding: Binding,
    /// `None` for the binding of one workspace.
    pub stacks: Option<StacksSettings>,
    /// Why the last poll has failed.
    pub problem: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefName {
    Branch,
    PullRequest(i64),
    /// The temporary branch on which GitHub's merge queue tests a pull request.
    QueueEntry {
        pull_request: i64,
        branch: String,
    },
}

/// The bound branch, a pull request to it, or an entry of its merge queue.
#[derive(Clone)]
pub struct Ref {
    pub id: RefId,
    pub binding_id: BindingId,
    pub name: RefName,
    /// It rises with each move, so that a worker that has read an older commit cannot write.
    pub version: i64,
    pub commit: Option<String>,
    /// The last commit of the branch whose changes have all been planned.
    pub base: Option<String>,
    /// What is wrong with the commit as a whole, such as its stacks file.
    pub problem: Option<String>,
    /// What a reviewer should know besides the plans.
    pub notes: Vec<String>,
    pub is_merged: bool,
    /// The logins of those who have approved the commit that was merged.
    pub reviewers: Vec<String>,
    pub comment_id: Option<i64>,
    /// The hash of each status and comment that the forge has.
    pub reported: Vec<Vec<u8>>,
    /// How many reports in a row have not reached the forge.
    pub failures: i32,
    pub last_error: Option<String>,
}

/// The newest planned commit of one stack on one ref.
#[derive(Clone)]
pub struct Head {
    pub id: HeadId,
    pub ref_id: RefId,
    pub workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub commit: String,
    pub plan_id: Option<PlanId>,
    /// Why that commit has no plan.
    pub problem: Option<String>,
    /// For a merged pull request, the branch's plan that has its changes.
    pub merge_plan_id: Option<PlanId>,
    /// Whether it is on a pull request that changes none of its files.
    pub is_preview: bool,
    /// Whether the forge knows that its plan was applied.
    pub is_reported: bool,
}

/// A reason to look whether a ref has moved.
#[derive(Clone)]
pub struct Notice {
    pub cause: DeliveryCause,
    pub subject: RefName,
    /// The stacks that are planned even if none of their files has changed.
    pub stacks: Vec<WorkspaceName>,
    /// The commit that a webhook says is no longer the newest.
    pub outdated: Option<String>,
    pub sender: String,
}

/// A notice that was stored, and what came of it.
#[derive(Clone)]
pub struct Delivery {
    pub id: DeliveryId,
    pub notice: Notice,
    /// The commit that the forge had when it was asked.
    pub commit: Option<String>,
    pub status: DeliveryStatus,
    pub failures: i32,
    pub detail: Option<String>,
    /// It is set where the delivery was for one workspace alone.
    pub plan_id: Option<PlanId>,
    pub received_at: DateTime<Utc>,
}

impl BindingRecord {
    /// The name of the one status that it gives each commit.
    pub fn status_name(&self) -> String {
        format!("trueup/{}", self.name)
    }
}

impl RefName {
    /// What the branches of the merge queue of `target` start with.
    pub fn queue_prefix(target: &str) -> String {
        format!("gh-readonly-queue/{target}/")
    }

    /// `None` for a branch that is neither `target` nor in its merge queue.
    pub fn of_branch(branch: &str, target: &str) -> Option<Self> {
        if branch == target {
            return Some(Self::Branch);
        }
        let (number, commit) =
            branch.strip_prefix(&Self::queue_prefix(target))?.strip_prefix("pr-")?.split_once('-')?;
        let pull_request = number.parse().ok().filter(|_| commit.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        Some(Self::QueueEntry { pull_request, branch: branch.to_owned() })
    }

    pub fn pull_request(&self) -> Option<i64> {
        match self {
            Self::Branch => None,
            Self::PullRequest(number) | Self::QueueEntry { pull_request: number, .. } => Some(*number),
        }
    }

    pub fn queue_branch(&self) -> Option<&str> {
        if let Self::QueueEntry { branch, .. } = self { Some(branch) } else { None }
    }
}

impl Notice {
    pub fn new(cause: DeliveryCause, subject: RefName, sender: &str) -> Self {
        Self { cause, subject, stacks: Vec::new(), outdated: None, sender: sender.to_owned() }
    }
}
