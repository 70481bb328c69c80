//! Reads live objects by their import ids, so that the blocks that import them can be written.

use std::sync::Arc;

use crate::domain::{AuditAction, ErrorCode, JobInputs, Role, Workspace, WorkspaceName};
use crate::engine::{self, Undeclared, WantedObject};
use crate::model::{Diagnostic, Diagnostics, ImportTarget, InstanceAddress, Mode, Object, ResourceSchema, State};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::jobs::attempts::isolated;
use crate::service::plans::documents::{DocumentSource, no_documents};
use crate::service::plugins::job::PreparedJob;
use crate::service::workspaces::connections::parse_provider;

impl Service {
    /// Reads a live object by its import id. Like a first plan, an upload creates the workspace.
    pub async fn look_up(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        source: DocumentSource,
        provider: Option<&str>,
        address: &InstanceAddress,
        id: String,
    ) -> Result<(Arc<ResourceSchema>, Object)> {
        caller.require_in(name, Role::Planner)?;
        if address.resource.mode != Mode::Managed {
            return Err(Error::invalid(
                ErrorCode::InvalidAddress,
                format!("{address} is a data source or an ephemeral resource, which is never imported."),
            ));
        }
        let type_name = address.type_name().clone();
        let default_provider = type_name.split_once('_').map_or(type_name.as_str(), |(prefix, _)| prefix);
        let provider = parse_provider(provider.unwrap_or(default_provider))?;
        self.backends_named(self.store.workspace_named(name).await?.as_ref(), &provider.name).await?;
        let workspace = self.start_lookup(caller, name, &source, format!("a {type_name}")).await?;
        let found = self
            .look_up_all(
                &workspace,
                source,
                vec![WantedObject { provider, type_name, target: ImportTarget::Id(id.into()) }],
            )
            .await?
            .pop();
        let found = found.ok_or_else(Diagnostics::default).and_then(|found| Ok(found?));
        found.map_err(|problems| Error::diagnosed(ErrorCode::LookupFailed, problems))
    }

    /// Reads the objects of the `import` blocks that have no `resource` block.
    pub async fn look_up_undeclared(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        source: DocumentSource,
    ) -> Result<Vec<Undeclared>> {
        caller.require_in(name, Role::Planner)?;
        let workspace = self.start_lookup(caller, name, &source, "the objects of import blocks".to_owned()).await?;
        let (job, state) = self.prepare_lookup(&workspace, source).await?;
        let found = isolated(async move || engine::look_up_undeclared(&job.environment, &job.documents, &state).await);
        lookup_result(found.await)
    }

    pub(in crate::service) async fn look_up_all(
        &self,
        workspace: &Workspace,
        source: DocumentSource,
        wanted: Vec<WantedObject>,
    ) -> Result<Vec<Result<(Arc<ResourceSchema>, Object), Diagnostic>>> {
        let (job, state) = self.prepare_lookup(workspace, source).await?;
        let found = isolated(async move || engine::look_up(&job.environment, &job.documents, &state, &wanted).await);
        lookup_result(found.await)
    }

    /// Finds or creates the workspace, and records in the audit log what is looked up.
    async fn start_lookup(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        source: &DocumentSource,
        subject: String,
    ) -> Result<Workspace> {
        let workspace = match source {
            DocumentSource::Upload(_) => self.store.ensure_workspace(name, &caller.actor).await?,
            DocumentSource::LastApplied(_) | DocumentSource::Snapshot(..) => {
                self.workspace_for(caller, name, Role::Planner).await?
            }
        };
        self.store.audit(caller.actor.audit_entry(AuditAction::ObjectLookUp, subject).about(name)).await?;
        Ok(workspace)
    }

    async fn prepare_lookup(&self, workspace: &Workspace, source: DocumentSource) -> Result<(PreparedJob, State)> {
        let documents = self.documents(workspace, source).await?.unwrap_or_else(no_documents);
        let job = self.prepare_read(workspace, documents, JobInputs::default()).await?;
        Ok((job, self.current_state(workspace).await?))
    }
}

/// The outer error is that of a panic.
fn lookup_result<T>(ended: Result<Result<T, Diagnostics>, Diagnostic>) -> Result<T> {
    let found = ended.unwrap_or_else(|panic| Err(panic.into()));
    found.map_err(|problems| Error::diagnosed(ErrorCode::LookupFailed, problems))
}
