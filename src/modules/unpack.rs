//! Unpacks an archive into a folder, within the limits of an upload.

use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use super::error::{ModuleError, Result, failed, unsupported};
use crate::lang::limits::{UPLOAD_FILES, UPLOAD_MEBIBYTES};
use crate::net::root_cause;

/// The limit for a download, and for an archive once it is unpacked. Nothing larger could be uploaded.
pub const MAX_BYTES: usize = UPLOAD_MEBIBYTES << 20;
/// Folders and links are entries too.
pub const MAX_ENTRIES: usize = 2 * UPLOAD_FILES;
const GZIP_SIGNATURE: [u8; 2] = [0x1f, 0x8b];
const ZIP_SIGNATURE: &[u8] = b"PK";

pub fn unpack(archive: &[u8], folder: &Path) -> Result<()> {
    match archive {
        zip if zip.starts_with(ZIP_SIGNATURE) => unzip(zip, folder),
        gzip if gzip.starts_with(&GZIP_SIGNATURE) => untar(GzDecoder::new(gzip), folder),
        _ => Err(unsupported("Its download is neither a .zip nor a .tar.gz.")),
    }
}

/// `tar` keeps every entry inside the folder.
pub fn untar(archive: impl Read, folder: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(archive.take(MAX_BYTES as u64));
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
    if archive.len() > MAX_ENTRIES {
        return Err(too_large());
    }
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

fn damaged(error: &(impl std::error::Error + 'static)) -> ModuleError {
    failed(format!("Its archive cannot be unpacked: {}.", root_cause(error)))
}

pub fn too_large() -> ModuleError {
    failed(format!("It is larger than the limit of {UPLOAD_MEBIBYTES} MiB and {UPLOAD_FILES} files for an upload."))
}
