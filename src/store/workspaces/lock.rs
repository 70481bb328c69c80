use sqlx::PgConnection;

use crate::domain::WorkspaceId;
use crate::model::Serial;
use crate::store::error::Result;

/// Keeps others from changing the workspace's state or starting an apply in it, and gives its serial.
/// Whoever locks both a workspace and an apply locks the workspace first.
pub async fn lock_workspace(transaction: &mut PgConnection, workspace: WorkspaceId) -> Result<Serial> {
    let query = sqlx::query_scalar("SELECT serial FROM workspaces WHERE id = $1 FOR NO KEY UPDATE");
    Ok(query.bind(workspace).fetch_one(transaction).await?)
}
