//! Which pipelines may exchange their OIDC token for one of trueup's.

use chrono::{DateTime, Utc};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{FromRow, PgConnection, Row as _};

use super::tokens::insert_token;
use crate::domain::{Actor, AuditAction, NewToken, TokenRecord, Trust, TrustRecord};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::{from_columns, scope_of};

/// An OIDC token that is being exchanged. It is remembered until it expires, so that it works only once.
pub struct SpentIdToken {
    pub hash: [u8; 32],
    pub expires_at: DateTime<Utc>,
}

impl FromRow<'_, PgRow> for TrustRecord {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let Json(claims) = row.try_get("claims")?;
        let trust = from_columns!(row => Trust {
            name, issuer, audience, role, seconds;
            claims,
            scope: scope_of(row)?,
        });
        Ok(from_columns!(row => Self { updated_by, updated_at; trust }))
    }
}

impl Store {
    /// The tokens that an earlier trust of its name gave are revoked.
    pub async fn put_trust(&self, trust: &Trust, actor: &Actor) -> Result<TrustRecord> {
        let Trust { name, issuer, audience, claims, role, scope, seconds } = trust;
        let detail = format!("{name}: {role} of {scope}, for {issuer}");
        let mut transaction = self.audited(actor.audit_entry(AuditAction::TrustPut, detail)).await?;
        delete_and_revoke(&mut transaction, name).await?;
        let record = sqlx::query_as("INSERT INTO trusts VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *")
            .bind(name)
            .bind(issuer)
            .bind(audience)
            .bind(Json(claims))
            .bind(role)
            .bind(scope.patterns())
            .bind(seconds)
            .bind(&actor.name)
            .fetch_one(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok(record)
    }

    pub async fn trusts(&self) -> Result<Vec<TrustRecord>> {
        Ok(sqlx::query_as("SELECT * FROM trusts ORDER BY name").fetch_all(&self.pool).await?)
    }

    pub async fn trust(&self, name: &str) -> Result<Option<TrustRecord>> {
        Ok(sqlx::query_as("SELECT * FROM trusts WHERE name = $1").bind(name).fetch_optional(&self.pool).await?)
    }

    /// Also revokes the trust's tokens. Says whether there was such a trust.
    pub async fn delete_trust(&self, name: &str, actor: &Actor) -> Result<bool> {
        let mut transaction = self.audited(actor.audit_entry(AuditAction::TrustDelete, name)).await?;
        let existed = delete_and_revoke(&mut transaction, name).await?;
        if existed {
            transaction.commit().await?;
        }
        Ok(existed)
    }

    /// Issues `token` for an OIDC token. Gives `None` if that was used before, or if the trust has changed.
    pub async fn exchange(
        &self,
        trust: &TrustRecord,
        spent: &SpentIdToken,
        hash: &[u8],
        token: &NewToken,
        actor: &Actor,
    ) -> Result<Option<TokenRecord>> {
        let mut transaction = self.pool.begin().await?;
        let spending = sqlx::query(
            "INSERT INTO spent_id_tokens
             SELECT name, $3, $4 FROM trusts WHERE name = $1 AND updated_at = $2 FOR KEY SHARE ON CONFLICT DO NOTHING",
        );
        let spending = spending.bind(&trust.trust.name).bind(trust.updated_at).bind(spent.hash).bind(spent.expires_at);
        if spending.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(None);
        }
        let record = insert_token(&mut transaction, hash, token, Some(&trust.trust.name), actor).await?;
        transaction.commit().await?;
        Ok(Some(record))
    }

    /// Every run of a pipeline leaves a token. This deletes those that expired before `cutoff`.
    pub(in crate::store) async fn prune_pipeline_tokens(&self, cutoff: Option<DateTime<Utc>>) -> Result<u64> {
        let pruning = sqlx::query(
            "WITH spent AS (DELETE FROM spent_id_tokens WHERE expires_at < now() - interval '1 hour')
             DELETE FROM tokens WHERE trust IS NOT NULL AND expires_at < $1",
        );
        Ok(pruning.bind(cutoff).execute(&self.pool).await?.rows_affected())
    }
}

/// Says whether there was such a trust. It takes two statements, so that the second sees the token of any exchange that
/// the first has waited for.
async fn delete_and_revoke(transaction: &mut PgConnection, name: &str) -> Result<bool> {
    let deleted = sqlx::query("DELETE FROM trusts WHERE name = $1").bind(name).execute(&mut *transaction).await?;
    let revocation = sqlx::query(
        "UPDATE tokens SET revoked_at = now() WHERE trust = $1 AND revoked_at IS NULL AND expires_at > now()",
    );
    revocation.bind(name).execute(transaction).await?;
    Ok(deleted.rows_affected() > 0)
}
