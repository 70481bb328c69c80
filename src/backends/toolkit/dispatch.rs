//! The engine's `Backend` and `Session` for any [`Provider`]. Each call goes to the type that it is about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::OwnedMutexGuard;

use super::provider::Provider;
use super::settings::Settings;
use super::types::{DataSource, Found, ResourceType};
use crate::engine::{
    Backend, BackendError, ChangedObject, ConnectContext, Discovered, Edit, ErrorClass, Feed, JobLog, Listed,
    MovedObject, Notices, Observation, Operation, PlanRequest, PlannedUpdates, Proposal, Session, SideEffect, Watched,
    Write,
};
use crate::model::{Mode, Object, ProviderSchema, ResourceSchema, Str, UniqueKey, Value};

pub fn backend<P: Provider>() -> Arc<dyn Backend> {
    let mut schema = ProviderSchema {
        ephemeral_resources: Default::default(),
        settings: P::settings_schema(),
        resources: BTreeMap::new(),
        data_sources: BTreeMap::new(),
        lacks: |mode, type_name| P::LACKING.contains(mode, type_name),
    };
    let types = P::types();
    let resources = types.resources.into_iter().map(|it| (declare(&mut schema.resources, it.schema(), P::alias), it));
    let data_sources =
        types.data_sources.into_iter().map(|it| (declare(&mut schema.data_sources, it.schema(), P::alias), it));
    let types = Arc::new(TypesByName { resources: resources.collect(), data_sources: data_sources.collect() });
    Arc::new(NativeBackend::<P> { schema, types })
}

/// Enters `schema` under its own name and its alias, and gives its own name.
fn declare(
    schemas: &mut BTreeMap<Str, Arc<ResourceSchema>>,
    schema: ResourceSchema,
    alias: fn(&str) -> Option<&str>,
) -> Str {
    let (name, schema) = (schema.name.clone(), Arc::new(schema));
    if let Some(alias) = alias(&name) {
        schemas.insert(alias.into(), schema.clone());
    }
    schemas.insert(name.clone(), schema);
    name
}

struct TypesByName<C> {
    resources: BTreeMap<Str, Box<dyn ResourceType<C>>>,
    data_sources: BTreeMap<Str, Box<dyn DataSource<C>>>,
}

impl<C> TypesByName<C> {
    fn resource(&self, schema: &ResourceSchema) -> Result<&dyn ResourceType<C>, BackendError> {
        self.resources.get(&schema.name).map(Box::as_ref).ok_or_else(|| no_such("resource type", schema))
    }

    fn data_source(&self, schema: &ResourceSchema) -> Result<&dyn DataSource<C>, BackendError> {
        self.data_sources.get(&schema.name).map(Box::as_ref).ok_or_else(|| no_such("data source", schema))
    }
}

fn no_such(what: &str, schema: &ResourceSchema) -> BackendError {
    BackendError::new(ErrorClass::Unsupported, format!("trueup has no {what} {}", schema.name))
}

struct NativeBackend<P: Provider> {
    schema: ProviderSchema,
    types: Arc<TypesByName<P::Client>>,
}

#[async_trait]
impl<P: Provider> Backend for NativeBackend<P> {
    fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    async fn connect(&self, settings: &Value, context: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        let client = P::connect(Settings::new(settings, context, P::VARIABLES)).await?;
        Ok(Arc::new(NativeSession::<P> { client, types: self.types.clone() }))
    }

    fn check_arguments(&self, mode: Mode, schema: &ResourceSchema, arguments: &Value) -> Result<(), BackendError> {
        match mode {
            Mode::Managed => self.types.resource(schema)?.check_arguments(arguments),
            Mode::Data | Mode::Ephemeral => self.types.data_source(schema)?.check_arguments(arguments),
        }
    }

    fn mask_read(&self, schema: &ResourceSchema, arguments: Value) -> Value {
        match self.types.data_source(schema) {
            Ok(source) => source.mask(arguments),
            Err(_) => arguments,
        }
    }

    fn runs_credential_command(&self) -> bool {
        P::RUNS_CREDENTIAL_COMMAND
    }

    fn guards(&self, plugin_type: &str) -> bool {
        P::guards(plugin_type)
    }

    fn key_of_plugins(&self, plugin_type: &str, attributes: &Value) -> Option<UniqueKey> {
        P::key_of_plugins(plugin_type, attributes)
    }

