//! The parts of planning one block that need the evaluator: before its backend is asked, and after it has answered.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::context::Context;
use super::draft::DraftChange;
use super::instance::{Candidate, Decision};
use super::prior::is_same_record;
use super::provider::{PriorObject, ReadProvider};
use crate::engine::compare::{hand_edits, identical};
use crate::engine::plan::{Action, Desired, PlanMode};
use crate::engine::providers::ClientKey;
use crate::lang::{Documents, Evaluator, Import, Resource};
use crate::model::{
    Applied, Code, Dependency, Diagnostic, Diagnostics, InstanceAddress, InstanceKey, ManagedObject, Mode,
    ModuleInstance, Object, Path, PlannedBy, ResourceAddress, ResourceSchema, Selector, Slot, State, Value,
};

/// A block's instances, before they are evaluated.
pub(super) struct Expanded {
    /// The instances, by the client that serves them. There are several only for a provider with `for_each`.
    pub instances: BTreeMap<ClientKey, Vec<InstanceAddress>>,
    schema: Arc<ResourceSchema>,
    imports: HashMap<InstanceAddress, Import>,
}

/// What one block adds to the plan.
#[derive(Default)]
pub(super) struct PlannedBlock {
    pub drafts: Vec<DraftChange>,
    /// The records that change without a write, as after an import or a new `prevent_destroy`.
    pub records: Vec<(Slot, ManagedObject)>,
    pub data: Vec<(InstanceAddress, Value)>,
    pub new_settings: Vec<String>,
    /// Each changed object that fires a `replace_triggered_by`, with the instance that it replaces.
    pub triggers: Vec<(InstanceAddress, InstanceAddress)>,
    pub in_doubt: Vec<(InstanceAddress, Diagnostic)>,
    pub diagnostics: Diagnostics,
}

pub(super) struct BlockPlanner<'a> {
    context: &'a Context<'a>,
    evaluator: &'a mut Evaluator,
    state: &'a State,
    upstream: Upstream,
}

/// What later blocks need to know of the planned ones. A block asks only about those that it depends on.
#[derive(Default)]
struct Upstream {
    /// The groups that have any instance.
    non_empty: HashSet<Dependency>,
    /// The instances that have a step, and the groups that they are in.
    changing: HashSet<Dependency>,
    /// The live and the planned attributes of each update and replacement.
    altered: BTreeMap<InstanceAddress, (Value, Value)>,
    /// What each data source and ephemeral resource depends on. State holds neither, so their readers inherit this.
    behind_data: HashMap<ResourceAddress, BTreeSet<Dependency>>,
}

impl<'a> BlockPlanner<'a> {
    pub fn new(context: &'a Context<'a>, evaluator: &'a mut Evaluator, state: &'a State) -> Self {
        Self { context, evaluator, state, upstream: Upstream::default() }
    }

    pub fn evaluator(&mut self) -> &mut Evaluator {
        self.evaluator
    }

    /// Lets outputs see a block outside the plan's scope as it was last applied. Says whether that is possible.
    pub fn publish_as_stored(&mut self, resource: &Resource) -> bool {
        if self.context.mode() == PlanMode::Destroy || resource.address.resource.mode != Mode::Managed {
            return false;
        }
        let Ok(instances) = self.evaluator.instances(resource) else { return false };
        for address in instances {
            self.publish_unplanned(address, None);
        }
        true
    }

    /// `prior` is `None` where the object was not read.
    fn publish_unplanned(&mut self, address: InstanceAddress, prior: Option<&PriorObject>) {
        let object = match prior {
            Some(PriorObject { live: Some(live), .. }) => Some(live),
            Some(_) if self.context.mode() == PlanMode::RefreshOnly => None,
            Some(gone) => Some(&gone.record.object),
            None => self.state.current(&address).map(|record| &record.object),
        };
        if let Some(object) = object {
            // Its block is not evaluated, so nothing confirms that a stored mark is the document's.
            self.evaluator.publish(address, object.attributes.only_masked());
        }
    }

    /// `None` where the instances are not known, and this plan can do without them.
    pub fn expand(&mut self, resource: &Resource) -> Result<Option<Expanded>, Diagnostics> {
        let schema = self.context.backends.schema(&self.context.key_of_block(resource), &resource.address.resource)?;
        let changes_objects = self.context.mode() == PlanMode::Normal;
        let found = self.evaluator.instances(resource).and_then(|all| Ok((self.by_client(resource, &all)?, all)));
        let (by_client, instances) = match found {
            // An object that is gone reads as unknown, which must not keep the rest from being destroyed or refreshed.
            Err(problems) if !changes_objects && problems.iter().all(|it| it.code == Code::NotYetKnown) => {
                return Ok(None);
            }
            found => found?,
        };
        let imports = if changes_objects { self.imports(resource, &instances)? } else { HashMap::new() };
        let first_in_each_module = instances.chunk_by(|a, b| a.module == b.module).map(|siblings| &siblings[0]);
        self.upstream.non_empty.extend(first_in_each_module.flat_map(Dependency::groups_of));
        Ok(Some(Expanded { instances: by_client, schema, imports }))
    }

