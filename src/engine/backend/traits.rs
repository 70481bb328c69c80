//! The two traits that a backend implements. A Terraform provider plugin fits them too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::OwnedMutexGuard;

use super::{
    BackendError, ChangedObject, ConnectContext, Discovered, Edit, ErrorClass, Feed, JobLog, Listed, MovedObject,
    Notices, Observation, Opened, PlanRequest, PlannedUpdates, Proposal, SideEffect, Watched, Write,
};
use crate::engine::plan::Operation;
use crate::model::{Diagnostics, Mode, Object, ProviderSchema, ResourceSchema, Str, UniqueKey, Value};

/// The native backends, by the last segment of a provider's source.
pub type Backends = BTreeMap<Str, Arc<dyn Backend>>;

/// A kind of system: its types, and how to reach one.
#[async_trait]
pub trait Backend: Send + Sync {
    fn schema(&self) -> &ProviderSchema;

    /// Opens a session with wholly known `settings`, the document's merged with the workspace's
    /// connection. Files and environment variables are reached through `context` alone.
    async fn connect(&self, settings: &Value, context: &ConnectContext) -> Result<Arc<dyn Session>, BackendError>;

    /// The [`Session::endpoint`] that `settings` would lead to, where that can be told without connecting.
    async fn endpoint(&self, _settings: &Value, _context: &ConnectContext) -> Option<Str> {
        None
    }

    /// What is wrong with a resource's arguments, as far as that can be told without connecting. A test asks this of
    /// a provider that it mocks.
    async fn validate(&self, _request: PlanRequest<'_>) -> Result<Diagnostics, BackendError> {
        Ok(Diagnostics::default())
    }

    /// Refuses what no plan or read could get past. `arguments` are as written, lack nested blocks, and may be unknown.
    fn check_arguments(&self, _mode: Mode, _schema: &ResourceSchema, _arguments: &Value) -> Result<(), BackendError> {
        Ok(())
    }

    /// Masks the secrets among a data source's arguments that its schema cannot mark, as in an argument of any type.
    fn mask_read(&self, _schema: &ResourceSchema, arguments: Value) -> Value {
        arguments
    }

    /// Whether it runs [`ConnectContext::command`] itself. Otherwise the engine does, and adds the
    /// settings that the command prints.
    fn runs_credential_command(&self) -> bool {
        false
    }

    /// Whether a write of this type by the provider's plugin could harm other objects, unless
    /// [`Session::guard`] comes first.
    fn guards(&self, _plugin_type: &str) -> bool {
        false
    }

    /// The key under which [`Session::list`] has an object that the provider's plugin manages.
    fn key_of_plugins(&self, _plugin_type: &str, _attributes: &Value) -> Option<UniqueKey> {
        None
    }

    /// Where the system announces changes to a stored object, of this backend's type or of its plugin's.
    fn watched(&self, _type_name: &str, _attributes: &Value) -> Option<Watched> {
        None
    }

    /// Connects, and follows a feed that [`Backend::watched`] has named, with or without its scope.
    async fn watch(&self, _settings: &Value, _: &ConnectContext, feed: Feed) -> Result<Notices, BackendError> {
        Err(feed.unsupported())
    }

    /// Gathers settings that will work on another machine from `given` and from this one's variables and files.
    /// `name` is the provider's, with which its variables usually start.
    async fn discover(&self, name: &str, given: &Value, context: &ConnectContext) -> Result<Discovered, BackendError> {
        Discovered::from_variables(name, &self.schema().settings, given, context)
    }

    /// Brings an object of an older schema version, or one from Terraform's own provider, into the
    /// schema's shape. `attributes` is untyped JSON, and `None` leaves the reading to the engine.
    fn upgrade(
        &self,
        _schema: &ResourceSchema,
        _version: u64,
        _attributes: &Value,
    ) -> Option<Result<Object, BackendError>> {
        None
    }
}

/// One system, reached with one set of credentials.
///
/// Each call makes one attempt: the engine owns retries and concurrency. A call may be dropped at
/// any await, or its process killed; the engine then looks the object up before it writes again.
/// Values that go in may be marked sensitive, and those that come out need not be.
///
/// A write may take several requests. Once one has taken effect, a later failure is either
/// [`OutcomeUnknown`](super::ErrorClass::OutcomeUnknown), and the engine reads the object and has the rest written, or final
/// and carries [`BackendError::written`].
#[async_trait]
pub trait Session: Send + Sync {
    /// Names the system, in a normal form and without credentials.
    fn endpoint(&self) -> Str;

    /// Shows that the credentials are accepted, where connecting has not.
    async fn probe(&self) -> Result<(), BackendError> {
        Ok(())
    }

    /// How many writes may be in flight. A backend whose protocol batches asks for many, and joins them.
    fn concurrency(&self) -> usize {
        16
    }

    /// Reads objects by their stored identities, in bulk. Answers one observation each, in order.
    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation>;

