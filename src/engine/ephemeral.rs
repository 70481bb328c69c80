//! Gets ephemeral values anew, for the jobs that do not walk the documents: an apply, a drift check and a revert.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chrono::Utc;
use futures::FutureExt;
use futures::future::BoxFuture;

use super::compare::fill_unknowns;
use super::instance::Instance;
use super::providers::{
    ClientKey, Environment, JobBackends, ProviderClient, StoredWorkspace, bind_alike, load_configuration,
};
use crate::lang::{Configuration, Documents, Evaluator, Resource, Run, Variables};
use crate::model::{
    Code, Diagnostic, Diagnostics, InstanceAddress, Mode, Path, ProviderAddress, ProviderRecord, ResourceAddress,
    State, Value,
};

/// Opens ephemeral resources when they are first needed, and publishes them to an evaluator.
pub(super) struct Opener<'a> {
    pub environment: &'a Environment,
    pub backends: &'a JobBackends,
    pub documents: &'a Documents,
    pub configuration: Arc<Configuration>,
    pub evaluator: Arc<Mutex<Evaluator>>,
    /// Whether it also reads data sources. An apply has those of its plan.
    pub reads_data: bool,
    pub opened: tokio::sync::Mutex<Opened>,
}

#[derive(Default)]
pub(super) struct Opened {
    instances: BTreeSet<InstanceAddress>,
    /// The blocks that have all of their instances open.
    blocks: BTreeSet<ResourceAddress>,
    clients: BTreeMap<ClientKey, Arc<ProviderClient>>,
}

impl Opener<'_> {
    /// Opens those of `blocks` that are ephemeral. An instance whose arguments are not known yet stays unknown.
    pub async fn open(&self, blocks: impl Iterator<Item = ResourceAddress>) -> Result<(), Diagnostics> {
        let blocks = Vec::from_iter(blocks.filter(|block| self.evaluates(block)));
        if blocks.is_empty() {
            return Ok(());
        }
        self.open_blocks(&mut *self.opened.lock().await, &blocks).await
    }

    /// `record` with fresh values in place of the ephemeral settings that it has lost in storage.
    pub async fn complete(&self, key: &ClientKey, record: &ProviderRecord) -> Result<ProviderRecord, Diagnostics> {
        let Some(stored) = record.settings.as_ref().filter(|settings| settings.has_unknown()) else {
            return Ok(record.clone());
        };
        let fresh = self.settings(&mut *self.opened.lock().await, key).await?;
        let settings = fresh.map_or_else(|| stored.clone(), |fresh| fill_unknowns(stored, &fresh));
        Ok(ProviderRecord { settings: Some(settings), ..record.clone() })
    }

    fn evaluates(&self, block: &ResourceAddress) -> bool {
        block.resource.mode == Mode::Ephemeral || (self.reads_data && block.resource.mode == Mode::Data)
    }

    fn evaluator(&self) -> MutexGuard<'_, Evaluator> {
        self.evaluator.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open_blocks<'s>(
        &'s self,
        opened: &'s mut Opened,
        blocks: &'s [ResourceAddress],
    ) -> BoxFuture<'s, Result<(), Diagnostics>> {
        async move {
            for resource in blocks.iter().filter_map(|block| self.configuration.resource(block)) {
                if self.evaluates(&resource.address) && !opened.blocks.contains(&resource.address) {
                    self.open_blocks(opened, &resource.upstream).await?;
                    self.open_block(opened, resource).await?;
                }
            }
            Ok(())
        }
        .boxed()
    }

    async fn open_block(&self, opened: &mut Opened, resource: &Resource) -> Result<(), Diagnostics> {
        let key = self.backends.client_key(&resource.provider, &resource.address.resource);
        let schema = self.backends.schema(&key, &resource.address.resource)?;
        let (instances, mut is_complete) = (self.evaluator().instances(resource)?, true);
        for address in instances {
            if opened.instances.contains(&address) {
                continue;
            }
            let written = self.evaluator().arguments(&address, &schema.block)?.value;
            if written.has_unknown() {
                is_complete = false;
                continue;
            }
            let provider = self.evaluator().provider_of(&address)?;
            let client = &self.client(opened, &ClientKey { provider, kind: key.kind }).await?;
            let place_of = &|path: &Path| Some(resource.place_of(path));
            let instance = Instance {
                client,
                schema: &schema,
                written: &written,
                ignore_changes: &[],
                tracked: None,
                was_applied: false,
                place_of,
            };
            let result = instance.read(&address).await.map_err(|problem| problem.about(&address))?;
            self.evaluator().publish(address.clone(), result);
            self.evaluator().postconditions(&address).or_ok(())?;
            opened.instances.insert(address);
        }
        opened.blocks.extend(is_complete.then(|| resource.address.clone()));
        Ok(())
    }

    /// What the provider's block gives, once all that it uses is open.
    async fn settings(&self, opened: &mut Opened, key: &ClientKey) -> Result<Option<Value>, Diagnostics> {
        let Some(provider) = self.configuration.provider(&key.provider) else { return Ok(None) };
        self.open_blocks(opened, &provider.upstream).await?;
        let (backend, _) = self.backends.backend(key).map_err(|error| error.diagnose_connection(&key.provider))?;
        let settings = self.evaluator().provider_settings(&key.provider, &backend.schema().settings)?;
        Ok(settings.map(|settings| settings.value))
    }

    async fn client(&self, opened: &mut Opened, key: &ClientKey) -> Result<Arc<ProviderClient>, Diagnostics> {
        if let Some(client) = opened.clients.get(key) {
            return Ok(client.clone());
        }
        let Documents { files, root, .. } = self.documents;
        let record = ProviderRecord {
            settings: self.settings(opened, key).await?,
            files: (**files).clone(),
            root: root.clone(),
            ..ProviderRecord::new(key.provider.implied_source())
        };
        let client = ProviderClient::connect(self.environment, self.backends, key, &record).await;
        let client = Arc::new(client.map_err(|error| error.diagnose_connection(&key.provider))?);
        opened.clients.insert(key.clone(), client.clone());
        Ok(client)
    }
}

