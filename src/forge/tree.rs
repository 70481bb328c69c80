//! The names and contents of a commit's files.

use std::sync::{Arc, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use super::calls::parse;
use super::commits::{CommitId, Entry, Tree};
use super::error::{ForgeError, Result};
use super::repository::Repository;
use crate::domain::Forge;
use crate::model::FilePath;

/// The most entries that GitHub lists.
const MAX_ENTRIES: usize = 100_000;

#[derive(Deserialize)]
struct Listing {
    tree: Option<Vec<Entry>>,
    #[serde(default)]
    truncated: bool,
    /// Only Gitea sends this, as it lists in pages.
    total_count: Option<usize>,
}

impl Repository {
    /// `None` where the commit has no such file.
    pub async fn file(&self, commit: &CommitId, path: &FilePath) -> Result<Option<Arc<[u8]>>> {
        match self.tree(commit).await?.get(path) {
            Some(entry) if entry.is_link() || entry.is_submodule() => {
                Err(ForgeError::content(format!("\"{path}\" is a link or a submodule, and must be a file")))
            }
            Some(entry) => self.content(entry).await.map(Some),
            None => Ok(None),
        }
    }

    pub(super) async fn tree(&self, commit: &CommitId) -> Result<Arc<Tree>> {
        let trees = || self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = trees().get(commit) {
            return Ok(known.clone());
        }
        let tree = Arc::new(self.list_files(commit).await?);
        trees().insert(commit.clone(), tree.clone());
        Ok(tree)
    }

    pub(super) async fn content(&self, entry: &Entry) -> Result<Arc<[u8]>> {
        self.cache
            .get_or_fetch(&format!("blob {} {} {}", self.server, self.name, entry.sha), self.download(entry))
            .await
    }

    async fn list_files(&self, commit: &CommitId) -> Result<Tree> {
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

    async fn download(&self, entry: &Entry) -> Result<Vec<u8>> {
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
