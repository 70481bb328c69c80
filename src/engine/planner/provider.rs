//! Connects to one provider for a plan, settles its open intents, and reads all of its objects at once.
//!
//! Nothing here changes what another provider sees, so providers can be read at the same time.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::context::{Context, PlanInput};
use crate::engine::backend::{BackendError, ErrorClass, Observation};
use crate::engine::compare::take_whole;
use crate::engine::ephemeral::complete_stored;
use crate::engine::journal::{Intent, IntentId};
use crate::engine::plan::{Finding, Migration, Operation, PlanMode};
use crate::engine::providers::{ClientKey, ProviderClient, register_secrets};
use crate::engine::refresh::{
    EndpointChange, RefreshError, Refreshed, RefreshedObject, StoredObject, assume_unchanged, find_successors, refresh,
};
use crate::engine::settle::{OpenCreate, Settlement, Siblings, outcome_unknown};
use crate::lang::Evaluator;
use crate::model::{
    Code, Dependency, Diagnostic, Diagnostics, InstanceAddress, ManagedObject, Object, Path, Place, ProviderRecord,
    Slot, State, StateEdit, is_same_endpoint,
};

pub(super) struct ProviderOutcome {
    pub status: ProviderStatus,
    pub diagnostics: Diagnostics,
}

pub(super) enum ProviderStatus {
    Ready(Box<ReadProvider>),
    /// It needs what this plan has yet to apply, for this reason.
    Deferred(String),
    /// It could not be read with settings that were computed from these instances.
    Unreadable(BTreeSet<Dependency>),
    Failed,
}

/// A connected provider, and what was found there.
pub(super) struct ReadProvider {
    pub client: Arc<ProviderClient>,
    /// The instances that its settings were computed from.
    pub dependencies: BTreeSet<Dependency>,
    /// Its stored objects in the plan's scope. Each is taken out when its change is drafted.
    pub objects: HashMap<Slot, PriorObject>,
    /// What the state has to learn: finished creates, migrated objects and, if refresh-only, new baselines.
    pub edits: Vec<StateEdit>,
    pub drift: Vec<Finding>,
    pub migrations: Vec<Migration>,
    pub settled: Vec<IntentId>,
    /// Addresses at which an interrupted create may have made an object that cannot be looked up.
    pub in_doubt: BTreeMap<InstanceAddress, (IntentId, Diagnostic)>,
}

pub(super) struct PriorObject {
    pub record: Arc<ManagedObject>,
    /// `None` where the object is gone.
    pub live: Option<Object>,
}

/// What to do when the document's settings for a provider are not known yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WhenUnknown {
    Defer,
    UseStored,
}

/// A provider's configuration as the documents have it.
#[derive(Default)]
pub(super) struct DeclaredProvider {
    /// `None` where the documents do not mention the provider, or its settings are not known yet.
    pub record: Option<Arc<ProviderRecord>>,
    dependencies: BTreeSet<Dependency>,
}

/// Evaluates the provider's settings, whose upstream blocks must have been planned, and notes their secrets.
pub(super) fn evaluate_provider(
    context: &Context,
    evaluator: &mut Evaluator,
    key: &ClientKey,
) -> Result<DeclaredProvider, Diagnostics> {
    let (Some(provider), Ok((backend, _))) =
        (context.configuration.provider(&key.provider), context.backends.backend(key))
    else {
        return Ok(DeclaredProvider::default());
    };
    if !evaluator.declares_provider(&key.provider)? {
        return Ok(DeclaredProvider::default());
    }
    let (settings, dependencies) = match evaluator.provider_settings(&key.provider, &backend.schema().settings)? {
        Some(it) if it.value.has_unknown() => {
            return Ok(DeclaredProvider { record: None, dependencies: it.dependencies });
        }
        Some(it) => (Some(it.value), it.dependencies),
        None => (None, BTreeSet::new()),
    };
    let documents = context.input.documents;
    let (files, root) = ((*documents.files).clone(), documents.root.clone());
    let record = ProviderRecord { settings, files, root, ..ProviderRecord::new(provider.source.clone()) };
    register_secrets(context.input.environment, &context.backends, key, &record);
    Ok(DeclaredProvider { record: Some(Arc::new(record)), dependencies })
}

