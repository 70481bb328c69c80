//! Turns modules into a program, and refuses what OPA's compiler refuses.
//!
//! `lower` resolves names and splits expressions into steps, `reorder` puts each step after those that bind its
//! variables, and `types` finds steps that can never hold.

mod lower;
mod metadata;
mod reorder;
mod scope;
pub(super) mod steps;
pub(super) mod tree;
mod types;
mod unit;

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

use super::budget;
use super::syntax::{self, Head, Line, Module};
use crate::model::Str;
pub use steps::RuleId;
use steps::{Action, Callee, Clause, Replacement, Root, Step, Term};
pub use tree::Shape;
use tree::Tree;
use unit::{Unit, keys_of, place_of};

pub struct Program {
    pub(super) tree: Tree,
    module_names: Vec<String>,
    /// The rules and functions that each rule uses directly.
    uses: BTreeMap<RuleId, BTreeSet<RuleId>>,
    named_rules: Vec<NamedRule>,
}

/// A rule that is declared directly in its package, and is not a function.
pub struct NamedRule {
    pub id: RuleId,
    /// Such as `main` or `lib.checks`.
    pub package: String,
    pub name: Str,
    /// `None` if only longer names are defined, such as `name.part`.
    pub shape: Option<Shape>,
    pub modules: BTreeSet<String>,
    /// Whether any of its definitions has a body.
    pub has_conditions: bool,
}

impl Program {
    /// Compiles modules, given by name. An error starts with the module's name and the line.
    pub fn compile(sources: &BTreeMap<String, String>) -> Result<Self, String> {
        let parsed = sources.iter().map(|(name, source)| syntax::parse(source).map_err(|error| error.in_module(name)));
        let modules = parsed.collect::<Result<Vec<_>, _>>()?;
        let module_names = sources.keys().cloned().collect();
        let mut program = Self { tree: Tree::new(), module_names, uses: BTreeMap::new(), named_rules: Vec::new() };
        program.declare(&modules)?;
        for (position, module) in modules.iter().enumerate() {
            let defined = Unit::new(module, &modules).and_then(|unit| program.define(position, &unit));
            defined.map_err(|error| error.in_module(&program.module_names[position]))?;
        }
        program.check_overlaps()?;
        program.uses = program.tree.ids().map(|id| (id, program.used_directly(id))).collect();
        types::check(&program.tree, &program.module_names, &program.dependency_order()?)?;
        Ok(program)
    }

    pub fn named_rules(&self) -> &[NamedRule] {
        &self.named_rules
    }

    /// The rules and functions that evaluating any of `rules` may need.
    pub fn used_by(&self, rules: impl IntoIterator<Item = RuleId>) -> BTreeSet<RuleId> {
        let mut waiting = Vec::from_iter(rules.into_iter().flat_map(|id| self.tree.rules_under(id)));
        let mut used = BTreeSet::new();
        while let Some(id) = waiting.pop() {
            waiting.extend(self.uses[&id].iter().filter(|next| used.insert(**next)));
        }
        used
    }

    /// Whether its value depends on neither the input nor the time.
    pub fn is_constant(&self, rule: RuleId) -> bool {
        let mut is_constant = true;
        for id in self.used_by([rule]).into_iter().chain(self.tree.rules_under(rule)) {
            self.each_step(id, &mut |step| match step.action {
                Action::Lookup { root: Root::Input, .. } => is_constant = false,
                Action::Call { callee: Callee::Builtin(builtin), .. } => is_constant &= !builtin.reads_clock(),
                _ => {}
            });
        }
        is_constant
    }

    pub(super) fn error_at(&self, module: usize, line: Line, cause: impl Into<String>) -> String {
        line.error(cause).in_module(&self.module_names[module])
    }

    fn error_in(&self, rule: RuleId, cause: String) -> String {
        let clause = &self.tree[rule].clauses[0];
        self.error_at(clause.module, clause.branches[0].line, cause)
    }

