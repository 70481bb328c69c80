use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Role;

/// The body of `PUT /trusts/{trust}`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TrustRequest {
    #[schema(example = "https://token.actions.githubusercontent.com")]
    pub issuer: String,
    pub audience: String,
    /// The pattern that each claim must match, with `*` for any text. At least one must identify the pipeline's owner.
    pub claims: BTreeMap<String, String>,
    pub role: Role,
    /// The workspaces that its tokens are for. If left out, they are for all.
    pub workspaces: Option<Vec<String>>,
    /// How long its tokens last: from `1min` to `12h`; `1h` if left out.
    pub expires_in: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Trust {
    pub name: String,
    pub issuer: String,
    pub audience: String,
    pub claims: BTreeMap<String, String>,
    pub role: Role,
    /// The workspaces that its tokens are for. Null means all.
    pub workspaces: Option<Vec<String>>,
    pub expires_in: String,
    /// Why the trust issues no tokens until it is stored again.
    pub problem: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExchangeRequest {
    /// The pipeline's OIDC token. It works once.
    pub id_token: String,
}