    fn by_client(
        &mut self,
        resource: &Resource,
        instances: &[InstanceAddress],
    ) -> Result<BTreeMap<ClientKey, Vec<InstanceAddress>>, Diagnostics> {
        let (key, mut groups) = (self.context.key_of_block(resource), BTreeMap::<_, Vec<_>>::new());
        for address in instances {
            let mut key = key.clone();
            if resource.has_repeated_provider() {
                key.provider = self.evaluator.provider_of(address)?;
            }
            // Its object was given to a client before the walk. With another one it would look new.
            let slot = Slot::current(address.clone());
            if self.state.objects.get(&slot).is_some_and(|record| self.context.key_of_object(&slot, record) != key) {
                let detail =
                    format!("To pass it to {}, compute that key from variables and local values.", key.provider);
                let problem = Diagnostic::error(Code::NotYetKnown, "The object's provider changes", detail);
                return Err(problem.at(resource.place.clone()).about(address).into());
            }
            groups.entry(key).or_default().push(slot.address);
        }
        Ok(groups)
    }

    /// The first of `dependencies` that the plan changes.
    pub fn first_changing<'d>(&self, dependencies: &'d BTreeSet<Dependency>) -> Option<&'d Dependency> {
        dependencies.iter().find(|used| self.upstream.changing.contains(used))
    }

    fn imports(
        &mut self,
        resource: &Resource,
        instances: &[InstanceAddress],
    ) -> Result<HashMap<InstanceAddress, Import>, Diagnostics> {
        let imports = self.evaluator.imports(resource)?;
        if imports.is_empty() {
            return Ok(HashMap::new());
        }
        let declared: BTreeSet<_> = instances.iter().collect();
        let undeclared = imports.iter().filter(|import| !declared.contains(&import.to)).map(|import| {
            let detail = format!("The documents declare no instance {}.", import.to);
            Diagnostic::error(Code::Undeclared, "Nothing to import into", detail).at(import.place.clone())
        });
        undeclared.collect::<Diagnostics>().or_ok(())?;
        Ok(imports.into_iter().map(|import| (import.to.clone(), import)).collect())
    }

    /// Evaluates those instances of `provider` that the plan covers. The others are published as they are.
    pub fn evaluate(
        &mut self,
        resource: &'a Resource,
        Expanded { instances, schema, imports }: &mut Expanded,
        provider: &mut ReadProvider,
        planned: &mut PlannedBlock,
    ) -> Vec<Candidate<'a>> {
        let is_evaluated = self.context.mode() == PlanMode::Normal || resource.address.resource.mode != Mode::Managed;
        let instances = instances.remove(&provider.client.key).unwrap_or_default();
        let mut candidates = Vec::with_capacity(instances.len());
        for slot in instances.into_iter().map(Slot::current) {
            if !is_evaluated || !self.context.scope.plans(&slot.address) {
                let prior = provider.objects.get(&slot);
                self.publish_unplanned(slot.address, prior);
                continue;
            }
            let import = imports.remove(&slot.address);
            let draft = DraftChange::new(slot, provider.client.clone(), schema.clone(), Some(resource.place.clone()));
            let candidate = self.evaluate_instance(resource, draft, import, provider, planned);
            candidates.extend(planned.diagnostics.absorb(candidate));
        }
        candidates
    }

    fn evaluate_instance(
        &mut self,
        resource: &'a Resource,
        mut draft: DraftChange,
        import: Option<Import>,
        provider: &mut ReadProvider,
        planned: &mut PlannedBlock,
    ) -> Result<Candidate<'a>, Diagnostics> {
        let evaluated = self.evaluator.arguments(&draft.slot.address, &draft.schema.block)?;
        let is_changing = |used: &Dependency| self.upstream.changing.contains(used);
        // As in Terraform, a value that comes by way of a local or a variable holds back no read.
        let is_awaited = |used: &Dependency| resource.has_conditions() || resource.awaited.contains(&used.block());
        let awaits_changes = resource.address.resource.mode != Mode::Managed
            && evaluated.dependencies.iter().any(|used| is_changing(used) && is_awaited(used));
        let dependencies = self.with_indirect_dependencies(evaluated.dependencies, provider);
        draft.needs_check = resource.has_conditions() && dependencies.iter().any(is_changing);
        if let Some(PriorObject { record, live }) = provider.objects.remove(&draft.slot) {
            (draft.record, draft.live) = (Some(record), live);
        }

        let address = &draft.slot.address;
        let is_requested = self.context.input.options.replace.contains(address);
        match provider.in_doubt.remove(address) {
            Some((intent, _)) if is_requested || import.is_some() => provider.settled.push(intent),
            Some((_, doubt)) => {
                let doubt = draft.locate(doubt);
                let detail = format!("{} Until then an apply skips it, and what depends on it.", doubt.detail);
                planned.diagnostics.push(Diagnostic { detail, ..doubt.clone() }.into_warning());
                planned.in_doubt.push((address.clone(), doubt));
            }
            None => {}
        }
        let must_replace = if is_requested {
            Some("a replacement was asked for".to_owned())
        } else if draft.record.as_ref().is_some_and(|record| record.tainted) {
            Some("its creation did not finish".to_owned())
        } else {
            self.fired_trigger(&draft, planned)?
        };
        Ok(Candidate {
            resource: Some(resource),
            ignore_changes: &resource.lifecycle.ignore_changes,
            create_before_destroy: self.context.creating_first.contains(&resource.address),
            draft,
            arguments: evaluated.value,
            dependencies,
            import,
            must_replace,
            awaits_changes,
        })
    }

    /// Adds what lies behind empty blocks, behind the provider and behind data sources. None of those has a stored
    /// object that could be waited for.
    fn with_indirect_dependencies(
        &self,
        mut all: BTreeSet<Dependency>,
        provider: &ReadProvider,
    ) -> BTreeSet<Dependency> {
        let Upstream { non_empty, behind_data, .. } = &self.upstream;
        let is_empty = |used: &Dependency| matches!(used, Dependency::Group { .. }) && !non_empty.contains(used);
        let mut pending: Vec<Dependency> = all.iter().filter(|used| is_empty(used)).cloned().collect();
        while let Some(Dependency::Group { block, within }) = pending.pop() {
            for used in self.context.configuration.resource(&block).into_iter().flat_map(|it| &it.upstream) {
                let group = Dependency::Group { block: used.clone(), within: within.leading_to(&used.module) };
                if all.insert(group.clone()) && is_empty(&group) {
                    pending.push(group);
                }
            }
        }
        all.extend(provider.dependencies.iter().cloned());
        if !behind_data.is_empty() {
            let inherited = Vec::from_iter(all.iter().filter_map(|used| behind_data.get(&used.block())).flatten());
            all.extend(inherited.into_iter().cloned());
        }
        all
    }

    /// Why `replace_triggered_by` replaces the object, if it does.
    fn fired_trigger(
        &mut self,
        draft: &DraftChange,
        planned: &mut PlannedBlock,
    ) -> Result<Option<String>, Diagnostics> {
        let address = &draft.slot.address;
        let triggers = self.evaluator.replace_triggers(address)?;
        let fired =
            triggers.iter().find_map(|(selector, path)| Some((selector, self.upstream.altered_in(selector, path)?)));
        if let Some((selector, cause)) = fired
            && draft.live.is_some()
        {
            planned.triggers.push((cause.clone(), address.clone()));
            return Ok(Some(format!("{selector} changes, and is in its replace_triggered_by")));
        }
        let is_owed = !triggers.is_empty() && draft.record.as_ref().is_some_and(|record| record.owes_replacement);
        Ok(is_owed.then(|| "an earlier apply changed what is in its replace_triggered_by".to_owned()))
    }

    /// Makes the planned values visible to later blocks. Fails with all of the block's diagnostics.
    pub fn publish(
        &mut self,
        resource: &Resource,
        decisions: Vec<Decision>,
        planned: &mut PlannedBlock,
    ) -> Result<(), Diagnostics> {
        for decision in decisions {
            let Some((draft, warnings)) = planned.diagnostics.absorb(decision) else { continue };
            planned.diagnostics.extend(warnings);
            let Some(desired) = &draft.desired else { continue };
            let address = &draft.slot.address;
            if address.resource.mode == Mode::Ephemeral {
                // It has no step. The apply opens it again for each step that needs it.
                self.upstream.add(&draft, desired);
                self.evaluator.publish(address.clone(), desired.attributes.clone());
                planned.diagnostics.extend(self.evaluator.postconditions(address));
                continue;
            }
            if address.resource.mode == Mode::Managed {
                planned.records.extend(self.new_record(&draft, desired).map(|record| (draft.slot.clone(), record)));
            } else if draft.action.is_none() {
                planned.data.push((address.clone(), desired.attributes.clone()));
            }
            if has_new_settings(&draft, desired, &resource.lifecycle.ignore_changes) {
                planned.new_settings.push(address.to_string());
            }
            self.upstream.add(&draft, desired);
            self.evaluator.publish(address.clone(), desired.attributes.clone());
            planned.diagnostics.extend(self.evaluator.postconditions(address));
            if self.context.mode() == PlanMode::Normal {
                planned.drafts.push(draft);
            }
        }
        if planned.diagnostics.has_errors() { Err(std::mem::take(&mut planned.diagnostics)) } else { Ok(()) }
    }

    /// The record of an object that matches its document or is imported, unless the state has that already.
    fn new_record(&self, draft: &DraftChange, desired: &Desired) -> Option<ManagedObject> {
        let live = draft.live.as_ref()?;
        let object = match (draft.action, &draft.import_id) {
            (None, _) => Object { attributes: desired.attributes.clone(), ..live.clone() },
            (Some(_), Some(_)) => live.clone(),
            (Some(_), None) => return None,
        };
        let earlier = if draft.import_id.is_some() { None } else { draft.record.as_deref() };
        let Documents { files, root, .. } = self.context.input.documents;
        let applied = match earlier.and_then(|earlier| earlier.applied.clone()) {
            // A file may have changed unnoticed by the backend, and so was not applied.
            Some(applied) if applied.has_arguments(&desired.arguments) => Some(applied),
            _ if draft.action.is_some() => None,
            _ => Applied::new(&draft.schema.block, &desired.arguments, files, root),
        };
        let hand_edits = (earlier.filter(|_| self.context.mode() != PlanMode::RefreshOnly))
            .map_or_else(Vec::new, |earlier| hand_edits(&draft.schema.block, earlier, live, &desired.ignored));
        let record = draft.client.record_of(object, desired, earlier);
        let record = ManagedObject { applied, hand_edits, owes_replacement: false, ..record };
        draft.record.as_ref().is_none_or(|stored| !is_same_record(stored, &record)).then_some(record)
    }
}

