//! Plans and applies.

use super::common::{all, deposed, masked, outputs, strings};
use crate::api::types;
use crate::domain::{ApplyRecord, Event, EventKind, PlanOutcome, PlanRecord, StepOutline, StepStatus};
use crate::engine::{self, Action, StepIndex};
use crate::model::{Diagnostics, Str};
use crate::service::{ApplyView, PlanView};

impl From<PlanRecord> for types::PlanSummary {
    fn from(record: PlanRecord) -> Self {
        Self {
            id: record.id,
            from_branch: record.is_from_branch(),
            workspace: record.workspace.to_string(),
            status: record.status,
            mode: record.options.mode,
            has_changes: record.has_changes,
            base_serial: record.base_serial.map(|serial| serial.0),
            apply_id: record.apply_id,
            requested_by: record.requested_by,
            commit: record.provenance.commit,
            origin: record.provenance.origin,
            pull_request: record.provenance.pull_request,
            author: record.provenance.author,
            replaces: record.replaces,
            withheld_variables: record.withheld,
            created_at: record.created_at,
            finished_at: record.finished_at,
        }
    }
}

impl From<PlanView> for types::Plan {
    fn from(view: PlanView) -> Self {
        let plan = match view.outcome {
            Some(PlanOutcome::Ready(plan)) => *plan,
            Some(PlanOutcome::Failed(diagnostics)) => engine::Plan { diagnostics, ..engine::Plan::default() },
            None => engine::Plan::default(),
        };
        let (reads, changes) =
            plan.changes.iter().map(types::Change::from).partition(|change| change.action == Action::Read);
        let count = |action| plan.changes.iter().filter(|change| change.action == action).count();
        let step = |(index, step): (StepIndex, &engine::Step)| types::Step {
            index,
            address: step.subject.to_string(),
            operation: step.operation,
            after: step
                .after
                .iter()
                .map(|edge| types::Edge { step: edge.step, reason: plan.reason(step, *edge) })
                .collect(),
        };
        Self {
            review: super::reviews::review(view.record.id, view.review),
            summary: view.record.into(),
            counts: types::ChangeCounts {
                create: count(Action::Create),
                update: count(Action::Update),
                replace: count(Action::Replace),
                delete: count(Action::Delete),
                import: count(Action::Import),
                r#move: count(Action::Move),
                forget: count(Action::Forget),
            },
            changes,
            reads,
            steps: plan.steps.iter().enumerate().map(step).collect(),
            outputs: outputs(&plan.outputs, masked),
            drift: all(&plan.drift),
            deferred: all(&plan.deferred),
            modules: plan.modules.iter().map(|(source, releases)| (source.to_string(), strings(releases))).collect(),
            handovers: all(&plan.migrations),
            diagnostics: all(plan.diagnostics.iter()),
        }
    }
}

impl From<&engine::Change> for types::Change {
    fn from(change: &engine::Change) -> Self {
        let mask = |id: &Str| change.after.as_ref().map_or(id.to_string(), |desired| desired.attributes.redact(id));
        Self {
            address: change.slot.address.to_string(),
            r#type: change.slot.address.type_name().to_string(),
            action: change.action,
            served_by: change.served_by.to_string(),
            diff: all(&change.diff),
            reason: change.reason.clone(),
            data_loss: change.data_loss.clone(),
            import_id: change.import_id.as_ref().map(mask),
            previous_address: change.previous_address.as_ref().map(ToString::to_string),
            deposed: deposed(&change.slot),
            commands: all(&change.commands),
        }
    }
}

impl From<&engine::PlannedCommand> for types::Command {
    fn from(engine::PlannedCommand { at_destroy, continues_on_failure, arguments }: &engine::PlannedCommand) -> Self {
        let set = arguments.entries().iter().filter(|(_, value)| !value.is_null());
        let shown =
            set.map(|(name, value)| (name.to_string(), masked(&value.clone().sensitive_if(arguments.is_hidden()))));
        Self { at_destroy: *at_destroy, continues_on_failure: *continues_on_failure, arguments: shown.collect() }
    }
}

impl From<&engine::Migration> for types::Handover {
    fn from(engine::Migration { from, to, types }: &engine::Migration) -> Self {
        Self { from: from.to_string(), to: to.to_string(), types: types.iter().map(Str::to_string).collect() }
    }
}

impl From<&engine::Deferred> for types::Deferred {
    fn from(deferred: &engine::Deferred) -> Self {
        Self { address: deferred.block.to_string(), reason: deferred.reason.clone() }
    }
}

impl From<ApplyRecord> for types::ApplySummary {
    fn from(record: ApplyRecord) -> Self {
        Self {
            id: record.id,
            plan_id: record.plan_id,
            workspace: record.workspace.to_string(),
            status: record.status,
            requested_by: record.requested_by,
            cancelled_by: record.cancelled_by,
            commit: record.commit,
            serial: record.serial.map(|serial| serial.0),
            created_at: record.created_at,
            started_at: record.started_at,
            finished_at: record.finished_at,
        }
    }
}

impl From<ApplyView> for types::Apply {
    fn from(view: ApplyView) -> Self {
        let steps = view.steps.iter().enumerate();
        Self {
            steps: steps
                .map(|(index, step)| apply_step(index, &step.outline, step.status, &step.diagnostics))
                .collect(),
            outputs: outputs(&view.outputs, masked),
            diagnostics: all(view.record.diagnostics.iter()),
            summary: view.record.into(),
        }
    }
}

pub fn event(event: &Event, steps: &[StepOutline]) -> Option<types::ApplyEvent> {
    let at = event.at;
    Some(match &event.kind {
        EventKind::Apply(status) => types::ApplyEvent::Status { at, status: *status },
        EventKind::Step(index, status, problems) => {
            types::ApplyEvent::Step { at, step: apply_step(*index, steps.get(*index)?, *status, problems) }
        }
    })
}

fn apply_step(index: StepIndex, step: &StepOutline, status: StepStatus, problems: &Diagnostics) -> types::ApplyStep {
    let errors = problems.iter().filter(|problem| problem.is_error());
    let errors: Vec<String> = errors.map(|error| format!("{}. {}", error.summary, error.detail)).collect();
    let error = (!errors.is_empty()).then(|| errors.join("\n"));
    types::ApplyStep { index, address: step.subject.clone(), operation: step.operation, status, error }
}