/// Completes the stored settings of a provider from the last applied `documents`, and gives them the credentials that
/// the workspace's variables have now. What that opens is closed with the rest of `job`'s.
pub(super) async fn complete_stored(
    environment: &Environment,
    job: &JobBackends,
    (documents, state): (&Documents, &State),
    key: &ClientKey,
    record: &ProviderRecord,
    applying: bool,
) -> Result<ProviderRecord, Diagnostics> {
    let again = evaluate_again(environment, job, (documents, state), key, record, applying);
    match &record.settings {
        Some(settings) if settings.has_unknown() => again.await,
        // Documents that cannot be evaluated now do not make the stored settings wrong.
        Some(_) if environment.has_new_variables => Ok(again.await.unwrap_or_else(|_| record.clone())),
        _ => Ok(record.clone()),
    }
}

async fn evaluate_again(
    environment: &Environment,
    job: &JobBackends,
    (documents, state): (&Documents, &State),
    key: &ClientKey,
    record: &ProviderRecord,
    applying: bool,
) -> Result<ProviderRecord, Diagnostics> {
    let mut backends = JobBackends::new(&environment.backends, &environment.plugins);
    backends.open_resources = job.open_resources.clone();
    let stored = Some(StoredWorkspace { environment, state, intents: &[] });
    let (configuration, problems) = load_configuration(&mut backends, documents, stored).await;
    let configuration = Arc::new(problems.or_ok(configuration)?);
    let now = Run::timestamp(Utc::now());
    let run = backends.run(&environment.workspace, applying, &now);
    let (mut evaluator, problems) = Evaluator::new(configuration.clone(), &documents.variables, run);
    problems.or_ok(())?;
    for (slot, record) in state.objects.iter().filter(|(slot, _)| slot.deposed.is_none()) {
        evaluator.publish(slot.address.clone(), record.object.attributes.only_masked());
    }
    let evaluator = Arc::new(Mutex::new(evaluator));
    let opener = Opener {
        environment,
        backends: &backends,
        documents,
        configuration,
        evaluator,
        reads_data: true,
        opened: Default::default(),
    };
    let mut record = opener.complete(key, record).await?;
    if environment.has_new_variables
        && let Some(fresh) = opener.settings(&mut *opener.opened.lock().await, key).await?
        && let (Some(stored), Ok((backend, _))) = (&record.settings, backends.backend(key))
        // A variable that points the provider elsewhere takes effect with the next apply, and so do its credentials.
        && bind_alike(&backend.schema().settings, stored, &fresh)
        && !fresh.has_unknown()
    {
        record.settings = Some(fresh);
    }
    if record.settings.as_ref().is_some_and(Value::has_unknown) {
        require_variables(&documents.variables, Some(&key.provider))?;
    }
    Ok(record)
}

/// Fails where an ephemeral variable had a value for the plan, and has none now.
pub(super) fn require_variables(variables: &Variables, user: Option<&ProviderAddress>) -> Result<(), Diagnostics> {
    let missing = variables.missing().map(|name| {
        let detail = format!(
            "var.{name} is ephemeral, so the value that it had was not stored. Give it again, or store one for the \
             workspace with `trueup variable set`."
        );
        let problem = Diagnostic::error(Code::Invalid, "No value for an ephemeral variable", detail);
        user.into_iter().fold(problem, Diagnostic::about)
    });
    missing.collect::<Diagnostics>().or_ok(())
}
