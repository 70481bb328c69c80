//! The files that jobs have written. They share their blobs with the uploads.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteArray;
use sha2::{Digest, Sha256};
use tokio::task::block_in_place;

use crate::domain::{
    Actor, AuditAction, FileChanges, FileListing, FileSummary, FilesId, ListedFile, Replaced, Workspace, WorkspaceId,
};
use crate::engine::WrittenFile;
use crate::model::{FilePath, Files};
use crate::store::encryption::vault::encode;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::workspaces::lock::lock_workspace;

#[derive(Serialize, Deserialize)]
struct Manifest {
    root: FilePath,
    /// `None` stands for a deleted file.
    files: BTreeMap<FilePath, Option<Entry>>,
    carried: Vec<FilePath>,
    replaced: BTreeMap<FilePath, Replaced>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    blob: ByteArray<32>,
    mode: u32,
    #[serde(default)]
    modified: Option<SystemTime>,
    size: u64,
    sha256: ByteArray<32>,
}

impl Store {
    /// Gives `None` where there are no changes.
    pub async fn put_files(&self, workspace: WorkspaceId, changes: &FileChanges) -> Result<Option<FilesId>> {
        if changes.files.is_empty() {
            return Ok(None);
        }
        let mut blobs = BTreeMap::new();
        let mut add = |content: Arc<[u8]>| {
            let hash = self.vault.hash(workspace, &content);
            blobs.insert(hash, content);
            hash
        };
        let id = block_in_place(|| {
            let mut entry = |WrittenFile { content, mode, modified }: &WrittenFile| Entry {
                blob: add(content.clone()).into(),
                mode: *mode,
                modified: *modified,
                size: content.len() as u64,
                sha256: <[u8; 32]>::from(Sha256::digest(content)).into(),
            };
            let files =
                changes.files.iter().map(|(path, file)| (path.clone(), file.as_ref().map(&mut entry))).collect();
            let (carried, replaced) = (changes.carried.iter().cloned().collect(), changes.replaced.clone());
            let manifest = Manifest { root: changes.root.clone(), files, carried, replaced };
            encode("manifest", &manifest).map(|manifest| add(manifest.into()))
        })?;
        self.put_upload(workspace, id, blobs).await?;
        Ok(Some(FilesId(id)))
    }

    pub async fn files(&self, workspace: WorkspaceId, id: FilesId) -> Result<FileChanges> {
        let manifest: Manifest = self.manifest(workspace, &id.0).await?;
        let mut contents = self.contents_of(workspace, &manifest, manifest.files.keys()).await?;
        let files =
            manifest.files.into_iter().map(|(path, entry)| {
                let file = entry
                    .zip(contents.remove(&path))
                    .map(|(Entry { mode, modified, .. }, content)| WrittenFile { content, mode, modified });
                (path, file)
            });
        let (carried, replaced) = (manifest.carried.into_iter().collect(), manifest.replaced);
        Ok(FileChanges { root: manifest.root, files: files.collect(), carried, replaced })
    }

    pub async fn file_listing(&self, workspace: WorkspaceId, id: FilesId) -> Result<FileListing> {
        let Manifest { root, files, carried, replaced } = self.manifest(workspace, &id.0).await?;
        let files = files.into_iter().map(|(path, entry)| ListedFile {
            is_carried: carried.binary_search(&path).is_ok(),
            replaced: replaced.get(&path).copied(),
            summary: entry.map(|Entry { mode, size, sha256, .. }| FileSummary { mode, size, sha256: *sha256 }),
            path,
        });
        Ok(FileListing { root, files: files.collect() })
    }

    /// The contents of those of `paths` that there are.
    pub async fn file_contents(&self, workspace: WorkspaceId, id: FilesId, paths: &[FilePath]) -> Result<Files> {
        self.contents_of(workspace, &self.manifest(workspace, &id.0).await?, paths.iter()).await
    }

    async fn contents_of(
        &self,
        workspace: WorkspaceId,
        manifest: &Manifest,
        paths: impl Iterator<Item = &FilePath>,
    ) -> Result<Files> {
        let blobs = paths.filter_map(|path| Some((path.clone(), *manifest.files.get(path)?.as_ref()?.blob))).collect();
        self.contents(workspace, blobs).await
    }

    /// Forgets the workspace's kept files, unless an apply is unfinished and would keep them again. Says whether it did.
    pub async fn clear_files(&self, workspace: &Workspace, actor: &Actor) -> Result<bool> {
        let mut transaction =
            self.audited(actor.audit_entry(AuditAction::FilesClear, "").about(&workspace.name)).await?;
        lock_workspace(&mut transaction, workspace.id).await?;
        let clearing = sqlx::query(
            "UPDATE workspaces SET files = NULL
             WHERE id = $1 AND NOT EXISTS (SELECT FROM applies WHERE workspace_id = $1 AND finished_at IS NULL)",
        );
        let is_cleared = clearing.bind(workspace.id).execute(&mut *transaction).await?.rows_affected() > 0;
        if is_cleared {
            transaction.commit().await?;
        }
        Ok(is_cleared)
    }
}
