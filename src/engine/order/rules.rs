//! The edges that follow from dependencies, keys and declared references.

use std::collections::{BTreeMap, HashMap};

use super::graph::{Graph, Node, NodeId, OrderedStep, Precedence};
use super::member::{Member, Replacement};
use crate::engine::plan::{Operation, Rule};
use crate::model::{Dependency, ModuleInstance, Path, Reference, ReferenceKind, Str, UniqueKey};

pub(in crate::engine) struct Order {
    pub steps: Vec<OrderedStep>,
    /// The members that must let go of these keys in a step of their own.
    pub detached: BTreeMap<usize, Vec<UniqueKey>>,
}

pub(in crate::engine) enum OrderError {
    /// Each line is one edge of the cycle.
    Cycle { member: Option<usize>, reasons: Vec<String> },
    /// `user` names `target` at `path`, and cannot let go of it.
    InUse { user: usize, target: usize, path: Path },
}

/// Which edges give way to which: the first listed is the last to yield.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Priority {
    /// A user is deleted before an object that the system refuses to delete while it is named.
    BlockedDelete,
    /// A user that stays drops such a reference before the delete.
    BlockedDetach,
    /// A user is deleted before what it used. These cycle only after a failed apply has reversed some dependencies.
    DeleteOrder,
    CreateBeforeDestroy,
    /// A replacement without a known key deletes first.
    KeylessReplacement,
    /// A delete comes before the create of what may be the same object.
    MayBeSame,
    /// A replacement's old object is deleted before what it used is updated, as the delete may not work afterwards.
    OldHalf,
    /// An update that is seen to drop a reference comes before the delete of its target.
    DroppedReference,
    /// A write waits for the deletes of the blocks in its `depends_on`.
    AwaitedDelete,
    /// An object is written before one that names it, although the system allows the name to dangle.
    LooseReference,
    /// A removed object is deleted before what it used is updated.
    Shrinking,
    /// A user that stays is updated before what it used is deleted.
    Detach,
    /// A replacement creates first where nothing else decides.
    Availability,
    /// Two steps that may touch one object do not run at once.
    Overlap,
}

/// Which node of a used object an edge leads to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum EdgeTarget {
    Delete,
    /// Its delete, where `create_before_destroy` holds that back.
    LateDelete,
    /// Its delete or, if it stays, the deletes of what it used in turn.
    DeleteOrBeyond,
    Update,
    /// The updates of what it used in turn.
    UpdatesBeyond,
}

/// What the node of a group stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum GroupRole {
    Puts,
    Deletes,
    Before(EdgeTarget, Priority),
}

/// An edge that is added unless it closes a cycle.
struct Preference<'a> {
    priority: Priority,
    edge: Precedence,
    /// Set where the system enforces the edge, so that dropping it takes a detach.
    blocked: Option<Blocked<'a>>,
}

/// The member `user` names the member `target`, which the system therefore refuses to delete.
#[derive(Clone, Copy)]
struct Blocked<'a> {
    user: usize,
    target: usize,
    reference: &'a Reference,
}

pub(super) struct Rules<'a> {
    pub members: &'a [Member<'a>],
    pub graph: Graph,
    pub puts: Vec<Option<NodeId>>,
    pub deletes: Vec<Option<NodeId>>,
    /// Waiting nodes that carry the order of a delete through an object, to the deletes and the updates of
    /// what that used. Only a plan with deletes has them.
    deletes_beyond: Vec<Option<NodeId>>,
    updates_beyond: Vec<Option<NodeId>>,
    /// The members that each instance or group stands for.
    named: HashMap<Dependency, Vec<usize>>,
    /// One node for each group and purpose, through which all its edges go.
    groups: HashMap<(&'a Dependency, GroupRole), NodeId>,
    /// One node for each type that some member follows, which waits for all creates of that type.
    followed: HashMap<&'static str, Option<NodeId>>,
    old_holders: HashMap<(&'a Str, &'a UniqueKey), usize>,
    new_holders: HashMap<(&'a Str, &'a UniqueKey), usize>,
    preferences: Vec<Preference<'a>>,
}

