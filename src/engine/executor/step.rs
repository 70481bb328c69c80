//! One step: commit the intent, write, check the result, and say what to record.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::active::{ActiveChange, ObjectStatus, lock};
use super::execution::Execution;
use super::writes::{Failure, WriteOutcome, Writer};
use crate::engine::compare::{diff, fill_unknowns};
use crate::engine::instance::Instance;
use crate::engine::journal::{Entry, Intent, StepOutcome};
use crate::engine::plan::{Operation, Rule, StepIndex};
use crate::model::{Code, Dependency, Diagnostic, Diagnostics, Object, Slot};

pub(super) enum StepEnd {
    /// `entries` are committed together with the outcome.
    Ended { entries: Vec<Entry>, outcome: StepOutcome },
    /// The apply is stopping, and leaves the step for later.
    Stopped,
}

impl StepEnd {
    const DONE: Self = Self::Ended { entries: Vec::new(), outcome: StepOutcome::Done };

    pub fn failed(problems: impl Into<Diagnostics>) -> Self {
        Self::Ended { entries: Vec::new(), outcome: StepOutcome::Failed(problems.into()) }
    }
}

impl Execution<'_> {
    pub(super) async fn run_step(&self, index: StepIndex, active: &ActiveChange<'_>) -> StepEnd {
        match self.plan.steps[index].operation {
            Operation::Read => match self.read_data(active).await {
                Err(problems) if !self.evaluator.is_in_check(&active.change.slot.address) => StepEnd::failed(problems),
                _ => StepEnd::DONE,
            },
            Operation::Delete if self.has_stayed(active) => StepEnd::DONE,
            _ => self.run_write(index, active).await.unwrap_or_else(StepEnd::failed),
        }
    }

    /// Fails where it does not get as far as the write.
    async fn run_write(&self, index: StepIndex, active: &ActiveChange<'_>) -> Result<StepEnd, Diagnostics> {
        let operation = self.plan.steps[index].operation;
        if operation == Operation::Create
            && let Some(doubt) = self.plan.in_doubt.get(&active.change.slot.address)
        {
            return Err(doubt.clone().into());
        }
        if operation != Operation::Delete {
            self.open_ephemeral_inputs(active).await?;
        }
        if operation == Operation::Check {
            self.evaluator.conditions(&active.change.slot.address).or_ok(())?;
            self.read_kept(active).await?;
        }
        let status = lock(&active.status).clone();
        if let Some(problem) = status.problem {
            return Err(problem.into());
        }
        let resumed = self.open_intents.get(&index);
        let intent = match resumed {
            Some(intent) => {
                let desired =
                    intent.desired.as_ref().map(|it| self.with_ephemeral_arguments(active, it)).transpose()?;
                Arc::new(Intent { desired, ..Intent::clone(intent) })
            }
            None => match self.decide(index, active, &status).await? {
                Some(intent) => Arc::new(intent),
                None => return Ok(StepEnd::DONE),
            },
        };
        let mut outcome = if self.is_held_elsewhere(active, &intent, &status).await? {
            WriteOutcome { result: Ok(None), in_doubt: false }
        } else if resumed.is_none()
            && let Some(object) = self.after_empty_update(active, &intent, &status)
        {
            WriteOutcome { result: Ok(Some(object)), in_doubt: false }
        } else {
            if intent.operation == Operation::Delete && resumed.is_none() && status.live.is_some() {
                self.run_destruction_commands(index, active).await?;
            }
            self.send(active, &intent, status.live, resumed.is_some()).await
        };
        if let Ok(Some(made)) = &outcome.result
            && intent.has_commands
            && let Err(problems) = self.run_creation_commands(active, &intent, made).await
        {
            outcome.result = Err(Failure::Provisioner(Box::new(made.clone()), problems));
        }
        Ok(self.end_write(operation, active, &intent, outcome))
    }

    /// Puts what came of a write in the state. `operation` is the step's, which may differ from the intent's.
    fn end_write(
        &self,
        operation: Operation,
        active: &ActiveChange,
        intent: &Intent,
        outcome: WriteOutcome,
    ) -> StepEnd {
        let (mut edits, problems) = match outcome.result {
            Ok(Some(restored)) if operation == Operation::Check => {
                let report = self.report_restore(active, intent.operation, &restored);
                let (edits, mut problems) = self.accept(active, intent, Some(restored));
                problems.push(report);
                (edits, problems)
            }
            Ok(written) => self.accept(active, intent, written),
            Err(Failure::Stopped) => return StepEnd::Stopped,
            Err(Failure::Refused(problem)) => (Vec::new(), self.locate(active, problem, None).into()),
            Err(Failure::Provisioner(made, problems)) => (self.record(active, intent, *made, true), problems),
            Err(Failure::Backend(error)) => {
                let problem = error.diagnose(match operation {
                    Operation::Check => "Cannot put back the object, which a replacement has affected".to_owned(),
                    _ => format!("Cannot {} the object", operation.as_str()),
                });
                let tainted = intent.operation == Operation::Create;
                let edits = error.written.map_or_else(Vec::new, |object| self.record(active, intent, *object, tainted));
                (edits, self.locate(active, problem, error.path.as_ref()).into())
            }
        };
        let is_settled = !outcome.in_doubt || !edits.is_empty();
        let mut state = lock(&self.state);
        // A delete that comes second also comes after the replacements that it triggers.
        let is_late_delete = operation == Operation::Delete && active.change.creates_first;
        if !edits.is_empty() && !is_late_delete {
            edits.extend(self.owed_replacements(&intent.address, &state));
        }
        edits.iter().for_each(|edit| state.edit(edit.clone()));
        let entries =
            edits.into_iter().map(Entry::Edited).chain(is_settled.then_some(Entry::Settled(intent.id))).collect();
        if problems.has_errors() {
            return StepEnd::Ended { entries, outcome: StepOutcome::Failed(problems) };
        }
        lock(&self.warnings).extend(problems);
        StepEnd::Ended { entries, outcome: StepOutcome::Done }
    }

    /// Whether the create of this replacement has kept the old object, and so deposed nothing.
    fn has_stayed(&self, ActiveChange { change, .. }: &ActiveChange) -> bool {
        let deposed = Slot { address: change.slot.address.clone(), deposed: change.deposes };
        change.creates_first && !lock(&self.state).objects.contains_key(&deposed)
    }

    /// The object, if its update has turned out to change nothing.
    fn after_empty_update(&self, active: &ActiveChange<'_>, intent: &Intent, status: &ObjectStatus) -> Option<Object> {
        let (Operation::Update, Some(desired), Some(live)) = (intent.operation, &intent.desired, &status.live) else {
            return None;
        };
        let had_unknown_inputs = active.change.after.as_ref().is_some_and(|planned| planned.arguments.has_unknown());
        let is_empty = had_unknown_inputs
            && !desired.attributes.has_unknown()
            && diff(Some(&active.schema.block), &active.planning_base(live).attributes, &desired.attributes).is_empty();
        is_empty.then(|| active.client.mask_object(&active.schema, live.clone(), &desired.attributes))
    }

    /// Whether the object of a delete belongs to another address by now, so that only its record is dropped.
    async fn is_held_elsewhere(
        &self,
        active: &ActiveChange<'_>,
        intent: &Intent,
        status: &ObjectStatus,
    ) -> Result<bool, Diagnostic> {
        let (Operation::Delete, Some(live)) = (intent.operation, &status.live) else { return Ok(false) };
        let owner = self.owners.owner_of(active, live, &self.state).await.map_err(|error| {
            self.locate(active, error.diagnose("Cannot tell whether another address holds the object"), None)
        })?;
        let Some(owner) = owner else { return Ok(false) };
        let detail = format!("{owner} holds the same object now, so only the old record is dropped.");
        let warning = Diagnostic::warning(Code::LikelyMove, "The object was not deleted", detail);
        lock(&self.warnings).push(self.locate(active, warning, None));
        Ok(true)
    }

    /// Makes the intent durable, and then the write.
    async fn send(
        &self,
        active: &ActiveChange<'_>,
        intent: &Arc<Intent>,
        live: Option<Object>,
        is_resumed: bool,
    ) -> WriteOutcome {
        if !is_resumed {
            self.commits.submit(vec![Entry::StepStarted(intent.step), Entry::Intended(intent.clone())]).await;
        }
        let (mut live, mut seen) = (live, self.as_last_left(intent.step, active));
        if intent.operation == Operation::Update {
            (live, seen) = (live.map(|live| active.after_renames(live)), seen.map(|seen| active.after_renames(seen)));
        }
        let _turn = match self.guards.before(active.change, intent).await {
            Ok(turn) => turn,
            Err(error) => return WriteOutcome { result: Err(error.into()), in_doubt: is_resumed },
        };
        let began_at = self.clock.fetch_add(1, Ordering::Relaxed);
        let _in_flight = self.commits.in_flight().await;
        let result = Writer::new(self, active, intent, is_resumed).write(live, seen.as_ref()).await;
        if let Some(made) = result.object()
            && intent.operation == Operation::Create
        {
            self.commits.note_made(Intent { made: Some(made.clone()), ..Intent::clone(intent) });
        }
        match intent.operation {
            Operation::Delete => lock(&active.status).deleted_at = self.clock.fetch_add(1, Ordering::Relaxed),
            _ => lock(&active.status).written_at = began_at,
        }
        result
    }

    /// The object as the plan read it or, after a detach or a replacement of what it uses, as that left it.
    fn as_last_left(&self, index: StepIndex, active: &ActiveChange) -> Option<Object> {
        if self.plan.steps[index].operation == Operation::Check {
            return lock(&active.status).live.clone();
        }
        let before = active.change.before.clone()?;
        let detach = self.plan.steps[index].after.iter().find(|edge| edge.rule == Rule::Reattached);
        match detach.and_then(|edge| self.plan.steps[edge.step].detached.as_ref()) {
            Some(detached) => Some(Object { attributes: fill_unknowns(detached, &before.attributes), ..before }),
            None => Some(before),
        }
    }

    async fn open_ephemeral_inputs(&self, active: &ActiveChange<'_>) -> Result<(), Diagnostics> {
        let used = active.change.after.iter().flat_map(|desired| &desired.dependencies);
        self.opener.open(used.map(Dependency::block)).await
    }

    async fn read_data(&self, active: &ActiveChange<'_>) -> Result<(), Diagnostics> {
        self.open_ephemeral_inputs(active).await?;
        let address = &active.change.slot.address;
        let instance = Instance {
            client: &active.client,
            schema: &active.schema,
            written: &self.evaluator.arguments(address, &active.schema.block)?,
            ignore_changes: &[],
            tracked: None,
            was_applied: false,
            place_of: &|path| self.evaluator.place_of(address, path),
        };
        let attributes = instance.read(address).await.map_err(|problem| self.locate(active, problem, None))?;
        self.evaluator.publish(address, attributes).or_ok(())
    }
}
