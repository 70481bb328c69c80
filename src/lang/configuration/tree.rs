//! The tree of module calls. A folder is decoded once, however often it is called.

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::sync::Arc;

use crate::lang::documents::{ModuleManifest, ModuleSource, find_file};
use crate::lang::errors::invalid;
use crate::lang::limits;
use crate::lang::module::{Decoder, Module, ModuleCall, TestEdits};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Files, ModulePath, Place, Quoted, Str};

/// A position in the [`ModuleTree`].
pub type ModuleId = usize;

/// The root module and every module call, with callers before the modules that they call.
pub struct ModuleTree(Vec<ModuleNode>);

pub struct ModuleNode {
    pub path: ModulePath,
    pub folder: FilePath,
    pub module: Arc<Module>,
    pub caller: Option<(ModuleId, Arc<ModuleCall>)>,
    /// A call whose module cannot be loaded is missing here.
    pub children: BTreeMap<Str, ModuleId>,
}

impl ModuleTree {
    pub const ROOT: ModuleId = 0;

    pub fn load(files: &Files, root: &FilePath, edits: Option<&TestEdits>) -> (Self, Diagnostics) {
        let mut decoder = Decoder::new(files);
        let manifest = decoder.problems.absorb(manifest(files, root)).unwrap_or_default();
        let mut loader =
            Loader { decoder, edits, manifest, modules: HashMap::new(), tree: Self(Vec::new()), declarations: 0 };
        let loaded = loader.add(ModulePath::default(), root.clone(), None);
        loader.decoder.problems.absorb(loaded);
        (loader.tree, loader.decoder.problems)
    }

    /// The module that a chain of calls leads to from the root.
    pub fn find<'a>(&self, calls: impl IntoIterator<Item = &'a Str>) -> Option<ModuleId> {
        self.find_from(Self::ROOT, calls)
    }

    pub fn find_from<'a>(&self, start: ModuleId, calls: impl IntoIterator<Item = &'a Str>) -> Option<ModuleId> {
        calls.into_iter().try_fold(start, |module, call| self[module].children.get(call).copied())
    }

    /// The calls that lead to `module`, each with the module that it stands in; the innermost first.
    pub fn callers(&self, module: ModuleId) -> impl Iterator<Item = &(ModuleId, Arc<ModuleCall>)> {
        std::iter::successors(self[module].caller.as_ref(), |(parent, _)| self[*parent].caller.as_ref())
    }

    /// `path.module`: the path from the root module's folder to that of `module`.
    pub fn relative_folder(&self, module: ModuleId) -> String {
        let parts = |module: ModuleId| self[module].folder.as_str().split('/').filter(|part| !part.is_empty());
        let shared = parts(Self::ROOT).zip(parts(module)).take_while(|(a, b)| a == b).count();
        let relative: Vec<&str> =
            parts(Self::ROOT).skip(shared).map(|_| "..").chain(parts(module).skip(shared)).collect();
        if relative.is_empty() { ".".into() } else { relative.join("/") }
    }
}

impl Deref for ModuleTree {
    type Target = [ModuleNode];

    fn deref(&self) -> &[ModuleNode] {
        &self.0
    }
}

/// What the `module` blocks in `folder` call, local folders too. Problems are left for the plan to report.
pub fn module_sources(files: &Files, folder: &FilePath) -> BTreeMap<Place, ModuleSource> {
    let module = Module::declared_in(folder, &mut Decoder::new(files));
    module.calls.values().filter_map(|call| Some((call.place.clone(), call.source.clone()?))).collect()
}

/// The folder of the module that a test of the module in `root` names.
pub fn module_folder(files: &Files, root: &FilePath, source: &ModuleSource) -> Result<FilePath, Diagnostic> {
    let folder = if source.is_local() {
        root.join(&source.source).ok()
    } else {
        manifest(files, root)?.folder_of(source).cloned()
    };
    let detail = "Its source leads to no folder that holds files.";
    let folder = folder.filter(|folder| Decoder::new(files).has_folder(folder));
    folder.ok_or_else(|| Diagnostic::error(Code::NotFound, "Module not found", detail))
}

fn manifest(files: &Files, root: &FilePath) -> Result<ModuleManifest, Diagnostic> {
    let Some((_, content)) = find_file(files, root, ModuleManifest::PATH) else {
        return Ok(ModuleManifest::default());
    };
    serde_json::from_slice(content).map_err(|error| {
        Diagnostic::error(Code::Syntax, format!("{} is damaged", ModuleManifest::PATH), format!("{error}."))
    })
}

struct Loader<'a> {
    decoder: Decoder<'a>,
    edits: Option<&'a TestEdits>,
    manifest: ModuleManifest,
    modules: HashMap<FilePath, Arc<Module>>,
    tree: ModuleTree,
    declarations: usize,
}

