//! Listing, downloading and forgetting the files that plugins and commands have written.

use crate::domain::{ApplyId, AuditAction, ErrorCode, FileListing, FilesId, Role, Workspace, WorkspaceName};
use crate::model::{FilePath, Files};
use crate::render::counted;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

/// Whose files are meant: those that a workspace keeps now, or those that an apply has left.
pub enum FileOwner {
    Workspace(WorkspaceName),
    Apply(ApplyId),
}

pub struct FilesView {
    pub listing: FileListing,
    /// The folder or repository that the upload came from.
    pub origin: Option<String>,
}

impl Service {
    /// A planner may list them, as a plan can read them anyway.
    pub async fn written_files(&self, caller: &Caller, owner: &FileOwner) -> Result<FilesView> {
        let (workspace, id) = self.files_of(caller, owner, Role::Planner).await?;
        let Some(id) = id else {
            return Ok(FilesView { listing: FileListing { root: FilePath::ROOT, files: Vec::new() }, origin: None });
        };
        Ok(FilesView { listing: self.store.file_listing(workspace.id, id).await?, origin: workspace.origin })
    }

    pub async fn download_files(&self, caller: &Caller, owner: &FileOwner, paths: &[FilePath]) -> Result<Files> {
        let (workspace, id) = self.files_of(caller, owner, Role::Applier).await?;
        let files = match id {
            Some(id) => self.store.file_contents(workspace.id, id, paths).await?,
            None => Files::new(),
        };
        if let Some(path) = paths.iter().find(|path| !files.contains_key(path)) {
            return Err(Error::not_found(ErrorCode::FileNotFound, format!("No file \"{path}\" is kept.")));
        }
        let detail = match owner {
            FileOwner::Workspace(_) => counted(files.len(), "file"),
            FileOwner::Apply(id) => format!("{} of apply {id}", counted(files.len(), "file")),
        };
        self.store.audit(caller.actor.audit_entry(AuditAction::FilesDownload, detail).about(&workspace.name)).await?;
        Ok(files)
    }

    pub async fn clear_files(&self, caller: &Caller, name: &WorkspaceName) -> Result<()> {
        let workspace = self.workspace_for(caller, name, Role::Applier).await?;
        if self.store.clear_files(&workspace, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::conflict(ErrorCode::ApplyRunning, format!("\"{name}\" has an unfinished apply. Wait for it.")))
    }

    async fn files_of(&self, caller: &Caller, owner: &FileOwner, role: Role) -> Result<(Workspace, Option<FilesId>)> {
        match owner {
            FileOwner::Workspace(name) => {
                let workspace = self.workspace_for(caller, name, role).await?;
                let files = workspace.files;
                Ok((workspace, files))
            }
            FileOwner::Apply(id) => {
                let apply = self.apply_for(caller, *id, role).await?;
                Ok(tokio::try_join!(self.store.workspace(apply.workspace_id), self.store.apply_files(*id))?)
            }
        }
    }
}
