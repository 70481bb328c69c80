//! The durable record of an apply, from which any worker can finish it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::plan::{Desired, Operation, StepIndex};
use crate::model::{Diagnostics, InstanceAddress, Object, ProviderAddress, StateEdit, Str};

#[async_trait]
pub trait Journal: Send + Sync {
    /// Makes `entries` durable, in order, all or none. If any edits the state, the serial advances
    /// by one. The engine has one commit in flight at a time, and starts no write after an error. So a
    /// journal waits out a failure that may pass.
    async fn commit(&self, entries: &[Entry]) -> Result<(), JournalError>;

    /// Keeps the intent of a create that ended after a commit had failed, with what it [`made`](Intent::made).
    /// It needs no lease, as it only tells the next worker or plan what happened.
    async fn leave(&self, _intent: &Intent) -> Result<(), JournalError> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub enum Entry {
    /// The apply has passed its checks. This is in its first commit, with the plan's bookkeeping.
    Began,
    StepStarted(StepIndex),
    StepEnded(StepIndex, StepOutcome),
    /// A write is about to be sent, or has started a job. It replaces an intent with the same id.
    Intended(Arc<Intent>),
    /// What came of that write is known, and in the state.
    Settled(IntentId),
    Edited(StateEdit),
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepOutcome {
    Done,
    Failed(Diagnostics),
    /// A step that it waits for failed, or the apply was cancelled.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct IntentId(pub Uuid);

/// A write that may have reached its backend. It stays open, beyond its apply, until it is settled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    pub id: IntentId,
    pub step: StepIndex,
    pub address: InstanceAddress,
    pub operation: Operation,
    pub provider: ProviderAddress,
    /// What is sent, with every input resolved. `None` for a delete.
    pub desired: Option<Desired>,
    /// The last job that the system started for it.
    pub job: Option<Str>,
    #[serde(default)]
    pub existing: Existing,
    /// The object that a create has made, once that is known and until it is in the state.
    #[serde(default)]
    pub made: Option<Object>,
    /// The id of the object that held the address when a create was sent.
    #[serde(default)]
    pub supersedes: Option<Str>,
    /// Whether provisioners follow the create. An object that is only found afterwards is then tainted.
    #[serde(default)]
    pub has_commands: bool,
}

/// What was there just before the create of a type without keys. It tells the new object from older ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Existing {
    #[default]
    Unknown,
    /// Nothing had the resource identity that the arguments give.
    IdentityFree,
    /// Something had it, so the create either overwrites that or fails.
    IdentityTaken,
    /// The system assigns the identity. These are hashes of the identities of all objects of the type.
    Listed(Arc<BTreeSet<u64>>),
}

/// What the journal holds of an apply that another worker began.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub began: bool,
    pub ended: BTreeMap<StepIndex, StepOutcome>,
    /// These are this apply's own, and not those of earlier applies.
    pub open_intents: Vec<Arc<Intent>>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum JournalError {
    #[error("another worker has taken over this apply")]
    Fenced,
    #[error("the journal cannot be written: {0}")]
    Unavailable(String),
}
