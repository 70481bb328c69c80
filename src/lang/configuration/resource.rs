//! A `resource` or `data` block as the engine sees it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::validator::{Draft, check_body};
use super::{ModuleId, ResourceId};
use crate::lang::content::check_part;
use crate::lang::errors::about;
use crate::lang::module::{ImportBlock, Lifecycle, Module, Repetition, ResourceBlock};
use crate::lang::syntax::place_in;
use crate::model::{BlockSchema, Diagnostics, Path, Place, ProviderAddress, ResourceAddress, Value};

/// A `resource` or `data` block, at one place in the tree of modules.
pub struct Resource {
    pub address: ResourceAddress,
    pub provider: ProviderAddress,
    pub place: Place,
    pub lifecycle: Lifecycle,
    pub repetition: Repetition,
    /// The blocks that it or its provider may read or waits for, with no other block between.
    pub upstream: Vec<ResourceAddress>,
    /// Of a data source: the blocks that it names itself or has in a `depends_on`, its modules' too.
    pub awaited: BTreeSet<ResourceAddress>,
    /// The blocks in its `depends_on`, and in those of its modules' calls.
    pub depends_on: BTreeSet<ResourceAddress>,
    /// Of a data source: it stands in a `check` block, so its failures only warn.
    pub in_check: bool,
    pub(in crate::lang) id: ResourceId,
    pub(in crate::lang) module: ModuleId,
    pub(in crate::lang) block: Arc<ResourceBlock>,
    pub(in crate::lang) imports: Vec<Arc<ImportBlock>>,
    pub(super) neighbours: Arc<Module>,
    /// `None` where the configuration is too broken for a trial.
    pub(super) draft: Option<Arc<Draft>>,
}

impl Resource {
    pub fn has_conditions(&self) -> bool {
        !self.block.preconditions.is_empty() || !self.block.postconditions.is_empty()
    }

    /// What is wrong with its arguments and blocks, and with references to its attributes, whatever
    /// values the run brings.
    pub fn check_shape(&self, schema: &BlockSchema) -> Diagnostics {
        let mut problems = check_body(&self.block.body, &self.place, schema, self.draft.as_deref(), self.module);
        if let Some(parts) = self.neighbours.named_parts.get(&*self.block.name) {
            let instance = Value::unknown(schema.ty());
            problems.extend(
                parts
                    .iter()
                    .filter_map(|(path, place)| Some(check_part(path, schema, &instance).err()?.at(place.clone()))),
            );
        }
        about(problems, &self.address)
    }

    /// Where the value at `path` is written, or else the nearest thing around it.
    pub fn place_of(&self, path: &Path) -> Place {
        place_in(&self.block.body, path).unwrap_or_else(|| self.place.clone())
    }
}
