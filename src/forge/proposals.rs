//! The pull requests that trueup opens itself, and the commits in them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::commits::{CommitId, Entry, Tree};
use super::error::{ForgeError, Result};
use super::repository::Repository;
use crate::domain::Forge;
use crate::model::FilePath;

/// Gitea sends no more at a time.
const PULLS_PER_PAGE: usize = 50;
const MAX_PAGES: usize = 40;
const COMMIT: &str = "commit the edits";

#[derive(Clone, Deserialize)]
pub struct OwnPull {
    #[serde(alias = "iid")]
    pub number: i64,
    #[serde(rename = "html_url", alias = "web_url")]
    pub url: String,
}

#[derive(Deserialize)]
struct Made {
    sha: String,
}

/// One commit. `start` is the branch that has `parent`.
struct Commit<'a> {
    branch: &'a str,
    start: &'a str,
    parent: &'a CommitId,
    tree: &'a Tree,
    files: &'a BTreeMap<FilePath, String>,
    message: &'a str,
}

impl Repository {
    /// The open pull request from a branch of this repository whose name starts with `prefix`, and that branch.
    pub async fn open_pull_from(&self, prefix: &str) -> Result<Option<(OwnPull, String)>> {
        let own_branch = |pull: &Json| {
            let (branch, from, to) = match self.forge {
                Forge::GitLab => (&pull["source_branch"], &pull["source_project_id"], &pull["target_project_id"]),
                Forge::GitHub | Forge::Gitea => {
                    (&pull["head"]["ref"], &pull["head"]["repo"]["id"], &pull["base"]["repo"]["id"])
                }
            };
            branch.as_str().filter(|branch| branch.starts_with(prefix) && from == to).map(str::to_owned)
        };
        for page in 1..=MAX_PAGES {
            let request = match self.forge {
                Forge::GitLab => self.get(&["merge_requests"]).query(&[("state", "opened")]),
                Forge::GitHub | Forge::Gitea => self.get(&["pulls"]).query(&[("state", "open")]),
            };
            let paged = request.query(&[("per_page", PULLS_PER_PAGE), ("limit", PULLS_PER_PAGE), ("page", page)]);
            let pulls: Vec<Json> = self.json("list the pull requests", paged).await?;
            if let Some((pull, branch)) = pulls.iter().find_map(|pull| Some((pull, own_branch(pull)?))) {
                let unreadable = |_| ForgeError::refused("cannot list the pull requests: one has no number or address");
                return OwnPull::deserialize(pull).map(|pull| Some((pull, branch))).map_err(unreadable);
            } else if pulls.is_empty() {
                return Ok(None);
            }
        }
        Err(ForgeError::refused(format!("there are over {} open pull requests", MAX_PAGES * PULLS_PER_PAGE)))
    }

    pub async fn open_pull(&self, branch: &str, target: &str, title: &str, text: &str) -> Result<OwnPull> {
        let (path, body) = match self.forge {
            Forge::GitLab => (
                "merge_requests",
                json!({"source_branch": branch, "target_branch": target, "title": title, "description": text}),
            ),
            Forge::GitHub | Forge::Gitea => {
                ("pulls", json!({"head": branch, "base": target, "title": title, "body": text}))
            }
        };
        self.json("open a pull request", self.request(Method::POST, &[path]).json(&body)).await
    }

    /// Commits `files` on top of `parent`, the head of the branch `start`. If `branch` is another, it is new.
    pub async fn commit_files(
        &self,
        branch: &str,
        (start, parent): (&str, &CommitId),
        files: &BTreeMap<FilePath, String>,
        message: &str,
    ) -> Result<()> {
        let tree = &*self.tree(parent).await?;
        if let Some(path) = files.keys().find(|path| tree.get(path).is_some_and(Entry::is_link)) {
            return Err(ForgeError::content(format!("\"{path}\" is a link, and others may share the file behind it")));
        }
        let commit = Commit { branch, start, parent, tree, files, message };
        match self.forge {
            Forge::GitHub => self.commit_to_github(commit).await,
            Forge::GitLab => self.commit_to_gitlab(commit).await,
            Forge::Gitea => self.commit_to_gitea(commit).await,
        }
    }

    async fn commit_to_github(&self, Commit { branch, start, parent, tree, files, message }: Commit<'_>) -> Result<()> {
        let post = |what, body: Json| self.request(Method::POST, &["git", what]).json(&body);
        let base: Json = self.json(COMMIT, self.get(&["git", "commits", parent.as_str()])).await?;
        let entry = |(path, text): (&FilePath, &String)| {
            let mode = if tree.get(path).is_some_and(Entry::is_executable) { "100755" } else { "100644" };
            json!({"path": path.as_str(), "mode": mode, "type": "blob", "content": text})
        };
        let tree = json!({"base_tree": base["tree"]["sha"], "tree": Vec::from_iter(files.iter().map(entry))});
        let Made { sha } = self.json(COMMIT, post("trees", tree)).await?;
        let commit = json!({"message": message, "tree": sha, "parents": [parent.as_str()]});
        let Made { sha } = self.json(COMMIT, post("commits", commit)).await?;
        let request = if start == branch {
            let path = Vec::from_iter(["git", "refs", "heads"].into_iter().chain(branch.split('/')));
            self.request(Method::PATCH, &path).json(&json!({"sha": sha}))
        } else {
            post("refs", json!({"ref": format!("refs/heads/{branch}"), "sha": sha}))
        };
        self.send(COMMIT, request).await.map(drop)
    }

    async fn commit_to_gitlab(&self, Commit { branch, start, parent, tree, files, message }: Commit<'_>) -> Result<()> {
        let action = |(path, text): (&FilePath, &String)| {
            let action = if tree.contains_key(path) { "update" } else { "create" };
            json!({"action": action, "file_path": path.as_str(), "content": STANDARD.encode(text), "encoding": "base64"})
        };
        let actions = Vec::from_iter(files.iter().map(action));
        let mut body = json!({"branch": branch, "commit_message": message, "actions": actions});
        if start != branch {
            body["start_sha"] = parent.as_str().into();
        } else if self.branch_head(branch).await? != *parent {
            // Unlike the others, GitLab would write over the newer files.
            return Err(ForgeError::refused(format!("cannot {COMMIT}: someone has just pushed to {branch}")));
        }
        self.send(COMMIT, self.request(Method::POST, &["repository", "commits"]).json(&body)).await.map(drop)
    }

    async fn commit_to_gitea(&self, Commit { branch, start, tree, files, message, .. }: Commit<'_>) -> Result<()> {
        let file = |(path, text): (&FilePath, &String)| {
            let earlier = tree.get(path).map(|entry| &entry.sha);
            let operation = if earlier.is_some() { "update" } else { "create" };
            json!({"operation": operation, "path": path.as_str(), "content": STANDARD.encode(text), "sha": earlier})
        };
        let mut body = json!({"branch": start, "message": message, "files": Vec::from_iter(files.iter().map(file))});
        if start != branch {
            body["new_branch"] = branch.into();
        }
        self.send(COMMIT, self.request(Method::POST, &["contents"]).json(&body)).await.map(drop)
    }
}
