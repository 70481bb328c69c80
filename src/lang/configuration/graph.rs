//! The dependency graph of all modules, built before any value is known.
//!
//! Each variable and output is a node of its own, so two modules may feed each other as long as no single value depends
//! on itself.

use std::collections::HashMap;
use std::sync::Arc;

use super::refactoring::Imports;
use super::{ModuleId, ModuleNode, ModuleTree, Provider, providers};
use crate::lang::limits;
use crate::lang::module::{BlockExpressions, ProviderName, RepetitionExpr, ResourceBlock};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::Expr;
use crate::model::{Code, Diagnostic, Diagnostics, Place, ResourceName, Str};

/// A longer cycle is cut short in its message.
const MAX_NAMED_IN_A_CYCLE: usize = 30;

/// A position in the list of a configuration's resources.
pub type ResourceId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node(pub ModuleId, pub NodeKind);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum NodeKind {
    Variable(Str),
    Local(Str),
    Output(Str),
    Resource(Arc<ResourceName>),
    Provider(ProviderName),
    /// The `count`, `for_each` and `depends_on` of the module's call. Everything inside the module depends on it.
    Call,
    /// The module as a value.
    Outputs,
    /// The module as an entry of `depends_on`.
    Contents,
}

#[derive(Default)]
pub struct Graph {
    /// The resources, each after all that it depends on.
    pub resources: Vec<(ModuleId, Arc<ResourceBlock>)>,
    resolved: HashMap<Node, Resolved>,
    dependency_count: usize,
}

struct Resolved {
    /// The resources that the node depends on with no other resource between, sorted.
    upstream: Arc<[ResourceId]>,
    /// The resources that a dependency on the node amounts to: itself if it is a resource, and otherwise `upstream`.
    resources_for: Arc<[ResourceId]>,
}

/// A node on the search's stack, with its dependencies and how many of those have been visited.
struct Visit {
    node: Node,
    dependencies: Vec<Node>,
    visited: usize,
}

impl Graph {
    pub fn of(tree: &ModuleTree, imports: &Imports, problems: &mut Diagnostics) -> Self {
        let mut graph = Self::default();
        let starts =
            tree.iter().enumerate().flat_map(|(id, module)| node_kinds(module).map(move |kind| Node(id, kind)));
        let visited = starts.into_iter().try_for_each(|start| graph.visit(start, tree, imports, problems));
        problems.absorb(visited);
        graph
    }

    pub fn upstream(&self, node: &Node) -> &[ResourceId] {
        self.resolved.get(node).map_or(&[], |resolved| &resolved.upstream)
    }

    pub fn resources_for(&self, node: &Node) -> &[ResourceId] {
        self.resolved.get(node).map_or(&[], |resolved| &resolved.resources_for)
    }

    /// Depth first and without recursion, since a chain is as long as the documents make it.
    fn visit(
        &mut self,
        start: Node,
        tree: &ModuleTree,
        imports: &Imports,
        problems: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let (mut stack, mut depths) = (Vec::<Visit>::new(), HashMap::new());
        let mut next = Some(start);
        loop {
            match next.filter(|node| !self.resolved.contains_key(node)) {
                Some(node) if let Some(&depth) = depths.get(&node) => problems.push(cycle(tree, &stack[depth..])),
                Some(node) => {
                    depths.insert(node.clone(), stack.len());
                    stack.push(Visit { dependencies: node.dependencies(tree, imports), node, visited: 0 });
                }
                None => {}
            }
            while let Some(done) = stack.pop_if(|visit| visit.visited == visit.dependencies.len()) {
                self.resolve(done, tree)?;
            }
            let Some(visit) = stack.last_mut() else { return Ok(()) };
            next = visit.dependencies.get(visit.visited).cloned();
            visit.visited += 1;
        }
    }

