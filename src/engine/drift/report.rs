//! A drift report, and how two checks make one.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::unmanaged::Unmanaged;
use crate::engine::backend::Edit;
use crate::engine::plan::Finding;
use crate::model::{Diagnostics, Settings, Slot};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DriftReport {
    /// The findings are sorted by address. Objects that are as they were applied have none.
    pub findings: Vec<Finding>,
    /// Who made the changes of a finding, where its system can tell.
    pub edits: BTreeMap<Slot, Vec<Edit>>,
    /// The whole live value of each omitted setting that has changed, which an accept writes into the documents.
    #[serde(default)]
    pub undeclared: BTreeMap<Slot, Settings>,
    /// Objects of the managed types, beside the managed ones, that the workspace does not hold.
    pub unmanaged: Vec<Unmanaged>,
    /// An error for each cause of an unreadable object, and a warning for each type that cannot be listed.
    pub diagnostics: Diagnostics,
    #[serde(default)]
    pub read: ReadTimes,
}

/// When the checks began that have read a report's objects.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReadTimes {
    all: Option<DateTime<Utc>>,
    /// The objects that were read again since.
    later: BTreeMap<Slot, DateTime<Utc>>,
}

impl ReadTimes {
    /// For a check of `only` these objects, or of all.
    pub fn new(began: DateTime<Utc>, only: Option<&BTreeSet<Slot>>) -> Self {
        let later = only.into_iter().flatten().map(|slot| (slot.clone(), began)).collect();
        Self { all: only.is_none().then_some(began), later }
    }

    /// Forgets the times that no running check can be older than. `oldest` is the start of the first of those checks.
    pub fn forget_before(&mut self, oldest: Option<DateTime<Utc>>) {
        self.later.retain(|_, began| oldest.is_some_and(|oldest| *began > oldest));
    }

    fn of(&self, slot: &Slot) -> Option<DateTime<Utc>> {
        self.later.get(slot).copied().max(self.all)
    }
}

impl DriftReport {
    /// Takes each object from the report whose check began later. Checks overlap, and one may read just a few objects.
    pub fn merged_with(self, known: Self) -> Self {
        let is_newer = |slot: &Slot| self.read.of(slot) > known.read.of(slot);
        let new = self.findings.iter().filter(|finding| is_newer(&finding.slot));
        let old = known.findings.iter().filter(|finding| !is_newer(&finding.slot));
        let mut merged = Self { findings: new.chain(old).cloned().collect(), ..Self::default() };
        merged.findings.sort_by(|a, b| a.slot.cmp(&b.slot));
        let known_findings = BTreeMap::from_iter(known.findings.iter().map(|finding| (&finding.slot, finding)));
        for finding @ Finding { slot, .. } in &merged.findings {
            // An event names its author once, and the next check has nobody to name.
            let earlier = known.edits.get(slot).filter(|_| known_findings.get(slot) == Some(&finding));
            let source = if is_newer(slot) { &self } else { &known };
            merged.edits.extend(earlier.or(source.edits.get(slot)).map(|edits| (slot.clone(), edits.clone())));
            let settings = source.undeclared.get(slot).or(known.undeclared.get(slot));
            merged.undeclared.extend(settings.map(|settings| (slot.clone(), settings.clone())));
        }
        let slots = self.read.later.keys().chain(known.read.later.keys());
        let later = slots.filter_map(|slot| Some((slot.clone(), self.read.of(slot).max(known.read.of(slot))?)));
        merged.read = ReadTimes { all: self.read.all.max(known.read.all), later: later.collect() };
        let errors = self.diagnostics.iter().filter(|problem| self.read.all.is_none() && problem.is_error());
        let errors = Vec::from_iter(errors.cloned());
        let whole = if self.read.all > known.read.all { self } else { known };
        // Checks that keep failing must not pile up their errors.
        let kept = whole.diagnostics.iter().filter(|problem| errors.is_empty() || !problem.is_error()).cloned();
        merged.diagnostics = kept.chain(errors.iter().cloned()).collect();
        merged.unmanaged = whole.unmanaged;
        merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::plan::Drift;

    /// A check that began at this second. Each letter is an object, and `only` is empty for a check of all.
    fn check(second: i64, only: &str, missing: &str) -> DriftReport {
        let slots = |names: &str| {
            BTreeSet::from_iter(names.chars().map(|name| Slot::current(format!("t.{name}").parse().unwrap())))
        };
        let only = Some(slots(only)).filter(|only| !only.is_empty());
        DriftReport {
            findings: slots(missing).into_iter().map(|slot| Finding { slot, drift: Drift::Missing }).collect(),
            read: ReadTimes::new(DateTime::from_timestamp(second, 0).unwrap(), only.as_ref()),
            ..DriftReport::default()
        }
    }

    #[test]
    fn the_later_read_counts_in_whichever_order_the_checks_end() {
        let checks = [check(1, "", "ab"), check(2, "ac", "c"), check(3, "", "bcd"), check(4, "be", "e")];
        for order in [[0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2], [2, 0, 3, 1]] {
            let merged = order.iter().fold(DriftReport::default(), |known, at| checks[*at].clone().merged_with(known));
            let found = Vec::from_iter(merged.findings.iter().map(|finding| finding.slot.to_string()));
            assert_eq!(found, ["t.c", "t.d", "t.e"], "{order:?}");
        }
    }
}