impl Upstream {
    fn add(&mut self, draft: &DraftChange, desired: &Desired) {
        let address = &draft.slot.address;
        if address.resource.mode != Mode::Managed {
            let whole_block =
                |used: &Dependency| Dependency::Group { block: used.block(), within: ModuleInstance::default() };
            self.behind_data.entry(address.block()).or_default().extend(desired.dependencies.iter().map(whole_block));
        }
        if draft.action.is_some() {
            self.changing.extend(Dependency::all_on(address));
        }
        if let (Some(Action::Update | Action::Replace), Some(live)) = (draft.action, &draft.live) {
            self.altered.insert(address.clone(), (live.attributes.clone(), desired.attributes.clone()));
        }
    }

    /// The first instance of `selector` that the plan updates or replaces, with a change at `path`.
    fn altered_in(&self, selector: &Selector, path: &Path) -> Option<&InstanceAddress> {
        let (resource, key) = selector.resource.clone()?;
        let most = if key == InstanceKey::None { usize::MAX } else { 1 };
        let first = InstanceAddress { module: selector.module.clone(), resource, key };
        let mut altered = self.altered.range(first..).take(most).take_while(|(address, _)| selector.selects(address));
        let changed = altered.find(|(_, (live, planned))| *path == Path::ROOT || live.at(path) != planned.at(path));
        changed.map(|(address, _)| address)
    }
}