    /// Looks, in bulk, for whatever holds the identity of each of `wanted`: planned attributes whose
    /// identity is known. Answers one observation each, in order.
    async fn find(&self, schema: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation>;

    /// Looks up an id as people write it in an `import` block.
    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation;

    /// Looks an object up by its resource identity.
    async fn import_by_identity(&self, schema: &ResourceSchema, _identity: &Value) -> Observation {
        let message = format!("{} has no resource identity here. Give the object's id", schema.name);
        Observation::Unreadable(BackendError::new(ErrorClass::Unsupported, message))
    }

    /// The resource identities of all objects of a type whose schema says that it `lists_identities`.
    async fn list_identities(&self, _schema: &ResourceSchema) -> Result<Vec<Value>, BackendError> {
        Ok(Vec::new())
    }

    /// The arguments that a person would write for `live`, where the backend knows better than the schema.
    async fn generate_config(&self, _schema: &ResourceSchema, _live: &Object) -> Result<Option<Value>, BackendError> {
        Ok(None)
    }

    /// Converts an object of another type to that of `schema`. `None` where the backend cannot.
    async fn move_object(&self, _: &ResourceSchema, _: MovedObject<'_>) -> Result<Option<Object>, BackendError> {
        Ok(None)
    }

    /// Narrows `imported` to the parts that `arguments` would manage, for a type whose document decides that.
    /// The engine reads the result afresh, and compares the document with the answer.
    fn select_managed(&self, _schema: &ResourceSchema, _imported: &Value, _arguments: &Value) -> Option<Value> {
        None
    }

    /// Lists the objects of a type that people made, less the system's own and those of its controllers.
    /// It looks only inside `scopes`: the keys that the workspace's objects hold or live inside.
    async fn list(&self, _schema: &ResourceSchema, _scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        Ok(Vec::new())
    }

    /// Who has changed each of these watched objects, the latest first. Answers in order, or not at all.
    async fn editors(&self, _changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
        Vec::new()
    }

    /// The objects that deleting `parent` would take with it, less those that the system made itself.
    async fn contents(&self, _schema: &ResourceSchema, _parent: &Object) -> Result<Vec<UniqueKey>, BackendError> {
        Ok(Vec::new())
    }

    /// What the system would do to other objects, beyond [`Session::contents`], if each object in
    /// `writes` were given its planned attributes or, with none, deleted. Answers one list each, in order.
    async fn side_effects(
        &self,
        _schema: &ResourceSchema,
        writes: &[(&Value, Option<&Value>)],
        _updates: &PlannedUpdates<'_>,
    ) -> Result<Vec<Vec<SideEffect>>, BackendError> {
        Ok(vec![Vec::new(); writes.len()])
    }

    /// As [`Backend::upgrade`], for a backend that may need its settings to do that, as a plugin does.
    async fn upgrade(&self, _: &ResourceSchema, _version: u64, _: &Value) -> Option<Result<Object, BackendError>> {
        None
    }

    /// Decides the attributes that an object will have. It is asked again, with every input known,
    /// before a write that was planned with unknown ones.
    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        Ok(request.by_schema())
    }

    /// Gives the backend a chance to refuse a delete while it is planned. An error among the answer fails the plan.
    async fn plan_delete(&self, _schema: &ResourceSchema, _live: &Object) -> Result<Diagnostics, BackendError> {
        Ok(Diagnostics::default())
    }

    /// Creates the object, or fails with a conflict where its name is taken. Only
    /// attributes that the system decides are still unknown in the proposal.
    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError>;

    /// Changes `live`, which was just read. Fails with a conflict if it has changed since.
    async fn update(&self, live: &Object, write: Write<'_>) -> Result<Object, BackendError>;

    /// Deletes `live` and nothing else of its name, and returns once it is gone.
    async fn delete(&self, schema: &ResourceSchema, live: &Object, jobs: &dyn JobLog) -> Result<(), BackendError>;

    /// Waits for the end of a job that an interrupted write put in its [`JobLog`]. Gives the object
    /// that the job made, if it made one. `known` is the object as it was planned or stored.
    async fn await_job(
        &self,
        _schema: &ResourceSchema,
        _job: &str,
        _known: &Value,
    ) -> Result<Option<Object>, BackendError> {
        Ok(None)
    }

    /// Waits as the create or update of `written` would have, had it not been interrupted.
    async fn await_ready(
        &self,
        _operation: Operation,
        written: Object,
        _write: Write<'_>,
    ) -> Result<Object, BackendError> {
        Ok(written)
    }

    /// Readies the system for the plugin's write of an object that was `before`, or null, and is written or
    /// deleted as `attributes`. The engine holds the lock, if there is one, until that write has ended.
    async fn guard(
        &self,
        _plugin_type: &str,
        _before: &Value,
        _attributes: &Value,
    ) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        Ok(None)
    }

    /// Reads a data source. `arguments` are wholly known, with their defaults filled in.
    async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError>;

    /// Opens an ephemeral resource. `arguments` are wholly known.
    async fn open(&self, schema: &ResourceSchema, _arguments: &Value) -> Result<Opened, BackendError> {
        Err(BackendError::new(ErrorClass::Unsupported, format!("{} cannot be opened", schema.name)))
    }

    /// Asks the calls in flight to end soon, and says whether they were asked. Otherwise the engine drops them.
    async fn stop(&self) -> bool {
        false
    }

    /// The warnings that the system has given since the last call, outside any proposal.
    fn take_warnings(&self) -> Diagnostics {
        Diagnostics::default()
    }
}
