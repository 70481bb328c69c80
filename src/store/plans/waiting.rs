//! Plans that wait: for the workspaces that they depend on, or for an approval.

use std::time::Duration;

use crate::domain::{PlanId, WorkspaceId, WorkspaceName};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::queue::jobs::Job;

/// A plan that nobody has applied by then is not made again.
const LONGEST_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);

impl Store {
    /// Queues the job of each held plan that has nothing left to wait for.
    pub async fn release_plans(&self) -> Result<()> {
        let any = sqlx::query_scalar("SELECT EXISTS (SELECT FROM plans WHERE is_held)");
        if let Some(false) = any.fetch_optional(&self.pool).await? {
            return Ok(());
        }
        let mut transaction = self.pool.begin().await?;
        let release = sqlx::query_scalar(
            "UPDATE plans SET is_held = false WHERE id IN (
                 SELECT id FROM plans p WHERE is_held AND NOT EXISTS (SELECT FROM awaited_by(p.id)) ORDER BY id FOR UPDATE
             ) RETURNING id",
        );
        for plan in release.fetch_all(&mut *transaction).await? {
            self.enqueue(&mut transaction, Job::Plan(plan), None).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// The workspaces that a held plan waits for.
    pub async fn awaited_by(&self, plan: PlanId) -> Result<Vec<WorkspaceName>> {
        let query = sqlx::query_scalar(
            "SELECT w.name FROM plans p, awaited_by(p.id) awaited (id) JOIN workspaces w ON w.id = awaited.id
             WHERE p.id = $1 AND p.is_held ORDER BY w.name",
        );
        Ok(query.bind(plan).fetch_all(&self.pool).await?)
    }

    /// The plan that was applied before this one, if it is of the same commit.
    pub async fn applied_before_at_same_commit(&self, plan: PlanId) -> Result<Option<PlanId>> {
        let query = sqlx::query_scalar(
            "SELECT earlier.id FROM plans p, plans earlier WHERE p.id = $1 AND earlier.commit = p.commit AND earlier.id = (
                 SELECT plan_id FROM applies WHERE workspace_id = p.workspace_id AND plan_id < p.id AND status = 'succeeded'
                 ORDER BY id DESC LIMIT 1
             )",
        );
        Ok(query.bind(plan).fetch_optional(&self.pool).await?)
    }

    /// The plans from outside a repository that have waited for a person, and are stale now. Of the plans that have no
    /// approval, only each requester's newest is still wanted.
    pub async fn stale_waiting_plans(&self, workspace: WorkspaceId) -> Result<Vec<PlanId>> {
        let query = sqlx::query_scalar(
            "SELECT p.id FROM workspaces w JOIN plans p ON p.workspace_id = w.id
             WHERE w.id = $1 AND (w.required_approvals > 0 OR p.follows_outputs)
                 AND NOT w.repository_only AND w.managed_by = 'trueup'
                 AND p.status = 'ready' AND p.has_changes AND p.base_serial <> w.serial
                 AND p.head_id IS NULL AND p.pull_request IS NULL AND NOT p.restores AND NOT p.reverts
                 AND p.withheld = '{}' AND coalesce(p.asked_at, p.created_at) > now() - $2::interval
                 AND NOT EXISTS (SELECT FROM applies WHERE plan_id = p.id)
                 AND NOT EXISTS (SELECT FROM plans WHERE replaces = p.id)
                 AND (EXISTS (SELECT FROM approvals WHERE plan_id = p.id) OR NOT EXISTS (
                     SELECT FROM plans later WHERE later.workspace_id = w.id AND later.requested_by = p.requested_by
                         AND later.pull_request IS NULL
                         AND coalesce(later.asked_at, later.created_at) > coalesce(p.asked_at, p.created_at)
                 ))",
        );
        Ok(query.bind(workspace).bind(LONGEST_WAIT).fetch_all(&self.pool).await?)
    }
}
