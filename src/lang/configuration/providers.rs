//! Which provider configuration a name stands for: a module's own, one that its caller passes, or
//! one that it inherits.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::validator::{Validator, check_body};
use super::{ModuleId, ModuleTree};
use crate::lang::errors::{about, invalid};
use crate::lang::module::{ModuleCall, PassedProvider, ProviderBlock, ProviderName, ResourceBlock};
use crate::lang::syntax::{Expr, place_in};
use crate::model::{BlockSchema, Code, Diagnostic, Diagnostics, Path, Place, ProviderAddress, ResourceAddress, Str};

/// A provider configuration that has a block, or that a resource uses.
pub struct Provider {
    pub address: ProviderAddress,
    /// The source address in full, such as `registry.terraform.io/hashicorp/kubernetes`.
    pub source: Str,
    /// `None` where there is no block.
    pub place: Option<Place>,
    /// The blocks that its settings may read.
    pub upstream: Vec<ResourceAddress>,
    pub(in crate::lang) module: ModuleId,
    pub(in crate::lang) block: Option<Arc<ProviderBlock>>,
    pub(super) validator: Option<Arc<Validator>>,
}

impl Provider {
    /// What is wrong with its arguments and blocks, whatever values the run brings.
    pub fn validate_body(&self, schema: &BlockSchema) -> Diagnostics {
        let Some(block) = &self.block else { return Diagnostics::default() };
        let problems = check_body(&block.body, &block.place, schema, self.validator.as_deref(), self.module);
        about(problems, &self.address)
    }

    /// Where the setting at `path` is written, or else the nearest thing around it.
    pub fn place_of(&self, path: &Path) -> Option<Place> {
        place_in(&self.block.as_ref()?.body, path).or_else(|| self.place.clone())
    }
}

/// The expression that picks an instance of a provider with `for_each`.
pub struct ProviderKey {
    pub key: Expr,
    /// The module in whose call it is written. `None` where it is written in the resource's own block.
    pub passed_to: Option<ModuleId>,
}

/// The configuration that `name` stands for in `module`. For an alias that nothing declares, it has no block.
pub fn used_by(tree: &ModuleTree, module: ModuleId, name: &ProviderName) -> Provider {
    resolve(tree, module, name, &mut None)
}

pub fn key_used_by(tree: &ModuleTree, module: ModuleId, resource: &ResourceBlock) -> Option<ProviderKey> {
    let mut key = resource.provider_key.clone().map(|key| ProviderKey { key, passed_to: None });
    resolve(tree, module, &resource.provider, &mut key);
    key
}

/// Follows `name` through the callers, and notes in `key` which instance one of them passes.
fn resolve(tree: &ModuleTree, module: ModuleId, name: &ProviderName, key: &mut Option<ProviderKey>) -> Provider {
    let node = &tree[module];
    let (source, wanted) = (node.module.source_of(&name.local), tree.provider_name(module, &name.local));
    let block = node.module.providers.get(name);
    if block.is_none_or(|block| is_placeholder(block))
        && let Some((parent, call)) = &node.caller
    {
        if let Some(passed) = call.providers.get(name) {
            if let Some(written) = &passed.key {
                *key = Some(ProviderKey { key: written.clone(), passed_to: Some(module) });
            }
            return resolve(tree, *parent, &passed.name, key);
        }
        if name.alias.is_none() {
            return inherited(tree, *parent, (wanted, source), key);
        }
    }
    let address = ProviderAddress::default_for(wanted);
    Provider {
        address: ProviderAddress { module: node.path.clone(), alias: name.alias.clone(), ..address },
        source,
        place: block.map(|block| block.place.clone()),
        upstream: Vec::new(),
        module,
        block: block.cloned(),
        validator: None,
    }
}

/// The default configuration of the provider `wanted` in `module`, whatever that module calls it.
fn inherited(
    tree: &ModuleTree,
    module: ModuleId,
    (wanted, source): (Str, Str),
    key: &mut Option<ProviderKey>,
) -> Provider {
    let node = &tree[module];
    let passed = node.caller.iter().flat_map(|(_, call)| call.providers.keys());
    let mut defaults = node.module.providers.keys().chain(passed).filter(|name| name.alias.is_none());
    match (defaults.find(|name| tree.provider_name(module, &name.local) == wanted), &node.caller) {
        (Some(name), _) => resolve(tree, module, name, key),
        (None, Some((parent, _))) => inherited(tree, *parent, (wanted, source), key),
        (None, None) => {
            let address = ProviderAddress::default_for(wanted);
            Provider { address, source, place: None, upstream: Vec::new(), module, block: None, validator: None }
        }
    }
}

/// An empty block is how modules used to say that they expect a configuration from their caller.
fn is_placeholder(block: &ProviderBlock) -> bool {
    block.body.items.is_empty() && block.for_each.is_none()
}

