//! The issuer at which people sign in.

use sqlx::{PgConnection, Row as _};
use uuid::Uuid;

use super::audit::commit_if_changed;
use crate::domain::{Actor, AuditAction, SignInRecord, SignInSettings};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl Store {
    /// The people of another issuer lose their access, and the others are checked at once.
    pub async fn put_sign_in(&self, settings: &SignInSettings, actor: &Actor) -> Result<()> {
        let mut transaction = self.audited(actor.audit_entry(AuditAction::SignInPut, &settings.issuer)).await?;
        let put = sqlx::query(
            "WITH due AS (UPDATE people SET check_at = now() WHERE check_at IS NOT NULL)
             INSERT INTO sign_in_settings VALUES ($1, $2, $3)
             ON CONFLICT ((true)) DO UPDATE SET id = $1, settings = $2, updated_by = $3, updated_at = now()",
        );
        let id = Uuid::now_v7();
        let sealed = self.vault.seal(PayloadId::SignIn(id), settings)?;
        put.bind(id).bind(sealed).bind(&actor.name).execute(&mut *transaction).await?;
        end_access(&mut transaction, Some(&settings.issuer)).await?;
        Ok(transaction.commit().await?)
    }

    /// Everyone loses their access. Says whether there were settings.
    pub async fn delete_sign_in(&self, actor: &Actor) -> Result<bool> {
        let mut transaction = self.audited(actor.audit_entry(AuditAction::SignInDelete, "")).await?;
        end_access(&mut transaction, None).await?;
        commit_if_changed(transaction, sqlx::query("DELETE FROM sign_in_settings")).await
    }

    pub async fn sign_in(&self) -> Result<Option<SignInRecord>> {
        let Some(row) = &sqlx::query("SELECT * FROM sign_in_settings").fetch_optional(&self.pool).await? else {
            return Ok(None);
        };
        let settings = self.vault.open(PayloadId::SignIn(row.try_get("id")?), row.try_get("settings")?)?;
        Ok(Some(from_columns!(row => SignInRecord { updated_by, updated_at; settings })))
    }
}

async fn end_access(transaction: &mut PgConnection, except_of_issuer: Option<&str>) -> Result<()> {
    let update = sqlx::query(
        "UPDATE people SET valid_until = now(), refresh_token = NULL, check_at = NULL, version = version + 1,
             problem = 'their issuer is no longer in use'
         WHERE issuer IS DISTINCT FROM $1",
    );
    update.bind(except_of_issuer).execute(transaction).await?;
    Ok(())
}
