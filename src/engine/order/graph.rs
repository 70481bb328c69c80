//! A graph of steps with required and preferred edges, and its one-by-one order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use crate::engine::plan::{Edge, Operation, Rule};
use crate::model::Dependency;

/// A waiting node with this few edges into it is replaced by them.
const MAX_INLINED_EDGES: usize = 4;

pub(super) type NodeId = NodeIndex;

#[derive(Clone)]
pub(in crate::engine) struct Node {
    pub subject: Dependency,
    pub operation: Operation,
    /// The member that it acts on; `None` for a group.
    pub member: Option<usize>,
}

pub(in crate::engine) struct OrderedStep {
    pub node: Node,
    pub after: Vec<Edge>,
}

/// `earlier` finishes before `later` starts.
#[derive(Clone, Copy)]
pub(super) struct Precedence {
    pub earlier: NodeId,
    pub later: NodeId,
    pub rule: Rule,
}

#[derive(Default)]
pub(super) struct Graph(DiGraph<Node, Rule>);

impl Graph {
    pub fn add(&mut self, node: Node) -> NodeId {
        self.0.add_node(node)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.0[id]
    }

    pub fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id]
    }

    pub fn require(&mut self, edge: Precedence) {
        if edge.earlier != edge.later {
            self.0.add_edge(edge.earlier, edge.later, edge.rule);
        }
    }

    /// The edges of one cycle, if there is any.
    pub fn cycle(&self) -> Option<Vec<Precedence>> {
        let component = components(&self.0);
        let stays_inside =
            |node: NodeId| self.0.edges(node).find(|edge| component[edge.target().index()] == component[node.index()]);
        let mut node = self.0.node_indices().find(|&node| stays_inside(node).is_some())?;
        let (mut trail, mut entered) = (Vec::new(), HashMap::new());
        while !entered.contains_key(&node) {
            entered.insert(node, trail.len());
            let edge = stays_inside(node)?;
            trail.push(Precedence { earlier: node, later: edge.target(), rule: *edge.weight() });
            node = edge.target();
        }
        Some(trail.split_off(entered[&node]))
    }

    /// Adds each of `edges` in turn unless it would close a cycle, and says which were added.
    ///
    /// Only an edge inside a strongly connected component of the graph with all of them can close a
    /// cycle, and only through that component, so few searches are needed and they stay small.
    pub fn prefer(&mut self, edges: &[Precedence]) -> Vec<bool> {
        let mut with_all = self.0.map(|_, _| (), |_, _| ());
        with_all.extend_with_edges(edges.iter().map(|edge| (edge.earlier, edge.later)));
        let component = components(&with_all);
        let mut last_search = vec![usize::MAX; self.0.node_count()];
        let mut added = Vec::with_capacity(edges.len());
        for (search, edge) in edges.iter().enumerate() {
            let home = component[edge.earlier.index()];
            let mut pending = vec![edge.later];
            let mut closes_cycle = false;
            while !closes_cycle && let Some(node) = pending.pop() {
                closes_cycle = node == edge.earlier;
                if component[node.index()] == home
                    && std::mem::replace(&mut last_search[node.index()], search) != search
                {
                    pending.extend(self.0.neighbors(node));
                }
            }
            if !closes_cycle {
                self.require(*edge);
            }
            added.push(!closes_cycle);
        }
        added
    }

    /// The steps of an acyclic graph, less the waiting nodes that order nothing or can be bypassed.
    pub fn into_steps(self) -> Vec<OrderedStep> {
        let order = self.sorted();
        let mut after = self.bypass_waits(&order);
        let mut kept = vec![false; order.len()];
        for &node in order.iter().rev() {
            if kept[node.index()] || self.0[node].operation != Operation::Wait {
                kept[node.index()] = true;
                after[node.index()].iter().for_each(|(earlier, _)| kept[earlier.index()] = true);
            }
        }
        let mut position = vec![0; order.len()];
        let mut steps = Vec::new();
        for node in order.into_iter().filter(|node| kept[node.index()]) {
            position[node.index()] = steps.len();
            let edges = std::mem::take(&mut after[node.index()]).into_iter();
            let mut after: Vec<Edge> =
                edges.map(|(earlier, rule)| Edge { step: position[earlier.index()], rule }).collect();
            after.sort_by_key(|edge| edge.step);
            steps.push(OrderedStep { node: self.0[node].clone(), after });
        }
        steps
    }

    /// Among the steps that are ready, deletes go last, and the rest by address.
    fn sorted(&self) -> Vec<NodeId> {
        let rank = |id: NodeId| {
            let node = &self.0[id];
            Reverse((node.operation != Operation::Wait, node.operation == Operation::Delete, node.member, id))
        };
        let mut waiting: Vec<usize> =
            self.0.node_indices().map(|node| self.0.neighbors_directed(node, Incoming).count()).collect();
        let mut ready: BinaryHeap<_> =
            self.0.node_indices().filter(|node| waiting[node.index()] == 0).map(rank).collect();
        let mut order = Vec::with_capacity(waiting.len());
        while let Some(Reverse((.., node))) = ready.pop() {
            order.push(node);
            for later in self.0.neighbors(node) {
                waiting[later.index()] -= 1;
                if waiting[later.index()] == 0 {
                    ready.push(rank(later));
                }
            }
        }
        order
    }

    /// What each node waits for, looking through a waiting node wherever that adds few edges.
    fn bypass_waits(&self, order: &[NodeId]) -> Vec<Vec<(NodeId, Rule)>> {
        let mut after: Vec<Vec<(NodeId, Rule)>> = vec![Vec::new(); order.len()];
        for &node in order {
            let mut edges = Vec::new();
            for edge in self.0.edges_directed(node, Incoming) {
                let earlier = edge.source();
                if self.0[earlier].operation != Operation::Wait {
                    edges.push((earlier, *edge.weight()));
                } else if self.0.neighbors_directed(earlier, Outgoing).nth(1).is_none() {
                    edges.append(&mut after[earlier.index()]);
                } else if after[earlier.index()].len() <= MAX_INLINED_EDGES {
                    edges.extend_from_slice(&after[earlier.index()]);
                } else {
                    edges.push((earlier, *edge.weight()));
                }
            }
            edges.sort_unstable();
            edges.dedup_by_key(|(earlier, _)| *earlier);
            after[node.index()] = edges;
        }
        after
    }
}

/// For each node, the number of its strongly connected component.
fn components<N, E>(graph: &DiGraph<N, E>) -> Vec<usize> {
    let mut component = vec![0; graph.node_count()];
    for (number, nodes) in kosaraju_scc(graph).into_iter().enumerate() {
        nodes.into_iter().for_each(|node| component[node.index()] = number);
    }
    component
}
