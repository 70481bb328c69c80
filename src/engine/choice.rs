//! Decides, type by type, whether a native backend has all that is used of it. The plugin serves the rest.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::lineup::{Lineup, Route, Tier};
use super::link::unsupported_settings;
use super::settings::{connection_name, fits};
use super::takeover::is_beyond;
use super::{Environment, Intent, Plan, PlanInput, planner};
use crate::lang::{Configuration, Provider, Resource, Taken};
use crate::model::{
    BlockSchema, Code, Diagnostic, Diagnostics, ProviderAddress, Quoted, ResourceName, ServedBy, State, Str,
};

/// What a plan starts from, beside its documents.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub environment: &'a Environment,
    pub state: &'a State,
    pub intents: &'a [Arc<Intent>],
}

/// What the native backends find wrong with the documents. Each may be a mistake, or something that they lack.
pub(super) struct Shortfalls<'a> {
    configuration: &'a Configuration,
    /// By position among the configuration's resources. `None` where the plugin serves the block anyway.
    blocks: Vec<Option<Diagnostics>>,
    /// Reads that do not name their block, and uses of whole objects.
    reads: Vec<Taken<'a>>,
    /// The provider configurations whose block, or whose stored connection, has a problem.
    settings: BTreeSet<&'a ProviderAddress>,
    stored: Option<Stored<'a>>,
}

/// Plans the documents against the live objects. It changes nothing, in the state or anywhere else.
///
/// Some of what a native backend lacks shows only in the value of a setting, or in a file that one names. The plan
/// is then made again, with that provider's types left to its plugin.
pub async fn plan(input: PlanInput<'_>) -> Result<Plan, Diagnostics> {
    let mut environment = Cow::Borrowed(input.environment);
    loop {
        let attempt = PlanInput { environment: &environment, options: input.options.clone(), ..input };
        let problems = match planner::plan(attempt).await {
            Err(problems) if environment.plugins.catalog.is_some() => problems,
            outcome => return outcome,
        };
        let refused = problems.iter().filter_map(unsupported_settings).cloned().collect::<BTreeSet<Str>>();
        if refused.is_subset(&environment.plugins.refused_natively) {
            return Err(problems);
        }
        environment.to_mut().plugins.refused_natively.extend(refused);
    }
}

impl Lineup {
    /// A type that was left to the plugin stays there while it has objects. So does one whose objects hold what the
    /// native type lacks, as they may after a push or once `plugin_types` is cleared.
    pub fn recall(&mut self, state: &State, intents: &[Arc<Intent>]) {
        let objects = state.objects.iter().map(|(slot, record)| (&record.provider, &slot.address, Some(record)));
        let intended = intents.iter().map(|intent| (&intent.provider, &intent.address, None));
        for (provider, address, record) in objects.chain(intended) {
            let Some((backend, schema)) = self.natively(provider, &address.resource) else { continue };
            let stored = state.providers.get(provider);
            if stored.is_some_and(|stored| stored.left_to_plugin.contains(address.type_name()))
                || record.is_some_and(|it| it.served_by != ServedBy::Native && is_beyond(backend, schema, it))
            {
                self.choose_plugin(provider, &address.resource);
            }
        }
    }
}

impl<'a> Shortfalls<'a> {
    pub fn find(lineup: &Lineup, configuration: &'a Configuration, stored: Option<Stored<'a>>) -> Self {
        let native = |it: &Resource| lineup.natively(&it.provider, &it.address.resource).map(|(_, it)| &it.block);
        let blocks = configuration.resources().iter().map(|it| Some(it.check_shape(native(it)?))).collect();
        let mut reads = configuration.taken_from(|it| native(it).is_some_and(|schema| !schema.unsupported.is_empty()));
        reads.retain(|read| {
            native(read.resource).zip(read.attribute.as_ref()).is_none_or(|(schema, name)| !schema.has(name))
        });
        let mut shortfalls = Self { configuration, blocks, reads, settings: BTreeSet::new(), stored };
        let declared = configuration.providers().map(|provider| &provider.address);
        let providers: BTreeSet<_> = declared.chain(stored.iter().flat_map(|it| it.state.providers.keys())).collect();
        let falls_short = |provider: &&ProviderAddress| {
            let is_native = lineup.is_native(&provider.name) && !Lineup::is_built_in(&provider.name);
            let is_refused =
                stored.is_some_and(|it| it.environment.plugins.refused_natively.contains(&*provider.to_string()));
            is_native && (is_refused || !shortfalls.takes_settings(lineup, provider, Tier::Native))
        };
        shortfalls.settings = providers.into_iter().filter(falls_short).collect();
        shortfalls
    }

