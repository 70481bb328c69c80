//! Wakes whoever waits for a job, in any process, through `LISTEN` and `NOTIFY`.

use std::sync::Arc;
use std::time::Duration;

use sqlx::PgPool;
use sqlx::postgres::PgListener;
use tokio::sync::broadcast;
use uuid::Uuid;

use crate::domain::ApplyId;

/// SQL statements spell this out too, as `pg_notify('trueup', topic)`.
const CHANNEL: &str = "trueup";
/// A connection can die silently, so nobody waits for a signal longer than this.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub enum Topic {
    /// A job has ended or, for a workspace's id, the start of its watches has.
    Ended(Uuid),
    /// An apply has new events.
    Events(ApplyId),
    /// Someone has asked to cancel an apply.
    Cancelled(ApplyId),
    /// A workspace's watches are out of date.
    Watches,
}

/// A topic's text, or `None` where any may have been missed.
type Signal = Option<Arc<str>>;

#[derive(Clone)]
pub struct Signals {
    sender: broadcast::Sender<Signal>,
}

/// Receives a topic's signals from the moment it is made. To miss none, make it before reading the database.
pub struct Watch {
    topic: String,
    receiver: broadcast::Receiver<Signal>,
}

impl Topic {
    pub(in crate::store) fn text(self) -> String {
        match self {
            Self::Ended(id) => format!("ended {id}"),
            Self::Events(id) => format!("events {id}"),
            Self::Cancelled(id) => format!("cancelled {id}"),
            Self::Watches => "watches".to_owned(),
        }
    }
}

impl Signals {
    pub async fn listen(pool: &PgPool) -> sqlx::Result<Self> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        let sender = broadcast::Sender::new(1024);
        tokio::spawn(relay(listener, sender.clone()));
        Ok(Self { sender })
    }

    pub fn watch(&self, topic: Topic) -> Watch {
        Watch { topic: topic.text(), receiver: self.sender.subscribe() }
    }
}

async fn relay(mut listener: PgListener, sender: broadcast::Sender<Signal>) {
    loop {
        match listener.try_recv().await {
            // Sending fails only while nobody waits.
            Ok(notification) => drop(sender.send(notification.map(|notification| notification.payload().into()))),
            Err(error) => {
                tracing::warn!(%error, "cannot listen to Postgres");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

impl Watch {
    /// Returns when the database is worth reading again.
    pub async fn signalled(&mut self) {
        let heard = async { while matches!(self.receiver.recv().await, Ok(Some(topic)) if *topic != self.topic) {} };
        let _ = tokio::time::timeout(LONGEST_SILENCE, heard).await;
        // The read that follows covers whatever else has been signalled by now.
        self.receiver = self.receiver.resubscribe();
    }
}
