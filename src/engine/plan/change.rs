//! What a plan does to one object.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::backend::SideEffect;
use crate::model::{
    Dependency, DeposedKey, Diff, InstanceAddress, Object, Path, ProviderAddress, ResourceIdentity, ServedBy, Slot,
    Str, Value,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub slot: Slot,
    pub action: Action,
    pub provider: ProviderAddress,
    pub served_by: ServedBy,
    /// The object as the plan read it; `None` where there is none.
    pub before: Option<Object>,
    /// The object as it will be; `None` where it goes.
    pub after: Option<Desired>,
    pub diff: Diff,
    /// The cause of the change, where the diff does not show it, such as "it was deleted outside trueup".
    pub reason: Option<String>,
    /// What the change destroys for good, in its own object or in others.
    pub data_loss: Vec<String>,
    /// What it does to other objects. `None` where the plan could not tell.
    pub side_effects: Option<Vec<SideEffect>>,
    pub import_id: Option<Str>,
    pub previous_address: Option<InstanceAddress>,
    /// Whether a replacement makes the new object before it deletes the old one.
    pub creates_first: bool,
    /// The key under which a replacement's old object waits for its delete, if the new one comes first.
    pub deposes: Option<DeposedKey>,
    /// Its `local-exec` provisioners, in the order in which they run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<PlannedCommand>,
}

/// A `local-exec` provisioner that the apply will run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedCommand {
    /// Whether it runs before the delete, and not after the create.
    pub at_destroy: bool,
    pub continues_on_failure: bool,
    /// An object with `command`, `interpreter`, `working_dir`, `environment` and `quiet`. Any part may be unknown
    /// or hidden.
    pub arguments: Value,
}

impl Change {
    pub(in crate::engine) fn new(slot: Slot, action: Action, provider: ProviderAddress, served_by: ServedBy) -> Self {
        Self {
            slot,
            action,
            provider,
            served_by,
            before: None,
            after: None,
            diff: Diff::new(),
            reason: None,
            data_loss: Vec::new(),
            side_effects: None,
            import_id: None,
            previous_address: None,
            creates_first: false,
            deposes: None,
            commands: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
    Import,
    Move,
    Forget,
    /// A data source that can only be read during the apply.
    Read,
}

/// What the document wants of one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Desired {
    /// What the document says, with null for all that it omits.
    pub arguments: Value,
    pub attributes: Value,
    #[serde(with = "serde_bytes")]
    pub private: Vec<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Arc<ResourceIdentity>>,
    pub dependencies: BTreeSet<Dependency>,
    pub ignored: Vec<Path>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignore_changes: Option<Vec<Path>>,
    pub prevent_destroy: bool,
    pub create_before_destroy: bool,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
            Self::Import => "import",
            Self::Move => "move",
            Self::Forget => "forget",
            Self::Read => "read",
        }
    }
}
