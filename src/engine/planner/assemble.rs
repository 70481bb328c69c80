//! The last phase: writes down what the others have returned as a saved plan.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::context::Context;
use super::draft::DraftChange;
use super::losses::Losses;
use super::moves::MovedFrom;
use super::prior::Prior;
use super::side_effects::SideEffects;
use super::walk::WalkNotes;
use crate::engine::backend::forget_volatile;
use crate::engine::compare;
use crate::engine::order::{Order, bundled};
use crate::engine::plan::{Action, Change, Deferred, Migration, Operation, Plan, PlannedProvider, Revert, Step};
use crate::engine::refresh::StoredObject;
use crate::model::{
    Code, Diagnostic, Diagnostics, InstanceAddress, ManagedObject, ProviderAddress, Slot, State, StateEdit, Str,
    UniqueKey, Value,
};

/// What is to happen to each object.
pub(super) struct Decided {
    pub prior: Prior,
    /// There is one for each object in scope, changed or not.
    pub drafts: Vec<DraftChange>,
    pub forgotten: Vec<StoredObject>,
    pub outputs: BTreeMap<Str, Value>,
    pub notes: WalkNotes,
    pub revert: Revert,
}

/// What ordering and checking the drafts has given. Drafts are named by their positions.
pub(super) struct Checked {
    pub order: Order,
    pub taken: BTreeSet<InstanceAddress>,
    pub losses: Losses,
    pub side_effects: HashMap<usize, SideEffects>,
}

pub(super) fn assemble(
    context: &Context,
    Decided { mut prior, mut drafts, forgotten, outputs, mut notes, revert }: Decided,
    Checked { order, taken, losses, side_effects }: Checked,
    mut moved_from: MovedFrom,
    mut diagnostics: Diagnostics,
) -> Result<Plan, Diagnostics> {
    if order.steps.is_empty()
        && let Some(deferred) = notes.deferred.values().next()
    {
        diagnostics.push(never_planned(context, deferred));
        return Err(diagnostics);
    }
    let mut steps = steps_of(order, &mut drafts);
    let slots: Vec<Slot> = drafts.iter().map(|draft| draft.slot.clone()).collect();
    let mut changes = changes_of(drafts, losses, side_effects, &mut moved_from, &prior.state);
    changes.extend(changes_in_state_only(forgotten, moved_from, &prior.state));
    changes.sort_by(|a, b| a.slot.cmp(&b.slot));
    for step in &mut steps {
        step.change = step.change.and_then(|at| changes.binary_search_by(|change| change.slot.cmp(&slots[at])).ok());
        // A replacement's later step comes last here, so it creates first if that step is its delete.
        if let Some(change) = step.change.map(|at| &mut changes[at]) {
            change.creates_first = change.action == Action::Replace && step.operation == Operation::Delete;
        }
    }

    let providers = planned_providers(context, &mut prior, &mut diagnostics);
    store_providers(&mut prior.state, &providers, &changes);
    let (mut drift, mut migrations, mut settled) = (Vec::new(), Vec::new(), Vec::new());
    for provider in prior.providers() {
        drift.append(&mut provider.drift);
        migrations.append(&mut provider.migrations);
        settled.append(&mut provider.settled);
    }
    drift.sort_by(|a, b| a.slot.cmp(&b.slot));
    settled.sort();
    let prior_outputs = prior_outputs(&context.input.state.outputs, &outputs, &mut notes.new_settings);
    Ok(Plan {
        base_serial: prior.state.serial,
        options: context.input.options.clone(),
        bookkeeping: edits_between(context.input.state, &prior.state),
        changes,
        steps: bundled(steps),
        outputs,
        prior_outputs,
        new_settings: notes.new_settings,
        migrations: Migration::merged(migrations),
        drift,
        deferred: notes.deferred.into_values().collect(),
        diagnostics,
        data: notes.data,
        providers,
        plugins: context.backends.pinned(),
        withheld: notes.withheld,
        taken,
        in_doubt: notes.in_doubt,
        settled,
        triggers: notes.triggers,
        revert,
        modules: BTreeMap::new(),
        planned_at: context.planned_at.clone(),
    })
}

fn never_planned(context: &Context, Deferred { block, reason }: &Deferred) -> Diagnostic {
    let detail = format!("It is deferred because {reason}, and the plan has nothing to apply that would change that.");
    let place = context.configuration.resource(block).map(|resource| resource.place.clone());
    Diagnostic::error(Code::NotYetKnown, format!("{block} can never be planned"), detail).at(place)
}

/// Each step's `change` is still the position of its draft. A draft that has to detach becomes an update.
fn steps_of(order: Order, drafts: &mut [DraftChange]) -> Vec<Step> {
    let mut detached: BTreeMap<usize, Value> = BTreeMap::new();
    for (&at, keys) in &order.detached {
        detached.extend(drafts[at].detach(keys).map(|attributes| (at, attributes)));
    }
    let steps = order.steps.into_iter().map(|ordered| {
        let (subject, operation, member) = (ordered.node.subject, ordered.node.operation, ordered.node.member);
        let mut step =
            Step { subject, operation, change: None, after: ordered.after, bundle: None, kept: None, detached: None };
        match operation {
            Operation::Wait => {}
            Operation::Check => {
                let kept = member.map(|at| &drafts[at]).filter(|draft| draft.may_need_restoring);
                step.kept = kept.map(|draft| Box::new(draft.clone().into_change(Action::Update)));
            }
            Operation::Detach => (step.change, step.detached) = (member, member.and_then(|at| detached.remove(&at))),
            _ => step.change = member,
        }
        step
    });
    steps.collect()
}

