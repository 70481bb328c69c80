//! One step: commit the intent, write, check the result, and say what to record.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::intents::changes_nothing;
use super::precheck::Sight;
use super::writes::{Failure, Writer};
use super::{Execution, Target, lock};
use crate::engine::compare::{
    broken_promises, describe, fill_unknowns, loosely_broken_promises, take_paths, take_whole,
};
use crate::engine::propose::propose;
use crate::engine::{Entry, Intent, Operation, Rule, StepIndex, StepOutcome};
use crate::lang::Documents;
use crate::model::{
    Applied, Code, Diagnostic, Diagnostics, Diff, InstanceAddress, ManagedObject, Object, Path, Slot, State, StateEdit,
    Value,
};

/// The entries that close a step, and its outcome. `None` where a stop left it for later.
type Ending = Option<(Vec<Entry>, StepOutcome)>;

impl Execution<'_> {
    pub(super) async fn run_step(&self, index: StepIndex, target: &Target<'_>) -> Ending {
        let operation = self.plan.steps[index].operation;
        if operation == Operation::Read {
            let problems = self.read_data(target).await.unwrap_or_else(|problems| problems);
            let fails = problems.has_errors() && !self.resolver.is_in_check(&target.change.slot.address);
            return Some((Vec::new(), if fails { StepOutcome::Failed(problems) } else { StepOutcome::Done }));
        }
        if operation == Operation::Delete && self.has_stayed(target) {
            return Some((Vec::new(), StepOutcome::Done));
        }
        let failed = |problems| Some((Vec::new(), StepOutcome::Failed(problems)));
        if operation == Operation::Check {
            let problems = self.resolver.conditions(&target.change.slot.address);
            if problems.has_errors() {
                return failed(problems);
            }
            if let Err(problem) = self.read_kept(target).await {
                return failed(problem.into());
            }
        }
        let sight = lock(&target.sight).clone();
        let resumed = self.open_intents.get(&index);
        if let Some(problem) = sight.problem.clone() {
            return failed(problem.into());
        }
        let intent = match resumed {
            Some(intent) => intent.clone(),
            None => match self.decide(index, target, &sight).await {
                Ok(Some(intent)) => Arc::new(intent),
                Ok(None) => return Some((Vec::new(), StepOutcome::Done)),
                Err(problems) => return failed(problems),
            },
        };

        let is_only_forgotten = match self.is_held_elsewhere(target, &intent, &sight).await {
            Ok(is_held) => is_held,
            Err(problem) => return failed(problem.into()),
        };
        let (result, in_doubt) = match self.after_empty_update(target, &intent, &sight) {
            _ if is_only_forgotten => (Ok(None), false),
            Some(object) if resumed.is_none() => (Ok(Some(object)), false),
            _ => self.send(target, &intent, sight.live, resumed.is_some()).await,
        };
        let (mut edits, problems) = match result {
            Ok(Some(restored)) if operation == Operation::Check => {
                let report = self.report_restore(target, intent.operation, &restored);
                let (edits, mut problems) = self.accept(target, &intent, Some(restored));
                problems.push(report);
                (edits, problems)
            }
            Ok(written) => self.accept(target, &intent, written),
            Err(Failure::Stopped) => return None,
            Err(Failure::Refused(problem)) => (Vec::new(), self.locate(target, problem, None).into()),
            Err(Failure::Backend(error)) => {
                let problem = error.diagnose(match operation {
                    Operation::Check => "Cannot put back the object, which a replacement has affected".to_owned(),
                    _ => format!("Cannot {} the object", operation.as_str()),
                });
                let tainted = intent.operation == Operation::Create;
                let edits = error.written.map(|object| self.record(target, &intent, *object, tainted));
                (edits.unwrap_or_default(), self.locate(target, problem, error.path.as_ref()).into())
            }
        };
        let is_settled = !in_doubt || !edits.is_empty();
        let mut state = lock(&self.state);
        // A delete that comes second also comes after the replacements that it triggers.
        let is_late_delete = operation == Operation::Delete && target.change.creates_first;
        if !edits.is_empty() && !is_late_delete {
            edits.extend(self.owed_replacements(&intent.address, &state));
        }
        edits.iter().for_each(|edit| state.edit(edit.clone()));
        let entries = edits.into_iter().map(Entry::Edited).chain(is_settled.then_some(Entry::Settled(intent.id)));
        if problems.has_errors() {
            return Some((entries.collect(), StepOutcome::Failed(problems)));
        }
        lock(&self.warnings).extend(problems);
        Some((entries.collect(), StepOutcome::Done))
    }

    /// Whether the create of this replacement has kept the old object, and so deposed nothing.
    fn has_stayed(&self, Target { change, .. }: &Target) -> bool {
        let deposed = Slot { address: change.slot.address.clone(), deposed: change.deposes };
        change.creates_first && !lock(&self.state).objects.contains_key(&deposed)
    }

    /// The object, if its update has turned out to change nothing.
    fn after_empty_update(&self, target: &Target<'_>, intent: &Intent, sight: &Sight) -> Option<Object> {
        let (Operation::Update, Some(desired), Some(live)) = (intent.operation, &intent.desired, &sight.live) else {
            return None;
        };
        let change = target.change;
        let base = change.before.as_ref().filter(|_| target.schema.block.verbatim).unwrap_or(live);
        let was_open = change.after.as_ref().is_some_and(|planned| planned.arguments.has_unknown());
        let is_empty = was_open && changes_nothing(&target.schema.block, &base.attributes, &desired.attributes);
        is_empty.then(|| target.lane.link.reconciled(&target.schema, live.clone(), &desired.attributes))
    }

    /// Whether the object of a delete belongs to another address by now, so that only its record is dropped.
    async fn is_held_elsewhere(&self, target: &Target<'_>, intent: &Intent, sight: &Sight) -> Result<bool, Diagnostic> {
        let (Operation::Delete, Some(live)) = (intent.operation, &sight.live) else { return Ok(false) };
        let holder = self.holder_of(target, live).await.map_err(|error| {
            self.locate(target, error.diagnose("Cannot tell whether another address holds the object"), None)
        })?;
        let Some(holder) = holder else { return Ok(false) };
        let detail = format!("{holder} holds the same object now, so only the old record is dropped.");
        let warning = Diagnostic::warning(Code::LikelyMove, "The object was not deleted", detail);
        lock(&self.warnings).push(self.locate(target, warning, None));
        Ok(true)
    }

    /// Makes the intent durable, and then the write.
    async fn send(
        &self,
        target: &Target<'_>,
        intent: &Arc<Intent>,
        live: Option<Object>,
        is_resumed: bool,
    ) -> (Result<Option<Object>, Failure>, bool) {
        if !is_resumed {
            self.commits.submit(vec![Entry::StepStarted(intent.step), Entry::Intended(intent.clone())]).await;
        }
        let (mut live, mut seen) = (live, self.as_last_left(intent.step, target));
        if intent.operation == Operation::Update {
            (live, seen) = (live.map(|live| target.after_renames(live)), seen.map(|seen| target.after_renames(seen)));
        }
        let _turn = match self.guards.before(target.change, intent).await {
            Ok(turn) => turn,
            Err(error) => return (Err(error.into()), is_resumed),
        };
        let began_at = self.clock.fetch_add(1, Ordering::Relaxed);
        let result = Writer::new(self, target, intent, is_resumed).write(live, seen.as_ref()).await;
        match intent.operation {
            Operation::Delete => lock(&target.sight).deleted_at = self.clock.fetch_add(1, Ordering::Relaxed),
            _ => lock(&target.sight).written_at = began_at,
        }
        result
    }

    /// Marks the replacements that a write to `address` triggers. Its change shows in no later plan, so the
    /// marks are committed with it.
    fn owed_replacements(&self, address: &InstanceAddress, state: &State) -> Vec<StateEdit> {
        let mark = |owing: &InstanceAddress| {
            let record = state.current(owing).filter(|record| !record.owes_replacement)?;
            let record = ManagedObject { owes_replacement: true, ..ManagedObject::clone(record) };
            Some(StateEdit::Put(Slot::current(owing.clone()), Arc::new(record)))
        };
        self.plan.triggers.get(address).into_iter().flatten().filter_map(mark).collect()
    }

    /// The object as the plan read it or, after a detach or a replacement of what it uses, as that left it.
    fn as_last_left(&self, index: StepIndex, target: &Target) -> Option<Object> {
        if self.plan.steps[index].operation == Operation::Check {
            return lock(&target.sight).live.clone();
        }
        let before = target.change.before.clone()?;
        let detach = self.plan.steps[index].after.iter().find(|edge| edge.rule == Rule::Reattached);
        match detach.and_then(|edge| self.plan.steps[edge.step].detached.as_ref()) {
            Some(detached) => Some(Object { attributes: fill_unknowns(detached, &before.attributes), ..before }),
            None => Some(before),
        }
    }

    pub(super) fn locate(&self, target: &Target, problem: Diagnostic, path: Option<&Path>) -> Diagnostic {
        let slot = &target.change.slot;
        problem.about(slot).at(self.resolver.place_of(&slot.address, path.unwrap_or(&Path::ROOT)))
    }

    async fn read_data(&self, target: &Target<'_>) -> Result<Diagnostics, Diagnostics> {
        let address = &target.change.slot.address;
        let arguments = propose(&target.schema.block, &self.resolver.arguments(address, &target.schema.block)?, None);
        let answer = target.lane.link.read_data(&target.schema, &arguments).await;
        let answer = answer
            .map_err(|error| self.locate(target, error.diagnose("Cannot read the data source"), error.path.as_ref()))?;
        Ok(self.resolver.publish(address, answer))
    }

    /// The state follows what is really there, even where that is not what was planned.
    fn accept(&self, target: &Target, intent: &Intent, written: Option<Object>) -> (Vec<StateEdit>, Diagnostics) {
        let change = target.change;
        let (Some(object), Some(desired)) = (written, &intent.desired) else {
            let deposed = change.deposes.map(|key| Slot { address: intent.address.clone(), deposed: Some(key) });
            let slot = deposed.filter(|slot| lock(&self.state).objects.contains_key(slot));
            return (vec![StateEdit::Remove(slot.unwrap_or_else(|| change.slot.clone()))], Diagnostics::default());
        };
        let actual = take_paths(&target.schema.block, &object.attributes, &desired.attributes, &desired.ignored);
        let departures = target.departures(&desired.attributes, &actual);
        let mut problems = Diagnostics::default();
        if let Some(first) = departures.first() {
            let detail = format!("From what was planned to what is there:{}", describe(&departures));
            let problem = Diagnostic::error(Code::NotConverged, "The system did not keep what was written", detail);
            let problem = self.locate(target, problem, Some(&first.path));
            problems.push(if target.is_planned_loosely() { problem.into_warning() } else { problem });
        }
        if !problems.has_errors() && intent.operation != Operation::Detach {
            problems.extend(self.resolver.publish(&intent.address, object.attributes.clone()));
        }
        (self.record(target, intent, object, false), problems)
    }

    /// The edits that put `object` at its address. An object that it supersedes stays recorded.
    fn record(&self, target: &Target, intent: &Intent, object: Object, tainted: bool) -> Vec<StateEdit> {
        let (Some(desired), link) = (&intent.desired, &target.lane.link) else { return Vec::new() };
        let slot = &target.change.slot;
        if intent.operation == Operation::Detach {
            lock(&target.sight).live = Some(object.clone());
        }
        let stored = lock(&self.state).objects.get(slot).cloned();
        let superseded = target.change.deposes.filter(|_| intent.operation == Operation::Create).zip(stored.clone());
        let depose = superseded.map(|(key, old)| StateEdit::Put(Slot { deposed: Some(key), ..slot.clone() }, old));
        let earlier = stored.as_deref().filter(|_| intent.operation != Operation::Create);
        let Documents { files, root, .. } = self.documents;
        let applied = Applied::new(&target.schema.block, &desired.arguments, files, root);
        if intent.operation == Operation::Create {
            lock(&self.holders).add(&target.schema, slot, &object);
        }
        let record = ManagedObject { tainted, applied, ..desired.record(object, link, earlier) };
        depose.into_iter().chain([StateEdit::Put(slot.clone(), Arc::new(record))]).collect()
    }
}

impl Target<'_> {
    /// `object`, once the renames of its parents that its update follows have taken effect.
    pub(super) fn after_renames(&self, object: Object) -> Object {
        let Some(planned) = &self.change.after else { return object };
        let followed = Vec::from_iter(self.followed_renames());
        Object { attributes: take_whole(&object.attributes, &planned.attributes, &followed), ..object }
    }

    pub(super) fn followed_renames(&self) -> impl Iterator<Item = Path> {
        self.change.diff.iter().map(|change| change.path.clone()).filter(|path| self.schema.block.follows_rename(path))
    }

    fn is_planned_loosely(&self) -> bool {
        self.lane.link.session.plans_loosely(&self.schema)
    }

    pub(super) fn departures(&self, planned: &Value, actual: &Value) -> Diff {
        let compare = if self.is_planned_loosely() { loosely_broken_promises } else { broken_promises };
        compare(&self.schema.block, planned, actual)
    }
}
