//! The names and contents of a commit's files.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use super::error::{ForgeError, Result};
use super::refs::CommitId;
use super::repository::{Repository, parse};
use crate::domain::Forge;
use crate::model::FilePath;

/// The most entries that GitHub lists.
const MAX_ENTRIES: usize = 100_000;

/// A commit's files by path. Folders have no entries.
pub(super) type Tree = BTreeMap<FilePath, Entry>;

#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct Entry {
    path: String,
    mode: String,
    #[serde(alias = "id")]
    pub sha: String,
    pub size: Option<u64>,
}

#[derive(Deserialize)]
struct Listing {
    tree: Option<Vec<Entry>>,
    #[serde(default)]
    truncated: bool,
    /// Only Gitea sends this, as it lists in pages.
    total_count: Option<usize>,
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

impl Repository {
    pub(super) async fn tree(&self, commit: &CommitId) -> Result<Tree> {
        const PURPOSE: &str = "list the commit's files";
        let too_many = || ForgeError::content(format!("the repository has more than the limit of {MAX_ENTRIES} files"));
        let mut entries = Vec::new();
        for page in 1.. {
            let before = entries.len();
            let has_more = if self.forge == Forge::GitLab {
                let request =
                    self.get(&["repository", "tree"]).query(&[("ref", commit.as_str()), ("recursive", "true")]);
                let answer = self.send(PURPOSE, request.query(&[("per_page", 100), ("page", page)])).await?;
                entries.extend(parse::<Vec<Entry>>(PURPOSE, &answer)?);
                answer.headers.get("x-next-page").map_or(entries.len() - before == 100, |next| !next.is_empty())
            } else {
                let request = self.get(&["git", "trees", commit.as_str()]).query(&[("recursive", 1), ("page", page)]);
                let Listing { tree, truncated, total_count } = self.json(PURPOSE, request).await?;
                entries.extend(tree.unwrap_or_default());
                match total_count {
                    None if truncated => return Err(too_many()),
                    total => total.is_some_and(|total| entries.len() < total),
                }
            };
            if entries.len() > MAX_ENTRIES {
                return Err(too_many());
            } else if !has_more || (entries.len() == before && self.forge == Forge::GitLab) {
                break;
            } else if entries.len() == before {
                // A plan of some of the files would delete what the others declare.
                return Err(ForgeError::refused(format!("cannot {PURPOSE}: the list broke off")));
            }
        }
        let files = entries.into_iter().filter(|entry| entry.mode.trim_start_matches('0') != "40000");
        Ok(files.filter_map(|entry| Some((FilePath::new(&entry.path).ok()?, entry))).collect())
    }

    pub(super) async fn content(&self, entry: &Entry) -> Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Blob {
            content: Option<String>,
            size: usize,
        }
        let purpose = format!("read {:?}", entry.path);
        if self.forge == Forge::GitLab {
            return Ok(self.send(&purpose, self.get(&["repository", "blobs", &entry.sha, "raw"])).await?.body);
        }
        let Blob { content, size } = self.json(&purpose, self.get(&["git", "blobs", &entry.sha])).await?;
        let content = STANDARD.decode(content.unwrap_or_default().replace('\n', "")).ok();
        // Gitea sends no content for a file above its configured size limit.
        let withheld =
            || ForgeError::content(format!("cannot {purpose}: the forge does not send a file of {size} bytes"));
        content.filter(|content| content.len() == size).ok_or_else(withheld)
    }
}
