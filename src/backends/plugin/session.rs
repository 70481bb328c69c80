//! A configured plugin, which reads, plans and writes one object at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures::future::join_all;
use tokio::sync::Semaphore;

use super::diagnostics::fail_on_errors;
use super::endpoint::endpoint;
use super::process::Process;
use super::proposal::proposed;
use super::protocol::{
    self, ApplyResourceChangeResponse, AttributePath, CLIENT_CAPABILITIES, DynamicValue, PlanResourceChangeResponse,
    ServerCapabilities,
};
use super::schema::Description;
use super::wire::{decode, encode};
use crate::engine::{
    BackendError, ConnectContext, ErrorClass, JobLog, Observation, PlanRequest, Proposal, Session, Write,
};
use crate::lang::TERRAFORM_VERSION;
use crate::model::{BlockSchema, Diagnostics, Object, ResourceSchema, Str, Type, Value, tfstate};

/// Providers are written and tested for Terraform's default.
const WRITES_AT_ONCE: usize = 10;
const READS_AT_ONCE: usize = 20;

type Answer<T> = Result<T, BackendError>;

pub struct PluginSession {
    process: Process,
    endpoint: Str,
    server_capabilities: ServerCapabilities,
    reads: Semaphore,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    /// Each schema's type, by the schema's address in memory, as a data source and a resource may share a name.
    types: HashMap<usize, Type>,
    warnings: Diagnostics,
}

impl PluginSession {
    pub async fn connect(
        process: Process,
        description: Arc<Description>,
        name: &str,
        settings: &Value,
        context: &ConnectContext,
    ) -> Answer<Self> {
        let (endpoint, server_capabilities) =
            (endpoint(name, settings, context).await, description.server_capabilities);
        let session = Self {
            process,
            endpoint,
            server_capabilities,
            reads: Semaphore::new(READS_AT_ONCE),
            notes: Mutex::default(),
        };
        session.configure(&description.schema.settings, settings).await.map(|()| session)
    }

