//! Webhooks, polls and requests to sync, and what came of each.

use sqlx::FromRow;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use super::refs::ref_name_of;
use crate::domain::{BindingId, Delivery, DeliveryId, Listing, Notice, RefName, Window};
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;
use crate::store::queue::signals::Topic;

impl FromRow<'_, PgRow> for Delivery {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let notice = from_columns!(row => Notice { cause, stacks, outdated, sender; subject: ref_name_of(row)? });
        Ok(from_columns!(row => Self { id, commit, status, failures, detail, plan_id, received_at; notice }))
    }
}

impl Store {
    /// Stores and queues a delivery. `identity` tells a webhook from all others. A repeated one gets the first one's
    /// delivery, which is queued again only if it failed.
    pub async fn receive_delivery(
        &self,
        binding: BindingId,
        notice: &Notice,
        identity: Option<&[u8]>,
    ) -> Result<Delivery> {
        let digest = identity.map(|identity| self.vault.hash(binding, identity));
        let mut transaction = self.pool.begin().await?;
        let queued = sqlx::query_as(
            "INSERT INTO deliveries (id, binding_id, digest, cause, pull_request, queue_branch, stacks, outdated, sender)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             ON CONFLICT (binding_id, digest) DO UPDATE SET status = 'queued', failures = 0
             WHERE deliveries.status = 'failed' RETURNING *",
        );
        let Notice { cause, subject, stacks, outdated, sender } = notice;
        let queued = queued.bind(Uuid::now_v7()).bind(binding).bind(digest).bind(cause).bind(subject.pull_request());
        let queued = queued.bind(subject.queue_branch()).bind(stacks).bind(outdated).bind(sender);
        let Some(queued): Option<Delivery> = queued.fetch_optional(&mut *transaction).await? else {
            let first = sqlx::query_as("SELECT * FROM deliveries WHERE binding_id = $1 AND digest = $2");
            return Ok(first.bind(binding).bind(digest).fetch_one(&mut *transaction).await?);
        };
        self.enqueue(&mut transaction, Job::Delivery(binding, queued.id), None).await?;
        transaction.commit().await?;
        Ok(queued)
    }

    pub async fn delivery(&self, id: DeliveryId) -> Result<Option<Delivery>> {
        Ok(sqlx::query_as("SELECT * FROM deliveries WHERE id = $1").bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn deliveries(&self, binding: BindingId, window: Window) -> Result<Listing<Delivery>> {
        let rows =
            sqlx::query_as("SELECT * FROM deliveries WHERE binding_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3");
        let rows = rows.bind(binding).bind(window.upper_bound()).bind(window.row_limit()).fetch_all(&self.pool).await?;
        Ok(window.listing(rows, |delivery: &Delivery| delivery.id.0))
    }

    /// The refs that a delivery is about to look at.
    pub async fn awaited_refs(&self, binding: BindingId) -> Result<Vec<RefName>> {
        let query = sqlx::query(
            "SELECT pull_request, queue_branch FROM deliveries WHERE binding_id = $1 AND status = 'queued'
                 AND cause <> 'comment'",
        );
        Ok(query.bind(binding).fetch_all(&self.pool).await?.iter().map(ref_name_of).collect::<sqlx::Result<_>>()?)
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
