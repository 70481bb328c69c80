//! Who has written a change on a bound branch that is not applied yet.

use std::collections::BTreeSet;

use sqlx::PgConnection;

use crate::domain::{PlanId, PlanRecord, WorkspaceId};
use crate::store::error::Result;
use crate::store::handle::Store;

impl Store {
    /// The forge logins of those authors.
    pub async fn unapplied_authors(&self, workspace: WorkspaceId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT login FROM unapplied_authors WHERE workspace_id = $1 ORDER BY login");
        Ok(query.bind(workspace).fetch_all(&self.pool).await?)
    }

    /// Adds an author to a plan of the branch that was made before the forge had named them.
    pub async fn note_late_author(&self, plan: PlanId, login: &str) -> Result<()> {
        let insertion = sqlx::query(
            "INSERT INTO unapplied_authors AS a SELECT workspace_id, $2, created_at FROM plans WHERE id = $1
                 AND (has_changes OR finished_at IS NULL)
                 AND NOT EXISTS (SELECT FROM applies WHERE plan_id = $1 AND status = 'succeeded')
             ON CONFLICT (workspace_id, login) DO UPDATE SET seen_at = greatest(a.seen_at, excluded.seen_at)",
        );
        insertion.bind(plan).bind(login).execute(&self.pool).await?;
        Ok(())
    }

    /// Forgets the authors whose changes were all in `applied`, a plan of the branch.
    pub async fn release_authors(&self, applied: &PlanRecord) -> Result<()> {
        let deletion = sqlx::query("DELETE FROM unapplied_authors WHERE workspace_id = $1 AND seen_at <= $2");
        deletion.bind(applied.workspace_id).bind(applied.created_at).execute(&self.pool).await?;
        Ok(())
    }
}

/// It must run in the transaction that moves the branch's head, so that only later plans have a later time.
pub async fn note_authors(
    transaction: &mut PgConnection,
    workspace: WorkspaceId,
    logins: &BTreeSet<String>,
) -> Result<()> {
    let insertion = sqlx::query(
        "INSERT INTO unapplied_authors SELECT $1, unnest($2::text[])
         ON CONFLICT (workspace_id, login) DO UPDATE SET seen_at = now()",
    );
    insertion.bind(workspace).bind(Vec::from_iter(logins)).execute(transaction).await?;
    Ok(())
}
