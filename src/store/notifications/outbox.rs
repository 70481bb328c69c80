//! Messages on their way to receivers. Each receiver gets its messages oldest first, and at least once.

use std::time::Duration;

use sqlx::PgConnection;
use uuid::Uuid;

use crate::domain::{Message, MessageId, ReceiverId, WorkspaceId};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::queue::jobs::Job;

/// A message that is older than this is no longer worth sending.
const LONGEST_DELAY: Duration = Duration::from_secs(3 * 24 * 3600);

pub struct PendingMessage {
    pub id: MessageId,
    pub message: Message,
}

/// The receivers of the workspace `$1`, shared ones too.
macro_rules! of_workspace {
    () => {
        " FROM endpoints WHERE owner_id IN (SELECT owner_id FROM workspaces w, owners_of(w.name) WHERE w.id = $1)"
    };
}

impl Store {
    /// Queues the message for each of the workspace's receivers that wants it. The same event of the same job is sent
    /// once, however often it is posted.
    pub async fn post_message(&self, workspace: WorkspaceId, message: &Message) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        self.post_message_in(&mut transaction, workspace, message).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn has_receivers(&self, workspace: WorkspaceId) -> Result<bool> {
        let query = sqlx::query_scalar(concat!("SELECT EXISTS (SELECT", of_workspace!(), ")"));
        Ok(query.bind(workspace).fetch_one(&self.pool).await?)
    }

    pub(in crate::store) async fn post_message_in(
        &self,
        transaction: &mut PgConnection,
        workspace: WorkspaceId,
        message: &Message,
    ) -> Result<()> {
        let receivers = sqlx::query_scalar(concat!(
            "SELECT id",
            of_workspace!(),
            " AND $2 = ANY(events) AND NOT disabled FOR KEY SHARE"
        ));
        for receiver in receivers.bind(workspace).bind(message.event).fetch_all(&mut *transaction).await? {
            let id = MessageId(Uuid::now_v7());
            let inserted = sqlx::query("INSERT INTO outbox VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
                .bind(id)
                .bind::<ReceiverId>(receiver)
                .bind(format!("{} {}", message.event, message.id))
                .bind(self.vault.seal(PayloadId::Message(id), message)?)
                .execute(&mut *transaction)
                .await?;
            if inserted.rows_affected() > 0 {
                self.enqueue(transaction, Job::Notify(receiver), None).await?;
            }
        }
        Ok(())
    }

    /// The receiver's oldest message, unless the receiver is paused after a failure.
    pub async fn next_message(&self, receiver: ReceiverId) -> Result<Option<PendingMessage>> {
        let next = sqlx::query_as(
            "WITH expired AS (
                 UPDATE outbox SET message = NULL
                 WHERE endpoint_id = $1 AND message IS NOT NULL AND created_at < now() - $2::interval
             )
             SELECT o.id, o.message FROM outbox o JOIN endpoints e ON e.id = o.endpoint_id
             WHERE e.id = $1 AND o.message IS NOT NULL AND o.created_at >= now() - $2
                 AND NOT e.disabled AND (e.retry_at IS NULL OR e.retry_at <= now())
             ORDER BY o.id LIMIT 1",
        );
        let next: Option<(MessageId, Vec<u8>)> =
            next.bind(receiver).bind(LONGEST_DELAY).fetch_optional(&self.pool).await?;
        next.map(|(id, sealed)| Ok(PendingMessage { id, message: self.vault.open(PayloadId::Message(id), &sealed)? }))
            .transpose()
    }

    pub async fn note_sent(&self, receiver: ReceiverId, message: MessageId) -> Result<()> {
        let update = sqlx::query(
            "WITH sent AS (UPDATE outbox SET message = NULL WHERE id = $2)
             UPDATE endpoints SET failures = 0, last_error = NULL, retry_at = NULL WHERE id = $1",
        );
        update.bind(receiver).bind(message).execute(&self.pool).await?;
        Ok(())
    }

    /// Records a failed attempt. The receiver is tried again after `pause` or, with none, disabled.
    pub async fn note_unsent(&self, receiver: ReceiverId, cause: &str, pause: Option<Duration>) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        let pause = pause.map(|pause| Duration::from_millis(pause.as_millis() as u64));
        // The job's time comes from the same value, so that no clock can make it early.
        let update = sqlx::query_scalar(
            "UPDATE endpoints SET failures = failures + 1, last_error = $2, retry_at = now() + $3,
                 disabled = $3 IS NULL
             WHERE id = $1 RETURNING retry_at",
        );
        let retry_at = update.bind(receiver).bind(cause).bind(pause).fetch_optional(&mut *transaction).await?;
        if let Some(Some(retry_at)) = retry_at {
            self.enqueue_at(&mut transaction, Job::Notify(receiver), Some(retry_at)).await?;
        }
        Ok(transaction.commit().await?)
    }
}
