//! What the modules, taken together, ask of each provider.

use std::collections::BTreeMap;

use super::Configuration;
use crate::lang::module::{Pin, provider_type};
use crate::model::{Place, Str};

#[derive(Default)]
pub struct Requirements {
    /// Those that `required_providers` entries stand for.
    pub sources: Vec<(Str, Place)>,
    pub pins: Vec<Pin>,
    /// The calls of its functions, by their own names.
    pub calls: Vec<(Str, Place)>,
}

impl Configuration {
    /// By the last segment of the provider's source.
    pub fn requirements(&self) -> BTreeMap<Str, Requirements> {
        let mut all = BTreeMap::<Str, Requirements>::new();
        for module in self.tree.iter().map(|node| &node.module) {
            for (local, requirement) in &module.requirements {
                let source = module.source_of(local);
                let wanted = all.entry(provider_type(&source)).or_default();
                wanted.sources.push((source, requirement.place.clone()));
                wanted.pins.extend(requirement.pin.clone());
            }
            for block in module.providers.values() {
                all.entry(provider_type(&module.source_of(&block.name.local)))
                    .or_default()
                    .pins
                    .extend(block.pin.clone());
            }
            // Only a module with `required_providers` can call a provider's functions.
            if module.requirements.is_empty() {
                continue;
            }
            for needs in module.needs() {
                needs.provider_calls(|local, name, place| {
                    if let Some(provider) = module.required_provider(local) {
                        all.entry(provider).or_default().calls.push((name.into(), place));
                    }
                });
            }
        }
        all
    }
}