    fn resolve(&mut self, Visit { node, dependencies, .. }: Visit, tree: &ModuleTree) -> Result<(), Diagnostic> {
        let sets = dependencies
            .iter()
            .filter_map(|dependency| self.resolved.get(dependency))
            .map(|dependency| &dependency.resources_for);
        let mut sets: Vec<_> = sets.filter(|set| !set.is_empty()).collect();
        sets.sort_by_key(|set| set.as_ptr());
        sets.dedup_by_key(|set| set.as_ptr());
        let is_shared = sets.len() == 1 && !matches!(node.1, NodeKind::Resource(_));
        self.dependency_count += if is_shared { 0 } else { sets.iter().map(|set| set.len()).sum() };
        if self.dependency_count > limits::DEPENDENCIES {
            let detail = format!("The limit is {} links from a block or a value to a resource.", limits::DEPENDENCIES);
            return Err(limits::exceeded("Too many dependencies", detail).at(node.place(tree)));
        }
        let upstream: Arc<[ResourceId]> = if is_shared {
            sets[0].clone()
        } else {
            let mut all: Vec<ResourceId> = sets.iter().flat_map(|set| set.iter().copied()).collect();
            all.sort();
            all.dedup();
            all.into()
        };
        let mut resources_for = upstream.clone();
        if let Node(module, NodeKind::Resource(name)) = &node {
            resources_for = Arc::new([self.resources.len()]);
            self.resources.push((*module, tree[*module].module.resources[&**name].clone()));
        }
        self.resolved.insert(node, Resolved { upstream, resources_for });
        Ok(())
    }
}

fn node_kinds(ModuleNode { module, .. }: &ModuleNode) -> impl Iterator<Item = NodeKind> {
    (module.resources.values().map(|resource| NodeKind::Resource(resource.name.clone())))
        .chain(module.variables.keys().cloned().map(NodeKind::Variable))
        .chain(module.locals.keys().cloned().map(NodeKind::Local))
        .chain(module.outputs.keys().cloned().map(NodeKind::Output))
        .chain(module.providers.keys().cloned().map(NodeKind::Provider))
        .chain([NodeKind::Call])
}

fn cycle(tree: &ModuleTree, members: &[Visit]) -> Diagnostic {
    let mut names: Vec<String> = members.iter().take(MAX_NAMED_IN_A_CYCLE).map(|it| it.node.name(tree)).collect();
    names.extend((members.len() > names.len()).then(|| format!("{} more", members.len() - names.len())));
    names.push(names[0].clone());
    let detail = format!("Each of these needs the next: {}.", names.join(" -> "));
    Diagnostic::error(Code::Cycle, "Cycle", detail).at(members.iter().find_map(|member| member.node.place(tree)))
}

impl Node {
    /// What a reference in `module` reads, if that is declared.
    fn read(tree: &ModuleTree, module: ModuleId, reference: &Reference) -> Option<Self> {
        let declared = &tree[module].module;
        let kind = match &reference.target {
            Target::Variable(name) if declared.variables.contains_key(name) => NodeKind::Variable(name.clone()),
            Target::Local(name) if declared.locals.contains_key(name) => NodeKind::Local(name.clone()),
            Target::Resource(name) => NodeKind::Resource(declared.resources.get(name)?.name.clone()),
            Target::Module(name) => {
                let child = *tree[module].children.get(name)?;
                let kind = match reference.member(declared.calls[name].repeat.is_some()) {
                    Some(output) if tree[child].module.outputs.contains_key(output) => NodeKind::Output(output.clone()),
                    Some(_) => NodeKind::Call,
                    None => NodeKind::Outputs,
                };
                return Some(Self(child, kind));
            }
            _ => return None,
        };
        Some(Self(module, kind))
    }

    /// The block of a provider configuration, if it has one.
    pub fn of_provider(provider: &Provider) -> Option<Self> {
        Some(Self(provider.module, NodeKind::Provider(provider.block.as_ref()?.name.clone())))
    }

    /// The node that an entry of `depends_on` names.
    pub fn of_depends_on(tree: &ModuleTree, module: ModuleId, entry: &Reference) -> Option<Self> {
        match Self::read(tree, module, entry)? {
            Self(child, NodeKind::Outputs) => Some(Self(child, NodeKind::Contents)),
            node => Some(node),
        }
    }

