//! The current commit of a branch or a pull request.

use std::fmt;

use serde::Deserialize;

use super::error::{ForgeError, Result, if_present};
use super::repository::Repository;
use crate::domain::Forge;

/// A full hash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct CommitId(String);

pub struct PullRequest {
    pub is_open: bool,
    /// Whether its commits may come from someone who cannot write to the repository.
    pub is_from_fork: bool,
    pub target_branch: String,
    pub commit: CommitId,
    pub author: Option<String>,
    /// The merge base, if the forge sends it with the pull request.
    merge_base: Option<CommitId>,
}

#[derive(Deserialize)]
struct Commit {
    #[serde(alias = "id")]
    sha: CommitId,
}

#[derive(Deserialize)]
pub(super) struct User {
    login: Option<String>,
    username: Option<String>,
}

/// A pull request, as GitHub and Gitea send it.
#[derive(Deserialize)]
struct Pull {
    state: String,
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
    state: String,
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
        if self.forge == Forge::GitLab {
            let found: MergeRequest = self.json(PURPOSE, self.get(&["merge_requests", &number.to_string()])).await?;
            return Ok(PullRequest {
                is_open: found.state == "opened",
                is_from_fork: found.source_project_id != Some(found.target_project_id),
                target_branch: found.target_branch,
                commit: found.sha,
                author: found.author.and_then(User::name),
                merge_base: None,
            });
        }
        let Pull { state, head, base, user, merge_base } =
            self.json(PURPOSE, self.get(&["pulls", &number.to_string()])).await?;
        // With Gitea's AGit flow, any reader can open a pull request whose commits are on no branch.
        let is_on_no_branch = head.r#ref.starts_with("refs/pull/") || head.r#ref.is_empty();
        Ok(PullRequest {
            is_open: state == "open",
            is_from_fork: head.repo.is_none() || head.repo != base.repo || is_on_no_branch,
            target_branch: base.r#ref,
            // A pull request whose branch is gone may have no head commit. It is closed by then.
            commit: CommitId::try_from(head.sha).or_else(|_| base.sha.try_into()).map_err(ForgeError::refused)?,
            author: user.and_then(User::name),
            merge_base: merge_base.and_then(|id| id.try_into().ok()),
        })
    }

    /// The commit at which the pull request left its target.
    pub async fn merge_base(&self, pull: &PullRequest) -> Result<Option<CommitId>> {
        const PURPOSE: &str = "compare the pull request with its target";
        #[derive(Deserialize)]
        struct Comparison {
            merge_base_commit: Commit,
        }
        let base: Option<Commit> = match self.forge {
            Forge::Gitea => return Ok(pull.merge_base.clone()),
            Forge::GitHub => {
                let range = format!("{}...{}", self.branch_head(&pull.target_branch).await?, pull.commit);
                let comparison = self.json(PURPOSE, self.get(&["compare", &range]).query(&[("per_page", 1)])).await;
                if_present(comparison)?.map(|it: Comparison| it.merge_base_commit)
            }
            Forge::GitLab => {
                let target = self.branch_head(&pull.target_branch).await?;
                let refs = [("refs[]", target.as_str()), ("refs[]", pull.commit.as_str())];
                if_present(self.json(PURPOSE, self.get(&["repository", "merge_base"]).query(&refs)).await)?
            }
        };
        Ok(base.map(|commit| commit.sha))
    }

    /// Who wrote the pull request that brought `commit` in, if one did.
    pub async fn author_of_merge(&self, commit: &CommitId) -> Result<Option<String>> {
        const PURPOSE: &str = "find the commit's pull request";
        #[derive(Deserialize)]
        struct Authored {
            #[serde(alias = "author")]
            user: Option<User>,
        }
        let commit = commit.as_str();
        let pulls: Result<Vec<Authored>> = match self.forge {
            Forge::Gitea => self.json(PURPOSE, self.get(&["commits", commit, "pull"])).await.map(|one| vec![one]),
            Forge::GitHub => self.json(PURPOSE, self.get(&["commits", commit, "pulls"])).await,
            Forge::GitLab => self.json(PURPOSE, self.get(&["repository", "commits", commit, "merge_requests"])).await,
        };
        Ok(if_present(pulls)?.into_iter().flatten().find_map(|pull| pull.user?.name()))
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

impl CommitId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for CommitId {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        let is_hash = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then_some(Self(text)).ok_or("a commit's id is not a hash")
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
