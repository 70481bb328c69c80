use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DeliveryStatus, Forge};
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
    /// Whether a merge is applied with no approval, where the workspace requires none.
    #[serde(default)]
    pub auto_apply: bool,
    /// A token for the forge, to read the repository and to write statuses and comments. It is never shown.
    pub token: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Repository {
    pub forge: Forge,
    pub server: String,
    pub repository: String,
    pub branch: String,
    pub folder: String,
    pub include: Vec<String>,
    pub auto_apply: bool,
    /// The URL for the forge's webhooks, if the server knows its public URL.
    pub webhook_url: Option<String>,
    /// The secret for the forge's webhooks. It is shown only once, when the server has generated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook_secret: Option<String>,
    /// The branch, and then the open pull requests that were planned.
    pub heads: Vec<Head>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Head {
    /// Null for the branch.
    pub pull_request: Option<i64>,
    pub commit: Option<String>,
    #[schema(value_type = Option<uuid::Uuid>)]
    pub plan_id: Option<PlanId>,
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
    pub workspace: String,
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
    /// One delivery for each workspace that the webhook concerns. A repeated webhook returns those of the first.
    pub deliveries: Vec<Delivery>,
}
