//! The `import` blocks for which a `resource` block can be generated.

use std::sync::Arc;

use super::{Configuration, ModuleTree, providers};
use crate::lang::module::{ImportBlock, ProviderName};
use crate::model::{Place, ProviderAddress, ResourceName};

/// An `import` block whose resource the root module lacks.
pub struct UndeclaredImport {
    pub provider: ProviderAddress,
    /// The provider as the block names it, if it does.
    pub written_provider: Option<String>,
    pub place: Place,
    pub(in crate::lang) resource: Arc<ResourceName>,
    pub(in crate::lang) block: Arc<ImportBlock>,
}

impl Configuration {
    /// As in Terraform, these are only those for a single resource of the root module.
    pub fn undeclared_imports(&self) -> Vec<UndeclaredImport> {
        let root = &self.tree[ModuleTree::ROOT].module;
        let undeclared = |block: &Arc<ImportBlock>| {
            let (name, None) = block.to.resource.as_ref()? else { return None };
            if !block.to.modules.is_empty() || block.for_each.is_some() || root.resources.contains_key(&**name) {
                return None;
            }
            let provider = block.provider.clone().unwrap_or_else(|| ProviderName::implied_by(&name.type_name));
            Some(UndeclaredImport {
                provider: providers::used_by(&self.tree, ModuleTree::ROOT, &provider).address,
                written_provider: block.provider.as_ref().map(ToString::to_string),
                place: block.place.clone(),
                resource: name.clone(),
                block: block.clone(),
            })
        };
        root.imports.iter().filter_map(undeclared).collect()
    }
}
