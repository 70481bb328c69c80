//! Which objects a plan may touch, given its targets and excludes.

use std::collections::{HashMap, HashSet};

use crate::engine::plan::{PlanMode, PlanOptions};
use crate::lang::Configuration;
use crate::model::{
    Code, Diagnostic, Diagnostics, InstanceAddress, InstanceKey, ModuleInstance, ModuleStep, ResourceAddress, Selector,
    State,
};

type Blocks = HashSet<ResourceAddress>;
type Edges = HashMap<ResourceAddress, Blocks>;

pub(super) struct Scope<'a> {
    options: &'a PlanOptions,
    /// What the targets need.
    needed: Reachable,
    /// The blocks in the `depends_on` of the targets and of what they need. A write waits for their deletes.
    awaited: Blocks,
    /// What needs the excludes.
    needing_excludes: Reachable,
    /// In a destroy, what uses the targets and must go before them.
    using_targets: Reachable,
    /// What the excludes use, which must not be deleted under them.
    used_by_excludes: Reachable,
    /// What the providers' settings are computed from: all that a destroy evaluates.
    behind_providers: Blocks,
}

impl<'a> Scope<'a> {
    pub fn new(
        options: &'a PlanOptions,
        configuration: &Configuration,
        state: &State,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let declared: Edges = (configuration.resources().iter())
            .map(|resource| (resource.address.clone(), resource.upstream.iter().cloned().collect()))
            .collect();
        let providers_need: Blocks = configuration.providers().flat_map(|provider| provider.upstream.clone()).collect();
        let mut scope = Self {
            options,
            needed: Reachable::default(),
            awaited: Blocks::new(),
            needing_excludes: Reachable::default(),
            using_targets: Reachable::default(),
            used_by_excludes: Reachable::default(),
            behind_providers: &reachable_from(&declared, providers_need.iter()) | &providers_need,
        };
        if !scope.is_partial() {
            return scope;
        }
        let stored = stored_edges(state);
        let blocks = || declared.keys().chain(stored.keys());
        let reachable = |edges: &Edges, selectors: &[Selector]| Reachable::along(edges, selectors, blocks());
        scope.needed = reachable(&declared, &options.targets);
        scope.needing_excludes = reachable(&reversed(&declared), &options.excludes);
        scope.used_by_excludes = reachable(&stored, &options.excludes);
        if options.mode == PlanMode::Normal {
            let walked = configuration.resources().iter().filter(|resource| scope.walks(&resource.address));
            scope.awaited = walked.flat_map(|resource| resource.depends_on.iter().cloned()).collect();
        }
        if options.mode == PlanMode::Destroy {
            scope.using_targets = reachable(&reversed(&stored), &options.targets);
        }
        for selector in options.targets.iter().chain(&options.excludes) {
            if !blocks().any(|block| selector.reaches(block)) {
                let detail = "It is in neither the documents nor the state.";
                let problem = Diagnostic::error(Code::NotFound, format!("Nothing has the address {selector}"), detail);
                diagnostics.push(problem.suggesting(&selector.to_string(), blocks().map(ToString::to_string)));
            }
        }
        if options.revert {
            return scope;
        }
        diagnostics.push(Diagnostic::warning(
            Code::Incomplete,
            "The plan covers only part of the workspace",
            "Objects outside its targets may still differ from the documents. Plan again without targets or excludes.",
        ));
        scope
    }

    pub fn is_partial(&self) -> bool {
        !self.options.targets.is_empty() || !self.options.excludes.is_empty()
    }

    /// Whether the walk evaluates any instance of `block`.
    pub fn walks(&self, block: &ResourceAddress) -> bool {
        let PlanOptions { mode, targets, excludes, .. } = self.options;
        if *mode == PlanMode::Destroy {
            return self.behind_providers.contains(block);
        }
        (targets.is_empty() || self.needed.reaches(block) || targets.iter().any(|target| target.reaches(block)))
            && !self.needing_excludes.covers(block)
            && !excludes.iter().any(|exclude| exclude.covers(block))
    }

    /// Whether an instance of a walked block is planned.
    pub fn plans(&self, address: &InstanceAddress) -> bool {
        !self.is_partial()
            || self.options.mode == PlanMode::Destroy
            || ((self.targets(address) || self.needed.selects(address))
                && !self.excludes(address)
                && !self.needing_excludes.selects(address))
    }

