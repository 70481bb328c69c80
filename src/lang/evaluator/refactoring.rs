//! Addresses with keys that need evaluation: in `import`, `moved` and `replace_triggered_by`.

use std::collections::HashMap;
use std::sync::Arc;

use super::cache::CacheKey;
use super::module_instance::ModuleInstanceId;
use super::{Evaluator, expansion};
use crate::lang::configuration::{Move, Resource, UndeclaredImport};
use crate::lang::errors::{ephemeral_misplaced, invalid};
use crate::lang::interpreter::{EvalResult, each, elements};
use crate::lang::module::{ImportBlock, Repetition};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Expr, path_step};
use crate::model::{
    Code, Diagnostic, Diagnostics, ImportTarget, InstanceAddress, InstanceKey, Mark, Path, PathStep, Place,
    ResourceName, Selector, Str, Type, Value,
};

/// One object that an `import` block asks for.
pub struct Import {
    pub to: InstanceAddress,
    pub target: ImportTarget,
    pub place: Place,
}

type Bindings = [(Str, Value)];

impl Evaluator {
    /// What the `import` blocks ask to import into instances of `resource`.
    pub fn imports(&mut self, resource: &Resource) -> Result<Vec<Import>, Diagnostics> {
        self.timed(|this| {
            let (mut imports, mut places) = (Vec::new(), HashMap::new());
            for block in &resource.imports {
                for bindings in this.import_bindings(block)? {
                    let import = this.import(block, &resource.block.name, &bindings)?;
                    if let Some(first) = places.insert(import.to.clone(), &block.place) {
                        let detail = format!("The block at {first} already imports into {}.", import.to);
                        return Err(invalid("Duplicate import", detail).at(import.place).into());
                    }
                    imports.push(import);
                }
            }
            Ok(imports)
        })
    }

    pub fn undeclared_import(&mut self, import: &UndeclaredImport) -> Result<Import, Diagnostics> {
        self.timed(|this| this.import(&import.block, &import.resource, &[]))
    }

    /// Unlike a resource, an import can repeat over a list.
    fn import_bindings(&mut self, block: &ImportBlock) -> EvalResult<Vec<Vec<(Str, Value)>>> {
        let Some(written) = &block.for_each else { return Ok(vec![Vec::new()]) };
        let collection = self.evaluate(&ModuleInstanceId::default(), Vec::new(), written)?;
        let problem = if collection.is_unknown() {
            not_yet_known("for_each")
        } else if collection.mark() >= Mark::Sensitive
            || collection.as_items().is_none() && collection.as_entries().is_none()
        {
            invalid("Invalid for_each", "It must be a collection that is not sensitive.")
        } else {
            let bind = |(key, value): (Value, &Value)| vec![each(key, value.clone().marked(collection.mark()))];
            return Ok(elements(&collection).map(bind).collect());
        };
        Err(problem.at(written.place()).into())
    }

    fn import(&mut self, block: &ImportBlock, name: &Arc<ResourceName>, bindings: &Bindings) -> EvalResult<Import> {
        let mut value_of = |written: &Expr| self.evaluate(&ModuleInstanceId::default(), bindings.to_vec(), written);
        let (Selector { module, resource: named }, id) = (block.to.resolve(&mut value_of)?, value_of(&block.id)?);
        let key = named.map(|(_, key)| key).unwrap_or_default();
        let to = InstanceAddress { module, resource: name.clone(), key };
        let argument = if block.is_by_identity { "identity" } else { "id" };
        let refuse = |detail| invalid(format!("Invalid import {argument}"), detail);
        let target = if block.is_by_identity {
            id.as_entries().map(|_| ImportTarget::Identity(id.revealed()))
        } else {
            let text = id.convert(&Type::String).ok().and_then(|id| id.as_text());
            text.filter(|text| !text.is_empty()).map(ImportTarget::Id)
        };
        let problem = match target {
            _ if id.has_ephemeral() => ephemeral_misplaced(&format!("An import's {argument}"), ""),
            _ if id.has_unknown() => not_yet_known(argument),
            _ if id.strongest_mark() == Mark::Sensitive => refuse("It is sensitive, and a plan shows it."),
            Some(target) => {
                self.warnings
                    .extend(id.has_hidden().then(|| expansion::masked_value_shown("This id", block.id.place())));
                return Ok(Import { to, target, place: block.place.clone() });
            }
            None if block.is_by_identity => refuse("It must be an object."),
            None => refuse("It must be a string that is not empty."),
        };
        Err(problem.at(block.id.place()).about(&to).into())
    }

