//! What an evaluator keeps between requests.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cache::{Cell, Name};
use super::reads::Reads;
use crate::lang::configuration::Configuration;
use crate::lang::content::Shape;
use crate::lang::interpreter::{Budget, Library};
use crate::lang::run::Run;
use crate::model::{Diagnostics, InstanceKey, ModuleInstance, Str, Value};

pub struct Evaluator {
    pub(super) configuration: Arc<Configuration>,
    pub(super) run: Run,
    pub(super) library: Arc<Library>,
    pub(super) budget: Budget,
    pub(super) root_variables: BTreeMap<Str, Value>,
    /// For each resource of the configuration.
    pub(super) blocks: Vec<Published>,
    pub(super) cells: HashMap<(ModuleInstance, Name), Cell>,
    /// What the value that is being computed has read so far.
    pub(super) reads: Reads,
    /// Counts the publications.
    pub(super) clock: u64,
    pub(super) resource_instances: usize,
    pub(super) module_instances: usize,
    pub(super) warnings: Diagnostics,
}

#[derive(Default)]
pub(super) struct Published {
    pub values: HashMap<(ModuleInstance, InstanceKey), Value>,
    pub is_withheld: bool,
    pub changed_at: u64,
    pub shape: Option<Arc<Shape>>,
}

impl Evaluator {
    /// Runs one request of the caller. Only the time inside these counts towards the limit.
    pub(super) fn timed<T>(&mut self, request: impl FnOnce(&mut Self) -> T) -> T {
        self.reads = Reads::default();
        self.budget.resume();
        let result = request(self);
        self.budget.pause();
        result
    }
}