impl Loader<'_> {
    /// Adds a module and all that it calls. Only a limit makes it fail.
    fn add(
        &mut self,
        path: ModulePath,
        folder: FilePath,
        caller: Option<(ModuleId, Arc<ModuleCall>)>,
    ) -> Result<(), Diagnostic> {
        let (id, module) = (self.tree.len(), self.module(&path, &folder));
        if let Some((parent, call)) = &caller {
            self.count(&path, &module).map_err(|problem| problem.at(call.place.clone()))?;
            self.tree.0[*parent].children.insert(call.name.clone(), id);
            check_arguments(call, &module, &mut self.decoder.problems);
        }
        let children = BTreeMap::new();
        self.tree.0.push(ModuleNode { path: path.clone(), folder, module: module.clone(), caller, children });
        for call in module.calls.values() {
            let Some(source) = &call.source else { continue };
            match self.locate(id, source) {
                Ok(folder) => self.add(path.child(call.name.clone()), folder, Some((id, call.clone())))?,
                Err(problem) => self.decoder.problems.push(problem.at(call.place.clone())),
            }
        }
        Ok(())
    }

    /// A module that a test edits is not shared with the other calls of its folder.
    fn module(&mut self, path: &ModulePath, folder: &FilePath) -> Arc<Module> {
        if let Some(edits) = self.edits.filter(|edits| edits.changes(path)) {
            let path = path.clone();
            self.decoder.edit = Some(Box::new(move |blocks| edits.apply(&path, blocks)));
            return Arc::new(Module::load(folder, &mut self.decoder));
        }
        let load = || Arc::new(Module::load(folder, &mut self.decoder));
        self.modules.entry(folder.clone()).or_insert_with(load).clone()
    }

    fn count(&mut self, path: &ModulePath, module: &Module) -> Result<(), Diagnostic> {
        self.declarations += module.resources.len() + module.variables.len();
        self.declarations += module.locals.len() + module.outputs.len() + module.moves.len() + module.removals.len();
        let (summary, limit, what) = if path.names().len() > limits::MODULE_DEPTH {
            ("Modules nested too deeply", limits::MODULE_DEPTH, "levels of module calls")
        } else if self.tree.len() > limits::MODULE_CALLS {
            ("Too many module calls", limits::MODULE_CALLS, "module blocks, counted again for each call")
        } else if self.declarations > limits::DECLARATIONS {
            ("Too many declarations", limits::DECLARATIONS, "declarations in modules, counted again for each call")
        } else {
            return Ok(());
        };
        Err(limits::exceeded(summary, format!("The limit is {limit} {what}.")))
    }

    fn locate(&self, caller: ModuleId, source: &ModuleSource) -> Result<FilePath, Diagnostic> {
        let written = Quoted(&source.source);
        let not_found = |detail: String| Diagnostic::error(Code::NotFound, "Module not found", detail);
        let folder = if source.is_local() {
            let joined = self.tree[caller].folder.join(&source.source);
            joined.map_err(|error| invalid("Invalid module source", format!("For {written}: {error}.")))?
        } else {
            // The error does not quote the source, as a URL may hold a token.
            let detail = "The server fetches no modules, and this one is not in the upload. The trueup command \
                          fetches remote modules before it plans. A local source starts with ./ or ../.";
            self.manifest.folder_of(source).cloned().ok_or_else(|| not_found(detail.into()))?
        };
        if !self.decoder.has_folder(&folder) {
            return Err(not_found(format!("The upload has no files in {}.", Quoted(folder.as_str()))));
        }
        let mut enclosing = self.tree.callers(caller).map(|(parent, _)| *parent).chain([caller]);
        if enclosing.any(|module| self.tree[module].folder == folder) {
            let detail = format!("The module in \"{folder}\" calls itself, directly or through others.");
            return Err(Diagnostic::error(Code::Cycle, "Cycle of module calls", detail));
        }
        Ok(folder)
    }
}

fn check_arguments(call: &ModuleCall, module: &Module, problems: &mut Diagnostics) {
    let mut is_misspelt = false;
    for (name, argument) in &call.arguments {
        let problem = match module.variables.get(name) {
            Some(variable) => variable.deprecation.as_ref().map(|advice| {
                Diagnostic::warning(Code::Invalid, format!("The variable \"{name}\" is deprecated"), advice.as_str())
            }),
            None if module.is_complete => {
                is_misspelt = true;
                let detail = format!("module.{} has no variable {}.", call.name, Quoted(name));
                let problem = Diagnostic::error(Code::UnknownAttribute, "Unknown argument", detail);
                Some(problem.suggesting(name, module.variables.keys()))
            }
            None => None,
        };
        problems.extend(problem.map(|problem| problem.at(argument.place.clone())));
    }
    for (name, variable) in &module.variables {
        if variable.default.is_none() && !call.arguments.contains_key(name) && !is_misspelt {
            let detail = format!("module.{} needs \"{name}\".", call.name);
            problems.push(invalid("Missing required argument", detail).at(call.place.clone()));
        }
    }
}
