//! Puts a plan's writes in a safe order. `docs/architecture.md` lists the rules.
//!
//! Each object has up to two nodes: a *put*, which creates it, updates it or leaves it as it is, and
//! a *delete* of its old self. Required edges only lead to puts, so only names that change hands can
//! make them cycle. All others are added by priority, and yield where they would close a cycle.

mod evidence;
mod graph;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(super) use evidence::{Evidence, Name};
use graph::{Graph, Node, NodeId, OrderedStep, Precedence};

use super::{Operation, Rule};
use crate::model::{Dependency, Hold, ModuleInstance, Path, Reference, Slot, Str, UniqueKey};

/// One object that the plan knows of.
pub(super) struct Member<'a> {
    pub slot: &'a Slot,
    pub endpoint: &'a Str,
    /// [`Operation::Wait`] or [`Operation::Check`] for an object that stays as it is.
    pub put: Option<Operation>,
    /// [`Operation::Wait`] for an object that is gone already, and still links others.
    pub delete: Option<Operation>,
    pub before: Footprint<'a>,
    pub after: Footprint<'a>,
    pub replacement: Replacement,
    /// The types whose creates it waits for while its keys are unknown.
    pub follows: &'static [&'static str],
    /// The blocks in its `depends_on` that lose an object.
    pub awaits: Vec<Dependency>,
    pub evidence: Option<Evidence<'a>>,
}

/// How an object touches others, before or after the apply.
#[derive(Default)]
pub(super) struct Footprint<'a> {
    pub dependencies: Option<&'a BTreeSet<Dependency>>,
    pub keys: Vec<UniqueKey>,
    pub references: Vec<Reference>,
}

/// Which half of a replacement should come first, where names allow either. A removed object has the one that it had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Replacement {
    /// Create first if that costs nothing.
    Free,
    /// As `Free`, and the delete holds nothing up, as the create may find that the object can stay.
    Undecided,
    CreateFirst,
    DeleteFirst,
}

pub(super) struct Order {
    pub steps: Vec<OrderedStep>,
    /// The members that must let go of these keys in a step of their own.
    pub detached: BTreeMap<usize, Vec<UniqueKey>>,
}

pub(super) enum Refusal {
    /// Each line is one edge of the cycle.
    Cycle { member: Option<usize>, reasons: Vec<String> },
    /// `user` names `target` at `path`, and cannot let go of it.
    InUse { user: usize, target: usize, path: Path },
}

/// Which edges give way to which: the first listed is the last to yield.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Priority {
    BlockedDelete,
    BlockedDetach,
    /// Stored dependencies cycle only after a failed apply has reversed some of them.
    DeleteOrder,
    CreateBeforeDestroy,
    KeylessReplacement,
    MayBeSame,
    /// A delete may not work once what it used has changed.
    OldHalf,
    /// An update is seen to drop a reference to what is deleted.
    LettingGo,
    AwaitedDelete,
    LooseReference,
    Shrinking,
    Detach,
    Availability,
    Overlap,
}

/// Which node of a used object an edge leads to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Towards {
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
enum Gathering {
    Puts,
    Deletes,
    Before(Towards, Priority),
}

/// A wish, and the reference behind it if the system enforces it.
struct Preference<'a> {
    priority: Priority,
    edge: Precedence,
    blocked: Option<(usize, usize, &'a Reference)>,
}

/// `members` are sorted by address. `can_detach` says whether a member can be left without a reference.
pub(super) fn order(members: &[Member], can_detach: impl Fn(usize, &UniqueKey) -> bool) -> Result<Order, Refusal> {
    let mut rules = Rules::new(members);
    for at in 0..members.len() {
        rules.after_what_it_uses(at)?;
        rules.after_what_it_may_name(at);
        rules.after_its_names_are_free(at);
        rules.after_the_deletes_it_awaits(at);
        rules.before_what_it_used_goes(at);
        rules.before_what_it_used_changes(at);
        rules.between_its_halves(at);
    }
    rules.between_what_may_be_the_same();
    rules.by_the_names_they_hold();
    rules.conclude(can_detach)
}

