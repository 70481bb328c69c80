//! Which objects a plan may touch, given its targets and excludes.

use std::collections::{HashMap, HashSet};

use crate::engine::{PlanMode, PlanOptions};
use crate::lang::Configuration;
use crate::model::{
    Code, Diagnostic, Diagnostics, InstanceAddress, InstanceKey, ModuleInstance, ModuleStep, ResourceAddress, Selector,
    State,
};

type Blocks = HashSet<ResourceAddress>;
type Links = HashMap<ResourceAddress, Blocks>;

pub(super) struct Scope<'a> {
    options: &'a PlanOptions,
    /// What the targets need.
    needed: Spread,
    /// The blocks in the `depends_on` of the targets and of what they need. A write waits for their deletes.
    awaited: Blocks,
    /// What needs the excludes.
    shut_out: Spread,
    /// In a destroy, what uses the targets and must go before them.
    doomed: Spread,
    /// What the excludes use, which must not be deleted under them.
    spared: Spread,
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
        let declared: Links = (configuration.resources().iter())
            .map(|resource| (resource.address.clone(), resource.upstream.iter().cloned().collect()))
            .collect();
        let providers_need: Blocks = configuration.providers().flat_map(|provider| provider.upstream.clone()).collect();
        let mut scope = Self {
            options,
            needed: Spread::default(),
            awaited: Blocks::new(),
            shut_out: Spread::default(),
            doomed: Spread::default(),
            spared: Spread::default(),
            behind_providers: &beyond(&declared, providers_need.iter()) | &providers_need,
        };
        if !scope.is_partial() {
            return scope;
        }
        let stored = stored_links(state);
        let blocks = || declared.keys().chain(stored.keys());
        let spread = |links: &Links, selectors: &[Selector]| Spread::along(links, selectors, blocks());
        scope.needed = spread(&declared, &options.targets);
        scope.shut_out = spread(&reversed(&declared), &options.excludes);
        scope.spared = spread(&stored, &options.excludes);
        if options.mode == PlanMode::Normal {
            let walked = configuration.resources().iter().filter(|resource| scope.walks(&resource.address));
            scope.awaited = walked.flat_map(|resource| resource.depends_on.iter().cloned()).collect();
        }
        if options.mode == PlanMode::Destroy {
            scope.doomed = spread(&reversed(&stored), &options.targets);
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
            && !self.shut_out.covers(block)
            && !excludes.iter().any(|exclude| exclude.covers(block))
    }

    /// Whether an instance of a walked block is planned.
    pub fn plans(&self, address: &InstanceAddress) -> bool {
        !self.is_partial()
            || self.options.mode == PlanMode::Destroy
            || ((self.targets(address) || self.needed.selects(address))
                && !self.excludes(address)
                && !self.shut_out.selects(address))
    }

    /// Whether an object that the documents no longer want is deleted.
    pub fn deletes(&self, address: &InstanceAddress) -> bool {
        if !self.is_partial() {
            return true;
        }
        let left_out = self.options.mode != PlanMode::Destroy && self.shut_out.selects(address);
        let is_awaited = || self.awaited.contains(&address.block()) && self.needed.selects(address);
        (self.targets(address) || self.doomed.selects(address) || is_awaited())
            && !(self.excludes(address) || self.spared.selects(address) || left_out)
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

/// What is one or more links away from some selectors. A link inside a module stays inside each
/// instance of it, so a target in `module.env["dev"]` does not spread to `module.env["prod"]`.
#[derive(Default)]
struct Spread(HashMap<ResourceAddress, HashSet<Selector>>);

impl Spread {
    fn along<'b>(links: &Links, selectors: &[Selector], blocks: impl Iterator<Item = &'b ResourceAddress>) -> Self {
        let starts = blocks.flat_map(|block| {
            let reaching = selectors.iter().filter(|selector| selector.reaches(block));
            reaching.map(|selector| (block.clone(), beside(&selector.module, block)))
        });
        let (mut spread, mut pending) = (Self::default(), Vec::from_iter(starts));
        while let Some((block, selector)) = pending.pop() {
            for next in links.get(&block).into_iter().flatten() {
                let instances = beside(&selector.module, next);
                if spread.0.entry(next.clone()).or_default().insert(instances.clone()) {
                    pending.push((next.clone(), instances));
                }
            }
        }
        spread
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
fn beside(module: &ModuleInstance, block: &ResourceAddress) -> Selector {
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
    if blocks.peek().is_none() { Blocks::new() } else { beyond(&stored_links(state), blocks) }
}

fn stored_links(state: &State) -> Links {
    let mut links = Links::new();
    for (slot, record) in &state.objects {
        links.entry(slot.address.block()).or_default().extend(record.dependencies.iter().map(|used| used.block()));
    }
    links
}

fn reversed(links: &Links) -> Links {
    let mut reversed = Links::new();
    for (from, to) in links.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to))) {
        reversed.entry(to.clone()).or_default().insert(from.clone());
    }
    reversed
}

/// All that is one or more links away from `starts`.
fn beyond<'b>(links: &Links, starts: impl Iterator<Item = &'b ResourceAddress>) -> Blocks {
    let mut found = Blocks::new();
    let mut pending: Vec<ResourceAddress> = starts.cloned().collect();
    while let Some(block) = pending.pop() {
        pending.extend(links.get(&block).into_iter().flatten().filter(|next| found.insert((*next).clone())).cloned());
    }
    found
}
