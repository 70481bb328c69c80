//! A connected provider. Only this file holds a backend's session, so every answer is retried, masked and put in the
//! terms of what was known in the same way.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::OptionFuture;
use tokio::sync::{OnceCell, OwnedMutexGuard, Semaphore};

use super::retry::{self, Backoff};
use super::settings::settings_and_context;
use super::{BackendKind, ClientKey, Environment, JobBackends, KnownSecrets, OpenResources};
use crate::engine::backend::{
    Backend, BackendError, ChangedObject, Edit, ErrorClass, JobLog, Listed, MovedObject, Observation, Opened,
    OtherWorkspaces, PlanRequest, PlannedUpdates, Proposal, Session, SideEffect, Write,
};
use crate::engine::compare::{mark_proposal, mark_result, reconcile};
use crate::engine::plan::{Desired, Operation};
use crate::model::{
    Code, Diagnostic, Diagnostics, ImportTarget, InstanceAddress, ManagedObject, Mark, Object, ProviderRecord,
    ResourceSchema, ServedBy, Str, UniqueKey, Value, is_same_endpoint,
};

type Answer<T> = Result<T, BackendError>;

pub(in crate::engine) struct ProviderClient {
    pub key: ClientKey,
    pub served_by: ServedBy,
    pub backend: Arc<dyn Backend>,
    /// The provider's native backend, even if this client calls its plugin.
    pub(super) native: Option<Arc<dyn Backend>>,
    pub endpoint: Str,
    /// The provider's configuration, as it is stored: with only the files that connecting read, and nothing ephemeral.
    pub record: Arc<ProviderRecord>,
    session: Arc<dyn Session>,
    turns: Semaphore,
    job_turns: Option<Arc<Semaphore>>,
    /// Its settings and the workspace's environment variables, whose secrets any answer may repeat.
    credentials: Value,
    secrets: KnownSecrets,
    open_resources: OpenResources,
    other_workspaces: Arc<dyn OtherWorkspaces>,
    /// Whether the backend has asked its calls to stop, once it was told to.
    stopped: OnceCell<bool>,
}

impl ProviderClient {
    pub async fn connect(
        environment: &Environment,
        backends: &JobBackends,
        key: &ClientKey,
        record: &ProviderRecord,
    ) -> Answer<Self> {
        let (backend, served_by) =
            backends.backend(key).map_err(|error| BackendError { class: ErrorClass::Unsupported, ..error })?;
        let (settings, context) = settings_and_context(environment, &**backend, &key.provider, record).await?;
        let credentials = Value::tuple([&settings].into_iter().chain(context.variables.values()).cloned());
        environment.secrets.add(&credentials);
        let session = retry::read(|| backend.connect(&settings, &context)).await;
        let session = session.map_err(|error| BackendError { message: credentials.redact(&error.message), ..error })?;
        let record = ProviderRecord {
            settings: record.settings.as_ref().map(Value::ephemeral_as_unknown),
            files: context.used_files(),
            left_to_plugin: backends.chosen_types(&key.provider),
            imported_data: Vec::new(),
            ..record.clone()
        };
        Ok(Self {
            key: key.clone(),
            served_by,
            backend: backend.clone(),
            native: backends.native_backend(&key.provider.name).cloned(),
            endpoint: session.endpoint(),
            record: Arc::new(record),
            turns: Semaphore::new(session.concurrency().max(1)),
            job_turns: environment.parallelism.as_ref().map(|job| job.turns.clone()),
            session,
            credentials,
            secrets: environment.secrets.clone(),
            open_resources: backends.open_resources.clone(),
            other_workspaces: environment.other_workspaces.clone(),
            stopped: OnceCell::new(),
        })
    }

    /// How many objects may be planned or written at once.
    pub fn concurrency(&self) -> usize {
        self.session.concurrency().max(1)
    }

