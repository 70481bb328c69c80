use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Json;

/// The body of `PUT /workspaces/{name}/followed-state`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FollowRequest {
    /// `s3`, `gcs` or `azurerm`.
    pub backend: String,
    /// The arguments of the `backend` block. They are never shown again.
    #[schema(value_type = Object)]
    pub config: BTreeMap<String, Json>,
    /// Terraform's workspace, if it is not `default`.
    pub workspace: Option<String>,
    /// Whether to take a state of another lineage or an older serial.
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FollowedState {
    pub backend: String,
    pub workspace: Option<String>,
    /// When the state was last read.
    pub read_at: DateTime<Utc>,
    /// Why it could not be read since.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TerraformLock {
    /// What `terraform force-unlock` takes.
    pub id: String,
    pub taken_by: String,
    pub taken_at: DateTime<Utc>,
}
