//! The findings that are open: since when, and who has acknowledged them.
//!
//! A finding's id is a hash of what it says. So one that changes is a new finding, with no acknowledgement.

use std::collections::{HashMap, HashSet};

use chrono::{SubsecRound, Utc};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use crate::domain::{Actor, AuditAction, DriftChange, DriftRecord, FindingId, FindingRecord, Workspace, WorkspaceId};
use crate::engine::{Drift, Finding};
use crate::store::encryption::vault::{Vault, encode};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl FromRow<'_, PgRow> for FindingRecord {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { id, first_seen, acknowledged_by, acknowledged_at }))
    }
}

#[derive(sqlx::FromRow)]
pub struct FindingRow {
    #[sqlx(flatten)]
    pub record: FindingRecord,
    /// A hash of the address alone. It is also the id of the finding that the object cannot be read.
    subject: FindingId,
    /// It is false for an object that cannot be read.
    is_drift: bool,
}

/// A workspace's open findings, which are locked until the transaction ends.
pub struct OpenFindings {
    workspace: WorkspaceId,
    open: HashMap<FindingId, FindingRow>,
}

impl OpenFindings {
    pub async fn lock(transaction: &mut PgConnection, workspace: WorkspaceId) -> Result<Self> {
        let lock = sqlx::query("SELECT FROM drift_schedules WHERE workspace_id = $1 FOR UPDATE");
        lock.bind(workspace).execute(&mut *transaction).await?;
        let open = sqlx::query_as("SELECT * FROM findings WHERE workspace_id = $1");
        let open: Vec<FindingRow> = open.bind(workspace).fetch_all(transaction).await?;
        Ok(Self { workspace, open: open.into_iter().map(|entry| (entry.record.id, entry)).collect() })
    }

    pub fn entries_for(&self, vault: &Vault, findings: &[Finding]) -> Result<Vec<FindingRow>> {
        let id_of = |bytes: Vec<u8>| {
            let hash = vault.hash(self.workspace, &bytes);
            FindingId(Uuid::from_bytes(std::array::from_fn(|at| hash[at])))
        };
        // Postgres keeps only microseconds, and this time is later compared with the stored one.
        let now = Utc::now().trunc_subsecs(6);
        let entry = |finding: &Finding| {
            let subject = id_of(encode("finding", &finding.slot)?);
            // The cause of a failed read may be worded anew each time.
            let is_drift = !matches!(finding.drift, Drift::Unreadable(_));
            let id = if is_drift { id_of(encode("finding", finding)?) } else { subject };
            let first_seen = self.open.get(&id).map_or(now, |known| known.record.first_seen);
            Ok(FindingRow {
                record: FindingRecord { id, first_seen, acknowledged_by: None, acknowledged_at: None },
                subject,
                is_drift,
            })
        };
        findings.iter().map(entry).collect()
    }

    /// Makes `entries` the open findings. What was known of an object that cannot be read now stays open.
    pub async fn update<'a>(
        &self,
        transaction: &mut PgConnection,
        findings: &'a [Finding],
        entries: &[FindingRow],
    ) -> Result<DriftChange<'a>> {
        let found: HashSet<FindingId> = entries.iter().map(|entry| entry.record.id).collect();
        let (gone, staying): (Vec<&FindingRow>, Vec<&FindingRow>) =
            self.open.values().partition(|entry| !found.contains(&entry.record.id) && !found.contains(&entry.subject));
        let new = Vec::from_iter(findings.iter().zip(entries).filter(|(_, it)| !self.open.contains_key(&it.record.id)));
        if !(gone.is_empty() && new.is_empty()) {
            sqlx::query(
                "WITH gone AS (DELETE FROM findings WHERE workspace_id = $1 AND id = ANY($2))
                 INSERT INTO findings (workspace_id, id, subject, is_drift, first_seen)
                 SELECT $1, * FROM UNNEST($3::uuid[], $4::uuid[], $5::boolean[], $6::timestamptz[])",
            )
            .bind(self.workspace)
            .bind(Vec::from_iter(gone.iter().map(|entry| entry.record.id)))
            .bind(Vec::from_iter(new.iter().map(|(_, entry)| entry.record.id)))
            .bind(Vec::from_iter(new.iter().map(|(_, entry)| entry.subject)))
            .bind(Vec::from_iter(new.iter().map(|(_, entry)| entry.is_drift)))
            .bind(Vec::from_iter(new.iter().map(|(_, entry)| entry.record.first_seen)))
            .execute(transaction)
            .await?;
        }
        let appeared = Vec::from_iter(new.iter().filter(|(_, entry)| entry.is_drift).map(|(finding, _)| *finding));
        let any_drift = |entries: &[&FindingRow]| entries.iter().any(|entry| entry.is_drift);
        let cleared = any_drift(&gone) && !any_drift(&staying) && appeared.is_empty();
        Ok(DriftChange { appeared, cleared, began_failing: false })
    }
}

