//! The list of workspaces with their latest check and apply. It opens no payload, so it is cheap.

use sqlx::FromRow;
use sqlx::postgres::PgRow;

use crate::domain::{Listing, OverviewFilter, Scope, Window, WorkspaceName, WorkspaceOverview};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl FromRow<'_, PgRow> for WorkspaceOverview {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            name, check_id, drift, checked_at, drifted_objects, apply_id, apply_status, applied_at, applied_by,
        }))
    }
}

impl Store {
    /// The workspaces are sorted by name, and start after the window's cursor.
    pub async fn overview(
        &self,
        scope: &Scope,
        filter: &OverviewFilter,
        window: Window<WorkspaceName>,
    ) -> Result<Listing<WorkspaceOverview, WorkspaceName>> {
        let rows = sqlx::query_as(
            "SELECT w.name, c.id AS check_id, c.status AS drift, c.finished_at AS checked_at,
                 (SELECT count(*) FROM findings WHERE workspace_id = w.id AND is_drift) AS drifted_objects,
                 a.id AS apply_id, a.status AS apply_status, a.created_at AS applied_at, a.requested_by AS applied_by
             FROM workspaces w LEFT JOIN drift_checks c ON c.id = w.last_drift_check
                 LEFT JOIN LATERAL (SELECT * FROM applies WHERE workspace_id = w.id ORDER BY id DESC LIMIT 1) a ON true
             WHERE in_scope(w.name, $1) AND strpos(lower(w.name), lower($2)) > 0
                 AND (NOT $3 OR c.status IN ('drifted', 'failed') OR a.status = 'failed')
                 AND w.name > coalesce($4, '')
             ORDER BY w.name LIMIT $5",
        )
        .bind(scope.patterns())
        .bind(&filter.name)
        .bind(filter.troubled)
        .bind(&window.before)
        .bind(window.row_limit())
        .fetch_all(&self.pool)
        .await?;
        Ok(window.listing(rows, |workspace: &WorkspaceOverview| workspace.name.clone()))
    }
}
