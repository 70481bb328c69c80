//! Has a forge send its webhooks to trueup.

use reqwest::Method;
use serde_json::{Value as Json, json};

use super::error::Result;
use super::repository::Repository;
use crate::domain::Forge;

impl Repository {
    /// Makes the repository's webhook for `url`, in place of any that it has for it.
    pub async fn subscribe(&self, url: &str, secret: &str) -> Result<()> {
        const PURPOSE: &str = "set up the webhook";
        let config = json!({"url": url, "content_type": "json", "secret": secret});
        let hook = match self.forge {
            Forge::GitHub => {
                json!({"config": config, "events": ["push", "pull_request", "issue_comment", "merge_group"]})
            }
            // Here `pull_request` includes the comments.
            Forge::Gitea => {
                json!({"config": config, "events": ["push", "pull_request"], "type": "gitea", "active": true})
            }
            Forge::GitLab => {
                json!({"url": url, "token": secret, "push_events": true, "merge_requests_events": true, "note_events": true})
            }
        };
        let earlier: Vec<Json> = self.list(PURPOSE, || self.get(&["hooks"])).await?;
        // Gitea cannot change a webhook's secret, and GitHub refuses a second one for a URL.
        for own in earlier.iter().filter(|hook| hook["config"]["url"] == url || hook["url"] == url) {
            self.send(PURPOSE, self.request(Method::DELETE, &["hooks", &own["id"].to_string()])).await?;
        }
        self.send(PURPOSE, self.request(Method::POST, &["hooks"]).json(&hook)).await.map(drop)
    }
}