impl Store {
    /// Gives or withdraws an acknowledgement. Says whether the finding is open.
    pub async fn acknowledge(
        &self,
        workspace: &Workspace,
        id: FindingId,
        is_given: bool,
        actor: &Actor,
    ) -> Result<bool> {
        let action = if is_given { AuditAction::DriftAcknowledge } else { AuditAction::DriftUnacknowledge };
        let mut transaction =
            self.audited(actor.audit_entry(action, format!("finding {id}")).about(&workspace.name)).await?;
        let update = sqlx::query(
            "UPDATE findings SET acknowledged_by = $3, acknowledged_at = CASE WHEN $3::text IS NOT NULL THEN now() END
             WHERE workspace_id = $1 AND id = $2 AND is_drift",
        );
        let update = update.bind(workspace.id).bind(id).bind(is_given.then_some(&actor.name));
        if update.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        transaction.commit().await?;
        Ok(true)
    }

    pub async fn has_open_findings(&self, workspace: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM findings WHERE workspace_id = $1)");
        Ok(query.bind(workspace).fetch_one(&self.pool).await?)
    }

    /// Whether there is drift that nobody has acknowledged, and that no plan of the server's has tried to undo.
    pub async fn has_unreverted_findings(&self, workspace: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (
                 SELECT FROM findings WHERE workspace_id = $1 AND is_drift AND NOT reverted AND acknowledged_by IS NULL
             )",
        );
        Ok(query.bind(workspace).fetch_one(&self.pool).await?)
    }

    /// Whether the server has planned several reverts by itself in the last minutes.
    pub async fn reverts_often(&self, workspace: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT count(*) >= 3 FROM plans WHERE workspace_id = $1 AND reverts AND created_at > now() - interval '10 min'",
        );
        Ok(query.bind(workspace).fetch_one(&self.pool).await?)
    }

    /// Marks the unacknowledged findings as tried by a revert or, with `false`, lets the server try them again.
    pub async fn mark_reverted(&self, workspace: WorkspaceId, reverted: bool) -> Result<()> {
        let update =
            sqlx::query("UPDATE findings SET reverted = $2 WHERE workspace_id = $1 AND acknowledged_by IS NULL");
        update.bind(workspace).bind(reverted).execute(&self.pool).await?;
        Ok(())
    }

    pub(in crate::store) async fn add_acknowledgements(&self, checks: &mut [DriftRecord]) -> Result<()> {
        let workspaces =
            Vec::from_iter(checks.iter().filter(|it| !it.finding_records.is_empty()).map(|it| it.workspace_id));
        if workspaces.is_empty() {
            return Ok(());
        }
        let query =
            sqlx::query_as("SELECT * FROM findings WHERE workspace_id = ANY($1) AND acknowledged_by IS NOT NULL");
        let acknowledged: Vec<FindingRecord> = query.bind(workspaces).fetch_all(&self.pool).await?;
        let acknowledged: HashMap<_, _> = acknowledged.into_iter().map(|it| ((it.id, it.first_seen), it)).collect();
        for record in checks.iter_mut().flat_map(|check| &mut check.finding_records) {
            if let Some(current) = acknowledged.get(&(record.id, record.first_seen)) {
                record.clone_from(current);
            }
        }
        Ok(())
    }
}
