//! The provider settings that a workspace keeps for its documents.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, AuditAction, ConnectionKey, ConnectionRecord, Credentials, Workspace, WorkspaceId};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

fn payload_id(workspace: WorkspaceId, key: &ConnectionKey) -> PayloadId<'_> {
    PayloadId::Connection { workspace, provider: &key.provider, read_only: key.read_only }
}

impl Store {
    pub async fn put_connection(
        &self,
        workspace: &Workspace,
        key: ConnectionKey,
        credentials: Credentials,
        actor: &Actor,
    ) -> Result<ConnectionRecord> {
        let command = credentials.command.as_ref().map(|command| format!(", which runs {:?}", command.program));
        let oidc = credentials.oidc.as_ref().map(|oidc| format!(", with OIDC tokens for {:?}", oidc.audience));
        let detail = format!("{key}{}{}", command.unwrap_or_default(), oidc.unwrap_or_default());
        let entry = actor.audit_entry(AuditAction::ConnectionPut, detail);
        let mut transaction = self.audited(entry.about(&workspace.name)).await?;
        let updated_at = sqlx::query_scalar(
            "INSERT INTO connections (workspace_id, provider, read_only, credentials, updated_by)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (workspace_id, provider, read_only)
                 DO UPDATE SET credentials = $4, updated_by = $5, updated_at = now()
             RETURNING updated_at",
        )
        .bind(workspace.id)
        .bind(&key.provider)
        .bind(key.read_only)
        .bind(self.vault.seal(payload_id(workspace.id, &key), &credentials)?)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(ConnectionRecord { key, credentials, updated_by: actor.name.clone(), updated_at })
    }

    /// Says whether there was such a connection. The read-only credentials go with the main ones.
    pub async fn delete_connection(&self, workspace: &Workspace, key: &ConnectionKey, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::ConnectionDelete, key.to_string());
        let mut transaction = self.audited(entry.about(&workspace.name)).await?;
        let deleted =
            sqlx::query("DELETE FROM connections WHERE workspace_id = $1 AND provider = $2 AND (read_only OR NOT $3)")
                .bind(workspace.id)
                .bind(&key.provider)
                .bind(key.read_only)
                .execute(&mut *transaction)
                .await?;
        if deleted.rows_affected() > 0 {
            transaction.commit().await?;
        }
        Ok(deleted.rows_affected() > 0)
    }

    /// They are sorted by provider, with each one's read-only credentials after its main ones.
    pub async fn connections(&self, workspace: WorkspaceId) -> Result<Vec<ConnectionRecord>> {
        let query = sqlx::query("SELECT * FROM connections WHERE workspace_id = $1 ORDER BY provider, read_only");
        let record = |row: &PgRow| {
            let key = from_columns!(row => ConnectionKey { provider, read_only });
            let credentials = self.vault.open(payload_id(workspace, &key), row.try_get("credentials")?)?;
            Ok(from_columns!(row => ConnectionRecord { updated_by, updated_at; key, credentials }))
        };
        query.bind(workspace).fetch_all(&self.pool).await?.iter().map(record).collect()
    }
}
