//! Runs a workspace's next apply, or what another worker left of it, for as long as the lease holds.
//!
//! A call in flight is never dropped. Losing Postgres or the lease, a shutdown and a cancel only stop new steps.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::domain::{ApplyStatus, Obstacle, PlanOutcome, WorkspaceId};
use crate::engine::{self, ApplyInput, ApplyOutcome, JournalError, PlanMode, PlanOptions};
use crate::model::{Code, Diagnostic, Diagnostics};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{Attempt, HANDED_OVER, attempt};
use crate::store::{Acquisition, InAWrite, Lease, Next, StoreError, Topic};

/// The queue forgets a job that any worker completes, even one that has lost it to another. So
/// whoever leaves an apply unfinished queues a new job; one too many finds nothing to do.
const LATER: Next = Next::Again { after: Duration::from_secs(1) };

/// How long a worker watches a lease that has run out before it takes over. The holder may just have lost Postgres,
/// as this worker may have, and then renews it within this time.
const GRACE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const SAVE_PAUSE: Duration = Duration::from_secs(2);
/// How long a process that is shutting down stays, once it has asked its calls to stop.
const LAST_WAIT: Duration = Duration::from_secs(40);

/// How a worker's run of an apply has ended.
enum Run {
    Ended(ApplyOutcome),
    /// The journal can no longer be written, so the apply is left to the next holder of the lease.
    Interrupted(JournalError),
}

impl Service {
    pub(in crate::service) async fn run_apply(&self, workspace: WorkspaceId) -> Result<Next, StoreError> {
        let lease = match self.acquire_lease(workspace).await? {
            Acquisition::Acquired(lease) => lease,
            Acquisition::Busy | Acquisition::Lapsed => return Ok(LATER),
            Acquisition::Idle => return Ok(Next::Nothing),
        };
        tracing::Span::current().record("id", tracing::field::display(lease.apply));
        tracing::info!(resumed = lease.began, "took up an apply");
        let (stop, interrupt) = (self.shutdown.child_token(), self.interrupt.child_token());
        let (service, signals) = (self.clone(), (stop.clone(), interrupt.clone()));
        let execution = attempt(lease.starts, async move || service.execute(lease, signals).await);
        let overdue = async {
            self.interrupt.cancelled().await;
            sleep(LAST_WAIT).await;
        };
        let run = tokio::select! {
            attempted = execution => match attempted? {
                Attempt::Done(run) => run,
                Attempt::Failed(failure) => failed(failure.into()),
            },
            () = overdue => Run::Interrupted(JournalError::Unavailable("the process is ending".into())),
            never = self.keep_lease(&lease, &stop) => match never {},
            never = self.relay_cancellation(&lease, &stop, &interrupt) => match never {},
        };
        match run {
            Run::Ended(outcome) => self.conclude(&lease, outcome).await,
            Run::Interrupted(error) => {
                tracing::warn!(%error, "left an apply unfinished");
                Ok(LATER)
            }
        }
    }

    async fn execute(
        &self,
        lease: Lease,
        (stop, interrupt): (CancellationToken, CancellationToken),
    ) -> Result<Run, StoreError> {
        let record = self.store.existing_plan(lease.plan).await?;
        let plan = match self.store.plan_outcome(lease.plan).await? {
            PlanOutcome::Ready(plan) if !lease.began && plan.base_serial != lease.serial => {
                let detail = Obstacle::Stale { base: plan.base_serial, serial: lease.serial }.explain(lease.plan);
                return Ok(failed(Diagnostic::error(Code::PlanStale, "The plan is stale", detail).into()));
            }
            PlanOutcome::Ready(plan) => plan,
            PlanOutcome::Failed(diagnostics) => return Ok(failed(diagnostics)),
        };
        let job = self.prepare_apply(&lease, &record).await?;
        let state = self.store.state(lease.workspace, lease.serial).await?;
        job.note_state(&state);
        let progress = self.store.progress(&lease).await?;
        if self.store.is_cancelled(lease.apply).await? {
            stop.cancel();
        }
        let last_applied = (!destroys_all(&plan.options)).then_some(record.documents);
        let journal = &self.store.journal(lease, last_applied, record.provenance.origin, self.keys_of());
        let input = ApplyInput {
            environment: &job.environment,
            documents: &job.documents,
            plan: &plan,
            state,
            progress,
            journal,
            stop,
            interrupt,
        };
        // A worker that takes over after a crash starts with the files that were saved last.
        let keep_saving = async {
            loop {
                sleep(SAVE_PAUSE).await;
                _ = self.save_apply_results(&lease, &job).await;
            }
        };
        let applied = tokio::select! {
            applied = engine::apply(input) => applied,
            never = keep_saving => never,
        };
        let mut outcome = match applied {
            Ok(outcome) => outcome,
            Err(error) => return Ok(Run::Interrupted(error)),
        };
        let mut lost = self.save_apply_results(&lease, &job).await?;
        lost.extend(job.stray_files().await);
        if lost.has_errors() && outcome.status == engine::ApplyStatus::Succeeded {
            outcome.status = engine::ApplyStatus::Failed;
        }
        outcome.diagnostics.extend(lost);
        Ok(Run::Ended(outcome))
    }