/// Checks and returns every configuration that has a block or that a resource uses.
pub fn check(tree: &ModuleTree, problems: &mut Diagnostics) -> BTreeMap<ProviderAddress, Provider> {
    let mut providers = BTreeMap::new();
    for (id, node) in tree.iter().enumerate() {
        for block in node.module.providers.values() {
            problems.absorb(check_block(tree, id, block));
            problems.absorb(add(&mut providers, used_by(tree, id, &block.name)));
        }
        if let Some((parent, call)) = &node.caller {
            check_passing(tree, (*parent, id), call, problems);
        }
        for resource in node.module.resources.values() {
            let checked = check_reference(tree, id, &resource.provider, resource.provider_key.is_some());
            problems.absorb(checked.map_err(|problem| problem.at(resource.place.clone())));
            problems.absorb(add(&mut providers, used_by(tree, id, &resource.provider)));
        }
    }
    providers
}

fn add(providers: &mut BTreeMap<ProviderAddress, Provider>, provider: Provider) -> Result<(), Diagnostic> {
    match providers.entry(provider.address.clone()) {
        Entry::Vacant(entry) => drop(entry.insert(provider)),
        Entry::Occupied(entry) => {
            if let Some((first, second)) = entry.get().place.as_ref().zip(provider.place).filter(|(a, b)| *a != b) {
                let detail = format!("The block at {first} configures {} too. Give one an alias.", provider.address);
                return Err(invalid("Duplicate provider configuration", detail).at(second));
            }
        }
    }
    Ok(())
}

/// A provider's address has no keys of modules, so a module with its own can have only one instance.
fn check_block(tree: &ModuleTree, module: ModuleId, block: &ProviderBlock) -> Result<(), Diagnostic> {
    if is_placeholder(block) {
        return Ok(());
    }
    let mut calls = tree.callers(module).map(|(_, call)| call);
    let Some(call) = calls.find(|call| call.expansion().is_some() || !call.depends_on.is_empty()) else {
        return Ok(());
    };
    let detail = format!(
        "The block at {} configures a provider inside this module, so the call cannot have count, for_each, \
         enabled or depends_on. Configure the provider in the root module, and pass it with \"providers\".",
        block.place
    );
    Err(invalid("The module has its own provider configuration", detail).at(call.place.clone()))
}

fn check_reference(tree: &ModuleTree, module: ModuleId, name: &ProviderName, has_key: bool) -> Result<(), Diagnostic> {
    let node = &tree[module];
    let is_repeated = node.module.providers.get(name).is_some_and(|block| block.for_each.is_some());
    if is_repeated != has_key && node.module.is_complete {
        let detail = match is_repeated {
            true => format!("{name} has for_each, so pick an instance, as in {name}[each.key]."),
            false => format!("{name} has no for_each in this module, so it takes no key."),
        };
        return Err(invalid("Invalid provider reference", detail));
    }
    let mut known: Vec<&ProviderName> = node.module.providers.keys().collect();
    // A missing entry for one of `configuration_aliases` is reported at the call or, in the root module, by the plan.
    known.extend(node.module.requirements.values().flat_map(|it| &it.aliases));
    known.extend(node.caller.iter().flat_map(|(_, call)| call.providers.keys()));
    if name.alias.is_none() || known.contains(&name) || !node.module.is_complete {
        return Ok(());
    }
    let detail = format!("This module has no provider block for {name}, and no caller passes one.");
    let problem = Diagnostic::error(Code::Undeclared, "Undeclared provider configuration", detail);
    Err(problem.suggesting(&name.to_string(), known.iter().map(ToString::to_string)))
}

fn check_passing(
    tree: &ModuleTree,
    (parent, called): (ModuleId, ModuleId),
    call: &ModuleCall,
    problems: &mut Diagnostics,
) {
    let child = &tree[called].module;
    for (inner, PassedProvider { name: outer, key, place }) in &call.providers {
        let (wanted, given) = (tree.provider_name(called, &inner.local), tree.provider_name(parent, &outer.local));
        let checked = if child.providers.get(inner).is_some_and(|block| !is_placeholder(block)) {
            Err(invalid("Cannot pass this provider", format!("The module configures {inner} itself.")))
        } else if wanted != given {
            Err(invalid(
                "Cannot pass this provider",
                format!("{inner} is a {wanted} provider, and {outer} is {given}."),
            ))
        } else {
            check_reference(tree, parent, outer, key.is_some())
        };
        problems.absorb(checked.map_err(|problem| problem.at(place.clone())));
    }
    for alias in child.requirements.values().flat_map(|requirement| &requirement.aliases) {
        if !call.providers.contains_key(alias) && !child.providers.contains_key(alias) {
            let detail = format!("The module expects {alias}. Pass one: providers = {{ {alias} = ... }}.");
            problems.push(invalid("Missing provider configuration", detail).at(call.place.clone()));
        }
    }
}
