//! Branches and pull requests, and the commits that they are at.

use serde::Deserialize;

use super::commits::CommitId;
use super::error::{ForgeError, Result, if_present};
use super::repository::Repository;
use crate::domain::{Forge, RefName};

pub struct PullRequest {
    pub number: i64,
    pub is_open: bool,
    /// The commit that has brought it into its target, once it is merged.
    pub merge_commit: Option<CommitId>,
    /// Whether its commits may come from someone who cannot write to the repository.
    pub is_from_fork: bool,
    pub target_branch: String,
    pub commit: CommitId,
    pub author: Option<String>,
    /// The merge base, if the forge sends it with the pull request.
    pub(super) merge_base: Option<CommitId>,
}

pub struct Merge {
    pub pull_request: i64,
    pub author: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Commit {
    #[serde(alias = "id")]
    pub sha: CommitId,
}

#[derive(Deserialize)]
pub(super) struct User {
    login: Option<String>,
    username: Option<String>,
}

/// A pull request, as GitHub and Gitea send it.
#[derive(Deserialize)]
struct Pull {
    number: i64,
    state: String,
    #[serde(default)]
    merged: bool,
    merge_commit_sha: Option<String>,
    head: Side,
    base: Side,
    user: Option<User>,
    merge_base: Option<String>,
}

#[derive(Deserialize)]
struct Side {
    r#ref: String,
    sha: String,
    repo: Option<Numbered>,
}

#[derive(Deserialize, PartialEq)]
pub(super) struct Numbered {
    pub id: i64,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: i64,
    state: String,
    merge_commit_sha: Option<CommitId>,
    squash_commit_sha: Option<CommitId>,
    sha: CommitId,
    target_branch: String,
    source_project_id: Option<i64>,
    target_project_id: i64,
    author: Option<User>,
}

impl Repository {
    pub async fn branch_head(&self, branch: &str) -> Result<CommitId> {
        #[derive(Deserialize)]
        struct Branch {
            commit: Commit,
        }
        if branch.split('/').any(|part| part.is_empty() || part.starts_with('.')) || branch.contains(char::is_control) {
            return Err(ForgeError::refused("git has no branch of such a name"));
        }
        let request = match self.forge {
            Forge::GitLab => self.get(&["repository", "branches", branch]),
            Forge::GitHub | Forge::Gitea => self.get(&["branches", branch]),
        };
        self.json("read the branch", request).await.map(|branch: Branch| branch.commit.sha)
    }

    pub async fn pull_request(&self, number: i64) -> Result<PullRequest> {
        const PURPOSE: &str = "read the pull request";
        let number = number.to_string();
        match self.forge {
            Forge::GitLab => {
                self.json::<MergeRequest>(PURPOSE, self.get(&["merge_requests", &number])).await.map(Into::into)
            }
            Forge::GitHub | Forge::Gitea => self.json::<Pull>(PURPOSE, self.get(&["pulls", &number])).await?.try_into(),
        }
    }

    /// The commit of each open pull request to `target`, and of each entry of its merge queue.
    pub async fn open_refs(&self, target: &str) -> Result<Vec<(RefName, CommitId)>> {
        const PURPOSE: &str = "list the pull requests";
        #[derive(Deserialize)]
        struct GitRef {
            r#ref: String,
            object: Commit,
        }
        let pulls: Vec<PullRequest> = if self.forge == Forge::GitLab {
            let list = || self.get(&["merge_requests"]).query(&[("state", "opened")]);
            self.list::<MergeRequest>(PURPOSE, list).await?.into_iter().map(Into::into).collect()
        } else {
            let list = || self.get(&["pulls"]).query(&[("state", "open")]);
            self.list::<Pull>(PURPOSE, list).await?.into_iter().map(TryInto::try_into).collect::<Result<_>>()?
        };
        let pulls = pulls.into_iter().filter(|pull| pull.target_branch == target);
        let mut refs = Vec::from_iter(pulls.map(|pull| (RefName::PullRequest(pull.number), pull.commit)));
        if self.forge == Forge::GitHub {
            let prefix = RefName::queue_prefix(target);
            let path =
                Vec::from_iter(["git", "matching-refs", "heads"].into_iter().chain(prefix.split_terminator('/')));
            for GitRef { r#ref, object } in self.json::<Vec<_>>("list the merge queue", self.get(&path)).await? {
                let name = RefName::of_branch(r#ref.trim_start_matches("refs/heads/"), target);
                refs.extend(name.map(|name| (name, object.sha)));
            }
        }
        Ok(refs)
    }

    /// The pull request that has brought `commit` in, if one did.
    pub async fn merge_of(&self, commit: &CommitId) -> Result<Option<Merge>> {
        const PURPOSE: &str = "find the commit's pull request";
        #[derive(Deserialize)]
        struct Found {
            #[serde(alias = "iid")]
            number: i64,
            #[serde(alias = "author")]
            user: Option<User>,
        }
        let commit = commit.as_str();
        let pulls: Result<Vec<Found>> = match self.forge {
            Forge::Gitea => self.json(PURPOSE, self.get(&["commits", commit, "pull"])).await.map(|one| vec![one]),
            Forge::GitHub => self.json(PURPOSE, self.get(&["commits", commit, "pulls"])).await,
            Forge::GitLab => self.json(PURPOSE, self.get(&["repository", "commits", commit, "merge_requests"])).await,
        };
        let first = if_present(pulls)?.into_iter().flatten().next();
        Ok(first.map(|Found { number, user }| Merge { pull_request: number, author: user.and_then(User::name) }))
    }
}

impl From<MergeRequest> for PullRequest {
    fn from(found: MergeRequest) -> Self {
        // A fast-forward makes no commit of its own.
        let merge_commit = found.merge_commit_sha.or(found.squash_commit_sha).unwrap_or_else(|| found.sha.clone());
        Self {
            number: found.iid,
            // A merge request is locked while it is being merged.
            is_open: matches!(&*found.state, "opened" | "locked"),
            merge_commit: (found.state == "merged").then_some(merge_commit),
            is_from_fork: found.source_project_id != Some(found.target_project_id),
            target_branch: found.target_branch,
            commit: found.sha,
            author: found.author.and_then(User::name),
            merge_base: None,
        }
    }
}

impl TryFrom<Pull> for PullRequest {
    type Error = ForgeError;

    fn try_from(Pull { number, state, merged, merge_commit_sha, head, base, user, merge_base }: Pull) -> Result<Self> {
        // With Gitea's AGit flow, any reader can open a pull request whose commits are on no branch.
        let is_on_no_branch = head.r#ref.starts_with("refs/pull/") || head.r#ref.is_empty();
        Ok(Self {
            number,
            is_open: state == "open",
            merge_commit: merge_commit_sha.filter(|_| merged).and_then(|id| id.try_into().ok()),
            is_from_fork: head.repo.is_none() || head.repo != base.repo || is_on_no_branch,
            target_branch: base.r#ref,
            // A pull request whose branch is gone may have no head commit. It is closed by then.
            commit: CommitId::try_from(head.sha).or_else(|_| base.sha.try_into()).map_err(ForgeError::refused)?,
            author: user.and_then(User::name),
            merge_base: merge_base.and_then(|id| id.try_into().ok()),
        })
    }
}

impl User {
    pub(super) fn name(self) -> Option<String> {
        self.login.or(self.username).map(|name| login(&name))
    }
}

/// Makes a login safe to store and to show.
pub(super) fn login(name: &str) -> String {
    name.chars().filter(|character| !character.is_control()).take(100).collect()
}
