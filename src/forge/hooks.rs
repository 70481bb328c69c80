//! Incoming webhooks. A webhook is only a hint to ask the forge, so it does not matter if it comes late or out of
//! order.

use aws_lc_rs::hmac;
use chrono::Utc;
use http::HeaderMap;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::refs::login;
use crate::domain::Forge;
use crate::net::standard_webhooks::{self, Secret, Unverified};

/// A request as it arrived, which anyone may have sent.
#[derive(Clone, Copy)]
pub struct Signed<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

/// The content of a webhook. Do not trust it before [`Hook::is_signed_with`] has passed.
pub struct Hook<'a> {
    pub forge: Forge,
    pub repository: String,
    /// `None` for an event that moves no commit.
    pub subject: Option<Subject>,
    pub sender: String,
    request: Signed<'a>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Subject {
    Branch(String),
    PullRequest(i64),
}

/// The parts of each forge's payloads that name the repository, the subject and the sender.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    repository: Named,
    project: Named,
    r#ref: String,
    action: String,
    number: Option<i64>,
    object_attributes: Attributes,
    sender: Named,
    user: Named,
    user_username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    full_name: Option<String>,
    path_with_namespace: Option<String>,
    login: Option<String>,
    username: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    iid: Option<i64>,
    action: Option<String>,
}

/// The actions that can change a pull request's commit, its target, or whether it is open.
const RELEVANT_ACTIONS: [&str; 11] = [
    "opened",
    "reopened",
    "synchronize",
    "synchronized",
    "edited",
    "closed",
    "open",
    "reopen",
    "update",
    "close",
    "merge",
];

impl<'a> Signed<'a> {
    /// Checks a Standard Webhooks signature, and gives the message's id.
    pub fn standard_id(self, secret: &str) -> Result<&'a str, Unverified> {
        secret.parse::<Secret>().map_err(|_| Unverified::Signature)?.verify(self.headers, Utc::now(), self.body)
    }

    fn header(self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.headers.get(*name)?.to_str().ok())
    }

    fn has_hmac(self, secret: &str, given: Option<&str>) -> bool {
        let given = given.and_then(|given| hex::decode(given).ok()).unwrap_or_default();
        hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), self.body, &given).is_ok()
    }
}

impl<'a> Hook<'a> {
    /// `None` where the body is not JSON that names a repository.
    pub fn read(forge: Forge, request: Signed<'a>) -> Option<Self> {
        let payload: Payload = serde_json::from_slice(request.body).ok()?;
        let (event, repository, action, number) = match forge {
            Forge::GitHub => (
                request.header(&["x-github-event"]),
                payload.repository.full_name,
                Some(payload.action),
                payload.number,
            ),
            Forge::Gitea => {
                let event = request.header(&["x-gitea-event", "x-forgejo-event"]);
                (event, payload.repository.full_name, Some(payload.action), payload.number)
            }
            Forge::GitLab => {
                let Attributes { iid, action } = payload.object_attributes;
                (request.header(&["x-gitlab-event"]), payload.project.path_with_namespace, action, iid)
            }
        };
        let subject = match event.unwrap_or_default() {
            "push" | "Push Hook" => {
                payload.r#ref.strip_prefix("refs/heads/").map(|name| Subject::Branch(name.to_owned()))
            }
            "pull_request" | "Merge Request Hook"
                if RELEVANT_ACTIONS.contains(&action.as_deref().unwrap_or_default()) =>
            {
                number.filter(|number| *number > 0).map(Subject::PullRequest)
            }
            _ => None,
        };
        let sender = login(&payload.sender.login.or(payload.user.username).unwrap_or(payload.user_username));
        Some(Self { forge, repository: repository.filter(|name| !name.contains('\0'))?, subject, sender, request })
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        let request = self.request;
        match self.forge {
            Forge::GitHub => request
                .has_hmac(secret, request.header(&["x-hub-signature-256"]).and_then(|it| it.strip_prefix("sha256="))),
            Forge::Gitea => request.has_hmac(secret, request.header(&["x-gitea-signature", "x-forgejo-signature"])),
            Forge::GitLab if request.headers.contains_key(standard_webhooks::SIGNATURE) => {
                request.standard_id(secret).is_ok()
            }
            Forge::GitLab => {
                let given = request.header(&["x-gitlab-token"]);
                given.is_some_and(|given| Sha256::digest(given).ct_eq(&Sha256::digest(secret)).into())
            }
        }
    }

    /// A key that is the same for a redelivery and for a replay. GitHub and Gitea do not sign their ids, so those are
    /// left out.
    pub fn identity(&self) -> Vec<u8> {
        let id = match self.forge {
            Forge::GitLab => self.request.header(&[standard_webhooks::ID, "idempotency-key"]),
            Forge::GitHub | Forge::Gitea => None,
        };
        [id.unwrap_or_default().as_bytes(), &Sha256::digest(self.request.body)].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn githubs_published_signature_is_accepted_and_no_other() {
        let request = Signed { headers: &HeaderMap::new(), body: b"Hello, World!" };
        let digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(request.has_hmac("It's a Secret to Everybody", Some(digest)));
        for wrong in [None, Some(""), Some(&digest[..62]), Some(&digest.replace('7', "8"))] {
            assert!(!request.has_hmac("It's a Secret to Everybody", wrong));
        }
    }
}
