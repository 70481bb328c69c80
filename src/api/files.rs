//! The files of an upload, and the limits on their number, size and paths.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::problem::{ApiError, Result};
use crate::domain::ErrorCode;
use crate::lang::limits;
use crate::model::{FilePath, Files, Quoted};

pub(super) const MAX_FILES: usize = limits::UPLOAD_FILES;
pub(super) const MAX_MEBIBYTES: usize = limits::UPLOAD_MEBIBYTES;
const LONGEST_PATH: usize = 1024;

/// The files of an upload, which are checked against the limits as they are added.
#[derive(Default)]
pub(super) struct UploadedFiles {
    pub files: Files,
    pub executables: BTreeSet<FilePath>,
    bytes: u64,
}

impl UploadedFiles {
    /// Counts a file against the limits, which can be done before its content is read.
    pub(super) fn reserve(&mut self, size: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        if self.files.len() >= MAX_FILES {
            Err(ApiError::too_large(format!("The upload has more than the limit of {MAX_FILES} files.")))
        } else if self.bytes > (MAX_MEBIBYTES as u64) << 20 {
            Err(ApiError::too_large(format!("The files are larger than the limit of {MAX_MEBIBYTES} MiB, unpacked.")))
        } else {
            Ok(())
        }
    }

    pub(super) fn add(&mut self, path: FilePath, content: Arc<[u8]>) -> Result<()> {
        self.reserve(content.len() as u64)?;
        self.add_reserved(path, content)
    }

    pub(super) fn add_reserved(&mut self, path: FilePath, content: Arc<[u8]>) -> Result<()> {
        if path == FilePath::ROOT {
            return Err(ApiError::invalid(ErrorCode::InvalidPath, "A file has no name."));
        }
        match self.files.insert(path.clone(), content) {
            Some(_) => Err(ApiError::invalid(ErrorCode::InvalidPath, format!("The upload has \"{path}\" twice."))),
            None => Ok(()),
        }
    }
}

/// Follows `path` from `folder`, without leaving the upload.
pub(super) fn path_from(folder: &FilePath, path: &str) -> Result<FilePath> {
    if folder.as_str().len() + path.len() > LONGEST_PATH {
        return Err(ApiError::invalid(ErrorCode::InvalidPath, format!("A path is longer than {LONGEST_PATH} bytes.")));
    }
    folder.join(path).map_err(|error| ApiError::invalid(ErrorCode::InvalidPath, format!("{}: {error}.", Quoted(path))))
}
