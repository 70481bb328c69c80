//! The environment variables that a workspace keeps for its plugins and commands.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, AuditAction, EnvironmentKey, EnvironmentRecord, EnvironmentValue, Workspace, WorkspaceId};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

fn payload_id(workspace: WorkspaceId, key: &EnvironmentKey) -> PayloadId<'_> {
    PayloadId::EnvironmentVariable { workspace, name: &key.name, read_only: key.read_only }
}

impl Store {
    pub async fn put_environment_variable(
        &self,
        workspace: &Workspace,
        key: EnvironmentKey,
        value: EnvironmentValue,
        actor: &Actor,
    ) -> Result<EnvironmentRecord> {
        let entry = actor.audit_entry(AuditAction::EnvironmentPut, key.to_string());
        let mut transaction = self.audited(entry.about(&workspace.name)).await?;
        let updated_at = sqlx::query_scalar(
            "INSERT INTO environment_variables (workspace_id, name, read_only, value, updated_by)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (workspace_id, name, read_only) DO UPDATE SET value = $4, updated_by = $5, updated_at = now()
             RETURNING updated_at",
        )
        .bind(workspace.id)
        .bind(&key.name)
        .bind(key.read_only)
        .bind(self.vault.seal(payload_id(workspace.id, &key), &value)?)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(EnvironmentRecord { key, value, updated_by: actor.name.clone(), updated_at })
    }

    /// Says whether there was such a variable. The read-only value goes with the main one.
    pub async fn delete_environment_variable(
        &self,
        workspace: &Workspace,
        key: &EnvironmentKey,
        actor: &Actor,
    ) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::EnvironmentDelete, key.to_string());
        let mut transaction = self.audited(entry.about(&workspace.name)).await?;
        let deletion = sqlx::query(
            "DELETE FROM environment_variables WHERE workspace_id = $1 AND name = $2 AND (read_only OR NOT $3)",
        );
        let deletion = deletion.bind(workspace.id).bind(&key.name).bind(key.read_only);
        let is_deleted = deletion.execute(&mut *transaction).await?.rows_affected() > 0;
        if is_deleted {
            transaction.commit().await?;
        }
        Ok(is_deleted)
    }

    /// They are sorted by name, with each one's read-only value after its main one.
    pub async fn environment_variables(&self, workspace: WorkspaceId) -> Result<Vec<EnvironmentRecord>> {
        let query = sqlx::query("SELECT * FROM environment_variables WHERE workspace_id = $1 ORDER BY name, read_only");
        let record = |row: &PgRow| {
            let key = from_columns!(row => EnvironmentKey { name, read_only });
            let value = self.vault.open(payload_id(workspace, &key), row.try_get("value")?)?;
            Ok(from_columns!(row => EnvironmentRecord { updated_by, updated_at; key, value }))
        };
        query.bind(workspace).fetch_all(&self.pool).await?.iter().map(record).collect()
    }
}
