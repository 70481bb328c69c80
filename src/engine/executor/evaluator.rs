//! Evaluates the documents again during an apply, as the values that were unknown arrive.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use super::active::lock;
use crate::engine::ephemeral::{Opener, require_variables};
use crate::engine::journal::{Progress, StepOutcome};
use crate::engine::plan::{Operation, Plan, PlanMode};
use crate::engine::providers::{Environment, JobBackends};
use crate::lang::{Command, Configuration, Documents, Evaluator};
use crate::model::{BlockSchema, Diagnostics, InstanceAddress, Path, Place, ProviderAddress, State, Str, Value};

pub(super) struct ApplyEvaluator {
    configuration: Arc<Configuration>,
    evaluator: Arc<Mutex<Evaluator>>,
}

impl ApplyEvaluator {
    pub fn new(
        environment: &Environment,
        backends: &JobBackends,
        documents: &Documents,
        plan: &Plan,
        state: &State,
        progress: &Progress,
    ) -> Result<Self, Diagnostics> {
        let (configuration, problems) =
            Configuration::edited(documents, &|name| backends.is_native(name), backends.test_edits());
        let configuration = Arc::new(problems.or_ok(configuration)?);
        require_variables(&documents.variables, None)?;
        let run = backends.run(&environment.workspace, true, &plan.planned_at);
        let (evaluator, problems) = Evaluator::new(configuration.clone(), &documents.variables, run);
        let mut evaluator = problems.or_ok(evaluator)?;
        environment.secrets.add(&evaluator.root_variables());

        let written: HashSet<usize> = (progress.ended.iter())
            .filter(|(_, outcome)| **outcome == StepOutcome::Done)
            .filter_map(|(&index, _)| plan.steps.get(index))
            .filter(|step| matches!(step.operation, Operation::Create | Operation::Update))
            .filter_map(|step| step.change)
            .collect();
        let stored = state.objects.iter().filter(|(slot, _)| slot.deposed.is_none());
        let stored = stored.map(|(slot, record)| (&slot.address, &record.object.attributes));
        let pending = plan.changes.iter().enumerate().filter(|(at, _)| !written.contains(at));
        let pending =
            pending.filter_map(|(_, change)| Some((&change.slot.address, &change.after.as_ref()?.attributes)));
        for (address, attributes) in stored.chain(&plan.data).chain(pending) {
            evaluator.publish(address.clone(), attributes.clone());
        }
        plan.withheld.iter().for_each(|block| evaluator.withhold(block));
        Ok(Self { configuration, evaluator: Arc::new(Mutex::new(evaluator)) })
    }

    /// What opens ephemeral resources for this evaluator.
    pub fn opener<'a>(
        &self,
        environment: &'a Environment,
        backends: &'a JobBackends,
        documents: &'a Documents,
    ) -> Opener<'a> {
        let (configuration, evaluator) = (self.configuration.clone(), self.evaluator.clone());
        Opener {
            environment,
            backends,
            documents,
            configuration,
            evaluator,
            reads_data: false,
            opened: Default::default(),
        }
    }

    /// A provisioner may name its own object by its address, so that is published first.
    pub fn creation_commands(&self, address: &InstanceAddress, made: &Value) -> Result<Vec<Command>, Diagnostics> {
        let mut evaluator = lock(&self.evaluator);
        evaluator.publish(address.clone(), made.clone());
        evaluator.creation_commands(address, made)
    }

    /// Also checks the preconditions that could not be decided while planning.
    pub fn arguments(&self, address: &InstanceAddress, schema: &BlockSchema) -> Result<Value, Diagnostics> {
        Ok(lock(&self.evaluator).arguments(address, schema)?.value)
    }

    /// Makes a result visible to what follows, and checks it against its postconditions.
    pub fn publish(&self, address: &InstanceAddress, attributes: Value) -> Diagnostics {
        let mut evaluator = lock(&self.evaluator);
        evaluator.publish(address.clone(), attributes);
        evaluator.postconditions(address)
    }

    pub fn conditions(&self, address: &InstanceAddress) -> Diagnostics {
        lock(&self.evaluator).conditions(address)
    }

    /// The outputs to store. One that is still unknown reads a block that the plan left out.
    pub fn outputs(&self, plan: &Plan) -> (BTreeMap<Str, Value>, Diagnostics) {
        let (evaluated, diagnostics) = match plan.options.mode {
            PlanMode::Normal => lock(&self.evaluator).finish(),
            PlanMode::Destroy | PlanMode::RefreshOnly => Default::default(),
        };
        let outputs = plan.outputs.iter().filter_map(|(name, planned)| {
            let candidates = [Some(planned), evaluated.get(name), plan.prior_outputs.get(name)];
            let value = candidates.into_iter().flatten().find(|value| !value.has_unknown())?;
            (!value.is_null()).then(|| (name.clone(), value.clone()))
        });
        (outputs.collect(), diagnostics)
    }

    /// The outputs to store after a failure. Those that read an `unfinished` instance stay as they were.
    pub fn outputs_so_far(&self, plan: &Plan, unfinished: &[&InstanceAddress]) -> BTreeMap<Str, Value> {
        let mut outputs = plan.prior_outputs.clone();
        if plan.options.mode == PlanMode::Normal {
            let mut evaluator = lock(&self.evaluator);
            evaluator.retract(unfinished.iter().copied());
            outputs.extend(evaluator.finish().0.into_iter().filter(|(_, value)| !value.has_unknown()));
        }
        outputs.retain(|_, value| !value.is_null());
        outputs
    }

    pub fn ignore_changes(&self, address: &InstanceAddress) -> &[Path] {
        self.configuration.resource(&address.block()).map_or(&[], |resource| &resource.lifecycle.ignore_changes)
    }

    pub fn is_in_check(&self, address: &InstanceAddress) -> bool {
        self.configuration.resource(&address.block()).is_some_and(|resource| resource.in_check)
    }

    pub fn place_of(&self, address: &InstanceAddress, path: &Path) -> Option<Place> {
        Some(self.configuration.resource(&address.block())?.place_of(path))
    }

    pub fn place_of_provider(&self, provider: &ProviderAddress) -> Option<Place> {
        self.configuration.provider(provider)?.place_of(&Path::ROOT)
    }
}
