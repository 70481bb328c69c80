//! What needs what, across all modules and before any value is known.
//!
//! Each variable and output is a node of its own, so two modules may feed each other as long as no
//! single value needs itself.

use std::collections::HashMap;
use std::sync::Arc;

use super::refactoring::Imports;
use super::{ModuleId, ModuleNode, Provider, Tree, providers};
use crate::lang::limits;
use crate::lang::module::{Needs, ProviderName, Repeat, ResourceBlock};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::Expr;
use crate::model::{Code, Diagnostic, Diagnostics, Place, ResourceName, Str};

/// A longer cycle is cut short in its message.
const MOST_NAMED_IN_A_CYCLE: usize = 30;

/// A position in [`Configuration::resources`].
pub type ResourceId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node(pub ModuleId, pub Part);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Part {
    Variable(Str),
    Local(Str),
    Output(Str),
    Resource(Arc<ResourceName>),
    Provider(ProviderName),
    /// The `count`, `for_each` and `depends_on` of the module's call, which all inside it waits for.
    Entry,
    /// The module as a value.
    Outputs,
    /// The module as an entry of `depends_on`.
    Contents,
}

#[derive(Default)]
pub struct Graph {
    /// Each comes after all that it needs.
    pub resources: Vec<(ModuleId, Arc<ResourceBlock>)>,
    settled: HashMap<Node, Settled>,
    links: usize,
}

struct Settled {
    /// The resources that it needs with no other resource between, in order.
    upstream: Arc<[ResourceId]>,
    /// What needing it comes to: itself if it is a resource, or else its upstream.
    stands_for: Arc<[ResourceId]>,
}

/// A node on the way down, with all that it needs and how many of those have been visited.
struct Visit {
    node: Node,
    needs: Vec<Node>,
    visited: usize,
}

impl Graph {
    pub fn of(tree: &Tree, imports: &Imports, problems: &mut Diagnostics) -> Self {
        let mut graph = Self::default();
        let starts = tree.iter().enumerate().flat_map(|(id, module)| parts(module).map(move |part| Node(id, part)));
        let visited = starts.into_iter().try_for_each(|start| graph.visit(start, tree, imports, problems));
        problems.absorb(visited);
        graph
    }

    pub fn upstream(&self, node: &Node) -> &[ResourceId] {
        self.settled.get(node).map_or(&[], |settled| &settled.upstream)
    }

    pub fn stands_for(&self, node: &Node) -> &[ResourceId] {
        self.settled.get(node).map_or(&[], |settled| &settled.stands_for)
    }

    /// Depth first and without recursion, since a chain is as long as the documents make it.
    fn visit(
        &mut self,
        start: Node,
        tree: &Tree,
        imports: &Imports,
        problems: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let (mut way, mut depths) = (Vec::<Visit>::new(), HashMap::new());
        let mut next = Some(start);
        loop {
            match next.filter(|node| !self.settled.contains_key(node)) {
                Some(node) if let Some(&depth) = depths.get(&node) => problems.push(cycle(tree, &way[depth..])),
                Some(node) => {
                    depths.insert(node.clone(), way.len());
                    way.push(Visit { needs: node.needs(tree, imports), node, visited: 0 });
                }
                None => {}
            }
            while let Some(done) = way.pop_if(|visit| visit.visited == visit.needs.len()) {
                self.settle(done, tree)?;
            }
            let Some(visit) = way.last_mut() else { return Ok(()) };
            next = visit.needs.get(visit.visited).cloned();
            visit.visited += 1;
        }
    }

    fn settle(&mut self, Visit { node, needs, .. }: Visit, tree: &Tree) -> Result<(), Diagnostic> {
        let sets = needs.iter().filter_map(|need| self.settled.get(need)).map(|need| &need.stands_for);
        let mut sets: Vec<_> = sets.filter(|set| !set.is_empty()).collect();
        sets.sort_by_key(|set| set.as_ptr());
        sets.dedup_by_key(|set| set.as_ptr());
        let is_shared = sets.len() == 1 && !matches!(node.1, Part::Resource(_));
        self.links += if is_shared { 0 } else { sets.iter().map(|set| set.len()).sum() };
        if self.links > limits::LINKS {
            let detail = format!("The limit is {} links from a block or a value to a resource.", limits::LINKS);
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
        let mut stands_for = upstream.clone();
        if let Node(module, Part::Resource(name)) = &node {
            stands_for = Arc::new([self.resources.len()]);
            self.resources.push((*module, tree[*module].module.resources[&**name].clone()));
        }
        self.settled.insert(node, Settled { upstream, stands_for });
        Ok(())
    }
}

fn parts(ModuleNode { module, .. }: &ModuleNode) -> impl Iterator<Item = Part> {
    (module.resources.values().map(|resource| Part::Resource(resource.name.clone())))
        .chain(module.variables.keys().cloned().map(Part::Variable))
        .chain(module.locals.keys().cloned().map(Part::Local))
        .chain(module.outputs.keys().cloned().map(Part::Output))
        .chain(module.providers.keys().cloned().map(Part::Provider))
        .chain([Part::Entry])
}

fn cycle(tree: &Tree, members: &[Visit]) -> Diagnostic {
    let mut names: Vec<String> = members.iter().take(MOST_NAMED_IN_A_CYCLE).map(|it| it.node.name(tree)).collect();
    names.extend((members.len() > names.len()).then(|| format!("{} more", members.len() - names.len())));
    names.push(names[0].clone());
    let detail = format!("Each of these needs the next: {}.", names.join(" -> "));
    Diagnostic::error(Code::Cycle, "Cycle", detail).at(members.iter().find_map(|member| member.node.place(tree)))
}

impl Node {
    /// What a reference in `module` reads, if that is declared.
    fn read(tree: &Tree, module: ModuleId, reference: &Reference) -> Option<Self> {
        let declared = &tree[module].module;
        let part = match &reference.target {
            Target::Variable(name) if declared.variables.contains_key(name) => Part::Variable(name.clone()),
            Target::Local(name) if declared.locals.contains_key(name) => Part::Local(name.clone()),
            Target::Resource(name) => Part::Resource(declared.resources.get(name)?.name.clone()),
            Target::Module(name) => {
                let child = *tree[module].children.get(name)?;
                let part = match reference.member(declared.calls[name].repeat.is_some()) {
                    Some(output) if tree[child].module.outputs.contains_key(output) => Part::Output(output.clone()),
                    Some(_) => Part::Entry,
                    None => Part::Outputs,
                };
                return Some(Self(child, part));
            }
            _ => return None,
        };
        Some(Self(module, part))
    }

