//! Asks the forge where a branch or a pull request stands, and plans the stacks whose files have changed.
//!
//! The commit is never taken from a webhook. So a webhook that is late, repeated or out of order still finds the newest
//! commit.

use super::reading::{Outcome, Reading, Setback, may_lag};
use crate::domain::{BindingId, BindingRecord, Delivery, DeliveryId, DeliveryStatus, RefName};
use crate::forge::ForgeErrorKind;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{HANDED_OVER, pause_after, retry_forge};
use crate::store::{Next, StoreError};

impl Service {
    pub(in crate::service) async fn run_delivery(
        &self,
        binding: BindingId,
        id: DeliveryId,
    ) -> Result<Next, StoreError> {
        let delivery = self.store.delivery(id).await?.filter(|delivery| delivery.status == DeliveryStatus::Queued);
        let (Some(mut delivery), Some(bound)) = (delivery, self.store.binding(binding).await?) else {
            return Ok(Next::Nothing);
        };
        let soon = Next::Again { after: pause_after(delivery.failures, None) };
        let (next, cause) = match self.read_forge(&bound, &delivery).await {
            Ok(Outcome { status, commit, detail, plan_id }) => {
                let commit = commit.map(|commit| commit.to_string());
                self.store.update_delivery(&Delivery { status, commit, detail, plan_id, ..delivery }).await?;
                return Ok(Next::Nothing);
            }
            Err(Setback::Store(error)) => return Err(error),
            Err(Setback::Overtaken) => return Ok(HANDED_OVER),
            Err(Setback::Wait(reason)) => (soon, reason),
            Err(Setback::Forge(error)) if error.kind == ForgeErrorKind::Absent && may_lag(&delivery) => {
                (soon, error.to_string())
            }
            Err(Setback::Forge(error)) => {
                tracing::warn!(binding = bound.name, %error, "cannot read the repository");
                (retry_forge(&error, delivery.failures).unwrap_or(Next::Nothing), error.to_string())
            }
        };
        delivery.status = if next == Next::Nothing { DeliveryStatus::Failed } else { DeliveryStatus::Queued };
        (delivery.failures, delivery.detail) = (delivery.failures + 1, Some(cause));
        self.store.update_delivery(&delivery).await.map(|()| next)
    }

    async fn read_forge(&self, bound: &BindingRecord, delivery: &Delivery) -> Result<Outcome, Setback> {
        let reading = Reading { service: self, bound, repository: self.forges.open(&bound.binding).await?, delivery };
        match &delivery.notice.subject {
            RefName::Branch => {
                let (outcome, merged) = reading.follow_branch().await?;
                if let Some(number) = merged {
                    // If this fails, the pull request's own webhook or the next poll does it.
                    _ = reading.follow_known_merge(number).await;
                }
                Ok(outcome)
            }
            RefName::PullRequest(number) => reading.follow_pull(*number).await,
            name @ RefName::QueueEntry { branch, .. } => reading.follow_queue_entry(name, branch).await,
        }
    }
}
