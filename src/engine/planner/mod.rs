//! Makes a plan: walks the documents against what is live, then checks and orders what it found.

mod assemble;
mod dependents;
mod evidence;
mod identity;
mod instance;
mod losses;
mod moves;
mod removals;
mod renames;
mod reverts;
mod scope;
mod side_effects;
mod survey;
mod walk;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};

use super::choice::Stored;
use super::compare::identical;
use super::lineup::{Lineup, Tier};
use super::link::Link;
use super::validate::{load, requests};
use super::{Action, Deferred, Desired, Environment, Intent, Plan, PlanMode, PlanOptions, Revert};
use crate::lang::{Configuration, Documents, Evaluator, Run};
use crate::model::{
    Dependency, Diagnostic, Diagnostics, Diff, InstanceAddress, ManagedObject, Mode, Object, Path, Place,
    ProviderAddress, ResourceAddress, ResourceName, ResourceSchema, Slot, State, Str, UniqueKey, Value,
};
use moves::Moves;
use scope::Scope;
use survey::Survey;

pub struct PlanInput<'a> {
    pub environment: &'a Environment,
    pub documents: &'a Documents,
    pub state: &'a State,
    /// Writes of earlier applies whose outcome was never recorded.
    pub open_intents: &'a [Arc<Intent>],
    pub options: PlanOptions,
    pub now: DateTime<Utc>,
}

/// Plans `documents` against the live objects. It changes nothing, in the state or anywhere else.
pub async fn plan(input: PlanInput<'_>) -> Result<Plan, Diagnostics> {
    let mut planner = Planner::new(&input).await?;
    let outputs = if input.options.revert {
        planner.plan_reverts().await;
        planner.revert.outputs(&input.state.outputs, None)
    } else {
        planner.walk().await;
        let outputs = planner.outputs();
        planner.stop_on_errors()?;
        planner.plan_removals().await;
        outputs
    };
    planner.stop_on_errors()?;
    planner.follow_renames();
    planner.mark_dependents_of_replacements();
    planner.items.sort_by(|a, b| a.slot.cmp(&b.slot));
    planner.check_identities();
    planner.stop_on_errors()?;
    let order = planner.order();
    let order = planner.diagnostics.absorb(order);
    let taken = planner.look_for_taken_names().await;
    planner.foresee_losses().await;
    planner.foresee_side_effects().await;
    match order {
        Some(order) if !planner.diagnostics.has_errors() => planner.assemble(order, outputs, taken),
        _ => Err(planner.diagnostics),
    }
}

/// An object that is named as in an `import` block.
pub struct Sought {
    pub provider: ProviderAddress,
    pub type_name: Str,
    pub id: Str,
}

/// Reads objects through providers as the documents configure them. Answers for each, in order.
pub async fn look_up(
    environment: &Environment,
    documents: &Documents,
    state: &State,
    sought: &[Sought],
) -> Result<Vec<Result<(Arc<ResourceSchema>, Object), Diagnostic>>, Diagnostics> {
    // A destroy plan evaluates just what the providers need.
    let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
    let input = PlanInput { environment, documents, state, open_intents: &[], options, now: Utc::now() };
    let mut planner = Planner::new(&input).await?;
    let mut routes = Vec::new();
    for Sought { provider, type_name, .. } in sought {
        let name = ResourceName { mode: Mode::Managed, type_name: type_name.clone(), name: Str::default() };
        let route = planner.lineup.route(provider, &name);
        if route.tier == Tier::Plugin {
            let configuration = &planner.configuration;
            let names = [&provider.name].into();
            planner.lineup.load(requests(configuration, &documents.root, &configuration.requirements(), &names)?).await;
        }
        routes.push((planner.lineup.schema(&route, &name)?, route));
    }
    planner.walk().await;
    planner.stop_on_errors()?;
    let mut found = Vec::new();
    for ((schema, route), Sought { id, .. }) in routes.into_iter().zip(sought) {
        let link = planner.connect(&route).await?;
        found.push(instance::import(&link, &schema, id).await.map(|object| (schema, object)));
    }
    Ok(found)
}

