//! Reads and cancels applies. Their worker writes through the lease and the journal.

use std::ops::RangeInclusive;

use sqlx::Row as _;
use sqlx::postgres::PgRow;
use tokio::task::block_in_place;

use crate::domain::{Actor, ApplyId, ApplyRecord, AuditAction, Event, EventKind, Listing, Scope, Window, WorkspaceId};
use crate::engine::StepIndex;
use crate::model::Diagnostics;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::queue::signals::Topic;

macro_rules! select_applies {
    () => {
        "SELECT a.*, w.name AS workspace, p.commit
         FROM applies a JOIN workspaces w ON w.id = a.workspace_id JOIN plans p ON p.id = a.plan_id "
    };
}

impl Store {
    pub async fn apply(&self, id: ApplyId) -> Result<Option<ApplyRecord>> {
        let row =
            sqlx::query(concat!(select_applies!(), "WHERE a.id = $1")).bind(id).fetch_optional(&self.pool).await?;
        row.map(|row| self.apply_record(&row)).transpose()
    }

    pub async fn applies(&self, scope: &Scope, window: Window) -> Result<Listing<ApplyRecord>> {
        let rows = sqlx::query(concat!(
            select_applies!(),
            "WHERE in_scope(w.name, $1) AND a.id < $2 ORDER BY a.id DESC LIMIT $3"
        ))
        .bind(scope.patterns())
        .bind(window.upper_bound())
        .bind(window.row_limit())
        .fetch_all(&self.pool)
        .await?;
        let records = rows.iter().map(|row| self.apply_record(row)).collect::<Result<_>>()?;
        Ok(window.listing(records, |apply| apply.id.0))
    }

    /// Ends a queued apply at once, asks the worker of a running one to stop, and leaves any other alone. A second
    /// request interrupts the calls in flight.
    pub async fn cancel_apply(&self, apply: &ApplyRecord, by: &Actor) -> Result<()> {
        let id = apply.id;
        let mut transaction = self
            .audited(by.audit_entry(AuditAction::ApplyCancel, format!("apply {id}")).about(&apply.workspace))
            .await?;
        sqlx::query(
            "UPDATE applies SET cancelled_by = coalesce(cancelled_by, $2), interrupted = cancelled_by IS NOT NULL
             WHERE id = $1 AND finished_at IS NULL RETURNING pg_notify('trueup', $3)",
        )
        .bind(id)
        .bind(&by.name)
        .bind(Topic::Cancelled(id).text())
        .execute(&mut *transaction)
        .await?;
        sqlx::query(
            "WITH ended AS (
                 UPDATE applies SET status = 'cancelled', finished_at = now(), last_event = last_event + 1
                 WHERE id = $1 AND status = 'queued' RETURNING id, last_event, status
             )
             INSERT INTO apply_events (apply_id, sequence, status) SELECT * FROM ended
             RETURNING pg_notify('trueup', $2), pg_notify('trueup', $3)",
        )
        .bind(id)
        .bind(Topic::Events(id).text())
        .bind(Topic::Ended(id.0).text())
        .execute(&mut *transaction)
        .await?;
        self.enqueue(&mut transaction, Job::FollowPlan(apply.plan_id), None).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn is_applying(&self, workspace: WorkspaceId) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT EXISTS (SELECT FROM applies WHERE workspace_id = $1 AND finished_at IS NULL)");
        Ok(query.bind(workspace).fetch_one(&self.pool).await?)
    }

    /// Whether someone has asked to cancel it.
    pub async fn is_cancelled(&self, id: ApplyId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT cancelled_by IS NOT NULL FROM applies WHERE id = $1");
        Ok(query.bind(id).fetch_one(&self.pool).await?)
    }

    /// Whether someone has asked a second time to cancel it.
    pub async fn is_interrupted(&self, id: ApplyId) -> Result<bool> {
        Ok(sqlx::query_scalar("SELECT interrupted FROM applies WHERE id = $1").bind(id).fetch_one(&self.pool).await?)
    }

    /// The events with these sequence numbers, in order.
    pub async fn events(&self, apply: ApplyId, numbers: RangeInclusive<i64>) -> Result<Vec<Event>> {
        let query = sqlx::query(
            "SELECT * FROM apply_events WHERE apply_id = $1 AND sequence BETWEEN $2 AND $3 ORDER BY sequence",
        );
        let rows = query.bind(apply).bind(numbers.start()).bind(numbers.end()).fetch_all(&self.pool).await?;
        block_in_place(|| rows.into_iter().map(|row| self.event(apply, &row)).collect())
    }

    fn event(&self, apply: ApplyId, row: &PgRow) -> Result<Event> {
        let kind = match row.try_get::<Option<i64>, _>("step")? {
            None => EventKind::Apply(row.try_get("status")?),
            Some(step) => {
                let diagnostics =
                    self.diagnostics(PayloadId::StepDiagnostics(apply, step), row.try_get("diagnostics")?)?;
                EventKind::Step(step as StepIndex, row.try_get("status")?, diagnostics)
            }
        };
        Ok(Event { sequence: row.try_get("sequence")?, at: row.try_get("at")?, kind })
    }

    fn apply_record(&self, row: &PgRow) -> Result<ApplyRecord> {
        Ok(from_columns!(row => ApplyRecord {
            id, plan_id, workspace_id, workspace, status, serial, last_event, commit, requested_by, cancelled_by,
            created_at, started_at, finished_at;
            diagnostics: self.diagnostics(PayloadId::ApplyDiagnostics(row.try_get("id")?), row.try_get("diagnostics")?)?,
        }))
    }

    fn diagnostics(&self, record: PayloadId, sealed: Option<Vec<u8>>) -> Result<Diagnostics> {
        sealed.map_or_else(|| Ok(Diagnostics::default()), |sealed| self.vault.open(record, &sealed))
    }
}
