//! Which backend serves each type in one job: the native one where it has the type and all that is
//! used of it, and else the provider's plugin.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;

use super::{BackendKind, ClientKey, OpenResources};
use crate::engine::backend::{Backend, BackendError, Backends, ErrorClass, Plugin, PluginRequest, Plugins};
use crate::engine::journal::Intent;
use crate::engine::tfstate_object::write::exceeds_native_type;
use crate::lang::functions::ProviderFunctions;
use crate::lang::{Run, TestEdits, terraform_functions};
use crate::model::{
    Code, Diagnostic, Diagnostics, InstanceAddress, Mode, ProviderAddress, ProviderSource, ResourceName,
    ResourceSchema, ServedBy, State, Str, UniqueKey, Value, nearest,
};

/// Terraform's own provider, which has no plugin.
const BUILT_IN: &str = "terraform";

pub(in crate::engine) struct JobBackends {
    native: Arc<Backends>,
    plugins: Plugins,
    /// The plugins by provider name. A failure to load one is reported where it is needed.
    loaded: BTreeMap<Str, (PluginRequest, Result<Plugin, BackendError>)>,
    /// The types that are left to the plugin although the native backend has them, by provider name and mode.
    left_to_plugin: BTreeMap<(Str, Mode), BTreeSet<Str>>,
    pub open_resources: OpenResources,
}

impl JobBackends {
    pub fn new(native: &Arc<Backends>, plugins: &Plugins) -> Self {
        Self {
            native: native.clone(),
            plugins: plugins.clone(),
            loaded: BTreeMap::new(),
            left_to_plugin: BTreeMap::new(),
            open_resources: OpenResources::default(),
        }
    }

    /// Loads the first of the requests for each provider that has no plugin loaded yet.
    pub async fn load(&mut self, requests: impl IntoIterator<Item = PluginRequest>) {
        let mut wanted = BTreeMap::new();
        for request in requests.into_iter().filter(|request| !self.loaded.contains_key(request.provider_name())) {
            wanted.entry(Str::from(request.provider_name())).or_insert(request);
        }
        let plugins = join_all(wanted.values().map(|request| self.plugins.load(request))).await;
        self.loaded.extend(wanted.into_iter().zip(plugins).map(|((name, request), plugin)| (name, (request, plugin))));
    }

    /// Loads what stored objects and open intents need, in the versions that last served them if possible.
    pub async fn load_stored(&mut self, state: &State, intents: &[Arc<Intent>]) {
        self.restore_choices(state, intents);
        let objects = state.objects.iter().map(|(slot, it)| (&it.provider, &slot.address, &it.served_by));
        let intended = intents.iter().map(|intent| (&intent.provider, &intent.address, &ServedBy::Native));
        let mut requests = BTreeMap::new();
        for (provider, address, served_by) in objects.chain(intended) {
            if self.kind(provider, &address.resource) == BackendKind::Plugin || *served_by != ServedBy::Native {
                requests.entry(&provider.name).or_insert_with(|| match served_by {
                    ServedBy::Plugin(release) => Some(PluginRequest {
                        preferred: Some(release.version.clone()),
                        ..PluginRequest::new(release.source.clone())
                    }),
                    ServedBy::Native => {
                        ProviderSource::parse(&state.provider_or_default(provider).source).map(PluginRequest::new)
                    }
                });
            }
        }
        self.load(Vec::from_iter(requests.into_iter().filter_map(|(name, request)| Some(request?.named(name))))).await;
    }

    /// A type that was left to the plugin stays there while it has objects. So does one whose objects hold what the
    /// native type lacks, as they may after a push or once `plugin_types` is cleared.
    pub fn restore_choices(&mut self, state: &State, intents: &[Arc<Intent>]) {
        let objects = state.objects.iter().map(|(slot, record)| (&record.provider, &slot.address, Some(record)));
        let intended = intents.iter().map(|intent| (&intent.provider, &intent.address, None));
        for (provider, address, record) in objects.chain(intended) {
            let Some((backend, schema)) = self.native_type(provider, &address.resource) else { continue };
            let stored = state.providers.get(provider);
            if stored.is_some_and(|stored| stored.left_to_plugin.contains(address.type_name()))
                || record.is_some_and(|it| it.served_by != ServedBy::Native && exceeds_native_type(backend, schema, it))
            {
                self.choose_plugin(provider, &address.resource);
            }
        }
    }

    /// Requests for exactly the plugins that are loaded.
    pub fn pinned(&self) -> Vec<PluginRequest> {
        let pin = |(request, plugin): &(PluginRequest, Result<Plugin, _>)| {
            Some(PluginRequest { constraints: vec![plugin.as_ref().ok()?.release.version.clone()], ..request.clone() })
        };
        self.loaded.values().filter_map(pin).collect()
    }

