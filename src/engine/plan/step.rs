//! The steps of an apply, and why one waits for another.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Change;
use crate::model::{Dependency, Value};

/// A step's position in the plan's steps.
pub type StepIndex = usize;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The object that it acts on or, for [`Operation::Wait`], the object or group that it stands for.
    pub subject: Dependency,
    pub operation: Operation,
    /// Its position in the plan's changes; `None` for [`Operation::Wait`] and [`Operation::Check`].
    pub change: Option<usize>,
    /// The earlier steps that must be done first.
    pub after: Vec<Edge>,
    /// The attributes that an [`Operation::Detach`] writes, which lack the references that it drops.
    pub detached: Option<Value>,
    /// Set on an [`Operation::Wait`] that stands for all the steps that it waits for, whatever their blocks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle: Option<Box<Bundle>>,
    /// The unchanged object that an [`Operation::Check`] puts back if a replacement has deleted or altered it.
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
    /// A name is released before another object takes it.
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
    /// A create comes before a delete that `create_before_destroy` holds back, as it may overwrite that object.
    #[serde(rename = "may_take_over")]
    MayOverwrite,
}

impl Rule {
    /// Whether the later step is skipped unless the earlier one succeeds. Steps that are linked by a guess
    /// only take turns. Their rules are listed last, so that any other edge between the two wins.
    pub fn needs_success(self) -> bool {
        !matches!(self, Self::MayBeSame | Self::MayOverwrite)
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
            Self::MayOverwrite => format!("{earlier} is created first, as it may be an object that is to be deleted"),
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

/// Stands for many edges: each of the followers waits for each of the members.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    pub members: StepGroup,
    pub followers: StepGroup,
}

/// Some steps, by the subject of one and their number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepGroup {
    pub first: Dependency,
    pub count: usize,
}

impl fmt::Display for StepGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "each of {} and {} others", self.first, self.count - 1)
    }
}

impl Step {
    /// What a reason calls it where another step waits for it.
    pub fn as_awaited(&self) -> &dyn fmt::Display {
        self.bundle.as_ref().map_or(&self.subject as &dyn fmt::Display, |bundle| &bundle.members)
    }

    /// What a reason calls it where it waits.
    pub fn as_waiting(&self) -> &dyn fmt::Display {
        self.bundle.as_ref().map_or(&self.subject as &dyn fmt::Display, |bundle| &bundle.followers)
    }
}