    fn watched(&self, type_name: &str, attributes: &Value) -> Option<Watched> {
        P::watched(type_name, attributes)
    }

    async fn watch(&self, settings: &Value, context: &ConnectContext, feed: Feed) -> Result<Notices, BackendError> {
        P::watch(P::connect(Settings::new(settings, context, P::VARIABLES)).await?, feed).await
    }

    async fn discover(&self, name: &str, given: &Value, context: &ConnectContext) -> Result<Discovered, BackendError> {
        P::discover(name, Settings::new(given, context, P::VARIABLES)).await
    }

    fn upgrade(&self, schema: &ResourceSchema, version: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        self.types.resources.get(&schema.name)?.upgrade(schema, version, stored)
    }
}

struct NativeSession<P: Provider> {
    client: P::Client,
    types: Arc<TypesByName<P::Client>>,
}

fn observation(found: Found) -> Observation {
    match found {
        Ok(Some(object)) => Observation::Present(object),
        Ok(None) => Observation::Absent,
        Err(error) => Observation::Unreadable(error),
    }
}

#[async_trait]
impl<P: Provider> Session for NativeSession<P> {
    fn endpoint(&self) -> Str {
        P::endpoint(&self.client)
    }

    async fn probe(&self) -> Result<(), BackendError> {
        P::probe(&self.client).await
    }

    fn concurrency(&self) -> usize {
        P::CONCURRENCY
    }

    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        match self.types.resource(schema) {
            Ok(resource) => resource.read(&self.client, schema, objects).await.into_iter().map(observation).collect(),
            Err(error) => vec![Observation::Unreadable(error); objects.len()],
        }
    }

    async fn find(&self, schema: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        match self.types.resource(schema) {
            Ok(resource) => resource.find(&self.client, schema, wanted).await.into_iter().map(observation).collect(),
            Err(error) => vec![Observation::Unreadable(error); wanted.len()],
        }
    }

    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation {
        match self.types.resource(schema) {
            Ok(resource) => observation(resource.import(&self.client, schema, id).await),
            Err(error) => Observation::Unreadable(error),
        }
    }

    async fn move_object(
        &self,
        schema: &ResourceSchema,
        moved: MovedObject<'_>,
    ) -> Result<Option<Object>, BackendError> {
        Ok(self.types.resources.get(&schema.name).and_then(|resource| resource.move_object(schema, moved)))
    }

    fn select_managed(&self, schema: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        self.types.resources.get(&schema.name)?.select_managed(schema, imported, arguments)
    }

    async fn list(&self, schema: &ResourceSchema, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        self.types.resource(schema)?.list(&self.client, schema, scopes).await
    }

    async fn editors(&self, changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
        P::editors(&self.client, changed).await
    }

    async fn contents(&self, schema: &ResourceSchema, parent: &Object) -> Result<Vec<UniqueKey>, BackendError> {
        self.types.resource(schema)?.contents(&self.client, schema, parent).await
    }

    async fn side_effects(
        &self,
        schema: &ResourceSchema,
        writes: &[(&Value, Option<&Value>)],
        updates: &PlannedUpdates<'_>,
    ) -> Result<Vec<Vec<SideEffect>>, BackendError> {
        self.types.resource(schema)?.side_effects(&self.client, schema, writes, updates).await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        self.types.resource(request.schema)?.plan(&self.client, request).await
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        self.types.resource(write.schema)?.create(&self.client, write).await
    }

    async fn update(&self, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        self.types.resource(write.schema)?.update(&self.client, live, write).await
    }

    async fn delete(&self, schema: &ResourceSchema, live: &Object, jobs: &dyn JobLog) -> Result<(), BackendError> {
        self.types.resource(schema)?.delete(&self.client, schema, live, jobs).await
    }

    async fn await_job(&self, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        self.types.resource(schema)?.await_job(&self.client, schema, job, sent).await
    }

    async fn await_ready(
        &self,
        operation: Operation,
        written: Object,
        write: Write<'_>,
    ) -> Result<Object, BackendError> {
        self.types.resource(write.schema)?.await_ready(&self.client, operation, written, write).await
    }

    async fn guard(
        &self,
        plugin_type: &str,
        before: &Value,
        attributes: &Value,
    ) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        P::guard(&self.client, plugin_type, before, attributes).await
    }

    async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        self.types.data_source(schema)?.read(&self.client, schema, arguments).await
    }
}
