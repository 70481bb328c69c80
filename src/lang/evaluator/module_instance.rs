//! The instance of a module that a value is computed in.

use crate::lang::configuration::{ModuleId, ModuleTree};
use crate::model::{Diagnostic, InstanceKey, ModuleInstance};

/// One instance of a module.
#[derive(Clone, Default)]
pub struct ModuleInstanceId {
    pub module: ModuleId,
    pub address: ModuleInstance,
}

impl ModuleInstanceId {
    pub fn child(&self, tree: &ModuleTree, module: ModuleId, key: InstanceKey) -> Self {
        let name = tree[module].path.names().last().cloned().unwrap_or_default();
        Self { module, address: self.address.child(name, key) }
    }

    /// The instance that calls this one, and the key that this one has there.
    pub fn caller(&self, tree: &ModuleTree) -> Option<(Self, &InstanceKey)> {
        let (last, outer) = self.address.steps().split_last()?;
        let (module, _) = tree[self.module].caller.as_ref()?;
        Some((Self { module: *module, address: self.address.ancestor(outer.len()) }, &last.key))
    }

    /// Gives a problem the address of this instance, unless this is the root module.
    pub fn with_address(&self, problem: Diagnostic) -> Diagnostic {
        if self.address.is_root() { problem } else { problem.about(&self.address) }
    }
}
