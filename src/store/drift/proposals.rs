//! What a workspace's pull request has accepted. One request at a time writes it.

use crate::domain::WorkspaceId;
use crate::engine::Finding;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    /// `work` may change the accepted findings. Gives `None`, and does no work, while another request is at it.
    pub async fn as_only_proposer<T>(
        &self,
        workspace: WorkspaceId,
        work: impl AsyncFnOnce(&mut Vec<Finding>) -> T,
    ) -> Result<Option<T>> {
        let (mut transaction, id) = (self.pool.begin().await?, PayloadId::Proposal(workspace));
        let lock = sqlx::query_scalar("SELECT pg_try_advisory_xact_lock(hashtextextended('propose ' || $1::uuid, 0))");
        let is_taken: bool = lock.bind(workspace).fetch_one(&mut *transaction).await?;
        if !is_taken {
            return Ok(None);
        }
        // A forge may take longer than a transaction is otherwise left idle.
        sqlx::query("SET LOCAL idle_in_transaction_session_timeout = '5min'").execute(&mut *transaction).await?;
        let stored = sqlx::query_scalar("SELECT content FROM proposals WHERE workspace_id = $1").bind(workspace);
        let sealed: Option<Vec<u8>> = stored.fetch_optional(&mut *transaction).await?;
        let mut accepted = sealed.map(|sealed| self.vault.open(id, &sealed)).transpose()?.unwrap_or_default();
        let outcome = work(&mut accepted).await;
        let put = sqlx::query(
            "INSERT INTO proposals VALUES ($1, $2) ON CONFLICT (workspace_id) DO UPDATE SET content = excluded.content",
        );
        put.bind(workspace).bind(self.vault.seal(id, &accepted)?).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(Some(outcome))
    }
}
