use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{AuditAction, PrincipalKind, Role};
use crate::domain::{PrincipalId, TokenId};

/// The body of `POST /tokens`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// The name under which the token's actions are recorded. Several tokens can have the same name.
    pub name: String,
    pub role: Role,
    /// The workspaces that the token is for, by name or by a pattern such as `prod-*`. If left out, it is for all.
    pub workspaces: Option<Vec<String>>,
    /// The token's lifetime, such as `12h`, `30d` or `never`; `90d` if left out. No token outlives the one that issued
    /// it.
    #[schema(example = "30d")]
    pub expires_in: Option<String>,
}

/// The query of `DELETE /tokens/{id}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RevocationQuery {
    /// Keeps the tokens that this one has issued.
    pub keep_issued: Option<bool>,
}

/// Who a token stands for.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    /// Null for the first admin's token, and for that of `trueup login`.
    #[schema(value_type = Option<uuid::Uuid>)]
    pub id: Option<TokenId>,
    pub name: String,
    pub kind: PrincipalKind,
    /// The highest of its roles.
    pub role: Role,
    /// The workspaces in which it has that role. Null means all.
    pub workspaces: Option<Vec<String>>,
    /// All of its roles. Only a person can have several.
    pub roles: Vec<Grant>,
    pub expires_at: Option<DateTime<Utc>>,
}

/// A role in some workspaces.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub role: Role,
    /// Names, and patterns such as `prod-*`. Null means all.
    pub workspaces: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    #[serde(flatten)]
    pub identity: Identity,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
    /// When the token was last used, to the minute.
    pub last_used_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The token itself. It is never shown again.
    pub token: String,
    #[serde(flatten)]
    pub record: Token,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// A workspace's name. The workspace may have been deleted.
    pub workspace: Option<String>,
    /// A token's name.
    pub actor: Option<String>,
    pub action: Option<AuditAction>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// From 1 to 1000; 100 if left out.
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: Uuid,
    pub at: DateTime<Utc>,
    /// The name of the token or of the person.
    pub actor: String,
    /// The id of the person, or of a token that is no person's. It is the nil id for the first admin.
    #[schema(value_type = Option<uuid::Uuid>)]
    pub principal_id: Option<PrincipalId>,
    #[schema(value_type = Option<uuid::Uuid>)]
    pub token_id: Option<TokenId>,
    /// The request's id, as in its `X-Request-Id` header and in the server's log.
    pub request_id: Option<Uuid>,
    pub action: AuditAction,
    pub workspace: Option<String>,
    pub detail: String,
}
