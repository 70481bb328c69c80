//! Terraform's addresses. A *resource* is a block of the document; an *instance* is one of the
//! objects that `count` and `for_each`, on it and on its modules, make of it.

mod parse;
mod selector;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use parse::AddressError;
pub use selector::{Dependency, Selector};

use super::{Quoted, Str};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InstanceKey {
    /// The only instance of a block with neither `count` nor `for_each`.
    #[default]
    None,
    Index(u64),
    Name(Str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Managed,
    Data,
    /// Opened for one job, and never stored.
    Ephemeral,
}

/// The names of the module calls from the root, without instance keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModulePath(Arc<[Str]>);

/// One instance of a module: `module.a["x"].module.b`. The default is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModuleInstance(Arc<[ModuleStep]>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModuleStep {
    pub name: Str,
    pub key: InstanceKey,
}

/// A resource as its own module names it: `kafka_acl.read`, `data.keycloak_realm.main`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceName {
    pub mode: Mode,
    pub type_name: Str,
    pub name: Str,
}

/// A block of the document: `module.a.kafka_acl.read`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceAddress {
    pub module: ModulePath,
    pub resource: Arc<ResourceName>,
}

/// One object: `module.a["x"].kafka_acl.read[0]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InstanceAddress {
    pub module: ModuleInstance,
    pub resource: Arc<ResourceName>,
    pub key: InstanceKey,
}

/// One configuration of a provider: `kubernetes`, `module.a.kubernetes.eu`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProviderAddress {
    /// The module that holds the `provider` block; the root where there is no block.
    pub module: ModulePath,
    /// The last segment of the provider's source, which need not be its local name. Where two providers share that,
    /// one of them goes by its source.
    pub name: Str,
    pub alias: Option<Str>,
    /// The instance, where the block has `for_each`.
    #[serde(default, skip_serializing_if = "InstanceKey::is_none")]
    pub key: InstanceKey,
}

impl InstanceKey {
    pub fn is_none(&self) -> bool {
        *self == Self::None
    }
}

impl ModulePath {
    pub fn names(&self) -> &[Str] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, name: impl Into<Str>) -> Self {
        self.0.iter().cloned().chain([name.into()]).collect()
    }
}

impl FromIterator<Str> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Str>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}

impl ModuleInstance {
    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, name: impl Into<Str>, key: InstanceKey) -> Self {
        self.0.iter().cloned().chain([ModuleStep { name: name.into(), key }]).collect()
    }

    /// The enclosing instance that is `depth` calls from the root.
    pub fn ancestor(&self, depth: usize) -> Self {
        if depth >= self.0.len() { self.clone() } else { self.0[..depth].iter().cloned().collect() }
    }

    /// The innermost of this and its ancestors that is, or encloses, an instance of `path`.
    pub fn leading_to(&self, path: &ModulePath) -> Self {
        self.ancestor(self.steps().iter().zip(path.names()).take_while(|(step, name)| step.name == **name).count())
    }

    pub fn path(&self) -> ModulePath {
        self.0.iter().map(|step| step.name.clone()).collect()
    }
}

impl FromIterator<ModuleStep> for ModuleInstance {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl InstanceAddress {
    /// The block that this is an instance of.
    pub fn block(&self) -> ResourceAddress {
        ResourceAddress { module: self.module.path(), resource: self.resource.clone() }
    }

    pub fn type_name(&self) -> &Str {
        &self.resource.type_name
    }
}

impl ProviderAddress {
    /// The root module's configuration of a provider, without an alias.
    pub fn default_for(name: impl Into<Str>) -> Self {
        Self { module: ModulePath::default(), name: name.into(), alias: None, key: InstanceKey::None }
    }

    /// The configuration that this is an instance of.
    pub fn without_key(&self) -> Self {
        Self { key: InstanceKey::None, ..self.clone() }
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", Quoted(name)),
        }
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, name)| write!(f, "{}module.{name}", dot_if(depth > 0)))
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = self.0.iter().enumerate();
        steps.try_for_each(|(depth, step)| write!(f, "{}module.{}{}", dot_if(depth > 0), step.name, step.key))
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.mode {
            Mode::Managed => "",
            Mode::Data => "data.",
            Mode::Ephemeral => "ephemeral.",
        };
        write!(f, "{prefix}{}.{}", self.type_name, self.name)
    }
}

impl fmt::Display for ResourceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, dot_if(!self.module.is_root()), self.resource)
    }
}

impl fmt::Display for InstanceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}{}", self.module, dot_if(!self.module.is_root()), self.resource, self.key)
    }
}

impl fmt::Display for ProviderAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.module, dot_if(!self.module.is_root()), self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))?;
        self.key.fmt(f)
    }
}

fn dot_if(condition: bool) -> &'static str {
    if condition { "." } else { "" }
}