    /// Waits until one more object may be planned or written. The turn lasts until the result is dropped.
    pub async fn turn(&self) -> impl Sized + Send + '_ {
        let own = self.turns.acquire().await;
        (own, OptionFuture::from(self.job_turns.as_deref().map(Semaphore::acquire)).await)
    }

    /// Where the provider would point with the settings of `record`, if its backend can tell without connecting.
    pub async fn endpoint_with(&self, environment: &Environment, record: &ProviderRecord) -> Option<Str> {
        let found = settings_and_context(environment, &*self.backend, &self.key.provider, record).await;
        let (settings, context) = found.ok()?;
        self.backend.endpoint(&settings, &context).await
    }

    /// Refuses an object that was made at another endpoint. Here it would read as absent, and be orphaned.
    pub fn check_endpoint(&self, record: &ManagedObject) -> Result<(), Diagnostic> {
        // A native backend and a plugin spell one endpoint differently.
        let is_comparable =
            BackendKind::of(&record.served_by) == self.key.kind && record.provider.name == self.key.provider.name;
        match &record.endpoint {
            Some(stored) if is_comparable && !is_same_endpoint(stored, &self.endpoint) => {
                let summary = format!("Provider {} points somewhere else", self.key.provider);
                let detail = format!(
                    "Its objects were made at {stored}, and it now reaches {}. If that is meant, plan with \
                     --accept-endpoint-change: objects that are not found there are then made again.",
                    self.endpoint
                );
                Err(Diagnostic::error(Code::EndpointChanged, summary, detail).about(&self.key.provider))
            }
            _ => Ok(()),
        }
    }

    /// The record to store for `object`, which fulfils `desired`. `earlier` is its record so far, unless it is new.
    pub fn record_of(&self, object: Object, desired: &Desired, earlier: Option<&ManagedObject>) -> ManagedObject {
        ManagedObject {
            endpoint: Some(self.endpoint.clone()),
            dependencies: desired.dependencies.clone(),
            ignored: desired.ignored.clone(),
            ignore_changes: desired.ignore_changes.clone(),
            prevent_destroy: desired.prevent_destroy,
            create_before_destroy: desired.create_before_destroy,
            owes_replacement: earlier.is_some_and(|earlier| earlier.owes_replacement),
            skip_destroy: earlier.is_some_and(|earlier| earlier.skip_destroy),
            imported: earlier.and_then(|earlier| earlier.imported.clone()),
            ..ManagedObject::new(object, self.key.provider.clone(), self.served_by.clone())
        }
    }
}

/// The calls that change nothing.
impl ProviderClient {
    pub async fn probe(&self) -> Answer<()> {
        self.ask(&Value::NULL, || self.session.probe()).await
    }

