//! What the engine asks of a source of provider plugins, and what a workspace allows of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::host::{JobSetup, LocalCommand, StrayFile, WrittenFiles};
use super::mocks::Mocks;
use super::{Backend, BackendError, ErrorClass};
use crate::lang::WorkingFiles;
use crate::lang::functions::ProviderFunction;
use crate::model::{Code, Diagnostic, ProviderSource, Release, State, Str, Value};

/// The plugins that an operator has installed.
#[async_trait]
pub trait PluginCatalog: Send + Sync {
    /// The sources that end in `name`.
    async fn sources(&self, name: &str) -> Result<BTreeSet<ProviderSource>, BackendError>;

    /// A plugin for use outside any job, as for its schemas. Fails with [`ErrorClass::Absent`] where no version at all is installed.
    async fn load(&self, request: &PluginRequest) -> Result<Plugin, BackendError>;

    fn start_job(self: Arc<Self>, setup: JobSetup) -> Arc<dyn PluginJob>;
}

/// The plugins and commands of one job, which share a folder. Dropping it ends them and removes the folder.
/// A job that starts no process has no folder, and costs nothing.
#[async_trait]
pub trait PluginJob: WorkingFiles {
    /// As [`PluginCatalog::load`], for a plugin that runs in this job's folder.
    async fn load(self: Arc<Self>, request: &PluginRequest) -> Result<Plugin, BackendError>;

    /// Runs a provisioner's command to its end. Its output goes to the job's log, and the end of that into an error.
    /// `stop` interrupts the command, and soon afterwards kills it.
    async fn run_command(&self, command: &LocalCommand, stop: &CancellationToken) -> Result<(), BackendError>;

    /// How the folder differs by now from the files that it started with. It fails past the limits on size.
    async fn written_files(&self) -> Result<WrittenFiles, BackendError>;

    /// The files that `written_files` leaves out, and that somebody would miss.
    async fn stray_files(&self) -> Result<Vec<StrayFile>, BackendError>;

    /// Tells the job, before its first process starts, what its objects hold. They may hold paths of an earlier job.
    fn note_state(&self, state: &State);

    /// What the job's commands have printed and, with a log level, its plugins. The secrets that have passed
    /// through any of them are masked, and so are those of `secrets`.
    fn log(&self, secrets: &Value) -> String;
}

/// The packages that were installed through the API, which every worker shares.
#[async_trait]
pub trait PackageStore: Send + Sync {
    /// The packages of every provider whose source ends in `name`.
    async fn packages(&self, name: &str) -> Result<Vec<StoredPackage>, BackendError>;

    /// Writes the package's archive to a new file at `path`.
    async fn fetch(&self, package: &StoredPackage, path: &std::path::Path) -> Result<(), BackendError>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredPackage {
    pub release: Release,
    /// Such as `linux_amd64`.
    pub platform: Str,
    /// The SHA-256 of its archive, in hexadecimal.
    pub checksum: Str,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PluginRequest {
    pub source: ProviderSource,
    /// The newest version that all of these allow is taken.
    pub constraints: Vec<Str>,
    /// This version is taken instead, if it is installed and allowed.
    pub preferred: Option<Str>,
    /// The checksums of a lock file. The package must have one of them, unless there are none.
    pub checksums: Vec<Str>,
    /// What the job calls the provider, where that may not be the last segment of its source.
    #[serde(default)]
    pub name: Option<Str>,
}

pub struct Plugin {
    pub release: Release,
    pub backend: Arc<dyn Backend>,
    pub functions: BTreeMap<Str, Arc<dyn ProviderFunction>>,
}

/// The plugins as one workspace may use them. In a pattern, a last `*` stands for any text.
#[derive(Clone)]
pub struct Plugins {
    pub catalog: Option<Arc<dyn PluginCatalog>>,
    /// The job in whose folder they run, if there is one.
    pub job: Option<Arc<dyn PluginJob>>,
    /// The workspace's environment variables, as the job has them.
    pub variables: BTreeMap<Str, Value>,
    /// This machine's home folder, where they may read it.
    pub home: Option<PathBuf>,
    /// Whether `local-exec` may run.
    pub allow_commands: bool,
    /// Patterns for the sources that may run.
    pub allowed: Vec<Str>,
    /// Patterns for the types that a plugin serves although a native backend has them.
    pub types: Vec<Str>,
    /// The addresses of the provider configurations whose settings a native backend has refused as unsupported.
    pub refused_natively: BTreeSet<Str>,
    pub mocks: Mocks,
}

impl PluginRequest {
    /// Asks for the newest version.
    pub fn new(source: ProviderSource) -> Self {
        Self { source, constraints: Vec::new(), preferred: None, checksums: Vec::new(), name: None }
    }

    pub(in crate::engine) fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub(in crate::engine) fn provider_name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.source.name())
    }
}

impl Default for Plugins {
    fn default() -> Self {
        Self {
            catalog: None,
            job: None,
            variables: BTreeMap::new(),
            home: None,
            allow_commands: false,
            allowed: vec!["*".into()],
            types: Vec::new(),
            refused_natively: BTreeSet::new(),
            mocks: Mocks::default(),
        }
    }
}

impl Plugins {
    pub(in crate::engine) fn must_serve(&self, type_name: &str) -> bool {
        matches_any(&self.types, type_name)
    }

    /// What runs the job's commands, if the workspace may run any.
    pub(in crate::engine) fn command_runner(&self) -> Result<&dyn PluginJob, Diagnostic> {
        match &self.job {
            Some(job) if self.allow_commands => Ok(&**job),
            _ => Err(Diagnostic::error(
                Code::Denied,
                "This workspace may not run commands",
                "The apply would run a local-exec provisioner. An admin of all workspaces can allow that: \
                 trueup workspace set --allow-commands true",
            )),
        }
    }

    fn allow(&self, source: &ProviderSource) -> bool {
        matches_any(&self.allowed, source.short()) || matches_any(&self.allowed, source.as_str())
    }

    pub async fn load(&self, request: &PluginRequest) -> Result<Plugin, BackendError> {
        let source = request.source.short();
        let Some(catalog) = &self.catalog else {
            let message = format!(
                "The plugin {source} could serve it: install that on the server with `trueup init`, or name a folder that has it with --plugin-dir."
            );
            return Err(BackendError::new(ErrorClass::Absent, message));
        };
        if !self.allow(&request.source) {
            let message = format!("This workspace may not run {source}. An admin can add it to its allowed_plugins.");
            return Err(BackendError::new(ErrorClass::Denied, message));
        }
        match &self.job {
            Some(job) => job.clone().load(request).await,
            None => catalog.load(request).await,
        }
    }

    /// The newest version of each allowed plugin that is called `name`, for where no document gives a source.
    pub async fn named(&self, name: &str) -> Result<Vec<Plugin>, BackendError> {
        let Some(catalog) = &self.catalog else { return Ok(Vec::new()) };
        let mut plugins = Vec::new();
        for source in catalog.sources(name).await?.into_iter().filter(|source| self.allow(source)) {
            plugins.push(catalog.load(&PluginRequest::new(source)).await?);
        }
        Ok(plugins)
    }
}

fn matches_any(patterns: &[Str], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start)))
}
