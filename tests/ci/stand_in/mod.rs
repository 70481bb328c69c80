//! A GitHub or a GitLab with one repository, which a test changes and whose webhooks it sends.

mod api;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::http::Method;
use jsonwebtoken::DecodingKey;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use crate::support::eventually;
use crate::support::receiver::{SECRET, hmac, host};
use crate::support::service::{Answer, Client, Workspace};

pub const TOKEN: &str = "forge-token-for-tests";
/// Content that starts with this is a symbolic link's.
pub const LINK: &str = "-> ";
/// The one user who may not write to the repository.
pub const STRANGER: &str = "stranger";
const NO_PULL_REQUEST: u64 = 0;
/// A name that `git` would take for an option.
pub const BRANCH: &str = "--upload-pack=touch/x";

#[derive(Clone)]
pub struct StandIn {
    pub kind: &'static str,
    url: String,
    forge: Arc<Mutex<Forge>>,
}

#[derive(Default)]
pub struct Forge {
    pub branch: String,
    pub pulls: BTreeMap<u64, Pull>,
    /// Each commit's statuses, oldest first.
    pub statuses: BTreeMap<String, Vec<Value>>,
    /// The comments of all pull requests, by id.
    pub comments: BTreeMap<u64, String>,
    pub is_down: bool,
    /// The next new comment is written, and answered with 502.
    pub loses_answer: bool,
    pub refuses_comments: bool,
    /// The next requests get 403, each with these headers.
    pub limits: Vec<Vec<(&'static str, String)>>,
    /// The repository's name, which may change.
    pub name: String,
    /// The commit of each entry of the merge queue, by its branch.
    pub queue: BTreeMap<String, String>,
    /// The approvals of all pull requests: who has approved which commit.
    pub approvals: Vec<(&'static str, String)>,
    pub hooks: Vec<Value>,
    pub requests: usize,
    /// The public key of the GitHub App.
    pub app_key: Option<DecodingKey>,
    commits: BTreeMap<String, BTreeMap<String, String>>,
    /// The branch's commits, oldest first.
    history: Vec<Merge>,
    written: u64,
    /// The head of trueup's own branch, and the pull requests that it has opened.
    own_head: Option<String>,
    own_pulls: Vec<Value>,
}

struct Merge {
    commit: String,
    pull_request: u64,
    /// The author of the merged pull request.
    author: String,
    paths: Vec<String>,
}

#[derive(Clone)]
pub struct Pull {
    pub commit: String,
    pub is_fork: bool,
    pub is_open: bool,
    /// The branch's commit that it starts from.
    base: String,
    merge_commit: Option<String>,
}

fn hash(text: &str) -> String {
    hex::encode(Sha1::digest(text))
}

impl StandIn {
    /// Starts a forge whose repository `ops/infra` has one commit, with a README.
    pub async fn start(kind: &'static str) -> Self {
        let mut stand_in = Self { kind, url: String::new(), forge: Arc::default() };
        stand_in.url = host(|_| axum::Router::new().fallback(api::answer).with_state(stand_in.clone())).await;
        stand_in.forge().name = "ops/infra".to_owned();
        stand_in.merge(&[("README.md", "")]);
        stand_in
    }

    pub fn forge(&self) -> MutexGuard<'_, Forge> {
        self.forge.lock().expect("no panic")
    }

    /// Binds the workspace to the repository. `binding` holds any further fields of the request.
    pub async fn bind(&self, workspace: &Workspace, binding: Value) {
        workspace.put("", json!({"webhook_secret": SECRET})).await.ok();
        workspace.put("/repository", self.binding(binding)).await.ok();
    }

    /// A request to bind the repository, with these further fields.
    pub fn binding(&self, mut binding: Value) -> Value {
        let fixed = [
            ("forge", self.kind),
            ("server", &self.url),
            ("repository", "ops/infra"),
            ("branch", BRANCH),
            ("token", TOKEN),
        ];
        fixed.into_iter().for_each(|(name, value)| binding[name] = json!(value));
        binding
    }

    /// A child of the branch's commit, with these files changed.
    pub fn commit(&self, changes: &[(&str, &str)]) -> String {
        let mut forge = self.forge();
        let parent = forge.branch.clone();
        forge.add_commit(&parent, changes.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect())
    }

    /// How many pull requests trueup has opened, and a file on their branch.
    pub fn proposed(&self, path: &str) -> (usize, String) {
        let forge = self.forge();
        (forge.own_pulls.len(), forge.commits[forge.own_head.as_ref().expect("a branch")][path].clone())
    }

    pub fn merge(&self, changes: &[(&str, &str)]) -> String {
        self.merge_by("author", changes)
    }

    pub fn merge_by(&self, author: &str, changes: &[(&str, &str)]) -> String {
        let (commit, paths) = (self.commit(changes), changes.iter().map(|(path, _)| path.to_string()).collect());
        let mut forge = self.forge();
        forge.branch.clone_from(&commit);
        forge.history.push(Merge { commit: commit.clone(), pull_request: 999, author: author.to_owned(), paths });
        commit
    }

    /// Pushes to the branch without a pull request.
    pub fn push(&self, changes: &[(&str, &str)]) -> String {
        let commit = self.merge(changes);
        self.forge().history.last_mut().expect("a commit").pull_request = NO_PULL_REQUEST;
        commit
    }

    /// Merges a pull request that has these changes.
    pub fn merge_pull(&self, number: u64, changes: &[(&str, &str)]) -> String {
        let (commit, mut forge) = (self.merge(changes), self.forge());
        forge.history.last_mut().expect("a merge").pull_request = number;
        let pull = forge.pulls.get_mut(&number).expect("a pull request");
        (pull.is_open, pull.merge_commit) = (false, Some(commit.clone()));
        commit
    }

    /// Opens a pull request, or pushes to it.
    pub fn propose(&self, number: u64, changes: &[(&str, &str)]) -> String {
        let commit = self.commit(changes);
        let base = self.forge().branch.clone();
        self.forge()
            .pulls
            .insert(number, Pull { commit: commit.clone(), is_fork: false, is_open: true, base, merge_commit: None });
        commit
    }

    /// The webhook about `commit`, on a pull request or else on the branch.
    pub fn hook(
        &self,
        client: &Client,
        pull_request: Option<u64>,
        commit: &str,
        secret: &str,
    ) -> reqwest::RequestBuilder {
        let branch = format!("refs/heads/{BRANCH}");
        let (event, body) = match (self.kind, pull_request) {
            ("github", None) => ("push", json!({"ref": branch, "after": commit})),
            ("github", Some(number)) => {
                ("pull_request", json!({"action": "synchronize", "number": number, "after": commit}))
            }
            (_, None) => ("Push Hook", json!({"ref": branch, "after": commit})),
            (_, Some(iid)) => (
                "Merge Request Hook",
                json!({"object_attributes": {"iid": iid, "action": "update", "last_commit": commit}}),
            ),
        };
        self.event(client, (event, body), "merger", secret)
    }

    /// The secret of the webhook that trueup has set up, or else the one that [`Self::bind`] sets.
    pub fn secret(&self) -> String {
        let own = |hook: &Value| hook["token"].as_str().or(hook["config"]["secret"].as_str()).map(str::to_owned);
        self.forge().hooks.last().and_then(own).unwrap_or_else(|| SECRET.to_owned())
    }

    /// Announces a new comment on a pull request, and gives the deliveries once they have ended.
    pub async fn comment(&self, client: &Client, number: u64, author: &str, text: &str) -> Value {
        let event = match self.kind {
            "github" => {
                let issue = json!({"number": number, "pull_request": {"url": ""}});
                ("issue_comment", json!({"action": "created", "issue": issue, "comment": {"body": text}}))
            }
            _ => (
                "Note Hook",
                json!({"merge_request": {"iid": number}, "object_attributes": {"note": text, "action": "create"}}),
            ),
        };
        Self::outcomes(client, self.event(client, event, author, &self.secret())).await
    }

    /// A webhook with these fields, besides those of the repository and the sender.
    pub fn event(
        &self,
        client: &Client,
        (event, mut body): (&str, Value),
        sender: &str,
        secret: &str,
    ) -> reqwest::RequestBuilder {
        let name = self.forge().name.clone();
        if self.kind == "github" {
            (body["repository"], body["sender"]) =
                (json!({"id": 1, "full_name": name.to_uppercase()}), json!({"login": sender}));
        } else {
            (body["project"], body["user_username"]) = (json!({"id": 1, "path_with_namespace": name}), json!(sender));
        }
        let (body, request) = (body.to_string(), client.anonymous(Method::POST, &format!("/webhooks/{}", self.kind)));
        let request = match self.kind {
            "github" => {
                (request.header("x-github-event", event).header("x-github-delivery", uuid::Uuid::new_v4().to_string()))
                    .header("x-hub-signature-256", format!("sha256={}", hex::encode(hmac(secret.as_bytes(), &body))))
            }
            _ => request.header("x-gitlab-event", event).header("x-gitlab-token", secret),
        };
        request.body(body)
    }

    /// Sends that webhook, and gives each of its deliveries once it has ended.
    pub async fn deliver(&self, client: &Client, pull_request: Option<u64>, commit: &str) -> Value {
        Self::outcomes(client, self.hook(client, pull_request, commit, &self.secret())).await
    }

    /// Sends a webhook, and gives each of its deliveries once it has ended. A stacks file is bound as `infra`.
    pub async fn outcomes(client: &Client, hook: reqwest::RequestBuilder) -> Value {
        let received = Answer::to(hook).await.accepted();
        let mut ended = Vec::new();
        for delivery in received["deliveries"].as_array().expect("deliveries") {
            let binding = delivery["workspace"]
                .as_str()
                .map_or("/repositories/infra".to_owned(), |name| format!("/workspaces/{name}/repository"));
            let find = async || {
                let listed = client.get(&format!("{binding}/deliveries")).await.ok();
                listed["items"]
                    .as_array()?
                    .iter()
                    .find(|it| it["id"] == delivery["id"] && it["status"] != "queued")
                    .cloned()
            };
            ended.push(eventually("the delivery to end", find).await);
        }
        ended.into()
    }

    /// Waits until the description of the commit's latest status starts so.
    pub async fn described(&self, commit: &str, start: &str) -> Value {
        eventually(&format!("the status {start:?}"), async || {
            let latest = self.forge().statuses.get(commit)?.last()?.clone();
            latest["description"].as_str()?.starts_with(start).then_some(latest)
        })
        .await
    }

    /// Waits until the commit's latest status has this state, in GitHub's words. Gives its description.
    pub async fn status(&self, commit: &str, state: &str) -> String {
        let state = if self.kind == "gitlab" { state.replace("failure", "failed") } else { state.to_owned() };
        eventually(&format!("the status {state}"), async || {
            let latest = self.forge().statuses.get(commit)?.last()?.clone();
            (latest["state"] == *state && latest["description"] != "Planning")
                .then(|| latest["description"].to_string())
        })
        .await
    }
}
