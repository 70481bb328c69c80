//! Sends a receiver the messages that wait for it, oldest first.

use crate::domain::ReceiverId;
use crate::notify;
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::pause_after;
use crate::store::{PendingMessage, StoreError};

impl Service {
    pub(in crate::service) async fn empty_outbox(&self, receiver: ReceiverId) -> Result<(), StoreError> {
        while let Some(PendingMessage { id, message }) = self.store.next_message(receiver).await? {
            let Some(record) = self.store.receiver(receiver).await? else { break };
            let Err(unsent) = notify::send(&record.receiver, id, &message).await else {
                self.store.note_sent(receiver, id).await?;
                continue;
            };
            tracing::warn!(workspace = message.workspace, endpoint = record.receiver.name, %unsent, "cannot send a message");
            let pause = (!unsent.is_gone).then(|| pause_after(record.failures, unsent.retry_after));
            return self.store.note_unsent(receiver, &unsent.to_string(), pause).await;
        }
        Ok(())
    }
}
