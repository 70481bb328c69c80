//! Carries out a saved plan, or the rest of one that another worker began.

mod baseline;
mod commits;
mod guard;
mod intents;
mod precheck;
mod resolve;
mod restore;
mod schedule;
mod shared;
mod step;
mod writes;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::lineup::{Lineup, Route};
use super::link::Link;
use super::{
    Change, Entry, Environment, Intent, Journal, JournalError, Operation, Plan, Progress, StepIndex, StepOutcome,
};
use crate::lang::Documents;
use crate::model::{
    Code, Dependency, Diagnostic, Diagnostics, InstanceAddress, ResourceSchema, State, StateEdit, Str, Value,
    is_same_endpoint,
};
use baseline::{Neighbour, Surroundings};
use commits::Commits;
use guard::Guards;
use precheck::Sight;
use resolve::Resolver;
use shared::Holders;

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
}

#[derive(Debug)]
pub struct ApplyOutcome {
    pub status: ApplyStatus,
    /// Those of the failed steps, and of the checks before and after.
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
    let work = async {
        let outcome = async { Execution::prepare(input, commits).await?.run().await };
        Ok(outcome.await.unwrap_or_else(|diagnostics| ApplyOutcome { status: ApplyStatus::Failed, diagnostics }))
    };
    let ((), outcome) = tokio::try_join!(writer, work)?;
    Ok(outcome)
}

struct Execution<'a> {
    plan: &'a Plan,
    documents: &'a Documents,
    progress: Progress,
    open_intents: HashMap<StepIndex, Arc<Intent>>,
    /// By position in the plan's changes; `None` for a change without steps.
    targets: Vec<Option<Target<'a>>>,
    /// The unchanged objects that are checked after a replacement, by their steps.
    kept: HashMap<StepIndex, Target<'a>>,
    surroundings: Surroundings<'a>,
    neighbours: Vec<Neighbour>,
    holders: Mutex<Holders>,
    /// Counts the starts of writes and the ends of deletes, to tell which came first.
    clock: AtomicU64,
    guards: Guards,
    resolver: Resolver,
    state: Mutex<State>,
    /// Those of the steps that this worker has run.
    warnings: Mutex<Diagnostics>,
    commits: Commits,
    stop: CancellationToken,
}

/// An object that steps act on.
struct Target<'a> {
    change: &'a Change,
    schema: Arc<ResourceSchema>,
    lane: Arc<Lane>,
    sight: Mutex<Sight>,
}

/// A provider, and how many more of its steps may run at once.
struct Lane {
    link: Link,
    free: Semaphore,
}

impl<'a> Execution<'a> {
    async fn prepare(input: ApplyInput<'a>, commits: Commits) -> Result<Self, Diagnostics> {
        let ApplyInput { environment, documents, plan, mut state, progress, stop, .. } = input;
        if !progress.began {
            plan.bookkeeping.iter().for_each(|edit| state.edit(edit.clone()));
        }
        let mut lineup = Lineup::new(&environment.backends, &environment.plugins);
        lineup.load(plan.plugins.clone()).await;
        let evaluated = &plan.options.evaluated(documents);
        let resolver = Resolver::new(environment, lineup.functions(), evaluated, plan, &state, &progress)?;
        let mut lanes = Lanes { environment, lineup: &lineup, documents, plan, open: BTreeMap::new() };
        let mut targets: Vec<Option<Target>> = plan.changes.iter().map(|_| None).collect();
        let mut kept = HashMap::new();
        for (index, step) in plan.steps.iter().enumerate() {
            if let Some(at) = step.change {
                targets[at] = Some(lanes.target(&plan.changes[at], &resolver).await?);
            }
            if let Some(change) = &step.kept {
                kept.insert(index, lanes.target(change, &resolver).await?);
            }
        }
        let surroundings = Surroundings::of(&targets, &state);
        let neighbours = surroundings.neighbours(&state, &mut lanes).await?;
        Ok(Self {
            plan,
            documents,
            open_intents: progress.open_intents.iter().map(|intent| (intent.step, intent.clone())).collect(),
            progress,
            targets,
            kept,
            surroundings,
            neighbours,
            guards: Guards::open(environment, &lineup, documents, plan).await?,
            holders: Mutex::default(),
            clock: AtomicU64::new(1),
            resolver,
            state: Mutex::new(state),
            warnings: Mutex::default(),
            commits,
            stop,
        })
    }