/// Evaluates the provider's settings now, and leaves all calls to the future. `needed_at` places the errors of a
/// provider that has no block.
pub(super) fn read_provider<'a>(
    context: &'a Context<'a>,
    evaluator: &mut Evaluator,
    state: &'a State,
    key: ClientKey,
    when_unknown: WhenUnknown,
    needed_at: Option<Place>,
) -> BoxFuture<'a, (ClientKey, ProviderOutcome)> {
    let declared = evaluate_provider(context, evaluator, &key);
    let stored = state.provider_or_default(&key.provider);
    if let Ok(DeclaredProvider { record: None, .. }) = declared {
        register_secrets(context.input.environment, &context.backends, &key, &stored);
    }
    async move {
        let mut diagnostics = Diagnostics::default();
        let status = match diagnostics.absorb(declared) {
            None => ProviderStatus::Failed,
            Some(DeclaredProvider { record: None, .. }) if when_unknown == WhenUnknown::Defer => {
                ProviderStatus::Deferred(format!(
                    "the settings of provider {} are only known after this apply",
                    key.provider
                ))
            }
            Some(DeclaredProvider { record, dependencies }) => {
                let record = record.unwrap_or(stored);
                let read = connect_and_read(context, state, &key, &record, needed_at, &mut diagnostics).await;
                match diagnostics.absorb(read) {
                    Some(read) => ProviderStatus::Ready(Box::new(ReadProvider { dependencies, ..read })),
                    None => ProviderStatus::Unreadable(dependencies),
                }
            }
        };
        (key, ProviderOutcome { status, diagnostics })
    }
    .boxed()
}

pub(super) async fn connect(
    context: &Context<'_>,
    key: &ClientKey,
    record: &ProviderRecord,
) -> Result<ProviderClient, Diagnostic> {
    ProviderClient::connect(context.input.environment, &context.backends, key, record).await.map_err(|error| {
        let place = context.place_of_provider(&key.provider, error.path.as_ref().unwrap_or(&Path::ROOT));
        error.diagnose_connection(&key.provider).at(place)
    })
}

async fn connect_and_read(
    context: &Context<'_>,
    state: &State,
    key: &ClientKey,
    record: &ProviderRecord,
    needed_at: Option<Place>,
    warnings: &mut Diagnostics,
) -> Result<ReadProvider, Diagnostics> {
    let record = &if context.input.options.revert {
        let PlanInput { environment, documents, .. } = context.input;
        complete_stored(environment, &context.backends, (documents, state), key, record, false).await?
    } else {
        record.clone()
    };
    let client = connect(context, key, record).await.map_err(|problem| problem.at(needed_at.clone()))?;
    let mut provider = ReadProvider {
        client: Arc::new(client),
        dependencies: BTreeSet::new(),
        objects: HashMap::new(),
        edits: Vec::new(),
        drift: Vec::new(),
        migrations: Vec::new(),
        settled: Vec::new(),
        in_doubt: BTreeMap::new(),
    };
    let mut state = Cow::Borrowed(state);
    for intent in context.input.open_intents {
        if context.key_of_intent(intent) == *key {
            let edits = provider.settle(context, &state, intent, &needed_at, warnings).await?;
            for edit in edits {
                state.to_mut().edit(edit.clone());
                provider.edits.push(edit);
            }
        }
    }
    let mut refreshed = refresh_in_scope(context, &state, &provider.client).await?;
    if context.input.options.revert {
        find_successors(&provider.client, &mut refreshed.objects).await;
    }
    provider.take_in(context, refreshed)?;
    Ok(provider)
}

