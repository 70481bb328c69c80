//! Brings a package into a temporary folder.

use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use reqwest::Response;

use super::error::failed;
use super::source::{Package, without_credentials};
use crate::api::types::Upload;
use crate::cli::failure::FailureCode;
use crate::cli::failure::root_cause;
use crate::cli::registry::{broke_off, get};
use crate::cli::{Failure, Result, git};

/// The limit for a download, and for an archive once it is unpacked. Nothing larger could be uploaded.
const MAX_BYTES: usize = Upload::MAX_MEBIBYTES << 20;
const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
const ZIP_SIGNATURE: &[u8] = b"PK";

pub async fn fetch(package: &Package, folder: &Path) -> Result<()> {
    let (archive, checksums) = match package {
        Package::Git { remote, reference } => {
            return check_out(remote, reference, folder).await.map_err(|error| failed(without_credentials(&error)));
        }
        Package::Archive { url, checksums } => match get(url, None).await? {
            answer if answer.status().is_success() => (body(answer).await?, checksums),
            answer => return Err(failed(format!("The server of its archive answered {}.", answer.status()))),
        },
        Package::Stored { object, checksums } => (object.download().await?, checksums),
    };
    checksums.iter().try_for_each(|checksum| checksum.verify(&archive))?;
    match &archive {
        zip if zip.starts_with(ZIP_SIGNATURE) => unzip(zip, folder),
        gzip if gzip.starts_with(&GZIP_SIGNATURE) => untar(gzip, folder),
        _ => Err(Failure::new(FailureCode::Unsupported, "Its download is neither a .zip nor a .tar.gz.")),
    }
}

async fn check_out(remote: &str, reference: &str, folder: &Path) -> std::result::Result<(), String> {
    git::run(folder, &["init", "--quiet"]).await?;
    git::run(folder, &["remote", "add", "--", "origin", remote]).await?;
    let commit = match git::run(folder, &["fetch", "--quiet", "--depth=1", "--", "origin", reference]).await {
        Ok(_) => "FETCH_HEAD",
        // No server resolves an abbreviated commit, so that takes the whole history.
        Err(_) if reference.chars().all(|digit| digit.is_ascii_hexdigit()) => {
            git::run(folder, &["fetch", "--quiet", "--tags", "origin"]).await.map(|_| reference)?
        }
        Err(error) => return Err(error),
    };
    git::run(folder, &["checkout", "--quiet", "--detach", commit, "--"]).await?;
    if folder.join(".gitmodules").exists() {
        git::run(folder, &["submodule", "--quiet", "update", "--init", "--recursive"]).await?;
    }
    Ok(())
}

/// `tar` keeps every entry inside the folder.
fn untar(archive: &[u8], folder: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(GzDecoder::new(archive).take(MAX_BYTES as u64));
    let unpacked = archive.unpack(folder);
    if archive.into_inner().limit() == 0 {
        return Err(too_large());
    }
    unpacked.map_err(|error| damaged(&error))
}

/// The sizes that a zip file states may be false, so each entry is read to its end before any is written. `zip` keeps
/// every entry inside the folder.
fn unzip(archive: &[u8], folder: &Path) -> Result<()> {
    let mut archive = zip::ZipArchive::new(io::Cursor::new(archive)).map_err(|error| damaged(&error))?;
    let mut left = MAX_BYTES as u64;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| damaged(&error))?;
        left -= io::copy(&mut entry.take(left), &mut io::sink()).map_err(|error| damaged(&error))?;
        if left == 0 {
            return Err(too_large());
        }
    }
    archive.extract(folder).map_err(|error| damaged(&error))
}

fn damaged(error: &(impl std::error::Error + 'static)) -> Failure {
    failed(format!("Its archive cannot be unpacked: {}.", root_cause(error)))
}

async fn body(mut answer: Response) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(broke_off)? {
        if bytes.len() + chunk.len() > MAX_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn too_large() -> Failure {
    failed(format!("It is larger than the limit of {} MiB for an upload.", Upload::MAX_MEBIBYTES))
}
