//! All that one module declares.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{
    Check, ImportBlock, Local, ModuleCall, MovedBlock, Output, ProviderBlock, ProviderName, RemovedBlock, Requirement,
    ResourceBlock, Variable,
};
use crate::lang::errors::invalid;
use crate::model::{Diagnostic, Path, Place, ProviderAddress, Quoted, ResourceName, Str};

#[derive(Default)]
pub struct Module {
    /// False where a file could not be read. A name that seems undeclared may then be declared in that file.
    pub is_complete: bool,
    pub requirements: BTreeMap<Str, Requirement>,
    pub providers: BTreeMap<ProviderName, Arc<ProviderBlock>>,
    pub variables: BTreeMap<Str, Variable>,
    pub locals: BTreeMap<Str, Local>,
    pub outputs: BTreeMap<Str, Output>,
    pub resources: BTreeMap<ResourceName, Arc<ResourceBlock>>,
    pub calls: BTreeMap<Str, Arc<ModuleCall>>,
    pub checks: BTreeMap<Str, Check>,
    pub moves: Vec<MovedBlock>,
    pub removals: Vec<RemovedBlock>,
    pub imports: Vec<Arc<ImportBlock>>,
    pub attribute_paths: AttributePaths,
}

/// For each resource, the constant paths into it that the module uses, and where they are written.
pub type AttributePaths = HashMap<ResourceName, Vec<(Path, Place)>>;

impl Module {
    /// The output that a caller asks for.
    pub fn output(&self, name: &str) -> Result<&Output, Diagnostic> {
        self.outputs.get(name).ok_or_else(|| {
            let problem = invalid("Unsupported attribute", format!("The module has no output {}.", Quoted(name)));
            problem.suggesting(name, self.outputs.keys())
        })
    }

    /// The source of the provider that this module calls `local`.
    pub fn source_of(&self, local: &str) -> Str {
        let declared = self.requirements.get(local).and_then(|requirement| requirement.source.clone());
        declared.unwrap_or_else(|| ProviderAddress::default_for(local).implied_source())
    }
}
