//! Commit statuses, and a pull request's one comment.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::error::{Result, if_present};
use super::refs::Numbered;
use super::repository::Repository;
use crate::domain::Forge;

/// GitHub's limit.
const LONGEST_DESCRIPTION: usize = 140;
const COMMENTS_PER_PAGE: usize = 100;
const MAX_PAGES: usize = 20;

#[derive(Debug)]
pub struct CommitStatus {
    /// The name that tells this status from the commit's others.
    pub name: String,
    pub verdict: Verdict,
    pub description: String,
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pending,
    Success,
    Failure,
}

impl CommitStatus {
    pub const PLANNING: &str = "Planning";
}

impl Repository {
    /// The longest comment in bytes. The forge counts characters, so this is always within its limit.
    pub fn longest_comment(&self) -> usize {
        if self.forge == Forge::GitLab { 1_000_000 } else { 65_536 }
    }

    pub async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()> {
        let state = match status.verdict {
            Verdict::Pending => "pending",
            Verdict::Success => "success",
            Verdict::Failure if self.forge == Forge::GitLab => "failed",
            Verdict::Failure => "failure",
        };
        let mut body = json!({"state": state, "description": format!("{:.LONGEST_DESCRIPTION$}", status.description)});
        body[if self.forge == Forge::GitLab { "name" } else { "context" }] = json!(status.name);
        if let Some(url) = &status.url {
            body["target_url"] = json!(url);
        }
        let post = |body: &serde_json::Value| {
            self.send("set the commit's status", self.request(Method::POST, &["statuses", commit]).json(body))
        };
        match post(&body).await {
            // GitLab cannot change a pending status into another pending one, but starts a new one after a cancel. On a
            // pull request, where a cancel would stop an automatic merge, there is only one pending description.
            Err(error) if error.cause.contains("Cannot transition status") => {
                if status.description != CommitStatus::PLANNING {
                    post(&json!({"state": "canceled", "name": status.name})).await?;
                    post(&body).await?;
                }
                Ok(())
            }
            sent => sent.map(drop),
        }
    }

    /// Edits the comment `known`, or else the one that starts with `mark`, or else writes one. Gives its id.
    pub async fn put_comment(&self, pull_request: i64, known: Option<i64>, mark: &str, text: &str) -> Result<i64> {
        const PURPOSE: &str = "comment on the pull request";
        let (number, body) = (pull_request.to_string(), json!({"body": text}));
        let comments = match self.forge {
            Forge::GitLab => ["merge_requests", &number, "notes"],
            Forge::GitHub | Forge::Gitea => ["issues", &number, "comments"],
        };
        let existing = match known {
            Some(id) => Some(id),
            None => self.find_comment(&comments, mark).await?,
        };
        if let Some(id) = existing {
            let edit = match self.forge {
                Forge::GitLab => self.request(Method::PUT, &["merge_requests", &number, "notes", &id.to_string()]),
                Forge::GitHub | Forge::Gitea => self.request(Method::PATCH, &["issues", "comments", &id.to_string()]),
            };
            if if_present(self.send(PURPOSE, edit.json(&body)).await)?.is_some() {
                return Ok(id);
            }
        }
        self.json(PURPOSE, self.request(Method::POST, &comments).json(&body)).await.map(|Numbered { id }| id)
    }

    /// Looks for trueup's comment. An earlier attempt may have written it and lost the answer.
    async fn find_comment(&self, comments: &[&str], mark: &str) -> Result<Option<i64>> {
        #[derive(Deserialize)]
        struct Comment {
            id: i64,
            body: String,
        }
        for page in 1..=MAX_PAGES {
            let request = self.get(comments).query(&[("per_page", COMMENTS_PER_PAGE), ("page", page)]);
            let listed: Vec<Comment> = self.json("list the pull request's comments", request).await?;
            let own = listed.iter().filter(|comment| comment.body.starts_with(mark)).map(|comment| comment.id).min();
            // Gitea ignores the page size and lists all comments at once.
            if own.is_some() || listed.len() != COMMENTS_PER_PAGE {
                return Ok(own);
            }
        }
        Ok(None)
    }
}
