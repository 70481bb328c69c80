//! Webhooks and requests to sync, and what came of each.

use sqlx::FromRow;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use crate::domain::{Delivery, DeliveryId, Listing, NewDelivery, Window, WorkspaceId};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::queue::signals::Topic;

impl FromRow<'_, PgRow> for Delivery {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, is_forced, pull_request, commit, sender, status, failures, detail, plan_id, received_at,
        }))
    }
}

impl Store {
    /// Stores and queues a delivery. A repeated webhook gets the first one's, which is queued again only if it failed.
    pub async fn receive_delivery(&self, workspace: WorkspaceId, delivery: &NewDelivery<'_>) -> Result<Delivery> {
        let digest = delivery.identity.map(|identity| self.vault.hash(workspace, identity));
        let mut transaction = self.pool.begin().await?;
        let queued = sqlx::query_as(
            "INSERT INTO deliveries (id, workspace_id, digest, pull_request, sender) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (workspace_id, digest) DO UPDATE SET status = 'queued', failures = 0
             WHERE deliveries.status = 'failed' RETURNING *, digest IS NULL AS is_forced",
        );
        let queued = queued.bind(Uuid::now_v7()).bind(workspace).bind(digest).bind(delivery.pull_request);
        let Some(queued): Option<Delivery> = queued.bind(delivery.sender).fetch_optional(&mut *transaction).await?
        else {
            let first =
                sqlx::query_as("SELECT *, false AS is_forced FROM deliveries WHERE workspace_id = $1 AND digest = $2");
            return Ok(first.bind(workspace).bind(digest).fetch_one(&mut *transaction).await?);
        };
        self.enqueue(&mut transaction, Job::Delivery(workspace, queued.id), None).await?;
        transaction.commit().await?;
        Ok(queued)
    }

    pub async fn delivery(&self, id: DeliveryId) -> Result<Option<Delivery>> {
        let query = sqlx::query_as("SELECT *, digest IS NULL AS is_forced FROM deliveries WHERE id = $1");
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn deliveries(&self, workspace: WorkspaceId, window: Window) -> Result<Listing<Delivery>> {
        let rows = sqlx::query_as(
            "SELECT *, digest IS NULL AS is_forced FROM deliveries WHERE workspace_id = $1 AND id < $2
             ORDER BY id DESC LIMIT $3",
        );
        let rows =
            rows.bind(workspace).bind(window.upper_bound()).bind(window.row_limit()).fetch_all(&self.pool).await?;
        Ok(window.listing(rows, |delivery: &Delivery| delivery.id.0))
    }

    /// Stores the fields that a worker changes.
    pub async fn update_delivery(&self, delivery: &Delivery) -> Result<()> {
        sqlx::query(
            "UPDATE deliveries SET status = $2, commit = $3, failures = $4, detail = $5, plan_id = $6
             WHERE id = $1 RETURNING pg_notify('trueup', $7)",
        )
        .bind(delivery.id)
        .bind(delivery.status)
        .bind(&delivery.commit)
        .bind(delivery.failures)
        .bind(&delivery.detail)
        .bind(delivery.plan_id)
        .bind(Topic::Ended(delivery.id.0).text())
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
