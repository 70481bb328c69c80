//! Uploaded files and their paths.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Str;

/// The uploaded files: all that a document can see.
pub type Files = BTreeMap<FilePath, Arc<[u8]>>;

/// A path inside an upload: relative, with `/` between its parts, and with no `.` or `..` left.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FilePath(Str);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FilePathError {
    #[error("the path leads outside the uploaded files")]
    Outside,
    #[error("the path holds a control character")]
    ControlCharacter,
}

impl FilePath {
    /// The upload's top folder.
    pub const ROOT: Self = Self(Str::new_static(""));

    pub fn new(path: &str) -> Result<Self, FilePathError> {
        Self::ROOT.join(path)
    }

    /// Follows `relative` from this folder. Either kind of slash separates its parts.
    pub fn join(&self, relative: &str) -> Result<Self, FilePathError> {
        if relative.contains(char::is_control) {
            return Err(FilePathError::ControlCharacter);
        }
        if relative.starts_with(['/', '\\']) || relative == "~" || relative.starts_with("~/") {
            return Err(FilePathError::Outside);
        }
        let mut parts = Vec::new();
        for part in self.0.split('/').chain(relative.split(['/', '\\'])) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or(FilePathError::Outside)?),
                _ => parts.push(part),
            }
        }
        Ok(Self(parts.join("/").into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn folder(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(folder, _)| folder).into())
    }

    /// This path relative to `folder`, if it lies in that folder at any depth.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        if folder.0.is_empty() { Some(&self.0) } else { self.0.strip_prefix(folder.as_str())?.strip_prefix('/') }
    }

    /// The way from `folder` to this path, which may lead up through `..`.
    pub fn relative_to(&self, folder: &Self) -> String {
        let [own, start] = [self, folder].map(|path| path.0.split('/').filter(|part| !part.is_empty()));
        let shared = own.clone().zip(start.clone()).take_while(|(a, b)| a == b).count();
        let relative: Vec<&str> = start.skip(shared).map(|_| "..").chain(own.skip(shared)).collect();
        if relative.is_empty() { ".".into() } else { relative.join("/") }
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_empty() { "." } else { &self.0 })
    }
}