    /// The block of a provider configuration, if it has one.
    pub fn of_provider(provider: &Provider) -> Option<Self> {
        Some(Self(provider.module, Part::Provider(provider.block.as_ref()?.name.clone())))
    }

    /// What an entry of `depends_on` waits for.
    pub fn awaited(tree: &Tree, module: ModuleId, entry: &Reference) -> Option<Self> {
        match Self::read(tree, module, entry)? {
            Self(child, Part::Outputs) => Some(Self(child, Part::Contents)),
            node => Some(node),
        }
    }

    fn needs(&self, tree: &Tree, imports: &Imports) -> Vec<Self> {
        let (id, node) = (self.0, &tree[self.0]);
        let (module, own) = (&node.module, |part| Self(id, part));
        let mut found = Found { tree, nodes: Vec::new() };
        match &self.1 {
            Part::Variable(name) => {
                found.add(id, &module.variables[name].needs());
                found.nodes.retain(|need| need != self);
                if let Some((parent, call)) = &node.caller {
                    found.add(*parent, &Needs::of(call.arguments.get(name).map(|argument| &argument.value)));
                }
            }
            Part::Local(name) => found.add(id, &Needs::of([&module.locals[name].value])),
            Part::Output(name) => found.add(id, &module.outputs[name].needs()),
            Part::Provider(name) => found.add(id, &Needs::of_body(&module.providers[name].body)),
            Part::Resource(name) => {
                let resource = &module.resources[&**name];
                found.add(id, &resource.needs());
                found.nodes.extend(Self::of_provider(&providers::used_by(tree, id, &resource.provider)));
                let imports = imports.get(&(id, name.clone())).into_iter().flatten();
                imports.for_each(|import| found.add(Tree::ROOT, &import.needs()));
            }
            Part::Entry => {
                let Some((parent, call)) = &node.caller else { return Vec::new() };
                let repeat = call.repeat.as_ref().map(Repeat::expression);
                found.add(*parent, &Needs { depends_on: &call.depends_on, ..Needs::of(repeat) });
                found.nodes.push(Self(*parent, Part::Entry));
                return found.nodes;
            }
            Part::Outputs => found.nodes.extend(module.outputs.keys().cloned().map(Part::Output).map(own)),
            Part::Contents => {
                let is_in_check =
                    |part: &Part| matches!(part, Part::Resource(name) if module.resources[&**name].check.is_some());
                found.nodes.extend(parts(node).filter(|part| !is_in_check(part)).map(own));
                found.nodes.extend(node.children.values().map(|&child| Self(child, Part::Contents)));
            }
        }
        found.nodes.push(own(Part::Entry));
        found.nodes
    }

    fn name(&self, tree: &Tree) -> String {
        let path = &tree[self.0].path;
        let own = match &self.1 {
            Part::Variable(name) => format!("var.{name}"),
            Part::Local(name) => format!("local.{name}"),
            Part::Output(name) => format!("output.{name}"),
            Part::Resource(name) => name.to_string(),
            Part::Provider(name) => format!("provider.{name}"),
            Part::Entry => return format!("{path} (its count, for_each or depends_on)"),
            Part::Outputs | Part::Contents => return path.to_string(),
        };
        if path.is_root() { own } else { format!("{path}.{own}") }
    }

    fn place(&self, tree: &Tree) -> Option<Place> {
        let ModuleNode { module, caller, .. } = &tree[self.0];
        let place = match &self.1 {
            Part::Variable(name) => &module.variables[name].place,
            Part::Local(name) => &module.locals[name].place,
            Part::Output(name) => &module.outputs[name].place,
            Part::Resource(name) => &module.resources[&**name].place,
            Part::Provider(name) => &module.providers[name].place,
            Part::Entry | Part::Outputs | Part::Contents => &caller.as_ref()?.1.place,
        };
        Some(place.clone())
    }
}

struct Found<'a> {
    tree: &'a Tree,
    nodes: Vec<Node>,
}

impl Found<'_> {
    fn add(&mut self, module: ModuleId, needs: &Needs) {
        needs.references(|reference| self.nodes.extend(Node::read(self.tree, module, &reference)));
        let awaited = |entry: &Expr| Node::awaited(self.tree, module, &Reference::of(entry).ok()?);
        self.nodes.extend(needs.depends_on.iter().filter_map(awaited));
    }
}
