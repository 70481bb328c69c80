//! Plans again by itself: a plan that has gone stale, and a workspace that reads outputs which have changed.

use crate::domain::{
    Actor, ApplyRecord, ApplyStatus, DeliveryCause, DocumentsId, Head, NewPlan, Notice, Obstacle, PlanId, PlanRecord,
    Provenance, RefName, Requester, WorkspaceId,
};
use crate::engine::{PlanMode, PlanOptions};
use crate::model::Code;
use crate::service::access::authentication::hash;
use crate::service::handle::Service;
use crate::store::StoreError;

impl Service {
    /// Does what is due once the workspace has a new state. Each reader is planned after those that it depends on.
    pub(in crate::service) async fn follow_state_of(&self, workspace: WorkspaceId) -> Result<(), StoreError> {
        self.renew_plans(workspace).await?;
        for (reader, _) in self.store.readers(workspace).await? {
            self.renew_plans(reader).await?;
        }
        self.store.release_plans().await
    }

    /// Records whose outputs the workspace reads, now that these documents are its last applied ones.
    pub(super) async fn note_applied_reads(&self, plan: &PlanRecord, apply: &ApplyRecord) -> Result<(), StoreError> {
        let PlanOptions { mode, targets, excludes, revert, .. } = &plan.options;
        self.store.add_reads(plan).await?;
        if apply.status == ApplyStatus::Succeeded && targets.is_empty() && excludes.is_empty() && !revert {
            self.store.drop_other_reads(plan.workspace_id, (*mode != PlanMode::Destroy).then_some(plan.id)).await?;
        }
        Ok(())
    }

    /// While an apply runs, a new plan would be stale too, and that apply's end comes back here.
    pub(super) async fn renew_plans(&self, workspace: WorkspaceId) -> Result<(), StoreError> {
        if self.store.is_applying(workspace).await? {
            return Ok(());
        }
        let (moved, mut has_new_inputs) = (self.store.moved_sources(workspace).await?, false);
        for &(source, then, now) in &moved {
            has_new_inputs |= self.store.outputs(source, then).await? != self.store.outputs(source, now).await?;
        }
        match self.store.branch_head(workspace).await? {
            Some(head @ Head { plan_id: Some(plan), .. }) => {
                let last = self.store.existing_plan(plan).await?;
                // It may have read the outputs before or after they changed, which only its end tells.
                if !last.status.has_ended() {
                    return self.replace_stale_plans(workspace).await;
                }
                self.renew_head(&head, last, has_new_inputs).await?;
            }
            _ if has_new_inputs => self.plan_reader(workspace, format!("outputs {moved:?}")).await?,
            _ => {}
        }
        for (source, _, now) in moved {
            self.store.note_source_seen(workspace, source, now).await?;
        }
        self.replace_stale_plans(workspace).await
    }

    /// Replaces the plans from outside a repository that waited for a person.
    pub(super) async fn replace_stale_plans(&self, workspace: WorkspaceId) -> Result<(), StoreError> {
        for id in self.store.stale_waiting_plans(workspace).await? {
            let stale = self.store.existing_plan(id).await?;
            // A plan of the last applied documents must not undo what has been applied since.
            let documents = match stale.follows_outputs {
                true => self.store.workspace(workspace).await?.documents,
                false => Some(stale.documents),
            };
            if let Some(documents) = documents {
                let plan = NewPlan { replaces: Some(id), ..self.plan_like(&stale, documents).await? };
                let requester =
                    Requester { actor: actor_of(&stale), idempotency_key: Some(format!("in place of {id}")) };
                self.store.queue_plan(&plan, &requester).await?;
            }
        }
        Ok(())
    }