    async fn conclude(&self, lease: &Lease, outcome: ApplyOutcome) -> Result<Next, StoreError> {
        let status = match outcome.status {
            engine::ApplyStatus::Succeeded => ApplyStatus::Succeeded,
            // A call that is asked to stop mostly ends in an error.
            engine::ApplyStatus::Failed if self.store.is_interrupted(lease.apply).await? => ApplyStatus::Cancelled,
            engine::ApplyStatus::Failed => ApplyStatus::Failed,
            engine::ApplyStatus::Stopped if self.store.is_cancelled(lease.apply).await? => ApplyStatus::Cancelled,
            engine::ApplyStatus::Stopped => {
                self.store.hand_over(lease).await?;
                tracing::info!("handed an apply over");
                return Ok(HANDED_OVER);
            }
        };
        if !self.store.finish_apply(lease, status, &outcome.diagnostics).await? {
            return Ok(LATER);
        }
        tracing::info!(?status, "the apply has ended");
        Ok(Next::Nothing)
    }

    /// Gives the holder of a lease that has run out in the middle of a write the time to come back.
    async fn acquire_lease(&self, workspace: WorkspaceId) -> Result<Acquisition, StoreError> {
        // Pauses are counted, and not the time, since a query may itself wait out an outage.
        for _ in 0..GRACE.div_duration_f32(RETRY_PAUSE) as usize {
            match self.store.acquire_lease(workspace, InAWrite::Wait).await? {
                Acquisition::Lapsed => sleep(RETRY_PAUSE).await,
                acquisition => return Ok(acquisition),
            }
        }
        self.store.acquire_lease(workspace, InAWrite::TakeOver).await
    }

    /// Renews the lease through any outage. Once it is another's, no more steps start.
    async fn keep_lease(&self, lease: &Lease, stop: &CancellationToken) -> Infallible {
        let mut pause = Lease::RENEWAL;
        loop {
            sleep(pause).await;
            pause = match timeout(Lease::RENEWAL, self.store.renew_lease(lease)).await {
                Ok(Ok(true)) => Lease::RENEWAL,
                Ok(Ok(false)) => break,
                Ok(Err(_)) | Err(_) => {
                    if pause == Lease::RENEWAL {
                        tracing::warn!("cannot renew a lease, and will keep trying");
                    }
                    RETRY_PAUSE
                }
            };
        }
        stop.cancel();
        std::future::pending().await
    }

    async fn relay_cancellation(
        &self,
        lease: &Lease,
        stop: &CancellationToken,
        interrupt: &CancellationToken,
    ) -> Infallible {
        let mut watch = self.store.watch(Topic::Cancelled(lease.apply));
        while !matches!(self.store.is_cancelled(lease.apply).await, Ok(true)) {
            watch.signalled().await;
        }
        stop.cancel();
        tracing::info!("the apply is being cancelled");
        while !matches!(self.store.is_interrupted(lease.apply).await, Ok(true)) {
            watch.signalled().await;
        }
        interrupt.cancel();
        tracing::info!("the calls in flight are asked to stop");
        std::future::pending().await
    }
}

fn failed(diagnostics: Diagnostics) -> Run {
    Run::Ended(ApplyOutcome { status: engine::ApplyStatus::Failed, diagnostics })
}

/// What a targeted destroy leaves behind still has its documents.
fn destroys_all(options: &PlanOptions) -> bool {
    options.mode == PlanMode::Destroy && options.targets.is_empty() && options.excludes.is_empty()
}