/// Whether the object keeps its values, and changes in what is protected, ignored or sensitive. A state file has
/// none of that, so the first plan after an import does not count.
fn has_new_settings(draft: &DraftChange, desired: &Desired, ignore_changes: &[Path]) -> bool {
    let (None, Some(record)) = (draft.action, &draft.record) else { return false };
    let stored = &record.object.attributes;
    // Text that repeats a stored secret is masked already, so only what the document adds counts.
    let has_new_secret = || {
        let masked = stored.hidden_like(stored);
        !identical(&masked, &masked.hidden_like(&desired.arguments.ephemeral_as_null()))
    };
    // An omitted block is left alone only while the backend plans something in it.
    let may_be_computed = |path: &Path| {
        let block = &draft.schema.block;
        block.planned_by == PlannedBy::Backend
            && desired.arguments.at(path).length().is_none_or(|length| length == 0)
            && block.blocks.iter().any(|it| *path == Path::ROOT.attribute(it.name.clone()))
    };
    record.endpoint.is_some()
        && (record.prevent_destroy != desired.prevent_destroy
            || ignore_changes.iter().any(|path| !record.unwatched().contains(path))
            || record.ignore_changes.iter().flatten().any(|path| !ignore_changes.contains(path))
            || record.ignored.iter().any(|path| !desired.ignored.contains(path) && !may_be_computed(path))
            || (!identical(stored, &desired.attributes) && has_new_secret()))
}
