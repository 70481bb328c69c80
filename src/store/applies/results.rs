//! The files and the log of an apply, which are saved while it runs.

use super::lease::Lease;
use crate::domain::{ApplyId, FilesId};
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    /// How the apply's folder differs from its upload, as far as that was saved. It starts as its plan left it.
    pub async fn apply_files(&self, id: ApplyId) -> Result<Option<FilesId>> {
        let query = sqlx::query_scalar(
            "SELECT coalesce(a.files, p.files) FROM applies a JOIN plans p ON p.id = a.plan_id WHERE a.id = $1",
        );
        Ok(query.bind(id).fetch_one(&self.pool).await?)
    }

    /// Makes these the apply's files, and the ones that its workspace keeps. It does that, and says so, only if the
    /// apply has begun and the lease holds.
    pub async fn save_apply_files(&self, lease: &Lease, files: Option<FilesId>) -> Result<bool> {
        let saved = sqlx::query(
            "WITH kept AS (
                 UPDATE workspaces SET files = $4
                 WHERE id = $1 AND lease_token = $2 AND (SELECT began FROM applies WHERE id = $3) RETURNING files
             )
             UPDATE applies SET files = kept.files FROM kept WHERE id = $3",
        );
        let saved = saved.bind(lease.workspace).bind(lease.token).bind(lease.apply).bind(files);
        Ok(saved.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Replaces this worker's part of the log, if the lease holds.
    pub async fn save_apply_log(&self, lease: &Lease, log: &str) -> Result<()> {
        let Some(sealed) = self.seal_log(lease.plan, lease.token, log)? else { return Ok(()) };
        sqlx::query(
            "INSERT INTO job_logs SELECT $3, $2, $4 FROM workspaces WHERE id = $1 AND lease_token = $2
             ON CONFLICT (plan_id, part) DO UPDATE SET content = $4",
        )
        .bind(lease.workspace)
        .bind(lease.token)
        .bind(lease.plan)
        .bind(sealed)
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
