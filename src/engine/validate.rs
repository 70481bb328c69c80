//! Finds the backends that documents need, and checks the documents against their schemas, with no values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::choice::{Shortfalls, Stored};
use super::lineup::{Lineup, Route, Tier};
use super::{Backends, PluginRequest, Plugins};
use crate::lang::{Configuration, Lock, Provider, Requirements, Resource, newest_allowed, read_locks};
use crate::model::{
    Code, Diagnostic, Diagnostics, FilePath, Files, InstanceAddress, Place, ProviderAddress, ProviderSource,
    ResourceName, ResourceSchema, Str, UniqueKey, Value,
};

/// All that is wrong with the documents, or that trueup does not support, as far as it shows without variables.
pub async fn validate(native: &Arc<Backends>, plugins: &Plugins, files: Arc<Files>, root: &FilePath) -> Diagnostics {
    load(&mut Lineup::new(native, plugins), files, root, None).await.1
}

/// The schema of a type that a native backend has.
pub fn schema_of(backends: &Backends, provider: &ProviderAddress, name: &ResourceName) -> Option<Arc<ResourceSchema>> {
    backends.get(&provider.name)?.schema().types(name.mode).get(&name.type_name).cloned()
}

/// The names that an object holds, where a native backend has its type.
pub fn keys_of(
    backends: &Backends,
    provider: &ProviderAddress,
    address: &InstanceAddress,
    attributes: &Value,
) -> Vec<UniqueKey> {
    schema_of(backends, provider, &address.resource).map(|schema| (schema.keys)(attributes)).unwrap_or_default()
}

/// Also decides what serves each type, and adds the plugins that are needed to `lineup`.
pub(super) async fn load(
    lineup: &mut Lineup,
    files: Arc<Files>,
    root: &FilePath,
    stored: Option<Stored<'_>>,
) -> (Configuration, Diagnostics) {
    let (configuration, mut diagnostics) = Configuration::load(files, root);
    let checked = check_all(lineup, &configuration, root, stored).await;
    diagnostics.extend(checked.unwrap_or_else(|problems| problems));
    if let Some(Stored { state, intents, .. }) = stored.filter(|_| !diagnostics.has_errors()) {
        lineup.load_stored(state, intents).await;
    }
    (configuration, diagnostics)
}

/// Fails where it cannot even tell which plugins are meant.
async fn check_all(
    lineup: &mut Lineup,
    configuration: &Configuration,
    root: &FilePath,
    stored: Option<Stored<'_>>,
) -> Result<Diagnostics, Diagnostics> {
    stored.iter().for_each(|stored| lineup.recall(stored.state, stored.intents));
    let (shortfalls, requirements) = (Shortfalls::find(lineup, configuration, stored), configuration.requirements());
    let needed = plugins_needed(lineup, configuration, &shortfalls, &requirements, stored);
    let tried = shortfalls.providers().filter(|name| !Lineup::is_built_in(name));
    lineup.load(requests(configuration, root, &requirements, &needed.iter().chain(tried).collect())?).await;
    shortfalls.settle(lineup);

    let needed = plugins_needed(lineup, configuration, &shortfalls, &requirements, stored);
    let mut diagnostics = Diagnostics::default();
    for (name, wanted) in &requirements {
        diagnostics.extend(check_calls(lineup, name, wanted));
        diagnostics.extend(wanted.pins.iter().filter(|_| !needed.contains(name)).map(|pin| {
            let detail = format!("No plugin of \"{name}\" runs here.");
            Diagnostic::warning(Code::NoEffect, "The provider's version constraint has no effect", detail)
                .at(pin.place.clone())
        }));
    }
    for route in &routes(lineup, configuration, &shortfalls) {
        diagnostics.extend(configuration.provider(&route.provider).into_iter().flat_map(|it| check(lineup, route, it)));
    }
    for (at, resource) in configuration.resources().iter().enumerate() {
        diagnostics.extend(shortfalls.of_block(lineup, at).unwrap_or_else(|| check_resource(lineup, resource)));
    }
    diagnostics.extend(shortfalls.of_reads(lineup));
    Ok(diagnostics)
}

/// The names of the providers whose plugins run in a version that the documents choose.
fn plugins_needed(
    lineup: &Lineup,
    configuration: &Configuration,
    shortfalls: &Shortfalls,
    requirements: &BTreeMap<Str, Requirements>,
    stored: Option<Stored>,
) -> BTreeSet<Str> {
    let routes = routes(lineup, configuration, shortfalls);
    let served = routes.iter().filter(|route| route.tier == Tier::Plugin).map(|route| &route.provider.name);
    let called = requirements.iter().filter(|(_, wanted)| !wanted.calls.is_empty()).map(|(name, _)| name);
    // The documents may still pin a provider whose last block is gone.
    let pinned = (stored.iter().flat_map(|stored| &stored.state.objects))
        .filter(|(slot, record)| lineup.tier(&record.provider, &slot.address.resource) == Tier::Plugin)
        .map(|(_, record)| &record.provider.name)
        .filter(|name| requirements.get(*name).is_some_and(|wanted| !wanted.sources.is_empty()));
    served.chain(called).chain(pinned).filter(|name| !Lineup::is_built_in(name)).cloned().collect()
}

