//! Runs a workspace's next apply, or what another worker left of it, for as long as the lease holds.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::domain::{ApplyStatus, Obstacle, PlanOutcome, WorkspaceId};
use crate::engine::{self, ApplyInput, ApplyOutcome, JournalError, PlanMode, PlanOptions};
use crate::model::{Code, Diagnostic, Diagnostics};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{Attempt, HANDED_OVER, attempt};
use crate::service::workspaces::environment::Purpose;
use crate::store::{Acquisition, Lease, Next, StoreError, Topic};

/// The queue forgets a job that any worker completes, even one that has lost it to another. So
/// whoever leaves an apply unfinished queues a new job; one too many finds nothing to do.
const LATER: Next = Next::Again { after: Duration::from_secs(1) };

/// How a worker's run of an apply has ended.
enum Run {
    Ended(ApplyOutcome),
    /// The journal can no longer be written, so the apply is left to the next holder of the lease.
    Interrupted(JournalError),
}

impl Service {
    pub(in crate::service) async fn run_apply(&self, workspace: WorkspaceId) -> Result<Next, StoreError> {
        let acquired_at = Instant::now();
        let lease = match self.store.acquire_lease(workspace).await? {
            Acquisition::Acquired(lease) => lease,
            Acquisition::Busy => return Ok(LATER),
            Acquisition::Idle => return Ok(Next::Nothing),
        };
        tracing::Span::current().record("id", tracing::field::display(lease.apply));
        tracing::info!(resumed = lease.began, "took up an apply");
        let stop = self.shutdown.child_token();
        let (service, engine_stop) = (self.clone(), stop.clone());
        let execution = attempt(lease.starts, async move || service.execute(lease, engine_stop).await);
        let run = tokio::select! {
            attempted = execution => match attempted? {
                Attempt::Done(run) => run,
                Attempt::Failed(failure) => failed(failure.into()),
            },
            () = self.keep_lease(&lease, acquired_at) => Run::Interrupted(JournalError::Fenced),
            never = self.relay_cancellation(&lease, &stop) => match never {},
        };
        match run {
            Run::Ended(outcome) => self.conclude(&lease, outcome).await,
            Run::Interrupted(error) => {
                tracing::warn!(%error, "left an apply unfinished");
                Ok(LATER)
            }
        }
    }

    async fn execute(&self, lease: Lease, stop: CancellationToken) -> Result<Run, StoreError> {
        let record = self.store.existing_plan(lease.plan).await?;
        let plan = match self.store.plan_outcome(lease.plan).await? {
            PlanOutcome::Ready(plan) if !lease.began && plan.base_serial != lease.serial => {
                let detail = Obstacle::Stale { base: plan.base_serial, serial: lease.serial }.explain(lease.plan);
                return Ok(failed(Diagnostic::error(Code::PlanStale, "The plan is stale", detail).into()));
            }
            PlanOutcome::Ready(plan) => plan,
            PlanOutcome::Failed(diagnostics) => return Ok(failed(diagnostics)),
        };
        let environment = self.environment(&self.store.workspace(lease.workspace).await?, Purpose::Write).await?;
        let documents = self.store.documents(lease.workspace, record.documents).await?;
        let state = self.store.state(lease.workspace, lease.serial).await?;
        let progress = self.store.progress(&lease).await?;
        if self.store.is_cancelled(lease.apply).await? {
            stop.cancel();
        }
        let last_applied = (!destroys_all(&plan.options)).then_some(record.documents);
        let journal = &self.store.journal(lease, last_applied, record.provenance.origin, self.keys_of());
        let input = ApplyInput {
            environment: &environment,
            documents: &documents,
            plan: &plan,
            state,
            progress,
            journal,
            stop,
        };
        Ok(engine::apply(input).await.map_or_else(Run::Interrupted, Run::Ended))
    }

    async fn conclude(&self, lease: &Lease, outcome: ApplyOutcome) -> Result<Next, StoreError> {
        let status = match outcome.status {
            engine::ApplyStatus::Succeeded => ApplyStatus::Succeeded,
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

    /// Renews the lease, and returns once it may be another's. The term is counted from before each
    /// request, so this worker always gives up before Postgres lets the next one in.
    async fn keep_lease(&self, lease: &Lease, acquired_at: Instant) {
        let mut expiry = acquired_at + Lease::TERM;
        loop {
            sleep_until(expiry.min(Instant::now() + Lease::RENEWAL)).await;
            let asked_at = Instant::now();
            match timeout_at(expiry, self.store.renew_lease(lease)).await {
                Ok(Ok(true)) => expiry = asked_at + Lease::TERM,
                Ok(Err(error)) if asked_at < expiry => tracing::warn!(%error, "cannot renew a lease"),
                _ => return,
            }
        }
    }

    async fn relay_cancellation(&self, lease: &Lease, stop: &CancellationToken) -> Infallible {
        let mut watch = self.store.watch(Topic::Cancelled(lease.apply));
        while !matches!(self.store.is_cancelled(lease.apply).await, Ok(true)) {
            watch.signalled().await;
        }
        stop.cancel();
        tracing::info!("the apply is being cancelled");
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
