//! Finds the backends that documents need, and checks the documents against their schemas, with no values.

use std::collections::{BTreeMap, BTreeSet};

use super::choice::{NativeGaps, StoredWorkspace};
use super::{BackendKind, ClientKey, JobBackends};
use crate::engine::backend::PluginRequest;
use crate::lang::{
    Configuration, Documents, Provider, ProviderLock, Requirements, Resource, newest_allowed, read_locks,
};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Place, ProviderSource, Str};

/// What is wrong with a configuration's blocks, by the name of their provider.
pub(super) type ProblemsByProvider = Vec<(Str, Diagnostics)>;

/// Parses and checks the documents, decides what serves each type, and adds the needed plugins to `backends`.
pub(in crate::engine) async fn load_configuration(
    backends: &mut JobBackends,
    documents: &Documents,
    stored: Option<StoredWorkspace<'_>>,
) -> (Configuration, Diagnostics) {
    let (configuration, mut diagnostics) =
        Configuration::edited(documents, &|name| backends.is_native(name), backends.test_edits());
    let problems = diagnostics.absorb(choose_and_check(backends, &configuration, stored).await);
    diagnostics.extend(problems.into_iter().flatten().flat_map(|(_, problems)| problems));
    diagnostics.extend(unconfigured_aliases(&configuration));
    if let Some(StoredWorkspace { state, intents, .. }) = stored
        && !diagnostics.has_errors()
    {
        backends.load_stored(state, intents).await;
    }
    (configuration, diagnostics)
}

/// A module with `configuration_aliases` is valid on its own, but only its caller can give it those configurations.
pub(super) fn unconfigured_aliases(configuration: &Configuration) -> Diagnostics {
    let refusal = |provider: &Provider| {
        let detail = format!(
            "The root module expects {} from a caller. To plan it on its own, add a provider block with that alias.",
            provider.address
        );
        let problem = Diagnostic::error(Code::Undeclared, "Missing provider configuration", detail);
        Some(problem.at(configuration.expected_at(provider)?))
    };
    configuration.providers().filter_map(refusal).collect()
}

/// Loads the plugin behind `key`, if there is one, in the version that the documents ask for.
pub(in crate::engine) async fn load_plugin_of(
    backends: &mut JobBackends,
    key: &ClientKey,
    configuration: &Configuration,
    root: &FilePath,
) -> Result<(), Diagnostics> {
    if key.kind == BackendKind::Plugin {
        let names = [&key.provider.name].into();
        backends.load(requests(configuration, root, &configuration.requirements(), &names)?).await;
    }
    Ok(())
}

/// It fails where it is unclear which plugins are meant, as nothing more can be checked then.
pub(super) async fn choose_and_check(
    backends: &mut JobBackends,
    configuration: &Configuration,
    stored: Option<StoredWorkspace<'_>>,
) -> Result<ProblemsByProvider, Diagnostics> {
    if let Some(stored) = stored {
        backends.restore_choices(stored.state, stored.intents);
    }
    let (gaps, requirements) = (NativeGaps::find(backends, configuration, stored), configuration.requirements());
    let needed = plugins_needed(backends, configuration, &gaps, &requirements, stored);
    let tried = gaps.providers().filter(|name| !JobBackends::is_built_in(name));
    let requests = requests(configuration, configuration.root(), &requirements, &needed.iter().chain(tried).collect())?;
    backends.load(requests).await;
    gaps.choose_plugins(backends);

    let needed = plugins_needed(backends, configuration, &gaps, &requirements, stored);
    let mut found = ProblemsByProvider::new();
    for (name, wanted) in &requirements {
        found.push((name.clone(), check_calls(backends, name, wanted)));
        let without_effect = wanted.constraints.iter().filter(|_| !needed.contains(name)).map(|pin| {
            let detail = format!("No plugin of \"{name}\" runs here.");
            Diagnostic::warning(Code::NoEffect, "The provider's version constraint has no effect", detail)
                .at(pin.place.clone())
        });
        found.push((name.clone(), without_effect.collect()));
    }
    for key in &client_keys(backends, configuration, &gaps) {
        let problems = configuration.provider(&key.provider).map(|it| check_provider(backends, key, it));
        found.extend(problems.map(|problems| (key.provider.name.clone(), problems)));
    }
    for (at, resource) in configuration.resources().iter().enumerate() {
        let problems = gaps.of_block(backends, at).unwrap_or_else(|| check_resource(backends, resource));
        found.push((resource.provider.name.clone(), problems));
    }
    found.extend(gaps.of_reads(backends));
    // A provider that nothing here can serve is one problem, however many blocks it has.
    let mut missing = BTreeSet::new();
    for (name, problems) in
        found.iter_mut().filter(|(name, _)| backends.lacks_plugin(name) && !backends.is_native(name))
    {
        let is_new = |problem: &Diagnostic| problem.code != Code::Unsupported || missing.insert(name.clone());
        *problems = std::mem::take(problems).into_iter().filter(is_new).collect();
    }
    Ok(found)
}

