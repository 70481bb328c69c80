//! Counts jobs and drift across all workspaces.

use sqlx::FromRow;
use sqlx::postgres::PgRow;

use crate::domain::{JobCount, LatestCheck, Metrics, WorkspaceId};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;

impl FromRow<'_, PgRow> for LatestCheck {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { workspace, status, finished_at }))
    }
}

impl FromRow<'_, PgRow> for JobCount {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self { kind, status, count, oldest_seconds }))
    }
}

macro_rules! with_jobs {
    () => {
        "WITH jobs AS (
             SELECT 'plan' AS kind, workspace_id, status, created_at, finished_at FROM plans WHERE NOT is_held
             UNION ALL SELECT 'apply', workspace_id, status, created_at, finished_at FROM applies
             UNION ALL SELECT 'drift_check', workspace_id, status, created_at, finished_at FROM drift_checks
         ) "
    };
}

impl Store {
    pub async fn metrics(&self) -> Result<Metrics> {
        let jobs = sqlx::query_as(concat!(
            with_jobs!(),
            "SELECT kind, status, count(*),
                 extract(epoch FROM now() - min(created_at) FILTER (WHERE finished_at IS NULL))::bigint AS oldest_seconds
             FROM jobs WHERE finished_at IS NULL OR finished_at > now() - interval '1 hour' GROUP BY kind, status"
        ));
        let drift = sqlx::query_as(
            "SELECT w.name AS workspace, c.status, extract(epoch FROM c.finished_at)::bigint AS finished_at
             FROM workspaces w JOIN drift_checks c ON c.id = w.last_drift_check",
        );
        let intents = sqlx::query_scalar(
            "SELECT count(*) FROM intents i JOIN applies a ON a.id = i.apply_id WHERE a.finished_at IS NOT NULL",
        );
        Ok(Metrics {
            jobs: jobs.fetch_all(&self.pool).await?,
            drift: drift.fetch_all(&self.pool).await?,
            abandoned_intents: intents.fetch_one(&self.pool).await?,
        })
    }

    pub async fn unfinished_jobs(&self, workspace: WorkspaceId) -> Result<i64> {
        let count = sqlx::query_scalar(concat!(
            with_jobs!(),
            "SELECT count(*) FROM jobs WHERE workspace_id = $1 AND finished_at IS NULL"
        ));
        Ok(count.bind(workspace).fetch_one(&self.pool).await?)
    }
}