    pub(super) fn functions(&self) -> ProviderFunctions {
        let plugins = self.loaded.iter().filter_map(|(name, (_, plugin))| Some((name, plugin.as_ref().ok()?)));
        let of_plugins = plugins.map(|(name, plugin)| (name.clone(), plugin.functions.clone()));
        of_plugins.chain([(BUILT_IN.into(), terraform_functions())]).collect()
    }

    /// What expressions see of the job.
    pub fn run(&self, workspace: &Str, applying: bool, planned_at: &Str) -> Run {
        let folder = self.plugins.job.clone().map(|job| job as _);
        Run {
            workspace: workspace.clone(),
            applying,
            planned_at: planned_at.clone(),
            home: self.plugins.home.as_ref().map(|home| home.to_string_lossy().into()),
            functions: self.functions(),
            folder,
        }
    }

    pub fn is_native(&self, name: &str) -> bool {
        self.native.contains_key(name)
    }

    pub fn is_built_in(name: &str) -> bool {
        name == BUILT_IN
    }

    pub(super) fn kind(&self, provider: &ProviderAddress, name: &ResourceName) -> BackendKind {
        let left = self.left_to_plugin.get(&(provider.name.clone(), name.mode));
        let is_native = self.has_natively(provider, name)
            && !self.plugins.must_serve(&name.type_name)
            && !left.is_some_and(|types| types.contains(&name.type_name));
        if is_native || Self::is_built_in(&provider.name) { BackendKind::Native } else { BackendKind::Plugin }
    }

    pub fn client_key(&self, provider: &ProviderAddress, name: &ResourceName) -> ClientKey {
        ClientKey { provider: provider.clone(), kind: self.kind(provider, name) }
    }

    /// The native backend and its schema, if they serve the type.
    pub fn native_type(
        &self,
        provider: &ProviderAddress,
        name: &ResourceName,
    ) -> Option<(&dyn Backend, &ResourceSchema)> {
        if self.kind(provider, name) != BackendKind::Native {
            return None;
        }
        let backend = self.native.get(&provider.name)?;
        Some((&**backend, backend.schema().types(name.mode).get(&name.type_name)?))
    }

    pub fn native_backend(&self, name: &str) -> Option<&Arc<dyn Backend>> {
        self.native.get(name)
    }

    pub fn choose_plugin(&mut self, provider: &ProviderAddress, name: &ResourceName) {
        if self.native_type(provider, name).is_some() {
            self.left_to_plugin.entry((provider.name.clone(), name.mode)).or_default().insert(name.type_name.clone());
        }
    }

    /// Chooses the plugin if it is loaded and has the type, and says whether it does.
    pub fn leave_to_plugin(&mut self, provider: &ProviderAddress, name: &ResourceName) -> bool {
        let plugin = self.plugin(&provider.name);
        let has_type = plugin.is_ok_and(|it| it.backend.schema().types(name.mode).contains_key(&name.type_name));
        if has_type {
            self.choose_plugin(provider, name);
        }
        has_type
    }

    /// The resource types that were left to a provider's plugin, other than by `plugin_types`.
    pub fn chosen_types(&self, provider: &ProviderAddress) -> BTreeSet<Str> {
        self.left_to_plugin.get(&(provider.name.clone(), Mode::Managed)).cloned().unwrap_or_default()
    }

    /// Extends each error about something unsupported with why the provider's plugin cannot step in.
    pub fn with_plugin_hint(&self, problems: Diagnostics, provider: &ProviderAddress) -> Diagnostics {
        let Some((_, Err(cause))) = self.loaded.get(&provider.name) else { return problems };
        let advise = |mut problem: Diagnostic| {
            if problem.code == Code::Unsupported {
                problem.detail += &format!(" {cause}");
            }
            problem
        };
        problems.into_iter().map(advise).collect()
    }

    fn has_natively(&self, provider: &ProviderAddress, name: &ResourceName) -> bool {
        let native = self.native.get(&provider.name);
        native.is_some_and(|backend| backend.schema().types(name.mode).contains_key(&name.type_name))
    }

    pub fn plugin(&self, name: &str) -> Result<&Plugin, BackendError> {
        let (_, plugin) = self.loaded.get(name).ok_or_else(|| no_backend(name))?;
        plugin.as_ref().map_err(Clone::clone)
    }

    /// Whether the plugin was asked for, and no version of it is installed.
    pub(super) fn lacks_plugin(&self, name: &str) -> bool {
        matches!(self.loaded.get(name), Some((_, Err(cause))) if cause.class == ErrorClass::Absent)
    }

    /// What was asked of the plugin.
    pub(super) fn request(&self, name: &str) -> Option<&PluginRequest> {
        self.loaded.get(name).map(|(request, _)| request)
    }

