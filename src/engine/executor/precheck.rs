//! Before the first write, reads again all that the apply will touch.

use std::collections::HashSet;
use std::mem::discriminant;

use super::{Execution, Target, lock};
use crate::engine::refresh::{Query, find_all, read_all, side_effects_of};
use crate::engine::settle::already_exists;
use crate::engine::{Action, Observation, Operation, compare};
use crate::model::{Code, Diagnostic, Diagnostics, Diff, Object, Path, Str, UniqueKey};

/// What the apply last saw of an object.
#[derive(Clone, Default)]
pub(super) struct Sight {
    pub live: Option<Object>,
    /// Nothing held the name that its create will take.
    pub name_is_free: bool,
    /// When this worker began its write, and when it ended its delete, by the apply's clock. Zero if it has not.
    pub written_at: u64,
    pub deleted_at: u64,
    /// Why its steps must not run. This only outlasts the check when an apply is resumed.
    pub problem: Option<Diagnostic>,
}

impl Execution<'_> {
    /// Fills in each target's sight, and reports what is no longer as the plan saw it.
    pub(super) async fn look_again(&self) -> Diagnostics {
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
        let existing = existing.iter().filter_map(|at| Some((self.targets[*at].as_ref()?, written.contains(at))));
        // Once the apply has begun, a kept object may have gone with a replacement. Its own step reads it.
        let kept = (0..self.plan.steps.len()).filter_map(|index| self.kept.get(&index));
        let kept = Vec::from_iter(kept.take(if self.progress.began { 0 } else { usize::MAX }));
        let existing = Vec::from_iter(existing.chain(kept.iter().map(|&target| (target, false))));
        tokio::join!(self.read_again(&existing), self.confirm_absence(&new));
        if !self.progress.began {
            self.confirm_side_effects().await;
        }
        self.targets.iter().flatten().chain(kept).filter_map(|target| lock(&target.sight).problem.clone()).collect()
    }

    /// Each target comes with whether this apply has begun to change it, so that it may differ from the plan.
    async fn read_again(&self, targets: &[(&Target<'_>, bool)]) {
        let (targets, queries): (Vec<_>, Vec<_>) = (targets.iter())
            .filter_map(|&(target, is_begun)| Some(((target, is_begun), target.query(target.change.before.as_ref()?))))
            .unzip();
        let observations = read_all(&queries).await;
        for (((target, is_begun), query), observation) in targets.into_iter().zip(&queries).zip(observations) {
            let problem = match &observation {
                Observation::Unreadable(error) => Some(error.diagnose("Cannot read the object")),
                Observation::Present(live) if !is_begun => {
                    let ignored = self.ignored_paths(target);
                    let changes =
                        compare::drift(&target.schema.block, &query.about.attributes, &live.attributes, &ignored);
                    (!changes.is_empty()).then(|| overtaken(&changes))
                }
                Observation::Absent if target.change.action == Action::Update => Some(vanished()),
                Observation::Present(_) | Observation::Absent => None,
            };
            let mut sight = lock(&target.sight);
            sight.live = observation.into_result().ok().flatten();
            sight.problem = sight.problem.take().or(problem.map(|problem| self.locate(target, problem, None)));
        }
    }

    /// No write may do to another object what the plan did not show.
    async fn confirm_side_effects(&self) {
        let writes = self.targets.iter().flatten().filter_map(|target| {
            let change = target.change;
            let planned = change.after.as_ref().filter(|_| change.action == Action::Update).map(|it| &it.attributes);
            Some((target, change.side_effects.as_ref()?, (&change.before.as_ref()?.attributes, planned)))
        });
        let writes: Vec<_> = writes.collect();
        let queries: Vec<_> = writes.iter().map(|(target, _, write)| target.query(write)).collect();
        for ((target, foreseen, (live, _)), effects) in writes.iter().zip(side_effects_of(&queries).await) {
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
            let mut sight = lock(&target.sight);
            sight.problem = sight.problem.take().or(problem.map(|problem| self.locate(target, problem, None)));
        }
    }

    fn ignored_paths(&self, target: &Target) -> Vec<Path> {
        match &target.change.after {
            Some(desired) if target.change.action == Action::Update => {
                // An earlier worker may have renamed its parent already.
                desired.ignored.iter().cloned().chain(target.followed_renames()).collect()
            }
            _ => lock(&self.state)
                .objects
                .get(&target.change.slot)
                .map(|record| record.ignored.clone())
                .unwrap_or_default(),
        }
    }

    /// Some creates succeed on an object that exists. A name that is not known yet, or that this
    /// apply releases, or that the plan found taken, is looked up by its own step instead.
    async fn confirm_absence(&self, changes: &[usize]) {
        let ours: HashSet<(&Str, UniqueKey)> = (self.targets.iter().flatten())
            .filter_map(|target| Some((target, target.change.before.as_ref()?)))
            .flat_map(|(target, before)| {
                (target.schema.keys)(&before.attributes).into_iter().map(|key| (&target.lane.link.endpoint, key))
            })
            .collect();
        let (targets, queries): (Vec<_>, Vec<_>) = (changes.iter())
            .filter_map(|&at| {
                let target = self.targets[at].as_ref()?;
                let attributes = &target.change.after.as_ref()?.attributes;
                let key = (target.schema.keys)(attributes).into_iter().next()?;
                let later = ours.contains(&(&target.lane.link.endpoint, key))
                    || (target.schema.imports_existing)(attributes)
                    || self.plan.taken.contains(&target.change.slot.address);
                (!later).then(|| (target, target.query(attributes)))
            })
            .unzip();
        for (target, observation) in targets.into_iter().zip(find_all(&queries).await) {
            let problem = match observation {
                Observation::Absent => None,
                Observation::Present(holder) => Some(already_exists(&target.change.slot.address, &holder)),
                Observation::Unreadable(error) => Some(error.diagnose("Cannot check whether the object exists")),
            };
            let mut sight = lock(&target.sight);
            sight.name_is_free = problem.is_none();
            sight.problem = sight.problem.take().or(problem.map(|problem| self.locate(target, problem, None)));
        }
    }
}

impl Target<'_> {
    fn query<'q, T>(&'q self, about: &'q T) -> Query<'q, T> {
        Query { link: &self.lane.link, schema: &self.schema, about }
    }
}

pub(super) fn overtaken(changes: &Diff) -> Diagnostic {
    let detail = format!("Since the plan read it:{}\nIt was left alone. Plan again.", compare::describe(changes));
    Diagnostic::error(Code::Overtaken, "The object has changed since the plan", detail)
}

pub(super) fn vanished() -> Diagnostic {
    Diagnostic::error(Code::Overtaken, "The object has been deleted since the plan", "Plan again.")
}
