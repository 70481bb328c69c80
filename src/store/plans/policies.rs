//! A workspace's policies, and what they have said of its plans.

use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row as _};

use crate::domain::{Actor, AuditAction, PlanId, PolicyRecord, Workspace, WorkspaceId};
use crate::policy::{Level, Ruling};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl Store {
    pub async fn put_policy(
        &self,
        workspace: &Workspace,
        name: &str,
        source: &str,
        rules: &[String],
        actor: &Actor,
    ) -> Result<PolicyRecord> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::PolicyPut, name).about(&workspace.name)).await?;
        raise_policy_revision(&mut transaction, workspace.id).await?;
        let row = sqlx::query(
            "INSERT INTO policies (workspace_id, name, source, rules, updated_by) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (workspace_id, name) DO UPDATE SET source = $3, rules = $4, updated_by = $5, updated_at = now()
             RETURNING *",
        )
        .bind(workspace.id)
        .bind(name)
        .bind(self.vault.seal(PayloadId::Policy(workspace.id, name), &source)?)
        .bind(rules)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        self.policy_record(workspace.id, &row)
    }

    /// Says whether there was one of that name.
    pub async fn delete_policy(&self, workspace: &Workspace, name: &str, actor: &Actor) -> Result<bool> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::PolicyDelete, name).about(&workspace.name)).await?;
        raise_policy_revision(&mut transaction, workspace.id).await?;
        let deletion = sqlx::query("DELETE FROM policies WHERE workspace_id = $1 AND name = $2");
        let deleted = deletion.bind(workspace.id).bind(name).execute(&mut *transaction).await?.rows_affected() > 0;
        if deleted {
            transaction.commit().await?;
        }
        Ok(deleted)
    }

    /// They are sorted by name.
    pub async fn policies(&self, workspace: WorkspaceId) -> Result<Vec<PolicyRecord>> {
        let query = sqlx::query("SELECT * FROM policies WHERE workspace_id = $1 ORDER BY name");
        let rows = query.bind(workspace).fetch_all(&self.pool).await?;
        rows.iter().map(|row| self.policy_record(workspace, row)).collect()
    }

    /// Stores a plan's rulings, unless it has those of a later revision or has been applied.
    pub async fn put_rulings(&self, plan: PlanId, revision: i64, rulings: &[Ruling]) -> Result<()> {
        sqlx::query(
            "UPDATE plans SET policy_revision = $2, rulings = $3, denied = $4
             WHERE id = $1 AND policy_revision < $2 AND NOT EXISTS (SELECT FROM applies WHERE plan_id = $1)",
        )
        .bind(plan)
        .bind(revision)
        .bind(self.vault.seal(PayloadId::Rulings(plan), &rulings)?)
        .bind(rulings.iter().any(|ruling| ruling.level == Level::Deny))
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn rulings(&self, plan: PlanId) -> Result<Vec<Ruling>> {
        let query = sqlx::query_scalar("SELECT rulings FROM plans WHERE id = $1");
        let sealed: Option<Vec<u8>> = query.bind(plan).fetch_one(&self.pool).await?;
        sealed.map_or_else(|| Ok(Vec::new()), |sealed| self.vault.open(PayloadId::Rulings(plan), &sealed))
    }

    fn policy_record(&self, workspace: WorkspaceId, row: &PgRow) -> Result<PolicyRecord> {
        let source = self.vault.open(PayloadId::Policy(workspace, row.try_get("name")?), row.try_get("source")?)?;
        Ok(from_columns!(row => PolicyRecord { name, rules, updated_by, updated_at; source }))
    }
}

/// Outdates all rulings. This takes the same lock as admitting an apply, so no apply slips past a new policy.
async fn raise_policy_revision(transaction: &mut PgConnection, workspace: WorkspaceId) -> Result<()> {
    let query = sqlx::query("UPDATE workspaces SET policy_revision = policy_revision + 1 WHERE id = $1");
    query.bind(workspace).execute(transaction).await?;
    Ok(())
}
