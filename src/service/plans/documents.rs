//! Gathers the documents and variables that a plan is made from.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::domain::{ErrorCode, JobInputs, NewPlan, Provenance, Workspace};
use crate::engine::PlanOptions;
use crate::lang::{Documents, StoredVariable, Variables, ephemeral_variables};
use crate::model::{FilePath, Serial, Str};
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::StoreError;

/// Where a plan's documents come from. Variables given with stored ones replace theirs by name.
pub enum DocumentSource {
    Upload(Documents),
    LastApplied(Variables),
    Snapshot(Serial, Variables),
}

impl Service {
    /// The documents of `source`, with the workspace's variables as they are now, so that no rollback brings an old
    /// secret back. Gives `None` if the last applied documents are wanted, and there are none.
    pub(in crate::service) async fn documents(
        &self,
        workspace: &Workspace,
        source: DocumentSource,
    ) -> Result<Option<Documents>> {
        let Some(documents) = self.documents_from(workspace, source).await? else { return Ok(None) };
        Ok(Some(self.with_stored_variables(workspace, documents).await?))
    }

    pub(in crate::service) async fn with_stored_variables(
        &self,
        workspace: &Workspace,
        mut documents: Documents,
    ) -> Result<Documents, StoreError> {
        documents.variables.stored = self.stored_variables(workspace).await?;
        Ok(documents)
    }

    pub(in crate::service) async fn stored_variables(
        &self,
        workspace: &Workspace,
    ) -> Result<BTreeMap<Str, StoredVariable>, StoreError> {
        let stored = self.store.variables(&workspace.name).await?;
        Ok(stored.into_iter().map(|record| (record.name.into(), record.variable)).collect())
    }

    /// Stores the documents of a plan that is yet to be queued. The values of ephemeral variables are left out, and
    /// those that came with the request go to the plan's job alone.
    pub(in crate::service) async fn new_plan(
        &self,
        workspace: Workspace,
        mut documents: Documents,
        options: PlanOptions,
        provenance: Provenance,
    ) -> Result<NewPlan, StoreError> {
        let names = tokio::task::block_in_place(|| ephemeral_variables(&documents.files, &documents.root));
        let inputs = JobInputs { ephemeral: documents.variables.withhold(&names), ..JobInputs::default() };
        let withheld = documents.variables.withheld.iter().map(Str::to_string).collect();
        let documents = self.store.put_documents(workspace.id, &documents).await?;
        let (reverts, follows_outputs, replaces) = (false, false, None);
        Ok(NewPlan { workspace, documents, options, provenance, reverts, follows_outputs, replaces, withheld, inputs })
    }

    /// Decides whether absolute paths hold the folders' real names. Objects made from paths without them would be
    /// replaced if the names appeared. So they appear once an admin says so, or once the applied documents use no
    /// absolute path.
    pub(in crate::service) async fn with_settled_paths(
        &self,
        workspace: &Workspace,
        mut documents: Documents,
    ) -> Result<Documents, StoreError> {
        if workspace.named_root {
            return Ok(documents);
        }
        match workspace.documents {
            Some(id) if Documents::may_use_absolute_paths(&self.store.documents(workspace.id, id).await?.files) => {
                documents.forget_location();
            }
            _ => self.store.name_root(workspace.id).await?,
        }
        Ok(documents)
    }

    async fn documents_from(&self, workspace: &Workspace, source: DocumentSource) -> Result<Option<Documents>> {
        let (id, overrides) = match source {
            DocumentSource::Upload(documents) => return Ok(Some(self.with_settled_paths(workspace, documents).await?)),
            DocumentSource::LastApplied(overrides) => (workspace.documents, overrides),
            DocumentSource::Snapshot(serial, overrides) => {
                let detail = format!("Snapshot {serial} has no documents: it follows a destroy or precedes any apply.");
                let id = self.snapshot(workspace, serial).await?.documents;
                (Some(id.ok_or_else(|| Error::conflict(ErrorCode::NoDocuments, detail))?), overrides)
            }
        };
        let Some(id) = id else { return Ok(None) };
        let mut documents = self.store.documents(workspace.id, id).await?;
        documents.variables.environment.extend(overrides.environment);
        documents.variables.given.extend(overrides.given);
        Ok(Some(documents))
    }
}

pub fn no_documents() -> Documents {
    Documents { files: Arc::default(), root: FilePath::ROOT, variables: Variables::default() }
}
