use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The files that plugins and commands have written.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WrittenFiles {
    /// The root module's folder. Like each path, it starts at the top of the upload.
    pub root: String,
    /// The folder or repository that the workspace was last applied from.
    pub origin: Option<String>,
    pub files: Vec<WrittenFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WrittenFile {
    pub path: String,
    /// Whether an earlier apply wrote it, and this one left it alone.
    pub carried: bool,
    /// Null for a file that was deleted.
    pub content: Option<FileContent>,
    /// The SHA-256 of the file that was in its place. Null if there was none.
    pub replaces: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FileContent {
    /// The permission bits, such as 420 for 0644.
    pub mode: u32,
    pub size: u64,
    /// In hexadecimal.
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DownloadRequest {
    pub paths: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Downloaded {
    /// The contents in Base64, by path.
    pub files: BTreeMap<String, String>,
}