/// The names of the providers whose plugins run in a version that the documents choose.
fn plugins_needed(
    backends: &JobBackends,
    configuration: &Configuration,
    gaps: &NativeGaps,
    requirements: &BTreeMap<Str, Requirements>,
    stored: Option<StoredWorkspace>,
) -> BTreeSet<Str> {
    let keys = client_keys(backends, configuration, gaps);
    let served = keys.iter().filter(|key| key.kind == BackendKind::Plugin).map(|key| &key.provider.name);
    let called = requirements.iter().filter(|(_, wanted)| !wanted.calls.is_empty()).map(|(name, _)| name);
    // The documents may still pin a provider whose last block is gone.
    let pinned = (stored.iter().flat_map(|stored| &stored.state.objects))
        .filter(|(slot, record)| backends.kind(&record.provider, &slot.address.resource) == BackendKind::Plugin)
        .map(|(_, record)| &record.provider.name)
        .filter(|name| requirements.get(*name).is_some_and(|wanted| !wanted.sources.is_empty()));
    served.chain(called).chain(pinned).filter(|name| !JobBackends::is_built_in(name)).cloned().collect()
}

/// A provider block that nothing uses is still checked, against the native backend if that has its settings.
fn client_keys(backends: &JobBackends, configuration: &Configuration, gaps: &NativeGaps) -> BTreeSet<ClientKey> {
    let used = configuration.resources().iter().map(|it| backends.client_key(&it.provider, &it.address.resource));
    let mut keys: BTreeSet<ClientKey> = used.collect();
    for Provider { address, .. } in configuration.providers() {
        let [native, plugin] =
            [BackendKind::Native, BackendKind::Plugin].map(|kind| ClientKey { provider: address.clone(), kind });
        if !keys.contains(&native) && !keys.contains(&plugin) {
            let is_native = backends.is_native(&address.name) && !gaps.needs_plugin_for_settings(backends, address);
            keys.insert(if is_native { native } else { plugin });
        }
    }
    keys
}

/// What the documents and their lock file ask of the plugin of each of `names`.
fn requests(
    configuration: &Configuration,
    root: &FilePath,
    requirements: &BTreeMap<Str, Requirements>,
    names: &BTreeSet<&Str>,
) -> Result<Vec<PluginRequest>, Diagnostics> {
    let locks = if names.is_empty() { Vec::new() } else { read_locks(configuration.files(), root)? };
    let (mut requests, mut problems, none) = (Vec::new(), Diagnostics::default(), Requirements::default());
    for &name in names {
        let request = problems.absorb(request(name, requirements.get(name).unwrap_or(&none), &locks));
        requests.extend(request.flatten().map(|request| request.named(name)));
    }
    problems.or_ok(requests)
}

fn request(name: &str, wanted: &Requirements, locks: &[ProviderLock]) -> Result<Option<PluginRequest>, Diagnostic> {
    let mut sources = wanted.sources.iter().filter_map(|(source, place)| Some((ProviderSource::parse(source)?, place)));
    let Some(source) = sources.next().map(|(source, _)| source).or_else(|| ProviderSource::parse(name)) else {
        return Ok(None);
    };
    if let Some((other, place)) = sources.find(|(other, _)| !other.is_same_provider(&source)) {
        let detail = format!(
            "The documents name {} and {}. A provider that trueup serves natively has one plugin, so name one of them in all modules.",
            source.short(),
            other.short()
        );
        return Err(Diagnostic::error(Code::Unsupported, "Two providers have one name", detail).at(place.clone()));
    }
    let constraints: Vec<Str> = wanted.constraints.iter().map(|pin| pin.constraint.clone()).collect();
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

fn check_calls(backends: &JobBackends, name: &str, wanted: &Requirements) -> Diagnostics {
    if wanted.calls.is_empty() {
        return Diagnostics::default();
    }
    let functions = backends.functions().remove(name);
    let check = |(function, place): &(Str, Place)| {
        let problem = match &functions {
            Some(functions) if functions.contains_key(function) => return None,
            Some(functions) => {
                let detail = format!("The {name} provider has no function {function}.");
                Diagnostic::error(Code::Undeclared, "Unknown function", detail).suggesting(function, functions.keys())
            }
            None => backends.unavailable_provider(name, &backends.plugin(name).err()?),
        };
        Some(problem.at(place.clone()))
    };
    wanted.calls.iter().filter_map(check).collect()
}

fn check_provider(backends: &JobBackends, key: &ClientKey, provider: &Provider) -> Diagnostics {
    let name = &provider.address.name;
    match backends.backend(key) {
        Ok((backend, _)) => {
            backends.with_plugin_hint(provider.validate_body(&backend.schema().settings), &key.provider)
        }
        Err(cause) if provider.place.is_some() && !backends.is_native(name) => {
            backends.unavailable_provider(name, &cause).at(provider.place.clone()).into()
        }
        Err(_) => Diagnostics::default(),
    }
}

fn check_resource(backends: &JobBackends, resource: &Resource) -> Diagnostics {
    let name = &resource.address.resource;
    let key = backends.client_key(&resource.provider, name);
    match backends.schema(&key, name) {
        Ok(schema) => resource.validate_body(&schema.block),
        Err(problem) => problem.at(resource.place.clone()).about(&resource.address).into(),
    }
}
