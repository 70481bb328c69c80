//! Asking for applies, following them and cancelling them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::domain::{
    ApplyId, ApplyRecord, ApplyStatus, ErrorCode, Event, EventKind, JobInputs, JobSettings, Listing, Obstacle, PlanId,
    PlanRecord, PlanStatus, Requester, Role, StepOutline, StepStatus, Window, WorkspaceName,
};
use crate::lang::Variables;
use crate::model::{Code, Diagnostic, Diagnostics, Quoted, Str, Value};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::plans::view::{not_ready, refusal};
use crate::store::{Admission, StoreError, Topic, Watch};

const MAX_EVENTS_AT_ONCE: i64 = 2000;

#[derive(Default)]
pub struct ApplyParams {
    /// Values for the ephemeral variables that the plan was given.
    pub variables: Variables,
    pub settings: JobSettings,
}

pub struct ApplyView {
    pub record: ApplyRecord,
    pub steps: Vec<StepView>,
    /// They are empty until the apply has ended.
    pub outputs: BTreeMap<Str, Value>,
}

pub struct StepView {
    pub outline: StepOutline,
    pub status: StepStatus,
    pub diagnostics: Diagnostics,
}

/// An apply's events, as they happen.
pub struct EventFeed {
    service: Service,
    caller: Caller,
    apply: ApplyId,
    watch: Watch,
    after: i64,
    ended: bool,
    /// The plan's steps, which events refer to.
    pub steps: Vec<StepOutline>,
}

impl Service {
    pub async fn submit_apply(
        &self,
        caller: &Caller,
        key: Option<String>,
        plan: PlanId,
        params: ApplyParams,
    ) -> Result<ApplyId> {
        let plan = self.plan_for(caller, plan, Role::Applier).await?;
        if plan.status != PlanStatus::Ready {
            return Err(not_ready(&plan));
        }
        let ephemeral = self.ephemeral_values(&plan, params.variables).await?;
        let inputs = JobInputs { ephemeral, ..JobInputs::default() }.with(params.settings);
        match self.admit(&plan, &caller.requesting(key), &inputs).await? {
            Admission::Queued(id) => Ok(id),
            Admission::Refused(obstacle) => Err(refusal(plan.id, obstacle)),
        }
    }

    /// Those of the request's values that the apply needs, which must be all. A shell's other `TF_VAR_*` are left out.
    async fn ephemeral_values(&self, plan: &PlanRecord, given: Variables) -> Result<Variables> {
        let withheld: BTreeSet<Str> = plan.withheld.iter().map(Str::from).collect();
        let repeated = Vec::from_iter(given.given.iter().filter(|(name, _)| !withheld.contains(*name)));
        if !repeated.is_empty() {
            let kept = self.store.documents(plan.workspace_id, plan.documents).await?.variables.given;
            if let Some((name, _)) =
                repeated.into_iter().find(|(name, value)| !kept.get(*name).is_some_and(|it| it.is_like(value)))
            {
                let detail = format!(
                    "{} is no ephemeral variable, and the plan was not given this value. Make a new plan.",
                    Quoted(name)
                );
                return Err(Error::invalid(ErrorCode::InvalidVariable, detail));
            }
        }
        let mut values = Variables::default();
        if withheld.is_empty() {
            return Ok(values);
        }
        values.supply(&withheld, given);
        let stored = self.stored_variables(&self.store.workspace(plan.workspace_id).await?).await?;
        let all = Variables { stored, withheld, ..values.clone() };
        let missing = Vec::from_iter(all.missing().map(|name| format!("var.{name}")));
        if missing.is_empty() {
            return Ok(values);
        }
        let detail = format!(
            "No plan keeps the value of an ephemeral variable, so the apply needs it again: {}. Give it with --var, \
             --var-file or TF_VAR_, or in the request's `variables`.",
            missing.join(", ")
        );
        Err(Error::invalid(ErrorCode::MissingVariable, detail))
    }

    /// Queues the apply of a ready plan, whoever asks, unless something stands in its way.
    pub(in crate::service) async fn admit(
        &self,
        plan: &PlanRecord,
        requester: &Requester,
        inputs: &JobInputs,
    ) -> Result<Admission, StoreError> {
        loop {
            match self.store.queue_apply(plan, requester, inputs).await? {
                Admission::Queued(id) => {
                    tracing::info!(apply = %id, workspace = %plan.workspace, "queued an apply");
                    return Ok(Admission::Queued(id));
                }
                Admission::Refused(Obstacle::PoliciesChanged { revision }) => {
                    self.evaluate_policies(plan, revision).await?
                }
                refused => return Ok(refused),
            }
        }
    }

