//! One step: resolve its inputs, commit the intent, write, check the result, and say what to record.

use std::sync::Arc;

use uuid::Uuid;

use super::precheck::{Sight, vanished};
use super::writes::{Failure, Writer};
use super::{Execution, Target, lock};
use crate::engine::compare::{broken_promises, describe, diff, fill_unknowns, loosely_broken_promises, take_paths};
use crate::engine::propose::{forget_volatile, propose};
use crate::engine::settle::already_exists;
use crate::engine::{Desired, Entry, Intent, IntentId, Operation, PlanRequest, Rule, StepIndex, StepOutcome};
use crate::model::{Code, Diagnostic, Diagnostics, Diff, ManagedObject, Object, Path, Slot, StateEdit, Value};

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
        let sight = lock(&target.sight).clone();
        let resumed = self.open_intents.get(&index);
        let intent = match (sight.problem.clone(), resumed) {
            (Some(problem), _) => Err(problem.into()),
            (None, Some(intent)) => Ok(intent.clone()),
            (None, None) => self.intend(index, target, &sight).await,
        };
        let intent = match intent {
            Ok(intent) => intent,
            Err(problems) => return Some((Vec::new(), StepOutcome::Failed(problems))),
        };

        let writer = Writer::new(self, target, &intent, resumed.is_some());
        let (result, in_doubt) = writer.write(sight.live, self.as_last_left(index, target).as_ref()).await;
        let (edits, problems) = match result {
            Ok(written) => self.accept(target, &intent, written),
            Err(Failure::Stopped) => return None,
            Err(Failure::Refused(problem)) => (Vec::new(), self.locate(target, problem, None).into()),
            Err(Failure::Backend(error)) => {
                let problem = error.diagnose(format!("Cannot {} the object", operation.as_str()));
                let tainted = operation == Operation::Create;
                let edits = error.written.map(|object| self.record(target, &intent, *object, tainted));
                (edits.unwrap_or_default(), self.locate(target, problem, error.path.as_ref()).into())
            }
        };
        let is_settled = !in_doubt || !edits.is_empty();
        let mut state = lock(&self.state);
        edits.iter().for_each(|edit| state.edit(edit.clone()));
        let entries = edits.into_iter().map(Entry::Edited).chain(is_settled.then_some(Entry::Settled(intent.id)));
        if problems.has_errors() {
            return Some((entries.collect(), StepOutcome::Failed(problems)));
        }
        lock(&self.warnings).extend(problems);
        Some((entries.collect(), StepOutcome::Done))
    }

    /// The object as the plan read it or, after a detach, as that left it.
    fn as_last_left(&self, index: StepIndex, target: &Target) -> Option<Object> {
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

    /// Decides exactly what to send, and makes that durable.
    async fn intend(&self, index: StepIndex, target: &Target<'_>, sight: &Sight) -> Result<Arc<Intent>, Diagnostics> {
        let (step, change) = (&self.plan.steps[index], target.change);
        let desired = match (step.operation, &change.after, &step.detached) {
            (Operation::Delete, ..) | (_, None, _) => None,
            (Operation::Create, Some(planned), _) => {
                let desired = self.resolve(target, planned, None).await?;
                if !sight.name_is_free {
                    self.confirm_free(target, &desired.attributes).await?;
                }
                Some(desired)
            }
            (_, Some(planned), Some(detached)) => {
                // It still depends on what it did until the update that follows.
                let stored = lock(&self.state).objects.get(&change.slot).map(|record| record.dependencies.clone());
                let (arguments, attributes) = (detached.clone(), detached.clone());
                Some(Desired { arguments, attributes, dependencies: stored.unwrap_or_default(), ..planned.clone() })
            }
            (_, Some(planned), None) => {
                let live = sight.live.as_ref().ok_or_else(|| self.locate(target, vanished(), None))?;
                let seen = change.before.as_ref().filter(|_| target.schema.block.verbatim);
                Some(self.resolve(target, planned, seen.or(Some(live))).await?)
            }
        };
        let intent = Arc::new(Intent {
            id: IntentId(Uuid::now_v7()),
            step: index,
            address: change.slot.address.clone(),
            operation: step.operation,
            provider: change.provider.clone(),
            desired,
            job: None,
        });
        self.commits.submit(vec![Entry::StepStarted(index), Entry::Intended(intent.clone())]).await;
        Ok(intent)
    }

    /// `planned` with its unknown inputs filled in. What the plan showed as known may not change.
    async fn resolve(
        &self,
        target: &Target<'_>,
        planned: &Desired,
        live: Option<&Object>,
    ) -> Result<Desired, Diagnostics> {
        let schema = &target.schema.block;
        let written = self.resolver.arguments(&target.change.slot.address, schema)?;
        if !planned.arguments.has_unknown() {
            return Ok(planned.clone());
        }
        let arguments = match target.change.before.as_ref().filter(|_| live.is_some()) {
            Some(before) => {
                let ignored = self.resolver.ignore_changes(&target.change.slot.address);
                take_paths(schema, &written, &before.attributes, ignored)
            }
            None => written.clone(),
        };
        let refuse = |summary: &str, detail: String| {
            self.locate(target, Diagnostic::error(Code::NotConverged, summary, detail), None)
        };
        if arguments.has_unknown() {
            return Err(refuse(
                "An input is still unknown",
                "It reads an object that this apply does not make.".into(),
            )
            .into());
        }
        let stored = lock(&self.state).objects.get(&target.change.slot).cloned();
        let tracked = live.or(target.change.before.as_ref()).or(stored.as_ref().map(|record| &record.object));
        let place_of = &|path: &Path| self.resolver.place_of(&target.change.slot.address, path);
        let request =
            PlanRequest { schema: &target.schema, live, tracked, arguments: &arguments, written: &written, place_of };
        let proposal = target.lane.link.propose(request).await;
        let proposal = proposal
            .map_err(|error| self.locate(target, error.diagnose("Cannot plan the object"), error.path.as_ref()))?;
        proposal
            .diagnostics
            .into_iter()
            .map(|problem| self.locate(target, problem, None))
            .collect::<Diagnostics>()
            .or_ok(())?;

        let changed = target.departures(&planned.attributes, &proposal.attributes);
        if !changed.is_empty() {
            let detail = format!("With its inputs known it would be:{}\nPlan again.", describe(&changed));
            return Err(refuse("A value that the plan showed has changed", detail).into());
        }
        let mut attributes = proposal.attributes.as_sensitive_as(&planned.attributes);
        if let Some(live) = live {
            let forces = |path: &Path| proposal.replaces.iter().any(|forcing| path.is_within(forcing));
            let changes = diff(Some(schema), &live.attributes, &attributes);
            if let Some(change) = changes.iter().find(|change| change.forces_replacement || forces(&change.path)) {
                let detail = format!("{} cannot be changed in place. Plan again.", change.path);
                return Err(refuse("The update has turned into a replacement", detail).into());
            }
            attributes = forget_volatile(schema, &attributes);
        }
        Ok(Desired { arguments, attributes, private: proposal.private, ..planned.clone() })
    }

    async fn confirm_free(&self, target: &Target<'_>, attributes: &Value) -> Result<(), Diagnostic> {
        if (target.schema.keys)(attributes).is_empty() {
            return Ok(());
        }
        let problem = match target.lane.link.find_one(&target.schema, attributes).await {
            Ok(None) => return Ok(()),
            Ok(Some(holder)) => already_exists(&target.change.slot.address, &holder),
            Err(error) => error.diagnose("Cannot check whether the object exists"),
        };
        Err(self.locate(target, problem, None))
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
        let superseded = target.change.deposes.zip(stored.clone());
        let depose = superseded.map(|(key, old)| StateEdit::Put(Slot { deposed: Some(key), ..slot.clone() }, old));
        let earlier = stored.as_deref().filter(|_| intent.operation != Operation::Create);
        let record = ManagedObject { tainted, ..desired.record(object, link, earlier) };
        depose.into_iter().chain([StateEdit::Put(slot.clone(), Arc::new(record))]).collect()
    }
}

impl Target<'_> {
    fn is_planned_loosely(&self) -> bool {
        self.lane.link.session.plans_loosely(&self.schema)
    }

    fn departures(&self, planned: &Value, actual: &Value) -> Diff {
        let compare = if self.is_planned_loosely() { loosely_broken_promises } else { broken_promises };
        compare(&self.schema.block, planned, actual)
    }
}
