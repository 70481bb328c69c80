//! Plans the declared blocks, each as soon as all that it depends on is planned.
//!
//! Blocks are evaluated one at a time, while the calls to backends of many blocks are in flight. The plan does not
//! depend on which call ends first: a block sees only its upstream blocks and its own provider, the state is edited
//! only after the walk, and the results are joined in the order of the configuration.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use futures::future::{BoxFuture, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::block::{BlockPlanner, Expanded, PlannedBlock};
use super::context::Context;
use super::draft::DraftChange;
use super::instance::{Decision, decide_all};
use super::prior::Prior;
use super::provider::{ProviderOutcome, ProviderStatus, WhenUnknown, evaluate_provider, read_provider};
use crate::engine::plan::{Deferred, PlanMode};
use crate::engine::providers::ClientKey;
use crate::engine::schedule::Schedule;
use crate::lang::{Evaluator, Resource};
use crate::model::{Code, Diagnostic, Diagnostics, InstanceAddress, Place, ResourceAddress, State, StateEdit, Value};

/// Each provider also has its own limit on calls. This one bounds the evaluated blocks that wait for their turn.
const MAX_BLOCKS_IN_FLIGHT: usize = 1024;

/// A block's position among the configuration's resources.
type BlockIndex = usize;

/// What the walk adds to a plan, beside the changes. [`Plan`](crate::engine::Plan) describes each field.
#[derive(Default)]
pub(super) struct WalkNotes {
    pub data: BTreeMap<InstanceAddress, Value>,
    pub new_settings: Vec<String>,
    pub deferred: BTreeMap<ResourceAddress, Deferred>,
    pub withheld: Vec<ResourceAddress>,
    pub triggers: BTreeMap<InstanceAddress, Vec<InstanceAddress>>,
    pub in_doubt: BTreeMap<InstanceAddress, Diagnostic>,
}

/// The drafts are in the order of the configuration, so each comes after all that it uses.
pub(super) async fn walk(
    context: &Context<'_>,
    evaluator: &mut Evaluator,
    state: State,
    diagnostics: &mut Diagnostics,
) -> (Prior, Vec<DraftChange>, WalkNotes) {
    let (blocks, mut providers) = Scheduler::new(context, evaluator, &state).run().await;
    let (mut drafts, mut notes, mut records) = (Vec::new(), WalkNotes::default(), Vec::new());
    for (resource, Block { status, clients, planned, .. }) in context.configuration.resources().iter().zip(blocks) {
        // A provider's diagnostics stand before those of the first block that needed it.
        for key in clients {
            diagnostics.extend(providers.get_mut(&key).into_iter().flat_map(|it| std::mem::take(&mut it.diagnostics)));
        }
        diagnostics.extend(planned.diagnostics);
        drafts.extend(planned.drafts);
        records.extend(planned.records);
        notes.data.extend(planned.data);
        notes.in_doubt.extend(planned.in_doubt);
        notes.new_settings.extend(planned.new_settings);
        for (cause, replaced) in planned.triggers {
            notes.triggers.entry(cause).or_default().push(replaced);
        }
        if status != Status::Published {
            notes.withheld.push(resource.address.clone());
        }
        if let Status::Deferred(reason) = status {
            notes.deferred.insert(resource.address.clone(), Deferred { block: resource.address.clone(), reason });
        }
    }
    let mut prior = Prior::new(state);
    providers.into_iter().for_each(|(key, outcome)| prior.add_provider(key, outcome.status));
    records.into_iter().for_each(|(slot, record)| prior.edit(StateEdit::Put(slot, Arc::new(record))));
    (prior, drafts, notes)
}

/// How a block has ended. Unless it is published, it reads as unknown.
#[derive(Default, PartialEq)]
enum Status {
    #[default]
    Published,
    /// It is outside the plan, or the plan does not need it.
    Skipped,
    /// It waits for a follow-up plan, for this reason.
    Deferred(String),
    Failed,
}

#[derive(Default)]
struct Block {
    status: Status,
    /// The providers that it needed, if it got that far.
    clients: Vec<ClientKey>,
    /// Its instances, while they wait for those providers to be read.
    expanded: Option<Expanded>,
    planned: PlannedBlock,
}

enum Event {
    ProviderRead(ClientKey, ProviderOutcome),
    InstancesDecided(BlockIndex, Vec<Decision>),
}