    pub async fn apply(&self, caller: &Caller, id: ApplyId, wait: Duration) -> Result<ApplyView> {
        let record = self
            .await_end(caller, id, wait, || self.apply_for(caller, id, Role::Viewer), |apply| apply.status.has_ended())
            .await?;
        let ended = record.status.has_ended();
        let untouched = if ended { StepStatus::Skipped } else { StepStatus::Pending };
        let outline = self.store.plan_outline(record.plan_id).await?;
        let view = |outline| StepView { outline, status: untouched, diagnostics: Diagnostics::default() };
        let mut steps: Vec<_> = outline.into_iter().map(view).collect();
        for event in self.store.events(id, 1..=record.last_event).await? {
            if let EventKind::Step(index, status, diagnostics) = event.kind
                && let Some(step) = steps.get_mut(index)
            {
                (step.status, step.diagnostics) = match status {
                    StepStatus::Running if ended => (StepStatus::Failed, interrupted().into()),
                    _ => (status, diagnostics),
                };
            }
        }
        let outputs = match record.serial {
            Some(serial) => self.store.outputs(record.workspace_id, serial).await?,
            None => BTreeMap::new(),
        };
        Ok(ApplyView { record, steps, outputs })
    }

    pub async fn applies(
        &self,
        caller: &Caller,
        workspace: Option<&WorkspaceName>,
        window: Window,
    ) -> Result<Listing<ApplyRecord>> {
        Ok(self.store.applies(&self.list_scope(caller, workspace).await?, window).await?)
    }

    /// Calls in flight finish and are recorded; no more are started. Asking again asks the calls in flight to stop.
    pub async fn cancel_apply(&self, caller: &Caller, id: ApplyId) -> Result<()> {
        let apply = self.apply_for(caller, id, Role::Applier).await?;
        if matches!(apply.status, ApplyStatus::Succeeded | ApplyStatus::Failed) {
            return Err(Error::conflict(ErrorCode::ApplyEnded, format!("Apply {id} has already ended.")));
        }
        Ok(self.store.cancel_apply(&apply, &caller.actor).await?)
    }

    /// The events after the one numbered `after`.
    pub async fn follow_apply(&self, caller: &Caller, id: ApplyId, after: i64) -> Result<EventFeed> {
        let watch = self.store.watch(Topic::Events(id));
        let record = self.apply_for(caller, id, Role::Viewer).await?;
        let after = after.min(record.last_event);
        let ended = record.status.has_ended() && after == record.last_event;
        let steps = self.store.plan_outline(record.plan_id).await?;
        Ok(EventFeed { service: self.clone(), caller: caller.clone(), apply: id, watch, after, ended, steps })
    }

    /// An apply in whose workspace the caller has `role`.
    pub(in crate::service) async fn apply_for(&self, caller: &Caller, id: ApplyId, role: Role) -> Result<ApplyRecord> {
        caller.require_somewhere(role)?;
        let apply = self.store.apply(id).await?.filter(|apply| caller.has_role_in(&apply.workspace, Role::Viewer));
        let apply =
            apply.ok_or_else(|| Error::not_found(ErrorCode::ApplyNotFound, format!("There is no apply {id}.")))?;
        caller.require_in(&apply.workspace, role).map(|()| apply)
    }
}

impl EventFeed {
    /// Waits for the next events. There are none after the apply's last, once this server shuts down, or once
    /// the token has ended.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>> {
        while !self.ended && !self.service.shutdown.is_cancelled() {
            let events =
                self.service.store.events(self.apply, self.after + 1..=self.after + MAX_EVENTS_AT_ONCE).await?;
            // The token is checked after the read, so that no event from after a revocation gets out.
            match self.service.require_still_valid(&self.caller).await {
                Err(Error::Refused(_)) => break,
                other => other?,
            }
            if let Some(last) = events.last() {
                self.after = last.sequence;
                self.ended = matches!(last.kind, EventKind::Apply(status) if status.has_ended());
                return Ok(Some(events));
            }
            self.service.shutdown.run_until_cancelled(self.watch.signalled()).await;
        }
        Ok(None)
    }
}

fn interrupted() -> Diagnostic {
    let detail = "Its write may have been made. The next plan looks the object up, and records what it finds.";
    Diagnostic::error(Code::OutcomeUnknown, "The apply ended before this step did", detail)
}