struct Rules<'a> {
    members: &'a [Member<'a>],
    graph: Graph,
    puts: Vec<Option<NodeId>>,
    deletes: Vec<Option<NodeId>>,
    /// Waiting nodes that carry the order of a delete through an object, to the deletes and the updates of
    /// what that used. Only a plan with deletes has them.
    deletes_beyond: Vec<Option<NodeId>>,
    updates_beyond: Vec<Option<NodeId>>,
    /// The members that each instance or group stands for.
    named: HashMap<Dependency, Vec<usize>>,
    /// One node for each group and purpose, through which all its edges go.
    groups: HashMap<(&'a Dependency, Gathering), NodeId>,
    /// One node for each type that some member follows, which waits for all creates of that type.
    followed: HashMap<&'static str, Option<NodeId>>,
    old_holders: HashMap<(&'a Str, &'a UniqueKey), usize>,
    new_holders: HashMap<(&'a Str, &'a UniqueKey), usize>,
    preferences: Vec<Preference<'a>>,
}

impl<'a> Rules<'a> {
    fn new(members: &'a [Member<'a>]) -> Self {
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
            for name in Dependency::groups_of(&member.slot.address).chain([subject]) {
                rules.named.entry(name).or_default().push(at);
            }
            rules.old_holders.extend(member.before.keys.iter().map(|key| ((member.endpoint, key), at)));
            rules.new_holders.extend(member.after.keys.iter().map(|key| ((member.endpoint, key), at)));
        }
        rules
    }

    fn after_what_it_uses(&mut self, at: usize) -> Result<(), Refusal> {
        let (member, Some(put)) = (&self.members[at], self.puts[at]) else { return Ok(()) };
        for dependency in member.after.dependencies.into_iter().flatten() {
            let used = match dependency {
                Dependency::Instance(_) => self.members_of(dependency).iter().find_map(|&used| self.puts[used]),
                Dependency::Group { .. } => Some(self.group(dependency, Gathering::Puts, |rules, group, used| {
                    rules.require(rules.puts[used], Some(group), Rule::Uses);
                })),
            };
            self.require(used, Some(put), Rule::Uses);
        }
        for reference in &member.after.references {
            let key = (member.endpoint, &reference.target);
            match (self.new_holders.get(&key), self.old_holders.get(&key), reference.hold) {
                (Some(&used), _, Hold::Loose) => {
                    self.prefer(Priority::LooseReference, self.puts[used], Some(put), Rule::Uses)
                }
                (Some(&used), ..) => self.require(self.puts[used], Some(put), Rule::Uses),
                (None, Some(&target), Hold::Blocking | Hold::Parent) if self.deletes[target].is_some() => {
                    return Err(Refusal::InUse { user: at, target, path: reference.path.clone() });
                }
                (None, ..) => {}
            }
        }
        Ok(())
    }

    fn after_what_it_may_name(&mut self, at: usize) {
        let member = &self.members[at];
        for &type_name in member.follows.iter().filter(|_| member.after.keys.is_empty() && member.put.is_some()) {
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

    fn after_its_names_are_free(&mut self, at: usize) {
        let member = &self.members[at];
        for key in &member.after.keys {
            if let Some(&holder) = self.old_holders.get(&(member.endpoint, key)) {
                self.require(self.deletes[holder].or(self.puts[holder]), self.puts[at], Rule::NameReleased);
            }
        }
    }

    fn after_the_deletes_it_awaits(&mut self, at: usize) {
        for block in &self.members[at].awaits {
            let deletes = self.group(block, Gathering::Deletes, |rules, group, used| {
                let is_early = rules.members[used].replacement != Replacement::CreateFirst;
                rules.require(rules.deletes[used].filter(|_| is_early), Some(group), Rule::AwaitedDelete);
            });
            self.prefer(Priority::AwaitedDelete, Some(deletes), self.puts[at], Rule::AwaitedDelete);
        }
    }

    /// An object lets go of another by being deleted or, if it stays, by being updated.
    fn before_what_it_used_goes(&mut self, at: usize) {
        let member = &self.members[at];
        let is_written = matches!(member.put, Some(Operation::Create | Operation::Update));
        let (put, delete) = (self.puts[at].filter(|_| is_written), self.deletes[at]);
        for used in member.before.dependencies.into_iter().flatten() {
            let gone = delete.or(self.deletes_beyond[at]);
            self.precede(gone, used, Towards::DeleteOrBeyond, Priority::DeleteOrder, Rule::UserDeletedFirst);
            self.precede(put, used, Towards::LateDelete, Priority::CreateBeforeDestroy, Rule::DetachedFirst);
            let update = put.filter(|_| delete.is_none());
            self.precede(update, used, Towards::Delete, Priority::Detach, Rule::DetachedFirst);
        }
        let (release, rule, priority, blocked_priority) = match delete {
            Some(_) => (delete, Rule::UserDeletedFirst, Priority::DeleteOrder, Priority::BlockedDelete),
            None => (self.puts[at], Rule::DetachedFirst, Priority::LettingGo, Priority::BlockedDetach),
        };
        for reference in &member.before.references {
            let Some(&used) = self.old_holders.get(&(member.endpoint, &reference.target)) else { continue };
            if reference.hold != Hold::Loose {
                let blocked = Some((at, used, reference));
                let edge = precedence(release, self.deletes[used], rule);
                self.preferences.extend(edge.map(|edge| Preference { priority: blocked_priority, edge, blocked }));
            } else if is_written || delete.is_some() {
                self.prefer(priority, release, self.deletes[used], rule);
            }
        }
    }

    fn before_what_it_used_changes(&mut self, at: usize) {
        let (member, rule) = (&self.members[at], Rule::RemovedBeforeUpdate);
        let priority = match (member.replacement, member.put) {
            (Replacement::CreateFirst | Replacement::Undecided, _) => Priority::Overlap,
            (Replacement::DeleteFirst, Some(_)) => Priority::OldHalf,
            _ => Priority::Shrinking,
        };
        let delete = self.deletes[at].filter(|_| member.delete == Some(Operation::Delete));
        for used in member.before.dependencies.into_iter().flatten() {
            for towards in [Towards::Update, Towards::UpdatesBeyond] {
                // These come first, so that it is the delete in conflict that yields.
                self.precede(self.updates_beyond[at], used, towards, Priority::DeleteOrder, rule);
                self.precede(delete, used, towards, priority, rule);
            }
        }
        for reference in member.before.references.iter().filter(|_| delete.is_some()) {
            let used = self.old_holders.get(&(member.endpoint, &reference.target));
            self.prefer(priority, delete, used.and_then(|&used| self.update_of(used)), rule);
        }
    }

    fn between_its_halves(&mut self, at: usize) {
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

    fn conclude(mut self, can_detach: impl Fn(usize, &UniqueKey) -> bool) -> Result<Order, Refusal> {
        if let Some(cycle) = self.graph.cycle() {
            let subject = |node| &self.graph.node(node).subject;
            return Err(Refusal::Cycle {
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
            let Some((user, target, reference)) = preference.blocked else { continue };
            if self.deletes[user].is_some() || reference.hold == Hold::Parent || !can_detach(user, &reference.target) {
                return Err(Refusal::InUse { user, target, path: reference.path.clone() });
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
        towards: Towards,
        priority: Priority,
        rule: Rule,
    ) {
        if earlier.is_none() {
            return;
        }
        if let Dependency::Group { .. } = dependency {
            // The edge into the group comes first, so that a member in conflict yields alone.
            let group = self.group(dependency, Gathering::Before(towards, priority), |rules, group, used| {
                rules.prefer(priority, Some(group), rules.node_of(used, towards), rule);
            });
            return self.require(earlier, Some(group), rule);
        }
        for used in self.members_of(dependency).to_vec() {
            self.prefer(priority, earlier, self.node_of(used, towards), rule);
        }
    }

    fn node_of(&self, at: usize, towards: Towards) -> Option<NodeId> {
        match towards {
            Towards::Delete => self.deletes[at],
            Towards::LateDelete => {
                self.deletes[at].filter(|_| self.members[at].replacement == Replacement::CreateFirst)
            }
            Towards::DeleteOrBeyond => self.deletes[at].or(self.deletes_beyond[at]),
            Towards::Update => self.update_of(at),
            Towards::UpdatesBeyond => self.updates_beyond[at],
        }
    }

    /// The node of a group for one purpose. On first use, `join` ties each member to it.
    fn group(&mut self, dependency: &'a Dependency, of: Gathering, join: impl Fn(&mut Self, NodeId, usize)) -> NodeId {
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

    fn update_of(&self, at: usize) -> Option<NodeId> {
        self.puts[at].filter(|_| self.members[at].put == Some(Operation::Update))
    }

    fn require(&mut self, earlier: Option<NodeId>, later: Option<NodeId>, rule: Rule) {
        if let Some(edge) = precedence(earlier, later, rule) {
            self.graph.require(edge);
        }
    }

    fn prefer(&mut self, priority: Priority, earlier: Option<NodeId>, later: Option<NodeId>, rule: Rule) {
        let edge = precedence(earlier, later, rule);
        self.preferences.extend(edge.map(|edge| Preference { priority, edge, blocked: None }));
    }
}

/// An edge, where both of its ends exist and differ.
fn precedence(earlier: Option<NodeId>, later: Option<NodeId>, rule: Rule) -> Option<Precedence> {
    Some(Precedence { earlier: earlier?, later: later?, rule }).filter(|edge| edge.earlier != edge.later)
}