    async fn run(self) -> Result<ApplyOutcome, Diagnostics> {
        let (problems, neighbours) = tokio::join!(self.look_again(), self.read_neighbours());
        if !self.progress.began {
            problems.or_ok(())?;
            if self.stop.is_cancelled() {
                return Ok(ApplyOutcome { status: ApplyStatus::Stopped, diagnostics: Diagnostics::default() });
            }
            let edits = self.plan.bookkeeping.iter().cloned().map(Entry::Edited);
            let settled = self.plan.settled.iter().copied().map(Entry::Settled);
            self.commits.submit([Entry::Began].into_iter().chain(edits).chain(settled).collect()).await;
        }

        self.find_holders();
        let outcomes = self.run_steps().await;
        let failures = outcomes.iter().flatten().filter_map(|outcome| match outcome {
            StepOutcome::Failed(problems) => Some(problems.clone()),
            StepOutcome::Done | StepOutcome::Skipped => None,
        });
        let mut diagnostics: Diagnostics = failures.flatten().collect();
        diagnostics.extend(self.renew_baselines(&outcomes, &neighbours).await);
        diagnostics.extend(std::mem::take(&mut *lock(&self.warnings)));
        diagnostics.extend(self.targets.iter().flatten().flat_map(|target| target.lane.link.take_warnings()));
        if outcomes.iter().any(Option::is_none) {
            return Ok(ApplyOutcome { status: ApplyStatus::Stopped, diagnostics });
        }
        let outputs = if self.plan.options.revert {
            let outputs = self.plan.revert.outputs(&self.plan.prior_outputs, Some(&lock(&self.state)));
            outputs.into_iter().filter(|(_, value)| !value.has_unknown()).collect()
        } else if diagnostics.has_errors() {
            self.resolver.outputs_so_far(self.plan, &self.unfinished(&outcomes))
        } else {
            let (outputs, problems) = self.resolver.outputs(self.plan);
            diagnostics.extend(problems);
            outputs
        };
        self.conclude(outputs, diagnostics.has_errors()).await;
        let status = if diagnostics.has_errors() { ApplyStatus::Failed } else { ApplyStatus::Succeeded };
        Ok(ApplyOutcome { status, diagnostics })
    }

    /// The object that a step acts on.
    fn target_of(&self, index: StepIndex) -> Option<&Target<'a>> {
        match self.plan.steps[index].change {
            Some(at) => self.targets[at].as_ref(),
            None => self.kept.get(&index),
        }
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
    async fn conclude(&self, outputs: BTreeMap<Str, Value>, has_failed: bool) {
        let edits = {
            let state = lock(&self.state);
            let in_use: BTreeSet<_> = state.objects.values().map(|record| &record.provider).collect();
            let mut providers = state.providers.clone();
            // A write that is still in doubt is settled with them.
            providers.retain(|address, _| has_failed || in_use.contains(address));
            let same_outputs = outputs.keys().eq(state.outputs.keys())
                && outputs.values().zip(state.outputs.values()).all(|(a, b)| super::compare::identical(a, b));
            let outputs = (!same_outputs).then_some(StateEdit::Outputs(outputs));
            outputs.into_iter().chain((providers != state.providers).then_some(StateEdit::Providers(providers)))
        };
        let entries: Vec<Entry> = edits.map(Entry::Edited).collect();
        if !entries.is_empty() {
            self.commits.submit(entries).await;
        }
    }
}

/// Opens each provider's lane at its first use.
struct Lanes<'l> {
    environment: &'l Environment,
    lineup: &'l Lineup,
    documents: &'l Documents,
    plan: &'l Plan,
    open: BTreeMap<Route, Arc<Lane>>,
}

impl Lanes<'_> {
    async fn target<'a>(&mut self, change: &'a Change, resolver: &Resolver) -> Result<Target<'a>, Diagnostic> {
        let route = change.route();
        let schema = self.lineup.schema(&route, &change.slot.address.resource)?;
        let lane =
            self.get(&route).await.map_err(|problem| problem.at(resolver.place_of_provider(&change.provider)))?;
        Ok(Target { change, schema, lane, sight: Mutex::default() })
    }

    async fn get(&mut self, route: &Route) -> Result<Arc<Lane>, Diagnostic> {
        if let Some(lane) = self.open.get(route) {
            return Ok(lane.clone());
        }
        let lane = Arc::new(self.connect(route).await?);
        self.open.insert(route.clone(), lane.clone());
        Ok(lane)
    }

    async fn connect(&self, route: &Route) -> Result<Lane, Diagnostic> {
        let Self { environment, lineup, documents, plan, .. } = *self;
        let provider = &route.provider;
        let planned = plan.providers.get(provider).and_then(|it| Some((&it.record, it.endpoints.get(&route.tier)?)));
        let (record, endpoint) = planned.ok_or_else(|| {
            Diagnostic::error(
                Code::Internal,
                "The plan is damaged",
                format!("It has no settings for provider {provider}."),
            )
        })?;
        let link = Link::open(environment, lineup, route, record, &documents.files).await;
        let link = link.map_err(|error| error.diagnose_connection(provider))?;
        if !is_same_endpoint(endpoint, &link.endpoint) {
            let detail =
                format!("The plan was made against {endpoint}, and it now reaches {}. Plan again.", link.endpoint);
            return Err(Diagnostic::error(
                Code::EndpointChanged,
                format!("Provider {provider} points somewhere else"),
                detail,
            ));
        }
        Ok(Lane { free: Semaphore::new(link.session.concurrency().max(1)), link })
    }
}

/// A step that panics fails alone, so a poisoned lock is no reason to stop the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
