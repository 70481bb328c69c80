//! Who has approved a pull request, and who may write to the repository.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::error::{ForgeError, ForgeErrorKind, Result};
use super::refs::{PullRequest, User};
use super::repository::Repository;
use crate::domain::Forge;

const PURPOSE: &str = "read the pull request's reviews";

/// A review, as GitHub and Gitea send it.
#[derive(Deserialize)]
struct Review {
    user: Option<User>,
    state: String,
    commit_id: Option<String>,
    #[serde(default)]
    dismissed: bool,
    /// Whether Gitea counts it: its author may write to the repository, or is listed in the branch's protection.
    official: Option<bool>,
}

impl Repository {
    /// The logins of those whose last word is an approval of the pull request's last commit.
    pub async fn approvers(&self, pull: &PullRequest, only_writers: bool) -> Result<Vec<String>> {
        let approvals = match self.forge {
            Forge::GitLab => self.gitlab_approvers(pull).await?.into_iter().map(|login| (login, None)).collect(),
            Forge::GitHub | Forge::Gitea => self.approving_reviews(pull).await?,
        };
        let mut approvers = Vec::new();
        for (login, is_official) in approvals {
            if !only_writers || is_official == Some(true) || (is_official.is_none() && self.may_write(&login).await?) {
                approvers.push(login);
            }
        }
        Ok(approvers)
    }

    async fn approving_reviews(&self, pull: &PullRequest) -> Result<Vec<(String, Option<bool>)>> {
        let reviews: Vec<Review> =
            self.list(PURPOSE, || self.get(&["pulls", &pull.number.to_string(), "reviews"])).await?;
        // A comment neither gives an approval nor takes one back.
        let is_verdict =
            |it: &Review| matches!(&*it.state, "APPROVED" | "CHANGES_REQUESTED" | "REQUEST_CHANGES" | "DISMISSED");
        let verdicts = reviews.into_iter().filter(is_verdict).filter_map(|mut it| Some((it.user.take()?.name()?, it)));
        let approves = |it: &Review| {
            it.state == "APPROVED" && !it.dismissed && it.commit_id.as_deref() == Some(pull.commit.as_str())
        };
        let last = BTreeMap::from_iter(verdicts).into_iter().filter(|(_, review)| approves(review));
        Ok(last.map(|(login, review)| (login, review.official)).collect())
    }

    /// GitLab's approvals name no commit, and may outlast a push. So only those from after the last push count.
    async fn gitlab_approvers(&self, pull: &PullRequest) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Approvals {
            approved_by: Vec<Approval>,
        }
        #[derive(Deserialize)]
        struct Approval {
            user: User,
            approved_at: Option<DateTime<Utc>>,
        }
        #[derive(Deserialize)]
        struct Version {
            head_commit_sha: Option<String>,
            created_at: DateTime<Utc>,
        }
        let part = |name| self.get(&["merge_requests", &pull.number.to_string(), name]);
        let Approvals { approved_by } = self.json(PURPOSE, part("approvals")).await?;
        // The newest version comes first.
        let versions: Vec<Version> = self.json(PURPOSE, part("versions")).await?;
        let current = versions.iter().take_while(|it| it.head_commit_sha.as_deref() == Some(pull.commit.as_str()));
        let Some(pushed) = current.last().map(|version| version.created_at) else { return Ok(Vec::new()) };
        Ok(approved_by
            .into_iter()
            .filter(|it| it.approved_at >= Some(pushed))
            .filter_map(|it| it.user.name())
            .collect())
    }

    /// It is false where the forge does not tell this token.
    pub async fn may_write(&self, login: &str) -> Result<bool> {
        const PURPOSE: &str = "read a user's permission";
        const DEVELOPER: u32 = 30;
        #[derive(Deserialize)]
        struct Collaborator {
            permission: String,
        }
        #[derive(Deserialize)]
        struct Member {
            username: String,
            access_level: u32,
        }
        let answer = match self.forge {
            Forge::GitLab => {
                let members = self.list(PURPOSE, || self.get(&["members", "all"]).query(&[("query", login)])).await;
                let is_writer = |it: &Member| it.username.eq_ignore_ascii_case(login) && it.access_level >= DEVELOPER;
                members.map(|members| members.iter().any(is_writer))
            }
            Forge::GitHub | Forge::Gitea => {
                let found = self.json(PURPOSE, self.get(&["collaborators", login, "permission"])).await;
                found.map(|Collaborator { permission }| matches!(&*permission, "write" | "admin" | "owner"))
            }
        };
        match answer {
            Err(ForgeError { kind: ForgeErrorKind::Absent | ForgeErrorKind::Refused, .. }) => Ok(false),
            other => other,
        }
    }
}
