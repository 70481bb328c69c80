//! Lets one request at a time write a workspace's pull request.

use crate::domain::WorkspaceId;
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    /// Gives `None`, and does no `work`, while another request is at it.
    pub async fn as_only_proposer<T>(
        &self,
        workspace: WorkspaceId,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>> {
        let mut transaction = self.pool.begin().await?;
        let lock = sqlx::query_scalar("SELECT pg_try_advisory_xact_lock(hashtextextended('propose ' || $1::uuid, 0))");
        let is_taken: bool = lock.bind(workspace).fetch_one(&mut *transaction).await?;
        Ok(if is_taken { Some(work.await) } else { None })
    }
}
