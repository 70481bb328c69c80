use std::sync::Arc;
use std::time::Duration;

use sqlx::{Connection, PgPool};

use super::encryption::vault::Vault;
use super::error::Result;
use super::queue::signals::{Signals, Topic, Watch};

/// A readiness probe wants a quick "no", where a request would rather wait out a restart.
const PING_TIMEOUT: Duration = Duration::from_secs(3);

/// An open and unlocked database. Its clones share their connections.
#[derive(Clone)]
pub struct Store {
    pub(super) pool: PgPool,
    /// A second pool for the queue and for heartbeats, so that no load on the first can starve them. Its commits do
    /// not wait for the disk, as nothing is lost if Postgres forgets one.
    pub(super) control: PgPool,
    pub(super) vault: Arc<Vault>,
    pub(super) signals: Signals,
}

impl Store {
    pub async fn ping(&self) -> Result<()> {
        let ping = tokio::time::timeout(PING_TIMEOUT, async { self.pool.acquire().await?.ping().await });
        Ok(ping.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?)
    }

    pub fn watch(&self, topic: Topic) -> Watch {
        self.signals.watch(topic)
    }
}
