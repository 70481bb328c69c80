//! What a caller can ask of a plan.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::lang::{Documents, Variables};
use crate::model::{FilePath, InstanceAddress, Selector};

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
    /// The patterns of the settings that a revert leaves as they are.
    #[serde(default)]
    pub ignore_drift: Vec<String>,
    /// Take the stored objects for the live ones.
    #[serde(default)]
    pub skip_refresh: bool,
}

impl PlanOptions {
    /// The documents of `upload` that are evaluated. A revert evaluates none, though plugins may open its files.
    pub(in crate::engine) fn evaluated(&self, upload: &Documents) -> Documents {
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
