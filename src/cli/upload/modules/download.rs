//! Brings a package into a temporary folder.

use std::io::Read;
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

pub async fn fetch(package: &Package, folder: &Path) -> Result<()> {
    match package {
        Package::Git { remote, reference } => {
            check_out(remote, reference, folder).await.map_err(|error| failed(without_credentials(&error)))
        }
        Package::Archive { url, checksums } => match get(url, None).await? {
            answer if answer.status().is_success() => {
                let archive = body(answer).await?;
                checksums.iter().try_for_each(|checksum| checksum.verify(&archive))?;
                unpack(&archive, folder)
            }
            answer => Err(failed(format!("The server of its archive answered {}.", answer.status()))),
        },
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
fn unpack(archive: &[u8], folder: &Path) -> Result<()> {
    if !archive.starts_with(&GZIP_SIGNATURE) {
        return Err(Failure::new(
            FailureCode::Unsupported,
            "Its download is not a .tar.gz, the one kind of archive that trueup reads.",
        ));
    }
    let mut archive = tar::Archive::new(GzDecoder::new(archive).take(MAX_BYTES as u64));
    let unpacked = archive.unpack(folder);
    if archive.into_inner().limit() == 0 {
        return Err(too_large());
    }
    unpacked.map_err(|error| failed(format!("Its archive cannot be unpacked: {}.", root_cause(&error))))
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
