//! What all calls to a configured plugin share: their encoding, their secrets and their diagnostics.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::backends::plugin::diagnostics::fail_on_errors;
use crate::backends::plugin::endpoint::endpoint;
use crate::backends::plugin::process::Process;
use crate::backends::plugin::protocol::{self, CLIENT_CAPABILITIES, DynamicValue};
use crate::backends::plugin::schema::Description;
use crate::backends::plugin::wire::{decode, encode};
use crate::engine::{BackendError, ConnectContext};
use crate::lang::TERRAFORM_VERSION;
use crate::model::{BlockSchema, Diagnostics, Object, ResourceSchema, Str, Type, Value};

const READS_AT_ONCE: usize = 20;

pub(super) type Answer<T> = Result<T, BackendError>;

pub struct PluginSession {
    pub(super) process: Arc<Process>,
    pub(super) endpoint: Str,
    pub(super) description: Arc<Description>,
    pub(super) reads: Semaphore,
    pub(super) parallelism: Option<usize>,
    /// Whether the plugin was asked to stop.
    pub(super) is_stopping: AtomicBool,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// Each schema's type, by the schema's address in memory, as a data source and a resource may share a name.
    types: HashMap<usize, Type>,
    pub warnings: Diagnostics,
    /// They end with the session.
    pub listings: JoinSet<()>,
}

impl PluginSession {
    pub async fn connect(
        process: Process,
        description: Arc<Description>,
        name: &str,
        settings: &Value,
        context: &ConnectContext,
    ) -> Answer<Self> {
        let session = Self {
            process: Arc::new(process),
            endpoint: endpoint(name, settings, context).await,
            description,
            reads: Semaphore::new(context.parallelism.unwrap_or(READS_AT_ONCE)),
            parallelism: context.parallelism,
            is_stopping: AtomicBool::new(false),
            notes: Mutex::default(),
        };
        session.configure(&session.description.schema.settings, settings).await?;
        Ok(session)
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

    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn type_of(&self, schema: &ResourceSchema) -> Type {
        self.notes().types.entry(std::ptr::from_ref(schema).addr()).or_insert_with(|| schema.block.ty()).clone()
    }

    pub(super) fn encode(&self, schema: &ResourceSchema, value: &Value) -> Answer<DynamicValue> {
        self.process.output.note_secrets(value);
        encode(value, &self.type_of(schema))
    }

    pub(super) fn decode(&self, schema: &ResourceSchema, encoded: &DynamicValue) -> Answer<Value> {
        let value = schema.block.conform(&decode(encoded, &self.type_of(schema))?);
        self.process.output.note_secrets(&value);
        Ok(value)
    }

    /// Keeps the warnings, and fails on the errors.
    pub(super) fn check_diagnostics(&self, diagnostics: &[protocol::Diagnostic], secrets: &Value) -> Answer<()> {
        let warnings = diagnostics.iter().filter(|diagnostic| !diagnostic.is_error());
        self.notes().warnings.extend(warnings.map(|diagnostic| diagnostic.to_diagnostic().redacted(secrets)));
        fail_on_errors(diagnostics).map_err(|error| {
            let refusals = self.process.output.refusals(&error.message);
            let refusals = refusals.map_or_else(String::new, |sentence| format!("\n{sentence}"));
            BackendError { message: secrets.redact(&error.message) + &refusals, ..error }
        })
    }
}

/// `None` where the attributes are null. A type need not have an `id`, and then keeps the one it is known by.
pub(super) fn object(schema: &ResourceSchema, attributes: Value, private: Vec<u8>, known_as: &str) -> Option<Object> {
    let id: Str = attributes.as_entries()?.get("id").and_then(Value::as_str).unwrap_or(known_as).into();
    Some(Object { private, ..Object::new(id, attributes, schema.version) })
}

pub(super) fn attributes_of(object: Option<&Object>) -> &Value {
    static NONE: Value = Value::NULL;
    object.map_or(&NONE, |object| &object.attributes)
}

pub(super) fn known(attributes: Value) -> Answer<Value> {
    if attributes.has_unknown() {
        Err(BackendError::rejected("the plugin left a value unknown"))
    } else {
        Ok(attributes)
    }
}

pub(super) fn without_unknowns(value: &Value) -> Value {
    match value {
        _ if value.is_unknown() => Value::null(value.ty()),
        _ if value.has_unknown() => value.map_parts(without_unknowns),
        _ => value.clone(),
    }
}

pub(super) fn no_object() -> BackendError {
    BackendError::rejected("the plugin reported no error, and no object either")
}