    /// Whether an object that the documents no longer want is deleted.
    pub fn deletes(&self, address: &InstanceAddress) -> bool {
        if !self.is_partial() {
            return true;
        }
        let left_out = self.options.mode != PlanMode::Destroy && self.needing_excludes.selects(address);
        let is_awaited = || self.awaited.contains(&address.block()) && self.needed.selects(address);
        (self.targets(address) || self.using_targets.selects(address) || is_awaited())
            && !(self.excludes(address) || self.used_by_excludes.selects(address) || left_out)
    }

    /// Whether the plan reads the object at `address`.
    pub fn reads(&self, address: &InstanceAddress) -> bool {
        self.deletes(address) || (self.walks(&address.block()) && self.plans(address))
    }

    fn targets(&self, address: &InstanceAddress) -> bool {
        self.options.targets.is_empty() || self.options.targets.iter().any(|target| target.selects(address))
    }

    fn excludes(&self, address: &InstanceAddress) -> bool {
        self.options.excludes.iter().any(|exclude| exclude.selects(address))
    }
}

/// What is one or more edges away from some selectors. An edge inside a module stays inside each
/// instance of it, so a target in `module.env["dev"]` does not reach `module.env["prod"]`.
#[derive(Default)]
struct Reachable(HashMap<ResourceAddress, HashSet<Selector>>);

impl Reachable {
    fn along<'b>(edges: &Edges, selectors: &[Selector], blocks: impl Iterator<Item = &'b ResourceAddress>) -> Self {
        let starts = blocks.flat_map(|block| {
            let reaching = selectors.iter().filter(|selector| selector.reaches(block));
            reaching.map(|selector| (block.clone(), instances_beside(&selector.module, block)))
        });
        let (mut reachable, mut pending) = (Self::default(), Vec::from_iter(starts));
        while let Some((block, selector)) = pending.pop() {
            for next in edges.get(&block).into_iter().flatten() {
                let instances = instances_beside(&selector.module, next);
                if reachable.0.entry(next.clone()).or_default().insert(instances.clone()) {
                    pending.push((next.clone(), instances));
                }
            }
        }
        reachable
    }

    fn reaches(&self, block: &ResourceAddress) -> bool {
        self.0.contains_key(block)
    }

    fn covers(&self, block: &ResourceAddress) -> bool {
        self.0.get(block).into_iter().flatten().any(|selector| selector.covers(block))
    }

    fn selects(&self, address: &InstanceAddress) -> bool {
        self.0.get(&address.block()).into_iter().flatten().any(|selector| selector.selects(address))
    }
}

/// The instances of `block` that agree with `module` on the keys of the calls that lead to both.
fn instances_beside(module: &ModuleInstance, block: &ResourceAddress) -> Selector {
    let shared = module.leading_to(&block.module);
    let further = block.module.names().iter().skip(shared.steps().len());
    let further = further.map(|name| ModuleStep { name: name.clone(), key: InstanceKey::None });
    Selector {
        module: shared.steps().iter().cloned().chain(further).collect(),
        resource: Some((block.resource.clone(), InstanceKey::None)),
    }
}

/// The blocks that the stored objects of `blocks` use, directly or not.
pub(super) fn used_by<'b>(state: &State, blocks: impl Iterator<Item = &'b ResourceAddress>) -> Blocks {
    let mut blocks = blocks.peekable();
    if blocks.peek().is_none() { Blocks::new() } else { reachable_from(&stored_edges(state), blocks) }
}

fn stored_edges(state: &State) -> Edges {
    let mut edges = Edges::new();
    for (slot, record) in &state.objects {
        edges.entry(slot.address.block()).or_default().extend(record.dependencies.iter().map(|used| used.block()));
    }
    edges
}

fn reversed(edges: &Edges) -> Edges {
    let mut reversed = Edges::new();
    for (from, to) in edges.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to))) {
        reversed.entry(to.clone()).or_default().insert(from.clone());
    }
    reversed
}

/// All that is one or more edges away from `starts`.
fn reachable_from<'b>(edges: &Edges, starts: impl Iterator<Item = &'b ResourceAddress>) -> Blocks {
    let mut found = Blocks::new();
    let mut pending: Vec<ResourceAddress> = starts.cloned().collect();
    while let Some(block) = pending.pop() {
        pending.extend(edges.get(&block).into_iter().flatten().filter(|next| found.insert((*next).clone())).cloned());
    }
    found
}
