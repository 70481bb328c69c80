//! The web page's sessions, of which only hashes are kept.

use std::time::Duration;

use crate::domain::{Actor, AuditAction, TokenId};
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    pub async fn open_session(&self, hash: &[u8], lifetime: Duration, actor: &Actor) -> Result<()> {
        let mut transaction = self.audited(actor.audit_entry(AuditAction::SignIn, "")).await?;
        let insertion = sqlx::query("INSERT INTO sessions (hash, token_id, expires_at) VALUES ($1, $2, now() + $3)");
        insertion.bind(hash).bind(actor.token_id).bind(lifetime).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// The token that a session stands for, unless the session has ended.
    pub async fn session_token(&self, hash: &[u8]) -> Result<Option<TokenId>> {
        let query =
            sqlx::query_scalar("SELECT coalesce(token_id, $2) FROM sessions WHERE hash = $1 AND expires_at > now()");
        Ok(query.bind(hash).bind(TokenId::SERVER_ADMIN).fetch_optional(&self.pool).await?)
    }

    pub async fn close_session(&self, hash: &[u8]) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE hash = $1").bind(hash).execute(&self.pool).await?;
        Ok(())
    }

    pub(in crate::store) async fn prune_sessions(&self) -> Result<u64> {
        Ok(sqlx::query("DELETE FROM sessions WHERE expires_at < now()").execute(&self.pool).await?.rows_affected())
    }
}
