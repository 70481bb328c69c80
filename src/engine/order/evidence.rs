//! The order among objects whose types declare no keys or references, from what their values suggest.
//!
//! Many such types create by overwriting and delete by name, so a delete that follows the create of the same
//! object undoes it. Pairs are linked through shared waiting nodes, which keeps the edges linear.

use std::collections::BTreeMap;

use super::graph::{Node, NodeId};
use super::{Priority, Replacement, Rules};
use crate::engine::{Operation, Rule};
use crate::model::{Dependency, Str};

/// What a changing object's values say about which object it is, and which others it holds on to.
pub(in crate::engine) struct Evidence<'a> {
    /// Without its alias, as two configurations may reach one system.
    pub provider: &'a str,
    pub type_name: &'a str,
    pub keyless: bool,
    /// It has a key, which an input that is not known yet decides.
    pub key_is_unknown: bool,
    pub old_name: Option<Name>,
    pub new_name: Option<Name>,
    /// The texts by which others name it, where it is deleted or renamed.
    pub known_as: Vec<Str>,
    /// The texts that it holds now, and will not hold afterwards.
    pub lets_go_of: Vec<Str>,
}

/// Two objects differ if their names are of one kind and have different values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::engine) struct Name {
    /// The attributes that it is made of.
    pub kind: String,
    pub value: String,
}

impl Name {
    /// The kind that objects of any type can be compared by.
    pub const OWN: &str = "name";
}

/// A step, with the name that its object has on that side of the change.
#[derive(Clone, Copy)]
struct Party<'a> {
    node: NodeId,
    type_name: &'a str,
    name: Option<&'a Name>,
}

/// One provider's steps that end or begin an object, or one of its names.
#[derive(Default)]
struct Parties<'a> {
    keyless_deletes: Vec<Party<'a>>,
    keyless_creates: Vec<Party<'a>>,
    keyless_updates: Vec<Party<'a>>,
    /// Those that `create_before_destroy` holds back, and those among them that nothing replaces.
    late_deletes: Vec<Party<'a>>,
    late_removals: Vec<Party<'a>>,
    keyed_deletes: Vec<Party<'a>>,
    keyed_creates: Vec<Party<'a>>,
    creates_of_unknown_key: Vec<Party<'a>>,
    renamed_from: Vec<Party<'a>>,
    renamed_to: Vec<Party<'a>>,
}

/// The edges to add between two lists of steps.
type Edges = (Priority, Rule);

impl<'a> Rules<'a> {
    pub(super) fn between_what_may_be_the_same(&mut self) {
        let delete_first = (Priority::MayBeSame, Rule::MayBeSame);
        for parties in self.parties().into_values() {
            self.unless_named_apart(&parties.keyless_deletes, &parties.keyless_creates, delete_first);
            // A key says which objects of other types it may be, so an object with one only matches its namesakes.
            let released = [&parties.keyed_deletes[..], &parties.renamed_from].concat();
            let claimed = [&parties.keyless_creates[..], &parties.renamed_to].concat();
            self.where_named_alike(&released, &claimed, delete_first);
            let claimed = [&parties.keyed_creates[..], &parties.renamed_to].concat();
            self.where_named_alike(&parties.keyless_deletes, &claimed, delete_first);
            for (deletes, creates) in by_type(&parties.keyed_deletes, &parties.creates_of_unknown_key) {
                self.unless_named_apart(&deletes, &creates, delete_first);
            }

            let if_harmless = (Priority::Overlap, Rule::MayBeSame);
            for (deletes, updates) in by_type(&parties.keyless_deletes, &parties.keyless_updates) {
                self.unless_named_apart(&deletes, &updates, if_harmless);
            }
            self.where_named_alike(&parties.late_removals, &parties.keyless_creates, if_harmless);
            // The delete can then see whether a new record holds its object.
            let create_first = (Priority::Overlap, Rule::MayTakeOver);
            self.unless_named_apart(&parties.keyless_creates, &parties.late_deletes, create_first);
        }
    }