/// A provider block that nothing uses is still checked, against the native backend if that has its settings.
fn routes(lineup: &Lineup, configuration: &Configuration, shortfalls: &Shortfalls) -> BTreeSet<Route> {
    let used = configuration.resources().iter().map(|it| lineup.route(&it.provider, &it.address.resource));
    let mut routes: BTreeSet<Route> = used.collect();
    for Provider { address, .. } in configuration.providers() {
        let [native, plugin] = [Tier::Native, Tier::Plugin].map(|tier| Route { provider: address.clone(), tier });
        if !routes.contains(&native) && !routes.contains(&plugin) {
            let is_native = lineup.is_native(&address.name) && !shortfalls.needs_plugin_for_settings(lineup, address);
            routes.insert(if is_native { native } else { plugin });
        }
    }
    routes
}

/// What the documents and their lock file ask of the plugin of each of `names`.
pub(super) fn requests(
    configuration: &Configuration,
    root: &FilePath,
    requirements: &BTreeMap<Str, Requirements>,
    names: &BTreeSet<&Str>,
) -> Result<Vec<PluginRequest>, Diagnostics> {
    let locks = if names.is_empty() { Vec::new() } else { read_locks(configuration.files(), root)? };
    let (mut requests, mut problems, none) = (Vec::new(), Diagnostics::default(), Requirements::default());
    for &name in names {
        requests.extend(problems.absorb(request(name, requirements.get(name).unwrap_or(&none), &locks)).flatten());
    }
    problems.or_ok(requests)
}

fn request(name: &str, wanted: &Requirements, locks: &[Lock]) -> Result<Option<PluginRequest>, Diagnostic> {
    let mut sources = wanted.sources.iter().filter_map(|(source, place)| Some((ProviderSource::parse(source)?, place)));
    let Some(source) = sources.next().map(|(source, _)| source).or_else(|| ProviderSource::parse(name)) else {
        return Ok(None);
    };
    if let Some((other, place)) = sources.find(|(other, _)| !other.is_same_provider(&source)) {
        let detail =
            format!("The documents name {} and {}, and trueup tells providers by name.", source.short(), other.short());
        return Err(Diagnostic::error(Code::Unsupported, "Two providers have one name", detail).at(place.clone()));
    }
    let constraints: Vec<Str> = wanted.pins.iter().map(|pin| pin.constraint.clone()).collect();
    let Some(lock) = locks.iter().find(|lock| lock.source.is_same_provider(&source)) else {
        return Ok(Some(PluginRequest { constraints, ..PluginRequest::new(source) }));
    };
    if newest_allowed([lock.version.as_str()], &constraints).is_none() {
        let detail = format!(
            "It has {} {}, and the documents ask for \"{}\". Run `terraform init -upgrade`, or remove the entry.",
            source.short(),
            lock.version,
            constraints.join(", ")
        );
        return Err(Diagnostic::error(Code::Invalid, "The lock file is out of date", detail).at(lock.place.clone()));
    }
    let (constraints, checksums) = (vec![lock.version.clone()], lock.checksums.clone());
    Ok(Some(PluginRequest { constraints, checksums, ..PluginRequest::new(source) }))
}

fn check_calls(lineup: &Lineup, name: &str, wanted: &Requirements) -> Diagnostics {
    let check = |(function, place): &(Str, Place)| {
        let problem = match lineup.plugin(name) {
            Ok(plugin) if plugin.functions.contains_key(function) => return None,
            Ok(plugin) => {
                let detail = format!("The {name} plugin has no function {function}.");
                Diagnostic::error(Code::Undeclared, "Unknown function", detail)
                    .suggesting(function, plugin.functions.keys())
            }
            Err(_) if Lineup::is_built_in(name) => {
                let detail = "trueup lacks the functions of the built-in provider.";
                Diagnostic::error(Code::Unsupported, "Unsupported function", detail)
            }
            Err(cause) => lineup.unserved_provider(name, &cause),
        };
        Some(problem.at(place.clone()))
    };
    wanted.calls.iter().filter_map(check).collect()
}

fn check(lineup: &Lineup, route: &Route, provider: &Provider) -> Diagnostics {
    let name = &provider.address.name;
    match lineup.backend(route) {
        Ok((backend, _)) => lineup.with_way_out(provider.check_shape(&backend.schema().settings), &route.provider),
        Err(cause) if provider.place.is_some() && !lineup.is_native(name) => {
            lineup.unserved_provider(name, &cause).at(provider.place.clone()).into()
        }
        Err(_) => Diagnostics::default(),
    }
}

fn check_resource(lineup: &Lineup, resource: &Resource) -> Diagnostics {
    let name = &resource.address.resource;
    let route = lineup.route(&resource.provider, name);
    match lineup.schema(&route, name) {
        Ok(schema) => resource.check_shape(&schema.block),
        Err(problem) => problem.at(resource.place.clone()).about(&resource.address).into(),
    }
}
