//! Drift checks and their reports.

use chrono::{DateTime, Utc};
use sqlx::Row as _;
use sqlx::postgres::PgRow;
use tokio::task::block_in_place;
use uuid::Uuid;

use super::findings::OpenFindings;
use crate::domain::{
    AuditAction, CheckCause, DriftChange, DriftCheckId, DriftRecord, DriftStatus, FindingRecord, Listing, Message,
    Requester, Scope, Window, Workspace, WorkspaceId,
};
use crate::engine::DriftReport;
use crate::model::Serial;
use crate::store::access::audit::write_audit_entry;
use crate::store::encryption::payload_id::{Hash, PayloadId};
use crate::store::encryption::vault::encode;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::queue::signals::Topic;

#[derive(Clone, Copy, sqlx::FromRow)]
pub struct StartedCheck {
    pub id: DriftCheckId,
    pub workspace_id: WorkspaceId,
    pub cause: CheckCause,
    /// How often it has been started, this time included.
    pub starts: i32,
    pub started_at: DateTime<Utc>,
}

/// The workspace's latest finished check.
#[derive(sqlx::FromRow)]
struct LatestRow {
    id: DriftCheckId,
    status: DriftStatus,
    digest: Hash,
    serial: Option<Serial>,
    report: Vec<u8>,
    /// Whether it was a routine check that found the same as the one before. The next such check replaces it.
    repeats: bool,
}

impl Store {
    pub async fn queue_drift_check(
        &self,
        workspace: &Workspace,
        cause: CheckCause,
        requester: &Requester,
    ) -> Result<DriftCheckId> {
        let id = DriftCheckId(Uuid::now_v7());
        let mut transaction = self.pool.begin().await?;
        // The update changes nothing, but makes a repeated idempotency key return the first request's row.
        let stored: DriftCheckId = sqlx::query_scalar(
            "INSERT INTO drift_checks (id, workspace_id, cause, requested_by, idempotency_key) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (workspace_id, idempotency_key) DO UPDATE SET starts = drift_checks.starts RETURNING id",
        )
        .bind(id)
        .bind(workspace.id)
        .bind(cause)
        .bind(&requester.actor.name)
        .bind(&requester.idempotency_key)
        .fetch_one(&mut *transaction)
        .await?;
        if stored == id {
            if cause == CheckCause::Request {
                let entry = requester.actor.audit_entry(AuditAction::DriftCheck, format!("drift check {id}"));
                write_audit_entry(&mut transaction, entry.about(&workspace.name)).await?;
            }
            self.enqueue(&mut transaction, Job::DriftCheck(id), None).await?;
        }
        transaction.commit().await?;
        Ok(stored)
    }

    pub async fn drift_check(&self, id: DriftCheckId) -> Result<Option<DriftRecord>> {
        let rows = sqlx::query(
            "SELECT c.*, w.name AS workspace FROM drift_checks c JOIN workspaces w ON w.id = c.workspace_id
             WHERE c.id = $1",
        );
        Ok(self.drift_records(rows.bind(id).fetch_all(&self.pool).await?).await?.pop())
    }

    /// The check or, if a later one has replaced it for finding the same, that one.
    pub async fn drift_check_or_successor(&self, id: DriftCheckId) -> Result<Option<DriftRecord>> {
        if let Some(check) = self.drift_check(id).await? {
            return Ok(Some(check));
        }
        let rows = sqlx::query(
            "SELECT c.*, w.name AS workspace FROM workspaces w JOIN drift_checks c ON c.workspace_id = w.id
             WHERE right(w.id::text, 12) = right($1::uuid::text, 12) AND c.id > $1 AND c.finished_at IS NOT NULL
             ORDER BY c.id LIMIT 1",
        );
        Ok(self.drift_records(rows.bind(id).fetch_all(&self.pool).await?).await?.pop())
    }

    pub async fn drift_checks(&self, scope: &Scope, window: Window) -> Result<Listing<DriftRecord>> {
        let rows = sqlx::query(
            "SELECT c.*, w.name AS workspace FROM drift_checks c JOIN workspaces w ON w.id = c.workspace_id
             WHERE in_scope(w.name, $1) AND c.id < $2 ORDER BY c.id DESC LIMIT $3",
        );
        let rows = rows
            .bind(scope.patterns())
            .bind(window.upper_bound())
            .bind(window.row_limit())
            .fetch_all(&self.pool)
            .await?;
        Ok(window.listing(self.drift_records(rows).await?, |check| check.id.0))
    }

    /// Each workspace's latest finished check.
    pub async fn latest_drift_checks(
        &self,
        scope: &Scope,
        status: Option<DriftStatus>,
        window: Window,
    ) -> Result<Listing<DriftRecord>> {
        let rows = sqlx::query(
            "SELECT c.*, w.name AS workspace FROM workspaces w JOIN drift_checks c ON c.id = w.last_drift_check
             WHERE in_scope(w.name, $1) AND ($2::text IS NULL OR c.status = $2)
                 AND w.last_drift_check < $3
             ORDER BY w.last_drift_check DESC LIMIT $4",
        )
        .bind(scope.patterns())
        .bind(status)
        .bind(window.upper_bound())
        .bind(window.row_limit())
        .fetch_all(&self.pool)
        .await?;
        Ok(window.listing(self.drift_records(rows).await?, |check| check.id.0))
    }

    /// Marks the check as running. Gives `None` if it has ended.
    pub async fn start_drift_check(&self, id: DriftCheckId) -> Result<Option<StartedCheck>> {
        let query = sqlx::query_as(
            "UPDATE drift_checks SET status = 'running', starts = starts + 1, started_at = now()
             WHERE id = $1 AND finished_at IS NULL RETURNING id, workspace_id, cause, starts, started_at",
        );
        Ok(query.bind(id).fetch_optional(&self.control).await?)
    }

