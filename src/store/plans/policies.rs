//! A workspace's policies, and what they have said of its plans.

use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row as _};

use crate::domain::{Actor, AuditAction, Owner, OwnerId, PlanId, PolicyRecord};
use crate::policy::{Level, Ruling};
use crate::store::access::audit::commit_if_changed;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl Store {
    pub async fn put_policy(
        &self,
        owner: &Owner,
        name: &str,
        source: &str,
        rules: &[String],
        actor: &Actor,
    ) -> Result<PolicyRecord> {
        let mut transaction = self.audited(actor.audit_entry(AuditAction::PolicyPut, name).about(&owner.name)).await?;
        raise_policy_revision(&mut transaction, owner.id).await?;
        let row = sqlx::query(
            "INSERT INTO policies (owner_id, name, source, rules, updated_by) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (owner_id, name) DO UPDATE SET source = $3, rules = $4, updated_by = $5, updated_at = now()
             RETURNING *, $6::text AS owner",
        )
        .bind(owner.id)
        .bind(name)
        .bind(self.vault.seal(PayloadId::Policy(owner.id, name), &source)?)
        .bind(rules)
        .bind(&actor.name)
        .bind(&owner.name)
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        self.policy_record(&row)
    }

    /// Says whether there was one of that name.
    pub async fn delete_policy(&self, owner: &Owner, name: &str, actor: &Actor) -> Result<bool> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::PolicyDelete, name).about(&owner.name)).await?;
        raise_policy_revision(&mut transaction, owner.id).await?;
        let deletion = sqlx::query("DELETE FROM policies WHERE owner_id = $1 AND name = $2");
        commit_if_changed(transaction, deletion.bind(owner.id).bind(name)).await
    }

    /// All that hold for a workspace or a pattern: each owner's together, by name.
    pub async fn policies(&self, workspaces: impl AsRef<str>) -> Result<Vec<PolicyRecord>> {
        let query = sqlx::query("SELECT * FROM policies JOIN owners_of($1) USING (owner_id) ORDER BY rank, name");
        let rows = query.bind(workspaces.as_ref()).fetch_all(&self.pool).await?;
        rows.iter().map(|row| self.policy_record(row)).collect()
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

    fn policy_record(&self, row: &PgRow) -> Result<PolicyRecord> {
        let source = self
            .vault
            .open(PayloadId::Policy(row.try_get("owner_id")?, row.try_get("name")?), row.try_get("source")?)?;
        Ok(from_columns!(row => PolicyRecord { owner, name, rules, updated_by, updated_at; source }))
    }
}

/// Outdates the rulings of all the owner's workspaces.
async fn raise_policy_revision(transaction: &mut PgConnection, owner: OwnerId) -> Result<()> {
    let query = sqlx::query("UPDATE owners SET policy_revision = policy_revision + 1 WHERE id = $1");
    query.bind(owner).execute(transaction).await?;
    Ok(())
}