impl<'a> Rules<'a> {
    pub fn new(members: &'a [Member<'a>]) -> Self {
        let mut rules = Self {
            members,
            graph: Graph::default(),
            puts: Vec::new(),
            deletes: Vec::new(),
            deletes_beyond: Vec::new(),
            updates_beyond: Vec::new(),
            named: HashMap::new(),
            groups: HashMap::new(),
            followed: HashMap::new(),
            old_holders: HashMap::new(),
            new_holders: HashMap::new(),
            preferences: Vec::new(),
        };
        let has_deletes = members.iter().any(|member| member.delete == Some(Operation::Delete));
        for (at, member) in members.iter().enumerate() {
            let subject = Dependency::Instance(member.slot.address.clone());
            let mut node = |operation| rules.graph.add(Node { subject: subject.clone(), operation, member: Some(at) });
            let (put, delete) = (member.put.map(&mut node), member.delete.map(&mut node));
            let leads_on = has_deletes && member.before.dependencies.is_some_and(|used| !used.is_empty());
            rules.deletes_beyond.push((leads_on && delete.is_none()).then(|| node(Operation::Wait)));
            rules.updates_beyond.push(leads_on.then(|| node(Operation::Wait)));
            rules.puts.push(put);
            rules.deletes.push(delete);
            for name in Dependency::all_on(&member.slot.address) {
                rules.named.entry(name).or_default().push(at);
            }
            rules.old_holders.extend(member.before.keys.iter().map(|key| ((member.endpoint, key), at)));
            rules.new_holders.extend(member.after.keys.iter().map(|key| ((member.endpoint, key), at)));
        }
        rules
    }

    pub fn after_what_it_uses(&mut self, at: usize) -> Result<(), OrderError> {
        let (member, Some(put)) = (&self.members[at], self.puts[at]) else { return Ok(()) };
        for dependency in member.after.dependencies.into_iter().flatten() {
            let used = match dependency {
                Dependency::Instance(_) => self.members_of(dependency).iter().find_map(|&used| self.puts[used]),
                Dependency::Group { .. } => Some(self.group(dependency, GroupRole::Puts, |rules, group, used| {
                    rules.require(rules.puts[used], Some(group), Rule::Uses);
                })),
            };
            self.require(used, Some(put), Rule::Uses);
        }
        for reference in &member.after.references {
            let key = (member.endpoint, &reference.target);
            match (self.new_holders.get(&key), self.old_holders.get(&key), reference.kind) {
                (Some(&used), _, ReferenceKind::Loose) => {
                    self.prefer(Priority::LooseReference, self.puts[used], Some(put), Rule::Uses)
                }
                (Some(&used), ..) => self.require(self.puts[used], Some(put), Rule::Uses),
                (None, Some(&target), ReferenceKind::Blocking | ReferenceKind::Parent)
                    if self.deletes[target].is_some() =>
                {
                    return Err(OrderError::InUse { user: at, target, path: reference.path.clone() });
                }
                (None, ..) => {}
            }
        }
        Ok(())
    }

    pub fn after_what_it_may_name(&mut self, at: usize) {
        let member = &self.members[at];
        if !member.after.keys.is_empty() || member.put.is_none() {
            return;
        }
        for &type_name in member.follows {
            let creates = self.followed.get(type_name).copied().unwrap_or_else(|| self.creates_of(type_name));
            self.followed.insert(type_name, creates);
            self.prefer(Priority::LooseReference, creates, self.puts[at], Rule::Uses);
        }
    }

    fn creates_of(&mut self, type_name: &str) -> Option<NodeId> {
        let is_one = |it: &Member| it.put == Some(Operation::Create) && it.slot.address.type_name() == type_name;
        let created: Vec<usize> = (0..self.members.len()).filter(|&at| is_one(&self.members[at])).collect();
        let block = self.members[*created.first()?].slot.address.block();
        let subject = Dependency::Group { block, within: ModuleInstance::default() };
        let all = self.graph.add(Node { subject, operation: Operation::Wait, member: None });
        created.into_iter().for_each(|at| self.require(self.puts[at], Some(all), Rule::Uses));
        Some(all)
    }

    pub fn after_its_names_are_free(&mut self, at: usize) {
        let member = &self.members[at];
        for key in &member.after.keys {
            if let Some(&holder) = self.old_holders.get(&(member.endpoint, key)) {
                self.require(self.deletes[holder].or(self.puts[holder]), self.puts[at], Rule::NameReleased);
            }
        }
    }

    pub fn after_the_deletes_it_awaits(&mut self, at: usize) {
        for block in &self.members[at].awaits {
            let deletes = self.group(block, GroupRole::Deletes, |rules, group, used| {
                if rules.members[used].replacement != Replacement::CreateFirst {
                    rules.require(rules.deletes[used], Some(group), Rule::AwaitedDelete);
                }
            });
            self.prefer(Priority::AwaitedDelete, Some(deletes), self.puts[at], Rule::AwaitedDelete);
        }
    }

    /// An object lets go of another by being deleted or, if it stays, by being updated.
    pub fn before_what_it_used_goes(&mut self, at: usize) {
        let member = &self.members[at];
        let is_written = matches!(member.put, Some(Operation::Create | Operation::Update));
        let (put, delete) = (if is_written { self.puts[at] } else { None }, self.deletes[at]);
        for used in member.before.dependencies.into_iter().flatten() {
            let gone = delete.or(self.deletes_beyond[at]);
            self.precede(gone, used, EdgeTarget::DeleteOrBeyond, Priority::DeleteOrder, Rule::UserDeletedFirst);
            self.precede(put, used, EdgeTarget::LateDelete, Priority::CreateBeforeDestroy, Rule::DetachedFirst);
            let update = if delete.is_none() { put } else { None };
            self.precede(update, used, EdgeTarget::Delete, Priority::Detach, Rule::DetachedFirst);
        }
        let (release, rule, priority, blocked_priority) = match delete {
            Some(_) => (delete, Rule::UserDeletedFirst, Priority::DeleteOrder, Priority::BlockedDelete),
            None => (self.puts[at], Rule::DetachedFirst, Priority::DroppedReference, Priority::BlockedDetach),
        };
        for reference in &member.before.references {
            let Some(&used) = self.old_holders.get(&(member.endpoint, &reference.target)) else { continue };
            if reference.kind != ReferenceKind::Loose {
                let blocked = Some(Blocked { user: at, target: used, reference });
                let edge = precedence(release, self.deletes[used], rule);
                self.preferences.extend(edge.map(|edge| Preference { priority: blocked_priority, edge, blocked }));
            } else if is_written || delete.is_some() {
                self.prefer(priority, release, self.deletes[used], rule);
            }
        }
    }

    pub fn before_what_it_used_changes(&mut self, at: usize) {
        let (member, rule) = (&self.members[at], Rule::RemovedBeforeUpdate);
        let priority = match (member.replacement, member.put) {
            (Replacement::CreateFirst | Replacement::Undecided, _) => Priority::Overlap,
            (Replacement::DeleteFirst, Some(_)) => Priority::OldHalf,
            _ => Priority::Shrinking,
        };
        let delete = if member.delete == Some(Operation::Delete) { self.deletes[at] } else { None };
        for used in member.before.dependencies.into_iter().flatten() {
            for target in [EdgeTarget::Update, EdgeTarget::UpdatesBeyond] {
                // These come first, so that it is the delete in conflict that yields.
                self.precede(self.updates_beyond[at], used, target, Priority::DeleteOrder, rule);
                self.precede(delete, used, target, priority, rule);
            }
        }
        for reference in &member.before.references {
            let used = self.old_holders.get(&(member.endpoint, &reference.target));
            self.prefer(priority, delete, used.and_then(|&used| self.update_of(used)), rule);
        }
    }

    pub fn between_its_halves(&mut self, at: usize) {
        let (member, put, delete) = (&self.members[at], self.puts[at], self.deletes[at]);
        if member.slot.deposed.is_some() {
            let successors = self.members_of(&Dependency::Instance(member.slot.address.clone()));
            let put = successors.iter().find_map(|&successor| self.puts[successor]);
            return self.prefer(Priority::Availability, put, delete, Rule::CreatedFirst);
        }
        match member.replacement {
            Replacement::Free | Replacement::Undecided => {
                self.prefer(Priority::Availability, put, delete, Rule::CreatedFirst)
            }
            Replacement::CreateFirst => self.prefer(Priority::CreateBeforeDestroy, put, delete, Rule::CreatedFirst),
            Replacement::DeleteFirst => self.prefer(Priority::KeylessReplacement, delete, put, Rule::DeletedFirst),
        }
    }

    pub fn finish(mut self, can_detach: impl Fn(usize, &Reference) -> bool) -> Result<Order, OrderError> {
        if let Some(cycle) = self.graph.cycle() {
            let subject = |node| &self.graph.node(node).subject;
            return Err(OrderError::Cycle {
                member: cycle.iter().find_map(|edge| self.graph.node(edge.earlier).member),
                reasons: cycle
                    .iter()
                    .map(|edge| edge.rule.explain(subject(edge.earlier), subject(edge.later)))
                    .collect(),
            });
        }
        let mut preferences = std::mem::take(&mut self.preferences);
        preferences.sort_by_key(|preference| preference.priority);
        let added = self.graph.prefer(&preferences.iter().map(|preference| preference.edge).collect::<Vec<_>>());

        let mut detached: BTreeMap<usize, Vec<UniqueKey>> = BTreeMap::new();
        let mut detaches = HashMap::new();
        for (preference, _) in preferences.iter().zip(added).filter(|(_, added)| !added) {
            let Some(Blocked { user, target, reference }) = preference.blocked else { continue };
            if self.deletes[user].is_some() || !can_detach(user, reference) {
                return Err(OrderError::InUse { user, target, path: reference.path.clone() });
            }
            let detach = *detaches.entry(user).or_insert_with(|| self.split_off_detach(preference.edge.earlier));
            self.require(Some(detach), self.deletes[target], Rule::DetachedFirst);
            detached.entry(user).or_default().push(reference.target.clone());
        }
        Ok(Order { steps: self.graph.into_steps(), detached })
    }

    /// A detach waits for nothing, so it cannot be part of a cycle.
    fn split_off_detach(&mut self, put: NodeId) -> NodeId {
        self.graph.node_mut(put).operation = Operation::Update;
        let detach = self.graph.add(Node { operation: Operation::Detach, ..self.graph.node(put).clone() });
        self.require(Some(detach), Some(put), Rule::Reattached);
        detach
    }

    /// Prefers `earlier` before one node of each member of `dependency`.
    fn precede(
        &mut self,
        earlier: Option<NodeId>,
        dependency: &'a Dependency,
        target: EdgeTarget,
        priority: Priority,
        rule: Rule,
    ) {
        if earlier.is_none() {
            return;
        }
        if let Dependency::Group { .. } = dependency {
            // The edge into the group comes first, so that a member in conflict yields alone.
            let group = self.group(dependency, GroupRole::Before(target, priority), |rules, group, used| {
                rules.prefer(priority, Some(group), rules.node_of(used, target), rule);
            });
            return self.require(earlier, Some(group), rule);
        }
        for used in self.members_of(dependency).to_vec() {
            self.prefer(priority, earlier, self.node_of(used, target), rule);
        }
    }

    fn node_of(&self, at: usize, target: EdgeTarget) -> Option<NodeId> {
        match target {
            EdgeTarget::Delete => self.deletes[at],
            EdgeTarget::LateDelete if self.members[at].replacement == Replacement::CreateFirst => self.deletes[at],
            EdgeTarget::LateDelete => None,
            EdgeTarget::DeleteOrBeyond => self.deletes[at].or(self.deletes_beyond[at]),
            EdgeTarget::Update => self.update_of(at),
            EdgeTarget::UpdatesBeyond => self.updates_beyond[at],
        }
    }

    /// The node of a group for one purpose. On first use, `join` ties each member to it.
    fn group(&mut self, dependency: &'a Dependency, of: GroupRole, join: impl Fn(&mut Self, NodeId, usize)) -> NodeId {
        if let Some(&group) = self.groups.get(&(dependency, of)) {
            return group;
        }
        let group = self.graph.add(Node { subject: dependency.clone(), operation: Operation::Wait, member: None });
        self.groups.insert((dependency, of), group);
        for member in self.members_of(dependency).to_vec() {
            join(self, group, member);
        }
        group
    }

    fn members_of(&self, dependency: &Dependency) -> &[usize] {
        self.named.get(dependency).map_or(&[], Vec::as_slice)
    }

    pub fn update_of(&self, at: usize) -> Option<NodeId> {
        if self.members[at].put == Some(Operation::Update) { self.puts[at] } else { None }
    }

    fn require(&mut self, earlier: Option<NodeId>, later: Option<NodeId>, rule: Rule) {
        if let Some(edge) = precedence(earlier, later, rule) {
            self.graph.require(edge);
        }
    }

    pub fn prefer(&mut self, priority: Priority, earlier: Option<NodeId>, later: Option<NodeId>, rule: Rule) {
        let edge = precedence(earlier, later, rule);
        self.preferences.extend(edge.map(|edge| Preference { priority, edge, blocked: None }));
    }
}

/// An edge, where both of its ends exist and differ.
fn precedence(earlier: Option<NodeId>, later: Option<NodeId>, rule: Rule) -> Option<Precedence> {
    Some(Precedence { earlier: earlier?, later: later?, rule }).filter(|edge| edge.earlier != edge.later)
}
