//! Plans a revert: each drifted target goes back to its own record. No document is read, as the latest upload
//! may hold edits that were never applied.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::join_all;

use super::instance::{Candidate, decide};
use super::survey::{Reach, WhenUnknown};
use super::{Item, Planner};
use crate::engine::compare::{diff, drift, fill_unknowns, take_whole, unmanaged_paths};
use crate::engine::revert::{Renewed, User};
use crate::engine::{Action, Desired};
use crate::model::{Code, Dependency, Diagnostic, Diagnostics, InstanceAddress, ManagedObject, Path, Value};

/// A drifted object, and what it is to go back to.
struct Drifted {
    item: Item,
    record: Arc<ManagedObject>,
    arguments: Value,
}

impl Planner<'_> {
    pub(super) async fn plan_reverts(&mut self) {
        let targets = self.state.objects.iter().filter(|(slot, _)| self.scope.reads(&slot.address));
        let routes: BTreeSet<_> = targets.map(|(slot, record)| self.route_of(slot, record)).collect();
        for route in &routes {
            self.reach(route, WhenUnknown::UseStored, None).await;
        }
        let mut drifted = self.drifted();
        let mut decided: Vec<Option<(usize, Item)>> = drifted.iter().map(|_| None).collect();
        // An object that is made again may force its users to be, and so on. Each round makes more unknown.
        while !self.diagnostics.has_errors() {
            let relinked = self.relinked(&drifted).into_iter().enumerate();
            let is_new = |(at, arguments): &(usize, Value)| {
                decided[*at].as_ref().is_none_or(|(earlier, _)| unknowns(arguments) > *earlier)
            };
            let due: Vec<_> = relinked.filter(is_new).collect();
            if due.is_empty() {
                break;
            }
            let decisions = join_all(due.iter().map(|(at, arguments)| drifted[*at].restore(arguments))).await;
            for ((at, relinked), decision) in due.iter().zip(decisions) {
                let Some((item, pinned)) = self.diagnostics.absorb(decision) else { continue };
                let Drifted { record, arguments, .. } = &mut drifted[*at];
                *arguments =
                    take_whole(arguments, &item.schema.block.arguments_for(&record.object.attributes, &[]), &pinned);
                if let Some(desired) = item.desired.as_ref().filter(|_| item.creates()) {
                    let renewed = Renewed::between(&record.object.attributes, &desired.attributes);
                    self.revert.renewed.insert(item.slot.address.clone(), renewed);
                }
                decided[*at] = Some((unknowns(relinked), item));
            }
        }
        self.items.extend(decided.into_iter().flatten().map(|(_, item)| item));
        for item in self.items.iter().filter(|item| item.action.is_none()) {
            let detail = "The provider plans no write that would put this back.";
            self.diagnostics.push(item.locate(Diagnostic::warning(Code::Incomplete, "The drift stays", detail)));
        }
    }

    fn drifted(&mut self) -> Vec<Drifted> {
        let documents = self.input.documents;
        let mut drifted = Vec::new();
        for slot in self.survey.drift.iter().map(|finding| &finding.slot).filter(|slot| slot.deposed.is_none()) {
            let Some(record) = self.state.objects.get(slot).cloned() else { continue };
            let Some(Reach::Linked(link)) = self.survey.routes.get(&self.route_of(slot, &record)) else { continue };
            let Some(schema) = self.diagnostics.absorb(self.lineup.schema(&link.route, &slot.address.resource)) else {
                continue;
            };
            if record.applied.as_ref().is_some_and(|applied| !applied.has_files(&documents.files, &documents.root)) {
                let detail = "A file that it names has changed since it was applied, and a revert would ship that \
                              change. Apply the documents instead.";
                self.diagnostics.push(Diagnostic::warning(Code::Incomplete, "The drift stays", detail).about(slot));
                continue;
            }
            let arguments = record.arguments(&schema.block);
            let mut item = Item::new(slot.clone(), link.clone(), schema, None);
            item.record = Some(record.clone());
            item.live = self.survey.live.remove(slot);
            drifted.push(Drifted { item, record, arguments });
        }
        drifted
    }

    /// The arguments of each, unknown where they hold what one of its dependencies will be assigned anew.
    fn relinked(&mut self, drifted: &[Drifted]) -> Vec<Value> {
        let mut renewed: HashMap<Dependency, Vec<&InstanceAddress>> = HashMap::new();
        for address in self.revert.renewed.keys() {
            for name in Dependency::groups_of(address).chain([Dependency::Instance(address.clone())]) {
                renewed.entry(name).or_default().push(address);
            }
        }
        let mut users = BTreeMap::new();
        let relink = |Drifted { item, record, arguments }: &Drifted| {
            let uses = record.dependencies.iter().filter_map(|used| renewed.get(used)).flatten();
            let uses = Vec::from_iter(uses.map(|&address| address.clone()));
            let relinked = self.revert.relink(arguments, &uses, None);
            if relinked.has_unknown() {
                users.insert(item.slot.address.clone(), User { arguments: arguments.clone(), uses });
            }
            relinked
        };
        let relinked = drifted.iter().map(relink).collect();
        self.revert.users = users;
        relinked
    }
}

impl Drifted {
    /// The decision, and the arguments that had to be taken from the baseline. The baseline has moved on from
    /// what was applied where a refresh accepted a change, or where another resource wrote to the object.
    async fn restore(&self, arguments: &Value) -> Result<(Item, Vec<Path>), Diagnostics> {
        let (block, baseline) = (&self.item.schema.block, &self.record.object.attributes);
        let item = self.decide(arguments.clone()).await?;
        let planned = item.desired.as_ref().map_or(&Value::NULL, |desired| &desired.attributes).clone();
        let strays = drift(block, baseline, &fill_unknowns(&planned, baseline), &self.record.ignored);
        let pinned = strays.iter().map(|stray| stray.path.top()).filter(|path| !arguments.at(path).has_unknown());
        let pinned = Vec::from_iter(pinned);
        if pinned.is_empty() {
            return Ok((item, pinned));
        }
        let arguments = take_whole(arguments, &block.arguments_for(baseline, &[]), &pinned);
        Ok((self.decide(arguments).await?, pinned))
    }

    async fn decide(&self, arguments: Value) -> Result<Item, Diagnostics> {
        let record = &self.record;
        let unmanaged = unmanaged_paths(&self.item.schema.block, &arguments);
        let ignore_changes = Vec::from_iter(record.ignored.iter().filter(|path| !unmanaged.contains(path)).cloned());
        let candidate = Candidate {
            resource: None,
            ignore_changes: &ignore_changes,
            item: self.item.clone(),
            arguments,
            dependencies: record.dependencies.clone(),
            create_before_destroy: record.create_before_destroy,
            import: None,
            must_replace: None,
            awaits_changes: false,
        };
        let (mut item, _) = decide(candidate).await?;
        item.desired = item.desired.map(|desired| Desired {
            ignored: record.ignored.clone(),
            prevent_destroy: record.prevent_destroy,
            ..desired
        });
        if let (Some(Action::Create), Some(desired)) = (item.action, &item.desired) {
            item.diff = diff(Some(&item.schema.block), &Value::NULL, &desired.attributes);
        }
        Ok(item)
    }
}

/// How many of its parts are unknown.
fn unknowns(value: &Value) -> usize {
    match value {
        _ if value.is_unknown() => 1,
        _ if value.has_unknown() => value.parts().map(unknowns).sum(),
        _ => 0,
    }
}
