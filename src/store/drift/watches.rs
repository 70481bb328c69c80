//! Which worker holds the watches, which workspaces it has to read again, and what it cannot watch.

use std::time::Duration;

use uuid::Uuid;

use crate::domain::{Workspace, WorkspaceId};
use crate::model::Diagnostics;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::queue::signals::Topic;

/// Names one worker process in the contest for the watches.
#[derive(Clone, Copy)]
pub struct Watcher(Uuid);

impl Watcher {
    pub const RENEWAL: Duration = Duration::from_secs(2);
    const TERM: Duration = Duration::from_secs(6);

    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }
}

impl Store {
    /// Takes or renews the lease on the watches, and says whether `watcher` holds it.
    pub async fn hold_watches(&self, Watcher(id): Watcher) -> Result<bool> {
        let update = sqlx::query(
            "UPDATE watch_lease SET holder = $1, expires_at = now() + $2 WHERE holder = $1 OR expires_at < now()",
        );
        Ok(update.bind(id).bind(Watcher::TERM).execute(&self.control).await?.rows_affected() > 0)
    }

    pub async fn release_watches(&self, Watcher(id): Watcher) -> Result<()> {
        let update = sqlx::query("UPDATE watch_lease SET holder = NULL, expires_at = '-infinity' WHERE holder = $1");
        update.bind(id).execute(&self.control).await?;
        Ok(())
    }

    /// Has the watcher read the workspace again. Most changes do this by a trigger.
    pub async fn renew_watches(&self, workspace: WorkspaceId) -> Result<()> {
        sqlx::query("SELECT renew_watches($1)").bind(workspace).execute(&self.pool).await?;
        Ok(())
    }

    /// For a new holder, who knows no workspace yet.
    pub async fn renew_all_watches(&self) -> Result<()> {
        let all = sqlx::query(
            "WITH earlier AS (DELETE FROM watch_changes)
             INSERT INTO watch_changes (workspace_id) SELECT id FROM workspaces WHERE serial > 0",
        );
        all.execute(&self.pool).await?;
        Ok(())
    }

    /// Some of the workspaces that have changed, the latest first, as someone may be waiting for that one.
    pub async fn take_watch_changes(&self, Watcher(id): Watcher, most: i64) -> Result<Vec<WorkspaceId>> {
        let take = sqlx::query_scalar(
            "WITH taken AS (
                 UPDATE watch_changes SET is_taken = true WHERE NOT is_taken
                     AND workspace_id IN (SELECT workspace_id FROM watch_changes WHERE NOT is_taken ORDER BY id DESC LIMIT $2)
                     AND EXISTS (SELECT FROM watch_lease WHERE holder = $1)
                 RETURNING workspace_id
             )
             SELECT DISTINCT workspace_id FROM taken",
        );
        Ok(take.bind(id).bind(most).fetch_all(&self.control).await?)
    }

    /// The workspace, unless it is gone, has no state or is never checked unasked.
    pub async fn workspace_to_watch(&self, id: WorkspaceId) -> Result<Option<Workspace>> {
        let query = sqlx::query_as("SELECT * FROM workspaces WHERE id = $1 AND serial > 0 AND drift_interval > 0");
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }

    /// Whether the watcher is going to read the workspace again, as it does at the end of each apply.
    pub async fn will_renew_watches(&self, workspace: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM applies WHERE workspace_id = $1 AND finished_at IS NULL)
                 OR EXISTS (SELECT FROM watch_changes WHERE workspace_id = $1 AND NOT is_taken)
                 OR EXISTS (SELECT FROM terraform_locks WHERE workspace_id = $1 AND may_write)",
        );
        Ok(query.bind(workspace).fetch_one(&self.pool).await?)
    }

    /// Records that each of the workspace's watches has started, or has failed with one of `problems`.
    pub async fn settle_watches(&self, workspace: WorkspaceId, problems: &Diagnostics) -> Result<()> {
        let sealed = problems.iter().next().map(|_| self.vault.seal(PayloadId::WatchProblems(workspace), problems));
        let settle = sqlx::query(
            "WITH done AS (
                 DELETE FROM watch_changes WHERE workspace_id = $1 AND is_taken
             ), solved AS (
                 DELETE FROM watch_problems WHERE workspace_id = $1 AND $2::bytea IS NULL
             ), noted AS (
                 INSERT INTO watch_problems SELECT id, $2 FROM workspaces WHERE id = $1 AND $2::bytea IS NOT NULL
                 ON CONFLICT (workspace_id) DO UPDATE SET content = excluded.content
             )
             SELECT pg_notify('trueup', $3)",
        );
        let settle = settle.bind(workspace).bind(sealed.transpose()?).bind(Topic::Ended(workspace.0).text());
        settle.execute(&self.control).await?;
        Ok(())
    }

    /// Why some of the workspace's objects are not watched. `None` while the watcher has yet to find out.
    pub async fn watch_problems(&self, workspace: WorkspaceId) -> Result<Option<Diagnostics>> {
        let query = sqlx::query_scalar(
            "SELECT (SELECT content FROM watch_problems WHERE workspace_id = $1)
             WHERE NOT EXISTS (SELECT FROM watch_changes WHERE workspace_id = $1)",
        );
        let settled: Option<Option<Vec<u8>>> = query.bind(workspace).fetch_optional(&self.pool).await?;
        let open = |sealed: Vec<u8>| self.vault.open(PayloadId::WatchProblems(workspace), &sealed);
        settled.map(|sealed| Ok(sealed.map(open).transpose()?.unwrap_or_default())).transpose()
    }
}
