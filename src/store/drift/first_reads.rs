//! The baselines of the objects that come from a state file.

use tokio::task::block_in_place;

use crate::domain::WorkspaceId;
use crate::engine::FirstReads;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    pub async fn first_reads(&self, workspace: WorkspaceId) -> Result<FirstReads> {
        let query = sqlx::query_scalar("SELECT content FROM first_reads WHERE workspace_id = $1");
        let sealed: Option<Vec<u8>> = query.bind(workspace).fetch_optional(&self.pool).await?;
        let open = |sealed: Vec<u8>| block_in_place(|| self.vault.open(PayloadId::FirstReads(workspace), &sealed));
        Ok(sealed.map(open).transpose()?.unwrap_or_default())
    }

    pub async fn put_first_reads(&self, workspace: WorkspaceId, reads: &FirstReads) -> Result<()> {
        let put = sqlx::query(
            "INSERT INTO first_reads VALUES ($1, $2) ON CONFLICT (workspace_id) DO UPDATE SET content = excluded.content",
        );
        let sealed = block_in_place(|| self.vault.seal(PayloadId::FirstReads(workspace), reads))?;
        put.bind(workspace).bind(sealed).execute(&self.pool).await?;
        Ok(())
    }
}