    /// Plans the branch's commit again where its plan is stale, has left a part deferred, or has read older outputs.
    async fn renew_head(&self, head: &Head, last: PlanRecord, has_new_inputs: bool) -> Result<(), StoreError> {
        let apply = match last.apply_id {
            Some(apply) => self.store.apply(apply).await?,
            None => None,
        };
        let is_unused =
            apply.as_ref().is_none_or(|apply| apply.diagnostics.iter().any(|it| it.code == Code::PlanStale));
        let is_due = match &apply {
            _ if has_new_inputs => true,
            None => matches!(self.review(&last).await?.obstacle, Some(Obstacle::Stale { .. })),
            Some(apply) if apply.status == ApplyStatus::Succeeded => self.may_resolve_deferred(last.id).await?,
            Some(_) => is_unused,
        };
        if !is_due {
            return Ok(());
        }
        let plan = NewPlan { replaces: is_unused.then_some(last.id), ..self.plan_like(&last, last.documents).await? };
        let actor = if has_new_inputs && !is_unused { outputs_actor() } else { actor_of(&last) };
        self.store.replan_head(head, plan, &Requester { actor, idempotency_key: None }).await
    }

    /// Whether an applied plan has deferred a part that another plan may reach. That is not so if it had no step, or if
    /// the plan before it had deferred the same.
    async fn may_resolve_deferred(&self, id: PlanId) -> Result<bool, StoreError> {
        let outcome = self.store.plan_outcome(id).await?;
        let Some(plan) = outcome.plan().filter(|plan| !plan.deferred.is_empty() && !plan.steps.is_empty()) else {
            return Ok(false);
        };
        let Some(earlier) = self.store.applied_before_at_same_commit(id).await? else { return Ok(true) };
        Ok(self.store.plan_outcome(earlier).await?.plan().is_none_or(|earlier| earlier.deferred != plan.deferred))
    }

    /// Plans a reader that has no plan of a branch. `occasion` makes it plan once for one change.
    async fn plan_reader(&self, id: WorkspaceId, occasion: String) -> Result<(), StoreError> {
        let workspace = self.store.workspace(id).await?;
        if let Some(stack) = self.store.stack(id).await? {
            let notice = Notice {
                stacks: vec![workspace.name],
                ..Notice::new(DeliveryCause::Outputs, RefName::Branch, "trueup")
            };
            return self
                .store
                .receive_delivery(stack.binding_id, &notice, Some(format!("{id} {occasion}").as_bytes()))
                .await
                .map(drop);
        }
        let Some(documents) = workspace.documents else { return Ok(()) };
        let documents = self.with_stored_variables(&workspace, self.store.documents(id, documents).await?).await?;
        let mut plan = self.new_plan(workspace, documents, PlanOptions::default(), Provenance::default()).await?;
        (plan.follows_outputs, plan.inputs.replays_upload) = (true, true);
        let idempotency_key = Some(hex::encode(hash(&occasion)));
        self.store.queue_plan(&plan, &Requester { actor: outputs_actor(), idempotency_key }).await.map(drop)
    }

    /// A plan with the options of an earlier one, and with the stored variables as they are now.
    async fn plan_like(&self, earlier: &PlanRecord, documents: DocumentsId) -> Result<NewPlan, StoreError> {
        let workspace = self.store.workspace(earlier.workspace_id).await?;
        let documents =
            self.with_stored_variables(&workspace, self.store.documents(workspace.id, documents).await?).await?;
        let mut plan = self.new_plan(workspace, documents, earlier.options.clone(), earlier.provenance.clone()).await?;
        (plan.follows_outputs, plan.inputs.replays_upload) = (earlier.follows_outputs, earlier.follows_outputs);
        Ok(plan)
    }
}

/// Whoever has asked for a plan may not approve the one that is made in its place either.
fn actor_of(plan: &PlanRecord) -> Actor {
    Actor { name: plan.requested_by.clone(), principal: plan.requester_id, token_id: None, request_id: None }
}

fn outputs_actor() -> Actor {
    Actor::without_token("trueup", DeliveryCause::Outputs)
}