struct Planner<'a> {
    input: &'a PlanInput<'a>,
    planned_at: Str,
    configuration: Arc<Configuration>,
    lineup: Lineup,
    evaluator: Evaluator,
    scope: Scope<'a>,
    /// The state as it will be once the plan's bookkeeping is committed.
    state: State,
    moves: Moves,
    moved_from: HashMap<InstanceAddress, InstanceAddress>,
    survey: Survey,
    /// Each object in scope, changed or not.
    items: Vec<Item>,
    /// Objects that a `removed` block takes out of the state.
    forgotten: Vec<(Slot, Arc<ManagedObject>)>,
    /// The blocks with `create_before_destroy`, and all that they depend on.
    creating_first: HashSet<ResourceAddress>,
    triggers: BTreeMap<InstanceAddress, Vec<InstanceAddress>>,
    revert: Revert,
    /// The groups that the documents give any instance.
    inhabited: HashSet<Dependency>,
    /// The instances that have a step, and the groups that they are in.
    changing: HashSet<Dependency>,
    /// The positions in `items` of updates and replacements.
    altered: BTreeMap<InstanceAddress, usize>,
    /// What each data source read. State holds no data sources, so their readers inherit this.
    behind_data: HashMap<ResourceAddress, Vec<Dependency>>,
    data: BTreeMap<InstanceAddress, Value>,
    new_settings: Vec<String>,
    deferred: BTreeMap<ResourceAddress, Deferred>,
    /// Blocks that read as unknown: failed, deferred, or out of scope and not to be evaluated.
    withheld: Vec<ResourceAddress>,
    failed: HashSet<ResourceAddress>,
    diagnostics: Diagnostics,
}

/// What the plan has decided about one object.
#[derive(Clone)]
struct Item {
    slot: Slot,
    /// `None` where nothing happens to it.
    action: Option<Action>,
    link: Arc<Link>,
    schema: Arc<ResourceSchema>,
    place: Option<Place>,
    /// As stored.
    record: Option<Arc<ManagedObject>>,
    /// As it is now.
    live: Option<Object>,
    desired: Option<Desired>,
    diff: Diff,
    reason: Option<String>,
    data_loss: Vec<String>,
    side_effects: Option<Vec<super::SideEffect>>,
    import_id: Option<Str>,
    /// It has conditions, and depends on what the plan changes.
    needs_check: bool,
    /// It is unchanged, and uses a replaced object whose delete may remove or alter it.
    may_be_taken_along: bool,
    /// Of a replacement: only a name that is not known yet forces it, and that may turn out the same.
    may_stay: bool,
    /// Of a replacement: the update that will do instead if its parent turns out to be renamed in place.
    if_renamed: Option<Box<(Desired, Diff)>>,
}

impl Item {
    fn new(slot: Slot, link: Arc<Link>, schema: Arc<ResourceSchema>, place: Option<Place>) -> Self {
        Self {
            slot,
            action: None,
            link,
            schema,
            place,
            record: None,
            live: None,
            desired: None,
            diff: Diff::new(),
            reason: None,
            data_loss: Vec::new(),
            side_effects: None,
            import_id: None,
            needs_check: false,
            may_be_taken_along: false,
            may_stay: false,
            if_renamed: None,
        }
    }

    fn creates(&self) -> bool {
        matches!(self.action, Some(Action::Create | Action::Replace))
    }

    fn deletes(&self) -> bool {
        matches!(self.action, Some(Action::Delete | Action::Replace))
    }

    /// Whether it keeps its values, and changes in what is protected, ignored or sensitive. A state
    /// file has none of that, so the first plan after an import does not count.
    fn has_new_settings(&self, ignore_changes: &[Path]) -> bool {
        let record = self.record.as_ref().filter(|record| self.action.is_none() && record.endpoint.is_some());
        record.zip(self.desired.as_ref()).is_some_and(|(record, desired)| {
            let stored = &record.object.attributes;
            // Text that repeats a stored secret is masked already, so only what the document adds counts.
            let has_new_secret = || {
                let masked = stored.as_sensitive_as(stored);
                !identical(&masked, &masked.as_sensitive_as(&desired.arguments))
            };
            // An omitted block is left out of drift only while the backend plans something in it.
            let may_be_computed = |path: &Path| {
                let block = &self.schema.block;
                block.verbatim
                    && desired.arguments.at(path).length().is_none_or(|length| length == 0)
                    && block.blocks.iter().any(|it| *path == Path::ROOT.attribute(it.name.clone()))
            };
            record.prevent_destroy != desired.prevent_destroy
                || ignore_changes.iter().any(|path| !record.ignored.contains(path))
                || record.ignored.iter().any(|path| !desired.ignored.contains(path) && !may_be_computed(path))
                || (!identical(stored, &desired.attributes) && has_new_secret())
        })
    }

    fn old_keys(&self) -> Vec<UniqueKey> {
        self.live.as_ref().map(|live| (self.schema.keys)(&live.attributes)).unwrap_or_default()
    }