    pub async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        let known: Vec<&Value> = objects.iter().map(|object| &object.attributes).collect();
        self.observe(schema, &known, |wanted| async move {
            self.session.read(schema, &wanted.iter().map(|&at| objects[at]).collect::<Vec<_>>()).await
        })
        .await
    }

    pub async fn find(&self, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Observation> {
        self.observe(schema, planned, |wanted| async move {
            self.session.find(schema, &wanted.iter().map(|&at| planned[at]).collect::<Vec<_>>()).await
        })
        .await
    }

    pub async fn read_one(&self, schema: &ResourceSchema, object: &Object) -> Answer<Option<Object>> {
        only(self.read(schema, &[object]).await)
    }

    pub async fn find_one(&self, schema: &ResourceSchema, planned: &Value) -> Answer<Option<Object>> {
        only(self.find(schema, &[planned]).await)
    }

    pub async fn import(&self, schema: &ResourceSchema, target: &ImportTarget) -> Answer<Option<Object>> {
        let look_up = |_| async {
            vec![match target {
                ImportTarget::Id(id) => self.session.import(schema, id).await,
                ImportTarget::Identity(identity) => self.session.import_by_identity(schema, identity).await,
            }]
        };
        only(self.observe(schema, &[&Value::NULL], look_up).await)
    }

    pub async fn list_identities(&self, schema: &ResourceSchema) -> Answer<Vec<Value>> {
        self.ask(&Value::NULL, || self.session.list_identities(schema)).await
    }

    /// `live` with just the attributes that a document should set, if its backend can tell which those are.
    pub async fn as_configuration(&self, schema: &ResourceSchema, live: Object) -> Answer<Object> {
        let generated = self.ask(&live.attributes, || self.session.generate_config(schema, &live)).await?;
        let Some(arguments) = generated else { return Ok(live) };
        Ok(Object { attributes: arguments.hidden_like(&live.attributes), ..live })
    }

    /// Whether another workspace manages the object.
    pub async fn is_managed_elsewhere(&self, schema: &ResourceSchema, object: &Object) -> Answer<bool> {
        let key = (schema.keys)(&object.attributes).into_iter().next().or_else(|| object.identity_key(&schema.name));
        let Some(key) = key else { return Ok(false) };
        self.is_held_elsewhere(&key).await
    }

    /// Whether another workspace manages an object with this key.
    pub async fn is_held_elsewhere(&self, key: &UniqueKey) -> Answer<bool> {
        self.other_workspaces.manage(&self.endpoint, key).await
    }

    pub(super) async fn move_object(
        &self,
        schema: &ResourceSchema,
        moved: MovedObject<'_>,
        known: &Value,
    ) -> Answer<Option<Object>> {
        self.session.move_object(schema, moved).await.map_err(|error| self.mask_error(error, known))
    }

    /// Opens an ephemeral resource until the job closes all that it has opened.
    pub async fn open(&self, schema: &ResourceSchema, address: &InstanceAddress, arguments: &Value) -> Answer<Value> {
        let Opened { result, close } = self.ask(arguments, || self.session.open(schema, arguments)).await?;
        self.open_resources.add(address.clone(), close);
        self.secrets.add(&result);
        Ok(result.marked(Mark::Ephemeral))
    }

    /// Reads an imported object again with just the parts that `arguments` would manage, where its type has such.
    pub async fn read_managed_parts(
        &self,
        schema: &ResourceSchema,
        imported: Object,
        arguments: &Value,
    ) -> Answer<Option<Object>> {
        match self.session.select_managed(schema, &imported.attributes, arguments) {
            Some(attributes) => self.read_one(schema, &Object { attributes, ..imported }).await,
            None => Ok(Some(imported)),
        }
    }

    pub async fn list(&self, schema: &ResourceSchema, scopes: &BTreeSet<UniqueKey>) -> Answer<Vec<Listed>> {
        self.ask(&Value::NULL, || self.session.list(schema, scopes)).await
    }

    pub async fn editors(&self, changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
        self.session.editors(changed).await
    }

    pub async fn contents(&self, schema: &ResourceSchema, parent: &Object) -> Answer<Vec<UniqueKey>> {
        self.ask(&parent.attributes, || self.session.contents(schema, parent)).await
    }

    /// Answers for each write, in order.
    pub async fn side_effects(
        &self,
        schema: &ResourceSchema,
        writes: &[(&Value, Option<&Value>)],
        updates: &PlannedUpdates<'_>,
    ) -> Vec<Answer<Vec<SideEffect>>> {
        match retry::read(|| self.session.side_effects(schema, writes, updates)).await {
            Ok(effects) => effects.into_iter().map(Ok).collect(),
            Err(error) => writes.iter().map(|(live, _)| Err(self.mask_error(error.clone(), live))).collect(),
        }
    }

    /// `None` where the backend upgrades without a session. `known` is `stored` with its marks.
    pub(super) async fn upgrade(
        &self,
        schema: &ResourceSchema,
        version: u64,
        stored: &Value,
        known: &Value,
    ) -> Answer<Option<Object>> {
        self.session.upgrade(schema, version, stored).await.transpose().map_err(|error| self.mask_error(error, known))
    }

    pub async fn propose(&self, request: PlanRequest<'_>) -> Answer<Proposal> {
        // Only the schema marks some arguments as sensitive. They are worked out only if there is text to mask.
        let known = || request.by_schema().attributes;
        let answer = retry::read(|| self.session.plan(request)).await;
        let proposal = answer.map_err(|error| self.mask_error(error, &known()))?;
        let live = request.live.map_or(request.arguments, |live| &live.attributes);
        let attributes = self.secrets.mask(&mark_proposal(&request, &proposal.attributes), [request.arguments, live]);
        let diagnostics = proposal.diagnostics.into_iter().map(|it| self.mask_diagnostic(it, &known())).collect();
        Ok(Proposal { attributes, diagnostics, ..proposal })
    }

    pub async fn plan_delete(&self, schema: &ResourceSchema, live: &Object) -> Answer<Diagnostics> {
        let diagnostics = self.ask(&live.attributes, || self.session.plan_delete(schema, live)).await?;
        Ok(diagnostics.into_iter().map(|it| self.mask_diagnostic(it, &live.attributes)).collect())
    }

    /// Reads a data source, given its arguments with their defaults.
    pub async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Answer<Value> {
        let answer = self.ask(arguments, || self.session.read_data(schema, arguments)).await?;
        Ok(self.mask_value(schema, &answer, arguments))
    }

    /// Waits for the job, if any, of a write that sent `sent`.
    pub async fn await_job(&self, schema: &ResourceSchema, job: Option<&str>, sent: &Value) -> Answer<Option<Object>> {
        let Some(job) = job else { return Ok(None) };
        let made = self.ask(sent, || self.session.await_job(schema, job, sent)).await?;
        Ok(made.map(|object| self.mask_object(schema, object, sent)))
    }

    pub fn take_warnings(&self) -> Diagnostics {
        let warnings = self.session.take_warnings().into_iter();
        let mut warnings =
            Vec::from_iter(warnings.map(|it| self.mask_diagnostic(it, &Value::NULL).about(&self.key.provider)));
        // They came in as the calls ended, which differs from run to run.
        warnings.sort_by(|a, b| (&a.summary, &a.detail).cmp(&(&b.summary, &b.detail)));
        warnings.into_iter().collect()
    }
}

