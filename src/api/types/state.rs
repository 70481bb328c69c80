use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Diagnostic, Difference, Json, Output, SnapshotCause, Upload};
use crate::domain::ApplyId;
use crate::engine::Action;

/// The query of `GET /workspaces/{name}/state` and `GET /workspaces/{name}/snapshots/{serial}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StateQuery {
    /// `tfstate` exports Terraform's version 4, with sensitive values in the clear.
    #[param(inline)]
    pub format: Option<StateFormat>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StateFormat {
    #[default]
    Json,
    Tfstate,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct State {
    pub serial: i64,
    pub resources: Vec<Resource>,
    pub outputs: BTreeMap<String, Output>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Resource {
    pub address: String,
    pub r#type: String,
    pub id: String,
    pub provider: String,
    /// What serves the type: `native`, or a plugin such as `plugin hashicorp/random 3.9.0`.
    pub served_by: String,
    /// The attributes as they were last applied. Sensitive values are null.
    #[schema(value_type = Value)]
    pub attributes: Json,
    /// The paths of the sensitive values.
    pub sensitive: Vec<String>,
    pub dependencies: Vec<String>,
    /// Whether a write left the object different from its plan, so that the next plan replaces it.
    pub tainted: bool,
    /// Set for an old object that a replacement left behind at this address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
}

/// The query of `GET /workspaces/{name}/outputs`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OutputsQuery {
    /// Shows sensitive values in the clear.
    pub reveal: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Outputs {
    pub serial: i64,
    pub outputs: BTreeMap<String, Output>,
    /// Each output's type, as Terraform writes it in JSON. That of a value which is not shown is `dynamic`.
    #[schema(value_type = BTreeMap<String, Value>)]
    pub types: BTreeMap<String, Json>,
}

/// The query of the routes that edit state.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DryRunQuery {
    /// Gives the same answer, but stores nothing.
    pub dry_run: Option<bool>,
}

/// The query of `PUT /workspaces/{name}/state`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    /// Gives the same answer, but stores nothing.
    pub dry_run: Option<bool>,
    /// Replaces an earlier import even if that has another lineage or a higher serial.
    pub force: Option<bool>,
    /// The Terraform workspace whose state it is, which `terraform.workspace` then gives. If left out, the
    /// workspace's own `terraform_workspace` or, without one, `default`.
    pub terraform_workspace: Option<String>,
    /// The folder or repository that the state belongs to.
    pub origin: Option<String>,
}

/// The answer to `PUT /workspaces/{name}/state`, whose body is a tfstate file.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StateImported {
    pub serial: i64,
    pub lineage: String,
    /// The value of `terraform.workspace` from now on.
    pub terraform_workspace: String,
    pub addresses: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The body of `POST /workspaces/{name}/state/move`: two instances, two resources or two modules.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveRequest {
    pub from: String,
    pub to: String,
    /// The workspace to move them to, if it is another one. It must exist.
    pub to_workspace: Option<String>,
}

/// The body of `POST /workspaces/{name}/state/remove`. The objects themselves are left alone.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveRequest {
    /// Instances, resources or modules.
    pub addresses: Vec<String>,
}

/// The answer to a move, a removal or a restore.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StateEdited {
    pub serial: i64,
    pub moved: Vec<Moved>,
    pub removed: Vec<String>,
    /// The objects that a restore has brought back, or set back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Moved {
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    pub serial: i64,
    pub cause: SnapshotCause,
    #[schema(value_type = Option<uuid::Uuid>)]
    pub apply_id: Option<ApplyId>,
    pub commit: Option<String>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
}

/// The query of `GET /workspaces/{name}/snapshots/{serial}/diff`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SnapshotDiffQuery {
    /// The snapshot to compare with; the one before if left out. 0 is the empty state.
    pub from: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SnapshotDiff {
    pub from: i64,
    pub to: i64,
    pub resources: Vec<ResourceChange>,
    pub outputs: Vec<OutputChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ResourceChange {
    pub address: String,
    /// `create`, `update` or `delete`.
    #[schema(value_type = String)]
    pub action: Action,
    pub diff: Vec<Difference>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OutputChange {
    pub name: String,
    pub before: Option<Output>,
    pub after: Option<Output>,
}

/// The body of `POST /workspaces/{name}/lookups`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LookupRequest {
    /// The address that the object is to have, which also gives its type.
    #[schema(example = "kubernetes_config_map.app")]
    pub address: String,
    /// The object's id, as in an `import` block.
    pub id: String,
    /// `name` or `name.alias`; the type's default provider if left out.
    pub provider: Option<String>,
    /// The documents that configure the provider; the last applied ones if left out.
    #[serde(default)]
    pub documents: Upload,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LookupResponse {
    /// An `import` block, and a `resource` block that matches the live object.
    pub hcl: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GeneratedConfig {
    /// The targets of `import` blocks that the root module does not declare.
    pub addresses: Vec<String>,
    /// A `resource` block for each, which matches the live object.
    pub hcl: String,
}
