//! Where people find trueup's pages, for comments and notifications to link to.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use http::Uri;

use super::error::Result;

/// The server's address as its users see it.
#[derive(Clone, Debug)]
pub struct PublicUrl(Arc<str>);

impl PublicUrl {
    /// It has no slash at its end.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A page's address, such as `https://trueup.example.com/ui/plans/ID` for the section `plans`.
    pub fn page(&self, section: &str, name: impl Display) -> String {
        format!("{}/ui/{section}/{name}", self.0)
    }

    pub fn webhook(&self, forge: impl Display) -> String {
        format!("{}/webhooks/{forge}", self.0)
    }
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    /// It goes into Markdown and Slack's links as it is, so it has nothing that could end one.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_end_matches('/');
        let is_web = text.parse().is_ok_and(|url: Uri| matches!(url.scheme_str(), Some("http" | "https")));
        if is_web && !text.contains(['?', '#', '@', '(', ')', '|', '"']) {
            return Ok(Self(text.into()));
        }
        Err("expected a URL such as https://trueup.example.com, with no query")
    }
}
