//! The right to run a workspace's one apply. Each write under it checks its fencing token.

use std::time::Duration;

use sqlx::types::Json;

use crate::domain::{ApplyId, ApplyStatus, PlanId, WorkspaceId};
use crate::model::{Diagnostics, Serial};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::{Result, StoreError};
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::{Job, MAX_ATTEMPTS};
use crate::store::queue::signals::Topic;
use crate::store::workspaces::lock::lock_workspace;

#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub workspace: WorkspaceId,
    pub apply: ApplyId,
    pub plan: PlanId,
    /// The state's serial when the lease was acquired.
    pub serial: Serial,
    /// Whether an earlier holder committed `Entry::Began`.
    pub began: bool,
    /// How often a worker has started the apply since a step last ended, this time included.
    pub starts: i32,
    pub(super) token: i64,
}

pub enum Acquisition {
    Acquired(Lease),
    /// Another worker's lease has not run out.
    Busy,
    /// It has run out, and its holder may have a write in flight.
    Lapsed,
    /// No apply is unfinished.
    Idle,
}

/// What to do about a lease that has run out in the middle of a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InAWrite {
    Wait,
    TakeOver,
}

impl Lease {
    /// How long a silent worker keeps its work. With the queue's sweep and poll, another worker comes for the apply
    /// within 11 seconds.
    pub const TERM: Duration = Duration::from_secs(8);
    pub const RENEWAL: Duration = Duration::from_secs(2);
}

impl Store {
    /// Acquires the lease for the workspace's interrupted apply, or else for its oldest queued one.
    pub async fn acquire_lease(&self, workspace: WorkspaceId, in_a_write: InAWrite) -> Result<Acquisition> {
        let mut transaction = self.pool.begin().await?;
        let serial = match lock_workspace(&mut transaction, workspace).await {
            // A job that was queued twice can outlive its workspace.
            Err(StoreError::Database(sqlx::Error::RowNotFound)) => return Ok(Acquisition::Idle),
            locked => locked?,
        };
        let next = sqlx::query_scalar(
            "SELECT id FROM applies WHERE workspace_id = $1 AND finished_at IS NULL
             ORDER BY status = 'running' DESC, id LIMIT 1 FOR NO KEY UPDATE",
        );
        let Some(apply) = next.bind(workspace).fetch_optional(&mut *transaction).await? else {
            return Ok(Acquisition::Idle);
        };
        let has_lapsed = sqlx::query_scalar(
            "SELECT coalesce(lease_expires_at < clock_timestamp() + interval '1 second', false)
                 AND EXISTS (SELECT FROM intents WHERE workspace_id = $1 AND apply_id = $2)
             FROM workspaces WHERE id = $1",
        );
        if in_a_write == InAWrite::Wait && has_lapsed.bind(workspace).bind(apply).fetch_one(&mut *transaction).await? {
            return Ok(Acquisition::Lapsed);
        }
        let acquired = sqlx::query(
            "WITH held AS (
                 UPDATE workspaces SET lease_token = lease_token + 1, lease_expires_at = clock_timestamp() + $3
                 WHERE id = $1 AND (lease_expires_at IS NULL OR lease_expires_at < clock_timestamp())
                 RETURNING lease_token
             ), started AS (
                 UPDATE applies SET status = 'running', starts = starts + 1, started_at = coalesce(started_at, now()),
                     last_event = greatest(last_event, 1)
                 FROM held WHERE id = $2 RETURNING lease_token AS token, plan_id AS plan, began, starts
             ), announced AS (
                 INSERT INTO apply_events (apply_id, sequence, status) SELECT $2, 1, 'running' FROM started
                 ON CONFLICT DO NOTHING RETURNING pg_notify('trueup', $4)
             )
             SELECT * FROM started",
        )
        .bind(workspace)
        .bind(apply)
        .bind(Lease::TERM)
        .bind(Topic::Events(apply).text())
        .fetch_optional(&mut *transaction)
        .await?;
        let Some(row) = &acquired else { return Ok(Acquisition::Busy) };
        let lease = from_columns!(row => Lease { plan, began, starts, token; workspace, apply, serial });
        transaction.commit().await?;
        Ok(Acquisition::Acquired(lease))
    }

    /// Extends the lease by another term, even one that has run out. Gives `false` if it is no longer this worker's.
    pub async fn renew_lease(&self, lease: &Lease) -> Result<bool> {
        let renewed =
            sqlx::query("UPDATE workspaces SET lease_expires_at = now() + $3 WHERE id = $1 AND lease_token = $2")
                .bind(lease.workspace)
                .bind(lease.token)
                .bind(Lease::TERM)
                .execute(&self.control)
                .await?;
        Ok(renewed.rows_affected() > 0)
    }

    /// Leaves the apply to another worker at once. This start does not count against it.
    pub async fn hand_over(&self, lease: &Lease) -> Result<()> {
        sqlx::query(
            "WITH released AS (
                 UPDATE workspaces SET lease_token = lease_token + 1, lease_expires_at = NULL
                 WHERE id = $1 AND lease_token = $2 RETURNING id
             )
             UPDATE applies SET starts = starts - 1 FROM released WHERE applies.id = $3",
        )
        .bind(lease.workspace)
        .bind(lease.token)
        .bind(lease.apply)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Ends the apply, records its snapshot and gives up the lease. Says whether the lease still held.
    ///
    /// A write that it leaves open advances the serial, since earlier plans know nothing of that write.
    pub async fn finish_apply(&self, lease: &Lease, status: ApplyStatus, diagnostics: &Diagnostics) -> Result<bool> {
        let follow_up = Job::FollowPlan(lease.plan);
        let finished = sqlx::query(
            "WITH released AS (
                 UPDATE workspaces SET lease_token = lease_token + 1, lease_expires_at = NULL,
                     serial = serial + (EXISTS (SELECT FROM intents WHERE workspace_id = $1 AND apply_id = $3))::int
                 WHERE id = $1 AND lease_token = $2 RETURNING serial, documents
             ), ended AS (
                 UPDATE applies SET status = $4, diagnostics = $5, serial = released.serial, finished_at = now(),
                     last_event = last_event + 1
                 FROM released WHERE id = $3 RETURNING released.*, plan_id, began, last_event, requested_by
             ), snapshot AS (
                 INSERT INTO snapshots (workspace_id, serial, cause, apply_id, documents, created_by, commit)
                 SELECT $1, serial, 'apply', $3, documents, requested_by, (SELECT commit FROM plans WHERE id = plan_id)
                 FROM ended WHERE began ON CONFLICT DO NOTHING
             )
             INSERT INTO apply_events (apply_id, sequence, status) SELECT $3, last_event, $4 FROM ended
             RETURNING pg_notify('trueup', $6), pg_notify('trueup', $7),
                 (graphile_worker.add_job($8, $9::json, max_attempts => $10)).id",
        )
        .bind(lease.workspace)
        .bind(lease.token)
        .bind(lease.apply)
        .bind(status)
        .bind(self.vault.seal(PayloadId::ApplyDiagnostics(lease.apply), diagnostics)?)
        .bind(Topic::Events(lease.apply).text())
        .bind(Topic::Ended(lease.apply.0).text())
        .bind(follow_up.lane())
        .bind(Json(follow_up))
        .bind(i32::from(MAX_ATTEMPTS))
        .execute(&self.pool)
        .await?;
        Ok(finished.rows_affected() > 0)
    }
}