    /// An update that drops a deleted object's name comes before that delete. A delete that holds a renamed
    /// object's old name comes before that rename.
    pub(super) fn by_the_names_they_hold(&mut self) {
        let (mut detaches, mut renames) = (Meetings::default(), Meetings::default());
        for (at, member) in self.members.iter().enumerate() {
            let Some(evidence) = &member.evidence else { continue };
            let texts = |texts: &'a [Str]| texts.iter().map(move |text| (evidence.provider, text));
            if let Some(delete) = self.deletes[at] {
                detaches.later(texts(&evidence.known_as), delete);
                if !matches!(member.replacement, Replacement::CreateFirst | Replacement::Undecided) {
                    renames.earlier(texts(&evidence.lets_go_of), delete);
                }
            } else if let Some(update) = self.update_of(at) {
                detaches.earlier(texts(&evidence.lets_go_of), update);
                renames.later(texts(&evidence.known_as), update);
            }
        }
        self.meet(detaches, (Priority::LettingGo, Rule::DetachedFirst));
        self.meet(renames, (Priority::OldHalf, Rule::RemovedBeforeUpdate));
    }

    fn parties(&self) -> BTreeMap<&'a str, Parties<'a>> {
        let mut all: BTreeMap<_, Parties> = BTreeMap::new();
        for (at, member) in self.members.iter().enumerate() {
            let Some(evidence) = &member.evidence else { continue };
            let parties = all.entry(evidence.provider).or_default();
            let party =
                |node, name: &'a Option<Name>| Party { node, type_name: evidence.type_name, name: name.as_ref() };
            if let Some(old) = self.deletes[at].map(|node| party(node, &evidence.old_name)) {
                match (member.replacement == Replacement::CreateFirst, evidence.keyless) {
                    (false, true) => parties.keyless_deletes.push(old),
                    (false, false) if member.replacement == Replacement::Undecided => {}
                    (false, false) => parties.keyed_deletes.push(old),
                    (true, true) => {
                        parties.late_deletes.push(old);
                        let is_removed = member.put.is_none() && member.slot.deposed.is_none();
                        parties.late_removals.extend(is_removed.then_some(old));
                    }
                    (true, false) => {}
                }
            }
            let Some(put) = self.puts[at] else { continue };
            let new = party(put, &evidence.new_name);
            match (member.put, evidence.keyless) {
                (Some(Operation::Create), true) => parties.keyless_creates.push(new),
                (Some(Operation::Create), false) => {
                    parties.keyed_creates.push(new);
                    parties.creates_of_unknown_key.extend(evidence.key_is_unknown.then_some(new));
                }
                (Some(Operation::Update), true) => {
                    parties.keyless_updates.push(new);
                    if evidence.old_name != evidence.new_name {
                        parties.renamed_from.push(party(put, &evidence.old_name));
                        parties.renamed_to.push(new);
                    }
                }
                _ => {}
            }
        }
        all
    }

    fn where_named_alike(&mut self, earlier: &[Party<'a>], later: &[Party<'a>], edges: Edges) {
        let mut meetings = Meetings::default();
        earlier.iter().for_each(|party| meetings.earlier(party.name, party.node));
        later.iter().for_each(|party| meetings.later(party.name, party.node));
        self.meet(meetings, edges);
    }

    /// Links every pair but those whose names are of one kind and differ.
    fn unless_named_apart(&mut self, earlier: &[Party<'a>], later: &[Party<'a>], edges: Edges) {
        let (Some(first), false) = (earlier.first(), later.is_empty()) else { return };
        self.where_named_alike(earlier, later, edges);
        let by_kind = |parties: &[Party<'a>]| {
            let mut kinds: BTreeMap<Option<&str>, Vec<NodeId>> = BTreeMap::new();
            parties.iter().for_each(|it| kinds.entry(it.name.map(|name| &*name.kind)).or_default().push(it.node));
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

    fn meet<K>(&mut self, meetings: Meetings<K>, edges: Edges) {
        for (earlier, later) in meetings.0.into_values() {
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
struct Meetings<K>(BTreeMap<K, (Vec<NodeId>, Vec<NodeId>)>);

impl<K> Default for Meetings<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord> Meetings<K> {
    fn earlier(&mut self, keys: impl IntoIterator<Item = K>, node: NodeId) {
        keys.into_iter().for_each(|key| self.0.entry(key).or_default().0.push(node));
    }

    fn later(&mut self, keys: impl IntoIterator<Item = K>, node: NodeId) {
        keys.into_iter().for_each(|key| self.0.entry(key).or_default().1.push(node));
    }
}

fn by_type<'a>(earlier: &[Party<'a>], later: &[Party<'a>]) -> Vec<(Vec<Party<'a>>, Vec<Party<'a>>)> {
    let mut types: BTreeMap<&str, (Vec<_>, Vec<_>)> = BTreeMap::new();
    earlier.iter().for_each(|party| types.entry(party.type_name).or_default().0.push(*party));
    later.iter().for_each(|party| types.entry(party.type_name).or_default().1.push(*party));
    types.into_values().collect()
}
