//! Orders the plan's items, and writes them down as a saved plan.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::survey::Reach;
use super::{Item, Planner};
use crate::engine::bundles::bundled;
use crate::engine::order::{Footprint, Member, Order, Refusal, Replacement, order};
use crate::engine::propose::forget_volatile;
use crate::engine::{Action, Change, Operation, Plan, PlannedProvider, Step, compare};
use crate::model::{
    Code, Dependency, DeposedKey, Diagnostic, Diagnostics, Diff, InstanceAddress, ManagedObject, Mode, ProviderAddress,
    ResourceAddress, ResourceSchema, Slot, State, StateEdit, Str, UniqueKey, Value,
};

impl Planner<'_> {
    /// The members are the items, by position, and then the stored objects that are out of scope.
    pub(super) fn order(&self) -> Result<Order, Diagnostic> {
        if self.items.iter().all(|item| item.action.is_none()) {
            return Ok(Order { steps: Vec::new(), detached: BTreeMap::new() });
        }
        let planned: HashSet<&Slot> = self.items.iter().map(|item| &item.slot).collect();
        let bystanders = self.state.objects.iter().filter(|(slot, _)| !planned.contains(slot));
        let losing: HashSet<_> =
            self.items.iter().filter(|it| it.deletes()).map(|it| it.slot.address.block()).collect();
        let releases = !losing.is_empty() || self.items.iter().any(|item| item.action == Some(Action::Update));
        let members: Vec<Member> = (self.items.iter())
            .map(|item| Member {
                awaits: self.awaited_deletes(item, &losing),
                evidence: releases.then(|| item.evidence()).flatten(),
                ..member(item, self.is_deleted_late(item))
            })
            .chain(bystanders.filter_map(|(slot, record)| self.bystander(slot, record)))
            .collect();
        let can_detach = |at: usize, key: &_| {
            let item = self.items.get(at);
            item.and_then(|item| (item.schema.detach)(&item.live.as_ref()?.attributes, key)).is_some()
        };
        order(&members, can_detach).map_err(|refusal| self.explain(refusal, &members))
    }

    /// The groups in the item's `depends_on` that are among the `losing` blocks.
    fn awaited_deletes(&self, item: &Item, losing: &HashSet<ResourceAddress>) -> Vec<Dependency> {
        let address = &item.slot.address;
        let is_asked = !losing.is_empty() && item.desired.is_some();
        let declared = is_asked.then(|| self.configuration.resource(&address.block())).flatten();
        let blocks = declared.into_iter().flat_map(|resource| &resource.depends_on).filter(|it| losing.contains(it));
        blocks
            .map(|it| Dependency::Group { block: it.clone(), within: address.module.leading_to(&it.module) })
            .collect()
    }

    /// Whether `create_before_destroy` holds for it: as its block says now or, once that is gone, as it was applied.
    fn is_deleted_late(&self, item: &Item) -> bool {
        let was_applied_so = || item.record.as_ref().is_some_and(|record| record.create_before_destroy);
        match &item.desired {
            Some(desired) => desired.create_before_destroy,
            None if item.slot.deposed.is_some() => true,
            None if item.place.is_some() => self.creating_first.contains(&item.slot.address.block()),
            None => was_applied_so(),
        }
    }

    /// An object that the plan leaves alone can still hold on to what the plan would delete.
    fn bystander<'m>(&self, slot: &'m Slot, record: &'m ManagedObject) -> Option<Member<'m>> {
        let schema = self.lineup.serving(&record.provider, &slot.address.resource)?;
        let held = || Footprint { references: (schema.references)(&record.object.attributes), ..Footprint::default() };
        Some(Member {
            slot,
            endpoint: record.endpoint.as_ref()?,
            put: Some(Operation::Wait),
            delete: None,
            before: Footprint { dependencies: Some(&record.dependencies), ..held() },
            after: held(),
            replacement: Replacement::Free,
            follows: &[],
            awaits: Vec::new(),
            evidence: None,
        })
    }

    fn explain(&self, refusal: Refusal, members: &[Member]) -> Diagnostic {
        let (culprit, problem) = match refusal {
            Refusal::Cycle { member, reasons } => {
                let detail = format!(
                    "Each of these waits for the next:\n  {}\nUse two applies: first give one of the objects a \
                     temporary name, or take out one of the references.",
                    reasons.join("\n  ")
                );
                (member, Diagnostic::error(Code::Unorderable, "No order of steps is safe", detail))
            }
            Refusal::InUse { user, target, path } => {
                let (user_slot, target_slot) = (members[user].slot, members[target].slot);
                let summary = format!("{target_slot} cannot be deleted while it is in use");
                let detail = format!(
                    "{user_slot} stays, and needs it for {path}. Remove or replace that object in the same plan, or \
                     point it elsewhere first."
                );
                (Some(user), Diagnostic::error(Code::InUse, summary, detail))
            }
        };
        match culprit.map(|at| members[at].slot) {
            Some(slot) => problem.about(slot).at(self.place_of(&slot.address)),
            None => problem,
        }
    }

    pub(super) fn assemble(
        mut self,
        order: Order,
        outputs: BTreeMap<Str, Value>,
        taken: BTreeSet<InstanceAddress>,
    ) -> Result<Plan, Diagnostics> {
        if let Some(deferred) = self.deferred.values().next().filter(|_| order.steps.is_empty()) {
            let detail = format!(
                "It is deferred because {}, and the plan has nothing to apply that would change that.",
                deferred.reason
            );
            let problem =
                Diagnostic::error(Code::NotYetKnown, format!("{} can never be planned", deferred.block), detail);
            self.diagnostics
                .push(problem.at(self.configuration.resource(&deferred.block).map(|block| block.place.clone())));
            return Err(self.diagnostics);
        }
        let mut detached: BTreeMap<usize, Value> = BTreeMap::new();
        for (&at, keys) in &order.detached {
            detached.extend(self.items[at].detach(keys).map(|attributes| (at, attributes)));
        }
        let slots: Vec<Slot> = self.items.iter().map(|item| item.slot.clone()).collect();
        let at_risk = self.items.iter().enumerate().filter(|(_, item)| item.may_be_taken_along);
        let mut kept: BTreeMap<usize, Box<Change>> =
            at_risk.map(|(at, item)| (at, item.as_restored().into())).collect();
        let providers = self.planned_providers();
        let mut changes = self.changes();
        let steps = order.steps.into_iter().map(|step| {
            let member =
                step.node.member.filter(|_| !matches!(step.node.operation, Operation::Wait | Operation::Check));
            Step {
                subject: step.node.subject,
                operation: step.node.operation,
                change: member.and_then(|at| changes.binary_search_by(|change| change.slot.cmp(&slots[at])).ok()),
                after: step.after,
                bundle: None,
                kept: match step.node.operation {
                    Operation::Check => step.node.member.and_then(|at| kept.remove(&at)),
                    _ => None,
                },
                detached: member
                    .filter(|_| step.node.operation == Operation::Detach)
                    .and_then(|at| detached.remove(&at)),
            }
        });
        let steps = bundled(steps.collect());
        // The later half of each replacement has the last word.
        for (at, operation) in steps.iter().filter_map(|step| Some((step.change?, step.operation))) {
            changes[at].creates_first = changes[at].action == Action::Replace && operation == Operation::Delete;
        }
        let prior_outputs = self.prior_outputs(&outputs);

        keep_providers(&mut self.state, &providers, &changes);
        self.survey.drift.sort_by(|a, b| a.slot.cmp(&b.slot));
        Ok(Plan {
            base_serial: self.state.serial,
            options: self.input.options.clone(),
            bookkeeping: edits_between(self.input.state, &self.state),
            changes,
            steps,
            outputs,
            prior_outputs,
            new_settings: self.new_settings,
            handovers: self.survey.handovers,
            drift: self.survey.drift,
            deferred: self.deferred.into_values().collect(),
            diagnostics: self.diagnostics,
            data: self.data,
            providers,
            plugins: self.lineup.pinned(),
            withheld: self.withheld,
            taken,
            settled: self.survey.settled,
            triggers: self.triggers,
            revert: self.revert,
            planned_at: self.planned_at,
        })
    }

    /// Also takes in what the providers have warned of.
    fn planned_providers(&mut self) -> BTreeMap<ProviderAddress, PlannedProvider> {
        let mut providers = BTreeMap::new();
        for reach in self.survey.routes.values() {
            let Reach::Linked(link) = reach else { continue };
            let first = || PlannedProvider { record: link.record.clone(), endpoints: BTreeMap::new() };
            let planned = providers.entry(link.route.provider.clone()).or_insert_with(first);
            Arc::make_mut(&mut planned.record).files.extend(link.record.files.clone());
            planned.endpoints.insert(link.route.tier, link.endpoint.clone());
            let place = self.configuration.provider(&link.route.provider).and_then(|provider| provider.place.clone());
            self.diagnostics.extend(link.take_warnings().into_iter().map(|warning| warning.at(place.clone())));
        }
        providers
    }

    /// What has just become sensitive is not shown as it was either.
    fn prior_outputs(&mut self, planned: &BTreeMap<Str, Value>) -> BTreeMap<Str, Value> {
        let mut outputs = self.input.state.outputs.clone();
        for (name, (prior, planned)) in
            outputs.iter_mut().filter_map(|(name, prior)| Some((name, (prior, planned.get(name)?))))
        {
            if prior == planned && prior.mark() != planned.mark() {
                self.new_settings.push(format!("output.{name}"));
            }
            *prior = prior.clone().marked(planned.mark());
        }
        outputs
    }

    fn changes(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        for item in std::mem::take(&mut self.items) {
            let address = &item.slot.address;
            let previous_address = item.slot.deposed.is_none().then(|| self.moved_from.remove(address)).flatten();
            let action = item.action.or(item.import_id.as_ref().map(|_| Action::Import));
            let Some(action) = action.or(previous_address.as_ref().and(item.live.as_ref()).map(|_| Action::Move))
            else {
                continue;
            };
            let deposes = (action == Action::Replace).then(|| self.state.next_deposed_key(address));
            changes.push(item.into_change(action, previous_address, deposes));
        }
        for (slot, record) in std::mem::take(&mut self.forgotten) {
            let previous_address = self.moved_from.remove(&slot.address);
            changes.push(in_state_only(slot, Action::Forget, &record, previous_address));
        }
        // Moves hold for the whole state, so those outside the plan's scope are shown too.
        for (address, previous) in std::mem::take(&mut self.moved_from) {
            if let Some(record) = self.state.current(&address) {
                changes.push(in_state_only(Slot::current(address), Action::Move, record, Some(previous)));
            }
        }
        changes.sort_by(|a, b| a.slot.cmp(&b.slot));
        changes
    }
}

