//! Which workspaces read which others' outputs.

use crate::domain::{PlanId, PlanRecord, Workspace, WorkspaceId, WorkspaceName};
use crate::model::Serial;
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    pub async fn note_plan_read(&self, plan: PlanId, source: &Workspace) -> Result<()> {
        let put = sqlx::query(
            "INSERT INTO plan_reads VALUES ($1, $2, $3) ON CONFLICT (plan_id, source_id) DO UPDATE SET serial = $3",
        );
        put.bind(plan).bind(source.id).bind(source.serial).execute(&self.pool).await?;
        Ok(())
    }

    /// Counts what the plan has read among what its workspace reads.
    pub async fn add_reads(&self, plan: &PlanRecord) -> Result<()> {
        let put = sqlx::query(
            "INSERT INTO output_reads SELECT $1, source_id, serial FROM plan_reads WHERE plan_id = $2
             ON CONFLICT (reader_id, source_id) DO UPDATE SET serial = greatest(output_reads.serial, excluded.serial)",
        );
        put.bind(plan.workspace_id).bind(plan.id).execute(&self.pool).await?;
        Ok(())
    }

    /// Forgets what the workspace has read, except what `applied` and its branch's plan read.
    pub async fn drop_other_reads(&self, workspace: WorkspaceId, applied: Option<PlanId>) -> Result<()> {
        let deletion = sqlx::query(
            "DELETE FROM output_reads WHERE reader_id = $1 AND source_id NOT IN (
                 SELECT source_id FROM plan_reads WHERE plan_id = $2
                 UNION ALL SELECT source_id FROM heads h JOIN refs r ON r.id = h.ref_id JOIN plan_reads USING (plan_id)
                 WHERE $2 IS NOT NULL AND h.workspace_id = $1 AND r.pull_request IS NULL
             )",
        );
        deletion.bind(workspace).bind(applied).execute(&self.pool).await?;
        Ok(())
    }

    /// The sources whose state has changed since the reader was last planned, each with its serial then and now.
    pub async fn moved_sources(&self, reader: WorkspaceId) -> Result<Vec<(WorkspaceId, Serial, Serial)>> {
        let query = sqlx::query_as(
            "SELECT w.id, r.serial, w.serial FROM output_reads r JOIN workspaces w ON w.id = r.source_id
             WHERE reader_id = $1 AND r.serial <> w.serial
                 AND NOT EXISTS (
                     SELECT FROM applies WHERE workspace_id = w.id AND status = 'running' AND finished_at IS NULL
                 )",
        );
        Ok(query.bind(reader).fetch_all(&self.pool).await?)
    }

    pub async fn note_source_seen(&self, reader: WorkspaceId, source: WorkspaceId, serial: Serial) -> Result<()> {
        let update = sqlx::query("UPDATE output_reads SET serial = $3 WHERE reader_id = $1 AND source_id = $2");
        update.bind(reader).bind(source).bind(serial).execute(&self.pool).await?;
        Ok(())
    }

    /// The workspaces that read this one's outputs. Each comes after those that it depends on.
    pub async fn readers(&self, source: WorkspaceId) -> Result<Vec<(WorkspaceId, WorkspaceName)>> {
        let query = sqlx::query_as(
            "SELECT w.id, w.name FROM output_reads JOIN workspaces w ON w.id = reader_id WHERE source_id = $1
             ORDER BY (SELECT count(*) FROM upstream(w.id)), w.name",
        );
        Ok(query.bind(source).fetch_all(&self.pool).await?)
    }

    /// Whether `reader` depends on `source`, directly or not.
    pub async fn depends_on(&self, reader: WorkspaceId, source: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT $2 IN (SELECT upstream($1))");
        Ok(query.bind(reader).bind(source).fetch_one(&self.pool).await?)
    }

    /// Whether the stacks file on the bound branch says that `reader` depends on `source`.
    pub async fn is_declared_dependency(&self, reader: WorkspaceId, source: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM declared_dependencies WHERE reader_id = $1 AND source_id = $2)",
        );
        Ok(query.bind(reader).bind(source).fetch_one(&self.pool).await?)
    }
}