    /// Adds every rule to the tree with its shape, so that a call can find a function that is defined later.
    fn declare(&mut self, modules: &[Module]) -> Result<(), String> {
        let mut named = BTreeMap::new();
        for (position, module) in modules.iter().enumerate() {
            self.tree.insert(&keys_of(&module.package));
            for rule in &module.rules {
                let (path, variable_keys) = place_of(module, rule);
                let shape = match &rule.head {
                    Head::Function(parameters) => Shape::Function { parameters: parameters.len() },
                    head if !variable_keys.is_empty() => Shape::Keyed { of_sets: matches!(head, Head::Multiple) },
                    Head::Multiple => Shape::Set,
                    Head::Single => Shape::Single,
                };
                let id = self.tree.insert(&path);
                if *self.tree[id].shape.get_or_insert(shape) != shape {
                    let cause = format!("{} is defined elsewhere as another kind of rule", self.tree[id].name());
                    return Err(self.error_at(position, rule.line, cause));
                }
                if !matches!(shape, Shape::Function { .. }) {
                    let id = self.tree.insert(&path[..=module.package.len()]);
                    let (package, name, modules) = (module.package.join("."), rule.name.clone(), BTreeSet::new());
                    let new = NamedRule { id, package, name, shape: None, modules, has_conditions: false };
                    let named = named.entry(id).or_insert(new);
                    named.shape = self.tree[id].shape;
                    named.modules.insert(self.module_names[position].clone());
                    named.has_conditions |= !rule.branches[0].body.is_empty();
                }
            }
        }
        self.named_rules = named.into_values().collect();
        self.named_rules.sort_by(|a, b| (&a.package, &a.name).cmp(&(&b.package, &b.name)));
        Ok(())
    }

    fn define(&mut self, module: usize, unit: &Unit) -> Result<(), syntax::Error> {
        for rule in &unit.module.rules {
            budget::check().map_err(|cause| rule.line.error(cause))?;
            let (path, variable_keys) = place_of(unit.module, rule);
            let branches =
                rule.branches.iter().map(|branch| lower::branch(&self.tree, unit, rule, variable_keys, branch));
            let clause = Clause { module, is_default: rule.is_default, branches: branches.collect::<Result<_, _>>()? };
            let id = self.tree.insert(&path);
            let node = &mut self.tree[id];
            if rule.is_default {
                let is_computed = |step: &Step| matches!(step.action, Action::Lookup { .. } | Action::Call { .. });
                if clause.branches[0].body.iter().any(is_computed)
                    || matches!(node.shape, Some(Shape::Set | Shape::Keyed { .. }))
                {
                    return Err(rule.line.error("a default is one value, without references or calls"));
                }
                if node.clauses.iter().any(|clause| clause.is_default) {
                    return Err(rule.line.error(format!("{} has a default already", node.name())));
                }
            }
            node.clauses.push(clause);
        }
        Ok(())
    }

    fn check_overlaps(&self) -> Result<(), String> {
        let is_whole = |id: &RuleId| !matches!(self.tree[*id].shape, None | Some(Shape::Keyed { .. }));
        match self.tree.ids().filter(is_whole).find(|id| !self.tree[*id].children.is_empty()) {
            Some(id) => Err(self.error_in(id, format!("{} is also the start of another name", self.tree[id].name()))),
            None => Ok(()),
        }
    }

    fn each_step<'a>(&'a self, rule: RuleId, visit: &mut impl FnMut(&'a Step)) {
        let branches = self.tree[rule].clauses.iter().flat_map(|clause| &clause.branches);
        branches.flat_map(|branch| &branch.body).for_each(|step| step.each_step(visit));
    }

    fn used_directly(&self, rule: RuleId) -> BTreeSet<RuleId> {
        let mut used = BTreeSet::new();
        self.each_step(rule, &mut |step| match &step.action {
            Action::Lookup { root: Root::Data, keys, .. } => {
                used.extend(self.tree.rules_along(&Vec::from_iter(keys.iter().map(Term::as_value))));
            }
            Action::Call { callee: Callee::Function(id), .. } => _ = used.insert(*id),
            Action::With(replacements, _) => used.extend(replacements.iter().filter_map(|it| match it {
                Replacement::Function(_, Callee::Function(id)) => Some(*id),
                _ => None,
            })),
            _ => {}
        });
        used
    }

    /// Sorts the rules so that each comes after those that it uses. Recursion is an error.
    fn dependency_order(&self) -> Result<Vec<RuleId>, String> {
        let mut graph = DiGraph::new();
        let nodes: BTreeMap<RuleId, NodeIndex> = self.tree.ids().map(|id| (id, graph.add_node(id))).collect();
        for (user, used) in &self.uses {
            used.iter().for_each(|used| _ = graph.add_edge(nodes[used], nodes[user], ()));
        }
        toposort(&graph, None).map(|order| order.into_iter().map(|node| graph[node]).collect()).map_err(|cycle| {
            let id = graph[cycle.node_id()];
            self.error_in(id, format!("{} depends on itself", self.tree[id].name()))
        })
    }
}
