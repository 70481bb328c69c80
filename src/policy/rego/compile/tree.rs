//! The rules of all modules, each at its place under `data`.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use super::super::Value;
use super::steps::{Clause, RuleId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// One value.
    Single,
    /// A set, from `contains`.
    Set,
    /// An object, from a head with variables. Its innermost values are sets if the head has `contains`.
    Keyed {
        of_sets: bool,
    },
    Function {
        parameters: usize,
    },
}

#[derive(Default)]
pub struct Node {
    pub path: Vec<Value>,
    pub children: BTreeMap<Value, RuleId>,
    /// `None` where no rule is defined.
    pub shape: Option<Shape>,
    pub clauses: Vec<Clause>,
}

pub struct Tree(Vec<Node>);

impl Node {
    /// The dotted name, such as `main.deny`.
    pub fn name(&self) -> String {
        Vec::from_iter(self.path.iter().map(|key| key.display().unwrap_or_default())).join(".")
    }
}

impl Tree {
    pub const ROOT: RuleId = RuleId(0);

    pub fn new() -> Self {
        Self(vec![Node::default()])
    }

    pub fn ids(&self) -> impl Iterator<Item = RuleId> + use<> {
        (0..self.0.len()).map(RuleId)
    }

    pub fn insert(&mut self, path: &[Value]) -> RuleId {
        path.iter().enumerate().fold(Self::ROOT, |parent, (depth, key)| {
            let unused = RuleId(self.0.len());
            let child = *self[parent].children.entry(key.clone()).or_insert(unused);
            if child == unused {
                self.0.push(Node { path: path[..=depth].to_vec(), ..Node::default() });
            }
            child
        })
    }

    pub fn find(&self, path: &[Value]) -> Option<RuleId> {
        path.iter().try_fold(Self::ROOT, |parent, key| self[parent].children.get(key).copied())
    }

    /// The rules at and under `top`.
    pub fn rules_under(&self, top: RuleId) -> Vec<RuleId> {
        let (mut rules, mut waiting) = (Vec::new(), vec![top]);
        while let Some(id) = waiting.pop() {
            rules.extend(self[id].shape.map(|_| id));
            waiting.extend(self[id].children.values());
        }
        rules
    }

    /// The rules that a reference into `data` may read. A key that is `None` could be any.
    pub fn rules_along(&self, keys: &[Option<&Value>]) -> Vec<RuleId> {
        let (mut rules, mut reached) = (Vec::new(), vec![Self::ROOT]);
        for key in keys {
            rules.extend(reached.iter().filter(|id| self[**id].shape.is_some()));
            let next = |id: &RuleId| match key {
                Some(key) => Vec::from_iter(self[*id].children.get(*key).copied()),
                None => Vec::from_iter(self[*id].children.values().copied()),
            };
            reached = reached.iter().flat_map(next).collect();
        }
        rules.extend(reached.into_iter().flat_map(|id| self.rules_under(id)));
        rules
    }
}

impl Index<RuleId> for Tree {
    type Output = Node;

    fn index(&self, id: RuleId) -> &Node {
        &self.0[id.0]
    }
}

impl IndexMut<RuleId> for Tree {
    fn index_mut(&mut self, id: RuleId) -> &mut Node {
        &mut self.0[id.0]
    }
}
