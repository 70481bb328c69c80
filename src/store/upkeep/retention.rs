//! Deletes what has grown old. The current state, open intents and the audit log always stay.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use crate::domain::{Retention, WorkspaceId};
use crate::store::error::Result;
use crate::store::handle::Store;

/// These statements take the workspace and a cutoff. They lock no row that a running apply writes, and spare the
/// plan of each head, which says whether a stack is applied.
const OLD_JOBS: [&str; 3] = [
    "DELETE FROM drift_checks WHERE workspace_id = $1 AND finished_at < $2
         AND id IS DISTINCT FROM (SELECT last_drift_check FROM workspaces WHERE id = $1)",
    "DELETE FROM applies WHERE workspace_id = $1 AND finished_at < $2
         AND NOT EXISTS (SELECT FROM intents WHERE apply_id = applies.id)
         AND NOT EXISTS (SELECT FROM heads WHERE plan_id = applies.plan_id)",
    "DELETE FROM plans WHERE workspace_id = $1 AND finished_at < $2
         AND NOT EXISTS (SELECT FROM applies WHERE plan_id = plans.id)
         AND NOT EXISTS (SELECT FROM heads WHERE plan_id = plans.id)",
];

/// These take only the cutoff.
const OLD_MESSAGES: [&str; 2] = [
    "DELETE FROM deliveries WHERE received_at < $1 AND status <> 'queued'",
    "DELETE FROM outbox WHERE created_at < $1 AND message IS NULL",
];

/// These take the workspace and a cutoff. The state as of the cutoff stays readable, and so does the state that any plan was
/// made from.
const OLD_HISTORY: [&str; 2] = [
    "DELETE FROM snapshots WHERE workspace_id = $1
         AND serial < (SELECT max(serial) FROM snapshots WHERE workspace_id = $1 AND created_at < $2)",
    "DELETE FROM state_entries WHERE workspace_id = $1 AND valid_to <= least(
         (SELECT coalesce(min(serial), 0) FROM snapshots WHERE workspace_id = $1 AND created_at < $2),
         (SELECT min(base_serial) FROM plans WHERE workspace_id = $1)
     )",
];

/// These take only the workspace. An upload has an hour to become a plan.
const UNUSED_FILES: [&str; 2] = [
    "DELETE FROM uploads u WHERE workspace_id = $1 AND uploaded_at < now() - interval '1 hour'
         AND NOT EXISTS (SELECT FROM plans WHERE workspace_id = $1 AND documents = u.hash)
         AND NOT EXISTS (SELECT FROM plans WHERE workspace_id = $1 AND files = u.hash)
         AND NOT EXISTS (SELECT FROM applies WHERE workspace_id = $1 AND files = u.hash)
         AND NOT EXISTS (SELECT FROM snapshots WHERE workspace_id = $1 AND documents = u.hash)
         AND NOT EXISTS (SELECT FROM workspaces WHERE id = $1 AND u.hash IN (documents, files))",
    "DELETE FROM blobs b WHERE workspace_id = $1 AND NOT EXISTS (
         SELECT FROM (SELECT DISTINCT unnest(blobs) AS hash FROM uploads WHERE workspace_id = $1) used
         WHERE used.hash = b.hash
     )",
];

impl Store {
    /// Gives the number of deleted rows. Any number of processes may do this at once.
    pub async fn prune(&self, retention: Retention) -> Result<u64> {
        let mut rows = self.prune_pipeline_tokens(retention.jobs.and_then(ago)).await?;
        rows += self.prune_sessions().await? + self.prune_signing_keys().await?;
        for sql in OLD_MESSAGES {
            rows += sqlx::query(sql).bind(retention.jobs.and_then(ago)).execute(&self.pool).await?.rows_affected();
        }
        for workspace in sqlx::query_scalar("SELECT id FROM workspaces").fetch_all(&self.pool).await? {
            rows += self.prune_workspace(workspace, retention).await?;
        }
        Ok(rows)
    }

    async fn prune_workspace(&self, workspace: WorkspaceId, Retention { jobs, history }: Retention) -> Result<u64> {
        let mut transaction = self.pool.begin().await?;
        // An upload takes this lock too, before it relies on a blob being there.
        let lock = sqlx::query("SELECT pg_advisory_xact_lock(hashtextextended($1::uuid::text, 0))");
        lock.bind(workspace).execute(&mut *transaction).await?;
        let mut rows = 0;
        for (statements, period) in [(&OLD_JOBS[..], jobs), (&OLD_HISTORY[..], history)] {
            let Some(cutoff) = period.and_then(ago) else { continue };
            for &sql in statements {
                rows += sqlx::query(sql).bind(workspace).bind(cutoff).execute(&mut *transaction).await?.rows_affected();
            }
        }
        for sql in UNUSED_FILES {
            rows += sqlx::query(sql).bind(workspace).execute(&mut *transaction).await?.rows_affected();
        }
        transaction.commit().await?;
        Ok(rows)
    }
}

/// The time that lies `period` back, or `None` if nothing can be that old.
fn ago(period: Duration) -> Option<DateTime<Utc>> {
    Utc::now().checked_sub_signed(TimeDelta::from_std(period).ok()?).filter(|time| time.timestamp() > 0)
}
