//! `moved`, `removed` and `import` blocks, checked against what the modules declare.

use std::collections::HashMap;
use std::sync::Arc;

use super::{ModuleId, ModuleTree, providers};
use crate::lang::errors::invalid;
use crate::lang::module::{ImportBlock, Provisioner};
use crate::model::{Code, Diagnostic, Diagnostics, InstanceKey, ModulePath, ModuleStep, Place, ResourceName, Selector};

/// A `moved` block. Its addresses are relative to `module`, and it applies in each instance of that module.
pub struct Move {
    pub module: ModulePath,
    pub from: Selector,
    pub to: Selector,
    pub place: Place,
}

/// A `removed` block. Its address starts at the root.
pub struct Removal {
    pub from: Selector,
    /// False where the objects are only to be forgotten.
    pub destroy: bool,
    pub place: Place,
    pub(in crate::lang) module: ModuleId,
    pub(in crate::lang) provisioners: Arc<[Provisioner]>,
}

/// The `import` blocks, by the resource that they import into.
pub type Imports = HashMap<(ModuleId, Arc<ResourceName>), Vec<Arc<ImportBlock>>>;

pub fn moves(tree: &ModuleTree, problems: &mut Diagnostics) -> Vec<Move> {
    let mut moves = Vec::new();
    for (id, node) in tree.iter().enumerate() {
        for block in &node.module.moves {
            let (from, to, place) = (block.from.clone(), block.to.clone(), block.place.clone());
            if !block.is_of_one_instance() && is_declared(tree, id, &from) {
                problems.push(Move::still_declared(&from).at(place.clone()));
            }
            moves.push(Move { module: node.path.clone(), from, to, place });
        }
    }
    moves
}

impl Move {
    pub(in crate::lang) fn still_declared(from: &Selector) -> Diagnostic {
        invalid("The moved object is still declared", format!("{from} cannot move while the documents declare it."))
    }
}

pub fn removals(tree: &ModuleTree, problems: &mut Diagnostics) -> Vec<Removal> {
    let mut removals = Vec::new();
    for (id, node) in tree.iter().enumerate() {
        for block in &node.module.removals {
            if is_declared(tree, id, &block.from) {
                let detail = format!("Delete the block of {}, or else this one.", block.from);
                problems.push(invalid("The removed object is still declared", detail).at(block.place.clone()));
            }
            let outer = node.path.names().iter().map(|name| ModuleStep { name: name.clone(), key: InstanceKey::None });
            let module = outer.chain(block.from.module.steps().iter().cloned()).collect();
            let from = Selector { module, resource: block.from.resource.clone() };
            let (place, provisioners) = (block.place.clone(), block.provisioners.clone());
            removals.push(Removal { from, destroy: block.destroy, place, module: id, provisioners });
        }
    }
    removals
}

/// Whether the block that `selector` names is there. Behind an instance key, only evaluation can tell.
fn is_declared(tree: &ModuleTree, start: ModuleId, selector: &Selector) -> bool {
    let steps = selector.module.steps();
    let Some(module) = tree.find_from(start, steps.iter().map(|step| &step.name)) else { return false };
    let mut calls_on_the_way = tree.callers(module).take(steps.len()).skip(usize::from(selector.resource.is_none()));
    steps.iter().all(|step| step.key == InstanceKey::None)
        && calls_on_the_way.all(|(_, call)| call.repeat.is_none())
        && selector.resource.as_ref().is_none_or(|(name, _)| tree[module].module.resources.contains_key(&**name))
}

pub fn imports(tree: &ModuleTree, problems: &mut Diagnostics) -> Imports {
    for import in tree.iter().skip(1).flat_map(|node| &node.module.imports) {
        problems.push(invalid("Invalid import block", "Only the root module can import.").at(import.place.clone()));
    }
    let mut imports = Imports::new();
    for import in &tree[ModuleTree::ROOT].module.imports {
        if let Some(target) = problems.absorb(target_of(tree, import).map_err(|it| it.at(import.place.clone()))) {
            imports.entry(target).or_default().push(import.clone());
        }
    }
    imports
}

fn target_of(tree: &ModuleTree, import: &ImportBlock) -> Result<(ModuleId, Arc<ResourceName>), Diagnostic> {
    let no_target = |detail: String| Diagnostic::error(Code::Undeclared, "Nothing to import into", detail);
    let calls = || import.to.modules.iter().map(|(name, _)| name);
    let Some((module, (name, _))) = tree.find(calls()).zip(import.to.resource.as_ref()) else {
        return Err(no_target(format!("The documents declare no {}.", calls().cloned().collect::<ModulePath>())));
    };
    let declared = &tree[module].module;
    let resource =
        declared.resources.get(&**name).ok_or_else(|| no_target(declared.undeclared_resource(name).detail))?;
    let provider = providers::used_by(tree, module, &resource.provider).address;
    if import
        .provider
        .as_ref()
        .is_some_and(|written| providers::used_by(tree, ModuleTree::ROOT, written).address != provider)
    {
        return Err(invalid("Invalid import block", format!("It names another provider than {name}'s, {provider}.")));
    }
    Ok((module, name.clone()))
}
