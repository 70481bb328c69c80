//! The order among objects whose types declare no keys or references, from what their values suggest.
//!
//! Many such types create by overwriting and delete by name, so a delete that follows the create of the same
//! object undoes it. Pairs are linked through shared waiting nodes, which keeps the edges linear.

use std::collections::BTreeMap;

use super::graph::{Node, NodeId};
use super::member::{Name, Replacement};
use super::rules::{Priority, Rules};
use crate::engine::plan::{Operation, Rule};
use crate::model::{Dependency, Str};

/// A step, with the name that its object has on that side of the change.
#[derive(Clone, Copy)]
struct NamedStep<'a> {
    node: NodeId,
    type_name: &'a str,
    name: Option<&'a Name>,
}

/// One provider's steps that end or begin an object, or one of its names.
#[derive(Default)]
struct NamedSteps<'a> {
    keyless_deletes: Vec<NamedStep<'a>>,
    keyless_creates: Vec<NamedStep<'a>>,
    keyless_updates: Vec<NamedStep<'a>>,
    /// The deletes that `create_before_destroy` holds back.
    late_deletes: Vec<NamedStep<'a>>,
    /// The late deletes whose objects nothing replaces.
    late_removals: Vec<NamedStep<'a>>,
    keyed_deletes: Vec<NamedStep<'a>>,
    keyed_creates: Vec<NamedStep<'a>>,
    creates_of_unknown_key: Vec<NamedStep<'a>>,
    renamed_from: Vec<NamedStep<'a>>,
    renamed_to: Vec<NamedStep<'a>>,
}

/// The edges to add between two lists of steps.
type Edges = (Priority, Rule);

impl<'a> Rules<'a> {
    pub(super) fn between_what_may_be_the_same(&mut self) {
        let delete_first = (Priority::MayBeSame, Rule::MayBeSame);
        for steps in self.steps_by_provider().into_values() {
            self.unless_named_apart(&steps.keyless_deletes, &steps.keyless_creates, delete_first);
            // A key says which objects of other types it may be, so it only matches those of the same name.
            let released = [&steps.keyed_deletes[..], &steps.renamed_from].concat();
            let taken = [&steps.keyless_creates[..], &steps.renamed_to].concat();
            self.where_named_alike(&released, &taken, delete_first);
            let taken = [&steps.keyed_creates[..], &steps.renamed_to].concat();
            self.where_named_alike(&steps.keyless_deletes, &taken, delete_first);
            for (deletes, creates) in by_type(&steps.keyed_deletes, &steps.creates_of_unknown_key) {
                self.unless_named_apart(&deletes, &creates, delete_first);
            }

            let if_harmless = (Priority::Overlap, Rule::MayBeSame);
            for (deletes, updates) in by_type(&steps.keyless_deletes, &steps.keyless_updates) {
                self.unless_named_apart(&deletes, &updates, if_harmless);
            }
            self.where_named_alike(&steps.late_removals, &steps.keyless_creates, if_harmless);
            // The delete can then see whether a new record holds its object.
            let create_first = (Priority::Overlap, Rule::MayOverwrite);
            self.unless_named_apart(&steps.keyless_creates, &steps.late_deletes, create_first);
        }
    }

    /// An update that drops a deleted object's name comes before that delete. A delete that holds a renamed
    /// object's old name comes before that rename.
    pub(super) fn by_the_names_they_hold(&mut self) {
        let (mut detaches, mut renames) = (StepsByKey::default(), StepsByKey::default());
        for (at, member) in self.members.iter().enumerate() {
            let Some(hints) = &member.hints else { continue };
            let texts = |texts: &'a [Str]| texts.iter().map(move |text| (hints.provider, text));
            if let Some(delete) = self.deletes[at] {
                detaches.later(texts(&hints.known_as), delete);
                if !matches!(member.replacement, Replacement::CreateFirst | Replacement::Undecided) {
                    renames.earlier(texts(&hints.dropped_texts), delete);
                }
            } else if let Some(update) = self.update_of(at) {
                detaches.earlier(texts(&hints.dropped_texts), update);
                renames.later(texts(&hints.known_as), update);
            }
        }
        self.link_by_key(detaches, (Priority::DroppedReference, Rule::DetachedFirst));
        self.link_by_key(renames, (Priority::OldHalf, Rule::RemovedBeforeUpdate));
    }

