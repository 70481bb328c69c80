//! Gathers the documents and variables that a plan is made from.

use std::sync::Arc;

use crate::domain::{ErrorCode, Workspace};
use crate::lang::{Documents, Variables};
use crate::model::{FilePath, Serial};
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
        let stored = self.store.variables(workspace.id).await?;
        documents.variables.stored = stored.into_iter().map(|record| (record.name.into(), record.variable)).collect();
        Ok(documents)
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
            Some(id) if self.store.documents(workspace.id, id).await?.may_use_absolute_paths() => {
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
