//! API tokens, of which only hashes are kept.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Actor, AuditAction, Listing, Result, Store, Window, WorkspaceName};

/// Each may do all that those before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Planner,
    Applier,
    Admin,
}

/// Some workspaces, which need not exist, or all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    Only(Vec<WorkspaceName>),
}

/// Which tokens end with one that is revoked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revocation {
    /// Those that it has issued, those that they have issued, and so on.
    WithIssued,
    Alone,
}

pub struct NewToken {
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    pub expires_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct TokenRecord {
    pub id: Uuid,
    pub name: String,
    pub role: Role,
    #[sqlx(rename = "workspaces", try_from = "Option<Vec<WorkspaceName>>")]
    pub scope: Scope,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub revoked_at: Option<DateTime<Utc>>,
    /// To the minute.
    pub last_used_at: Option<DateTime<Utc>>,
}

impl Scope {
    /// `None` for all.
    pub fn names(&self) -> Option<&[WorkspaceName]> {
        match self {
            Self::All => None,
            Self::Only(names) => Some(names),
        }
    }

    pub fn has(&self, workspace: &WorkspaceName) -> bool {
        self.names().is_none_or(|names| names.contains(workspace))
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.names().map_or(*self == Self::All, |names| names.iter().all(|name| self.has(name)))
    }
}

impl From<Option<Vec<WorkspaceName>>> for Scope {
    fn from(names: Option<Vec<WorkspaceName>>) -> Self {
        names.map_or(Self::All, Self::Only)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all workspaces"),
            Self::Only(names) => f.write_str(&Vec::from_iter(names.iter().map(WorkspaceName::as_str)).join(", ")),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Store {
    /// `None` if its issuer has been revoked meanwhile.
    pub async fn create_token(&self, hash: &[u8], token: &NewToken, actor: &Actor) -> Result<Option<TokenRecord>> {
        let mut transaction = self.pool.begin().await?;
        // A revocation of the issuer waits for this lock, and then finds the new token.
        let issuer = sqlx::query_scalar("SELECT revoked_at IS NOT NULL FROM tokens WHERE id = $1 FOR SHARE");
        if issuer.bind(actor.token_id).fetch_optional(&mut *transaction).await? == Some(true) {
            return Ok(None);
        }
        let record = insert_token(&mut transaction, hash, token, None, actor).await?;
        transaction.commit().await?;
        Ok(Some(record))
    }

    /// The token with this hash, even if it has expired or was revoked. Notes that it was shown.
    pub async fn present_token(&self, hash: &[u8]) -> Result<Option<TokenRecord>> {
        let query = sqlx::query_as(
            "WITH noted AS (
                 UPDATE tokens SET last_used_at = now()
                 WHERE hash = $1 AND (last_used_at IS NULL OR last_used_at < now() - interval '1 minute')
             )
             SELECT * FROM tokens WHERE hash = $1",
        );
        Ok(query.bind(hash).fetch_optional(&self.pool).await?)
    }

    pub async fn token(&self, id: Uuid) -> Result<Option<TokenRecord>> {
        Ok(sqlx::query_as("SELECT * FROM tokens WHERE id = $1").bind(id).fetch_optional(&self.pool).await?)
    }

    /// Those that reach nothing outside `scope`.
    pub async fn tokens(&self, scope: &Scope, window: Window) -> Result<Listing<TokenRecord>> {
        let rows = sqlx::query_as(
            "SELECT * FROM tokens WHERE ($1::text[] IS NULL OR workspaces <@ $1) AND id < $2 ORDER BY id DESC LIMIT $3",
        )
        .bind(scope.names())
        .bind(window.upper_bound())
        .bind(window.rows())
        .fetch_all(&self.pool)
        .await?;
        Ok(window.listing(rows, |token: &TokenRecord| token.id))
    }

    /// It also reaches what was spared when this token, or one that it has issued, was revoked before.
    pub async fn revoke_token(&self, token: &TokenRecord, reach: Revocation, actor: &Actor) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let mut generation = vec![token.id];
        // Each statement sees the tokens that were being issued while the one before waited for its locks.
        while !generation.is_empty() {
            let revocation = sqlx::query_as(
                "UPDATE tokens SET revoked_at = now() WHERE id = ANY($1) AND revoked_at IS NULL RETURNING id, name",
            );
            let revoked: Vec<(Uuid, String)> = revocation.bind(&generation).fetch_all(&mut *transaction).await?;
            for (id, name) in revoked {
                let cause = if id == token.id { String::new() } else { format!(", with token {}", token.id) };
                let deed = actor.did(AuditAction::TokenRevoke, format!("token {id} ({name}){cause}"));
                deed.append(&mut transaction).await?;
            }
            if reach == Revocation::Alone {
                break;
            }
            let issued = sqlx::query_scalar("SELECT id FROM tokens WHERE issued_by = ANY($1)");
            generation = issued.bind(&generation).fetch_all(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}

/// `trust` is the one under which a pipeline gets it.
pub(super) async fn insert_token(
    transaction: &mut PgConnection,
    hash: &[u8],
    token: &NewToken,
    trust: Option<&str>,
    actor: &Actor,
) -> Result<TokenRecord> {
    let (id, NewToken { name, role, scope, expires_at }) = (Uuid::now_v7(), token);
    actor.did(AuditAction::TokenCreate, format!("token {id} ({name}): {role} of {scope}")).append(transaction).await?;
    let insertion = sqlx::query_as(
        "INSERT INTO tokens (id, hash, name, role, workspaces, expires_at, created_by, issued_by, trust)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *",
    )
    .bind(id)
    .bind(hash)
    .bind(name)
    .bind(role)
    .bind(scope.names())
    .bind(expires_at)
    .bind(&actor.name)
    .bind(actor.token())
    .bind(trust);
    Ok(insertion.fetch_one(transaction).await?)
}
