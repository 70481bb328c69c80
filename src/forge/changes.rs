//! Which files a pull request or a push changes.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::commits::CommitId;
use super::error::{Result, if_present};
use super::refs::{Commit, PullRequest};
use super::repository::Repository;
use crate::domain::Forge;
use crate::model::FilePath;

const PURPOSE: &str = "compare the commit with its target";
/// GitHub lists no more files, and GitLab's lowest limit is no lower.
const LONGEST_LIST: usize = 300;

/// What a commit proposes to change on a branch.
pub struct Proposal {
    /// The commit at which it left the branch, if they have one in common.
    pub base: Option<CommitId>,
    /// At least the files that differ from `base`. `None` where the forge does not list them all.
    pub files: Option<BTreeSet<FilePath>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Comparison {
    merge_base_commit: Option<Commit>,
    #[serde(alias = "diffs")]
    files: Option<Vec<File>>,
    /// Gitea lists the files of each commit.
    commits: Vec<Touched>,
    compare_timeout: bool,
}

#[derive(Deserialize)]
struct Touched {
    files: Option<Vec<File>>,
}

#[derive(Deserialize)]
struct File {
    #[serde(alias = "new_path")]
    filename: String,
    #[serde(alias = "old_path")]
    previous_filename: Option<String>,
}

impl Repository {
    /// It takes up to three requests, however large the repository is. It compares commits, and not the pull request,
    /// whose own list of files may still be that of an earlier push.
    pub async fn proposal(&self, target: &str, commit: &CommitId, pull: Option<&PullRequest>) -> Result<Proposal> {
        let (base, comparison): (_, Option<Comparison>) = match (self.forge, pull.and_then(|it| it.merge_base.clone()))
        {
            (Forge::Gitea, None) => (None, None),
            (Forge::Gitea, Some(base)) => {
                let request = self.get(&["compare", &format!("{base}...{commit}")]).query(&[("verification", false)]);
                (Some(base), if_present(self.json(PURPOSE, request).await)?)
            }
            (Forge::GitHub, _) => {
                let range = format!("{}...{commit}", self.branch_head(target).await?);
                let request = self.get(&["compare", &range]).query(&[("per_page", 1)]);
                let mut comparison: Option<Comparison> = if_present(self.json(PURPOSE, request).await)?;
                (comparison.as_mut().and_then(|it| Some(it.merge_base_commit.take()?.sha)), comparison)
            }
            (Forge::GitLab, _) => {
                let target = self.branch_head(target).await?;
                let refs = [("refs[]", target.as_str()), ("refs[]", commit.as_str())];
                let base = self.json(PURPOSE, self.get(&["repository", "merge_base"]).query(&refs)).await;
                let range = [("from", target.as_str()), ("to", commit.as_str())];
                let comparison = self.json(PURPOSE, self.get(&["repository", "compare"]).query(&range)).await;
                (if_present(base)?.map(|base: Commit| base.sha), if_present(comparison)?)
            }
        };
        Ok(Proposal { base, files: comparison.and_then(|comparison| comparison.paths(self.forge)) })
    }

    /// Exactly the files that differ between two commits. `None` where `base` is gone.
    pub async fn changed_files(&self, base: &CommitId, commit: &CommitId) -> Result<Option<BTreeSet<FilePath>>> {
        if base == commit {
            return Ok(Some(BTreeSet::new()));
        }
        let Some(before) = if_present(self.tree(base).await)? else { return Ok(None) };
        let after = self.tree(commit).await?;
        Ok(Some(
            before.keys().chain(after.keys()).filter(|path| before.get(path) != after.get(path)).cloned().collect(),
        ))
    }
}

impl Comparison {
    fn paths(self, forge: Forge) -> Option<BTreeSet<FilePath>> {
        let files = match forge {
            Forge::Gitea => {
                let lists = self.commits.into_iter().map(|commit| commit.files).collect::<Option<Vec<_>>>()?;
                lists.into_iter().flatten().collect()
            }
            Forge::GitHub | Forge::GitLab => {
                self.files.filter(|files| files.len() < LONGEST_LIST && !self.compare_timeout)?
            }
        };
        let names = files.into_iter().flat_map(|file| [file.filename].into_iter().chain(file.previous_filename));
        // An empty list may come from a forge that does not know the commit yet.
        names.map(|name| FilePath::new(&name).ok()).collect::<Option<BTreeSet<_>>>().filter(|paths| !paths.is_empty())
    }
}
