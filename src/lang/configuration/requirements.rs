//! What the modules, taken together, ask of each provider.

use std::collections::BTreeMap;

use super::Configuration;
use crate::lang::module::{Module, VersionConstraint};
use crate::model::{ModulePath, Place, Str};

#[derive(Default)]
pub struct Requirements {
    /// The source address of each `required_providers` entry for it.
    pub sources: Vec<(Str, Place)>,
    /// The constraints on its version.
    pub constraints: Vec<VersionConstraint>,
    /// Each call of one of its functions, by the name without `provider::LOCAL::`.
    pub calls: Vec<(Str, Place)>,
}

impl Configuration {
    /// For each module, the source of each provider that it declares or uses, with its constraints on the version.
    pub fn providers_by_module(&self) -> Vec<(ModulePath, BTreeMap<Str, Vec<Str>>)> {
        let providers_of = |module: &Module| {
            let declared = module.requirements.iter().map(|(local, it)| (local, it.version_constraint.as_ref()));
            let configured = module.providers.values().map(|it| (&it.name.local, it.version_constraint.as_ref()));
            let used = module.resources.values().map(|resource| (&resource.provider.local, None));
            let mut providers = BTreeMap::<Str, Vec<Str>>::new();
            for (local, pin) in declared.chain(configured).chain(used) {
                providers.entry(module.source_of(local)).or_default().extend(pin.map(|pin| pin.constraint.clone()));
            }
            providers
        };
        self.tree.iter().map(|node| (node.path.clone(), providers_of(&node.module))).collect()
    }

    /// The requirements by provider name, which as a rule is the last segment of a source.
    pub fn requirements(&self) -> BTreeMap<Str, Requirements> {
        let mut all = BTreeMap::<Str, Requirements>::new();
        for (id, module) in self.tree.iter().map(|node| &node.module).enumerate() {
            for (local, requirement) in &module.requirements {
                let source = module.source_of(local);
                let wanted = all.entry(self.tree.provider_name(id, local)).or_default();
                wanted.sources.push((source, requirement.place.clone()));
                wanted.constraints.extend(requirement.version_constraint.clone());
            }
            for block in module.providers.values() {
                all.entry(self.tree.provider_name(id, &block.name.local))
                    .or_default()
                    .constraints
                    .extend(block.version_constraint.clone());
            }
            // Only a module with `required_providers` can call a provider's functions.
            if module.requirements.is_empty() {
                continue;
            }
            for expressions in module.expressions() {
                expressions.provider_calls(|local, name, place| {
                    if let Some(provider) = self.tree.required_provider(id, local) {
                        all.entry(provider).or_default().calls.push((name.into(), place));
                    }
                });
            }
        }
        all
    }
}
