//! Provider configurations under the keys that Terraform's JSON gives them.

use std::collections::{BTreeSet, HashMap};

use super::BodyOutline;
use crate::lang::configuration::{ModuleId, ModuleNode, ModuleTree};
use crate::lang::module::{Module, ProviderName, provider_type};
use crate::model::{ModulePath, Str};

/// The operators, in the order in which Terraform lists the terms of a constraint that name one version.
const OPERATORS: [&str; 7] = [">", ">=", "", "~>", "<=", "<", "!="];

pub struct ProviderOutline {
    /// The provider's local name in its module.
    pub name: Str,
    pub source: Str,
    pub alias: Option<Str>,
    pub module: ModulePath,
    pub version_constraint: Option<String>,
    pub body: BodyOutline,
}

/// For each provider name in each module, the module and the name of the configuration that it stands for.
pub struct ProviderKeys {
    origins: HashMap<(ModuleId, ProviderName), (ModuleId, ProviderName)>,
    paths: Vec<ModulePath>,
}

impl ProviderKeys {
    pub fn of(tree: &ModuleTree) -> Self {
        let mut origins = HashMap::new();
        for (id, node) in tree.iter().enumerate() {
            let passed = node.caller.iter().flat_map(|(_, call)| call.providers.keys().cloned());
            for name in names_in(&node.module).into_iter().chain(passed) {
                let outer = node.caller.as_ref().and_then(|(parent, call)| {
                    let outer = call.providers.get(&name).map_or(&name, |passed| &passed.name);
                    let is_same = tree[*parent].module.source_of(&outer.local) == node.module.source_of(&name.local);
                    let is_own = node.module.providers.contains_key(&name);
                    if is_same && !is_own { origins.get(&(*parent, outer.clone())).cloned() } else { None }
                });
                origins.insert((id, name.clone()), outer.unwrap_or((id, name)));
            }
        }
        Self { origins, paths: tree.iter().map(|node| node.path.clone()).collect() }
    }

    /// The configurations that are neither passed nor inherited from a caller.
    pub fn own_configurations(&self) -> Vec<(ModuleId, ProviderName)> {
        self.origins.iter().filter(|(used, origin)| used == origin).map(|(used, _)| used.clone()).collect()
    }

    pub fn used_in(&self, module: ModuleId, name: &ProviderName) -> String {
        let used = (module, name.clone());
        let (module, name) = self.origins.get(&used).unwrap_or(&used);
        let path = &self.paths[*module];
        if path.is_root() { name.to_string() } else { format!("{path}:{name}") }
    }
}

/// The configurations that a module has, requires or implies.
fn names_in(module: &Module) -> BTreeSet<ProviderName> {
    let default = |local: Str| ProviderName { local, alias: None };
    let used = module.resources.values().map(|resource| &resource.provider);
    let locals = used.chain(module.providers.keys()).map(|name| &name.local).chain(module.requirements.keys());
    let mut names: BTreeSet<_> = locals.map(|local| default(provider_type(&module.source_of(local)))).collect();
    names.extend(module.requirements.keys().cloned().map(default));
    names.extend(module.requirements.values().flat_map(|requirement| &requirement.aliases).cloned());
    names.extend(module.providers.keys().cloned());
    names
}

impl ProviderOutline {
    /// The outline of the configuration `name` of a module, with an empty body.
    pub(super) fn without_body(node: &ModuleNode, name: &ProviderName) -> Self {
        let (module, block) = (&node.module, node.module.providers.get(name));
        // A provider that is required under another name is also listed under its own.
        let mut required = module.requirements.keys().map(|local| module.source_of(local));
        let source = match module.requirements.contains_key(&name.local) {
            true => module.source_of(&name.local),
            false => {
                required.find(|it| provider_type(it) == name.local).unwrap_or_else(|| module.source_of(&name.local))
            }
        };
        let constraints =
            (module.requirements.iter().map(|(local, requirement)| (local, &requirement.version_constraint)))
                .chain(module.providers.values().map(|block| (&block.name.local, &block.version_constraint)))
                .filter(|(local, _)| module.source_of(local) == source)
                .filter_map(|(_, written)| Some(written.as_ref()?.constraint.as_str()));
        let version_constraint = normalised(constraints);
        Self {
            name: name.local.clone(),
            alias: block.and(name.alias.clone()),
            module: node.path.clone(),
            body: BodyOutline::new(),
            version_constraint,
            source,
        }
    }
}

/// Constraints in Terraform's normal form: `>=3, <4` is `>= 3.0.0, < 4.0.0`.
fn normalised<'a>(constraints: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut terms = BTreeSet::new();
    for term in constraints.flat_map(|constraint| constraint.split(',')).map(str::trim) {
        let version = term.trim_start_matches(['<', '>', '=', '!', '~', ' ']);
        let operator = term[..term.len() - version.len()].trim().trim_start_matches('=');
        let version = version.trim_start_matches('v');
        let (release, suffix) = version.split_at(version.find(['-', '+']).unwrap_or(version.len()));
        let mut numbers: Vec<u64> = release.split('.').filter_map(|number| number.parse().ok()).collect();
        let length = if operator == "~>" { numbers.len().max(2) } else { 3 };
        numbers.resize(3, 0);
        let written = Vec::from_iter(numbers.iter().take(length).map(u64::to_string)).join(".");
        let rank = OPERATORS.iter().position(|known| *known == operator);
        terms.insert((numbers, rank, format!("{operator} {written}{suffix}").trim_start().to_owned()));
    }
    (!terms.is_empty()).then(|| Vec::from_iter(terms.into_iter().map(|(.., term)| term)).join(", "))
}