impl ReadProvider {
    /// The edits that record what an interrupted create did make. The refresh shows what came of any other write.
    async fn settle(
        &mut self,
        context: &Context<'_>,
        state: &State,
        intent: &Intent,
        needed_at: &Option<Place>,
        warnings: &mut Diagnostics,
    ) -> Result<Vec<StateEdit>, Diagnostic> {
        let (client, job) = (&*self.client, intent.job.as_deref());
        let address = &context.moves.destination(&intent.address).0;
        let schema = context.backends.schema(&client.key, &address.resource)?;
        let (Operation::Create, Some(desired)) = (intent.operation, &intent.desired) else {
            // The refresh must see the job's result. How the job ended shows there too.
            if let Some(record) = state.current(address)
                && let Err(error) = client.await_job(&schema, job, &record.object.attributes).await
            {
                let problem = error.diagnose("Cannot finish what an interrupted apply began").about(address);
                if error.class != ErrorClass::Rejected {
                    return Err(problem);
                }
                // This plan may hold the cure, so it goes on. The intent stays open for the next one.
                warnings.push(problem.into_warning());
            } else {
                self.settled.push(intent.id);
            }
            return Ok(Vec::new());
        };
        let others = (context.input.open_intents.iter())
            .filter(|other| other.id != intent.id && other.address.type_name() == intent.address.type_name())
            .filter_map(|other| Some(&other.desired.as_ref()?.arguments));
        let siblings = Siblings::of(intent, state, others);
        let failed = |error: BackendError| {
            let problem = error.diagnose("Cannot look for what an interrupted apply may have created");
            problem.about(address).at(context.place_of(address)).at(needed_at.clone())
        };
        let open = OpenCreate { client, schema: &schema, intent, desired };
        let edits = match open.settle(job, &siblings).await.map_err(failed)? {
            Settlement::Unknowable(candidates) => {
                self.in_doubt.insert(address.clone(), (intent.id, outcome_unknown(address, &candidates)));
                return Ok(Vec::new());
            }
            Settlement::Made(object) if !client.is_managed_elsewhere(&schema, &object).await.map_err(failed)? => {
                let record = ManagedObject { tainted: intent.has_commands, ..client.record_of(object, desired, None) };
                record_made(state, address, intent, record)
            }
            Settlement::Made(_) | Settlement::NotMade | Settlement::Taken(_) => Vec::new(),
        };
        self.settled.push(intent.id);
        Ok(edits)
    }

    /// Fails if any object is unreadable.
    fn take_in(&mut self, context: &Context, refreshed: Refreshed) -> Result<(), Diagnostics> {
        self.migrations = refreshed.migrations;
        self.objects.reserve(refreshed.objects.len());
        let mut problems = Diagnostics::default();
        for object in refreshed.objects {
            if let Some(problem) = object.read_error() {
                let provider_place = context.place_of_provider(&self.client.key.provider, &Path::ROOT);
                problems.push(problem.at(context.place_of(&object.slot.address)).at(provider_place));
                continue;
            }
            let is_refresh_only = context.mode() == PlanMode::RefreshOnly;
            // No other plan does anything about a setting that the documents omit.
            if let Some(mut drift) = object.drift()
                && drift.retain(|difference| is_refresh_only || !difference.undeclared)
            {
                self.drift.push(Finding { slot: object.slot.clone(), drift });
            }
            let RefreshedObject { slot, record, was_migrated, observation, successor, .. } = object;
            let is_taken_over = successor.is_some();
            let live = if let Observation::Present(live) = observation { Some(live) } else { successor.map(|it| *it) };
            if is_refresh_only {
                self.edits.push(self.new_baseline(slot.clone(), &record, live.clone()));
            } else if is_taken_over {
                // What differs stays drift until the revert has really undone it.
                let finding = self.drift.last().filter(|finding| finding.slot == slot);
                let differing =
                    Vec::from_iter(finding.iter().flat_map(|it| it.drift.differences()).map(|it| it.path.top()));
                let restored = |live: Object| Object {
                    attributes: take_whole(&live.attributes, &record.object.attributes, &differing),
                    ..live
                };
                self.edits.push(self.new_baseline(slot.clone(), &record, live.clone().map(restored)));
            } else if was_migrated {
                self.edits.push(StateEdit::Put(slot.clone(), record.clone()));
            }
            self.objects.insert(slot, PriorObject { record, live });
        }
        problems.or_ok(())
    }

    fn new_baseline(&self, slot: Slot, record: &ManagedObject, live: Option<Object>) -> StateEdit {
        let Some(object) = live else { return StateEdit::Remove(slot) };
        let endpoint = Some(self.client.endpoint.clone());
        StateEdit::Put(slot, Arc::new(ManagedObject { object, endpoint, hand_edits: Vec::new(), ..record.clone() }))
    }
}

