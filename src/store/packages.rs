//! The provider plugins that every worker shares. An archive is kept in chunks, so that none is ever whole in memory.

use std::path::Path;

use async_trait::async_trait;
use sqlx::Row as _;
use sqlx::postgres::PgRow;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::block_in_place;
use uuid::Uuid;

use super::encryption::payload_id::PayloadId;
use super::error::{Result, StoreError};
use super::handle::Store;
use super::postgres::columns::from_columns;
use crate::domain::{Actor, AuditAction, PackageRecord};
use crate::engine::{BackendError, ErrorClass, PackageStore, StoredPackage};
use crate::model::{ProviderSource, Release};

const CHUNK_BYTES: u64 = 4 << 20;

impl Store {
    /// Every package or, with a `name`, those whose source ends in it.
    pub async fn package_records(&self, name: Option<&str>) -> Result<Vec<PackageRecord>> {
        let query = sqlx::query(
            "SELECT * FROM packages WHERE $1::text IS NULL OR split_part(source, '/', 3) = $1 ORDER BY source, id",
        );
        query.bind(name).fetch_all(&self.pool).await?.iter().map(record).collect()
    }

    /// Stores the archive, unless that release is there for its platform already. Says whether it did.
    pub async fn put_package(
        &self,
        package: &StoredPackage,
        archive: &Path,
        signed_by: Option<&str>,
        actor: &Actor,
    ) -> Result<bool> {
        let unreadable = |_| StoreError::Payload { record: "package", cause: "its download cannot be read" };
        let mut file = tokio::fs::File::open(archive).await.map_err(unreadable)?;
        let size = file.metadata().await.map_err(unreadable)?.len().cast_signed();
        let (id, StoredPackage { release, platform, checksum }) = (Uuid::now_v7(), package);
        let signer = signed_by.map(|key| format!(", signed by {key}")).unwrap_or_default();
        let detail = format!("{} {} with SHA-256 {checksum}{signer}", release.source.as_str(), release.version);
        let mut transaction = self.audited(actor.audit_entry(AuditAction::ProviderInstall, detail)).await?;
        let inserted = sqlx::query("INSERT INTO packages VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING")
            .bind(id)
            .bind(release.source.as_str())
            .bind(release.version.as_str())
            .bind(platform.as_str())
            .bind(checksum.as_str())
            .bind(size)
            .bind(&actor.name)
            .execute(&mut *transaction)
            .await?;
        if inserted.rows_affected() == 0 {
            return Ok(false);
        }
        for start in (0..size).step_by(CHUNK_BYTES as usize) {
            let mut chunk = Vec::new();
            (&mut file).take(CHUNK_BYTES).read_to_end(&mut chunk).await.map_err(unreadable)?;
            let sealed = block_in_place(|| self.vault.seal_bytes(PayloadId::PackageChunk(id, start), &chunk))?;
            let insert =
                sqlx::query("INSERT INTO package_chunks VALUES ($1, $2, $3)").bind(id).bind(start).bind(sealed);
            insert.execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes the release for every platform. Says whether there was one.
    pub async fn delete_package(&self, Release { source, version }: &Release, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::ProviderDelete, format!("{} {version}", source.as_str()));
        let mut transaction = self.audited(entry).await?;
        let deletion = sqlx::query("DELETE FROM packages WHERE source = $1 AND version = $2");
        let deleted = deletion.bind(source.as_str()).bind(version.as_str()).execute(&mut *transaction).await?;
        if deleted.rows_affected() > 0 {
            transaction.commit().await?;
        }
        Ok(deleted.rows_affected() > 0)
    }

    /// The part of the archive that starts at `start`, and the size of the whole.
    async fn package_chunk(&self, package: &StoredPackage, start: i64) -> Result<(Vec<u8>, i64)> {
        let query = sqlx::query_as(
            "SELECT id, size, content FROM packages JOIN package_chunks ON package_id = id
             WHERE source = $1 AND version = $2 AND checksum = $3 AND start = $4",
        );
        let query = query.bind(package.release.source.as_str()).bind(package.release.version.as_str());
        let row: Option<(Uuid, i64, Vec<u8>)> =
            query.bind(package.checksum.as_str()).bind(start).fetch_optional(&self.pool).await?;
        let (id, size, sealed) = row.ok_or(StoreError::Payload { record: "package", cause: "it has been deleted" })?;
        Ok((self.vault.open_bytes(PayloadId::PackageChunk(id, start), &sealed)?, size))
    }
}

#[async_trait]
impl PackageStore for Store {
    async fn packages(&self, name: &str) -> Result<Vec<StoredPackage>, BackendError> {
        let records = self.package_records(Some(name)).await.map_err(unavailable)?;
        Ok(records.into_iter().map(|record| record.package).collect())
    }

    async fn fetch(&self, package: &StoredPackage, path: &Path) -> Result<(), BackendError> {
        let unwritable = |error| BackendError::rejected(format!("cannot write {}: {error}", path.display()));
        let (mut file, mut start) = (tokio::fs::File::create(path).await.map_err(unwritable)?, 0);
        loop {
            let (chunk, size) = self.package_chunk(package, start).await.map_err(unavailable)?;
            file.write_all(&chunk).await.map_err(unwritable)?;
            start += CHUNK_BYTES.cast_signed();
            if start >= size {
                return file.flush().await.map_err(unwritable);
            }
        }
    }
}

fn record(row: &PgRow) -> Result<PackageRecord> {
    let text = |column: &str| row.try_get::<&str, _>(column);
    let source = ProviderSource::parse(text("source")?);
    let source = source.ok_or(StoreError::Payload { record: "package", cause: "its source is not valid" })?;
    let release = Release { source, version: text("version")?.into() };
    let package = StoredPackage { release, platform: text("platform")?.into(), checksum: text("checksum")?.into() };
    Ok(from_columns!(row => PackageRecord { size, installed_by, installed_at; package }))
}

fn unavailable(error: StoreError) -> BackendError {
    let class = if error.is_transient() { ErrorClass::Transient } else { ErrorClass::Rejected };
    BackendError::new(class, format!("cannot read the installed plugins: {error}"))
}
