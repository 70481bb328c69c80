//! What an upload must hold besides the root module. Problems are left for the plan to report.

use std::collections::{BTreeMap, BTreeSet};

use super::early::EarlyEvaluator;
use super::tree::ModuleTree;
use crate::lang::documents::{Documents, ModuleManifest, ModuleSource, local_state_path};
use crate::lang::interpreter::{each, elements};
use crate::lang::module::{Decoder, Module, RepetitionExpr, WrittenSource};
use crate::model::{FilePath, Files, Mode, Place, Value};

/// What the `module` blocks of one folder call, local folders too.
#[derive(Default)]
pub struct ModuleCalls {
    pub fixed: BTreeMap<Place, ModuleSource>,
    /// Whether any source depends on values, so that only [`Needs`] has it.
    pub has_computed: bool,
}

pub fn module_sources(files: &Files, folder: &FilePath) -> ModuleCalls {
    let mut calls = ModuleCalls::default();
    for call in Module::declared_in(folder, &mut Decoder::new(files)).calls.values() {
        match &call.source {
            Some(WrittenSource::Fixed(source)) => drop(calls.fixed.insert(call.place.clone(), source.clone())),
            Some(WrittenSource::Computed { .. }) => calls.has_computed = true,
            None => {}
        }
    }
    calls
}

/// What depends on the values of variables, each with the folder of the module that asks for it. Modules that are not
/// among the files yet may need more.
#[derive(Default)]
pub struct Needs {
    /// The calls whose sources are computed.
    pub calls: BTreeSet<(FilePath, Place, ModuleSource)>,
    /// The remote modules that the manifest lacks, each with the place of a call.
    pub remote: BTreeMap<ModuleSource, Place>,
    /// The state files that `terraform_remote_state` reads, from the root module's folder.
    pub states: BTreeSet<(FilePath, String)>,
}

impl Needs {
    pub fn of(documents: &Documents, manifest: &ModuleManifest) -> Self {
        let (tree, _) = ModuleTree::with_manifest(documents, manifest, None);
        let (mut needs, mut early) = (Self::default(), EarlyEvaluator::new(documents));
        for (id, node) in tree.iter().enumerate() {
            for (name, source) in &node.sources {
                let call = &node.module.calls[name];
                if !source.is_local() && manifest.folder_of(source).is_none() {
                    needs.remote.insert(source.clone(), call.place.clone());
                }
                if let Some(WrittenSource::Computed { .. }) = call.source {
                    needs.calls.insert((node.folder.clone(), call.place.clone(), source.clone()));
                }
            }
            for (name, block) in &node.module.resources {
                if name.mode != Mode::Data || name.type_name != "terraform_remote_state" {
                    continue;
                }
                let instances = match &block.repeat {
                    Some(RepetitionExpr::ForEach(all)) => early.evaluate(&tree, id, all).ok(),
                    _ => None,
                };
                let bindings = instances.iter().flat_map(elements).map(|(key, value)| vec![each(key, value.clone())]);
                for bindings in bindings.chain([Vec::new()]) {
                    let values = ["backend", "config", "workspace"].map(|name| match block.body.attribute(name) {
                        Some(it) => {
                            early.evaluate_with(&tree, id, bindings.clone(), &it.value).unwrap_or(Value::UNKNOWN)
                        }
                        None => Value::NULL,
                    });
                    if let [backend, config, workspace] = &values
                        && backend.as_str() == Some("local")
                        && !values.iter().any(Value::has_unknown)
                    {
                        needs.states.insert((node.folder.clone(), local_state_path(config, workspace.as_str())));
                    }
                }
            }
        }
        needs
    }
}
