//! Does what is due once a plan has ended, was approved, or was applied. It reads the current records, so it can be
//! run at any time and any number of times.

use std::collections::HashSet;

use super::view::PlanView;
use crate::domain::{Actor, ApplyRecord, CheckCause, JobInputs, Obstacle, PlanId, PlanRecord, Requester};
use crate::engine::{Action, Plan};
use crate::model::{Code, Selector};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::store::{Admission, StoreError};

impl Service {
    pub(in crate::service) async fn follow_plan(&self, id: PlanId) -> Result<(), StoreError> {
        let Some(plan) = self.store.plan(id).await?.filter(|plan| plan.status.has_ended()) else { return Ok(()) };
        match plan.apply_id {
            Some(apply) => {
                if let Some(apply) = self.store.apply(apply).await?.filter(|apply| apply.status.has_ended()) {
                    self.after_apply(&plan, &apply).await?;
                }
            }
            None => self.after_planning(&plan).await?,
        }
        if plan.head_id.is_some() || plan.follows_outputs || plan.apply_id.is_some() {
            self.store.release_plans().await?;
        }
        if plan.head_id.is_some() { self.store.queue_reports(id).await } else { Ok(()) }
    }

    async fn after_planning(&self, plan: &PlanRecord) -> Result<(), StoreError> {
        let workspace = plan.workspace_id;
        self.carry_approvals(plan).await?;
        // What the plan was made from may have changed meanwhile.
        if plan.is_from_branch() && self.store.head_with(plan.id).await?.is_some() {
            self.store.add_reads(plan).await?;
            self.renew_plans(workspace).await?;
        } else if plan.head_id.is_none() && plan.has_changes {
            self.replace_stale_plans(workspace).await?;
        }
        if plan.is_unattended() || self.store.has_receivers(workspace).await? {
            self.apply_or_announce(&self.view_of(plan.clone()).await?).await?;
        }
        Ok(())
    }

    /// Applies a plan that nobody waits for, if it may be, and otherwise says that it waits.
    async fn apply_or_announce(&self, view: &PlanView) -> Result<(), StoreError> {
        let PlanView { record, review, .. } = view;
        let mut obstacle = review.obstacle;
        if let (Ok(plan), None) = (view.ready(), obstacle)
            && self.applies_itself(view, plan).await?
        {
            let via = if record.reverts { "auto-revert" } else { "merge" };
            let requester = Requester { actor: Actor::without_token("trueup", via), idempotency_key: None };
            let Admission::Refused(refusal) = self.admit(record, &requester, &JobInputs::default()).await? else {
                return Ok(());
            };
            obstacle = Some(refusal);
        }
        match obstacle {
            Some(Obstacle::Stale { .. }) if record.reverts => {
                self.store.mark_reverted(record.workspace_id, false).await
            }
            Some(Obstacle::Stale { .. }) if record.is_from_branch() => self.renew_plans(record.workspace_id).await,
            _ => match self.plan_message(view, obstacle) {
                Some(message) => self.store.post_message(record.workspace_id, &message).await,
                None => Ok(()),
            },
        }
    }

    async fn applies_itself(
        &self,
        PlanView { record, review, .. }: &PlanView,
        plan: &Plan,
    ) -> Result<bool, StoreError> {
        if record.reverts {
            return Ok(plan.has_changes() && (!review.approvals.is_empty() || only_restores(plan)));
        }
        if !record.is_from_branch() {
            return Ok(false);
        }
        // A plan with no changes only records its documents.
        let is_wanted = !plan.has_changes() || !review.approvals.is_empty();
        Ok(is_wanted || self.binding_of(record.workspace_id).await?.is_some_and(|(bound, _)| bound.binding.auto_apply))
    }

    async fn after_apply(&self, plan: &PlanRecord, apply: &ApplyRecord) -> Result<(), StoreError> {
        self.release_authors(plan, apply).await?;
        let workspace = self.store.workspace(apply.workspace_id).await?;
        self.store.post_message(workspace.id, &self.apply_message(apply)).await?;
        if plan.reverts && has_lost_a_race(apply) {
            self.store.mark_reverted(workspace.id, false).await?;
        }
        // What the apply has undone or adopted would otherwise be reported until the next scheduled check.
        let has_unmanaged = self.latest_check(&workspace).await?.is_some_and(|it| !it.report.unmanaged.is_empty());
        if self.store.has_open_findings(workspace.id).await? || (has_unmanaged && self.has_imports(plan).await?) {
            let idempotency_key = Some(format!("after apply {}", apply.id));
            let requester = Requester { actor: Actor::without_token("trueup", "after an apply"), idempotency_key };
            self.store.queue_drift_check(&workspace, CheckCause::Apply, &requester).await?;
        }
        self.note_applied_reads(plan, apply).await?;
        self.follow_state_of(workspace.id).await
    }

    async fn has_imports(&self, plan: &PlanRecord) -> Result<bool, StoreError> {
        let outcome = self.store.plan_outcome(plan.id).await?;
        Ok(outcome.plan().is_some_and(|plan| plan.changes.iter().any(|change| change.import_id.is_some())))
    }
}

/// Whether the apply wrote nothing, because the state or an object had changed since its plan.
fn has_lost_a_race(apply: &ApplyRecord) -> bool {
    apply.diagnostics.iter().any(|problem| matches!(problem.code, Code::PlanStale | Code::Overtaken))
}

/// Whether the plan deletes nothing, takes nothing over, and writes only to the drifted objects that it was made for.
fn only_restores(plan: &Plan) -> bool {
    let targets: HashSet<_> = plan.options.targets.iter().collect();
    let drifted: HashSet<_> = plan.drift.iter().map(|finding| &finding.slot).collect();
    plan.changes.iter().filter(|change| change.action != Action::Read).all(|change| {
        matches!(change.action, Action::Create | Action::Update)
            && change.data_loss.is_empty()
            && change.import_id.is_none()
            && drifted.contains(&change.slot)
            && targets.contains(&Selector::from(change.slot.address.clone()))
    })
}
