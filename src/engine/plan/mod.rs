//! A saved plan: all that its apply needs beside the documents and the state it was made from.

mod change;
mod comparison;
mod finding;
mod migration;
mod options;
pub(super) mod revert;
mod step;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use change::{Action, Change, Desired, PlannedCommand};
pub use finding::{Drift, Finding};
pub use migration::Migration;
pub use options::{PlanMode, PlanOptions};
pub use revert::Revert;
pub(super) use step::{Bundle, StepGroup};
pub use step::{Edge, Operation, Rule, Step, StepIndex};

use super::backend::PluginRequest;
use super::journal::IntentId;
use super::providers::BackendKind;
use crate::model::{
    Diagnostic, Diagnostics, InstanceAddress, ProviderAddress, ProviderRecord, ResourceAddress, Serial, StateEdit, Str,
    Value,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub base_serial: Serial,
    pub options: PlanOptions,
    /// The changes are sorted by address. Unchanged objects are left out.
    pub changes: Vec<Change>,
    /// Each step comes after all that it waits for.
    pub steps: Vec<Step>,
    /// The root module's outputs as they will be, changed or not.
    pub outputs: BTreeMap<Str, Value>,
    /// The outputs as they were. A null output is not stored.
    pub prior_outputs: BTreeMap<Str, Value>,
    /// The objects and outputs that keep their values, and change in what is protected, ignored or sensitive.
    pub new_settings: Vec<String>,
    /// The stored objects that pass to another version of a plugin, or between a native backend and a plugin.
    #[serde(default, rename = "handovers")]
    pub migrations: Vec<Migration>,
    /// What was changed outside trueup since the last apply.
    pub drift: Vec<Finding>,
    /// Blocks that only a follow-up plan can plan.
    pub deferred: Vec<Deferred>,
    /// These are all warnings, since an error leaves no plan.
    pub diagnostics: Diagnostics,

    /// The data sources that were read while planning.
    pub data: BTreeMap<InstanceAddress, Value>,
    /// Each provider that the plan used, with the endpoints that it reached.
    pub providers: BTreeMap<ProviderAddress, PlannedProvider>,
    /// The exact plugin versions that the plan used, which its apply loads.
    pub plugins: Vec<PluginRequest>,
    /// The version or commit of each remote module, by its source without credentials.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub modules: BTreeMap<Str, BTreeSet<Str>>,
    /// Edits that need no backend: moves, imports, forgotten objects and new baselines.
    pub bookkeeping: Vec<StateEdit>,
    /// Blocks whose instances were never worked out, and that read as unknown.
    pub withheld: Vec<ResourceAddress>,
    /// Creates whose names were taken when the plan was made.
    pub taken: BTreeSet<InstanceAddress>,
    /// Creates that an interrupted apply may have made already, each with the error that its step fails with.
    #[serde(default)]
    pub in_doubt: BTreeMap<InstanceAddress, Diagnostic>,
    /// Intents of earlier applies that this plan has settled.
    pub settled: Vec<IntentId>,
    /// For each changed object, the replacements that are owed once it is written.
    #[serde(default)]
    pub triggers: BTreeMap<InstanceAddress, Vec<InstanceAddress>>,
    #[serde(default)]
    pub revert: Revert,
    /// What `plantimestamp()` gave, in RFC 3339.
    pub planned_at: Str,
}

impl Plan {
    /// Whether applying it would change an object, an output, a setting of either or (if refresh-only) a baseline.
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(|change| change.action != Action::Read)
            || !self.outputs.iter().filter(|(_, value)| !value.is_null()).eq(&self.prior_outputs)
            || !self.new_settings.is_empty()
            || !self.migrations.is_empty()
            || !self.deferred.is_empty()
            || (self.options.mode == PlanMode::RefreshOnly && !self.drift.is_empty())
    }

    /// Why `step` waits along `edge`.
    pub fn reason(&self, step: &Step, edge: Edge) -> String {
        edge.rule.explain(&self.steps[edge.step].as_awaited(), &step.as_waiting())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedProvider {
    pub record: Arc<ProviderRecord>,
    pub endpoints: BTreeMap<BackendKind, Str>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deferred {
    pub block: ResourceAddress,
    pub reason: String,
}
