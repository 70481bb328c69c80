//! The service's periodic work, and its metrics.

use std::time::Duration;

use super::access::caller::Caller;
use super::error::Result;
use super::handle::Service;
use crate::domain::{Metrics, Retention, Role};
use crate::store::StoreError;

const SCHEDULING_INTERVAL: Duration = Duration::from_secs(1);
/// Every so many intervals, the work that is in no hurry is looked for too.
const SLOW_TICKS: u64 = 5;
const PRUNING_INTERVAL: Duration = Duration::from_secs(3600);

impl Service {
    /// Deletes what has grown old, now and then each hour, until the shutdown.
    pub async fn keep_pruning(&self, retention: Retention) {
        let pruning = async {
            loop {
                match self.store.prune(retention).await {
                    Ok(0) => {}
                    Ok(rows) => tracing::info!(rows, "deleted what retention no longer keeps"),
                    Err(error) => tracing::warn!(%error, "cannot delete what retention no longer keeps"),
                }
                tokio::time::sleep(PRUNING_INTERVAL).await;
            }
        };
        self.shutdown.run_until_cancelled(pruning).await;
    }

    /// Queues the work that is due, until the shutdown.
    pub(super) async fn keep_scheduling(&self) {
        let scheduling = async {
            let store = &self.store;
            for tick in 0_u64.. {
                let due = async {
                    tokio::try_join!(store.queue_due_checks(), store.queue_due_looks(), store.queue_due_people())?;
                    // Plans are released when what they wait for ends. This finds those whose wait has ended otherwise.
                    if tick % SLOW_TICKS == 0 {
                        tokio::try_join!(store.queue_due_polls(), store.release_plans())?;
                    }
                    Ok::<_, StoreError>(())
                };
                if let Err(error) = due.await {
                    tracing::warn!(%error, "cannot queue the work that is due");
                }
                tokio::time::sleep(SCHEDULING_INTERVAL).await;
            }
        };
        self.shutdown.run_until_cancelled(scheduling).await;
    }

    pub async fn metrics(&self, caller: &Caller) -> Result<Metrics> {
        caller.require_everywhere(Role::Viewer, "The metrics are about every workspace")?;
        Ok(self.store.metrics().await?)
    }
}
