//! The checks that events ask for. All events that come before such a check starts share it.

use std::time::Duration;

use sqlx::PgConnection;
use uuid::Uuid;

use crate::domain::{Actor, DriftCheckId, Hint, WorkspaceId};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::queue::jobs::Job;

/// However many events follow, a check waits no longer for them than this.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

impl Store {
    /// Has the hinted objects checked, once no other hint has come for the time of `pause`.
    pub async fn queue_hints(&self, workspace: WorkspaceId, hints: &[Hint], pause: Duration) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let waiting = sqlx::query_scalar(
            "UPDATE drift_checks SET due_at = least(now() + $2, created_at + $3)
             WHERE workspace_id = $1 AND finished_at IS NULL AND cause = 'event' AND starts = 0 RETURNING id",
        );
        let check =
            match waiting.bind(workspace).bind(pause).bind(LONGEST_WAIT).fetch_optional(&mut *transaction).await? {
                Some(check) => Some(check),
                None => self.queue_event_check(&mut transaction, workspace, pause).await?,
            };
        let Some(check) = check else { return Ok(()) };
        let id = Uuid::now_v7();
        let insert = sqlx::query("INSERT INTO hints VALUES ($1, $2, $3)").bind(id).bind::<DriftCheckId>(check);
        insert.bind(self.vault.seal(PayloadId::Hints(id), &hints)?).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Gives `None` if the workspace has been deleted.
    async fn queue_event_check(
        &self,
        transaction: &mut PgConnection,
        workspace: WorkspaceId,
        pause: Duration,
    ) -> Result<Option<DriftCheckId>> {
        let insert = sqlx::query_scalar(
            "INSERT INTO drift_checks (id, workspace_id, cause, requested_by, due_at)
             SELECT $1, id, 'event', $3, now() + $4 FROM workspaces WHERE id = $2 RETURNING id",
        );
        let insert = insert.bind(DriftCheckId::replaceable(workspace)).bind(workspace);
        let insert = insert.bind(Actor::without_token("trueup", "event").name).bind(pause);
        let Some(id) = insert.fetch_optional(&mut *transaction).await? else { return Ok(None) };
        self.enqueue(transaction, Job::EventCheck(id), Some(pause).filter(|pause| !pause.is_zero())).await?;
        Ok(Some(id))
    }

    /// Whether a check for events has to wait: for more of them, for the check before it, or for an apply's end.
    pub async fn must_wait(&self, check: DriftCheckId) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (
                 SELECT FROM drift_checks c WHERE id = $1 AND starts = 0 AND (
                     due_at > now()
                     OR EXISTS (SELECT FROM applies WHERE workspace_id = c.workspace_id AND finished_at IS NULL)
                     OR EXISTS (
                         SELECT FROM drift_checks
                         WHERE workspace_id = c.workspace_id AND finished_at IS NULL AND cause = 'event' AND starts > 0
                     )
                 )
             )",
        );
        Ok(query.bind(check).fetch_one(&self.pool).await?)
    }

    /// The oldest comes first.
    pub async fn hints(&self, check: DriftCheckId) -> Result<Vec<Hint>> {
        let rows = sqlx::query_as("SELECT id, content FROM hints WHERE check_id = $1 ORDER BY id");
        let rows: Vec<(Uuid, Vec<u8>)> = rows.bind(check).fetch_all(&self.pool).await?;
        let batches = rows.iter().map(|(id, sealed)| self.vault.open::<Vec<Hint>>(PayloadId::Hints(*id), sealed));
        Ok(batches.collect::<Result<Vec<_>>>()?.concat())
    }
}
