//! The values that a workspace keeps for its root module's variables.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, AuditAction, VariableRecord, Workspace, WorkspaceId};
use crate::lang::StoredVariable;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl Store {
    pub async fn put_variable(
        &self,
        workspace: &Workspace,
        name: &str,
        variable: StoredVariable,
        actor: &Actor,
    ) -> Result<VariableRecord> {
        let entry = actor.audit_entry(AuditAction::VariablePut, format!("var.{name}"));
        let mut transaction = self.audited(entry.about(&workspace.name)).await?;
        let updated_at = sqlx::query_scalar(
            "INSERT INTO variables (workspace_id, name, value, updated_by) VALUES ($1, $2, $3, $4)
             ON CONFLICT (workspace_id, name) DO UPDATE SET value = $3, updated_by = $4, updated_at = now()
             RETURNING updated_at",
        )
        .bind(workspace.id)
        .bind(name)
        .bind(self.vault.seal(PayloadId::Variable(workspace.id, name), &variable)?)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(VariableRecord { name: name.to_owned(), variable, updated_by: actor.name.clone(), updated_at })
    }

    /// Says whether there was one of that name.
    pub async fn delete_variable(&self, workspace: &Workspace, name: &str, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::VariableDelete, format!("var.{name}"));
        let mut transaction = self.audited(entry.about(&workspace.name)).await?;
        let deletion = sqlx::query("DELETE FROM variables WHERE workspace_id = $1 AND name = $2");
        let deleted = deletion.bind(workspace.id).bind(name).execute(&mut *transaction).await?.rows_affected() > 0;
        if deleted {
            transaction.commit().await?;
        }
        Ok(deleted)
    }

    /// They are sorted by name.
    pub async fn variables(&self, workspace: WorkspaceId) -> Result<Vec<VariableRecord>> {
        let query = sqlx::query("SELECT * FROM variables WHERE workspace_id = $1 ORDER BY name");
        let record = |row: &PgRow| {
            let variable =
                self.vault.open(PayloadId::Variable(workspace, row.try_get("name")?), row.try_get("value")?)?;
            Ok(from_columns!(row => VariableRecord { name, updated_by, updated_at; variable }))
        };
        query.bind(workspace).fetch_all(&self.pool).await?.iter().map(record).collect()
    }
}
