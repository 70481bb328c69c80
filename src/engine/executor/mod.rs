//! Carries out a saved plan, or the rest of one that another worker began.

mod active;
mod baseline;
mod clients;
mod commands;
mod commits;
mod evaluator;
mod execution;
mod guard;
mod intents;
mod owners;
mod precheck;
mod record;
mod related;
mod restore;
mod schedule;
mod step;
mod writes;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use tokio_util::sync::CancellationToken;

use super::compare::identical;
use super::journal::{Entry, Journal, JournalError, Progress, StepOutcome};
use super::plan::{Operation, Plan};
use super::providers::{Environment, JobBackends};
use crate::lang::Documents;
use crate::model::{Dependency, Diagnostics, InstanceAddress, State, StateEdit, Str, Value};
use active::{ActiveChange, lock};
use clients::Clients;
use commits::Commits;
use evaluator::ApplyEvaluator;
use execution::Execution;
use guard::Guards;
use owners::Owners;
use related::Related;

pub struct ApplyInput<'a> {
    pub environment: &'a Environment,
    pub documents: &'a Documents,
    pub plan: &'a Plan,
    /// The current state: the plan's base, and all that `progress` has done to it.
    pub state: State,
    pub progress: Progress,
    pub journal: &'a dyn Journal,
    /// Lets the calls in flight finish, and starts no more.
    pub stop: CancellationToken,
    /// Follows `stop`, and asks the calls in flight to end too. What they return is recorded.
    pub interrupt: CancellationToken,
}

#[derive(Debug)]
pub struct ApplyOutcome {
    pub status: ApplyStatus,
    /// The diagnostics of the failed steps, and of the checks before and after.
    pub diagnostics: Diagnostics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApplyStatus {
    Succeeded,
    Failed,
    /// Steps remain. Another call with the journal's progress would finish them.
    Stopped,
}

/// Dropping the future at any point loses nothing: it is what a crash does.
pub async fn apply(input: ApplyInput<'_>) -> Result<ApplyOutcome, JournalError> {
    let (commits, writer) = commits::grouped(input.journal);
    let mut backends = JobBackends::new(&input.environment.backends, &input.environment.plugins);
    backends.load(input.plan.plugins.clone()).await;
    let work = async {
        let outcome = async { Execution::prepare(input, &backends, commits).await?.run().await };
        let mut outcome =
            outcome.await.unwrap_or_else(|diagnostics| ApplyOutcome { status: ApplyStatus::Failed, diagnostics });
        outcome.diagnostics.extend(backends.open_resources.close_all().await);
        Ok(outcome)
    };
    let ((), outcome) = tokio::try_join!(writer, work)?;
    Ok(outcome)
}

impl<'a> Execution<'a> {
    async fn prepare(input: ApplyInput<'a>, backends: &'a JobBackends, commits: Commits) -> Result<Self, Diagnostics> {
        let ApplyInput { environment, documents, plan, mut state, progress, stop, interrupt, .. } = input;
        if !progress.began {
            plan.bookkeeping.iter().for_each(|edit| state.edit(edit.clone()));
        }
        let evaluated = &plan.options.evaluated(documents);
        let evaluator = ApplyEvaluator::new(environment, backends, evaluated, plan, &state, &progress)?;
        let opener = evaluator.opener(environment, backends, documents);
        let mut clients = Clients::new(&opener, plan, &state);
        let mut changes: Vec<Option<ActiveChange>> = plan.changes.iter().map(|_| None).collect();
        let mut kept = HashMap::new();
        for (index, step) in plan.steps.iter().enumerate() {
            if let Some(at) = step.change {
                changes[at] = Some(clients.activate(&plan.changes[at], &evaluator).await?);
            }
            if let Some(change) = &step.kept {
                kept.insert(index, clients.activate(change, &evaluator).await?);
            }
        }
        let related = Related::to(&changes, &state);
        let related_objects = related.objects(&state, &mut clients).await?;
        let guards = Guards::connect(&mut clients).await?;
        Ok(Self {
            environment,
            plan,
            documents,
            open_intents: progress.open_intents.iter().map(|intent| (intent.step, intent.clone())).collect(),
            related_objects,
            related,
            guards,
            owners: Owners::of(plan, &changes, &progress, &state),
            progress,
            changes,
            kept,
            clock: AtomicU64::new(1),
            evaluator,
            opener,
            inventory: Default::default(),
            state: Mutex::new(state),
            warnings: Mutex::default(),
            commits,
            stop,
            interrupt,
        })
    }

