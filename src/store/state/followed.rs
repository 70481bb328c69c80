//! The states that workspaces follow in Terraform's own buckets.

use std::time::Duration;

use sqlx::Row as _;

use crate::domain::{Actor, AuditAction, FollowedState, LockRequest, Workspace, WorkspaceId};
use crate::model::StateLocation;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;

/// The time between two looks at a bucket.
const INTERVAL: Duration = Duration::from_secs(30);

impl Store {
    pub async fn follow_state(&self, workspace: &Workspace, location: &StateLocation, actor: &Actor) -> Result<()> {
        let entry = actor.audit_entry(AuditAction::StateFollow, &location.backend).about(&workspace.name);
        let mut transaction = self.audited(entry).await?;
        let put = sqlx::query(
            "INSERT INTO followed_states (workspace_id, location) VALUES ($1, $2)
             ON CONFLICT (workspace_id) DO UPDATE SET location = excluded.location, tag = NULL, problem = NULL",
        );
        let sealed = self.vault.seal(PayloadId::StateLocation(workspace.id), location)?;
        put.bind(workspace.id).bind(sealed).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// The copy of the bucket's lock goes too.
    pub async fn unfollow_state(&self, workspace: &Workspace, actor: &Actor) -> Result<()> {
        let entry = actor.audit_entry(AuditAction::StateUnfollow, "").about(&workspace.name);
        let mut transaction = self.audited(entry).await?;
        let delete = sqlx::query(
            "WITH unlocked AS (DELETE FROM terraform_locks WHERE workspace_id = $1)
             DELETE FROM followed_states WHERE workspace_id = $1",
        );
        delete.bind(workspace.id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn followed_state(&self, workspace: WorkspaceId) -> Result<Option<FollowedState>> {
        let query = sqlx::query("SELECT * FROM followed_states WHERE workspace_id = $1");
        let Some(row) = &query.bind(workspace).fetch_optional(&self.pool).await? else { return Ok(None) };
        let location = self.vault.open(PayloadId::StateLocation(workspace), row.try_get("location")?)?;
        Ok(Some(from_columns!(row => FollowedState { tag, problem, read_at; location })))
    }

    /// Records how a look has ended: with the tag of the file that is now stored, or with a problem.
    pub async fn note_look(&self, workspace: WorkspaceId, outcome: Result<Option<&str>, &str>) -> Result<()> {
        let update = sqlx::query(
            "UPDATE followed_states SET tag = $2, problem = $3, read_at = CASE WHEN $3::text IS NULL THEN now() ELSE read_at END
             WHERE workspace_id = $1",
        );
        update.bind(workspace).bind(outcome.ok().flatten()).bind(outcome.err()).execute(&self.control).await?;
        Ok(())
    }

    /// Makes the workspace's lock a copy of the bucket's.
    pub async fn copy_lock(&self, workspace: WorkspaceId, lock: Option<&LockRequest>) -> Result<()> {
        let query = match lock {
            None => sqlx::query("DELETE FROM terraform_locks WHERE workspace_id = $1").bind(workspace),
            Some(lock) => sqlx::query(
                "INSERT INTO terraform_locks (workspace_id, id, description, may_write, taken_by)
                 SELECT workspace_id, $2, $3, $4, 'Terraform' FROM followed_states WHERE workspace_id = $1
                 ON CONFLICT (workspace_id) DO UPDATE SET id = $2, description = $3, may_write = $4, taken_at = now()
                 WHERE terraform_locks.id <> $2",
            )
            .bind(workspace)
            .bind(&lock.id)
            .bind(&lock.description)
            .bind(lock.may_write),
        };
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Queues a look at each bucket that is due.
    pub async fn queue_due_looks(&self) -> Result<()> {
        let any = sqlx::query_scalar("SELECT EXISTS (SELECT FROM followed_states WHERE due_at <= now())");
        if let Some(false) = any.fetch_optional(&self.control).await? {
            return Ok(());
        }
        let mut transaction = self.control.begin().await?;
        let due = sqlx::query_scalar(
            "UPDATE followed_states SET due_at = now() + $1::interval * CASE WHEN problem IS NULL THEN 1 ELSE 10 END
             WHERE due_at <= now() RETURNING workspace_id",
        );
        for workspace in due.bind(INTERVAL).fetch_all(&mut *transaction).await? {
            self.enqueue(&mut transaction, Job::LookAtBucket(workspace), None).await?;
        }
        Ok(transaction.commit().await?)
    }
}