    fn dependencies(&self, tree: &ModuleTree, imports: &Imports) -> Vec<Self> {
        let (id, node) = (self.0, &tree[self.0]);
        let (module, own) = (&node.module, |kind| Self(id, kind));
        let mut found = Dependencies { tree, nodes: Vec::new() };
        match &self.1 {
            NodeKind::Variable(name) => {
                found.add(id, &module.variables[name].expressions());
                found.nodes.retain(|dependency| dependency != self);
                if let Some((parent, call)) = &node.caller {
                    found.add(*parent, &BlockExpressions::of(call.arguments.get(name).map(|argument| &argument.value)));
                }
            }
            NodeKind::Local(name) => found.add(id, &BlockExpressions::of([&module.locals[name].value])),
            NodeKind::Output(name) => found.add(id, &module.outputs[name].expressions()),
            NodeKind::Provider(name) => found.add(id, &module.providers[name].expressions()),
            NodeKind::Resource(name) => {
                let resource = &module.resources[&**name];
                found.add(id, &resource.provisioner_expressions());
                found.nodes.retain(|dependency| dependency != self);
                found.add(id, &resource.expressions());
                found.nodes.extend(Self::of_provider(&providers::used_by(tree, id, &resource.provider)));
                let imports = imports.get(&(id, name.clone())).into_iter().flatten();
                imports.for_each(|import| found.add(ModuleTree::ROOT, &import.expressions()));
            }
            NodeKind::Call => {
                let Some((parent, call)) = &node.caller else { return Vec::new() };
                let repeat = call.expansion().map(RepetitionExpr::expression).into_iter().chain(call.provider_keys());
                found.add(*parent, &BlockExpressions { depends_on: &call.depends_on, ..BlockExpressions::of(repeat) });
                found.nodes.push(Self(*parent, NodeKind::Call));
                return found.nodes;
            }
            NodeKind::Outputs => found.nodes.extend(module.outputs.keys().cloned().map(NodeKind::Output).map(own)),
            NodeKind::Contents => {
                let is_in_check = |kind: &NodeKind| match kind {
                    NodeKind::Resource(name) => module.resources[&**name].check.is_some(),
                    _ => false,
                };
                found.nodes.extend(node_kinds(node).filter(|kind| !is_in_check(kind)).map(own));
                found.nodes.extend(node.children.values().map(|&child| Self(child, NodeKind::Contents)));
            }
        }
        found.nodes.push(own(NodeKind::Call));
        found.nodes
    }

    fn name(&self, tree: &ModuleTree) -> String {
        let path = &tree[self.0].path;
        let own = match &self.1 {
            NodeKind::Variable(name) => format!("var.{name}"),
            NodeKind::Local(name) => format!("local.{name}"),
            NodeKind::Output(name) => format!("output.{name}"),
            NodeKind::Resource(name) => name.to_string(),
            NodeKind::Provider(name) => format!("provider.{name}"),
            NodeKind::Call => return format!("{path} (its count, for_each or depends_on)"),
            NodeKind::Outputs | NodeKind::Contents => return path.to_string(),
        };
        if path.is_root() { own } else { format!("{path}.{own}") }
    }

    fn place(&self, tree: &ModuleTree) -> Option<Place> {
        let ModuleNode { module, caller, .. } = &tree[self.0];
        let place = match &self.1 {
            NodeKind::Variable(name) => &module.variables[name].place,
            NodeKind::Local(name) => &module.locals[name].place,
            NodeKind::Output(name) => &module.outputs[name].place,
            NodeKind::Resource(name) => &module.resources[&**name].place,
            NodeKind::Provider(name) => &module.providers[name].place,
            NodeKind::Call | NodeKind::Outputs | NodeKind::Contents => &caller.as_ref()?.1.place,
        };
        Some(place.clone())
    }
}

struct Dependencies<'a> {
    tree: &'a ModuleTree,
    nodes: Vec<Node>,
}

impl Dependencies<'_> {
    fn add(&mut self, module: ModuleId, expressions: &BlockExpressions) {
        expressions.references(|reference| self.nodes.extend(Node::read(self.tree, module, &reference)));
        let node_of = |entry: &Expr| Node::of_depends_on(self.tree, module, &Reference::of(entry).ok()?);
        self.nodes.extend(expressions.depends_on.iter().filter_map(node_of));
    }
}