impl Item {
    pub(super) fn into_change(
        self,
        action: Action,
        previous_address: Option<InstanceAddress>,
        deposes: Option<DeposedKey>,
    ) -> Change {
        Change {
            creates_first: false,
            deposes,
            slot: self.slot,
            action,
            provider: self.link.route.provider.clone(),
            served_by: self.link.served_by.clone(),
            before: self.live,
            after: self.desired,
            diff: self.diff,
            reason: self.reason,
            data_loss: self.data_loss,
            side_effects: self.side_effects,
            import_id: self.import_id,
            previous_address,
        }
    }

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

fn member(item: &Item, is_deleted_late: bool) -> Member<'_> {
    let is_managed = item.slot.address.resource.mode == Mode::Managed;
    let live = item.live.as_ref().map(|live| &live.attributes);
    let is_gone = item.desired.is_none() && live.is_none();
    let stored = item.record.as_ref().filter(|_| live.is_some() || is_gone);
    let desired = item.desired.as_ref();
    Member {
        slot: &item.slot,
        endpoint: &item.link.endpoint,
        put: desired.map(|_| match item.action {
            Some(Action::Create | Action::Replace) => Operation::Create,
            Some(Action::Update) => Operation::Update,
            Some(Action::Read) => Operation::Read,
            _ if item.needs_check || item.may_be_taken_along => Operation::Check,
            _ => Operation::Wait,
        }),
        delete: if item.deletes() { Some(Operation::Delete) } else { is_gone.then_some(Operation::Wait) },
        before: footprint(&item.schema, stored.map(|record| &record.dependencies), live),
        after: footprint(
            &item.schema,
            desired.map(|desired| &desired.dependencies),
            desired.filter(|_| is_managed).map(|desired| &desired.attributes),
        ),
        replacement: match () {
            () if is_deleted_late => Replacement::CreateFirst,
            () if item.may_stay => Replacement::Undecided,
            () if item.may_keep_its_name() => Replacement::DeleteFirst,
            () => Replacement::Free,
        },
        follows: item.schema.follows,
        awaits: Vec::new(),
        evidence: None,
    }
}

fn footprint<'a>(
    schema: &ResourceSchema,
    dependencies: Option<&'a BTreeSet<Dependency>>,
    attributes: Option<&Value>,
) -> Footprint<'a> {
    Footprint {
        dependencies,
        keys: attributes.map(schema.keys).unwrap_or_default(),
        references: attributes.map(schema.references).unwrap_or_default(),
    }
}

fn in_state_only(
    slot: Slot,
    action: Action,
    record: &ManagedObject,
    previous_address: Option<InstanceAddress>,
) -> Change {
    Change {
        slot,
        action,
        provider: record.provider.clone(),
        served_by: record.served_by.clone(),
        before: Some(record.object.clone()),
        after: None,
        diff: Diff::new(),
        reason: None,
        data_loss: Vec::new(),
        side_effects: None,
        import_id: None,
        previous_address,
        creates_first: false,
        deposes: None,
    }
}

/// Stores the settings of each provider that has objects, or is about to.
fn keep_providers(state: &mut State, planned: &BTreeMap<ProviderAddress, PlannedProvider>, changes: &[Change]) {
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
