//! Reads objects again once the steps have ended, where a write's answer may not be the last word.
//!
//! A plugin may read a value back in another spelling, one of its resources may write into another's object, and
//! a delete may undo a write. What the apply itself did becomes the baseline of drift, and a loss fails it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;

use super::{Execution, Lane, Lanes, Target, lock};
use crate::engine::compare::{describe, drift, fill_unknowns, take_whole};
use crate::engine::lineup::{Route, Tier};
use crate::engine::refresh::{Query, read_all};
use crate::engine::{Action, Change, Entry, Observation, Operation, PlanRequest, StepOutcome};
use crate::model::{
    Code, Dependency, Diagnostic, Diagnostics, Diff, ManagedObject, Object, ResourceSchema, Slot, State, StateEdit,
    Str, Value,
};

/// An object that the apply may change by the way.
pub(super) struct Neighbour {
    pub slot: Slot,
    pub schema: Arc<ResourceSchema>,
    pub lane: Arc<Lane>,
}

/// What the writes whose side effects are not declared use or name.
#[derive(Default)]
pub(super) struct Surroundings<'a> {
    providers: HashSet<&'a Str>,
    used: HashSet<Dependency>,
    /// With the addresses that hold each text. Two are enough to know that one is another's.
    named: HashMap<Str, Vec<&'a Slot>>,
}

impl<'a> Surroundings<'a> {
    pub fn of(targets: &[Option<Target<'a>>], state: &State) -> Self {
        let mut surroundings = Self::default();
        for Target { change, .. } in targets.iter().flatten().filter(|target| target.has_untold_effects()) {
            let Change { slot, provider, before, after, .. } = change;
            surroundings.providers.insert(&provider.name);
            let stored = state.objects.get(slot).map(|record| &record.dependencies);
            surroundings
                .used
                .extend(stored.into_iter().chain(after.iter().map(|it| &it.dependencies)).flatten().cloned());
            let values = before.iter().map(|it| &it.attributes).chain(after.iter().map(|it| &it.arguments));
            for text in Value::tuple(values.cloned()).texts() {
                let holders = surroundings.named.entry(text).or_default();
                holders.extend((holders.len() < 2).then_some(slot));
            }
        }
        surroundings
    }

    /// The stored objects among them whose providers the plan has reached.
    pub async fn neighbours(&self, state: &State, lanes: &mut Lanes<'_>) -> Result<Vec<Neighbour>, Diagnostic> {
        let mut neighbours = Vec::new();
        for (slot, record) in state.objects.iter().filter(|(slot, record)| self.has(slot, record)) {
            let route = Route { provider: record.provider.clone(), tier: Tier::of(&record.served_by) };
            if !lanes.plan.providers.get(&route.provider).is_some_and(|it| it.endpoints.contains_key(&route.tier)) {
                continue;
            }
            let lane = lanes.get(&route).await?;
            if let Ok(schema) = lanes.lineup.schema(&route, &slot.address.resource)
                && !schema.state_only
                && lane.link.served_by == record.served_by
            {
                neighbours.push(Neighbour { slot: slot.clone(), schema, lane });
            }
        }
        Ok(neighbours)
    }

    pub fn has(&self, slot: &Slot, record: &ManagedObject) -> bool {
        let is_named = |text: &str| self.named.get(text).is_some_and(|holders| holders.iter().any(|it| *it != slot));
        let (address, Object { id, attributes, .. }) = (&slot.address, &record.object);
        self.providers.contains(&record.provider.name)
            && slot.deposed.is_none()
            && (is_named(id)
                || ["name", "arn"].iter().filter_map(|name| attributes.get(name).as_str()).any(is_named)
                || Dependency::groups_of(address)
                    .chain([Dependency::Instance(address.clone())])
                    .any(|it| self.used.contains(&it)))
    }
}

impl Target<'_> {
    fn has_untold_effects(&self) -> bool {
        self.schema.block.verbatim && !self.schema.state_only && self.change.action != Action::Read
    }
}

