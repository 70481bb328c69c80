//! The service's periodic work, and its metrics.

use std::time::Duration;

use super::access::caller::Caller;
use super::error::Result;
use super::handle::Service;
use crate::domain::{Metrics, Retention, Role};

const SCHEDULING_INTERVAL: Duration = Duration::from_secs(1);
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

    /// Queues the drift checks and the looks at followed states that are due, until the shutdown.
    pub(super) async fn keep_scheduling(&self) {
        let scheduling = async {
            loop {
                if let Err(error) = tokio::try_join!(self.store.queue_due_checks(), self.store.queue_due_looks()) {
                    tracing::warn!(%error, "cannot queue the drift checks that are due");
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
