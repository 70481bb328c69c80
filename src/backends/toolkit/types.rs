//! Resource types and data sources, over a backend's own client.

use std::collections::BTreeSet;

use async_trait::async_trait;

use crate::engine::{
    BackendError, JobLog, Listed, MovedObject, Operation, PlanRequest, PlannedUpdates, Proposal, SideEffect, Write,
};
use crate::model::{Object, ResourceSchema, UniqueKey, Value};

/// The result of reading one object. It is `None` only where the system itself says that there is none.
pub type Found = Result<Option<Object>, BackendError>;

/// One resource type, reached through a client `C`. A family of types that differ only in data implements it once.
///
/// Each method has the contract of its namesake in [`Session`](crate::engine::Session). The `schema` that it is
/// given is the one that [`ResourceType::schema`] made.
#[async_trait]
pub trait ResourceType<C: Sync>: Send + Sync {
    fn schema(&self) -> ResourceSchema;

    /// Converts the untyped attributes of an older schema version, or of Terraform's provider. `None` leaves
    /// that to the engine.
    fn upgrade(&self, _: &ResourceSchema, _version: u64, _stored: &Value) -> Option<Result<Object, BackendError>> {
        None
    }

    /// Converts an object of another type, for a `moved` block. `None` where it cannot.
    fn move_object(&self, _: &ResourceSchema, _: MovedObject<'_>) -> Option<Object> {
        None
    }

    /// See [`Backend::check_arguments`](crate::engine::Backend::check_arguments).
    fn check_arguments(&self, _arguments: &Value) -> Result<(), BackendError> {
        Ok(())
    }

    /// Reads objects by their stored identities, and answers in order.
    async fn read(&self, client: &C, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found>;

    /// Looks for whatever holds the identity of each planned object, and answers in order.
    async fn find(&self, client: &C, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found>;

    async fn import(&self, client: &C, schema: &ResourceSchema, id: &str) -> Found;

    /// Narrows `imported` to the parts that `arguments` would manage, where the document decides that.
    fn select_managed(&self, _: &ResourceSchema, _imported: &Value, _arguments: &Value) -> Option<Value> {
        None
    }

    /// Lists the objects that people made inside `scopes`, so that drift checks can report unmanaged ones.
    async fn list(
        &self,
        _: &C,
        _: &ResourceSchema,
        _scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        Ok(Vec::new())
    }

    /// Lists the objects that a delete of `parent` would take with it.
    async fn contents(&self, _: &C, _: &ResourceSchema, _parent: &Object) -> Result<Vec<UniqueKey>, BackendError> {
        Ok(Vec::new())
    }

    /// Says what else the system would do to other objects, for each update or delete in `writes`.
    async fn side_effects(
        &self,
        _: &C,
        _: &ResourceSchema,
        writes: &[(&Value, Option<&Value>)],
        _: &PlannedUpdates<'_>,
    ) -> Result<Vec<Vec<SideEffect>>, BackendError> {
        Ok(vec![Vec::new(); writes.len()])
    }

    /// Refuses what is sure to fail, and decides the attributes that the schema alone cannot.
    async fn plan(&self, _: &C, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        Ok(request.by_schema())
    }

    async fn create(&self, client: &C, write: Write<'_>) -> Result<Object, BackendError>;

    async fn update(&self, client: &C, live: &Object, write: Write<'_>) -> Result<Object, BackendError>;

    async fn delete(
        &self,
        client: &C,
        schema: &ResourceSchema,
        live: &Object,
        jobs: &dyn JobLog,
    ) -> Result<(), BackendError>;

    /// Waits for a job that an interrupted write recorded, and gives the object if the job made one.
    async fn await_job(&self, _: &C, _: &ResourceSchema, _job: &str, _sent: &Value) -> Found {
        Ok(None)
    }

    /// Waits as the create or update of `written` would have, had it not been interrupted.
    async fn await_ready(&self, _: &C, _: Operation, written: Object, _: Write<'_>) -> Result<Object, BackendError> {
        Ok(written)
    }
}

/// One data source, reached through a client `C`.
#[async_trait]
pub trait DataSource<C: Sync>: Send + Sync {
    fn schema(&self) -> ResourceSchema;

    /// See [`Backend::check_arguments`](crate::engine::Backend::check_arguments).
    fn check_arguments(&self, _arguments: &Value) -> Result<(), BackendError> {
        Ok(())
    }

    /// See [`Backend::mask_read`](crate::engine::Backend::mask_read).
    fn mask(&self, arguments: Value) -> Value {
        arguments
    }

    /// `arguments` are wholly known, with their defaults filled in.
    async fn read(&self, client: &C, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError>;
}

/// All of a backend's resource types and data sources.
pub struct Types<C> {
    pub(super) resources: Vec<Box<dyn ResourceType<C>>>,
    pub(super) data_sources: Vec<Box<dyn DataSource<C>>>,
}

impl<C> Default for Types<C> {
    fn default() -> Self {
        Self { resources: Vec::new(), data_sources: Vec::new() }
    }
}

impl<C: Sync> Types<C> {
    pub fn resource(mut self, resource: impl ResourceType<C> + 'static) -> Self {
        self.resources.push(Box::new(resource));
        self
    }

    pub fn resources(self, family: impl IntoIterator<Item = impl ResourceType<C> + 'static>) -> Self {
        family.into_iter().fold(self, Self::resource)
    }

    pub fn data_source(mut self, source: impl DataSource<C> + 'static) -> Self {
        self.data_sources.push(Box::new(source));
        self
    }

    pub fn data_sources(self, family: impl IntoIterator<Item = impl DataSource<C> + 'static>) -> Self {
        family.into_iter().fold(self, Self::data_source)
    }
}