    async fn run(self) -> Result<ApplyOutcome, Diagnostics> {
        let (problems, related) = tokio::join!(self.precheck(), self.read_related());
        if !self.progress.began {
            problems.or_ok(())?;
            if self.stop.is_cancelled() {
                return Ok(ApplyOutcome { status: ApplyStatus::Stopped, diagnostics: Diagnostics::default() });
            }
            let edits = self.plan.bookkeeping.iter().cloned().map(Entry::Edited);
            let settled = self.plan.settled.iter().copied().map(Entry::Settled);
            self.commits.submit([Entry::Began].into_iter().chain(edits).chain(settled).collect()).await;
        }

        let outcomes = self.run_steps().await;
        let failures = outcomes.iter().flatten().filter_map(|outcome| match outcome {
            StepOutcome::Failed(problems) => Some(problems.clone()),
            StepOutcome::Done | StepOutcome::Skipped => None,
        });
        let mut diagnostics: Diagnostics = failures.flatten().collect();
        let renewal = self.interrupt.run_until_cancelled(self.renew_baselines(&outcomes, &related));
        diagnostics.extend(renewal.await.into_iter().flatten());
        diagnostics.extend(std::mem::take(&mut *lock(&self.warnings)));
        diagnostics.extend(self.changes.iter().flatten().flat_map(|active| active.client.take_warnings()));
        if outcomes.iter().any(Option::is_none) {
            return Ok(ApplyOutcome { status: ApplyStatus::Stopped, diagnostics });
        }
        let outputs = if self.plan.options.revert {
            let outputs = self.plan.revert.outputs(&self.plan.prior_outputs, Some(&lock(&self.state)));
            outputs.into_iter().filter(|(_, value)| !value.has_unknown()).collect()
        } else if diagnostics.has_errors() {
            self.evaluator.outputs_so_far(self.plan, &self.unfinished(&outcomes))
        } else {
            let (outputs, problems) = self.evaluator.outputs(self.plan);
            diagnostics.extend(problems);
            outputs
        };
        self.finish(outputs, diagnostics.has_errors()).await;
        let status = if diagnostics.has_errors() { ApplyStatus::Failed } else { ApplyStatus::Succeeded };
        Ok(ApplyOutcome { status, diagnostics })
    }

    /// The instances that have not become what was planned.
    fn unfinished(&self, outcomes: &[Option<StepOutcome>]) -> Vec<&InstanceAddress> {
        let undone = self.plan.steps.iter().zip(outcomes).filter(|(_, outcome)| **outcome != Some(StepOutcome::Done));
        let instances = undone.filter_map(|(step, _)| match &step.subject {
            Dependency::Instance(address) if step.operation != Operation::Delete => Some(address),
            _ => None,
        });
        instances.collect()
    }

    /// Records the outputs, and drops the stored credentials that no object needs any more.
    async fn finish(&self, outputs: BTreeMap<Str, Value>, has_failed: bool) {
        let edits = {
            let state = lock(&self.state);
            let in_use: BTreeSet<_> = state.objects.values().map(|record| &record.provider).collect();
            let mut providers = state.providers.clone();
            // A write that is still in doubt is settled with them.
            providers.retain(|address, _| has_failed || in_use.contains(address));
            let same_outputs = outputs.keys().eq(state.outputs.keys())
                && outputs.values().zip(state.outputs.values()).all(|(a, b)| identical(a, b));
            let outputs = (!same_outputs).then_some(StateEdit::Outputs(outputs));
            outputs.into_iter().chain((providers != state.providers).then_some(StateEdit::Providers(providers)))
        };
        let entries: Vec<Entry> = edits.map(Entry::Edited).collect();
        if !entries.is_empty() {
            self.commits.submit(entries).await;
        }
    }
}
