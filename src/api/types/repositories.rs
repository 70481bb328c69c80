use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DeliveryCause, DeliveryStatus, Forge, Reviewers};
use crate::domain::{DeliveryId, PlanId};

/// The body of `PUT /workspaces/{name}/repository`. It replaces the whole binding.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RepositoryRequest {
    pub forge: Forge,
    /// The forge's address, as in a browser. If left out, github.com or gitlab.com.
    pub server: Option<String>,
    #[schema(example = "ops/infra")]
    pub repository: String,
    /// `main` if left out.
    pub branch: Option<String>,
    /// The root module's folder; the top of the repository if left out.
    #[serde(default)]
    pub folder: String,
    /// Further folders, for a `file()` that reaches outside the modules.
    #[serde(default)]
    pub include: Vec<String>,
    /// Files that are read as by `-var-file`, in order, from the top of the repository.
    #[serde(default)]
    pub var_files: Vec<String>,
    /// Whether a merge is applied with no approval, where the workspace requires none.
    #[serde(default)]
    pub auto_apply: bool,
    /// `none` if left out.
    pub reviews: Option<Reviewers>,
    /// A token for the forge, to read the repository and to write statuses and comments. It is never shown.
    pub token: Option<String>,
    /// In place of `token`.
    pub github_app: Option<GitHubApp>,
}

/// The body of `PUT /repositories/{binding}`. It replaces the whole binding.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StacksRequest {
    pub forge: Forge,
    /// The forge's address, as in a browser. If left out, github.com or gitlab.com.
    pub server: Option<String>,
    #[schema(example = "ops/infra")]
    pub repository: String,
    /// `main` if left out.
    pub branch: Option<String>,
    /// The stacks file; `trueup.yaml` if left out.
    pub file: Option<String>,
    /// The names and patterns of the workspaces that the file may name. If left out, those that it names now.
    pub workspaces: Option<Vec<String>>,
    /// If it is given, each stack's workspace gets this setting.
    pub required_approvals: Option<u8>,
    /// If it is given, each stack's workspace gets this setting.
    pub repository_only: Option<bool>,
    /// Whether a merge is applied with no approval, where the workspace requires none.
    #[serde(default)]
    pub auto_apply: bool,
    /// `none` if left out.
    pub reviews: Option<Reviewers>,
    /// A token for the forge. It is never shown.
    pub token: Option<String>,
    /// In place of `token`.
    pub github_app: Option<GitHubApp>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GitHubApp {
    /// The app's id, or its client id.
    pub id: String,
    /// The PEM file that GitHub has given. It is never shown.
    pub private_key: String,
}

/// What every binding has.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Binding {
    pub forge: Forge,
    pub server: String,
    pub repository: String,
    pub branch: String,
    pub auto_apply: bool,
    pub reviews: Reviewers,
    /// The name of the status that each commit gets.
    pub status_name: String,
    /// The URL for the forge's webhooks, if the server knows its public URL.
    pub webhook_url: Option<String>,
    /// The secret for the forge's webhooks. Only the answer to a `PUT` has it, where the forge must be given it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook_secret: Option<String>,
    /// Why the last poll of the forge has failed.
    pub poll_error: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// The folder that a workspace follows. All its paths start at the top of the repository.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Stack {
    pub workspace: String,
    pub folder: String,
    pub include: Vec<String>,
    pub var_files: Vec<String>,
    pub depends_on: Vec<String>,
    /// The branch, and then the open pull requests that were planned.
    pub heads: Vec<Head>,
}

/// What one workspace follows.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Repository {
    #[serde(flatten)]
    pub binding: Binding,
    #[serde(flatten)]
    pub stack: Stack,
    /// The stacks file that lists the workspace. Null where it has a binding of its own.
    pub file: Option<String>,
}

/// A repository that is bound by its stacks file.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct StacksRepository {
    pub name: String,
    #[serde(flatten)]
    pub binding: Binding,
    pub file: String,
    /// The workspaces that the file may name. Null means all.
    pub workspaces: Option<Vec<String>>,
    pub required_approvals: Option<i16>,
    pub repository_only: Option<bool>,
    pub stacks: Vec<Stack>,
    /// What is wrong with the file on the branch.
    pub problem: Option<String>,
    /// Why the server has not set the forge's webhook up itself. Only the answer to a `PUT` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook_error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Head {
    /// Null for the branch.
    pub pull_request: Option<i64>,
    pub commit: Option<String>,
    #[schema(value_type = Option<uuid::Uuid>)]
    pub plan_id: Option<PlanId>,
    /// How far that plan has got, in words.
    pub status: Option<String>,
    /// Why the commit has no plan.
    pub problem: Option<String>,
    /// Why its status or comment has not reached the forge.
    pub report_error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SyncRequest {
    /// If left out, the branch is planned.
    pub pull_request: Option<u32>,
}

/// A notice that the branch or a pull request may have a new commit, and its result.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    #[schema(value_type = uuid::Uuid)]
    pub id: DeliveryId,
    /// Null where it was received for all stacks of a file.
    pub workspace: Option<String>,
    pub cause: DeliveryCause,
    pub status: DeliveryStatus,
    /// Null for the branch.
    pub pull_request: Option<i64>,
    /// The head commit, as the forge reported it when trueup asked.
    pub commit: Option<String>,
    #[schema(value_type = Option<uuid::Uuid>)]
    pub plan_id: Option<PlanId>,
    /// Why it was skipped, has failed or is still queued.
    pub detail: Option<String>,
    pub sender: String,
    pub received_at: DateTime<Utc>,
}

/// The answer to a forge's webhook.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Deliveries {
    /// One delivery for each binding that the webhook concerns. A repeated webhook returns those of the first.
    pub deliveries: Vec<Delivery>,
}
