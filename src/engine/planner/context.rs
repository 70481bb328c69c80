//! The first phase: loads the documents, and works out what no later phase changes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::moves::{self, MovedFrom, Moves};
use super::scope::Scope;
use crate::engine::ephemeral::require_variables;
use crate::engine::journal::Intent;
use crate::engine::plan::{PlanMode, PlanOptions};
use crate::engine::providers::{ClientKey, Environment, JobBackends, StoredWorkspace, load_configuration};
use crate::lang::{Configuration, Documents, Evaluator, Resource, Run};
use crate::model::{
    Code, Diagnostics, InstanceAddress, ManagedObject, Path, Place, ProviderAddress, ResourceAddress, Slot, State, Str,
};

pub struct PlanInput<'a> {
    pub environment: &'a Environment,
    pub documents: &'a Documents,
    pub state: &'a State,
    /// Writes of earlier applies whose outcome was never recorded.
    pub open_intents: &'a [Arc<Intent>],
    pub options: PlanOptions,
    pub now: DateTime<Utc>,
}

/// What every phase may read.
pub(super) struct Context<'a> {
    pub input: &'a PlanInput<'a>,
    pub planned_at: Str,
    pub configuration: Arc<Configuration>,
    pub backends: JobBackends,
    pub moves: Moves,
    pub scope: Scope<'a>,
    /// The blocks with `create_before_destroy`, and all that they depend on.
    pub creating_first: HashSet<ResourceAddress>,
    /// The providers that the documents give those stored objects that `for_each` on a provider concerns.
    picked_providers: HashMap<InstanceAddress, ProviderAddress>,
}

pub(super) struct Loaded<'a> {
    pub context: Context<'a>,
    pub evaluator: Evaluator,
    /// The stored state, with its objects at their new addresses.
    pub state: State,
    pub moved_from: MovedFrom,
    /// These are all warnings.
    pub diagnostics: Diagnostics,
}

/// What becomes of an `import` block whose resource is not declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UndeclaredImports {
    Refuse,
    Allow,
}

pub(super) async fn load<'a>(input: &'a PlanInput<'a>, imports: UndeclaredImports) -> Result<Loaded<'a>, Diagnostics> {
    let PlanInput { environment, options, .. } = input;
    let documents = &options.evaluated(input.documents);
    let mut backends = JobBackends::new(&environment.backends, &environment.plugins);
    let stored = Some(StoredWorkspace { environment, state: input.state, intents: input.open_intents });
    let (configuration, mut diagnostics) = load_configuration(&mut backends, documents, stored).await;
    if imports == UndeclaredImports::Allow {
        let places = HashSet::<_>::from_iter(configuration.undeclared_imports().into_iter().map(|it| Some(it.place)));
        diagnostics = diagnostics.into_iter().filter(|problem| !places.contains(&problem.place)).collect();
        backends.load_stored(input.state, input.open_intents).await;
    }
    stop_on_errors(&diagnostics)?;

    let configuration = Arc::new(configuration);
    let planned_at = Run::timestamp(input.now);
    let run = backends.run(&environment.workspace, false, &planned_at);
    require_variables(&documents.variables, None)?;
    let (mut evaluator, problems) = Evaluator::new(configuration.clone(), &documents.variables, run);
    environment.secrets.add(&evaluator.root_variables());
    // The end of the walk reports a failed validation again.
    let goes_on = backends.test_edits().is_some_and(|edits| edits.outlasts_invalid_variables);
    diagnostics.extend(problems.into_iter().filter(|problem| !goes_on || problem.code != Code::ConditionFailed));

    let mut state = input.state.clone();
    let moves = Moves::new(configuration.clone());
    let moved_from = moves::apply(&moves, &backends, &mut state, &mut diagnostics);
    let scope = Scope::new(options, &configuration, &state, &mut diagnostics);
    stop_on_errors(&diagnostics)?;
    let creating_first = creating_first(&configuration, &scope);
    let picked_providers = (state.objects.iter())
        .filter(|(slot, record)| {
            configuration.resource(&slot.address.block()).is_some_and(|block| is_picked_by_key(block, record))
        })
        .filter_map(|(slot, _)| Some((slot.address.clone(), evaluator.provider_of(&slot.address).ok()?)))
        .collect();
    let context =
        Context { input, planned_at, configuration, backends, moves, scope, creating_first, picked_providers };
    Ok(Loaded { context, evaluator, state, moved_from, diagnostics })
}

pub(super) fn stop_on_errors(diagnostics: &Diagnostics) -> Result<(), Diagnostics> {
    if diagnostics.has_errors() { Err(diagnostics.clone()) } else { Ok(()) }
}

impl Context<'_> {
    pub fn mode(&self) -> PlanMode {
        self.input.options.mode
    }

    pub fn place_of(&self, address: &InstanceAddress) -> Option<Place> {
        self.configuration.resource(&address.block()).map(|resource| resource.place.clone())
    }

    pub fn place_of_provider(&self, provider: &ProviderAddress, path: &Path) -> Option<Place> {
        self.configuration.provider(provider)?.place_of(path)
    }

    pub fn key_of_block(&self, resource: &Resource) -> ClientKey {
        self.backends.client_key(&resource.provider, &resource.address.resource)
    }

    /// A stored object is served by its block's provider, as long as that block is declared. One that the documents
    /// give no instance of a provider with `for_each` stays with the instance that it has.
    pub fn key_of_object(&self, slot: &Slot, record: &ManagedObject) -> ClientKey {
        let provider = match self.configuration.resource(&slot.address.block()) {
            Some(block) if !is_picked_by_key(block, record) => &block.provider,
            _ => self.picked_providers.get(&slot.address).unwrap_or(&record.provider),
        };
        self.backends.client_key(provider, &slot.address.resource)
    }

    pub fn key_of_intent(&self, intent: &Intent) -> ClientKey {
        self.backends.client_key(&intent.provider, &intent.address.resource)
    }
}

fn is_picked_by_key(block: &Resource, record: &ManagedObject) -> bool {
    block.has_repeated_provider() || !record.provider.key.is_none()
}

/// As in Terraform, `create_before_destroy` spreads to dependencies, since the old object needs them until it goes.
/// It does not spread from a block that the plan leaves out.
fn creating_first(configuration: &Configuration, scope: &Scope) -> HashSet<ResourceAddress> {
    let mut blocks = HashSet::new();
    let is_planned = |resource: &&Resource| !scope.is_partial() || scope.walks(&resource.address);
    for resource in configuration.resources().iter().rev().filter(is_planned) {
        if resource.lifecycle.create_before_destroy || blocks.contains(&resource.address) {
            blocks.extend(resource.upstream.iter().chain([&resource.address]).cloned());
        }
    }
    blocks
}
