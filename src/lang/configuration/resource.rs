//! A `resource` or `data` block as the engine sees it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::providers::ProviderKey;
use super::validator::{Validator, check_body};
use super::{ModuleId, ResourceId};
use crate::lang::content::check_attribute_path;
use crate::lang::errors::about;
use crate::lang::module::{ImportBlock, Lifecycle, Module, Provisioner, Repetition, ResourceBlock};
use crate::lang::syntax::{Item, place_in};
use crate::model::{BlockSchema, Diagnostic, Diagnostics, Path, Place, ProviderAddress, ResourceAddress, Value};

/// A `resource` or `data` block, at one place in the tree of modules.
pub struct Resource {
    pub address: ResourceAddress,
    /// It has no key. Where the provider has `for_each`, the evaluator gives that of each instance.
    pub provider: ProviderAddress,
    pub(in crate::lang) provider_key: Option<ProviderKey>,
    pub place: Place,
    pub lifecycle: Lifecycle,
    pub repetition: Repetition,
    /// The blocks that it or its provider may read or waits for, with no other block between.
    pub upstream: Vec<ResourceAddress>,
    /// For a data source or an ephemeral resource, the blocks that it refers to directly and those of `depends_on`. A pending change to one of
    /// them defers its read to the apply.
    pub awaited: BTreeSet<ResourceAddress>,
    /// The blocks in its `depends_on`, and in those of its modules' calls.
    pub depends_on: BTreeSet<ResourceAddress>,
    /// Whether it is the data source of a `check` block, whose failures only warn.
    pub in_check: bool,
    pub(in crate::lang) id: ResourceId,
    pub(in crate::lang) module: ModuleId,
    pub(in crate::lang) block: Arc<ResourceBlock>,
    pub(in crate::lang) imports: Vec<Arc<ImportBlock>>,
    pub(super) containing_module: Arc<Module>,
    /// `None` where the configuration has errors that keep it from being evaluated.
    pub(super) validator: Option<Arc<Validator>>,
}

impl Resource {
    pub fn has_conditions(&self) -> bool {
        !self.block.preconditions.is_empty() || !self.block.postconditions.is_empty()
    }

    pub fn has_repeated_provider(&self) -> bool {
        self.provider_key.is_some()
    }

    /// The errors that planning a create would give for its provisioners.
    pub fn refused_provisioners(&self) -> impl Iterator<Item = Diagnostic> {
        self.block.provisioners.iter().filter(|it| !it.at_destroy).filter_map(Provisioner::refusal)
    }

    /// Its arguments outside nested blocks, each unknown where it depends on a variable or on another block.
    pub fn fixed_arguments(&self) -> Value {
        let fixed = |item: &Item| {
            let Item::Attribute(argument) = item else { return None };
            Some((argument.name.clone(), self.validator.as_ref()?.value_of(self.module, &argument.value)))
        };
        Value::object(self.block.body.items.iter().filter_map(fixed))
    }

    /// What is wrong with its arguments and blocks, and with references to its attributes, whatever
    /// values the run brings.
    pub fn validate_body(&self, schema: &BlockSchema) -> Diagnostics {
        let mut problems = check_body(&self.block.body, &self.place, schema, self.validator.as_deref(), self.module);
        if let Some(parts) = self.containing_module.attribute_paths.get(&*self.block.name) {
            let instance = Value::unknown(schema.ty());
            problems.extend(parts.iter().filter_map(|(path, place)| {
                Some(check_attribute_path(path, schema, &instance).err()?.at(place.clone()))
            }));
        }
        about(problems, &self.address)
    }

    /// Where the value at `path` is written, or else the nearest thing around it.
    pub fn place_of(&self, path: &Path) -> Place {
        place_in(&self.block.body, path).unwrap_or_else(|| self.place.clone())
    }
}