/// Takes out of `moved_from` the moves that these changes show.
fn changes_of(
    drafts: Vec<DraftChange>,
    mut losses: Losses,
    mut side_effects: HashMap<usize, SideEffects>,
    moved_from: &mut MovedFrom,
    state: &State,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for (at, draft) in drafts.into_iter().enumerate() {
        let address = &draft.slot.address;
        let previous_address = if draft.slot.deposed.is_none() { moved_from.remove(address) } else { None };
        let action = match draft.action {
            Some(action) => action,
            None if draft.import_id.is_some() => Action::Import,
            None if previous_address.is_some() && draft.live.is_some() => Action::Move,
            None => continue,
        };
        let deposes = (action == Action::Replace).then(|| state.next_deposed_key(address));
        let mut change = Change { previous_address, deposes, ..draft.into_change(action) };
        change.data_loss.extend(losses.remove(&at).into_iter().flatten());
        if let Some(SideEffects { all, data_loss }) = side_effects.remove(&at) {
            change.data_loss.extend(data_loss);
            change.side_effects = Some(all);
        }
        changes.push(change);
    }
    changes
}

/// Moves hold for the whole state, so those outside the plan's scope are shown too.
fn changes_in_state_only(forgotten: Vec<StoredObject>, mut moved_from: MovedFrom, state: &State) -> Vec<Change> {
    let change = |slot, action, record: &ManagedObject, previous_address| Change {
        before: Some(record.object.clone()),
        previous_address,
        ..Change::new(slot, action, record.provider.clone(), record.served_by.clone())
    };
    let mut changes = Vec::new();
    for (slot, record) in forgotten {
        let previous_address = moved_from.remove(&slot.address);
        changes.push(change(slot, Action::Forget, &record, previous_address));
    }
    for (address, previous) in moved_from {
        if let Some(record) = state.current(&address) {
            changes.push(change(Slot::current(address), Action::Move, record, Some(previous)));
        }
    }
    changes
}

/// This also collects what the providers have warned of.
fn planned_providers(
    context: &Context,
    prior: &mut Prior,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<ProviderAddress, PlannedProvider> {
    let mut providers = BTreeMap::new();
    for client in prior.providers().map(|provider| &provider.client) {
        let first = || PlannedProvider { record: client.record.clone(), endpoints: BTreeMap::new() };
        let planned = providers.entry(client.key.provider.clone()).or_insert_with(first);
        Arc::make_mut(&mut planned.record).files.extend(client.record.files.clone());
        planned.endpoints.insert(client.key.kind, client.endpoint.clone());
        let place = context.configuration.provider(&client.key.provider).and_then(|provider| provider.place.clone());
        diagnostics.extend(client.take_warnings().into_iter().map(|warning| warning.at(place.clone())));
    }
    providers
}

/// An output that has just become sensitive is hidden in its old value too, and counts among the `new_settings`.
fn prior_outputs(
    stored: &BTreeMap<Str, Value>,
    planned: &BTreeMap<Str, Value>,
    new_settings: &mut Vec<String>,
) -> BTreeMap<Str, Value> {
    let mut outputs = stored.clone();
    for (name, prior) in &mut outputs {
        let Some(planned) = planned.get(name) else { continue };
        if prior == planned && prior.mark() != planned.mark() {
            new_settings.push(format!("output.{name}"));
        }
        *prior = prior.clone().marked(planned.mark());
    }
    outputs
}

impl DraftChange {
    /// Makes this an update that first lets go of `keys`, and gives the attributes in between.
    fn detach(&mut self, keys: &[UniqueKey]) -> Option<Value> {
        let (live, desired) = (self.live.as_ref()?, self.desired.as_mut()?);
        let detached = keys.iter().try_fold(live.attributes.clone(), |rest, key| (self.schema.detach)(&rest, key))?;
        if self.action.replace(Action::Update).is_none() {
            self.diff = compare::diff(Some(&self.schema.block), &detached, &desired.attributes);
            desired.attributes = forget_volatile(&self.schema.block, &desired.attributes);
        }
        let names: Vec<String> = keys.iter().map(|key| live.attributes.redact(&key.to_string())).collect();
        self.reason = Some(format!("it lets go of {} while that is replaced", names.join(", ")));
        Some(forget_volatile(&self.schema.block, &detached))
    }
}

/// Stores the settings of each provider that has objects, or is about to.
fn store_providers(state: &mut State, planned: &BTreeMap<ProviderAddress, PlannedProvider>, changes: &[Change]) {
    let managed = changes.iter().filter(|change| change.action != Action::Read).map(|change| &change.provider);
    let in_use: BTreeSet<&ProviderAddress> =
        state.objects.values().map(|record| &record.provider).chain(managed).collect();
    let in_use = planned.iter().filter(|(address, _)| in_use.contains(address));
    let records: Vec<_> = in_use.map(|(address, provider)| (address.clone(), provider.record.clone())).collect();
    state.providers.extend(records);
}

/// An object that the plan did not touch is still the very same record.
fn edits_between(old: &State, new: &State) -> Vec<StateEdit> {
    let removed = old.objects.keys().filter(|slot| !new.objects.contains_key(slot)).cloned().map(StateEdit::Remove);
    let put = (new.objects.iter())
        .filter(|(slot, record)| old.objects.get(slot).is_none_or(|stored| !Arc::ptr_eq(stored, record)))
        .map(|(slot, record)| StateEdit::Put(slot.clone(), record.clone()));
    let providers = (old.providers != new.providers).then(|| StateEdit::Providers(new.providers.clone()));
    removed.chain(put).chain(providers).collect()
}
