//! What plugins are given and what they leave: environment variables, signing keys, files and packages.

use super::common::{all, shared_by};
use crate::api::types;
use crate::domain::{EnvironmentRecord, FileSummary, ListedFile, PackageRecord, PublicKey};
use crate::engine::StoredPackage;
use crate::service::{FilesView, Installation};

impl From<EnvironmentRecord> for types::EnvironmentVariable {
    fn from(EnvironmentRecord { owner, key, value, updated_by, updated_at }: EnvironmentRecord) -> Self {
        Self {
            name: key.name,
            read_only: key.read_only,
            sensitive: value.sensitive,
            shared_by: shared_by(owner),
            updated_by,
            updated_at,
        }
    }
}

impl From<PublicKey> for types::Jwk {
    fn from(PublicKey { id, modulus, exponent }: PublicKey) -> Self {
        Self {
            kid: id.to_string(),
            kty: "RSA".into(),
            alg: "RS256".into(),
            r#use: "sig".into(),
            n: modulus,
            e: exponent,
        }
    }
}

impl From<FilesView> for types::WrittenFiles {
    fn from(FilesView { listing, origin }: FilesView) -> Self {
        Self { root: listing.root.as_str().to_owned(), origin, files: all(listing.files) }
    }
}

impl From<ListedFile> for types::WrittenFile {
    fn from(ListedFile { path, is_carried, summary, replaced }: ListedFile) -> Self {
        let content =
            |FileSummary { mode, size, sha256 }| types::FileContent { mode, size, sha256: hex::encode(sha256) };
        let replaces = replaced.map(|earlier| hex::encode(earlier.sha256));
        Self { path: path.as_str().to_owned(), carried: is_carried, content: summary.map(content), replaces }
    }
}

impl From<PackageRecord> for types::Provider {
    fn from(PackageRecord { package, size, installed_by, installed_at }: PackageRecord) -> Self {
        let StoredPackage { release, platform, checksum } = package;
        let (source, version) = (release.source.as_str().to_owned(), release.version.into());
        Self { source, version, platform: platform.into(), checksum: checksum.into(), size, installed_by, installed_at }
    }
}

impl From<Installation> for types::InstalledProvider {
    fn from(Installation { package, signed_by, is_new }: Installation) -> Self {
        Self {
            source: package.release.source.as_str().to_owned(),
            version: package.release.version.into(),
            checksum: package.checksum.into(),
            signed_by: signed_by.map(Into::into),
            downloaded: is_new,
        }
    }
}
