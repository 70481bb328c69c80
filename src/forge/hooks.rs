//! Incoming webhooks. A webhook is only a hint to ask the forge, so it does not matter if it comes late or out of
//! order.

use aws_lc_rs::hmac;
use chrono::Utc;
use http::HeaderMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::commits::CommitId;
use super::refs::login;
use crate::domain::{Forge, WorkspaceName};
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
    pub repository_id: Option<i64>,
    /// `None` for an event that calls for no plan.
    pub subject: Option<Subject>,
    /// The commit that the push has replaced.
    pub outdated: Option<CommitId>,
    pub sender: String,
    request: Signed<'a>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Subject {
    Branch(String),
    PullRequest(i64),
    /// A comment that asks for a plan of these stacks or, with none, of those that the pull request changes.
    Comment {
        pull_request: i64,
        stacks: Vec<WorkspaceName>,
    },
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
    before: Option<String>,
    issue: Option<Issue>,
    comment: Option<Comment>,
    merge_group: Option<MergeGroup>,
    object_attributes: Attributes,
    merge_request: Attributes,
    sender: Named,
    user: Named,
    user_username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    id: Option<i64>,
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
    oldrev: Option<String>,
    note: Option<String>,
}

#[derive(Deserialize)]
struct Issue {
    number: i64,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Comment {
    body: Option<String>,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_ref: String,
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

impl Payload {
    fn subject(&self, event: &str) -> Option<Subject> {
        let branch = |name: &str| name.strip_prefix("refs/heads/").map(|name| Subject::Branch(name.to_owned()));
        let action = self.object_attributes.action.as_deref().unwrap_or(&self.action);
        match (event, action) {
            ("push" | "Push Hook", _) => branch(&self.r#ref),
            ("merge_group", _) => branch(&self.merge_group.as_ref()?.head_ref),
            ("pull_request" | "Merge Request Hook", _) if RELEVANT_ACTIONS.contains(&action) => {
                self.number.or(self.object_attributes.iid).filter(|number| *number > 0).map(Subject::PullRequest)
            }
            ("issue_comment", "created") => {
                let pull = self.issue.as_ref().filter(|issue| issue.pull_request.is_some())?;
                request_in(pull.number, self.comment.as_ref()?.body.as_deref()?)
            }
            // An edit of a note may be someone else's.
            ("Note Hook", "create" | "") => {
                request_in(self.merge_request.iid?, self.object_attributes.note.as_deref()?)
            }
            _ => None,
        }
    }
}

/// Reads a first line such as `trueup plan network app`.
fn request_in(pull_request: i64, comment: &str) -> Option<Subject> {
    let is_separator = |character: char| character.is_whitespace() || ",`".contains(character);
    let mut words = comment.trim_start().lines().next()?.split(is_separator).filter(|word| !word.is_empty());
    let is_request = words.next()?.trim_start_matches('/').eq_ignore_ascii_case("trueup")
        && words.next()?.eq_ignore_ascii_case("plan");
    let stacks = words.map(|name| name.parse().ok()).collect::<Option<_>>()?;
    (is_request && pull_request > 0).then_some(Subject::Comment { pull_request, stacks })
}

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
        let event = request.header(match forge {
            Forge::GitHub => &["x-github-event"],
            Forge::Gitea => &["x-gitea-event", "x-forgejo-event"],
            Forge::GitLab => &["x-gitlab-event"],
        });
        let subject = payload.subject(event.unwrap_or_default());
        let (repository, repository_id) = match forge {
            Forge::GitHub | Forge::Gitea => (payload.repository.full_name, payload.repository.id),
            Forge::GitLab => (payload.project.path_with_namespace, payload.project.id),
        };
        Some(Self {
            forge,
            repository: repository.filter(|name| !name.contains('\0'))?,
            repository_id,
            subject,
            outdated: payload.before.or(payload.object_attributes.oldrev).and_then(|commit| commit.try_into().ok()),
            sender: login(&payload.sender.login.or(payload.user.username).unwrap_or(payload.user_username)),
            request,
        })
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