/// One object to read again.
struct Reading<'a> {
    slot: &'a Slot,
    schema: &'a ResourceSchema,
    lane: &'a Lane,
    record: Arc<ManagedObject>,
    origin: Origin<'a>,
}

enum Origin<'a> {
    /// With a delete of the same provider that may have come after the write, of its own type if there was one.
    Written { target: &'a Target<'a>, later_delete: Option<&'a Target<'a>> },
    /// With the object as it was before the first step.
    Neighbour(&'a Object),
}

impl<'a> Execution<'a> {
    /// What the neighbours are before the first step, so that no earlier edit by hand is taken for the apply's.
    pub(super) async fn read_neighbours(&self) -> Vec<Option<Object>> {
        let records: Vec<_> =
            self.neighbours.iter().map(|it| lock(&self.state).objects.get(&it.slot).cloned()).collect();
        let known = self.neighbours.iter().zip(&records).filter_map(|(it, record)| Some((it, record.as_ref()?)));
        let queries: Vec<_> = known
            .map(|(it, record)| Query { link: &it.lane.link, schema: &it.schema, about: &record.object })
            .collect();
        let mut observations = read_all(&queries).await.into_iter();
        records.iter().map(|record| record.as_ref().and_then(|_| observations.next()?.into_result().ok()?)).collect()
    }

    /// Stores the new baselines, and reports what the apply has lost.
    pub(super) async fn renew_baselines(
        &self,
        outcomes: &[Option<StepOutcome>],
        earlier: &[Option<Object>],
    ) -> Diagnostics {
        let readings = self.readings(outcomes, earlier);
        let queries: Vec<_> = readings
            .iter()
            .map(|it| Query { link: &it.lane.link, schema: it.schema, about: &it.record.object })
            .collect();
        let observations = read_all(&queries).await;
        let baselines = join_all(readings.iter().zip(observations).map(|(it, seen)| self.baseline(it, seen))).await;
        let (mut problems, mut edits) = (Diagnostics::default(), Vec::new());
        for (Reading { slot, record, .. }, baseline) in readings.iter().zip(baselines) {
            if let Some(object) = problems.absorb(baseline).flatten().filter(|object| *object != record.object) {
                edits.push(StateEdit::Put((*slot).clone(), Arc::new(ManagedObject { object, ..(**record).clone() })));
            }
        }
        if !edits.is_empty() {
            edits.iter().for_each(|edit| lock(&self.state).edit(edit.clone()));
            self.commits.submit(edits.into_iter().map(Entry::Edited).collect()).await;
        }
        problems
    }

    fn readings<'r>(&'r self, outcomes: &[Option<StepOutcome>], earlier: &'r [Option<Object>]) -> Vec<Reading<'r>> {
        let (mut written, mut last_deletes) = (Vec::new(), HashMap::new());
        for (index, (step, outcome)) in self.plan.steps.iter().zip(outcomes).enumerate() {
            let Some(target) = self.target_of(index) else { continue };
            match (step.operation, outcome) {
                (Operation::Create | Operation::Update, Some(StepOutcome::Done)) => written.push(target),
                (Operation::Check, Some(StepOutcome::Done)) if lock(&target.sight).written_at > 0 => {
                    written.push(target)
                }
                (Operation::Delete, Some(StepOutcome::Done | StepOutcome::Failed(_))) if target.schema.keyless => {
                    for of_type in [Some(&target.schema.name), None] {
                        let last = last_deletes.entry((&target.change.provider.name, of_type)).or_insert(target);
                        *last = std::cmp::max_by_key(*last, target, |it| lock(&it.sight).deleted_at);
                    }
                }
                _ => {}
            }
        }
        let state = lock(&self.state);
        let mut readings = Vec::new();
        for &target in written.iter().filter(|target| !target.schema.state_only) {
            let Target { change: Change { slot, provider, .. }, schema, lane, .. } = target;
            let Some(record) = state.objects.get(slot).cloned() else { continue };
            // What an earlier worker wrote has no time, and may have come before any delete.
            let written_at = lock(&target.sight).written_at;
            let deletes =
                [Some(&schema.name), None].into_iter().filter_map(|it| last_deletes.get(&(&provider.name, it)));
            let later_delete = deletes.copied().find(|delete| lock(&delete.sight).deleted_at >= written_at);
            if target.has_untold_effects() || later_delete.is_some() || self.surroundings.has(slot, &record) {
                readings.push(Reading { slot, schema, lane, record, origin: Origin::Written { target, later_delete } });
            }
        }
        let written: HashSet<&Slot> = written.iter().map(|target| &target.change.slot).collect();
        for (Neighbour { slot, schema, lane }, earlier) in self.neighbours.iter().zip(earlier) {
            let (Some(earlier), Some(record), false) = (earlier, state.objects.get(slot), written.contains(slot))
            else {
                continue;
            };
            readings.push(Reading { slot, schema, lane, record: record.clone(), origin: Origin::Neighbour(earlier) });
        }
        readings
    }