    async fn configure(&self, schema: &BlockSchema, settings: &Value) -> Answer<()> {
        self.process.output.note_secrets(settings);
        let encoded = encode(settings, &schema.ty())?;
        let response = self.process.ask(&protocol::ValidateProviderConfigRequest { config: encoded.clone() }).await?;
        self.check_diagnostics(&response.diagnostics, settings)?;
        let terraform_version = TERRAFORM_VERSION.into();
        let request = protocol::ConfigureProviderRequest {
            terraform_version,
            config: encoded,
            client_capabilities: CLIENT_CAPABILITIES,
        };
        self.check_diagnostics(&self.process.ask(&request).await?.diagnostics, settings)
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn type_of(&self, schema: &ResourceSchema) -> Type {
        self.notes().types.entry(std::ptr::from_ref(schema).addr()).or_insert_with(|| schema.block.ty()).clone()
    }

    fn encode(&self, schema: &ResourceSchema, value: &Value) -> Answer<DynamicValue> {
        self.process.output.note_secrets(value);
        encode(value, &self.type_of(schema))
    }

    fn decode(&self, schema: &ResourceSchema, encoded: &DynamicValue) -> Answer<Value> {
        let value = schema.block.conform(&decode(encoded, &self.type_of(schema))?);
        self.process.output.note_secrets(&value);
        Ok(value)
    }

    /// Keeps the warnings, and fails on the errors.
    fn check_diagnostics(&self, diagnostics: &[protocol::Diagnostic], secrets: &Value) -> Answer<()> {
        let warnings = diagnostics.iter().filter(|diagnostic| !diagnostic.is_error());
        self.notes().warnings.extend(warnings.map(|diagnostic| diagnostic.to_diagnostic().redacted(secrets)));
        fail_on_errors(diagnostics).map_err(|error| BackendError { message: secrets.redact(&error.message), ..error })
    }

    async fn read_one(&self, schema: &ResourceSchema, stored: &Object) -> Answer<Option<Object>> {
        let _turn = self.reads.acquire().await;
        let request = protocol::ReadResourceRequest {
            type_name: schema.name.to_string(),
            current_state: self.encode(schema, &stored.attributes)?,
            private: stored.private.clone(),
            client_capabilities: CLIENT_CAPABILITIES,
        };
        let found = self.process.ask(&request).await?;
        self.check_diagnostics(&found.diagnostics, &stored.attributes)?;
        let attributes = known(self.decode(schema, &found.state)?)?;
        Ok(object(schema, attributes, found.private, &stored.id))
    }

    async fn import_one(&self, schema: &ResourceSchema, id: &str) -> Answer<Option<Object>> {
        let request = protocol::ImportResourceStateRequest {
            type_name: schema.name.to_string(),
            id: id.into(),
            client_capabilities: CLIENT_CAPABILITIES,
        };
        let imported = self.process.ask(&request).await?;
        self.check_diagnostics(&imported.diagnostics, &Value::NULL)?;
        let Some(stub) = imported.imported_resources.into_iter().find(|stub| stub.type_name == schema.name) else {
            return Ok(None);
        };
        match object(schema, self.decode(schema, &stub.state)?, stub.private, id) {
            Some(stub) => self.read_one(schema, &stub).await,
            None => Ok(None),
        }
    }

    /// As in Terraform, the plugin is asked even where the schema version is its own.
    async fn upgrade_one(&self, schema: &ResourceSchema, version: u64, stored: &Value) -> Answer<Object> {
        if version > schema.version {
            return Err(BackendError::rejected(format!(
                "Its schema version is {version}, and the plugin knows only {}. Use a newer version of the plugin.",
                schema.version
            )));
        }
        let (json, ty) = (stored.revealed().to_json(), self.type_of(schema));
        let (json, secrets) = match tfstate::decode(&json, &ty) {
            // This leaves out what the plugin has dropped without raising the version.
            Ok(current) if version == schema.version => {
                (tfstate::encode(&current, &ty), schema.block.conform(&current))
            }
            // Nothing says yet which parts of another layout are secret.
            _ => (json, stored.clone().sensitive()),
        };
        self.process.output.note_secrets(&secrets);
        let raw_state = protocol::RawState { json: json.to_string().into_bytes() };
        let _turn = self.reads.acquire().await;
        let found = self
            .process
            .ask(&protocol::UpgradeResourceStateRequest { type_name: schema.name.to_string(), version, raw_state })
            .await?;
        self.check_diagnostics(&found.diagnostics, &secrets)?;
        object(schema, known(self.decode(schema, &found.state)?)?, Vec::new(), "").ok_or_else(no_object)
    }

    async fn plan_change(
        &self,
        schema: &ResourceSchema,
        prior: Option<&Object>,
        (arguments, proposed): (&Value, &Value),
    ) -> Answer<PlanResourceChangeResponse> {
        let request = protocol::PlanResourceChangeRequest {
            type_name: schema.name.to_string(),
            prior_state: self.encode(schema, attributes_of(prior))?,
            proposed_new_state: self.encode(schema, proposed)?,
            config: self.encode(schema, arguments)?,
            prior_private: prior.map_or_else(Vec::new, |prior| prior.private.clone()),
            client_capabilities: CLIENT_CAPABILITIES,
        };
        let planned = self.process.ask(&request).await?;
        if planned.legacy_type_system {
            schema.plan_precision.declare_approximate();
        }
        Ok(planned)
    }

    /// The object as the plugin left it. An error holds it too, if there is one.
    async fn apply(&self, prior: Option<&Object>, write: Write<'_>) -> Answer<Option<Object>> {
        let Write { schema, planned, private, .. } = write;
        let arguments = schema.block.conform(write.arguments);
        let request = protocol::ApplyResourceChangeRequest {
            type_name: schema.name.to_string(),
            prior_state: self.encode(schema, attributes_of(prior))?,
            planned_state: self.encode(schema, planned)?,
            config: self.encode(schema, &arguments)?,
            planned_private: private.to_vec(),
        };
        let applied: ApplyResourceChangeResponse = self.process.call(&request, ErrorClass::OutcomeUnknown).await?;
        if applied.legacy_type_system {
            schema.plan_precision.declare_approximate();
        }
        let unreadable = |error| BackendError { class: ErrorClass::OutcomeUnknown, ..error };
        let attributes = self.decode(schema, &applied.new_state).map_err(unreadable)?;
        let secrets = Value::tuple([arguments, attributes_of(prior).clone(), attributes.clone()]);
        let left = object(schema, without_unknowns(&attributes), applied.private, prior.map_or("", |prior| &prior.id));
        match self.check_diagnostics(&applied.diagnostics, &secrets).and_then(|()| known(attributes)) {
            Ok(_) => Ok(left),
            Err(error) => Err(BackendError { written: left.map(Box::new), ..error }),
        }
    }
}

#[async_trait]
impl Session for PluginSession {
    fn endpoint(&self) -> Str {
        self.endpoint.clone()
    }

    fn concurrency(&self) -> usize {
        WRITES_AT_ONCE
    }

    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        join_all(objects.iter().map(|stored| self.read_one(schema, stored))).await.into_iter().map(observed).collect()
    }

    async fn find(&self, _: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        let error = BackendError::new(ErrorClass::Unsupported, "a plugin cannot look an object up by its name");
        vec![Observation::Unreadable(error); wanted.len()]
    }

    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation {
        observed(self.import_one(schema, id).await)
    }