struct Scheduler<'a> {
    context: &'a Context<'a>,
    state: &'a State,
    planner: BlockPlanner<'a>,
    /// For each block, the blocks that it depends on.
    upstream: Vec<Vec<BlockIndex>>,
    schedule: Schedule,
    blocks: Vec<Block>,
    /// The blocks that can go on now.
    ready: VecDeque<BlockIndex>,
    in_flight: FuturesUnordered<BoxFuture<'a, Event>>,
    providers: BTreeMap<ClientKey, ProviderOutcome>,
    /// The providers that are being read, each with the blocks that wait for it.
    awaited_providers: BTreeMap<ClientKey, Vec<BlockIndex>>,
}

impl<'a> Scheduler<'a> {
    fn new(context: &'a Context<'a>, evaluator: &'a mut Evaluator, state: &'a State) -> Self {
        register_fixed_secrets(context, evaluator);
        let resources = context.configuration.resources();
        let positions: HashMap<_, _> = resources.iter().map(|resource| &resource.address).zip(0..).collect();
        let upstream: Vec<Vec<BlockIndex>> =
            resources.iter().map(|resource| resource.upstream.iter().map(|block| positions[block]).collect()).collect();
        let schedule = Schedule::new(upstream.iter().map(|blocks| blocks.iter().copied()));
        Self {
            context,
            state,
            planner: BlockPlanner::new(context, evaluator, state),
            upstream,
            ready: schedule.first_tasks().into(),
            schedule,
            blocks: resources.iter().map(|_| Block::default()).collect(),
            in_flight: FuturesUnordered::new(),
            providers: BTreeMap::new(),
            awaited_providers: BTreeMap::new(),
        }
    }

    async fn run(mut self) -> (Vec<Block>, BTreeMap<ClientKey, ProviderOutcome>) {
        loop {
            while self.in_flight.len() < MAX_BLOCKS_IN_FLIGHT
                && let Some(index) = self.ready.pop_front()
            {
                match self.blocks[index].expanded.take() {
                    Some(expanded) => self.decide(index, expanded),
                    None => self.start(index),
                }
            }
            match self.in_flight.next().await {
                Some(Event::ProviderRead(key, outcome)) => {
                    self.ready.extend(self.awaited_providers.remove(&key).into_iter().flatten());
                    let outcome = self.defer_if_awaiting_changes(&key, outcome);
                    self.providers.insert(key, outcome);
                }
                Some(Event::InstancesDecided(index, decisions)) => {
                    let resource = self.resource(index);
                    match self.planner.publish(resource, decisions, &mut self.blocks[index].planned) {
                        Ok(()) => self.finish(index, Status::Published),
                        Err(problems) => self.fail(index, problems),
                    }
                }
                None => return (self.blocks, self.providers),
            }
        }
    }

