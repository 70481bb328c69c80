//! Where a workspace's notifications go.

use sqlx::Row as _;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use crate::domain::{Actor, AuditAction, Owner, Receiver, ReceiverId, ReceiverRecord};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;

macro_rules! select_receivers {
    () => {
        "SELECT e.*, o.name AS owner,
             (SELECT count(*) FROM outbox WHERE endpoint_id = e.id AND message IS NOT NULL) AS pending
         FROM endpoints e JOIN owners o ON o.id = e.owner_id "
    };
}

impl Store {
    /// Messages that wait for a receiver of this name are tried again at once.
    pub async fn put_receiver(&self, owner: &Owner, receiver: &Receiver, actor: &Actor) -> Result<ReceiverId> {
        let Receiver { name, format, events, destination } = receiver;
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::NotificationPut, name).about(&owner.name)).await?;
        let id = sqlx::query_scalar(
            "INSERT INTO endpoints (id, owner_id, name, format, events, target, updated_by)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (owner_id, name) DO UPDATE SET format = $4, events = $5, target = $6, updated_by = $7,
                 updated_at = now(), disabled = false, failures = 0, last_error = NULL, retry_at = NULL
             RETURNING id",
        )
        .bind(Uuid::now_v7())
        .bind(owner.id)
        .bind(name)
        .bind(format)
        .bind(events)
        .bind(self.vault.seal(PayloadId::Destination(owner.id, name), destination)?)
        .bind(&actor.name)
        .fetch_one(&mut *transaction)
        .await?;
        self.enqueue(&mut transaction, Job::Notify(id), None).await?;
        transaction.commit().await?;
        Ok(id)
    }

    /// All that hold for a workspace or a pattern, its own first.
    pub async fn receivers(&self, workspaces: impl AsRef<str>) -> Result<Vec<ReceiverRecord>> {
        let rows =
            sqlx::query(concat!(select_receivers!(), "JOIN owners_of($1) USING (owner_id) ORDER BY rank, e.name"));
        rows.bind(workspaces.as_ref())
            .fetch_all(&self.pool)
            .await?
            .iter()
            .map(|row| self.receiver_record(row))
            .collect()
    }

    pub async fn receiver(&self, id: ReceiverId) -> Result<Option<ReceiverRecord>> {
        let row =
            sqlx::query(concat!(select_receivers!(), "WHERE e.id = $1")).bind(id).fetch_optional(&self.pool).await?;
        row.map(|row| self.receiver_record(&row)).transpose()
    }

    pub async fn delete_receiver(&self, owner: &Owner, record: &ReceiverRecord, actor: &Actor) -> Result<()> {
        let entry = actor.audit_entry(AuditAction::NotificationDelete, &record.receiver.name);
        let mut transaction = self.audited(entry.about(&owner.name)).await?;
        sqlx::query("DELETE FROM endpoints WHERE id = $1").bind(record.id).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    fn receiver_record(&self, row: &PgRow) -> Result<ReceiverRecord> {
        let payload = PayloadId::Destination(row.try_get("owner_id")?, row.try_get("name")?);
        let destination = self.vault.open(payload, row.try_get("target")?)?;
        Ok(from_columns!(row => ReceiverRecord {
            owner, id, disabled, pending, failures, last_error, updated_by, updated_at;
            receiver: from_columns!(row => Receiver { name, format, events; destination }),
        }))
    }
}
