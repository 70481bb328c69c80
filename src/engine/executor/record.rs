//! Turns the result of a write into edits of the state.

use std::sync::Arc;

use super::active::{ActiveChange, lock};
use super::execution::Execution;
use crate::engine::compare::{describe, hand_edits, take_paths};
use crate::engine::journal::Intent;
use crate::engine::plan::Operation;
use crate::lang::Documents;
use crate::model::{
    Applied, Code, Diagnostic, Diagnostics, InstanceAddress, ManagedObject, Object, Slot, State, StateEdit,
};

impl Execution<'_> {
    /// The state follows what is really there, even where that is not what was planned.
    pub(super) fn accept(
        &self,
        active: &ActiveChange,
        intent: &Intent,
        written: Option<Object>,
    ) -> (Vec<StateEdit>, Diagnostics) {
        let change = active.change;
        let (Some(object), Some(desired)) = (written, &intent.desired) else {
            let deposed = change.deposes.map(|key| Slot { address: intent.address.clone(), deposed: Some(key) });
            let slot = deposed.filter(|slot| lock(&self.state).objects.contains_key(slot));
            return (vec![StateEdit::Remove(slot.unwrap_or_else(|| change.slot.clone()))], Diagnostics::default());
        };
        let actual = take_paths(&active.schema.block, &object.attributes, &desired.attributes, &desired.ignored);
        let departures = active.departures(&desired.attributes, &actual);
        let mut problems = Diagnostics::default();
        if let Some(first) = departures.first() {
            let detail = format!("From what was planned to what is there:{}", describe(&departures));
            let problem = Diagnostic::error(Code::NotConverged, "The system did not keep what was written", detail);
            let problem = self.locate(active, problem, Some(&first.path));
            problems.push(if active.schema.plan_precision.is_approximate() { problem.into_warning() } else { problem });
        }
        if !problems.has_errors() && intent.operation != Operation::Detach {
            problems.extend(self.evaluator.publish(&intent.address, object.attributes.clone()));
        }
        (self.record(active, intent, object, false), problems)
    }

    /// The edits that put `object` at its address. An object that it supersedes stays recorded.
    pub(super) fn record(
        &self,
        active: &ActiveChange,
        intent: &Intent,
        object: Object,
        tainted: bool,
    ) -> Vec<StateEdit> {
        let (Some(desired), client) = (&intent.desired, &active.client) else { return Vec::new() };
        let slot = &active.change.slot;
        if intent.operation == Operation::Detach {
            lock(&active.status).live = Some(object.clone());
        }
        let stored = lock(&self.state).objects.get(slot).cloned();
        let is_create = intent.operation == Operation::Create;
        let superseded = if is_create { active.change.deposes.zip(stored.clone()) } else { None };
        let depose = superseded.map(|(key, old)| StateEdit::Put(Slot { deposed: Some(key), ..slot.clone() }, old));
        let earlier = if is_create { None } else { stored.as_deref() };
        let Documents { files, root, .. } = self.documents;
        let applied = Applied::new(&active.schema.block, &desired.arguments, files, root);
        if is_create {
            self.owners.add(&active.schema, slot, &object);
        }
        let hand_edits = (earlier.zip(active.change.before.as_ref()))
            .map_or_else(Vec::new, |(earlier, seen)| hand_edits(&active.schema.block, earlier, seen, &desired.ignored));
        let record = ManagedObject { tainted, applied, hand_edits, ..client.record_of(object, desired, earlier) };
        depose.into_iter().chain([StateEdit::Put(slot.clone(), Arc::new(record))]).collect()
    }

    /// Marks the replacements that a write to `address` triggers. Its change shows in no later plan, so the
    /// marks are committed with it.
    pub(super) fn owed_replacements(&self, address: &InstanceAddress, state: &State) -> Vec<StateEdit> {
        let mark = |owing: &InstanceAddress| {
            let record = state.current(owing).filter(|record| !record.owes_replacement)?;
            let record = ManagedObject { owes_replacement: true, ..ManagedObject::clone(record) };
            Some(StateEdit::Put(Slot::current(owing.clone()), Arc::new(record)))
        };
        self.plan.triggers.get(address).into_iter().flatten().filter_map(mark).collect()
    }
}
