//! A connected provider. Every answer of a backend enters the engine here, so that each is retried,
//! masked and put in the terms of what was known in the same way.

use std::sync::Arc;

use super::compare::{mark_proposal, reconcile};
use super::lineup::{Lineup, Route};
use super::retry::{self, Backoff};
use super::settings::{connection_name, effective_settings};
use super::{
    Backend, BackendError, ConnectContext, Environment, ErrorClass, KnownSecrets, Observation, PlanRequest, Proposal,
    Session,
};
use crate::model::{
    Code, Diagnostic, Diagnostics, Files, Object, ProviderAddress, ProviderRecord, ResourceSchema, ServedBy, Str, Value,
};

const CANNOT_CONNECT: &str = "Cannot connect to provider";

pub(super) struct Link {
    pub route: Route,
    pub served_by: ServedBy,
    pub backend: Arc<dyn Backend>,
    /// The provider's native backend, whichever tier this is.
    pub native: Option<Arc<dyn Backend>>,
    pub session: Arc<dyn Session>,
    pub endpoint: Str,
    /// With only the files that connecting read.
    pub record: Arc<ProviderRecord>,
    settings: Value,
    secrets: KnownSecrets,
}

impl Link {
    pub async fn open(
        environment: &Environment,
        lineup: &Lineup,
        route: &Route,
        record: &ProviderRecord,
        upload: &Arc<Files>,
    ) -> Result<Self, BackendError> {
        let (backend, served_by) =
            lineup.backend(route).map_err(|error| BackendError { class: ErrorClass::Unsupported, ..error })?;
        let address = &route.provider;
        let (settings, mut context) = settings_and_context(environment, &**backend, address, record).await?;
        context.whole_upload = upload.clone();
        let secrets = environment.secrets.clone();
        secrets.add(&settings);
        let session = retry::read(|| backend.connect(&settings, &context)).await;
        let session = session.map_err(|error| error.redacted(&settings))?;
        let record = Arc::new(ProviderRecord {
            files: context.used_files(),
            left_to_plugin: lineup.chosen_types(address),
            imported_data: Vec::new(),
            ..record.clone()
        });
        let (route, backend) = (route.clone(), backend.clone());
        let native = lineup.native_backend(&address.name).cloned();
        Ok(Self { route, served_by, backend, native, endpoint: session.endpoint(), session, record, settings, secrets })
    }

    /// Where the provider would point with the settings of `record`, if its backend can tell without connecting.
    pub async fn endpoint_with(&self, environment: &Environment, record: &ProviderRecord) -> Option<Str> {
        let found = settings_and_context(environment, &*self.backend, &self.route.provider, record).await;
        let (settings, context) = found.ok()?;
        self.backend.endpoint(&settings, &context).await
    }

    pub fn take_warnings(&self) -> Diagnostics {
        let warnings = self.session.take_warnings().into_iter();
        warnings.map(|warning| warning.redacted(&self.settings).about(&self.route.provider)).collect()
    }

    /// `error` without the secrets of the provider or of `attributes`.
    pub fn mask(&self, error: BackendError, attributes: &Value) -> BackendError {
        error.redacted(&self.settings).redacted(attributes)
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

    pub async fn read_one(&self, schema: &ResourceSchema, object: &Object) -> Result<Option<Object>, BackendError> {
        only(self.read(schema, &[object]).await)
    }

    pub async fn find_one(&self, schema: &ResourceSchema, planned: &Value) -> Result<Option<Object>, BackendError> {
        only(self.find(schema, &[planned]).await)
    }

    pub async fn import(&self, schema: &ResourceSchema, id: &str) -> Result<Option<Object>, BackendError> {
        only(self.observe(schema, &[&Value::NULL], |_| async { vec![self.session.import(schema, id).await] }).await)
    }

    /// Waits for the job, if any, of a write that sent `sent`.
    pub async fn await_job(
        &self,
        schema: &ResourceSchema,
        job: Option<&str>,
        sent: &Value,
    ) -> Result<Option<Object>, BackendError> {
        let Some(job) = job else { return Ok(None) };
        let made =
            retry::read(|| self.session.await_job(schema, job, sent)).await.map_err(|error| self.mask(error, sent))?;
        Ok(made.map(|object| self.reconciled(schema, object, sent)))
    }

    pub async fn propose(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let secrets = || request.by_schema().attributes;
        let mut proposal =
            retry::read(|| self.session.plan(request)).await.map_err(|error| self.mask(error, &secrets()))?;
        let live = request.live.map_or(request.arguments, |live| &live.attributes);
        let marked = mark_proposal(&request, &proposal.attributes);
        proposal.attributes = self.secrets.mask(&marked, [request.arguments, live]);
        let diagnostics = std::mem::take(&mut proposal.diagnostics).into_iter();
        proposal.diagnostics = diagnostics.map(|problem| problem.redacted(&secrets())).collect();
        Ok(proposal)
    }

    /// Reads a data source, given its arguments with their defaults.
    pub async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        let answer = retry::read(|| self.session.read_data(schema, arguments)).await;
        let answer = answer.map_err(|error| self.mask(error, arguments))?;
        Ok(self.reconcile(schema, &answer, arguments))
    }

