use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Json;

/// The body of `PUT /workspaces/{name}/connections/{provider}`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionRequest {
    /// The arguments of a `provider` block. They are never shown again.
    #[schema(value_type = BTreeMap<String, Value>)]
    pub settings: BTreeMap<String, Json>,
    pub command: Option<ConnectionCommand>,
    /// Gives each job a fresh OIDC token, in one of the settings.
    pub oidc: Option<ConnectionOidc>,
    /// Signs in first, and stores nothing if that fails.
    #[serde(default)]
    pub test: bool,
}

/// A program on the server that prints fresh credentials for each job.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionCommand {
    pub program: String,
    #[serde(default)]
    pub arguments: Vec<String>,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectionOidc {
    /// The token's `aud`. The default is what the provider's cloud expects, or else the provider's name.
    pub audience: Option<String>,
    /// The setting that takes the token. It is known for the providers of AWS, Google, Azure, Vault, Kubernetes and Helm.
    #[schema(example = "auth_login_jwt.jwt")]
    pub setting: Option<String>,
    /// From `1min` to `24h`. The default is `3h` for applies, and `1h` for other jobs.
    pub lifetime: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ConnectionQuery {
    /// Selects the separate read-only credentials, which plans, drift checks and look-ups use.
    pub read_only: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Connection {
    /// `name` or `name.alias`.
    pub provider: String,
    pub read_only: bool,
    /// The names of the settings that it has.
    pub settings: Vec<String>,
    /// The program of its credential command.
    pub command: Option<String>,
    /// How it gets OIDC tokens, if it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oidc: Option<ConnectionOidc>,
    /// The system that accepted the credentials. It is only given right after a test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The pattern that it is stored for, if it is shared among workspaces.
    pub shared_by: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ConnectionTested {
    /// The system that accepted the credentials.
    pub endpoint: String,
}
