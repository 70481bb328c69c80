//! The values that a workspace keeps for its root module's variables.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::domain::{Actor, AuditAction, Owner, VariableRecord};
use crate::lang::StoredVariable;
use crate::store::access::audit::commit_if_changed;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl Store {
    pub async fn put_variable(
        &self,
        owner: &Owner,
        name: &str,
        variable: StoredVariable,
        actor: &Actor,
    ) -> Result<VariableRecord> {
        let entry = actor.audit_entry(AuditAction::VariablePut, format!("var.{name}"));
        let mut transaction = self.audited(entry.about(&owner.name)).await?;
        let updated_at = sqlx::query_scalar(
            "INSERT INTO variables (owner_id, name, value, updated_by) VALUES ($1, $2, $3, $4)
             ON CONFLICT (owner_id, name) DO UPDATE SET value = $3, updated_by = $4, updated_at = now()
             RETURNING updated_at",
        )
        .bind(owner.id)
        .bind(name)
        .bind(self.vault.seal(PayloadId::Variable(owner.id, name), &variable)?)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(VariableRecord {
            owner: owner.name.clone(),
            name: name.to_owned(),
            variable,
            updated_by: actor.name.clone(),
            updated_at,
        })
    }

    /// Says whether there was one of that name.
    pub async fn delete_variable(&self, owner: &Owner, name: &str, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::VariableDelete, format!("var.{name}"));
        let deletion = sqlx::query("DELETE FROM variables WHERE owner_id = $1 AND name = $2");
        commit_if_changed(self.audited(entry.about(&owner.name)).await?, deletion.bind(owner.id).bind(name)).await
    }

    /// The variables that hold for a workspace or a pattern.
    /// They are sorted by name.
    pub async fn variables(&self, workspaces: impl AsRef<str>) -> Result<Vec<VariableRecord>> {
        let query = sqlx::query(
            "SELECT * FROM (
                 SELECT *, min(rank) OVER (PARTITION BY name) AS best FROM variables JOIN owners_of($1) USING (owner_id)
             ) found WHERE rank = best ORDER BY name",
        );
        let record = |row: &PgRow| {
            let variable = self
                .vault
                .open(PayloadId::Variable(row.try_get("owner_id")?, row.try_get("name")?), row.try_get("value")?)?;
            Ok(from_columns!(row => VariableRecord { owner, name, updated_by, updated_at; variable }))
        };
        query.bind(workspaces.as_ref()).fetch_all(&self.pool).await?.iter().map(record).collect()
    }
}
