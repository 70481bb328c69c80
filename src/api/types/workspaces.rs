use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Json, Manager, TerraformLock};

/// The body of `PUT /workspaces/{name}`. A field that is left out stays as it is.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceRequest {
    /// Hands the workspace to trueup or to Terraform.
    pub managed_by: Option<Manager>,
    /// Whether documents may use the server's own files, environment and service account.
    pub host_credentials: Option<bool>,
    /// Whether `local-exec` provisioners may run. The default is false.
    pub allow_commands: Option<bool>,
    /// The workspaces that may read this one's outputs with `terraform_remote_state`.
    pub share_outputs_with: Option<Vec<String>>,
    /// The installed plugins that it may run, such as `hashicorp/random` or `hashicorp/*`. The default is `*`.
    pub allowed_plugins: Option<Vec<String>>,
    /// The types that a plugin serves although trueup has them natively, such as `keycloak_realm` or `keycloak_*`.
    pub plugin_types: Option<Vec<String>>,
    /// How many others must approve a plan with changes before it is applied. The default is 0.
    pub required_approvals: Option<u8>,
    /// Whether only the plans of its bound branch, and reverts of drift, may be applied. The default is false.
    pub repository_only: Option<bool>,
    /// The secret for incoming webhooks: `whsec_` and 24 to 64 bytes in Base64. It is never shown. `""` removes it.
    pub webhook_secret: Option<String>,
    /// How often it is checked for drift: from `10s` to `30d`, or `never`, which also ends its watches. The default is `1h`.
    #[schema(example = "5m")]
    pub drift_interval: Option<String>,
    /// Whether drift is undone without asking, where that deletes nothing. The default is false.
    pub auto_revert: Option<bool>,
    /// The unmanaged objects that reports leave out, as `TYPE:ID` with `*` for any text.
    pub ignore_unmanaged: Option<Vec<String>>,
    /// The settings whose changes reports leave out, as `ADDRESS.PATH` with `*` for any text.
    pub ignore_drift: Option<Vec<String>>,
    /// The value of `terraform.workspace`. The default is the workspace's name.
    pub terraform_workspace: Option<String>,
    /// Whether `path.cwd` and `abspath` hold the real names of the folders. The default is true.
    pub named_root: Option<bool>,
}

/// The body of `POST /workspaces/{name}/claims`.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimRequest {
    /// The folder or repository that the workspace belongs to.
    pub origin: Option<String>,
    /// The value of `terraform.workspace`.
    pub terraform_workspace: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Workspace {
    pub name: String,
    pub serial: i64,
    pub managed_by: Manager,
    pub host_credentials: bool,
    pub allow_commands: bool,
    pub share_outputs_with: Vec<String>,
    pub allowed_plugins: Vec<String>,
    pub plugin_types: Vec<String>,
    pub required_approvals: i16,
    pub repository_only: bool,
    pub has_webhook_secret: bool,
    pub drift_interval: String,
    pub auto_revert: bool,
    pub ignore_unmanaged: Vec<String>,
    pub ignore_drift: Vec<String>,
    /// The lock that Terraform holds. Only `GET /workspaces/{name}` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<TerraformLock>,
    /// The value of `terraform.workspace`. Null stands for `name`.
    pub terraform_workspace: Option<String>,
    /// The serial of the state file that was last pushed, posted or taken over.
    pub imported_serial: Option<i64>,
    pub named_root: bool,
    /// The folder or repository of the last apply or state push or, before any, the one that set the workspace up.
    pub origin: Option<String>,
    pub created_at: DateTime<Utc>,
}

/// The body of `PUT /workspaces/{name}/variables/{variable}`. It has `value` or `text`.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VariableRequest {
    #[schema(value_type = Option<Value>)]
    pub value: Option<Json>,
    /// As with `-var`: a string, or an expression where the declared type is not a simple one.
    pub text: Option<String>,
    /// Whether the value is never shown again, and is masked wherever a document uses it. If left out, the setting
    /// stays as it is.
    pub sensitive: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Variable {
    pub name: String,
    /// The value, or null if it is sensitive. A `text` is given as a string.
    #[schema(value_type = Value)]
    pub value: Json,
    pub sensitive: bool,
    /// The pattern that it is stored for, if it is shared among workspaces.
    pub shared_by: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}
