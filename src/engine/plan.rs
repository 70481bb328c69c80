//! A saved plan: all that its apply needs beside the documents and the state it was made from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bundles::Bundle;
use super::lineup::{Route, Tier};
use super::link::Link;
use crate::lang::{Documents, Variables};
use crate::model::{
    Dependency, DeposedKey, Diagnostics, Diff, FilePath, InstanceAddress, ManagedObject, Object, Path, ProviderAddress,
    ProviderRecord, ResourceAddress, Selector, Serial, ServedBy, Slot, StateEdit, Str, Value,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanOptions {
    pub mode: PlanMode,
    /// Plan only these, and what they need.
    pub targets: Vec<Selector>,
    /// Leave out these, and what needs them.
    pub excludes: Vec<Selector>,
    /// Replace these even if nothing forces it.
    pub replace: Vec<InstanceAddress>,
    /// Go on although a provider now points somewhere else than its objects were made.
    pub accept_endpoint_change: bool,
    /// Put the targets that have drifted back to what was applied to each, whatever the documents say.
    #[serde(default)]
    pub revert: bool,
}

impl PlanOptions {
    /// What is evaluated of `upload`. A revert only lets plugins open its files.
    pub(super) fn evaluated(&self, upload: &Documents) -> Documents {
        let mut documents = upload.clone();
        if self.revert {
            (documents.files, documents.root, documents.variables) =
                (Arc::default(), FilePath::ROOT, Variables::default());
        }
        documents
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    /// Take what is live as the new baseline, and change nothing.
    RefreshOnly,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub base_serial: Serial,
    pub options: PlanOptions,
    /// By address. Unchanged objects are left out.
    pub changes: Vec<Change>,
    /// In an order that could be run one by one.
    pub steps: Vec<Step>,
    /// The root module's outputs as they will be, changed or not.
    pub outputs: BTreeMap<Str, Value>,
    /// The outputs as they were. A null output is not stored.
    pub prior_outputs: BTreeMap<Str, Value>,
    /// The objects and outputs that keep their values, and change in what is protected, ignored or sensitive.
    pub new_settings: Vec<String>,
    /// The stored objects that pass to another version of a plugin, or between a native backend and a plugin.
    #[serde(default)]
    pub handovers: Vec<super::Handover>,
    /// What was changed outside trueup since the last apply.
    pub drift: Vec<super::Finding>,
    /// Blocks that only a follow-up plan can plan.
    pub deferred: Vec<Deferred>,
    /// Only ever warnings.
    pub diagnostics: Diagnostics,

    /// The data sources that were read while planning.
    pub data: BTreeMap<InstanceAddress, Value>,
    /// Each provider that the plan used, with the endpoints that it reached.
    pub providers: BTreeMap<ProviderAddress, PlannedProvider>,
    /// The very plugins that it used, for its apply.
    pub plugins: Vec<super::PluginRequest>,
    /// Edits that need no backend: moves, imports, forgotten objects and new baselines.
    pub bookkeeping: Vec<StateEdit>,
    /// Blocks whose instances were never worked out, and that read as unknown.
    pub withheld: Vec<ResourceAddress>,
    /// Creates whose names were taken when the plan was made.
    pub taken: BTreeSet<InstanceAddress>,
    /// Intents of earlier applies that this plan has settled.
    pub settled: Vec<super::IntentId>,
    /// For each changed object, the replacements that are owed once it is written.
    #[serde(default)]
    pub triggers: BTreeMap<InstanceAddress, Vec<InstanceAddress>>,
    #[serde(default)]
    pub revert: super::Revert,
    /// What `plantimestamp()` gave, in RFC 3339.
    pub planned_at: Str,
}

impl Plan {
    /// Whether applying it would change an object, an output, a setting of either or (if refresh-only) a baseline.
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(|change| change.action != Action::Read)
            || !self.outputs.iter().filter(|(_, value)| !value.is_null()).eq(&self.prior_outputs)
            || !self.new_settings.is_empty()
            || !self.handovers.is_empty()
            || !self.deferred.is_empty()
            || (self.options.mode == PlanMode::RefreshOnly && !self.drift.is_empty())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedProvider {
    pub record: Arc<ProviderRecord>,
    pub endpoints: BTreeMap<Tier, Str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deferred {
    pub block: ResourceAddress,
    pub reason: String,
}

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
    /// Why, where the diff does not say: "it was deleted outside trueup".
    pub reason: Option<String>,
    /// What the change destroys for good, in its own object or in others.
    pub data_loss: Vec<String>,
    /// What it does to other objects. `None` where the plan could not tell.
    pub side_effects: Option<Vec<super::SideEffect>>,
    pub import_id: Option<Str>,
    pub previous_address: Option<InstanceAddress>,
    /// Of a replacement: whether the new object is made before the old one is deleted.
    pub creates_first: bool,
    /// Of a replacement: where the old object waits for its delete, if the new one comes first.
    pub deposes: Option<DeposedKey>,
}

impl Change {
    pub(super) fn route(&self) -> Route {
        Route { provider: self.provider.clone(), tier: Tier::of(&self.served_by) }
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
    pub dependencies: BTreeSet<Dependency>,
    pub ignored: Vec<Path>,
    pub prevent_destroy: bool,
    pub create_before_destroy: bool,
}

impl Desired {
    /// The record of `object`, once it stands for this. `earlier` is its record so far, unless it is new.
    pub(super) fn record(&self, object: Object, link: &Link, earlier: Option<&ManagedObject>) -> ManagedObject {
        ManagedObject {
            endpoint: Some(link.endpoint.clone()),
            dependencies: self.dependencies.clone(),
            ignored: self.ignored.clone(),
            prevent_destroy: self.prevent_destroy,
            create_before_destroy: self.create_before_destroy,
            owes_replacement: earlier.is_some_and(|earlier| earlier.owes_replacement),
            skip_destroy: earlier.is_some_and(|earlier| earlier.skip_destroy),
            imported: earlier.and_then(|earlier| earlier.imported.clone()),
            ..ManagedObject::new(object, link.route.provider.clone(), link.served_by.clone())
        }
    }
}

/// A step's position in [`Plan::steps`].
pub type StepIndex = usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The object that it acts on or, for [`Operation::Wait`], the object or group that it stands for.
    pub subject: Dependency,
    pub operation: Operation,
    /// Its position in [`Plan::changes`]; `None` for [`Operation::Wait`] and [`Operation::Check`].
    pub change: Option<usize>,
    /// The earlier steps that must be done first.
    pub after: Vec<Edge>,
    /// Of [`Operation::Detach`]: the attributes without the references that it lets go of.
    pub detached: Option<Value>,
    /// Of an [`Operation::Wait`] that stands for all the steps that it waits for, whatever their blocks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle: Option<Box<Bundle>>,
    /// Of an [`Operation::Check`]: the unchanged object, which is put back if a replacement has taken it along.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Box<Change>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Does nothing. Many steps wait for many others through it, which keeps the edges few.
    Wait,
    /// Checks an unchanged object, whose conditions read what the apply changes or which uses a replaced one.
    Check,
    Read,
    /// Lets go of a reference so that its target can be replaced. An update follows.
    Detach,
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    pub step: StepIndex,
    pub rule: Rule,
}

/// Why one step waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// An object is written before what uses it.
    Uses,
    /// An object is deleted before what it used.
    UserDeletedFirst,
    /// An object that stays lets go before what it used is deleted.
    DetachedFirst,
    /// A name is released before it is claimed.
    NameReleased,
    /// A replacement is created before the old object is deleted.
    CreatedFirst,
    /// A replacement of a type with no unique key deletes first.
    DeletedFirst,
    /// An object is deleted before what it used is updated, so that a parent can shrink or be renamed.
    RemovedBeforeUpdate,
    /// A detached object is attached again.
    Reattached,
    /// A write waits for the deletes of the blocks in its `depends_on`.
    AwaitedDelete,
    /// An object is deleted before one that may be the same is written.
    MayBeSame,
    /// A create comes before a delete that `create_before_destroy` holds back, as it may take that object over.
    MayTakeOver,
}

impl Rule {
    /// Whether the later step is skipped unless the earlier one succeeds. Steps that are linked by a guess
    /// only take turns. Their rules are listed last, so that any other edge between the two wins.
    pub fn needs_success(self) -> bool {
        !matches!(self, Self::MayBeSame | Self::MayTakeOver)
    }

    /// Why a step on `later` waits for one on `earlier`, as a phrase.
    pub fn explain(self, earlier: &impl fmt::Display, later: &impl fmt::Display) -> String {
        match self {
            Self::Uses => format!("{later} uses {earlier}"),
            Self::UserDeletedFirst => format!("{earlier} used {later}, so it is deleted first"),
            Self::DetachedFirst => format!("{earlier} lets go of {later} before that is deleted"),
            Self::NameReleased => format!("{earlier} releases the name that {later} takes"),
            Self::CreatedFirst => {
                format!("the new {earlier} is ready before the old one is deleted")
            }
            Self::DeletedFirst => {
                format!("the old {earlier} is deleted first, as the new one may need its name")
            }
            Self::RemovedBeforeUpdate => {
                format!("{earlier} used {later}, so it is deleted before that changes")
            }
            Self::Reattached => format!("{later} is attached again after it has let go"),
            Self::AwaitedDelete => format!("{earlier} is deleted before what has it in depends_on is written"),
            Self::MayBeSame => format!("{earlier} goes first, as it may be the object that is then written"),
            Self::MayTakeOver => format!("{earlier} is created first, as it may be an object that is to be deleted"),
        }
    }
}

impl Plan {
    /// Why `step` waits along `edge`.
    pub fn reason(&self, step: &Step, edge: Edge) -> String {
        let earlier = self.steps.get(edge.step).map(Step::as_awaited);
        earlier.map(|earlier| edge.rule.explain(&earlier, &step.as_waiting())).unwrap_or_default()
    }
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

impl Operation {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Wait => "wait",
            Self::Check => "check",
            Self::Read => "read",
            Self::Detach => "detach",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}