    pub fn backend(
        &self,
        ClientKey { provider, kind }: &ClientKey,
    ) -> Result<(&Arc<dyn Backend>, ServedBy), BackendError> {
        let real = match kind {
            BackendKind::Native => {
                Ok((self.native.get(&provider.name).ok_or_else(|| no_backend(&provider.name))?, ServedBy::Native))
            }
            BackendKind::Plugin => {
                self.plugin(&provider.name).map(|it| (&it.backend, ServedBy::Plugin(it.release.clone())))
            }
        };
        real.map(|(real, served_by)| (self.plugins.mocks.get(provider).unwrap_or(real), served_by))
    }

    pub fn test_edits(&self) -> Option<Arc<TestEdits>> {
        self.plugins.mocks.edits.clone()
    }

    pub fn schema(&self, key: &ClientKey, name: &ResourceName) -> Result<Arc<ResourceSchema>, Diagnostic> {
        let backend = self.backend(key).map_err(|error| self.unavailable(&key.provider, name, &error))?.0;
        let types = backend.schema().types(name.mode);
        types.get(&name.type_name).cloned().ok_or_else(|| unknown_type(name).suggesting(&name.type_name, types.keys()))
    }

    /// The schema by which `provider` serves a type in this job, if it does.
    pub fn served_schema(&self, provider: &ProviderAddress, name: &ResourceName) -> Option<Arc<ResourceSchema>> {
        let (backend, _) = self.backend(&self.client_key(provider, name)).ok()?;
        backend.schema().types(name.mode).get(&name.type_name).cloned()
    }

    /// Why a type is not served, given why its plugin is not at hand.
    fn unavailable(&self, provider: &ProviderAddress, name: &ResourceName, cause: &BackendError) -> Diagnostic {
        let ResourceName { mode, type_name, .. } = name;
        let known = || self.native.values().flat_map(|backend| backend.schema().types(*mode).keys());
        let native = self.native.get(&provider.name);
        let lacks = native.map(|backend| *mode == Mode::Ephemeral || (backend.schema().lacks)(*mode, type_name));
        match lacks {
            _ if cause.class != ErrorClass::Absent || self.has_natively(provider, name) => {
                unusable(&provider.name, cause)
            }
            Some(true) => Diagnostic::error(
                Code::Unsupported,
                format!("Unsupported {} \"{type_name}\"", noun(*mode)),
                format!(
                    "The Terraform provider has this {}, and trueup's {} backend does not. {cause}",
                    noun(*mode),
                    provider.name
                ),
            ),
            None if nearest(type_name, known()).is_none() => self.unavailable_provider(&provider.name, cause),
            _ => unknown_type(name).suggesting(type_name, known()),
        }
    }

    pub fn unavailable_provider(&self, name: &str, cause: &BackendError) -> Diagnostic {
        if cause.class != ErrorClass::Absent || self.is_native(name) {
            return unusable(name, cause);
        }
        let names: Vec<&str> = self.native.keys().map(Str::as_str).collect();
        let detail = format!("trueup has backends for: {}. {cause}", names.join(", "));
        Diagnostic::error(Code::Unsupported, format!("Unsupported provider \"{name}\""), detail).suggesting(name, names)
    }
}

/// The schemas of a state's objects.
pub struct StoredSchemas(JobBackends);

impl StoredSchemas {
    pub async fn load(state: &State, native: &Arc<Backends>, plugins: &Plugins) -> Self {
        let mut backends = JobBackends::new(native, plugins);
        backends.load_stored(state, &[]).await;
        Self(backends)
    }

    pub fn of(&self, provider: &ProviderAddress, name: &ResourceName) -> Option<Arc<ResourceSchema>> {
        self.0.served_schema(provider, name)
    }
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

fn no_backend(name: &str) -> BackendError {
    BackendError::new(ErrorClass::Absent, format!("trueup has no backend and no plugin named \"{name}\"."))
}

fn unusable(name: &str, cause: &BackendError) -> Diagnostic {
    let code = if cause.class == ErrorClass::Denied { Code::Denied } else { Code::PluginUnavailable };
    Diagnostic::error(code, format!("Cannot use the {name} plugin"), &cause.message)
}

fn unknown_type(ResourceName { mode, type_name, .. }: &ResourceName) -> Diagnostic {
    let (summary, detail) = (
        format!("Unknown {} \"{type_name}\"", noun(*mode)),
        format!("No provider has a {} of this name.", noun(*mode)),
    );
    Diagnostic::error(Code::UnknownType, summary, detail)
}

fn noun(mode: Mode) -> &'static str {
    match mode {
        Mode::Managed => "resource type",
        Mode::Data => "data source",
        Mode::Ephemeral => "ephemeral resource type",
    }
}
