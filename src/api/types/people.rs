use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Grant, Identity};
use crate::domain::PrincipalId;

/// The body of `PUT /sign-in`. It replaces all settings.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignInRequest {
    #[schema(example = "https://id.example.com/realms/staff")]
    pub issuer: String,
    pub client_id: String,
    /// It is never shown. A public client has none.
    pub client_secret: Option<String>,
    /// The scopes besides `openid`. If left out, those of `profile`, `groups` and `offline_access` that the issuer has.
    pub scopes: Option<Vec<String>>,
    /// The claim with a person's name; `preferred_username` if left out.
    pub name_claim: Option<String>,
    /// The claim with a person's groups; `groups` if left out.
    pub groups_claim: Option<String>,
    /// How often each person is checked at the issuer: from `1s` to `24h`; `5min` if left out.
    pub check_interval: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SignIn {
    pub issuer: String,
    pub client_id: String,
    pub has_client_secret: bool,
    pub scopes: Vec<String>,
    pub name_claim: String,
    pub groups_claim: String,
    pub check_interval: String,
    /// The redirect URI that the client must allow at the issuer.
    pub redirect_uri: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// The body of `PUT /groups/{group}/roles/{role}`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupRoleRequest {
    /// Names, and patterns such as `prod-*`. `*` alone is all workspaces.
    pub workspaces: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GroupRole {
    pub group: String,
    #[serde(flatten)]
    pub grant: Grant,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// The body of `PUT /people/{id}`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonRequest {
    /// Their login at the forge. Null stands for their name.
    pub forge_login: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Person {
    #[schema(value_type = uuid::Uuid)]
    pub id: PrincipalId,
    pub name: String,
    pub forge_login: String,
    /// Their groups, as the issuer last named them.
    pub groups: Vec<String>,
    /// Whether the issuer still vouches for them, and one of their groups has a role.
    pub has_access: bool,
    /// Why they have no access, or why the last check at the issuer has failed.
    pub problem: Option<String>,
    pub signed_in_at: DateTime<Utc>,
}

/// The body of `POST /logins`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LoginRequest {
    /// The random text whose code the person types at `/ui/login`.
    pub secret: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Login {
    /// The token. It is never shown again.
    pub token: String,
    #[serde(flatten)]
    pub identity: Identity,
}
