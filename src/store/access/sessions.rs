//! Sessions, of the web page and of `trueup login`. Only their hashes are kept.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::domain::{Actor, AuditAction, LoginCode, PrincipalId, SessionHolder, TokenId};
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    /// `place` says what has signed in.
    pub async fn open_session(&self, hash: &[u8], lifetime: Duration, actor: &Actor, place: &str) -> Result<()> {
        let mut transaction = self.audited(actor.audit_entry(AuditAction::SignIn, place)).await?;
        let insertion = sqlx::query(
            "INSERT INTO sessions (hash, principal_id, token_id, expires_at) VALUES ($1, $2, $3, now() + $4)",
        );
        insertion
            .bind(hash)
            .bind(actor.principal)
            .bind(actor.token_id)
            .bind(lifetime)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// Whose session it is and when it ends, unless it has ended.
    pub async fn session(&self, hash: &[u8]) -> Result<Option<(SessionHolder, DateTime<Utc>)>> {
        let query = sqlx::query_as(
            "SELECT principal_id, token_id, expires_at FROM sessions WHERE hash = $1 AND expires_at > now()",
        );
        let found: Option<(PrincipalId, Option<TokenId>, _)> = query.bind(hash).fetch_optional(&self.pool).await?;
        Ok(found.map(|(principal, token, end)| match (principal, token) {
            (_, Some(token)) => (SessionHolder::Token(token), end),
            (PrincipalId::FIRST_ADMIN, None) => (SessionHolder::FirstAdmin, end),
            (person, None) => (SessionHolder::Person(person), end),
        }))
    }

    /// The first person to type a code keeps it.
    pub async fn put_login_code(&self, code: &LoginCode, person: PrincipalId, lifetime: Duration) -> Result<()> {
        let insertion = sqlx::query("INSERT INTO login_codes VALUES ($1, $2, now() + $3) ON CONFLICT DO NOTHING");
        insertion.bind(code.text()).bind(person).bind(lifetime).execute(&self.pool).await?;
        Ok(())
    }

    /// The person who has typed the code. It works once.
    pub async fn take_login_code(&self, code: &LoginCode) -> Result<Option<PrincipalId>> {
        let taking =
            sqlx::query_scalar("DELETE FROM login_codes WHERE code = $1 AND expires_at > now() RETURNING person_id");
        Ok(taking.bind(code.text()).fetch_optional(&self.pool).await?)
    }

    pub async fn close_session(&self, hash: &[u8]) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE hash = $1").bind(hash).execute(&self.pool).await?;
        Ok(())
    }

    pub(in crate::store) async fn prune_sessions(&self) -> Result<u64> {
        let pruning = sqlx::query(
            "WITH codes AS (DELETE FROM login_codes WHERE expires_at < now())
             DELETE FROM sessions WHERE expires_at < now()",
        );
        Ok(pruning.execute(&self.pool).await?.rows_affected())
    }
}
