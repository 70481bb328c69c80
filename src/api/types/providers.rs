use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// Asks for the newest release of a provider's plugin that all of its constraints allow.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderRequest {
    /// As in `required_providers`.
    #[schema(example = "hashicorp/random")]
    pub source: String,
    /// Versions or constraints, such as `~> 3.6`.
    #[serde(default)]
    pub constraints: Vec<String>,
    /// A lock file's `zh:` and `h1:` hashes, of which the package must have one. An unsigned package needs them.
    #[serde(default)]
    pub checksums: Vec<String>,
    /// The token for a private registry. It is used for this request, and not stored.
    pub registry_token: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ProviderFound {
    /// The version that a plan would run, if there is one.
    pub version: Option<String>,
    /// Why there is none.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct InstalledProvider {
    pub source: String,
    pub version: String,
    /// The SHA-256 of its archive, in hexadecimal.
    pub checksum: String,
    /// The id of the publisher's key, if it is signed.
    pub signed_by: Option<String>,
    /// False if it was installed already.
    pub downloaded: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Provider {
    pub source: String,
    pub version: String,
    #[schema(example = "linux_amd64")]
    pub platform: String,
    /// The SHA-256 of its archive, in hexadecimal.
    pub checksum: String,
    pub size: i64,
    pub installed_by: String,
    pub installed_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ProviderQuery {
    pub source: String,
    pub version: String,
}