    /// The entries of an instance's `replace_triggered_by`: the instances to watch, and the part of them.
    pub fn replace_triggers(&mut self, address: &InstanceAddress) -> Result<Vec<(Selector, Path)>, Diagnostics> {
        if self.configuration.resource(&address.block()).is_none_or(|resource| resource.block.triggers.is_empty()) {
            return Ok(Vec::new());
        }
        self.for_instance(address, |this, resource, within, bindings| this.triggers(resource, within, &bindings))
    }

    /// Evaluates `replace_triggered_by`. The instances that it names count as read.
    pub(super) fn triggers(
        &mut self,
        resource: &Resource,
        within: &ModuleInstanceId,
        bindings: &Bindings,
    ) -> EvalResult<Vec<(Selector, Path)>> {
        let configuration = self.configuration.clone();
        let mut triggers = Vec::new();
        for written in &resource.block.triggers {
            self.evaluate(within, bindings.to_vec(), written)?;
            let reference = Reference::of(written)?;
            let Target::Resource(name) = &reference.target else { continue };
            let Some(watched) = configuration.resource_in(within.module, name) else { continue };
            let (key, inside) = match reference.key() {
                Some(key) if watched.repetition != Repetition::Single => (
                    instance_key(&self.evaluate(within, bindings.to_vec(), key)?, watched.repetition),
                    &reference.rest[1..],
                ),
                _ => (InstanceKey::None, reference.rest),
            };
            let mut path = Vec::new();
            for step in inside {
                let key = step.as_index().map(|key| self.evaluate(within, bindings.to_vec(), key)).transpose()?;
                path.push(key.map_or_else(|| step.as_path_step(), |key| path_step(&key)));
            }
            let selector =
                Selector { module: within.address.clone(), resource: Some((watched.block.name.clone(), key)) };
            triggers.push((selector, path.into_iter().map_while(|step| step).collect()));
        }
        Ok(triggers)
    }

    /// The `moved` blocks of an instance of a module that move an instance which is still declared.
    pub(super) fn check_moves(&mut self, within: &ModuleInstanceId) -> Vec<Diagnostic> {
        let module = self.configuration.tree[within.module].module.clone();
        let moves = module.moves.iter().filter(|block| block.is_of_one_instance());
        let wrong = moves.filter(|block| self.is_declared(within.clone(), &block.from) == Some(true));
        wrong.map(|block| within.with_address(Move::still_declared(&block.from).at(block.place.clone()))).collect()
    }

    fn is_declared(&mut self, mut within: ModuleInstanceId, selector: &Selector) -> Option<bool> {
        let configuration = self.configuration.clone();
        for step in selector.module.steps() {
            let child = *configuration.tree[within.module].children.get(&step.name)?;
            if !self.expansion(&within, CacheKey::ModuleExpansion(child)).ok()?.has(&step.key) {
                return Some(false);
            }
            within = within.child(&configuration.tree, child, step.key.clone());
        }
        let Some((name, key)) = &selector.resource else { return Some(true) };
        let resource = configuration.resource_in(within.module, name)?;
        Some(self.expansion(&within, CacheKey::ResourceExpansion(resource.id)).ok()?.has(key))
    }
}

/// A key that is not known yet stands for all of them.
fn instance_key(key: &Value, repetition: Repetition) -> InstanceKey {
    let ty = if repetition == Repetition::Count { Type::Number } else { Type::String };
    match key.convert(&ty).ok().as_ref().and_then(path_step) {
        Some(PathStep::Index(index)) => InstanceKey::Index(index as u64),
        Some(PathStep::Key(name) | PathStep::Attribute(name)) => InstanceKey::Name(name),
        None => InstanceKey::None,
    }
}

fn not_yet_known(argument: &str) -> Diagnostic {
    let detail = "It depends on a value that only the apply decides, and an import happens in the plan.";
    Diagnostic::error(Code::NotYetKnown, format!("The import's {argument} is not known yet"), detail)
}
