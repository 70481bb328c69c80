//! When each workspace is next checked for drift. Any number of processes may look for those that are due.

use std::time::Duration;

use sqlx::PgConnection;
use uuid::Uuid;

use crate::domain::{Actor, WorkspaceName};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::queue::jobs::Job;

/// Creates a check for each due workspace and, under the same lock, sets its next time. That varies by a tenth of the
/// interval either way, so that the checks spread out. Times that were missed are not made up for. The ids are
/// [replaceable](crate::domain::DriftCheckId::replaceable).
const TAKE_DUE: &str = "
    WITH due AS (
        SELECT s.workspace_id, w.serial, w.drift_interval * interval '1 second' AS every
        FROM drift_schedules s JOIN workspaces w ON w.id = s.workspace_id
        WHERE s.due_at <= now() ORDER BY s.due_at LIMIT cardinality($1::uuid[]) FOR UPDATE OF s SKIP LOCKED
    ), moved AS (
        UPDATE drift_schedules s SET due_at = CASE
            WHEN s.due_at > now() - every / 2 THEN s.due_at + every * (0.9 + random() / 5)
            ELSE now() + every * (0.5 + random() / 2)
        END
        FROM due WHERE s.workspace_id = due.workspace_id
    )
    INSERT INTO drift_checks (id, workspace_id, cause, requested_by)
    SELECT (left(($1::uuid[])[row_number() OVER ()]::text, 24) || right(workspace_id::text, 12))::uuid,
        workspace_id, 'schedule', $2 FROM due
    WHERE serial > 0 AND NOT EXISTS (
        SELECT FROM drift_checks WHERE workspace_id = due.workspace_id AND finished_at IS NULL AND cause <> 'event'
    )
    RETURNING id";
const MAX_AT_ONCE: usize = 500;

/// Gives a new workspace, or one with a new `interval`, the time of its first check: a random point of that interval.
pub async fn start_schedule(
    transaction: &mut PgConnection,
    name: &WorkspaceName,
    interval: Option<Duration>,
) -> Result<()> {
    let start = sqlx::query(
        "INSERT INTO drift_schedules
         SELECT id, now() + nullif(coalesce($2, drift_interval), 0) * random() * interval '1 second'
         FROM workspaces WHERE name = $1
         ON CONFLICT (workspace_id) DO UPDATE SET due_at = excluded.due_at WHERE $2 IS NOT NULL",
    );
    start.bind(name).bind(interval.map(|interval| interval.as_secs_f64())).execute(transaction).await?;
    Ok(())
}

impl Store {
    /// Queues a check of each workspace that is due, unless it has no state or is being checked already.
    pub async fn queue_due_checks(&self) -> Result<()> {
        let any = sqlx::query_scalar("SELECT EXISTS (SELECT FROM drift_schedules WHERE due_at <= now())");
        if let Some(false) = any.fetch_optional(&self.control).await? {
            return Ok(());
        }
        let ids = Vec::from_iter(std::iter::repeat_with(Uuid::now_v7).take(MAX_AT_ONCE));
        let mut transaction = self.control.begin().await?;
        let taking = sqlx::query_scalar(TAKE_DUE).bind(ids).bind(Actor::without_token("trueup", "schedule").name);
        for id in taking.fetch_all(&mut *transaction).await? {
            self.enqueue(&mut transaction, Job::ScheduledCheck(id), None).await?;
        }
        Ok(transaction.commit().await?)
    }
}