    /// A backend's answer in the terms of `known`, the same object as it was planned or stored.
    pub fn reconciled(&self, schema: &ResourceSchema, object: Object, known: &Value) -> Object {
        Object { attributes: self.reconcile(schema, &object.attributes, known), ..object }
    }

    fn reconcile(&self, schema: &ResourceSchema, answer: &Value, known: &Value) -> Value {
        self.secrets.mask(&reconcile(&schema.block, answer, known), [known; 2])
    }

    /// Asks about everything at once, then again about what was unreadable for a passing reason.
    async fn observe<Answer>(
        &self,
        schema: &ResourceSchema,
        known: &[&Value],
        ask: impl Fn(Vec<usize>) -> Answer,
    ) -> Vec<Observation>
    where
        Answer: Future<Output = Vec<Observation>>,
    {
        let mut observations = vec![Observation::Unreadable(unanswered()); known.len()];
        let mut wanted: Vec<usize> = (0..known.len()).collect();
        let mut backoff = Backoff::for_read();
        while !wanted.is_empty() {
            let answers = ask(wanted.clone()).await;
            if answers.len() != wanted.len() {
                break;
            }
            for (&at, answer) in wanted.iter().zip(answers) {
                observations[at] = match answer {
                    Observation::Present(object) => Observation::Present(self.reconciled(schema, object, known[at])),
                    Observation::Unreadable(error) => Observation::Unreadable(self.mask(error, known[at])),
                    Observation::Absent => Observation::Absent,
                };
            }
            let passing = |at: usize| match &observations[at] {
                Observation::Unreadable(error) if error.class.may_pass() => Some(error.class),
                _ => None,
            };
            wanted.retain(|&at| passing(at).is_some());
            match wanted.first().and_then(|&at| backoff.pause_after(passing(at)?)) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => break,
            }
        }
        observations
    }
}

async fn settings_and_context(
    environment: &Environment,
    backend: &dyn Backend,
    address: &ProviderAddress,
    record: &ProviderRecord,
) -> Result<(Value, ConnectContext), BackendError> {
    let settings = effective_settings(environment, address, &backend.schema().settings, record.settings.as_ref())?;
    let mut context = ConnectContext::new(
        Arc::new(record.files.clone()),
        record.root.clone(),
        environment.host_credentials,
        environment.neighbours.clone(),
    );
    context.main_settings = environment.main_connections.get(connection_name(address).as_str()).cloned();
    context.command = environment.commands.get(connection_name(address).as_str()).cloned();
    let settings = match context.command.as_ref().filter(|_| !backend.runs_credential_command()) {
        Some(command) => command.complete(&backend.schema().settings, settings).await?,
        None => settings,
    };
    Ok((settings, context))
}

/// The provider's address, if the problem is that a backend does not support its settings.
pub(super) fn unsupported_settings(problem: &Diagnostic) -> Option<&Str> {
    problem
        .address
        .as_ref()
        .filter(|_| problem.code == Code::Unsupported && problem.summary.starts_with(CANNOT_CONNECT))
}

fn unanswered() -> BackendError {
    BackendError::rejected("the backend did not answer once for each object")
}

fn only(mut observations: Vec<Observation>) -> Result<Option<Object>, BackendError> {
    observations.pop().ok_or_else(unanswered)?.into_result()
}

impl Observation {
    pub(super) fn into_result(self) -> Result<Option<Object>, BackendError> {
        match self {
            Self::Present(object) => Ok(Some(object)),
            Self::Absent => Ok(None),
            Self::Unreadable(error) => Err(error),
        }
    }
}

impl ErrorClass {
    fn may_pass(self) -> bool {
        matches!(self, Self::Throttled { .. } | Self::Transient | Self::OutcomeUnknown)
    }
}

impl BackendError {
    fn redacted(self, secrets: &Value) -> Self {
        Self { message: secrets.redact(&self.message), ..self }
    }

    /// The error as a diagnostic, under a summary that says what was tried.
    pub(super) fn diagnose(&self, summary: impl Into<String>) -> Diagnostic {
        let code = match self.class {
            ErrorClass::Absent => Code::NotFound,
            ErrorClass::Conflict | ErrorClass::Rejected => Code::Rejected,
            ErrorClass::Denied => Code::Denied,
            ErrorClass::Throttled { .. } | ErrorClass::Transient | ErrorClass::OutcomeUnknown => Code::Unreachable,
            ErrorClass::Unsupported => Code::Unsupported,
        };
        Diagnostic::error(code, summary, &self.message)
    }

    /// A failure to connect as a diagnostic.
    pub(super) fn diagnose_connection(&self, provider: &ProviderAddress) -> Diagnostic {
        let diagnostic = self.diagnose(format!("{CANNOT_CONNECT} {provider}")).about(provider);
        match diagnostic.code {
            Code::Rejected => Diagnostic { code: Code::ProviderSettings, ..diagnostic },
            _ => diagnostic,
        }
    }
}
