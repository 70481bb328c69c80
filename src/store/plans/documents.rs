//! Uploads. Each file is stored once per workspace, and so is each manifest that lists some.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteArray;
use tokio::task::block_in_place;

use crate::domain::{DocumentsId, WorkspaceId};
use crate::lang::{Documents, Variables};
use crate::model::{FilePath, Files};
use crate::store::encryption::payload_id::{Hash, PayloadId};
use crate::store::encryption::vault::encode;
use crate::store::error::Result;
use crate::store::handle::Store;

#[derive(Serialize, Deserialize)]
struct Manifest {
    files: BTreeMap<FilePath, ByteArray<32>>,
    root: FilePath,
    variables: Variables,
}

impl Store {
    pub async fn put_documents(&self, workspace: WorkspaceId, documents: &Documents) -> Result<DocumentsId> {
        let mut blobs: BTreeMap<Hash, Arc<[u8]>> = BTreeMap::new();
        let mut add = |content: Arc<[u8]>| {
            let hash = self.vault.hash(workspace, &content);
            blobs.insert(hash, content);
            hash
        };
        let id = block_in_place(|| {
            let files = documents.files.iter().map(|(path, content)| (path.clone(), add(content.clone()).into()));
            let manifest = Manifest {
                files: files.collect(),
                root: documents.root.clone(),
                variables: documents.variables.clone(),
            };
            encode("manifest", &manifest).map(|manifest| DocumentsId(add(manifest.into())))
        })?;
        self.put_upload(workspace, id.0, blobs).await?;
        Ok(id)
    }

    /// Stores a manifest and its files. `blobs` has them all.
    pub(in crate::store) async fn put_upload(
        &self,
        workspace: WorkspaceId,
        manifest: Hash,
        blobs: BTreeMap<Hash, Arc<[u8]>>,
    ) -> Result<()> {
        self.announce_upload(workspace, manifest, blobs.keys().copied().collect()).await?;
        self.put_blobs(workspace, blobs).await
    }

    /// Makes retention spare these blobs, so that one that is found to be stored already is not deleted meanwhile.
    async fn announce_upload(&self, workspace: WorkspaceId, id: Hash, blobs: Vec<Hash>) -> Result<()> {
        sqlx::query(
            "INSERT INTO uploads (workspace_id, hash, blobs)
             SELECT $1, $2, $3 FROM pg_advisory_xact_lock_shared(hashtextextended($1::uuid::text, 0))
             ON CONFLICT (workspace_id, hash) DO UPDATE SET uploaded_at = now()",
        )
        .bind(workspace)
        .bind(id)
        .bind(blobs)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Inserts in the order of the hashes, so that two uploads cannot deadlock.
    async fn put_blobs(&self, workspace: WorkspaceId, mut blobs: BTreeMap<Hash, Arc<[u8]>>) -> Result<()> {
        let stored: Vec<Hash> = sqlx::query_scalar("SELECT hash FROM blobs WHERE workspace_id = $1 AND hash = ANY($2)")
            .bind(workspace)
            .bind(Vec::from_iter(blobs.keys().copied()))
            .fetch_all(&self.pool)
            .await?;
        stored.iter().for_each(|hash| drop(blobs.remove(hash)));
        if blobs.is_empty() {
            return Ok(());
        }
        let sealed: Result<Vec<_>> = block_in_place(|| {
            blobs
                .iter()
                .map(|(hash, content)| self.vault.seal_bytes(PayloadId::Blob(workspace, hash), content))
                .collect()
        });
        sqlx::query("INSERT INTO blobs SELECT $1, * FROM UNNEST($2::bytea[], $3::bytea[]) ON CONFLICT DO NOTHING")
            .bind(workspace)
            .bind(Vec::from_iter(blobs.into_keys()))
            .bind(sealed?)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn documents(&self, workspace: WorkspaceId, id: DocumentsId) -> Result<Documents> {
        let Manifest { files, root, variables } = self.manifest(workspace, &id.0).await?;
        let contents = self.contents(workspace, files.into_iter().map(|(path, hash)| (path, *hash)).collect()).await?;
        Ok(Documents { files: Arc::new(contents), root, variables })
    }

    /// The variables of an upload, without its files.
    pub async fn given_variables(&self, workspace: WorkspaceId, id: DocumentsId) -> Result<Variables> {
        self.manifest(workspace, &id.0).await.map(|Manifest { variables, .. }| variables)
    }

    pub(in crate::store) async fn manifest<T: DeserializeOwned>(&self, workspace: WorkspaceId, id: &Hash) -> Result<T> {
        let sealed: Vec<u8> = sqlx::query_scalar("SELECT content FROM blobs WHERE workspace_id = $1 AND hash = $2")
            .bind(workspace)
            .bind(id)
            .fetch_one(&self.pool)
            .await?;
        self.vault.open(PayloadId::Blob(workspace, id), &sealed)
    }

    pub(in crate::store) async fn contents(
        &self,
        workspace: WorkspaceId,
        files: BTreeMap<FilePath, Hash>,
    ) -> Result<Files> {
        let rows: Vec<(Hash, Vec<u8>)> =
            sqlx::query_as("SELECT hash, content FROM blobs WHERE workspace_id = $1 AND hash = ANY($2)")
                .bind(workspace)
                .bind(Vec::from_iter(files.values().copied()))
                .fetch_all(&self.pool)
                .await?;
        let contents: HashMap<Hash, Arc<[u8]>> = block_in_place(|| {
            let open = |(hash, sealed): (Hash, Vec<u8>)| {
                Ok((hash, self.vault.open_bytes(PayloadId::Blob(workspace, &hash), &sealed)?.into()))
            };
            rows.into_iter().map(open).collect::<Result<_>>()
        })?;
        let files = files.into_iter().map(|(path, hash)| {
            let missing = || PayloadId::Blob(workspace, &hash).unusable("it is missing");
            Ok((path, contents.get(&hash).ok_or_else(missing)?.clone()))
        });
        files.collect()
    }
}
