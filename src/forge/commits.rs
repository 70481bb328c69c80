//! A commit's id, and the list of its files.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use crate::model::FilePath;

/// A full hash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct CommitId(String);

/// A commit's files by path. Folders have no entries.
pub(super) type Tree = BTreeMap<FilePath, Entry>;

#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct Entry {
    pub path: String,
    pub mode: String,
    #[serde(alias = "id")]
    pub sha: String,
    pub size: Option<u64>,
}

impl Entry {
    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn is_executable(&self) -> bool {
        self.mode == "100755"
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

impl CommitId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for CommitId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_hash = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then_some(Self(text)).ok_or("a commit's id is not a hash")
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
