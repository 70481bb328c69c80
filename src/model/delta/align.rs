//! Matches the items of two sequences, at a cost that stays near linear whatever they hold.
//!
//! Myers' algorithm is quadratic where much differs, so it only ever sees a window of each sequence. An insertion that
//! is longer than the window is found through the items that occur once on each side, as in a patience diff.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

const WINDOW: usize = 200;

/// A range of old items, and the range of new ones that replaces it. One of them may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedRange {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The positions of two equal items.
type Pair = (usize, usize);

/// Where the sequences differ, in order. Everything between those ranges is equal.
pub fn align<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<ChangedRange> {
    let (mut ids, mut counts) = (HashMap::new(), Vec::<[usize; 2]>::new());
    let [old_ids, new_ids] = [(0, old), (1, new)].map(|(side, items)| {
        Vec::from_iter(items.iter().map(|item| {
            let id = *ids.entry(item).or_insert(counts.len());
            counts.resize(ids.len(), [0, 0]);
            counts[id][side] += 1;
            id
        }))
    });
    // An item that only one side has can match nothing, so it is left out of the search.
    let [(old_places, old_ids), (new_places, new_ids)] = [old_ids, new_ids].map(|ids| -> (Vec<usize>, Vec<usize>) {
        ids.into_iter().enumerate().filter(|(_, id)| !counts[*id].contains(&0)).unzip()
    });
    let mut pairs = equal_pairs(&old_ids, &new_ids, &[]);
    if pairs.len() < old_ids.len().min(new_ids.len()) && old_ids.len().max(new_ids.len()) > WINDOW {
        // An anchor that has moved far gives a worse result, so keep whichever result matches more items.
        let anchored = equal_pairs(&old_ids, &new_ids, &anchors(&old_ids, &new_ids, |id| counts[id] == [1, 1]));
        pairs = std::cmp::max_by_key(pairs, anchored, Vec::len);
    }
    let pairs = pairs.into_iter().map(|(old, new)| (old_places[old], new_places[new]));
    between(pairs, (old.len(), new.len())).filter(|it| !it.old.is_empty() || !it.new.is_empty()).collect()
}

/// What lies before each pair, and between the last and `end`.
fn between(pairs: impl Iterator<Item = Pair>, end: Pair) -> impl Iterator<Item = ChangedRange> {
    pairs.chain([end]).scan((0, 0), |start, (old, new)| {
        let from = std::mem::replace(start, (old + 1, new + 1));
        Some(ChangedRange { old: from.0..old, new: from.1..new })
    })
}

fn equal_pairs(old: &[usize], new: &[usize], anchors: &[Pair]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (at, stretch) in between(anchors.iter().copied(), (old.len(), new.len())).enumerate() {
        match_within(stretch, (old, new), &mut pairs);
        pairs.extend(anchors.get(at));
    }
    pairs
}

fn match_within(
    ChangedRange { old: mut left, new: mut right }: ChangedRange,
    (old, new): (&[usize], &[usize]),
    pairs: &mut Vec<Pair>,
) {
    let ends = left.clone().rev().zip(right.clone().rev());
    let common_end = Vec::from_iter(ends.take_while(|&(a, b)| old[a] == new[b]));
    (left.end, right.end) = (left.end - common_end.len(), right.end - common_end.len());
    while !left.is_empty() && !right.is_empty() {
        let window = |range: &Range<usize>| range.start..range.end.min(range.start + WINDOW);
        let is_last = left.len().max(right.len()) <= WINDOW;
        let (mut taken_old, mut taken_new) = (0, 0);
        for operation in capture_diff_slices(Algorithm::Myers, &old[window(&left)], &new[window(&right)]) {
            // Matches near the end of a window are unreliable, so the next window covers that part again.
            if !is_last && taken_old + taken_new >= WINDOW {
                break;
            }
            if let DiffOp::Equal { len, .. } = operation {
                pairs.extend((left.start + taken_old..).zip(right.start + taken_new..).take(len));
            }
            taken_old += operation.old_range().len();
            taken_new += operation.new_range().len();
        }
        (left.start, right.start) = (left.start + taken_old, right.start + taken_new);
    }
    pairs.extend(common_end.into_iter().rev());
}

/// The longest series of unique items that both sides have in the same order.
fn anchors(old: &[usize], new: &[usize], is_unique: impl Fn(usize) -> bool) -> Vec<Pair> {
    let places: HashMap<usize, usize> = new.iter().copied().zip(0..).filter(|(id, _)| is_unique(*id)).collect();
    let pairs: Vec<Pair> = old.iter().enumerate().filter_map(|(at, id)| Some((at, *places.get(id)?))).collect();
    // For each length, the pair that ends a series of that length earliest.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let series = std::iter::successors(ends.last().copied(), |&at| previous[at]);
    Vec::from_iter(series.map(|at| pairs[at])).into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Checks that the stretches turn `old` into `new`, and counts the items in them.
    fn changed(old: &[usize], new: &[usize]) -> usize {
        let (stretches, mut rebuilt, mut kept_from) = (align(old, new), Vec::<usize>::new(), 0);
        for stretch in &stretches {
            rebuilt.extend(&old[kept_from..stretch.old.start]);
            assert_eq!(rebuilt.len(), stretch.new.start);
            rebuilt.extend(&new[stretch.new.clone()]);
            kept_from = stretch.old.end;
        }
        rebuilt.extend(&old[kept_from..]);
        assert_eq!(rebuilt, new);
        stretches.iter().map(|stretch| stretch.old.len() + stretch.new.len()).sum()
    }

    #[test]
    fn a_few_edits_of_a_long_sequence_stay_a_few() {
        let (unique, repetitive) = (Vec::from_iter(0..20_000), Vec::from_iter((0..20_000).map(|at| at * at % 7)));
        for old in [&unique, &repetitive] {
            let mut new = old.clone();
            new.remove(19_000);
            new.insert(9_000, 2);
            new[50] = 4;
            assert!((3..=4).contains(&changed(old, &new)));
        }
        let moved = [&unique[..100], &unique[1100..19_000], &unique[100..1100], &unique[19_000..]].concat();
        assert_eq!(changed(&unique, &moved), 2000);
        assert_eq!(changed(&[&[9], &repetitive[..]].concat(), &[&repetitive[..], &[9]].concat()), 2);
        assert_eq!(changed(&unique, &Vec::from_iter(20_000..40_000)), 40_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]
        #[test]
        fn the_stretches_are_all_that_differs(
            [old, new] in prop::array::uniform2(prop::collection::vec(prop_oneof![0..3_usize, 0..900_usize], 0..600)),
        ) {
            prop_assert_eq!(changed(&old, &new) == 0, old == new);
        }
    }
}
