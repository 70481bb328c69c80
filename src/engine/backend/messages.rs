//! What the engine and a backend hand each other.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::BackendError;
use crate::model::tfstate::Instance;
use crate::model::{
    Diagnostics, Difference, Object, Path, Place, ResourceIdentity, ResourceSchema, Str, UniqueKey, Value,
};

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
    /// The differences that this editor has made. It is empty where the system does not say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<Path>,
    /// Whether the editor is a part of the system, such as an autoscaler.
    #[serde(skip)]
    pub is_controller: bool,
}

impl Edit {
    /// An edit of which only the author and the time are known.
    pub fn new(by: String, at: Option<DateTime<Utc>>) -> Self {
        Self { by, at, paths: Vec::new(), is_controller: false }
    }
}

/// An object that has drifted, whether the native backend or the plugin serves its type.
pub struct ChangedObject<'a> {
    pub type_name: &'a str,
    /// As they are stored.
    pub attributes: &'a Value,
    /// It is empty for an object that is gone.
    pub diff: &'a [Difference],
}

#[derive(Clone, Debug)]
pub struct Listed {
    /// The key that a resource would hold if it managed the object.
    pub key: UniqueKey,
    /// As people write it in an `import` block.
    pub id: Str,
}

/// The planned attributes of each object that a plan updates, by every key that it holds now.
pub type PlannedUpdates<'a> = HashMap<UniqueKey, &'a Value>;

/// What a write means for an object other than its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SideEffect {
    pub key: UniqueKey,
    pub impact: Impact,
}

/// Each text continues a sentence that starts with the object's name, as in "loses a member".
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Impact {
    Deleted,
    Changed(String),
    /// The system would refuse the write because of this object.
    Prevents(String),
}

impl SideEffect {
    /// What happens to the object, with `name` as the subject.
    pub(in crate::engine) fn describe(&self, name: &impl std::fmt::Display) -> String {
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

impl Observation {
    pub(in crate::engine) fn into_result(self) -> Result<Option<Object>, BackendError> {
        match self {
            Self::Present(object) => Ok(Some(object)),
            Self::Absent => Ok(None),
            Self::Unreadable(error) => Err(error),
        }
    }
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
    /// The arguments were applied before, so they need no validation. They may spell out what a document omits.
    pub was_applied: bool,
    /// Where the document has a part of the arguments, for the proposal's diagnostics.
    pub place_of: &'a (dyn Fn(&Path) -> Option<Place> + Sync),
}

impl<'a> PlanRequest<'a> {
    /// Asks what it would take to give `live` the arguments of an earlier apply.
    pub(in crate::engine) fn of_applied(schema: &'a ResourceSchema, live: &'a Object, arguments: &'a Value) -> Self {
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
    /// The backend's own notes, which it gets back with the write.
    pub private: Vec<u8>,
    /// The resource identity that the backend has planned, which it gets back too.
    pub identity: Option<Arc<ResourceIdentity>>,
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
    pub identity: Option<&'a ResourceIdentity>,
    pub jobs: &'a dyn JobLog,
}

/// An ephemeral resource that is open. The backend renews it until it is closed or dropped.
pub struct Opened {
    pub result: Value,
    /// Closes it. This also fails if a renewal has.
    pub close: BoxFuture<'static, Result<(), BackendError>>,
}

/// An object that a `moved` block gives another type.
pub struct MovedObject<'a> {
    /// The source address of the provider that has served it.
    pub provider: &'a str,
    pub type_name: &'a str,
    pub instance: &'a Instance,
    pub private: &'a [u8],
}
