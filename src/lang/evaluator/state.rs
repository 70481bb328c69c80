//! What an evaluator keeps between requests.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cache::{CacheEntry, CacheKey};
use super::reads::Reads;
use crate::lang::configuration::Configuration;
use crate::lang::content::BodyContent;
use crate::lang::interpreter::{Budget, FunctionEnvironment};
use crate::lang::run::Run;
use crate::model::{Diagnostics, InstanceKey, ModuleInstance, Str, Value};

/// Evaluates the expressions of one configuration, in one plan or apply.
pub struct Evaluator {
    pub(super) configuration: Arc<Configuration>,
    pub(super) run: Run,
    pub(super) environment: Arc<FunctionEnvironment>,
    pub(super) budget: Budget,
    pub(super) root_variables: BTreeMap<Str, Value>,
    /// What has been published of each resource of the configuration.
    pub(super) blocks: Vec<Published>,
    pub(super) cache: HashMap<(ModuleInstance, CacheKey), CacheEntry>,
    /// What the value that is being computed has read so far.
    pub(super) reads: Reads,
    /// Advances whenever a block is published or withheld.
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
    pub content: Option<Arc<BodyContent>>,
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
