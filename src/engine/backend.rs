//! What the engine asks of a system. A Terraform provider plugin fits the same two traits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use super::{ConnectContext, Discovered, Operation};
use crate::model::{Diagnostics, Diff, Object, Path, Place, ProviderSchema, ResourceSchema, Str, UniqueKey, Value};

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

    /// Gathers settings that will work on another machine from `given` and from this one's variables and files.
    /// `name` is the provider's, with which its variables usually start.
    async fn discover(&self, name: &str, given: &Value, context: &ConnectContext) -> Result<Discovered, BackendError> {
        Discovered::from_variables(name, &self.schema().settings, &[], given, context)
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
/// [`ErrorClass::OutcomeUnknown`], and the engine reads the object and has the rest written, or final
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

    /// Where the document decides which parts of an object are managed: `imported` with the parts that
    /// `arguments` would manage. The engine reads that afresh, and compares the document with the answer.
    fn claim(&self, _schema: &ResourceSchema, _imported: &Value, _arguments: &Value) -> Option<Value> {
        None
    }

    /// Lists the objects of a type that people made, less the system's own and those of its controllers.
    /// It looks only inside `scopes`: the keys that the workspace's objects hold or live inside.
    async fn list(&self, _schema: &ResourceSchema, _scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        Ok(Vec::new())
    }

    /// Who made each of these changes to live objects, where the system keeps a record. Answers in order, or not at all.
    async fn editors(&self, _schema: &ResourceSchema, _changes: &[(&Object, &Diff)]) -> Vec<Vec<Edit>> {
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
        _outlook: &Outlook<'_>,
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

    /// Creates the object, or fails with [`ErrorClass::Conflict`] where its name is taken. Only
    /// attributes that the system decides are still unknown in the proposal.
    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError>;

    /// Changes `live`, which was just read. Fails with [`ErrorClass::Conflict`] if it has changed since.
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

    /// Whether the type has said, with a plan or a write, that its results only approximate its plans,
    /// as those of Terraform's legacy SDK do. A departure from the plan then only warns.
    fn plans_loosely(&self, _schema: &ResourceSchema) -> bool {
        false
    }

    /// The warnings that the system has given since the last call, outside any proposal.
    fn take_warnings(&self) -> Diagnostics {
        Diagnostics::default()
    }
}

/// Where a write that the system carries out in the background leaves the id of that job.
#[async_trait]
pub trait JobLog: Sync {
    /// Returns once `job` is durable, in place of the write's earlier one.
    async fn record(&self, job: Str);
}

/// A write to an object, as its system remembers it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// The program or the person, as the system knows them.
    pub by: String,
    pub at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug)]
pub struct Listed {
    /// The key that a resource would hold if it managed the object.
    pub key: UniqueKey,
    /// As people write it in an `import` block.
    pub id: Str,
}

/// The planned attributes of each object that a plan updates, by every key that it holds now.
pub type Outlook<'a> = HashMap<UniqueKey, &'a Value>;

/// What a write means for an object other than its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SideEffect {
    pub key: UniqueKey,
    pub impact: Impact,
}

/// Each text goes on from the object's name, as in "loses a member".
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Impact {
    Deleted,
    Changed(String),
    /// The system would refuse the write because of this object.
    Prevents(String),
}

impl SideEffect {
    /// What happens to the object, with `name` as the subject.
    pub(super) fn describe(&self, name: &impl std::fmt::Display) -> String {
        match &self.impact {
            Impact::Deleted => format!("{name} is deleted too"),
            Impact::Changed(text) | Impact::Prevents(text) => format!("{name} {text}"),
        }
    }
}

/// What a read found. A refusal, a time-out or a cut-off page is never `Absent`.
#[derive(Clone, Debug)]
pub enum Observation {
    Present(Object),
    Absent,
    Unreadable(BackendError),
}

#[derive(Clone, Copy)]
pub struct PlanRequest<'a> {
    pub schema: &'a ResourceSchema,
    /// What is there now; `None` for a create, and for the new half of a replacement.
    pub live: Option<&'a Object>,
    /// The object of this address: `live`, or the one that is being replaced or has gone missing.
    /// A short name in the document resolves against it.
    pub tracked: Option<&'a Object>,
    /// What the document says, with null for all that it omits.
    pub arguments: &'a Value,
    /// `arguments` without the live values that `ignore_changes` has put there.
    pub written: &'a Value,
    /// They were applied before, and need no validation. They may spell out what a document would omit.
    pub was_applied: bool,
    /// Where the document has a part of the arguments, for the proposal's diagnostics.
    pub place_of: &'a (dyn Fn(&Path) -> Option<Place> + Sync),
}

impl<'a> PlanRequest<'a> {
    /// Asks what it would take to give `live` the arguments of an earlier apply.
    pub(super) fn of_applied(schema: &'a ResourceSchema, live: &'a Object, arguments: &'a Value) -> Self {
        let live = Some(live);
        Self { schema, live, tracked: live, arguments, written: arguments, was_applied: true, place_of: &|_| None }
    }
}

/// The attributes that an object will have.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub attributes: Value,
    /// Paths that change and force a replacement, beyond those that the schema declares. One that is write-only
    /// shows no change.
    pub replaces: Vec<Path>,
    /// Handed back with the write.
    pub private: Vec<u8>,
    /// An error among them fails the plan. The engine adds their address and place.
    pub diagnostics: Diagnostics,
}

#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub schema: &'a ResourceSchema,
    /// What the document says, with null for all that it omits.
    pub arguments: &'a Value,
    pub planned: &'a Value,
    pub private: &'a [u8],
    pub jobs: &'a dyn JobLog,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct BackendError {
    pub class: ErrorClass,
    /// What was tried and what came of it. The engine masks the secrets that it knows of.
    pub message: String,
    /// The attribute or setting at fault, where there is one.
    pub path: Option<Path>,
    /// The object, where the write took effect and a later part of the call failed.
    pub written: Option<Box<Object>>,
}

/// Tells the engine what to do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// The object, or its parent, is not there.
    Absent,
    /// The name is taken, or the object changed under the write.
    Conflict,
    Denied,
    Throttled {
        retry_after: Option<Duration>,
    },
    /// Nothing was changed, and trying again may work.
    Transient,
    /// The write may or may not have taken effect.
    OutcomeUnknown,
    /// The request is wrong, and will stay so.
    Rejected,
    /// The Terraform provider can do this and trueup cannot.
    Unsupported,
}

impl BackendError {
    pub fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), path: None, written: None }
    }

    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(ErrorClass::Rejected, message)
    }

    pub fn at(self, path: Path) -> Self {
        Self { path: Some(path), ..self }
    }
}
