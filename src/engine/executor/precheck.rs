//! Before the first write, reads again all that the apply will touch.

use std::collections::HashSet;
use std::mem::discriminant;

use super::active::{ActiveChange, lock};
use super::execution::Execution;
use crate::engine::backend::Observation;
use crate::engine::compare;
use crate::engine::plan::{Action, Operation};
use crate::engine::providers::{find_all, read_all, side_effects_of};
use crate::engine::settle::already_exists;
use crate::model::{Code, Diagnostic, Diagnostics, Diff, Path, Str, UniqueKey};

impl Execution<'_> {
    /// Fills in the status of each change, and reports what is no longer as the plan saw it.
    pub(super) async fn precheck(&self) -> Diagnostics {
        let (mut existing, mut new, mut written) = (HashSet::new(), Vec::new(), HashSet::new());
        for (index, step) in self.plan.steps.iter().enumerate() {
            let Some(at) = step.change else { continue };
            let (has_ended, is_open) =
                (self.progress.ended.contains_key(&index), self.open_intents.contains_key(&index));
            match step.operation {
                Operation::Create if !has_ended && !is_open => new.push(at),
                Operation::Detach | Operation::Update | Operation::Delete if !has_ended => drop(existing.insert(at)),
                _ => {}
            }
            if (has_ended || is_open) && step.operation != Operation::Create {
                written.insert(at);
            }
        }
        let mut existing: Vec<usize> = existing.into_iter().collect();
        existing.sort_unstable();
        let existing = existing.iter().filter_map(|at| Some((self.changes[*at].as_ref()?, written.contains(at))));
        // Once the apply has begun, a kept object may have gone with a replacement. Its own step reads it.
        let kept = (0..self.plan.steps.len()).filter_map(|index| self.kept.get(&index));
        let kept = Vec::from_iter(kept.take(if self.progress.began { 0 } else { usize::MAX }));
        let existing = Vec::from_iter(existing.chain(kept.iter().map(|&active| (active, false))));
        tokio::join!(self.read_again(&existing), self.confirm_absence(&new));
        if !self.progress.began {
            self.confirm_side_effects().await;
        }
        self.changes.iter().flatten().chain(kept).filter_map(|active| lock(&active.status).problem.clone()).collect()
    }

    /// Each change comes with whether this apply has begun to change it, so that it may differ from the plan.
    async fn read_again(&self, changes: &[(&ActiveChange<'_>, bool)]) {
        let (changes, queries): (Vec<_>, Vec<_>) = (changes.iter())
            .filter_map(|&(active, is_begun)| Some(((active, is_begun), active.query(active.change.before.as_ref()?))))
            .unzip();
        let observations = read_all(&queries).await;
        for (((active, is_begun), query), observation) in changes.into_iter().zip(&queries).zip(observations) {
            let problem = match &observation {
                Observation::Unreadable(error) => Some(error.diagnose("Cannot read the object")),
                Observation::Present(live) if !is_begun => {
                    let ignored = self.ignored_paths(active);
                    let changes =
                        compare::drift(&active.schema.block, &query.about.attributes, &live.attributes, &ignored);
                    (!changes.is_empty()).then(|| changed_since_plan(&changes))
                }
                Observation::Absent if active.change.action == Action::Update => Some(deleted_since_plan()),
                Observation::Present(_) | Observation::Absent => None,
            };
            if let Observation::Present(live) = observation {
                lock(&active.status).live = Some(live);
            }
            self.hold_back(active, problem);
        }
    }

    /// No write may do to another object what the plan did not show.
    async fn confirm_side_effects(&self) {
        let writes = self.changes.iter().flatten().filter_map(|active| {
            let change = active.change;
            let planned = match &change.after {
                Some(desired) if change.action == Action::Update => Some(&desired.attributes),
                _ => None,
            };
            Some((active, change.side_effects.as_ref()?, (&change.before.as_ref()?.attributes, planned)))
        });
        let writes: Vec<_> = writes.collect();
        let queries: Vec<_> = writes.iter().map(|(active, _, write)| active.query(write)).collect();
        for ((active, foreseen, (live, _)), effects) in writes.iter().zip(side_effects_of(&queries).await) {
            let foreseen: HashSet<_> = foreseen.iter().map(|it| (&it.key, discriminant(&it.impact))).collect();
            let problem = match effects {
                Err(error) => Some(error.diagnose("Cannot tell what this change does to other objects")),
                Ok(effects) => {
                    effects.iter().find(|it| !foreseen.contains(&(&it.key, discriminant(&it.impact)))).map(|new| {
                        let detail = format!("The {}. Plan again.", live.redact(&new.describe(&new.key)));
                        Diagnostic::error(Code::Overtaken, "The change would do more than the plan showed", detail)
                    })
                }
            };
            self.hold_back(active, problem);
        }
    }

    /// Keeps the first problem that is found with an object.
    fn hold_back(&self, active: &ActiveChange, problem: Option<Diagnostic>) {
        if let Some(problem) = problem {
            lock(&active.status).problem.get_or_insert_with(|| self.locate(active, problem, None));
        }
    }

    fn ignored_paths(&self, active: &ActiveChange) -> Vec<Path> {
        match &active.change.after {
            Some(desired) if active.change.action == Action::Update => {
                // An earlier worker may have renamed its parent already.
                desired.ignored.iter().cloned().chain(active.followed_renames()).collect()
            }
            _ => lock(&self.state)
                .objects
                .get(&active.change.slot)
                .map_or_else(Vec::new, |record| record.ignored.clone()),
        }
    }

    /// Some creates succeed on an object that exists. A name that is not known yet, or that this
    /// apply releases, or that the plan found taken, is looked up by its own step instead.
    async fn confirm_absence(&self, creates: &[usize]) {
        let ours: HashSet<(&Str, UniqueKey)> = (self.changes.iter().flatten())
            .filter_map(|active| Some((active, active.change.before.as_ref()?)))
            .flat_map(|(active, before)| {
                (active.schema.keys)(&before.attributes).into_iter().map(|key| (&active.client.endpoint, key))
            })
            .collect();
        let (changes, queries): (Vec<_>, Vec<_>) = (creates.iter())
            .filter_map(|&at| {
                let active = self.changes[at].as_ref()?;
                let attributes = &active.change.after.as_ref()?.attributes;
                let key = (active.schema.keys)(attributes).into_iter().next()?;
                let later = ours.contains(&(&active.client.endpoint, key))
                    || (active.schema.imports_existing)(attributes)
                    || self.plan.taken.contains(&active.change.slot.address);
                (!later).then(|| (active, active.query(attributes)))
            })
            .unzip();
        for (active, observation) in changes.into_iter().zip(find_all(&queries).await) {
            let problem = match observation {
                Observation::Absent => None,
                Observation::Present(holder) => Some(already_exists(&active.change.slot.address, &holder)),
                Observation::Unreadable(error) => Some(error.diagnose("Cannot check whether the object exists")),
            };
            lock(&active.status).name_is_free = problem.is_none();
            self.hold_back(active, problem);
        }
    }
}

pub(super) fn changed_since_plan(changes: &Diff) -> Diagnostic {
    let detail = format!("Since the plan read it:{}\nIt was left alone. Plan again.", compare::describe(changes));
    Diagnostic::error(Code::Overtaken, "The object has changed since the plan", detail)
}

pub(super) fn deleted_since_plan() -> Diagnostic {
    Diagnostic::error(Code::Overtaken, "The object has been deleted since the plan", "Plan again.")
}
