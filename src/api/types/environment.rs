use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// The body of `PUT /workspaces/{name}/environment/{variable}`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentRequest {
    /// It is never shown again.
    pub value: String,
    /// Masks the value even if the name has a word such as `REGION` or `HOST`. Any other value is masked anyway.
    #[serde(default)]
    pub sensitive: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EnvironmentQuery {
    /// Selects the separate read-only value, which plans, drift checks and look-ups get.
    pub read_only: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EnvironmentVariable {
    pub name: String,
    pub read_only: bool,
    /// Whether the value is masked where a plugin or a command repeats it.
    pub sensitive: bool,
    /// The pattern that it is stored for, if it is shared among workspaces.
    pub shared_by: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}
