//! Chooses a release, and downloads its package if it can be trusted.

use std::io;

use aws_lc_rs::digest::{Context, SHA256};
use reqwest::Url;
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;

use super::error::InstallError;
use super::error::InstallFailure::{Request, Unavailable, Untrusted};
use super::publisher::signer;
use super::registry::{Announcement, Registry, join, next_chunk, whole};
use crate::backends::plugin::host::blocking;
use crate::backends::plugin::mirror::platform_name;
use crate::backends::plugin::package::{Unpacked, is_program, open_archive};
use crate::engine::PluginRequest;
use crate::lang::{newest_allowed, version_allowed};
use crate::model::{Quoted, Release, Str};

const MAX_MEBIBYTES: usize = 2048;

/// A package that a registry has for this machine.
pub struct Offer {
    pub release: Release,
    /// Such as `linux_amd64`.
    pub platform: Str,
    /// The SHA-256 of its archive, in hexadecimal.
    pub checksum: Str,
    /// The id of the publisher's key. A package has none only if a lock file pins it.
    pub signed_by: Option<Str>,
    registry: Registry,
    location: Url,
    locked: Vec<Str>,
}

/// Finds the release that `request` asks for, and checks the publisher's signature of its checksum.
pub async fn resolve(request: &PluginRequest, token: Option<&str>) -> Result<Offer, InstallError> {
    if let Some(problem) = request.constraints.iter().find_map(|constraint| version_allowed(constraint, "0").err()) {
        return Err(Request.saying(format!("{}. {}", problem.summary, problem.detail)));
    }
    let registry = Registry::discover(&request.source, token).await?;
    let version = choose(request, &registry.versions().await?)?;
    let (announcement, base) = registry.announcement(&version).await?;
    let release = Release { source: request.source.clone(), version };
    let signed_by = check_list(&registry, &announcement, &base).await?;
    if signed_by.is_none() && request.checksums.is_empty() {
        return Err(Untrusted.saying(format!(
            "{} {} is not signed. It can only be installed by its checksum, as .terraform.lock.hcl gives it.",
            release.source.short(),
            release.version
        )));
    }
    let (checksum, location) = (announcement.shasum.to_lowercase().into(), join(&base, &announcement.download_url)?);
    let locked = request.checksums.clone();
    Ok(Offer { release, platform: platform_name().into(), checksum, signed_by, registry, location, locked })
}

/// The archive, once its checksum is right, and is one that the lock file lists.
pub async fn download(offer: &Offer) -> Result<NamedTempFile, InstallError> {
    let unwritable = |error: io::Error| Unavailable.saying(format!("The package cannot be saved: {error}."));
    let (mut answer, archive) =
        (offer.registry.file(&offer.location).await?, NamedTempFile::new().map_err(unwritable)?);
    let mut file = tokio::fs::File::from_std(archive.reopen().map_err(unwritable)?);
    let (mut hasher, mut size) = (Context::new(&SHA256), 0);
    while let Some(chunk) = next_chunk(&mut answer).await? {
        size += chunk.len();
        if size >> 20 >= MAX_MEBIBYTES {
            return Err(Unavailable.saying(format!("The package is larger than the limit of {MAX_MEBIBYTES} MiB.")));
        }
        hasher.update(&chunk);
        file.write_all(&chunk).await.map_err(unwritable)?;
    }
    file.flush().await.map_err(unwritable)?;
    let actual = hex::encode(hasher.finish());
    if actual != offer.checksum {
        return Err(
            Untrusted.saying(format!("The package has the checksum {actual}, not {}.", Quoted(&offer.checksum)))
        );
    }
    check_content(offer, &archive).await.map(|()| archive)
}

fn choose(request: &PluginRequest, versions: &[String]) -> Result<Str, InstallError> {
    let PluginRequest { source, constraints, preferred, .. } = request;
    let all = || versions.iter().map(String::as_str);
    let locked = all().filter(|version| preferred.as_deref() == Some(version));
    let best = newest_allowed(locked, constraints).or_else(|| newest_allowed(all(), constraints));
    best.map(Str::from).ok_or_else(|| {
        let wanted = if constraints.is_empty() { "any version".to_owned() } else { constraints.join(", ") };
        let newest = newest_allowed(all(), &[]).map(|version| format!(" The newest is {version}."));
        Request.saying(format!(
            "No release of {} for {} with plugin protocol 5 or 6 matches {}.{}",
            source.short(),
            platform_name(),
            Quoted(&wanted),
            newest.unwrap_or_default()
        ))
    })
}

/// Checks that the publisher's list has the announced checksum, and gives the key that has signed the list.
async fn check_list(registry: &Registry, announcement: &Announcement, base: &Url) -> Result<Option<Str>, InstallError> {
    let Announcement { filename, shasum, shasums_url, shasums_signature_url, .. } = announcement;
    let list = whole(registry.file(&join(base, shasums_url)?).await?).await?;
    let wanted = [shasum.to_lowercase(), filename.clone()];
    if !String::from_utf8_lossy(&list).lines().any(|line| line.split_whitespace().eq(&wanted)) {
        let filename = Quoted(filename);
        return Err(
            Untrusted.saying(format!("The publisher's list does not give the registry's checksum for {filename}."))
        );
    }
    let keys = announcement.keys();
    let Some(location) = shasums_signature_url.as_ref().filter(|url| !url.is_empty() && !keys.is_empty()) else {
        return Ok(None);
    };
    let signature = whole(registry.file(&join(base, location)?).await?).await?;
    signer(&list, &signature, &keys).map(Some)
}

async fn check_content(offer: &Offer, archive: &NamedTempFile) -> Result<(), InstallError> {
    let (path, name) = (archive.path().to_owned(), offer.release.source.name().to_owned());
    let is_settled = offer.locked.is_empty() || offer.locked.contains(&format!("zh:{}", offer.checksum).into());
    // Only the `h1:` checksum needs the files themselves.
    let checksums = blocking(move || match is_settled {
        true if open_archive(&path)?.file_names().flatten().any(|file| is_program(&file, &name)) => Ok(Vec::new()),
        true => Err(io::Error::other(format!("it holds no terraform-provider-{name}"))),
        false => tempfile::tempdir().and_then(|folder| Unpacked::of(&path, &name, folder.path())?.checksums()),
    });
    let checksums =
        checksums.await.map_err(|error| Unavailable.saying(format!("The package cannot be used: {error}.")))?;
    if is_settled || checksums.iter().any(|checksum| offer.locked.iter().any(|locked| locked == checksum)) {
        return Ok(());
    }
    Err(Untrusted.saying(format!(
        "The package of {} {} has the checksum {}, which .terraform.lock.hcl does not list. If the lock file was made \
         on another platform, add this one: terraform providers lock -platform={}",
        offer.release.source.short(),
        offer.release.version,
        checksums.join(" or "),
        offer.platform
    )))
}