/// The writes. Each makes one attempt, since the executor must look the object up before the next.
impl ProviderClient {
    pub async fn create(&self, write: Write<'_>) -> Answer<Object> {
        self.mask_written(self.session.create(write).await, write)
    }

    /// The backend is given `prior`. The system may still repeat the secrets of `live`, which was read last.
    pub async fn update(&self, prior: &Object, live: &Object, write: Write<'_>) -> Answer<Object> {
        let written = self.mask_written(self.session.update(prior, write).await, write);
        let object = written.map_err(|error| self.mask_error(error, &live.attributes))?;
        let attributes = mark_result(&write.schema.block, &object.attributes, write.planned, &live.attributes);
        Ok(Object { attributes, ..object })
    }

    pub async fn delete(&self, schema: &ResourceSchema, live: &Object, jobs: &dyn JobLog) -> Answer<()> {
        self.session.delete(schema, live, jobs).await.map_err(|error| self.mask_error(error, &live.attributes))
    }

    pub async fn await_ready(&self, operation: Operation, written: Object, write: Write<'_>) -> Answer<Object> {
        self.mask_written(self.session.await_ready(operation, written, write).await, write)
    }

    /// Asks the writes in flight to end soon, and says whether the backend has passed that on.
    pub async fn stop(&self) -> bool {
        *self.stopped.get_or_init(|| self.session.stop()).await
    }