    fn steps_by_provider(&self) -> BTreeMap<&'a str, NamedSteps<'a>> {
        let mut all: BTreeMap<_, NamedSteps> = BTreeMap::new();
        for (at, member) in self.members.iter().enumerate() {
            let Some(hints) = &member.hints else { continue };
            let steps = all.entry(hints.provider).or_default();
            let step =
                |node, name: &'a Option<Name>| NamedStep { node, type_name: hints.type_name, name: name.as_ref() };
            if let Some(old) = self.deletes[at].map(|node| step(node, &hints.old_name)) {
                match (member.replacement == Replacement::CreateFirst, hints.keyless) {
                    (false, true) => steps.keyless_deletes.push(old),
                    (false, false) if member.replacement == Replacement::Undecided => {}
                    (false, false) => steps.keyed_deletes.push(old),
                    (true, true) => {
                        steps.late_deletes.push(old);
                        let is_removed = member.put.is_none() && member.slot.deposed.is_none();
                        steps.late_removals.extend(is_removed.then_some(old));
                    }
                    (true, false) => {}
                }
            }
            let Some(put) = self.puts[at] else { continue };
            let new = step(put, &hints.new_name);
            match (member.put, hints.keyless) {
                (Some(Operation::Create), true) => steps.keyless_creates.push(new),
                (Some(Operation::Create), false) => {
                    steps.keyed_creates.push(new);
                    steps.creates_of_unknown_key.extend(hints.key_is_unknown.then_some(new));
                }
                (Some(Operation::Update), true) => {
                    steps.keyless_updates.push(new);
                    if hints.old_name != hints.new_name {
                        steps.renamed_from.push(step(put, &hints.old_name));
                        steps.renamed_to.push(new);
                    }
                }
                _ => {}
            }
        }
        all
    }

    fn where_named_alike(&mut self, earlier: &[NamedStep<'a>], later: &[NamedStep<'a>], edges: Edges) {
        let mut by_key = StepsByKey::default();
        earlier.iter().for_each(|step| by_key.earlier(step.name, step.node));
        later.iter().for_each(|step| by_key.later(step.name, step.node));
        self.link_by_key(by_key, edges);
    }

    /// Links every pair but those whose names are of one kind and differ.
    fn unless_named_apart(&mut self, earlier: &[NamedStep<'a>], later: &[NamedStep<'a>], edges: Edges) {
        let (Some(first), false) = (earlier.first(), later.is_empty()) else { return };
        self.where_named_alike(earlier, later, edges);
        let by_kind = |steps: &[NamedStep<'a>]| {
            let mut kinds: BTreeMap<Option<&str>, Vec<NodeId>> = BTreeMap::new();
            steps.iter().for_each(|it| kinds.entry(it.name.map(|name| &*name.kind)).or_default().push(it.node));
            kinds
        };
        let mut exits = Vec::new();
        for (kind, nodes) in by_kind(later) {
            let exit = self.junction(first.node);
            nodes.into_iter().for_each(|node| self.link(exit, node, edges));
            exits.push((kind, exit));
        }
        for (kind, nodes) in by_kind(earlier) {
            let entrance = self.junction(nodes[0]);
            for &(_, exit) in exits.iter().filter(|(other, _)| kind.is_none() || *other != kind) {
                self.link(entrance, exit, edges);
            }
            nodes.into_iter().for_each(|node| self.link(node, entrance, edges));
        }
    }

    fn link_by_key<K>(&mut self, by_key: StepsByKey<K>, edges: Edges) {
        for (earlier, later) in by_key.0.into_values() {
            let (Some(&first), false) = (earlier.first(), later.is_empty()) else { continue };
            // The edges out of the junction come first, so that an earlier step in conflict yields alone.
            let junction = self.junction(first);
            later.into_iter().for_each(|node| self.link(junction, node, edges));
            earlier.into_iter().for_each(|node| self.link(node, junction, edges));
        }
    }

    /// A waiting node, named after the block of one step that it waits for.
    fn junction(&mut self, example: NodeId) -> NodeId {
        let block = self.graph.node(example).subject.block();
        let subject = Dependency::Group { block, within: Default::default() };
        self.graph.add(Node { subject, operation: Operation::Wait, member: None })
    }

    fn link(&mut self, earlier: NodeId, later: NodeId, (priority, rule): Edges) {
        self.prefer(priority, Some(earlier), Some(later), rule);
    }
}

/// For each key, the steps that come earlier and those that wait for them.
struct StepsByKey<K>(BTreeMap<K, (Vec<NodeId>, Vec<NodeId>)>);

impl<K> Default for StepsByKey<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord> StepsByKey<K> {
    fn earlier(&mut self, keys: impl IntoIterator<Item = K>, node: NodeId) {
        keys.into_iter().for_each(|key| self.0.entry(key).or_default().0.push(node));
    }

    fn later(&mut self, keys: impl IntoIterator<Item = K>, node: NodeId) {
        keys.into_iter().for_each(|key| self.0.entry(key).or_default().1.push(node));
    }
}

fn by_type<'a>(earlier: &[NamedStep<'a>], later: &[NamedStep<'a>]) -> Vec<(Vec<NamedStep<'a>>, Vec<NamedStep<'a>>)> {
    let mut types: BTreeMap<&str, (Vec<_>, Vec<_>)> = BTreeMap::new();
    earlier.iter().for_each(|step| types.entry(step.type_name).or_default().0.push(*step));
    later.iter().for_each(|step| types.entry(step.type_name).or_default().1.push(*step));
    types.into_values().collect()
}
