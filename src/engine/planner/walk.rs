//! Goes over the blocks in order: evaluates each, has it compared, and publishes its planned values.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::{StreamExt, stream};

use super::instance::{Candidate, decide};
use super::survey::{Reach, WhenUnknown};
use super::{Item, Planner};
use crate::engine::compare::diff;
use crate::engine::link::Link;
use crate::engine::settle::outcome_unknown;
use crate::engine::{Action, Deferred, PlanMode};
use crate::lang::{Documents, Import, Resource};
use crate::model::{
    Applied, Code, Dependency, Diagnostic, Diagnostics, InstanceAddress, InstanceKey, ManagedObject, Mode,
    ModuleInstance, Path, ResourceSchema, Selector, Slot, Value,
};

/// What kept a block from being planned.
enum Obstacle {
    Deferred(String),
    /// Empty where the cause is reported already.
    Failed(Diagnostics),
}

impl<T: Into<Diagnostics>> From<T> for Obstacle {
    fn from(problems: T) -> Self {
        Self::Failed(problems.into())
    }
}

impl Planner<'_> {
    pub(super) async fn walk(&mut self) {
        let configuration = self.configuration.clone();
        for resource in configuration.resources() {
            let block = &resource.address;
            if !self.scope.walks(block) {
                self.stand_in(resource);
                continue;
            }
            match self.plan_block(resource).await {
                Ok(()) => continue,
                Err(Obstacle::Deferred(reason)) => {
                    self.deferred.insert(block.clone(), Deferred { block: block.clone(), reason });
                }
                Err(Obstacle::Failed(problems)) if resource.in_check => {
                    self.diagnostics.extend(problems.into_iter().map(Diagnostic::into_warning));
                }
                Err(Obstacle::Failed(problems)) => {
                    self.diagnostics.extend(problems);
                    self.failed.insert(block.clone());
                }
            }
            self.withhold(resource);
        }
    }

    fn withhold(&mut self, resource: &Resource) {
        self.evaluator.withhold(&resource.address);
        self.withheld.push(resource.address.clone());
    }

    /// Lets outputs see a block that is out of scope as it was last applied.
    fn stand_in(&mut self, resource: &Resource) {
        let wanted = self.mode() != PlanMode::Destroy && resource.address.resource.mode == Mode::Managed;
        match wanted.then(|| self.evaluator.instances(resource)) {
            Some(Ok(instances)) => instances.into_iter().for_each(|address| self.publish_as_it_is(address)),
            _ => self.withhold(resource),
        }
    }

    fn publish_as_it_is(&mut self, address: InstanceAddress) {
        let slot = Slot::current(address);
        let object = self.survey.live.get(&slot).or_else(|| Some(&self.state.objects.get(&slot)?.object));
        if let Some(object) = object {
            // Its block is not evaluated, so nothing confirms that a stored mark is the document's.
            self.evaluator.publish(slot.address, object.attributes.only_masked());
        }
    }

    async fn plan_block(&mut self, resource: &Resource) -> Result<(), Obstacle> {
        if resource.upstream.iter().any(|block| self.failed.contains(block)) {
            return Err(Diagnostics::default().into());
        }
        if let Some(block) = resource.upstream.iter().find(|block| self.deferred.contains_key(block)) {
            return Err(Obstacle::Deferred(format!("it depends on {block}, which is deferred")));
        }
        let route = self.lineup.route(&resource.provider, &resource.address.resource);
        let schema = self.lineup.schema(&route, &resource.address.resource)?;
        let changes_objects = self.mode() == PlanMode::Normal;
        let instances = match self.evaluator.instances(resource) {
            // An object that is gone reads as unknown, which must not keep the rest from being destroyed or refreshed.
            Err(problems) if !changes_objects && problems.iter().all(|problem| problem.code == Code::NotYetKnown) => {
                self.withhold(resource);
                return Ok(());
            }
            instances => instances?,
        };
        let mut imports = if changes_objects { self.imports(resource, &instances)? } else { HashMap::new() };
        let first_in_each_module = instances.chunk_by(|a, b| a.module == b.module).map(|siblings| &siblings[0]);
        self.inhabited.extend(first_in_each_module.flat_map(Dependency::groups_of));
        if instances.is_empty() {
            return Ok(());
        }
        let when_unknown = if changes_objects { WhenUnknown::Defer } else { WhenUnknown::UseStored };
        let link = match self.reach(&route, when_unknown, Some(&resource.place)).await {
            Reach::Linked(link) => link,
            Reach::Failed => return Err(Diagnostics::default().into()),
            Reach::Deferred => {
                let provider = &resource.provider;
                return Err(Obstacle::Deferred(format!(
                    "the settings of provider {provider} are only known after this apply"
                )));
            }
        };

        let mut problems = Diagnostics::default();
        let mut candidates = Vec::with_capacity(instances.len());
        for address in instances {
            if self.scope.plans(&address) && (changes_objects || address.resource.mode == Mode::Data) {
                let import = imports.remove(&address);
                candidates.extend(problems.absorb(self.evaluate(resource, &link, &schema, address, import)));
            } else {
                self.publish_as_it_is(address);
            }
        }
        let decisions = stream::iter(candidates).map(decide);
        let decisions: Vec<_> = decisions.buffered(link.session.concurrency().max(1)).collect().await;
        for decision in decisions {
            if let Some((item, warnings)) = problems.absorb(decision) {
                problems.extend(warnings);
                problems.extend(self.take_in(resource, item));
            }
        }
        if problems.has_errors() {
            return Err(problems.into());
        }
        self.diagnostics.extend(problems);
        Ok(())
    }

    fn imports(
        &mut self,
        resource: &Resource,
        instances: &[InstanceAddress],
    ) -> Result<HashMap<InstanceAddress, Import>, Diagnostics> {
        let imports = self.evaluator.imports(resource)?;
        let declared: BTreeSet<_> = instances.iter().filter(|_| !imports.is_empty()).collect();
        let strays = imports.iter().filter(|import| !declared.contains(&import.to)).map(|import| {
            let detail = format!("The documents declare no instance {}.", import.to);
            Diagnostic::error(Code::Undeclared, "Nothing to import into", detail).at(import.place.clone())
        });
        strays.collect::<Diagnostics>().or_ok(())?;
        Ok(imports.into_iter().map(|import| (import.to.clone(), import)).collect())
    }

    fn evaluate<'r>(
        &mut self,
        resource: &'r Resource,
        link: &Arc<Link>,
        schema: &Arc<ResourceSchema>,
        address: InstanceAddress,
        import: Option<Import>,
    ) -> Result<Candidate<'r>, Diagnostics> {
        let evaluated = self.evaluator.arguments(&address, &schema.block)?;
        let mut dependencies = evaluated.dependencies;
        // As in Terraform, a value that comes by way of a local or a variable holds back no read.
        let is_awaited = |used: &Dependency| resource.has_conditions() || resource.awaited.contains(&used.block());
        let awaits_changes = address.resource.mode == Mode::Data
            && dependencies.iter().any(|used| self.changing.contains(used) && is_awaited(used));
        self.reach_through_empty_blocks(&mut dependencies);
        dependencies.extend(self.survey.provider_dependencies.get(&link.route.provider).into_iter().flatten().cloned());
        if !self.behind_data.is_empty() {
            let inherited = dependencies.iter().filter_map(|used| self.behind_data.get(&used.block())).flatten();
            dependencies.extend(inherited.cloned().collect::<Vec<_>>());
        }

        let mut item = Item::new(Slot::current(address), link.clone(), schema.clone(), Some(resource.place.clone()));
        item.record = self.state.objects.get(&item.slot).cloned();
        item.live = self.survey.live.remove(&item.slot);
        item.needs_check = resource.has_conditions() && dependencies.iter().any(|used| self.changing.contains(used));
        let address = &item.slot.address;
        let requested = self.input.options.replace.contains(address);
        if let Some(intent) = self.survey.in_doubt.remove(address) {
            if !requested && import.is_none() {
                return Err(item.locate(outcome_unknown(address)).into());
            }
            self.survey.settled.push(intent);
        }
        let must_replace = if requested {
            Some("a replacement was asked for".to_owned())
        } else if item.record.as_ref().is_some_and(|record| record.tainted) {
            Some("its creation did not finish".to_owned())
        } else {
            self.fired_trigger(&item)?
        };
        Ok(Candidate {
            resource: Some(resource),
            ignore_changes: &resource.lifecycle.ignore_changes,
            create_before_destroy: !self.creating_first.is_empty() && self.creating_first.contains(&resource.address),
            item,
            arguments: evaluated.value,
            dependencies,
            import,
            must_replace,
            awaits_changes,
        })
    }

    /// Why `replace_triggered_by` replaces the item, if it does.
    fn fired_trigger(&mut self, item: &Item) -> Result<Option<String>, Diagnostics> {
        let address = &item.slot.address;
        let triggers = self.evaluator.replace_triggers(address)?;
        let fired = triggers.iter().find_map(|(selector, path)| Some((selector, self.altered_in(selector, path)?)));
        if let Some((selector, cause)) = fired.filter(|_| item.live.is_some()) {
            self.triggers.entry(cause).or_default().push(address.clone());
            return Ok(Some(format!("{selector} changes, and is in its replace_triggered_by")));
        }
        let is_owed = !triggers.is_empty() && item.record.as_ref().is_some_and(|record| record.owes_replacement);
        Ok(is_owed.then(|| "an earlier apply changed what is in its replace_triggered_by".to_owned()))
    }

    /// A block with no instances has no step to wait for, so its users wait for what it would have used.
    fn reach_through_empty_blocks(&self, dependencies: &mut BTreeSet<Dependency>) {
        let is_empty = |used: &Dependency| matches!(used, Dependency::Group { .. }) && !self.inhabited.contains(used);
        let mut pending: Vec<Dependency> = dependencies.iter().filter(|used| is_empty(used)).cloned().collect();
        while let Some(Dependency::Group { block, within }) = pending.pop() {
            for used in self.configuration.resource(&block).into_iter().flat_map(|resource| &resource.upstream) {
                let group = Dependency::Group { block: used.clone(), within: within.leading_to(&used.module) };
                if dependencies.insert(group.clone()) && is_empty(&group) {
                    pending.push(group);
                }
            }
        }
    }

    /// The first instance of `selector` that the plan updates or replaces, with a change at `path`.
    fn altered_in(&self, selector: &Selector, path: &Path) -> Option<InstanceAddress> {
        let (resource, key) = selector.resource.clone()?;
        let most = if key == InstanceKey::None { usize::MAX } else { 1 };
        let first = InstanceAddress { module: selector.module.clone(), resource, key };
        let altered = self.altered.range(first..).take(most).take_while(|(address, _)| selector.selects(address));
        let changed = altered.map(|(_, &at)| &self.items[at]).find(|item| {
            let sides = item.live.as_ref().zip(item.desired.as_ref());
            *path == Path::ROOT
                || sides.is_some_and(|(live, desired)| live.attributes.at(path) != desired.attributes.at(path))
        });
        changed.map(|item| item.slot.address.clone())
    }

    /// Publishes an instance's planned values, and notes what later blocks need to know of it.
    fn take_in(&mut self, resource: &Resource, mut item: Item) -> Diagnostics {
        let address = item.slot.address.clone();
        let Some(desired) = &item.desired else { return Diagnostics::default() };
        if address.resource.mode == Mode::Data {
            let behind = self.behind_data.entry(address.block()).or_default();
            for used in &desired.dependencies {
                let group = Dependency::Group { block: used.block(), within: ModuleInstance::default() };
                if !behind.contains(&group) {
                    behind.push(group);
                }
            }
            if item.action.is_none() {
                self.data.insert(address.clone(), desired.attributes.clone());
            }
        } else if let Some(live) = item.live.as_ref().filter(|_| item.action.is_none() || item.import_id.is_some()) {
            // The document matches what is live, or this is the first that the state hears of the object.
            let mut object = live.clone();
            if item.action.is_none() {
                object.attributes = desired.attributes.clone();
            }
            let earlier = item.record.as_deref().filter(|_| item.import_id.is_none());
            let Documents { files, root, .. } = self.input.documents;
            let applied = match earlier.and_then(|earlier| earlier.applied.clone()) {
                // A file may have changed unnoticed by the backend, and so was not applied.
                Some(applied) if applied.has_arguments(&desired.arguments) => Some(applied),
                _ if item.action.is_some() => None,
                _ => Applied::new(&item.schema.block, &desired.arguments, files, root),
            };
            let record = desired.record(object, &item.link, earlier);
            self.store(&item.slot, ManagedObject { applied, owes_replacement: false, ..record });
        }
        self.new_settings
            .extend(item.has_new_settings(&resource.lifecycle.ignore_changes).then(|| address.to_string()));
        if let Some(action) = item.action {
            self.changing.extend(Dependency::groups_of(&address).chain([Dependency::Instance(address.clone())]));
            if matches!(action, Action::Update | Action::Replace) {
                self.altered.insert(address.clone(), self.items.len());
            } else {
                item.diff = diff(Some(&item.schema.block), &Value::NULL, &desired.attributes);
            }
        }
        self.evaluator.publish(address.clone(), desired.attributes.clone());
        if self.mode() == PlanMode::Normal {
            self.items.push(item);
        }
        self.evaluator.postconditions(&address)
    }
}
