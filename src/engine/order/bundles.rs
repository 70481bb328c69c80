//! Keeps a plan's edges few where many steps wait for the same many steps, as after a module's `depends_on`.
//!
//! Each step's edges are sorted with the most awaited first, and put into a trie. A long prefix that several steps
//! share becomes a *bundle*: a wait step that takes over those edges. What waits for what stays exactly as it was.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::engine::plan::{Bundle, Edge, Operation, Rule, Step, StepGroup, StepIndex};
use crate::model::{Dependency, ModuleInstance};

/// So few edges read better one by one.
const MAX_LOOSE_EDGES: usize = 8;
const MIN_FOLLOWERS: usize = 3;

/// A node of the trie.
#[derive(Default)]
struct Prefix {
    /// How many steps have edges that start so.
    followers: usize,
    bundle: Option<StepIndex>,
}

/// A step's edges of one rule, each with the prefix that it ends.
type Trail = Vec<(Edge, usize)>;

pub(in crate::engine) fn bundled(steps: Vec<Step>) -> Vec<Step> {
    if steps.iter().all(|step| step.after.len() <= MAX_LOOSE_EDGES) {
        return steps;
    }
    let (mut prefixes, trails) = trie_of(&steps);
    let (mut ordered, mut positions) = (Vec::<Step>::new(), Vec::<StepIndex>::new());
    for (step, trails) in steps.into_iter().zip(trails) {
        let mut after = Vec::new();
        for trail in trails {
            let mut loose = Vec::new();
            for (at, &(edge, prefix)) in trail.iter().enumerate() {
                loose.push(Edge { step: positions[edge.step], ..edge });
                let count = prefixes[prefix].followers;
                let all_go_on = trail.get(at + 1).is_some_and(|&(_, next)| prefixes[next].followers == count);
                if all_go_on || count < MIN_FOLLOWERS || loose.len() <= MAX_LOOSE_EDGES {
                    continue;
                }
                let bundle = *prefixes[prefix].bundle.get_or_insert_with(|| {
                    let members =
                        StepGroup { first: ordered[positions[trail[0].0.step]].subject.clone(), count: at + 1 };
                    let followers = StepGroup { first: step.subject.clone(), count };
                    ordered.push(waiting_for(loose.clone(), Bundle { members, followers }));
                    ordered.len() - 1
                });
                loose = vec![Edge { step: bundle, ..edge }];
            }
            after.append(&mut loose);
        }
        after.sort_by_key(|edge| edge.step);
        positions.push(ordered.len());
        ordered.push(Step { after, ..step });
    }
    ordered
}

/// The prefixes, and each step's ways through them.
fn trie_of(steps: &[Step]) -> (Vec<Prefix>, Vec<Vec<Trail>>) {
    let mut demand: HashMap<(StepIndex, Rule), usize> = HashMap::new();
    for edge in steps.iter().flat_map(|step| &step.after) {
        *demand.entry((edge.step, edge.rule)).or_default() += 1;
    }
    let (mut prefixes, mut children) = (Vec::<Prefix>::new(), HashMap::new());
    let mut insert = |edges: &[Edge]| -> Trail {
        let mut parent = None;
        let descend = |&edge: &Edge| {
            let prefix = *children.entry((parent, edge.step, edge.rule)).or_insert(prefixes.len());
            prefixes.resize_with(children.len(), Prefix::default);
            prefixes[prefix].followers += 1;
            parent = Some(prefix);
            (edge, prefix)
        };
        edges.iter().map(descend).collect()
    };
    let trails = steps.iter().map(|step| {
        let mut edges = step.after.clone();
        edges.sort_by_cached_key(|edge| (edge.rule, Reverse(demand[&(edge.step, edge.rule)]), edge.step));
        edges.chunk_by(|one, other| one.rule == other.rule).map(&mut insert).collect()
    });
    let trails = trails.collect();
    (prefixes, trails)
}

fn waiting_for(mut after: Vec<Edge>, bundle: Bundle) -> Step {
    after.sort_by_key(|edge| edge.step);
    // A wait step on an instance would count as that instance's own.
    let subject = Dependency::Group { block: bundle.members.first.block(), within: ModuleInstance::default() };
    Step {
        subject,
        operation: Operation::Wait,
        change: None,
        after,
        detached: None,
        kept: None,
        bundle: Some(Box::new(bundle)),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    /// Each step's `change` is its position, by which it is known again.
    fn steps(count: usize, rule: impl Fn(usize, usize) -> Option<Rule>) -> Vec<Step> {
        let step = |later| Step {
            subject: Dependency::Instance(format!("a.b[{later}]").parse().unwrap()),
            operation: Operation::Create,
            change: Some(later),
            after: (0..later).filter_map(|step| Some(Edge { step, rule: rule(step, later)? })).collect(),
            detached: None,
            bundle: None,
            kept: None,
        };
        (0..count).map(step).collect()
    }

    fn awaited(steps: &[Step], at: StepIndex) -> BTreeSet<(usize, Rule)> {
        let through = |edge: &Edge| {
            assert!(edge.step < at);
            steps[edge.step].change.map_or_else(|| awaited(steps, edge.step), |own| [(own, edge.rule)].into())
        };
        steps[at].after.iter().flat_map(through).collect()
    }

    /// Checks that bundling keeps the order, and gives the number of edges that are left.
    fn edges_left(plain: &[Step]) -> usize {
        let steps = bundled(plain.to_vec());
        assert!(steps.iter().filter_map(|step| step.change).eq(0..plain.len()));
        for (at, step) in steps.iter().enumerate() {
            match (&step.bundle, step.change) {
                (Some(bundle), _) => assert_eq!(awaited(&steps, at).len(), bundle.members.count),
                (None, own) => assert_eq!(awaited(&steps, at), awaited(plain, own.unwrap())),
            }
        }
        steps.iter().map(|step| step.after.len()).sum()
    }

    #[test]
    fn edges_grow_with_the_steps_and_not_with_their_square() {
        let uses = |waits: fn(usize, usize) -> bool| steps(400, |a, b| waits(a, b).then_some(Rule::Uses));
        assert_eq!(edges_left(&uses(|earlier, later| earlier < 200 && later >= 200)), 400);
        for (shape, plain) in [
            ("two chains", uses(|earlier, later| (earlier < 200 && later >= 200) || earlier + 1 == later)),
            ("each after all before", uses(|_, _| true)),
            ("a chain of modules", uses(|earlier, later| earlier / 20 < later / 20)),
            ("overlapping modules", uses(|earlier, later| earlier < 200 && later >= 200 && earlier % 3 != later % 3)),
        ] {
            assert!(edges_left(&plain) < 7 * plain.len(), "{shape}");
        }
    }

    proptest! {
        #[test]
        fn what_waits_for_what_stays(kinds in prop::collection::vec(0..4_usize, 60), table: [u8; 16], odd: (u8, u8)) {
            let rules = [None, Some(Rule::Uses), Some(Rule::Uses), Some(Rule::UserDeletedFirst)];
            let is_odd = |earlier, later| (earlier * usize::from(odd.0) + later * usize::from(odd.1)) % 31 == 1;
            let plain = steps(kinds.len(), |earlier, later| {
                let entry = usize::from(table[kinds[earlier] * 4 + kinds[later]]) + usize::from(is_odd(earlier, later));
                rules[entry % 4]
            });
            prop_assert!(edges_left(&plain) <= plain.iter().map(|step| step.after.len()).sum());
        }
    }
}
