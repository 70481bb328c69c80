//! What a test puts in place of real providers.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Backend;
use crate::lang::TestEdits;
use crate::model::{ModulePath, ProviderAddress, Str};

/// It is empty in every job of a workspace.
#[derive(Clone, Default)]
pub struct Mocks {
    pub(in crate::engine) edits: Option<Arc<TestEdits>>,
    backends: BTreeMap<(ModulePath, Str, Option<Str>), Arc<dyn Backend>>,
}

impl Mocks {
    pub(in crate::engine) fn insert(&mut self, provider: &ProviderAddress, backend: Arc<dyn Backend>) {
        self.backends.insert(block_of(provider), backend);
    }

    pub(in crate::engine) fn get(&self, provider: &ProviderAddress) -> Option<&Arc<dyn Backend>> {
        if self.backends.is_empty() { None } else { self.backends.get(&block_of(provider)) }
    }
}

/// A mock stands for a whole `provider` block.
fn block_of(provider: &ProviderAddress) -> (ModulePath, Str, Option<Str>) {
    (provider.module.clone(), provider.name.clone(), provider.alias.clone())
}
