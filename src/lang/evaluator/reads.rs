//! Which instances a value was computed from.
//!
//! For each block, it notes a few instances or else one group. So the record stays small however many instances were
//! read, and the number of edges in a plan stays linear.

use std::collections::{BTreeMap, BTreeSet};

use crate::lang::configuration::{Configuration, ResourceId};
use crate::model::{Dependency, InstanceAddress, InstanceKey, ModuleInstance};

/// What one dependency counts towards the size of all values.
pub const SIZE_OF_A_DEPENDENCY: u64 = 64;

const MAX_INSTANCES_OF_A_BLOCK: usize = 8;

#[derive(Clone, Default)]
pub struct Reads {
    blocks: BTreeMap<ResourceId, Extent>,
    /// Whether something read as unknown only because it was withheld or never published, as in a targeted plan.
    pub has_unpublished: bool,
}

#[derive(Clone)]
enum Extent {
    Instances(Vec<(ModuleInstance, InstanceKey)>),
    AllWithin(ModuleInstance),
}

impl Reads {
    pub fn add_instance(&mut self, block: ResourceId, module: &ModuleInstance, key: &InstanceKey) {
        let extent = self.blocks.entry(block).or_insert(Extent::Instances(Vec::new()));
        match extent {
            Extent::Instances(read) if read.iter().any(|(m, k)| k == key && m == module) => {}
            Extent::Instances(read) if read.len() < MAX_INSTANCES_OF_A_BLOCK => {
                read.push((module.clone(), key.clone()))
            }
            _ => extent.widen(module),
        }
    }

    pub fn add_group(&mut self, block: ResourceId, within: &ModuleInstance) {
        self.blocks.entry(block).or_insert(Extent::Instances(Vec::new())).widen(within);
    }

    pub fn merge(&mut self, other: &Self) {
        self.has_unpublished |= other.has_unpublished;
        for (&block, extent) in &other.blocks {
            match extent {
                Extent::Instances(read) => read.iter().for_each(|(module, key)| self.add_instance(block, module, key)),
                Extent::AllWithin(module) => self.add_group(block, module),
            }
        }
    }

    pub fn blocks(&self) -> impl ExactSizeIterator<Item = ResourceId> {
        self.blocks.keys().copied()
    }

    pub fn dependencies(&self, configuration: &Configuration) -> BTreeSet<Dependency> {
        let mut dependencies = BTreeSet::new();
        for (&id, extent) in &self.blocks {
            let block = &configuration.resources()[id].address;
            match extent {
                Extent::Instances(read) => dependencies.extend(read.iter().cloned().map(|(module, key)| {
                    Dependency::Instance(InstanceAddress { module, resource: block.resource.clone(), key })
                })),
                Extent::AllWithin(module) => {
                    dependencies.insert(Dependency::Group { block: block.clone(), within: module.clone() });
                }
            }
        }
        dependencies
    }
}

impl Extent {
    /// Becomes the smallest group that holds all that it held, and all within `module`.
    fn widen(&mut self, module: &ModuleInstance) {
        let shared =
            |other: &ModuleInstance| other.steps().iter().zip(module.steps()).take_while(|(a, b)| a == b).count();
        let depth = match self {
            Self::Instances(read) => read.iter().map(|(other, _)| shared(other)).min().unwrap_or(usize::MAX),
            Self::AllWithin(other) if shared(other) == other.steps().len() => return,
            Self::AllWithin(other) => shared(other),
        };
        *self = Self::AllWithin(module.ancestor(depth));
    }
}