    async fn upgrade(&self, schema: &ResourceSchema, version: u64, stored: &Value) -> Option<Answer<Object>> {
        Some(self.upgrade_one(schema, version, stored).await)
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer<Proposal> {
        let PlanRequest { schema, live, .. } = request;
        let (prior, arguments) = (attributes_of(live), schema.block.conform(request.arguments));
        let proposed = proposed(&schema.block, &arguments, prior);
        let mut validation = Vec::new();
        // Arguments that an existing object already has need no validation, which saves a third of a plan's calls.
        if proposed != *prior && !request.was_applied {
            let config = self.encode(schema, request.written)?;
            let request = protocol::ValidateResourceConfigRequest {
                type_name: schema.name.to_string(),
                config,
                client_capabilities: CLIENT_CAPABILITIES,
            };
            validation = self.process.ask(&request).await?.diagnostics;
        }
        let mut planned = PlanResourceChangeResponse::default();
        if !validation.iter().any(protocol::Diagnostic::is_error) {
            planned = self.plan_change(schema, live, (&arguments, &proposed)).await?;
        }
        let secrets = Value::tuple([arguments.clone(), prior.clone()]);
        let diagnostics: Diagnostics = (validation.iter().chain(&planned.diagnostics))
            .map(|diagnostic| diagnostic.to_diagnostic().redacted(&secrets).at((request.place_of)(&diagnostic.path())))
            .collect();
        let attributes = self.decode(schema, &planned.planned_state)?.hidden_like(&arguments);
        if attributes.as_entries().is_none() && !diagnostics.has_errors() {
            return Err(BackendError::rejected("the plugin planned no object"));
        }
        // A plugin may name every attribute that cannot change in place, whether or not it changes.
        let replaces = planned.requires_replace.iter().map(AttributePath::to_path);
        let replaces =
            replaces.filter(|path| prior.at(path) != attributes.at(path) || schema.block.is_write_only(path));
        let replaces = replaces.collect();
        Ok(Proposal { attributes, replaces, private: planned.planned_private, diagnostics })
    }

    async fn plan_delete(&self, schema: &ResourceSchema, live: &Object) -> Answer<Diagnostics> {
        if !self.server_capabilities.plan_destroy {
            return Ok(Diagnostics::default());
        }
        let planned = self.plan_change(schema, Some(live), (&Value::NULL, &Value::NULL)).await?;
        Ok(planned.diagnostics.iter().map(|diagnostic| diagnostic.to_diagnostic().redacted(&live.attributes)).collect())
    }

    async fn create(&self, write: Write<'_>) -> Answer<Object> {
        self.apply(None, write).await?.ok_or_else(no_object)
    }

    async fn update(&self, live: &Object, write: Write<'_>) -> Answer<Object> {
        self.apply(Some(live), write).await?.ok_or_else(no_object)
    }

    async fn delete(&self, schema: &ResourceSchema, live: &Object, jobs: &dyn JobLog) -> Answer<()> {
        let (nothing, mut private) = (&Value::NULL, live.private.clone());
        if self.server_capabilities.plan_destroy {
            let planned = self.plan_change(schema, Some(live), (nothing, nothing)).await?;
            self.check_diagnostics(&planned.diagnostics, &live.attributes)?;
            private = planned.planned_private;
        }
        let write = Write { schema, arguments: nothing, planned: nothing, private: &private, jobs };
        match self.apply(Some(live), write).await? {
            Some(_) => Err(BackendError::rejected("the plugin reported no error, and that the object is still there")),
            None => Ok(()),
        }
    }

    async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Answer<Value> {
        // What is unknown here is for the plugin to find out, and it expects that to be null.
        let arguments = without_unknowns(arguments);
        let (type_name, encoded) = (schema.name.to_string(), self.encode(schema, &arguments)?);
        let request =
            protocol::ValidateDataResourceConfigRequest { type_name: type_name.clone(), config: encoded.clone() };
        self.check_diagnostics(&self.process.ask(&request).await?.diagnostics, &arguments)?;
        let found = self.process.ask(&protocol::ReadDataSourceRequest { type_name, config: encoded }).await?;
        self.check_diagnostics(&found.diagnostics, &arguments)?;
        Some(known(self.decode(schema, &found.state)?)?).filter(|found| !found.is_null()).ok_or_else(no_object)
    }

    fn take_warnings(&self) -> Diagnostics {
        std::mem::take(&mut self.notes().warnings)
    }
}

/// `None` where the attributes are null. A type need not have an `id`, and then keeps the one it is known by.
fn object(schema: &ResourceSchema, attributes: Value, private: Vec<u8>, known_as: &str) -> Option<Object> {
    let id = attributes.as_entries()?.get("id").and_then(Value::as_str).unwrap_or(known_as).into();
    Some(Object { id, attributes, schema_version: schema.version, private })
}

fn attributes_of(object: Option<&Object>) -> &Value {
    static NONE: Value = Value::NULL;
    object.map_or(&NONE, |object| &object.attributes)
}

fn observed(read: Answer<Option<Object>>) -> Observation {
    read.map_or_else(Observation::Unreadable, |found| found.map_or(Observation::Absent, Observation::Present))
}

fn known(attributes: Value) -> Answer<Value> {
    if attributes.has_unknown() {
        Err(BackendError::rejected("the plugin left a value unknown"))
    } else {
        Ok(attributes)
    }
}

fn without_unknowns(value: &Value) -> Value {
    match value {
        _ if value.is_unknown() => Value::null(value.ty()),
        _ if value.has_unknown() => value.map_parts(without_unknowns),
        _ => value.clone(),
    }
}

fn no_object() -> BackendError {
    BackendError::rejected("the plugin reported no error, and no object either")
}
