//! Runs the queued jobs, each kind in a lane of its own.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, WorkerContext, WorkerOptions};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::jobs::{Job, LANES, QUEUE_SCHEMA};
use crate::store::applies::lease::Lease;
use crate::store::error::Result;
use crate::store::handle::Store;

/// How long the queue waits for its jobs at shutdown before it releases them. An apply goes on under its lease.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);

/// What is to happen to a job once a worker has run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Nothing,
    /// The job is to be queued afresh, for any worker.
    Again {
        after: Duration,
    },
}

#[async_trait]
pub trait JobRunner: Send + Sync + 'static {
    /// After an error the job is tried again later.
    async fn run(&self, job: Job) -> Result<Next>;
}

impl Store {
    /// Runs up to `slots` jobs of each kind at a time, until `shutdown`.
    pub async fn work(&self, runner: Arc<dyn JobRunner>, slots: usize, shutdown: &CancellationToken) {
        let lane = || Lane { store: self.clone(), runner: runner.clone(), slots, busy: Arc::default() };
        tokio::join!(
            lane().work::<0>(shutdown),
            lane().work::<1>(shutdown),
            lane().work::<2>(shutdown),
            lane().work::<3>(shutdown),
            lane().work::<4>(shutdown),
            lane().work::<5>(shutdown)
        );
    }
}

#[derive(Clone)]
struct Lane {
    store: Store,
    runner: Arc<dyn JobRunner>,
    slots: usize,
    busy: Arc<AtomicUsize>,
}

impl Lane {
    /// The library's worker ends at its first error of Postgres, so this starts another.
    async fn work<const LANE: usize>(self, shutdown: &CancellationToken) {
        while !shutdown.is_cancelled() {
            let worker = WorkerOptions::default()
                .pg_pool(self.store.control.clone())
                .schema(QUEUE_SCHEMA)
                .concurrency(self.slots)
                .define_job::<Task<LANE>>()
                .add_extension(Self { busy: Arc::default(), ..self.clone() })
                .heartbeat_interval(Lease::RENEWAL)
                .sweep_interval(Lease::RENEWAL)
                .sweep_threshold(Lease::TERM)
                .recovery_delay(Duration::ZERO)
                .listen_os_shutdown_signals(false)
                .shutdown_signal(shutdown.clone().cancelled_owned())
                .shutdown_grace_period(SHUTDOWN_GRACE)
                .shutdown_interrupted_job_retry_delay(Duration::ZERO);
            let ended = match shutdown.run_until_cancelled(worker.init()).await {
                Some(Ok(worker)) => worker.run().await.map_err(|error| error.to_string()),
                Some(Err(error)) => Err(error.to_string()),
                None => Ok(()),
            };
            if let Err(error) = ended {
                tracing::warn!(lane = LANES[LANE], error, "the queue's worker failed");
                shutdown.run_until_cancelled(tokio::time::sleep(Duration::from_secs(1))).await;
            }
        }
    }

    async fn run(&self, job: Job) -> Result<()> {
        self.busy.fetch_add(1, Ordering::Relaxed);
        let next = self.runner.run(job).await;
        let was_full = self.busy.fetch_sub(1, Ordering::Relaxed) >= self.slots;
        if let Next::Again { after } = next? {
            let delay = Some(after).filter(|after| !after.is_zero());
            self.store.enqueue(&mut *self.store.pool.acquire().await?, job, delay).await?;
        } else if was_full || job.queue_name().is_some() {
            // The library fetches only on a signal, so a backlog would otherwise wait for its next poll.
            sqlx::query(r#"NOTIFY "jobs:insert""#).execute(&self.store.control).await?;
        }
        Ok(())
    }
}

impl fmt::Debug for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lane").finish_non_exhaustive()
    }
}

/// The library tells lanes apart by type.
#[derive(Serialize, Deserialize)]
struct Task<const LANE: usize>(Job);

impl<const LANE: usize> TaskHandler for Task<LANE> {
    const IDENTIFIER: &'static str = LANES[LANE];

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let lane = context.get_ext::<Lane>().ok_or("the worker has no lane")?;
        lane.run(self.0).await.map_err(|error| error.to_string())
    }
}
