//! A configured plugin, which reads, plans and writes one object at a time.

mod calls;
mod ephemeral;
mod identity;
mod objects;

use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;

pub use calls::PluginSession;

use super::proposal::proposed;
use super::protocol::{self, AttributePath, CLIENT_CAPABILITIES, PlanResourceChangeResponse};
use crate::engine::{
    BackendError, ErrorClass, JobLog, MovedObject, Observation, Opened, PlanRequest, Proposal, Session, Write,
};
use crate::model::{Diagnostics, Object, ResourceSchema, Str, Value};
use calls::{Answer, attributes_of, known, no_object, without_unknowns};

/// Providers are written and tested for Terraform's default.
const WRITES_AT_ONCE: usize = 10;
/// How long a plugin may take to confirm that it is stopping.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

#[async_trait]
impl Session for PluginSession {
    fn endpoint(&self) -> Str {
        self.endpoint.clone()
    }

    fn concurrency(&self) -> usize {
        self.parallelism.unwrap_or(WRITES_AT_ONCE)
    }

    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        join_all(objects.iter().map(|stored| self.read_one(schema, stored))).await.into_iter().map(observed).collect()
    }

    async fn find(&self, _: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        let error = BackendError::new(ErrorClass::Unsupported, "a plugin cannot look an object up by its name");
        vec![Observation::Unreadable(error); wanted.len()]
    }

    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation {
        observed(self.import_one(schema, id, None).await)
    }

    async fn import_by_identity(&self, schema: &ResourceSchema, identity: &Value) -> Observation {
        let import = async { self.import_one(schema, "", Some(self.encode_written_identity(schema, identity)?)).await };
        observed(import.await)
    }

    async fn list_identities(&self, schema: &ResourceSchema) -> Answer<Vec<Value>> {
        self.list_all(schema).await
    }

    async fn generate_config(&self, schema: &ResourceSchema, live: &Object) -> Answer<Option<Value>> {
        if !self.description.server_capabilities.generate_resource_config {
            return Ok(None);
        }
        let (type_name, state) = (schema.name.to_string(), self.encode(schema, &live.attributes)?);
        let generated = self.process.ask(&protocol::GenerateResourceConfigRequest { type_name, state }).await?;
        self.check_diagnostics(&generated.diagnostics, &live.attributes)?;
        Ok(Some(self.decode(schema, &generated.state)?).filter(|arguments| !arguments.is_null()))
    }

    async fn move_object(&self, schema: &ResourceSchema, moved: MovedObject<'_>) -> Answer<Option<Object>> {
        if !self.description.server_capabilities.move_resource_state {
            return Ok(None);
        }
        self.move_one(schema, moved).await.map(Some)
    }

    async fn open(&self, schema: &ResourceSchema, arguments: &Value) -> Answer<Opened> {
        self.open_resource(schema, arguments).await
    }

    async fn stop(&self) -> bool {
        self.is_stopping.store(true, Ordering::Relaxed);
        let answer = tokio::time::timeout(STOP_TIMEOUT, self.process.ask(&protocol::StopProviderRequest {})).await;
        matches!(answer, Ok(Ok(stopped)) if stopped.error.is_empty())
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
        let identity = self.decode_identity(schema, planned.planned_identity.as_ref())?;
        Ok(Proposal { attributes, replaces, private: planned.planned_private, identity, diagnostics })
    }

    async fn plan_delete(&self, schema: &ResourceSchema, live: &Object) -> Answer<Diagnostics> {
        if !self.description.server_capabilities.plan_destroy {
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
        if self.description.server_capabilities.plan_destroy {
            let planned = self.plan_change(schema, Some(live), (nothing, nothing)).await?;
            self.check_diagnostics(&planned.diagnostics, &live.attributes)?;
            private = planned.planned_private;
        }
        let write = Write { schema, arguments: nothing, planned: nothing, private: &private, identity: None, jobs };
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

fn observed(read: Answer<Option<Object>>) -> Observation {
    read.map_or_else(Observation::Unreadable, |found| found.map_or(Observation::Absent, Observation::Present))
}
