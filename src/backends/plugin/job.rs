//! The plugins, commands and files of one job.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::backend::PluginBackend;
use super::command::Commands;
use super::diagnostics::fail_on_errors;
use super::functions::Function;
use super::host::blocking;
use super::launcher::Launcher;
use super::packages::{Candidate, Packages, not_installed};
use super::process::Program;
use super::protocol::{GetProviderSchemaRequest, GetResourceIdentitySchemasRequest};
use super::schema::Description;
use crate::engine::{BackendError, LocalCommand, Plugin, PluginJob, PluginRequest, StrayFile, Upload, WrittenFiles};
use crate::lang::WorkingFiles;
use crate::lang::functions::ProviderFunction;
use crate::model::{FilePath, ProviderSource, ServedBy, State, Str, Value};

pub struct Job {
    packages: Arc<Packages>,
    launcher: Arc<Launcher>,
    commands: Commands,
}

impl Job {
    pub fn new(packages: Arc<Packages>, launcher: Launcher) -> Self {
        Self { packages, launcher: Arc::new(launcher), commands: Commands::default() }
    }

    async fn plugin(&self, candidate: &Candidate, locked: &[Str]) -> Result<Plugin, BackendError> {
        let ((program, known), release) = (self.packages.prepare(candidate, locked).await?, candidate.release());
        let description = known.description.get_or_try_init(|| self.describe(&program, &release.source)).await?;
        let backend = Arc::new(PluginBackend::new(program, description.clone(), self.launcher.clone()));
        let functions = description.functions.iter().map(|(name, signature)| {
            let function = Function::new(name.clone(), signature.clone(), backend.clone());
            (name.clone(), Arc::new(function) as Arc<dyn ProviderFunction>)
        });
        Ok(Plugin { release, functions: functions.collect(), backend })
    }

    /// Every workspace shares the answer, so no job's files or variables may have a say in it.
    async fn describe(&self, program: &Program, source: &ProviderSource) -> Result<Arc<Description>, BackendError> {
        let process = Launcher::outside_jobs(self.launcher.settings.clone()).start(program, Upload::default()).await?;
        let schemas = process.ask(&GetProviderSchemaRequest {}).await?;
        fail_on_errors(&schemas.diagnostics)?;
        // An older plugin lacks the call, and its types then have no identity.
        let identities = process.ask_if_supported(&GetResourceIdentitySchemasRequest {}).await?.unwrap_or_default();
        Description::new(&schemas, &identities, source.as_str()).map(Arc::new)
    }
}

#[async_trait]
impl PluginJob for Job {
    async fn load(self: Arc<Self>, request: &PluginRequest) -> Result<Plugin, BackendError> {
        let mut refusal = not_installed(&request.source, None);
        for candidate in self.packages.candidates(request).await? {
            match self.plugin(&candidate, &request.checksums).await {
                Ok(plugin) => return Ok(plugin),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    async fn run_command(&self, command: &LocalCommand, stop: &CancellationToken) -> Result<(), BackendError> {
        let workplace = self.launcher.workplace().await?;
        self.commands.run(command, &workplace, stop).await
    }

    async fn written_files(&self) -> Result<WrittenFiles, BackendError> {
        let Some(workplace) = self.launcher.workplace_so_far().cloned() else { return Ok(WrittenFiles::new()) };
        blocking(move || workplace.folder.written(&workplace.transcript)).await.map_err(cannot_keep)
    }

    async fn stray_files(&self) -> Result<Vec<StrayFile>, BackendError> {
        let Some(workplace) = self.launcher.workplace_so_far().cloned() else { return Ok(Vec::new()) };
        blocking(move || workplace.folder.strays()).await.map_err(cannot_keep)
    }

    fn note_state(&self, state: &State) {
        // Of the native types, only `terraform_data` hands its values to a process.
        let mut objects = state.objects.iter().filter(|(slot, record)| {
            record.served_by != ServedBy::Native || slot.address.type_name() == "terraform_data"
        });
        if objects.any(|(_, record)| has_absolute_path(&record.object.attributes)) {
            self.launcher.expect_absolute_paths();
        }
    }

    fn log(&self, secrets: &Value) -> String {
        let Some(workplace) = self.launcher.workplace_so_far() else { return String::new() };
        workplace.transcript.note_secrets(secrets);
        workplace.transcript.text()
    }
}

fn has_absolute_path(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains("/upload/"))
        || value.as_items().is_some_and(|items| items.iter().any(has_absolute_path))
        || value.as_entries().is_some_and(|entries| entries.iter().any(|(_, value)| has_absolute_path(value)))
}

impl WorkingFiles for Job {
    fn may_have_changed(&self) -> bool {
        self.launcher.workplace_so_far().is_some()
    }

    fn read(&self, path: &FilePath) -> io::Result<Option<Arc<[u8]>>> {
        match self.launcher.workplace_so_far() {
            Some(workplace) => workplace.folder.read(path),
            None => Ok(self.launcher.setup.files.get(path).cloned()),
        }
    }

    fn list(&self, folder: &FilePath) -> io::Result<Vec<FilePath>> {
        match self.launcher.workplace_so_far() {
            Some(workplace) => workplace.folder.list(folder),
            None => Ok(self.launcher.setup.files.keys().filter(|path| path.below(folder).is_some()).cloned().collect()),
        }
    }
}

fn cannot_keep(error: std::io::Error) -> BackendError {
    BackendError::rejected(format!("The files that the job wrote cannot be kept: {error}."))
}
