//! `check` blocks, and what the plan has found of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::PlanFacts;
use crate::lang::configuration::graph::{Node, NodeKind};
use crate::lang::configuration::{Configuration, ModuleId};
use crate::lang::module::Check;
use crate::lang::reference::{Reference, Target};
use crate::lang::walker::{Use, Walker};
use crate::model::{Diagnostic, ModulePath, Place, ResourceAddress, Selector, Str};

pub struct CheckOutline {
    pub module: ModulePath,
    pub name: Str,
    /// The messages of the assertions that fail, by the address of the module instance. That of the root module is
    /// empty.
    pub failures: BTreeMap<Str, Vec<String>>,
    /// False where it reads an object with values that only the apply decides.
    pub is_decided: bool,
}

pub fn of(configuration: &Configuration, planned: &PlanFacts) -> Vec<CheckOutline> {
    let mut warnings: HashMap<&Place, Vec<&Diagnostic>> = HashMap::new();
    for warning in planned.warnings.iter() {
        warning.place.iter().for_each(|place| warnings.entry(place).or_default().push(warning));
    }
    let undecided = planned.objects.iter().filter(|(_, attributes)| attributes.has_unknown());
    let undecided: HashSet<ResourceAddress> = undecided.map(|(address, _)| address.block()).collect();

    let mut checks = Vec::new();
    for (id, node) in configuration.tree.iter().enumerate() {
        for (name, check) in &node.module.checks {
            let mut failures: BTreeMap<Str, Vec<String>> = BTreeMap::new();
            let found = check.assertions.iter().filter_map(|assertion| warnings.get(&assertion.test.place()));
            for warning in found.flatten() {
                // Several calls of one folder have the same places, so the address tells them apart.
                let instance = warning.address.clone().unwrap_or_default();
                if without_keys(&instance) == node.path.to_string() {
                    failures.entry(instance).or_default().push(warning.detail.clone());
                }
            }
            let is_decided = !reads_any(configuration, id, check, &undecided);
            checks.push(CheckOutline { module: node.path.clone(), name: name.clone(), failures, is_decided });
        }
    }
    checks
}

fn without_keys(instance: &str) -> String {
    let selector = instance.parse::<Selector>();
    selector.map(|selector| selector.module.path().to_string()).unwrap_or_default()
}

fn reads_any(configuration: &Configuration, id: ModuleId, check: &Check, blocks: &HashSet<ResourceAddress>) -> bool {
    let mut is_read = false;
    Walker::new(&mut |used| {
        let Use::Name { root, steps, place } = used else { return };
        let node = match Reference::parse(root, steps, place).map(|reference| reference.target) {
            Ok(Target::Variable(name)) => Node(id, NodeKind::Variable(name)),
            Ok(Target::Local(name)) => Node(id, NodeKind::Local(name)),
            Ok(Target::Resource(name)) => Node(id, NodeKind::Resource(Arc::new(name))),
            Ok(Target::Module(name)) if let Some(&child) = configuration.tree[id].children.get(&name) => {
                let outputs = configuration.tree[child].module.outputs.keys();
                let mut nodes = outputs.map(|output| Node(child, NodeKind::Output(output.clone())));
                is_read |= nodes.any(|node| depends_on_any(configuration, &node, blocks));
                return;
            }
            _ => return,
        };
        is_read |= depends_on_any(configuration, &node, blocks);
    })
    .all(check.assertions.iter().map(|assertion| &assertion.test));
    is_read
}

fn depends_on_any(configuration: &Configuration, node: &Node, blocks: &HashSet<ResourceAddress>) -> bool {
    configuration.graph.resources_for(node).iter().any(|&id| blocks.contains(&configuration.resources[id].address))
}
