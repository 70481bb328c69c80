//! API tokens, of which only hashes are kept.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection, Row as _};
use uuid::Uuid;

use super::audit::write_audit_entry;
use crate::domain::{Actor, AuditAction, Listing, NewToken, Revocation, Scope, TokenId, TokenRecord, Window};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::{from_columns, scope_of};

impl FromRow<'_, PgRow> for TokenRecord {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, name, role, created_by, created_at, expires_at, revoked_at, last_used_at, person_id;
            is_pipeline: row.try_get::<Option<&str>, _>("trust")?.is_some(),
            scope: scope_of(row)?,
        }))
    }
}

impl Store {
    /// Stores a token. Gives `None` if its issuer has been revoked meanwhile.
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

    /// The token with this hash, even if it has expired or was revoked. Records that it was used.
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

    pub async fn token(&self, id: TokenId) -> Result<Option<TokenRecord>> {
        Ok(sqlx::query_as("SELECT * FROM tokens WHERE id = $1").bind(id).fetch_optional(&self.pool).await?)
    }

    /// The tokens that reach no workspace outside `scope`.
    pub async fn tokens(&self, scope: &Scope, window: Window) -> Result<Listing<TokenRecord>> {
        let rows = sqlx::query_as(
            "SELECT * FROM tokens
             WHERE (SELECT bool_and(coalesce(in_scope(it, $1), false)) FROM unnest(coalesce(workspaces, '{*}')) it)
                 AND id < $2
             ORDER BY id DESC LIMIT $3",
        )
        .bind(scope.patterns())
        .bind(window.upper_bound())
        .bind(window.row_limit())
        .fetch_all(&self.pool)
        .await?;
        Ok(window.listing(rows, |token: &TokenRecord| token.id.0))
    }

    /// With [`Revocation::WithIssued`], it also ends the tokens that an earlier revocation spared.
    pub async fn revoke_token(&self, token: &TokenRecord, reach: Revocation, actor: &Actor) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let mut generation = vec![token.id];
        // Each statement sees the tokens that were being issued while the one before waited for its locks.
        while !generation.is_empty() {
            let revocation = sqlx::query_as(
                "UPDATE tokens SET revoked_at = now() WHERE id = ANY($1) AND revoked_at IS NULL RETURNING id, name",
            );
            let revoked: Vec<(TokenId, String)> = revocation.bind(&generation).fetch_all(&mut *transaction).await?;
            for (id, name) in revoked {
                let cause = if id == token.id { String::new() } else { format!(", with token {}", token.id) };
                let entry = actor.audit_entry(AuditAction::TokenRevoke, format!("token {id} ({name}){cause}"));
                write_audit_entry(&mut transaction, entry).await?;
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

/// `trust` names the trust under which a pipeline gets the token.
pub async fn insert_token(
    transaction: &mut PgConnection,
    hash: &[u8],
    token: &NewToken,
    trust: Option<&str>,
    actor: &Actor,
) -> Result<TokenRecord> {
    let (id, NewToken { name, role, scope, expires_at, person_id }) = (TokenId(Uuid::now_v7()), token);
    write_audit_entry(
        transaction,
        actor.audit_entry(AuditAction::TokenCreate, format!("token {id} ({name}): {role} of {scope}")),
    )
    .await?;
    let insertion = sqlx::query_as(
        "INSERT INTO tokens (id, hash, name, role, workspaces, expires_at, created_by, issued_by, trust, person_id)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING *",
    )
    .bind(id)
    .bind(hash)
    .bind(name)
    .bind(role)
    .bind(scope.patterns())
    .bind(expires_at)
    .bind(&actor.name)
    .bind(actor.token_id)
    .bind(trust)
    .bind(person_id);
    Ok(insertion.fetch_one(transaction).await?)
}