    fn resource(&self, index: BlockIndex) -> &'a Resource {
        &self.context.configuration.resources()[index]
    }

    /// Works out which instances the block has.
    fn start(&mut self, index: BlockIndex) {
        let resource = self.resource(index);
        if !self.context.scope.walks(&resource.address) {
            let status = if self.planner.publish_as_stored(resource) { Status::Published } else { Status::Skipped };
            return self.finish(index, status);
        }
        let mut upstream = self.upstream[index].iter().map(|&at| (at, &self.blocks[at].status));
        if upstream.clone().any(|(_, status)| *status == Status::Failed) {
            return self.fail(index, Diagnostics::default());
        }
        if let Some((at, _)) = upstream.find(|(_, status)| matches!(status, Status::Deferred(_))) {
            let reason = format!("it depends on {}, which is deferred", self.resource(at).address);
            return self.finish(index, Status::Deferred(reason));
        }
        match self.planner.expand(resource) {
            Ok(Some(expanded)) if expanded.instances.is_empty() => self.finish(index, Status::Published),
            Ok(Some(expanded)) => self.decide(index, expanded),
            Ok(None) => self.finish(index, Status::Skipped),
            Err(problems) => self.fail(index, problems),
        }
    }

    /// Evaluates the block's instances and asks their backend about them, once its providers are read.
    fn decide(&mut self, index: BlockIndex, mut expanded: Expanded) {
        let (resource, keys) = (self.resource(index), Vec::from_iter(expanded.instances.keys().cloned()));
        self.blocks[index].clients.clone_from(&keys);
        let unread = Vec::from_iter(keys.iter().filter(|key| !self.providers.contains_key(key)));
        if let Some(&last) = unread.last() {
            unread.iter().for_each(|key| self.start_reading(key));
            self.awaited_providers.entry(last.clone()).or_default().push(index);
            self.blocks[index].expanded = Some(expanded);
            return;
        }
        let mut deferral = None;
        for key in &keys {
            match &self.providers[key].status {
                ProviderStatus::Ready(_) => {}
                ProviderStatus::Deferred(reason) => _ = deferral.get_or_insert_with(|| reason.clone()),
                ProviderStatus::Unreadable(_) | ProviderStatus::Failed => {
                    return self.fail(index, Diagnostics::default());
                }
            }
        }
        if let Some(reason) = deferral {
            return self.finish(index, Status::Deferred(reason));
        }
        let mut calls = Vec::new();
        for key in &keys {
            if let Some(ProviderStatus::Ready(provider)) = self.providers.get_mut(key).map(|it| &mut it.status) {
                let candidates =
                    self.planner.evaluate(resource, &mut expanded, provider, &mut self.blocks[index].planned);
                calls.push(decide_all(provider.client.clone(), candidates));
            }
        }
        let decided =
            move |all: Vec<Vec<Decision>>| Event::InstancesDecided(index, all.into_iter().flatten().collect());
        self.in_flight.push(join_all(calls).map(decided).boxed());
    }

    fn start_reading(&mut self, key: &ClientKey) {
        if self.awaited_providers.contains_key(key) {
            return;
        }
        self.awaited_providers.insert(key.clone(), Vec::new());
        let Self { context, state, .. } = *self;
        let when_unknown = if context.mode() == PlanMode::Normal { WhenUnknown::Defer } else { WhenUnknown::UseStored };
        let needed_at = place_of_first_use(context, key);
        let read = read_provider(context, self.planner.evaluator(), state, key.clone(), when_unknown, needed_at);
        self.in_flight.push(read.map(|(key, outcome)| Event::ProviderRead(key, outcome)).boxed());
    }

    /// Settings may be known and still name what is not there yet, such as a role that this plan creates. A
    /// provider that they do not let in then waits for the follow-up plan.
    fn defer_if_awaiting_changes(&self, key: &ClientKey, outcome: ProviderOutcome) -> ProviderOutcome {
        let may_be_mended = |problem: &Diagnostic| {
            !problem.is_error()
                || matches!(
                    problem.code,
                    Code::Denied | Code::Unreachable | Code::ProviderSettings | Code::Rejected | Code::NotFound
                )
        };
        if let ProviderStatus::Unreadable(dependencies) = &outcome.status
            && self.context.mode() == PlanMode::Normal
            && outcome.diagnostics.iter().all(may_be_mended)
            && let Some(changing) = self.planner.first_changing(dependencies)
        {
            let reason = format!("provider {} cannot be used before this apply changes {changing}", key.provider);
            let diagnostics = outcome.diagnostics.into_iter().map(Diagnostic::into_warning).collect();
            return ProviderOutcome { status: ProviderStatus::Deferred(reason), diagnostics };
        }
        outcome
    }

    /// `problems` is empty where the cause is reported with another block, or with the provider.
    fn fail(&mut self, index: BlockIndex, problems: Diagnostics) {
        let is_in_check = self.resource(index).in_check;
        let diagnostics = &mut self.blocks[index].planned.diagnostics;
        diagnostics.extend(problems);
        if is_in_check {
            *diagnostics = std::mem::take(diagnostics).into_iter().map(Diagnostic::into_warning).collect();
        }
        self.finish(index, if is_in_check { Status::Skipped } else { Status::Failed });
    }

    fn finish(&mut self, index: BlockIndex, status: Status) {
        if status != Status::Published {
            let block = &self.resource(index).address;
            self.planner.evaluator().withhold(block);
        }
        self.blocks[index].status = status;
        self.ready.extend(self.schedule.finish(index));
    }
}

fn walked_blocks<'a>(context: &'a Context) -> impl Iterator<Item = &'a Resource> {
    context.configuration.resources().iter().filter(|resource| context.scope.walks(&resource.address))
}

/// This goes by the configuration's order, since it is a matter of timing which block asks first.
fn place_of_first_use(context: &Context, key: &ClientKey) -> Option<Place> {
    walked_blocks(context)
        .find(|resource| {
            resource.provider == key.provider.without_key() && context.key_of_block(resource).kind == key.kind
        })
        .map(|resource| resource.place.clone())
}

/// Notes the secrets of the providers whose settings wait for no block, before any backend can repeat one.
fn register_fixed_secrets(context: &Context, evaluator: &mut Evaluator) {
    let keys: BTreeSet<ClientKey> = walked_blocks(context).map(|resource| context.key_of_block(resource)).collect();
    for key in keys {
        if context.configuration.provider(&key.provider).is_some_and(|provider| provider.upstream.is_empty()) {
            // An error is reported if the provider turns out to be needed.
            _ = evaluate_provider(context, evaluator, &key);
        }
    }
}