    /// Merges the report with the latest, stores it as the new latest, and brings the open findings up to date. The
    /// messages that `announce` makes of that change go into the outbox in the same transaction. `serial` is `None`
    /// where nothing was read.
    pub async fn finish_drift_check(
        &self,
        check: StartedCheck,
        serial: Option<Serial>,
        report: DriftReport,
        announce: impl FnOnce(&DriftReport, &DriftChange) -> Vec<Message>,
    ) -> Result<DriftStatus> {
        let StartedCheck { id, workspace_id: workspace, cause, .. } = check;
        let mut transaction = self.pool.begin().await?;
        let open = OpenFindings::lock(&mut transaction, workspace).await?;
        let latest = sqlx::query_as(
            "SELECT c.* FROM workspaces w JOIN drift_checks c ON c.id = w.last_drift_check WHERE w.id = $1",
        );
        let latest: Option<LatestRow> = latest.bind(workspace).fetch_optional(&mut *transaction).await?;
        let others = sqlx::query_scalar(
            "SELECT min(started_at) FROM drift_checks WHERE workspace_id = $1 AND finished_at IS NULL AND id <> $2",
        );
        let oldest_running = others.bind(workspace).bind(id).fetch_one(&mut *transaction).await?;
        let known = block_in_place(|| latest.as_ref().map(|it| self.open_report(it.id, &it.report)).transpose())?;
        let known = known.map(|(known, _)| known).unwrap_or_default();
        let earlier = known.findings.clone();
        let (report, digest) = block_in_place(|| self.merged(workspace, report, known, oldest_running))?;
        let status = DriftStatus::of(&report);
        let repeated = latest.as_ref().filter(|latest| cause.is_routine() && latest.digest == digest);
        let entries = block_in_place(|| open.entries_for(&self.vault, &report.findings))?;
        let records = Vec::from_iter(entries.iter().map(|entry| &entry.record));
        let finished = sqlx::query(
            "WITH read AS (DELETE FROM hints WHERE check_id = $1)
             UPDATE drift_checks SET status = $2, serial = $3, report = $4, digest = $5, repeats = $6, finished_at = now()
             WHERE id = $1 AND finished_at IS NULL RETURNING pg_notify('trueup', $7)",
        )
        .bind(id)
        .bind(status)
        .bind(serial.map(|own| latest.as_ref().and_then(|it| it.serial).map_or(own, |known| known.max(own))))
        .bind(block_in_place(|| self.vault.seal(PayloadId::DriftReport(id), &(&report, records)))?)
        .bind(digest)
        .bind(repeated.is_some())
        .bind(Topic::Ended(id.0).text())
        .execute(&mut *transaction)
        .await?;
        if finished.rows_affected() > 0 {
            let mut change = match serial {
                Some(_) => open.update(&mut transaction, &report.findings, &entries).await?,
                None => DriftChange::default(),
            };
            // What is left after a part was undone is no news.
            change.appeared.retain(|finding| {
                let at = earlier.binary_search_by(|known| known.slot.cmp(&finding.slot));
                !at.is_ok_and(|at| finding.drift.is_rest_of(&earlier[at].drift))
            });
            change.began_failing =
                status == DriftStatus::Failed && latest.as_ref().is_none_or(|it| it.status != status);
            for message in announce(&report, &change) {
                self.post_message_in(&mut transaction, workspace, &message).await?;
            }
            let promotion = sqlx::query(
                "WITH replaced AS (DELETE FROM drift_checks WHERE id = $3)
                 UPDATE workspaces SET last_drift_check = $2 WHERE id = $1",
            );
            let replaced = repeated.filter(|latest| latest.repeats && latest.id < id).map(|latest| latest.id);
            promotion.bind(workspace).bind(id).bind(replaced).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(status)
    }

    /// The merged report, and a hash of what it has found.
    fn merged(
        &self,
        workspace: WorkspaceId,
        report: DriftReport,
        known: DriftReport,
        oldest_running: Option<DateTime<Utc>>,
    ) -> Result<(DriftReport, Hash)> {
        let mut report = report.merged_with(known);
        report.read.forget_before(oldest_running);
        let DriftReport { findings, edits, unmanaged, diagnostics, .. } = &report;
        let digest = self.vault.hash(workspace, &encode("drift report", &(findings, edits, unmanaged, diagnostics))?);
        Ok((report, digest))
    }

    fn open_report(&self, id: DriftCheckId, sealed: &[u8]) -> Result<(DriftReport, Vec<FindingRecord>)> {
        self.vault.open(PayloadId::DriftReport(id), sealed)
    }

    async fn drift_records(&self, rows: Vec<PgRow>) -> Result<Vec<DriftRecord>> {
        let mut checks: Vec<_> =
            block_in_place(|| rows.iter().map(|row| self.drift_record(row)).collect::<Result<_>>())?;
        self.add_acknowledgements(&mut checks).await?;
        Ok(checks)
    }

    fn drift_record(&self, row: &PgRow) -> Result<DriftRecord> {
        let (report, records) = match row.try_get("report")? {
            Some(sealed) => self.open_report(row.try_get("id")?, sealed)?,
            None => (DriftReport::default(), Vec::new()),
        };
        Ok(from_columns!(row => DriftRecord {
            id, workspace_id, workspace, status, cause, serial, requested_by, finished_at;
            report,
            finding_records: records,
        }))
    }
}
