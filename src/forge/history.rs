//! Who wrote the commits between two states of a branch.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::RequestBuilder;
use serde::Deserialize;

use super::commits::CommitId;
use super::error::{Result, if_present};
use super::refs::User;
use super::repository::Repository;
use crate::domain::Forge;
use crate::model::FilePath;

const PURPOSE: &str = "list the branch's commits";
const READS_IN_FLIGHT: usize = 8;

#[derive(Deserialize)]
struct Commit {
    #[serde(alias = "id")]
    sha: CommitId,
    /// The account with the author's email address. GitLab does not tell it.
    author: Option<User>,
    commit: Option<Details>,
}

#[derive(Deserialize)]
struct Details {
    committer: Option<Signature>,
}

#[derive(Deserialize)]
struct Signature {
    date: Option<DateTime<Utc>>,
}

#[derive(Deserialize)]
struct Comparison {
    commits: Vec<Commit>,
}

impl Repository {
    /// The logins of those who wrote the commits that `head` has and `base` lacks and that change any of `paths`, or
    /// the pull requests that brought them in. `None` where the repository does not have `base`.
    pub async fn authors_since(
        &self,
        base: &CommitId,
        head: &CommitId,
        paths: &[FilePath],
    ) -> Result<Option<BTreeSet<String>>> {
        if base == head {
            return Ok(Some(BTreeSet::new()));
        }
        let Some(commits) = self.commits_since(base, head, paths).await? else { return Ok(None) };
        let commits = BTreeMap::from_iter(commits.into_iter().map(|commit| (commit.sha, commit.author)));
        let merges = Vec::from_iter(commits.keys().map(|commit| self.merge_of(commit)));
        let merged: Vec<_> = stream::iter(merges).buffer_unordered(READS_IN_FLIGHT).try_collect().await?;
        let written = commits.into_values().map(|author| author?.name());
        Ok(Some(
            written
                .chain(merged.into_iter().map(|merge| merge?.author))
                .flatten()
                .filter(|login| !login.is_empty())
                .collect(),
        ))
    }

    /// Whether `commit` is `head`, or comes before it.
    pub async fn contains(&self, head: &CommitId, commit: &CommitId) -> Result<bool> {
        Ok(head == commit || self.commits_since(head, commit, &[FilePath::ROOT]).await?.is_some_and(|it| it.is_empty()))
    }

    async fn commits_since(&self, base: &CommitId, head: &CommitId, paths: &[FilePath]) -> Result<Option<Vec<Commit>>> {
        let (base, head) = (base.as_str(), head.as_str());
        match self.forge {
            Forge::GitLab => {
                if if_present(self.send(PURPOSE, self.get(&["repository", "commits", base])).await)?.is_none() {
                    return Ok(None);
                }
                let range = [("ref_name", format!("{base}..{head}"))];
                self.changing(paths, || self.get(&["repository", "commits"]).query(&range)).await.map(Some)
            }
            Forge::Gitea => {
                let brief = [("stat", false), ("files", false), ("verification", false)];
                if if_present(self.send(PURPOSE, self.get(&["git", "commits", base]).query(&brief)).await)?.is_none() {
                    return Ok(None);
                }
                let range = [("sha", head), ("not", base)];
                self.changing(paths, || self.get(&["commits"]).query(&range).query(&brief)).await.map(Some)
            }
            // GitHub lists either a range or the commits of a path, so this intersects the two lists.
            Forge::GitHub => {
                let comparison = || self.get(&["compare", &format!("{base}...{head}")]);
                let Some(mut range) = if_present(self.pages(PURPOSE, comparison, |it: Comparison| it.commits).await)?
                else {
                    return Ok(None);
                };
                let date = |commit: &Commit| commit.commit.as_ref()?.committer.as_ref()?.date;
                // A commit without a date sorts first, and leaves the list unbounded.
                let Some(oldest) = range.iter().map(date).min() else { return Ok(Some(range)) };
                let before = oldest.and_then(|date| date.checked_sub_signed(TimeDelta::seconds(1)));
                let since = [("since", before.map(|date| date.to_rfc3339_opts(SecondsFormat::Secs, true)))];
                let changing = self.changing(paths, || self.get(&["commits"]).query(&[("sha", head)]).query(&since));
                let changing = BTreeSet::from_iter(changing.await?.into_iter().map(|commit| commit.sha));
                range.retain(|commit| changing.contains(&commit.sha));
                Ok(Some(range))
            }
        }
    }

    /// The commits of `list` that change any of `paths`.
    async fn changing(&self, paths: &[FilePath], list: impl Fn() -> RequestBuilder) -> Result<Vec<Commit>> {
        let mut all = Vec::new();
        for path in paths {
            let filter = [("path", Some(path.as_str()).filter(|path| !path.is_empty()))];
            // Gitea answers 404 for a path that no commit changes.
            let listed = if_present(self.list::<Commit>(PURPOSE, || list().query(&filter)).await)?;
            all.extend(listed.unwrap_or_default());
        }
        Ok(all)
    }
}