    /// `None` where the record stays as it is, so that a drift check reports any difference.
    async fn baseline(&self, reading: &Reading<'_>, observation: Observation) -> Result<Option<Object>, Diagnostic> {
        let Reading { slot, schema, record, origin, .. } = reading;
        let stored = &record.object.attributes;
        let keeping = |live: Object, changes: &Diff| {
            let paths = Vec::from_iter(changes.iter().map(|change| change.path.top()));
            Some(Object { attributes: take_whole(&live.attributes, stored, &paths), ..live })
        };
        let (target, later_delete) = match (origin, &observation) {
            (Origin::Written { target, later_delete }, _) => (target, *later_delete),
            (Origin::Neighbour(earlier), Observation::Present(live)) => {
                return Ok(keeping(live.clone(), &drift(&schema.block, stored, &earlier.attributes, &record.ignored)));
            }
            (Origin::Neighbour(_), _) => return Ok(None),
        };
        let own_type_delete = later_delete.filter(|delete| delete.schema.name == schema.name);
        let problem = match (observation, later_delete) {
            (Observation::Present(live), _) => {
                let is_shared = self.surroundings.has(slot, record);
                let unmet =
                    if is_shared && own_type_delete.is_none() { Diff::new() } else { unmet(reading, &live).await };
                match own_type_delete.filter(|_| !unmet.is_empty()) {
                    Some(delete) => {
                        lost(delete, &format!("From what was written to what is there:{}", describe(&unmet)))
                    }
                    None => return Ok(keeping(live, &unmet)),
                }
            }
            (Observation::Absent, Some(delete)) => lost(delete, "It is gone."),
            (Observation::Unreadable(error), _) if own_type_delete.is_some() => {
                error.diagnose("Cannot confirm that the object outlived a later delete")
            }
            _ => return Ok(None),
        };
        Err(self.locate(target, problem, None))
    }
}

/// The differences from what was written that are more than a spelling, as the backend would write them again.
async fn unmet(Reading { schema, lane, record, .. }: &Reading<'_>, live: &Object) -> Diff {
    let mut changes = drift(&schema.block, &record.object.attributes, &live.attributes, &record.ignored);
    if changes.is_empty() {
        return changes;
    }
    if let Ok(proposal) =
        lane.link.propose(PlanRequest::of_applied(schema, live, &record.arguments(&schema.block))).await
    {
        let planned = fill_unknowns(&proposal.attributes, &live.attributes);
        let due = drift(&schema.block, &live.attributes, &planned, &record.ignored);
        let due: BTreeSet<_> = due.iter().map(|change| change.path.top().to_string()).collect();
        changes.retain(|change| due.contains(&change.path.top().to_string()));
    }
    changes
}

fn lost(delete: &Target, what: &str) -> Diagnostic {
    let detail = format!(
        "{what}\nA later delete, such as that of {}, has reached the same object. Plan and apply again to write it \
         back.",
        delete.change.slot
    );
    Diagnostic::error(Code::NotConverged, "A delete has undone this write", detail)
}
