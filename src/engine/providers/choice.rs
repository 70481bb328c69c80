//! Decides, type by type, whether a native backend has all that is used of it. The plugin serves the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::environment::connection_name;
use super::settings::fits;
use super::{BackendKind, ClientKey, Environment, JobBackends};
use crate::engine::journal::Intent;
use crate::lang::{AttributeUse, Configuration, Provider, Resource};
use crate::model::{BlockSchema, Code, Diagnostic, Diagnostics, ProviderAddress, Quoted, ResourceName, State, Str};

/// What a plan starts from, beside its documents.
#[derive(Clone, Copy)]
pub(in crate::engine) struct StoredWorkspace<'a> {
    pub environment: &'a Environment,
    pub state: &'a State,
    pub intents: &'a [Arc<Intent>],
}

/// What the native backends find wrong with the documents. Each may be a mistake, or something that they lack.
pub(super) struct NativeGaps<'a> {
    configuration: &'a Configuration,
    /// The problems of each of the configuration's resources. `None` where the plugin serves the block anyway.
    blocks: Vec<Option<Diagnostics>>,
    /// Reads that do not name their block, and uses of whole objects.
    reads: Vec<AttributeUse<'a>>,
    /// The provider configurations whose block, or whose stored connection, has a problem.
    settings: BTreeSet<&'a ProviderAddress>,
    stored: Option<StoredWorkspace<'a>>,
}

impl<'a> NativeGaps<'a> {
    pub fn find(backends: &JobBackends, configuration: &'a Configuration, stored: Option<StoredWorkspace<'a>>) -> Self {
        let native = |it: &Resource| backends.native_type(&it.provider, &it.address.resource).map(|(_, it)| &it.block);
        let blocks = configuration.resources().iter().map(|it| Some(it.validate_body(native(it)?))).collect();
        let mut reads =
            configuration.attribute_uses(|it| native(it).is_some_and(|schema| !schema.unsupported.is_empty()));
        reads.retain(|read| {
            native(read.resource).zip(read.attribute.as_ref()).is_none_or(|(schema, name)| !schema.has(name))
        });
        let mut gaps = Self { configuration, blocks, reads, settings: BTreeSet::new(), stored };
        let declared = configuration.providers().map(|provider| &provider.address);
        let providers: BTreeSet<_> = declared.chain(stored.iter().flat_map(|it| it.state.providers.keys())).collect();
        let falls_short = |provider: &&ProviderAddress| {
            let is_native = backends.is_native(&provider.name) && !JobBackends::is_built_in(&provider.name);
            // What is refused of one instance leaves the whole configuration to the plugin.
            let mut refused = stored.iter().flat_map(|it| &it.environment.plugins.refused_natively);
            let is_refused = refused.any(|it| it.split('[').next() == Some(&provider.without_key().to_string()));
            is_native && (is_refused || !gaps.takes_settings(backends, provider, BackendKind::Native))
        };
        gaps.settings = providers.into_iter().filter(falls_short).collect();
        gaps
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
    pub fn choose_plugins(&self, backends: &mut JobBackends) {
        for (resource @ Resource { provider, address, .. }, problems) in self.faulty() {
            let schema = backends.schema(&ClientKey::plugin(provider), &address.resource);
            if is_lacking(problems) || schema.is_ok_and(|schema| !resource.validate_body(&schema.block).has_errors()) {
                backends.leave_to_plugin(provider, &address.resource);
            }
        }
        for AttributeUse { resource: Resource { provider, address, .. }, attribute, .. } in &self.reads {
            let schema = backends.schema(&ClientKey::plugin(provider), &address.resource);
            if schema.is_ok_and(|schema| attribute.as_ref().is_none_or(|name| schema.block.has(name))) {
                backends.leave_to_plugin(provider, &address.resource);
            }
        }
        let mut settings = self.settings.clone();
        settings.retain(|provider| self.needs_plugin_for_settings(backends, provider));
        for (provider, name) in self.users().filter(|(provider, _)| settings.contains(provider)) {
            backends.leave_to_plugin(provider, name);
        }
    }

    /// The declared blocks and the stored objects, each with its provider.
    fn users(&self) -> impl Iterator<Item = (&'a ProviderAddress, &'a ResourceName)> {
        let declared = self.configuration.resources().iter().map(|it| (&it.provider, &*it.address.resource));
        let objects = self.stored.into_iter().flat_map(|stored| &stored.state.objects);
        declared.chain(objects.map(|(slot, record)| (&record.provider, &*slot.address.resource)))
    }

    pub fn needs_plugin_for_settings(&self, backends: &JobBackends, provider: &ProviderAddress) -> bool {
        let names_what_lacks = || {
            let block = self.configuration.provider(provider).zip(settings_of(backends, provider, BackendKind::Native));
            block.is_some_and(|(block, schema)| is_lacking(&block.validate_body(schema)))
        };
        self.settings.contains(provider)
            && backends.plugin(&provider.name).is_ok()
            && (names_what_lacks() || self.takes_settings(backends, provider, BackendKind::Plugin))
    }

    fn takes_settings(&self, backends: &JobBackends, provider: &ProviderAddress, kind: BackendKind) -> bool {
        let Some(schema) = settings_of(backends, provider, kind) else { return false };
        let connection = self.stored.and_then(|it| it.environment.connections.get(connection_name(provider).as_str()));
        self.configuration.provider(provider).is_none_or(|block: &Provider| !block.validate_body(schema).has_errors())
            && connection.is_none_or(|connection| fits(schema, connection))
    }

    /// What is wrong with the block at this position, if it is still served natively.
    pub fn of_block(&self, backends: &JobBackends, at: usize) -> Option<Diagnostics> {
        let Resource { provider, address, .. } = &self.configuration.resources()[at];
        backends.native_type(provider, &address.resource)?;
        Some(backends.with_plugin_hint(self.blocks[at].clone()?, provider))
    }

    /// The reads of what a native type is known to lack, where no plugin has taken the type.
    pub fn of_reads(&self, backends: &JobBackends) -> Vec<(Str, Diagnostics)> {
        let refusals = self.reads.iter().filter_map(|AttributeUse { resource, attribute, place }| {
            let (schema, name) =
                (backends.native_type(&resource.provider, &resource.address.resource)?.1, attribute.as_ref()?);
            let detail = format!("It is read of a {} here. {}", schema.name, schema.block.why_without(name)?);
            let problem = Diagnostic::error(Code::Unsupported, format!("{} is not supported", Quoted(name)), detail);
            // A read that names its block is reported with that block.
            let is_reported = self.faulty().any(|(_, all)| all.iter().any(|it| it.summary == problem.summary));
            let problems = backends.with_plugin_hint(problem.at(place.clone()).into(), &resource.provider);
            (!is_reported).then(|| (resource.provider.name.clone(), problems))
        });
        refusals.collect()
    }
}

fn settings_of<'l>(
    backends: &'l JobBackends,
    provider: &ProviderAddress,
    kind: BackendKind,
) -> Option<&'l BlockSchema> {
    Some(&backends.backend(&ClientKey { provider: provider.clone(), kind }).ok()?.0.schema().settings)
}

fn is_lacking(problems: &Diagnostics) -> bool {
    problems.iter().any(|problem| problem.code == Code::Unsupported)
}
