//! One module, at one place in the tree of calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::lang::documents::ModuleSource;
use crate::lang::module::{Module, ModuleCall};
use crate::model::{FilePath, ModulePath, Str};

/// A position in the tree of modules. The root module comes first.
pub type ModuleId = usize;

pub struct ModuleNode {
    pub path: ModulePath,
    pub folder: FilePath,
    pub module: Arc<Module>,
    pub caller: Option<(ModuleId, Arc<ModuleCall>)>,
    /// A call whose module cannot be loaded is missing here.
    pub children: BTreeMap<Str, ModuleId>,
    /// What each call names. One whose source cannot be evaluated is missing here.
    pub sources: BTreeMap<Str, ModuleSource>,
}

/// `path.module`: the path from the root module's folder to that of `module`.
pub fn relative_folder(nodes: &[ModuleNode], module: ModuleId) -> String {
    nodes[module].folder.relative_to(&nodes[0].folder)
}