    /// The names of the providers whose plugins may do better.
    pub fn providers(&self) -> impl Iterator<Item = &'a Str> {
        let blocks = self.faulty().map(|(resource, _)| resource).chain(self.reads.iter().map(|read| read.resource));
        blocks.map(|resource| &resource.provider).chain(self.settings.iter().copied()).map(|provider| &provider.name)
    }

    fn faulty(&self) -> impl Iterator<Item = (&'a Resource, &Diagnostics)> {
        let checked = self.configuration.resources().iter().zip(&self.blocks);
        checked.filter_map(|(resource, problems)| Some((resource, problems.as_ref().filter(|it| it.has_errors())?)))
    }

    /// Leaves to each plugin, if it is loaded, the types for which it does better.
    pub fn settle(&self, lineup: &mut Lineup) {
        for (resource @ Resource { provider, address, .. }, problems) in self.faulty() {
            let schema = lineup.schema(&Route { provider: provider.clone(), tier: Tier::Plugin }, &address.resource);
            if is_lacking(problems) || schema.is_ok_and(|schema| !resource.check_shape(&schema.block).has_errors()) {
                lineup.leave_to_plugin(provider, &address.resource);
            }
        }
        for Taken { resource: Resource { provider, address, .. }, attribute, .. } in &self.reads {
            let schema = lineup.schema(&Route { provider: provider.clone(), tier: Tier::Plugin }, &address.resource);
            if schema.is_ok_and(|schema| attribute.as_ref().is_none_or(|name| schema.block.has(name))) {
                lineup.leave_to_plugin(provider, &address.resource);
            }
        }
        let mut settings = self.settings.clone();
        settings.retain(|provider| self.needs_plugin_for_settings(lineup, provider));
        for (provider, name) in self.users().filter(|(provider, _)| settings.contains(provider)) {
            lineup.leave_to_plugin(provider, name);
        }
    }

    /// The declared blocks and the stored objects, each with its provider.
    fn users(&self) -> impl Iterator<Item = (&'a ProviderAddress, &'a ResourceName)> {
        let declared = self.configuration.resources().iter().map(|it| (&it.provider, &*it.address.resource));
        let objects = self.stored.into_iter().flat_map(|stored| &stored.state.objects);
        declared.chain(objects.map(|(slot, record)| (&record.provider, &*slot.address.resource)))
    }

    pub fn needs_plugin_for_settings(&self, lineup: &Lineup, provider: &ProviderAddress) -> bool {
        let names_what_lacks = || {
            let block = self.configuration.provider(provider).zip(settings_of(lineup, provider, Tier::Native));
            block.is_some_and(|(block, schema)| is_lacking(&block.check_shape(schema)))
        };
        self.settings.contains(provider)
            && lineup.plugin(&provider.name).is_ok()
            && (names_what_lacks() || self.takes_settings(lineup, provider, Tier::Plugin))
    }

    fn takes_settings(&self, lineup: &Lineup, provider: &ProviderAddress, tier: Tier) -> bool {
        let Some(schema) = settings_of(lineup, provider, tier) else { return false };
        let connection = self.stored.and_then(|it| it.environment.connections.get(connection_name(provider).as_str()));
        self.configuration.provider(provider).is_none_or(|block: &Provider| !block.check_shape(schema).has_errors())
            && connection.is_none_or(|connection| fits(schema, connection))
    }

    /// What is wrong with the block at this position, if it is still served natively.
    pub fn of_block(&self, lineup: &Lineup, at: usize) -> Option<Diagnostics> {
        let Resource { provider, address, .. } = &self.configuration.resources()[at];
        lineup.natively(provider, &address.resource)?;
        Some(lineup.with_way_out(self.blocks[at].clone()?, provider))
    }

    /// The reads of what a native type is known to lack, where no plugin has taken the type.
    pub fn of_reads(&self, lineup: &Lineup) -> Diagnostics {
        let refusals = self.reads.iter().filter_map(|Taken { resource, attribute, place }| {
            let (schema, name) =
                (lineup.natively(&resource.provider, &resource.address.resource)?.1, attribute.as_ref()?);
            let detail = format!("It is read of a {} here. {}", schema.name, schema.block.why_without(name)?);
            let problem = Diagnostic::error(Code::Unsupported, format!("{} is not supported", Quoted(name)), detail);
            // A read that names its block is reported with that block.
            let is_reported = self.faulty().any(|(_, all)| all.iter().any(|it| it.summary == problem.summary));
            (!is_reported).then(|| lineup.with_way_out(problem.at(place.clone()).into(), &resource.provider))
        });
        refusals.flatten().collect()
    }
}

fn settings_of<'l>(lineup: &'l Lineup, provider: &ProviderAddress, tier: Tier) -> Option<&'l BlockSchema> {
    Some(&lineup.backend(&Route { provider: provider.clone(), tier }).ok()?.0.schema().settings)
}

fn is_lacking(problems: &Diagnostics) -> bool {
    problems.iter().any(|problem| problem.code == Code::Unsupported)
}
