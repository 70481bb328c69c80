//! Prepares a job that may run plugins: its credentials, its files and its ephemeral variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::domain::{FileChanges, Folder, JobInputs, PlanRecord, Workspace};
use crate::engine::{Environment, JobSetup, LogLevel, Parallelism};
use crate::lang::{Documents, StoredVariable, VariableValue, Variables, ephemeral_variables};
use crate::model::{Files, State, Str, Value};
use crate::service::handle::Service;
use crate::service::oidc::issuer::Purpose;
use crate::service::plans::documents::no_documents;
use crate::store::{Lease, StoreError};

/// What the engine is given. The job's processes and folder last until this and every clone of `environment` are gone.
pub struct PreparedJob {
    pub environment: Environment,
    pub documents: Documents,
    /// How the folder differed from the upload when the job started.
    pub(super) initial: FileChanges,
    pub(super) upload: Files,
    /// The values to mask in the log, besides those that the host has seen.
    pub(super) secrets: Value,
    pub(super) saved: Mutex<Saved>,
}

/// What an apply has stored so far.
#[derive(Default)]
pub(super) struct Saved {
    pub files: Option<FileChanges>,
    pub log: String,
}

impl PreparedJob {
    pub(in crate::service) fn note_state(&self, state: &State) {
        self.environment.plugins.job.iter().for_each(|job| job.note_state(state));
    }
}

impl Service {
    /// Prepares a job that only reads: a plan, a drift check or a look-up.
    pub(in crate::service) async fn prepare_read(
        &self,
        workspace: &Workspace,
        documents: Documents,
        inputs: JobInputs,
    ) -> Result<PreparedJob, StoreError> {
        let upload = Folder::of(&documents);
        let initial = match workspace.files {
            Some(id) if inputs.replays_upload => upload.carry(self.store.files(workspace.id, id).await?),
            Some(id) => upload.fill_in(self.store.files(workspace.id, id).await?),
            None => FileChanges::none(&upload.root),
        };
        self.prepare(workspace, Purpose::Read, upload, documents.variables, initial, inputs).await
    }

    /// An apply starts with what its plan has written and, if it is resumed, with what it has saved so far.
    pub(in crate::service) async fn prepare_apply(
        &self,
        lease: &Lease,
        plan: &PlanRecord,
    ) -> Result<PreparedJob, StoreError> {
        let (workspace, documents, inputs, files) = tokio::try_join!(
            self.store.workspace(lease.workspace),
            self.store.documents(lease.workspace, plan.documents),
            self.store.apply_inputs(lease.apply),
            self.store.apply_files(lease.apply),
        )?;
        let initial = match files {
            Some(id) => self.store.files(workspace.id, id).await?,
            None => FileChanges::none(&documents.root),
        };
        let is_kept = workspace.files.is_none() && files.is_none();
        let upload = Folder::of(&documents);
        let mut job = self.prepare(&workspace, Purpose::Write, upload, documents.variables, initial, inputs).await?;
        job.environment.other_workspaces = self.other_workspaces_of_job(&workspace, plan, Purpose::Write);
        job.saved.get_mut().files = is_kept.then(|| job.initial.clone());
        Ok(job)
    }

    /// A connection is tested in an empty folder.
    pub(in crate::service) async fn prepare_sign_in(
        &self,
        workspace: &Workspace,
        purpose: Purpose,
        mut environment: Environment,
    ) -> Result<Environment, StoreError> {
        let variables = self.process_variables(workspace, purpose).await?;
        self.start_plugin_job(&mut environment, workspace, Folder::of(&no_documents()), variables, None);
        Ok(environment)
    }

    async fn prepare(
        &self,
        workspace: &Workspace,
        purpose: Purpose,
        upload: Folder,
        mut variables: Variables,
        initial: FileChanges,
        JobInputs { ephemeral, log_level, parallelism, .. }: JobInputs,
    ) -> Result<PreparedJob, StoreError> {
        let (mut environment, process_variables) =
            tokio::try_join!(self.environment(workspace, purpose), self.process_variables(workspace, purpose))?;
        environment.parallelism = parallelism.map(Parallelism::new);
        let (files, root) = (Arc::new(upload.documents_with(&initial)), upload.root.clone());
        let mut secrets = Vec::from_iter(environment.connections.values().chain(process_variables.values()).cloned());
        let names = ephemeral_variables(&files, &root);
        if !names.is_empty() {
            variables.supply(&names, Variables { stored: self.stored_variables(workspace).await?, ..ephemeral });
        }
        secrets.extend(secret_values(&variables, |name| names.contains(name)));
        let uploaded = upload.files.clone();
        self.start_plugin_job(&mut environment, workspace, upload.with(&initial), process_variables, log_level);
        let documents = Documents { files, root, variables };
        let secrets = Value::tuple(secrets);
        Ok(PreparedJob { environment, documents, initial, upload: uploaded, secrets, saved: Mutex::default() })
    }

    fn start_plugin_job(
        &self,
        environment: &mut Environment,
        workspace: &Workspace,
        Folder { files, root, modes, times, .. }: Folder,
        variables: BTreeMap<Str, Value>,
        log_level: Option<LogLevel>,
    ) {
        environment.plugins.variables = variables.clone();
        environment.plugins.job = self.catalog.clone().map(|catalog| {
            catalog.start_job(JobSetup {
                workspace: workspace.name.as_str().into(),
                files: Arc::new(files),
                modes,
                times,
                root,
                variables,
                host_credentials: workspace.host_credentials,
                log_level,
            })
        });
    }

    /// The environment variables of the job's processes. A read-only value comes after its main one, and so replaces it.
    pub(in crate::service) async fn process_variables(
        &self,
        workspace: &Workspace,
        purpose: Purpose,
    ) -> Result<BTreeMap<Str, Value>, StoreError> {
        let stored = self.store.environment_variables(&workspace.name).await?;
        let usable = stored.into_iter().filter(|it| purpose == Purpose::Read || !it.key.read_only);
        Ok(usable.map(|it| (it.key.name.into(), Value::from(it.value.text).sensitive_if(it.value.sensitive))).collect())
    }
}

/// The values of the ephemeral variables, and of those that are stored as sensitive.
fn secret_values(variables: &Variables, is_ephemeral: impl Fn(&Str) -> bool) -> Vec<Value> {
    let hidden = |value: &VariableValue| match value {
        VariableValue::Value(value) => value.clone().sensitive(),
        VariableValue::Text(text) => Value::from(text.as_str()).sensitive(),
    };
    let is_secret = |(name, stored): &(&Str, &StoredVariable)| stored.sensitive || is_ephemeral(name);
    let stored = variables.stored.iter().filter(is_secret).map(|(_, stored)| hidden(&stored.value));
    let given = variables.given.iter().filter(|(name, _)| is_ephemeral(name)).map(|(_, value)| hidden(value));
    let texts = variables.environment.iter().filter(|(name, _)| is_ephemeral(name));
    stored.chain(given).chain(texts.map(|(_, text)| Value::from(text.as_str()).sensitive())).collect()
}
