//! Addresses that stand for many instances.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{InstanceAddress, InstanceKey, ModuleInstance, ModuleStep, ResourceAddress, ResourceName, dot_if};

/// An instance or a group of instances that an object depends on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dependency {
    Instance(InstanceAddress),
    /// Every instance of `block` inside `within`, which is the block's module or encloses it.
    /// Naming the group rather than its members keeps the number of edges linear.
    Group {
        block: ResourceAddress,
        within: ModuleInstance,
    },
}

impl Dependency {
    /// The groups that `address` is a member of: one for each enclosing module instance.
    pub fn groups_of(address: &InstanceAddress) -> impl Iterator<Item = Dependency> {
        let block = address.block();
        (0..=address.module.steps().len())
            .map(move |depth| Self::Group { block: block.clone(), within: address.module.ancestor(depth) })
    }

    /// Every way to depend on `address`: on one of its groups, or on the instance itself.
    pub fn all_on(address: &InstanceAddress) -> impl Iterator<Item = Dependency> {
        Self::groups_of(address).chain([Self::Instance(address.clone())])
    }

    pub fn block(&self) -> ResourceAddress {
        match self {
            Self::Instance(address) => address.block(),
            Self::Group { block, .. } => block.clone(),
        }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instance(address) => address.fmt(f),
            Self::Group { block, within } => {
                write!(f, "{within}{}", dot_if(!within.is_root()))?;
                for name in block.module.names().iter().skip(within.steps().len()) {
                    write!(f, "module.{name}.")?;
                }
                block.resource.fmt(f)
            }
        }
    }
}

/// An address as people write it in a target or in a `moved` or `removed` block: a module, a
/// resource or an instance. A key that is left out stands for every key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Selector {
    pub module: ModuleInstance,
    /// `None` selects all that the module holds, at any depth.
    pub resource: Option<(Arc<ResourceName>, InstanceKey)>,
}

impl Selector {
    pub fn selects(&self, address: &InstanceAddress) -> bool {
        let key_fits = |wanted: &InstanceKey, key: &InstanceKey| *wanted == InstanceKey::None || wanted == key;
        self.reaches(&address.block())
            && self.module.steps().iter().zip(address.module.steps()).all(|(a, b)| key_fits(&a.key, &b.key))
            && self.resource.as_ref().is_none_or(|(_, key)| key_fits(key, &address.key))
    }

    /// Whether it could select an instance of `block`.
    pub fn reaches(&self, block: &ResourceAddress) -> bool {
        let path = self.module.path();
        match &self.resource {
            Some((resource, _)) => path == block.module && *resource == block.resource,
            None => block.module.names().starts_with(path.names()),
        }
    }

    /// The new address of `address` after a move from this selector to `to`, or `None` if the move does not affect it.
    /// If neither selector ends in a key, all instances move and keep their keys.
    pub fn relocate(&self, to: &Selector, address: &InstanceAddress) -> Option<InstanceAddress> {
        let moved_key = |from: &InstanceKey, to: &InstanceKey, key: &InstanceKey| match (from, to) {
            (InstanceKey::None, InstanceKey::None) => Some(key.clone()),
            _ => (from == key).then(|| to.clone()),
        };
        match (&self.resource, &to.resource) {
            (Some((name, key)), Some((new_name, new_key)))
                if *name == address.resource && self.module == address.module =>
            {
                let key = moved_key(key, new_key, &address.key)?;
                Some(InstanceAddress { module: to.module.clone(), resource: new_name.clone(), key })
            }
            (None, None) => {
                let ((call, outer), (new_call, new_outer)) =
                    (self.module.steps().split_last()?, to.module.steps().split_last()?);
                let (found, inner) = address.module.steps().strip_prefix(outer)?.split_first()?;
                if found.name != call.name {
                    return None;
                }
                let key = moved_key(&call.key, &new_call.key, &found.key)?;
                let renamed = ModuleStep { name: new_call.name.clone(), key };
                let module = new_outer.iter().chain([&renamed]).chain(inner).cloned().collect();
                Some(InstanceAddress { module, ..address.clone() })
            }
            _ => None,
        }
    }

    /// Whether it selects every instance of `block`.
    pub fn covers(&self, block: &ResourceAddress) -> bool {
        let module_keys = self.module.steps().iter().map(|step| &step.key);
        self.reaches(block)
            && module_keys.chain(self.resource.iter().map(|(_, key)| key)).all(|key| *key == InstanceKey::None)
    }
}

impl From<InstanceAddress> for Selector {
    fn from(address: InstanceAddress) -> Self {
        Self { module: address.module, resource: Some((address.resource, address.key)) }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.fmt(f)?;
        self.resource.iter().try_for_each(|(name, key)| write!(f, "{}{name}{key}", dot_if(!self.module.is_root())))
    }
}
