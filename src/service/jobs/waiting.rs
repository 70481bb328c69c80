//! Holds an answer back until its job has ended.

use std::time::Duration;

use uuid::Uuid;

use crate::service::access::caller::Caller;
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::store::Topic;

impl Service {
    /// Reads a job until it has ended, or until `wait` is over.
    pub(in crate::service) async fn await_end<Found, Read: Future<Output = Result<Found>>>(
        &self,
        caller: &Caller,
        id: impl Into<Uuid>,
        wait: Duration,
        read: impl Fn() -> Read,
        has_ended: impl Fn(&Found) -> bool,
    ) -> Result<Found> {
        let mut watch = self.store.watch(Topic::Ended(id.into()));
        let deadline = tokio::time::Instant::now() + wait;
        loop {
            let job = read().await?;
            if has_ended(&job) || tokio::time::Instant::now() >= deadline || self.shutdown.is_cancelled() {
                return Ok(job);
            }
            self.shutdown.run_until_cancelled(tokio::time::timeout_at(deadline, watch.signalled())).await;
            self.require_still_valid(caller).await?;
        }
    }
}