    /// Unlike a write, this can be repeated safely.
    pub async fn guard(&self, plugin_type: &str, before: &Value, after: &Value) -> Answer<Option<OwnedMutexGuard<()>>> {
        let attempt = || async {
            self.session.guard(plugin_type, before, after).await.map_err(|error| match error.class {
                // The object has changed meanwhile, and the next attempt reads it anew.
                ErrorClass::Conflict => BackendError { class: ErrorClass::Transient, ..error },
                _ => error,
            })
        };
        self.ask(after, attempt).await
    }
}

/// Masking and retries. `known` is always the same object as it was planned or stored, with its marks.
impl ProviderClient {
    /// `object` with the spelling and the marks of `known`, and with repeats of the job's secrets masked.
    pub fn mask_object(&self, schema: &ResourceSchema, mut object: Object, known: &Value) -> Object {
        object.attributes = self.mask_value(schema, &object.attributes, known);
        for (path, value) in object.omitted.iter_mut().flatten() {
            let around = object.attributes.hidden_part(path).mark();
            let repeats_a_secret = known.has_hidden() && value.texts().iter().any(|text| known.redact(text) != *text);
            let mark = if repeats_a_secret { around.max(Mark::Masked) } else { around };
            *value = self.secrets.mask(value, [const { &Value::NULL }; 2]).marked(mark);
        }
        object
    }

    fn mask_value(&self, schema: &ResourceSchema, answer: &Value, known: &Value) -> Value {
        self.secrets.mask(&reconcile(&schema.block, answer, known), [known; 2])
    }

    fn mask_error(&self, error: BackendError, known: &Value) -> BackendError {
        BackendError { message: known.redact(&self.credentials.redact(&error.message)), ..error }
    }

    fn mask_diagnostic(&self, diagnostic: Diagnostic, known: &Value) -> Diagnostic {
        diagnostic.redacted(&self.credentials).redacted(known)
    }

    fn mask_written(&self, answer: Answer<Object>, write: Write<'_>) -> Answer<Object> {
        let mask = |object| self.mask_object(write.schema, object, write.planned);
        answer.map(mask).map_err(|error| {
            let error = self.mask_error(error, write.planned);
            BackendError { written: error.written.map(|object| Box::new(mask(*object))), ..error }
        })
    }

    async fn ask<T, Call>(&self, known: &Value, call: impl FnMut() -> Call) -> Answer<T>
    where
        Call: Future<Output = Answer<T>>,
    {
        retry::read(call).await.map_err(|error| self.mask_error(error, known))
    }

    /// Asks about everything at once, and then again about what was unreadable for a temporary reason.
    async fn observe<Call>(
        &self,
        schema: &ResourceSchema,
        known: &[&Value],
        call: impl Fn(Vec<usize>) -> Call,
    ) -> Vec<Observation>
    where
        Call: Future<Output = Vec<Observation>>,
    {
        let mut observations = vec![Observation::Unreadable(unanswered()); known.len()];
        let mut wanted: Vec<usize> = (0..known.len()).collect();
        let mut backoff = Backoff::for_read();
        while !wanted.is_empty() {
            let answers = call(wanted.clone()).await;
            if answers.len() != wanted.len() {
                break;
            }
            for (&at, answer) in wanted.iter().zip(answers) {
                observations[at] = match answer {
                    Observation::Present(object) => Observation::Present(self.mask_object(schema, object, known[at])),
                    Observation::Unreadable(error) => Observation::Unreadable(self.mask_error(error, known[at])),
                    Observation::Absent => Observation::Absent,
                };
            }
            let temporary = |at: usize| match &observations[at] {
                Observation::Unreadable(error) if error.class.is_temporary() => Some(error.class),
                _ => None,
            };
            wanted.retain(|&at| temporary(at).is_some());
            match wanted.first().and_then(|&at| backoff.pause_after(temporary(at)?)) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => break,
            }
        }
        observations
    }
}

fn unanswered() -> BackendError {
    BackendError::rejected("the backend did not answer once for each object")
}

fn only(mut observations: Vec<Observation>) -> Answer<Option<Object>> {
    observations.pop().ok_or_else(unanswered)?.into_result()
}