    fn new_keys(&self) -> Vec<UniqueKey> {
        let desired = self.desired.as_ref().filter(|_| self.slot.address.resource.mode == Mode::Managed);
        desired.map(|desired| (self.schema.keys)(&desired.attributes)).unwrap_or_default()
    }

    /// `problem`, placed at this object's block, and without its secrets.
    fn locate(&self, problem: Diagnostic) -> Diagnostic {
        let values = self.live.iter().map(|live| &live.attributes).chain(self.desired.iter().map(|d| &d.attributes));
        problem.redacted(&Value::tuple(values.cloned())).at(self.place.clone()).about(&self.slot)
    }
}

impl<'a> Planner<'a> {
    async fn new(input: &'a PlanInput<'a>) -> Result<Self, Diagnostics> {
        let PlanInput { environment, options, .. } = input;
        let documents = &options.evaluated(input.documents);
        let mut lineup = Lineup::new(&environment.backends, &environment.plugins);
        let stored = Some(Stored { environment, state: input.state, intents: input.open_intents });
        let (configuration, mut diagnostics) =
            load(&mut lineup, documents.files.clone(), &documents.root, stored).await;
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        let configuration = Arc::new(configuration);
        let planned_at: Str = input.now.to_rfc3339_opts(SecondsFormat::Secs, true).into();
        let run = Run {
            workspace: environment.workspace.clone(),
            applying: false,
            planned_at: planned_at.clone(),
            functions: lineup.functions(),
        };
        let (evaluator, problems) = Evaluator::new(configuration.clone(), &documents.variables, run);
        environment.secrets.add(&evaluator.root_variables());
        diagnostics.extend(problems);
        let mut state = input.state.clone();
        let moves = Moves::new(configuration.clone());
        let moved_from = moves::apply(&moves, &lineup, &mut state, &mut diagnostics);
        let scope = Scope::new(options, &configuration, &state, &mut diagnostics);
        let planner = Self {
            input,
            planned_at,
            creating_first: creating_first(&configuration, &scope),
            triggers: BTreeMap::new(),
            revert: Revert::default(),
            configuration,
            lineup,
            evaluator,
            scope,
            state,
            moves,
            moved_from,
            survey: Survey::default(),
            items: Vec::new(),
            forgotten: Vec::new(),
            inhabited: HashSet::new(),
            changing: HashSet::new(),
            altered: BTreeMap::new(),
            behind_data: HashMap::new(),
            data: BTreeMap::new(),
            new_settings: Vec::new(),
            deferred: BTreeMap::new(),
            withheld: Vec::new(),
            failed: HashSet::new(),
            diagnostics,
        };
        planner.stop_on_errors()?;
        Ok(planner)
    }

    fn mode(&self) -> PlanMode {
        self.input.options.mode
    }

    fn stop_on_errors(&self) -> Result<(), Diagnostics> {
        if self.diagnostics.has_errors() { Err(self.diagnostics.clone()) } else { Ok(()) }
    }

    fn place_of(&self, address: &InstanceAddress) -> Option<Place> {
        self.configuration.resource(&address.block()).map(|resource| resource.place.clone())
    }

    /// The root outputs as the apply will leave them.
    fn outputs(&mut self) -> BTreeMap<Str, Value> {
        let prior = &self.input.state.outputs;
        if self.mode() == PlanMode::Destroy {
            return if self.scope.is_partial() { prior.clone() } else { BTreeMap::new() };
        }
        let (mut outputs, problems) = self.evaluator.finish();
        self.diagnostics.extend(problems);
        let nothing_will_decide_them =
            self.mode() == PlanMode::RefreshOnly || (self.scope.is_partial() && self.changing.is_empty());
        if nothing_will_decide_them {
            outputs.retain(|name, value| {
                !value.has_unknown() || prior.get(name).map(|old| *value = old.clone()).is_some()
            });
        }
        outputs
    }
}

/// As in Terraform, `create_before_destroy` spreads to dependencies: the old object needs them until it goes.
/// It does not spread from a block that the plan leaves out.
fn creating_first(configuration: &Configuration, scope: &Scope) -> HashSet<ResourceAddress> {
    let mut blocks = HashSet::new();
    for resource in configuration.resources().iter().rev().filter(|it| !scope.is_partial() || scope.walks(&it.address))
    {
        if resource.lifecycle.create_before_destroy || blocks.contains(&resource.address) {
            blocks.extend(resource.upstream.iter().chain([&resource.address]).cloned());
        }
    }
    blocks
}
