//! Hands each job from the queue to its subject. Any job may be interrupted at any point, and is then run again.

use std::sync::Arc;

use async_trait::async_trait;
use tracing::Instrument;

use super::attempts::HANDED_OVER;
use crate::domain::{DeliveryId, DriftCheckId, PlanId};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::store::{Job, JobRunner, Next, StoreError};

struct Worker(Service);

impl Service {
    /// Runs up to `slots` jobs of each kind at a time, until the shutdown.
    pub async fn work(&self, slots: usize) {
        if slots > 0 {
            tokio::join!(
                self.store.work(Arc::new(Worker(self.clone())), slots, &self.shutdown),
                self.keep_scheduling(),
                self.keep_watching()
            );
            self.applies.close();
            self.applies.wait().await;
        }
    }
}

#[async_trait]
impl JobRunner for Worker {
    #[tracing::instrument(name = "job", skip_all, fields(kind = job.lane(), id))]
    async fn run(&self, job: Job) -> Result<Next, StoreError> {
        if let Job::Plan(PlanId(id))
        | Job::FollowPlan(PlanId(id))
        | Job::DriftCheck(DriftCheckId(id))
        | Job::ScheduledCheck(DriftCheckId(id))
        | Job::EventCheck(DriftCheckId(id))
        | Job::Delivery(_, DeliveryId(id)) = job
        {
            tracing::Span::current().record("id", tracing::field::display(id));
        }
        let Self(service) = self;
        let work = async {
            match job {
                Job::Apply(workspace) => {
                    let own = service.clone();
                    let run = service.applies.spawn(async move { own.run_apply(workspace).await }.in_current_span());
                    run.await.unwrap_or(Ok(HANDED_OVER))
                }
                Job::Plan(id) => service.run_plan(id).await.map(|()| Next::Nothing),
                Job::DriftCheck(id) | Job::ScheduledCheck(id) => {
                    service.run_drift_check(id).await.map(|()| Next::Nothing)
                }
                Job::EventCheck(id) => service.run_event_check(id).await,
                Job::LookAtBucket(workspace) => service.look_at_bucket(workspace).await.map(|_| Next::Nothing),
                Job::FollowPlan(id) => service.follow_plan(id).await.map(|()| Next::Nothing),
                Job::Notify(receiver) => service.empty_outbox(receiver).await.map(|()| Next::Nothing),
                Job::CheckPerson(id) => service.check_person(id).await.map(|()| Next::Nothing),
                Job::FollowState(workspace) => service.follow_state_of(workspace).await.map(|()| Next::Nothing),
                Job::Delivery(binding, id) => service.run_delivery(binding, id).await,
                Job::Poll(binding) => service.poll(binding).await.map(|()| Next::Nothing),
                Job::Report(_, id) => service.report_ref(id).await,
            }
        };
        // At shutdown an apply first lets its calls finish. Any other job is dropped.
        match job {
            Job::Apply(_) => work.await,
            _ => service.shutdown.run_until_cancelled(work).await.unwrap_or(Ok(HANDED_OVER)),
        }
    }
}