/// The edits that put what an interrupted create has made in the state.
fn record_made(state: &State, address: &InstanceAddress, intent: &Intent, made: ManagedObject) -> Vec<StateEdit> {
    let (current, made) = (Slot::current(address.clone()), Arc::new(made));
    let deposed = Slot { address: address.clone(), deposed: Some(state.next_deposed_key(address)) };
    let is_late = intent.made.is_some();
    match state.current(address) {
        None => vec![StateEdit::Put(current, made)],
        // Another worker has found the object, or has made a second one that others may use by now.
        Some(holder) if is_late && holder.object.id == made.object.id => Vec::new(),
        Some(holder) if is_late && intent.supersedes.as_ref() != Some(&holder.object.id) => {
            vec![StateEdit::Put(deposed, made)]
        }
        Some(holder) if holder.object.id == made.object.id => vec![StateEdit::Put(current, made)],
        Some(holder) => vec![StateEdit::Put(deposed, holder.clone()), StateEdit::Put(current, made)],
    }
}

async fn refresh_in_scope(
    context: &Context<'_>,
    state: &State,
    client: &ProviderClient,
) -> Result<Refreshed, Diagnostic> {
    let stored: Vec<StoredObject> = (state.objects.iter())
        .filter(|(slot, record)| {
            context.key_of_object(slot, record) == client.key && context.scope.reads(&slot.address)
        })
        .map(|(slot, record)| (slot.clone(), record.clone()))
        .collect();
    let at_provider = |problem: Diagnostic| problem.at(context.place_of_provider(&client.key.provider, &Path::ROOT));
    let endpoint_change =
        if context.input.options.accept_endpoint_change { EndpointChange::Accept } else { EndpointChange::Refuse };
    if endpoint_change == EndpointChange::Refuse {
        check_endpoint_details(context, client, &stored).await.map_err(at_provider)?;
    }
    let refreshed = if context.input.options.skip_refresh {
        assume_unchanged(&context.backends, client, stored, endpoint_change).await
    } else {
        refresh(&context.backends, client, stored, endpoint_change).await
    };
    let refreshed = refreshed.map_err(|error| match error {
        RefreshError::Endpoint(problem) => at_provider(problem),
        RefreshError::Object(slot, problem) => problem.at(context.place_of(&slot.address)),
    })?;
    let objects = &refreshed.objects;
    let was_never_seen =
        |it: &RefreshedObject| it.record.endpoint.is_none() && matches!(it.observation, Observation::Absent);
    if endpoint_change == EndpointChange::Refuse && !objects.is_empty() && objects.iter().all(was_never_seen) {
        return Err(at_provider(likely_wrong_endpoint(client, objects.len())));
    }
    Ok(refreshed)
}

/// Release 0.1.0 stored a plugin's endpoint without its profile, role or cluster. The stored settings have them.
async fn check_endpoint_details(
    context: &Context<'_>,
    client: &ProviderClient,
    stored: &[StoredObject],
) -> Result<(), Diagnostic> {
    let lacks_details = |record: &ManagedObject| {
        record.endpoint.as_ref().is_some_and(|it| *it != client.endpoint && is_same_endpoint(it, &client.endpoint))
    };
    let Some((_, record)) = stored.iter().find(|(_, record)| lacks_details(record)) else { return Ok(()) };
    let Some(settings) = context.input.state.providers.get(&record.provider) else { return Ok(()) };
    let endpoint = client.endpoint_with(context.input.environment, settings).await;
    client.check_endpoint(&ManagedObject { endpoint, ..ManagedObject::clone(record) })
}

fn likely_wrong_endpoint(client: &ProviderClient, count: usize) -> Diagnostic {
    Diagnostic::error(
        Code::EndpointChanged,
        "None of the imported objects was found",
        format!(
            "The state file gave provider {} {count} object(s), and {} has none of them, so this is likely the \
             wrong endpoint. If they are really gone, plan with --accept-endpoint-change.",
            client.key.provider, client.endpoint
        ),
    )
    .about(&client.key.provider)
}
