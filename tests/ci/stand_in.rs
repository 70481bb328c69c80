//! GitHub or GitLab, as far as their API references describe the calls about one repository.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use percent_encoding::percent_decode_str;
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
/// A name that `git` would take for an option.
const NO_PULL_REQUEST: u64 = 0;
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
        stand_in.url = host(|_| axum::Router::new().fallback(answer).with_state(stand_in.clone())).await;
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

async fn answer(
    State(stand_in): State<StandIn>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    Query(query): Query<BTreeMap<String, String>>,
    body: String,
) -> Response {
    let is_github = stand_in.kind == "github";
    let mut forge = stand_in.forge();
    let (prefix, by_id, header, credentials) = match is_github {
        true => (
            format!("/api/v3/repos/{}", forge.name),
            "/api/v3/repositories/1",
            "authorization",
            format!("Bearer {TOKEN}"),
        ),
        false => (
            format!("/api/v4/projects/{}", forge.name.replace('/', "%2F")),
            "/api/v4/projects/1",
            "private-token",
            TOKEN.to_owned(),
        ),
    };
    let given = headers.get(header).and_then(|given| given.to_str().ok()).unwrap_or_default();
    forge.requests += 1;
    if forge.is_down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    } else if let Some(headers) = forge.limits.pop() {
        let message = Json(json!({"message": "You have exceeded a secondary rate limit."}));
        return (StatusCode::FORBIDDEN, AppendHeaders(headers), message).into_response();
    } else if forge.is_app(given) && uri.path() == format!("{prefix}/installation") {
        return Json(json!({"id": 5})).into_response();
    } else if forge.is_app(given) && uri.path() == "/api/v3/app/installations/5/access_tokens" {
        return Json(json!({"token": TOKEN})).into_response();
    } else if given != credentials {
        return (StatusCode::UNAUTHORIZED, Json(json!({"message": "Bad credentials"}))).into_response();
    } else if uri.path() == prefix || uri.path() == by_id {
        return Json(json!({"id": 1, if is_github { "full_name" } else { "path_with_namespace" }: forge.name}))
            .into_response();
    }
    let path = uri.path().strip_prefix(&format!("{prefix}/")).unwrap_or_default().split('/');
    let path = Vec::from_iter(path.map(|part| percent_decode_str(part).decode_utf8_lossy()));
    let (path, body) =
        (Vec::from_iter(path.iter().map(|part| &**part)), serde_json::from_str(&body).unwrap_or_default());
    let answered = match is_github {
        true => forge.as_github(method.as_str(), &path, &query, body),
        false => forge.as_gitlab(method.as_str(), &path, &query, body),
    };
    answered.unwrap_or_else(|| StatusCode::NOT_FOUND.into_response())
}

fn ok(body: Value) -> Option<Response> {
    Some(Json(body).into_response())
}

/// Each page has two items, and links to the next.
fn page(items: &[Value], query: &BTreeMap<String, String>, body: impl Fn(&[Value]) -> Value) -> Option<Response> {
    let number: usize = query.get("page").map_or(Ok(1), |number| number.parse()).ok()?;
    let link = format!("<?page={}>; rel=\"next\"", number + 1);
    let link = (items.len() > 2 * number).then_some([("link", link)]);
    Some((link, Json(body(items.chunks(2).nth(number - 1).unwrap_or_default()))).into_response())
}

fn refuse(status: StatusCode, message: &str) -> Option<Response> {
    Some((status, Json(json!({"message": message}))).into_response())
}

impl Forge {
    fn as_github(
        &mut self,
        method: &str,
        path: &[&str],
        query: &BTreeMap<String, String>,
        body: Value,
    ) -> Option<Response> {
        const LONGEST: usize = 65_536;
        match (method, path) {
            ("GET", ["branches", BRANCH]) => ok(json!({"commit": {"sha": self.branch, "node_id": "x"}})),
            ("GET", ["branches", name]) if name.starts_with("gh-") => {
                ok(json!({"commit": {"sha": self.queue.get(*name)?}}))
            }
            ("GET", ["git", "matching-refs", ..]) => {
                let entry = |(name, commit)| json!({"ref": format!("refs/heads/{name}"), "object": {"sha": commit}});
                ok(self.queue.iter().map(entry).collect())
            }
            ("GET", ["pulls", _, "reviews"]) => {
                let review = |(login, commit): &(_, _)| json!({"user": {"login": login}, "state": "APPROVED", "commit_id": commit});
                page(&Vec::from_iter(self.approvals.iter().map(review)), query, |reviews| json!(reviews))
            }
            ("GET", ["collaborators", login, "permission"]) => {
                ok(json!({"permission": if *login == STRANGER { "read" } else { "write" }}))
            }
            (_, ["hooks", ..]) => self.change_hooks(method, body),
            ("GET", ["branches", _]) => ok(json!({"commit": {"sha": self.own_head.as_ref()?}})),
            ("GET", ["pulls"]) => page(&self.open_pulls(Self::github_pull), query, |pulls| json!(pulls)),
            ("POST", ["pulls"]) => {
                let side = |name: &str| json!({"ref": body[name], "repo": {"id": 1}});
                self.add_pull(
                    "number",
                    json!({"html_url": "https://forge.test", "head": side("head"), "base": side("base")}),
                )
            }
            // Here a tree has the id of its commit.
            ("GET", ["git", "commits", commit]) => ok(json!({"tree": {"sha": commit}})),
            ("POST", ["git", "trees"]) => {
                let file = |it: &Value| Some((it["path"].as_str()?.to_owned(), it["content"].as_str()?.to_owned()));
                let files = body["tree"].as_array()?.iter().map(file).collect::<Option<_>>()?;
                ok(json!({"sha": self.add_commit(body["base_tree"].as_str()?, files)}))
            }
            ("POST", ["git", "commits"]) => ok(json!({"sha": body["tree"]})),
            ("POST", ["git", "refs"]) | ("PATCH", ["git", "refs", "heads", "trueup", ..]) => {
                let was_there = self.own_head.replace(body["sha"].as_str()?.to_owned()).is_some();
                ok(json!({})).filter(|_| was_there == (method == "PATCH"))
            }
            ("GET", ["pulls", number]) => ok(Self::github_pull(self.pulls.get_key_value(&number.parse().ok()?)?)),
            ("GET", ["compare", range]) => {
                let (from, to) = range.split_once("...")?;
                let (commits, base) = (self.log(Some(from), None, "sha")?, self.base_of(to));
                let files = self.changed(base, to, "filename")?;
                page(
                    &commits,
                    query,
                    |commits| json!({"merge_base_commit": {"sha": base}, "commits": commits, "files": files}),
                )
            }
            ("GET", ["commits"]) => page(&self.log(None, query.get("path"), "sha")?, query, |commits| json!(commits)),
            ("GET", ["commits", commit, "pulls"]) => {
                let Merge { pull_request, author, .. } = self.merged(commit)?;
                ok(Value::from_iter(
                    (*pull_request != NO_PULL_REQUEST)
                        .then(|| json!({"number": pull_request, "user": {"login": author}})),
                ))
            }
            ("GET", ["git", "trees", commit]) => ok(json!({"truncated": false, "tree": self.tree(commit, "sha")?})),
            ("GET", ["git", "blobs", id]) => {
                let content = self.blob(id)?;
                ok(json!({"size": content.len(), "encoding": "base64", "content": STANDARD.encode(content) + "\n"}))
            }
            ("POST", ["statuses", _])
                if body["description"].as_str()?.chars().count() > 140 || !body["context"].is_string() =>
            {
                refuse(StatusCode::UNPROCESSABLE_ENTITY, "Validation Failed")
            }
            ("POST", ["statuses", commit]) => self.add_status(commit, body),
            ("GET", ["issues", _, "comments"]) => self.list_comments(),
            ("POST", ["issues", _, "comments"]) => self.write_comment(None, &body, LONGEST),
            ("PATCH", ["issues", "comments", id]) => self.write_comment(Some(id), &body, LONGEST),
            _ => None,
        }
    }

    fn as_gitlab(
        &mut self,
        method: &str,
        path: &[&str],
        query: &BTreeMap<String, String>,
        body: Value,
    ) -> Option<Response> {
        const LONGEST: usize = 1_000_000;
        match (method, path) {
            ("GET", ["repository", "branches", BRANCH]) => ok(json!({"commit": {"id": self.branch}})),
            ("GET", ["repository", "branches", _]) => ok(json!({"commit": {"id": self.own_head.as_ref()?}})),
            ("GET", ["merge_requests"]) => page(&self.open_pulls(Self::gitlab_pull), query, |pulls| json!(pulls)),
            ("POST", ["merge_requests"]) => {
                let pull = json!({"web_url": "https://forge.test", "source_branch": body["source_branch"], "source_project_id": 1, "target_project_id": 1});
                self.add_pull("iid", pull)
            }
            ("POST", ["repository", "commits"]) => {
                let text = |it: &Value| String::from_utf8(STANDARD.decode(it["content"].as_str()?).ok()?).ok();
                let file = |it: &Value| Some((it["file_path"].as_str()?.to_owned(), text(it)?));
                let files = body["actions"].as_array()?.iter().map(file).collect::<Option<_>>()?;
                let parent = body["start_sha"].as_str().map(str::to_owned).or(self.own_head.clone())?;
                self.own_head = Some(self.add_commit(&parent, files));
                ok(json!({}))
            }
            ("GET", ["merge_requests", number]) => {
                ok(Self::gitlab_pull(self.pulls.get_key_value(&number.parse().ok()?)?))
            }
            ("GET", ["merge_requests", number, "versions"]) => {
                let commit = &self.pulls.get(&number.parse().ok()?)?.commit;
                ok(json!([{"head_commit_sha": commit, "created_at": "2020-01-02T00:00:00Z"}]))
            }
            ("GET", ["merge_requests", number, "approvals"]) => {
                let last = &self.pulls.get(&number.parse().ok()?)?.commit;
                let time = |commit| if commit == last { "2020-01-03T00:00:00Z" } else { "2020-01-01T00:00:00Z" };
                let approvals = self
                    .approvals
                    .iter()
                    .map(|(login, commit)| json!({"user": {"username": login}, "approved_at": time(commit)}));
                ok(json!({"approved_by": Vec::from_iter(approvals)}))
            }
            ("GET", ["members", "all"]) => ok(
                json!([{"username": query["query"], "access_level": if query["query"] == STRANGER { 20 } else { 30 }}]),
            ),
            (_, ["hooks", ..]) => self.change_hooks(method, body),
            ("GET", ["repository", "merge_base"]) => ok(json!({"id": self.base_of(&query["refs[]"])})),
            ("GET", ["repository", "compare"]) => {
                ok(json!({"commits": [], "diffs": self.changed(self.base_of(&query["to"]), &query["to"], "new_path")?}))
            }
            ("GET", ["repository", "commits"]) => {
                let base = query["ref_name"].split_once("..").map(|(base, _)| base);
                page(&self.log(base, query.get("path"), "id")?, query, |commits| json!(commits))
            }
            ("GET", ["repository", "commits", commit]) => ok(json!({"id": self.merged(commit)?.commit})),
            ("GET", ["repository", "commits", commit, "merge_requests"]) => {
                let Merge { pull_request, author, .. } = self.merged(commit)?;
                ok(Value::from_iter(
                    (*pull_request != NO_PULL_REQUEST)
                        .then(|| json!({"iid": pull_request, "author": {"username": author}})),
                ))
            }
            ("GET", ["repository", "tree"]) => {
                let (tree, page): (_, usize) = (self.tree(&query["ref"], "id")?, query["page"].parse().ok()?);
                let next = if tree.len() > 2 * page { (page + 1).to_string() } else { String::new() };
                Some(([("x-next-page", next)], Json(tree.chunks(2).nth(page - 1)?)).into_response())
            }
            ("GET", ["repository", "blobs", id, "raw"]) => Some(self.blob(id)?.to_owned().into_response()),
            ("POST", ["statuses", commit]) => {
                let latest =
                    self.statuses.get(*commit).and_then(|all| all.iter().rfind(|it| it["name"] == body["name"]));
                match body["state"].as_str()? {
                    "pending" if latest.is_some_and(|latest| latest["state"] == "pending") => {
                        refuse(StatusCode::BAD_REQUEST, "Cannot transition status via :enqueue from :pending")
                    }
                    "pending" | "running" | "success" | "failed" | "canceled" => self.add_status(commit, body),
                    _ => refuse(StatusCode::BAD_REQUEST, "state does not have a valid value"),
                }
            }
            ("GET", ["merge_requests", _, "notes"]) => self.list_comments(),
            ("POST", ["merge_requests", _, "notes"]) => self.write_comment(None, &body, LONGEST),
            ("PUT", ["merge_requests", _, "notes", id]) => self.write_comment(Some(id), &body, LONGEST),
            _ => None,
        }
    }

    fn is_app(&self, authorization: &str) -> bool {
        let Some((key, proof)) = self.app_key.as_ref().zip(authorization.strip_prefix("Bearer ")) else { return false };
        jsonwebtoken::decode::<Value>(proof, key, &Validation::new(Algorithm::RS256))
            .is_ok_and(|it| it.claims["iss"] == "Iv1.app")
    }

    fn github_pull((number, Pull { commit, is_fork, is_open, base, merge_commit }): (&u64, &Pull)) -> Value {
        json!({
            "number": number,
            "state": if *is_open { "open" } else { "closed" },
            "merged": merge_commit.is_some(),
            "merge_commit_sha": merge_commit,
            "user": {"login": "author"},
            "head": {"ref": "topic", "sha": commit, "repo": {"id": 1 + u8::from(*is_fork)}},
            "base": {"ref": BRANCH, "sha": base, "repo": {"id": 1}},
        })
    }

    fn gitlab_pull((number, Pull { commit, is_fork, is_open, merge_commit, .. }): (&u64, &Pull)) -> Value {
        json!({
            "iid": number,
            "state": if *is_open { "opened" } else if merge_commit.is_some() { "merged" } else { "closed" },
            "merge_commit_sha": merge_commit,
            "author": {"username": "author"},
            "sha": commit,
            "target_branch": BRANCH,
            "source_project_id": 1 + u8::from(*is_fork),
            "target_project_id": 1,
        })
    }

    fn open_pulls(&self, describe: fn((&u64, &Pull)) -> Value) -> Vec<Value> {
        self.pulls.iter().filter(|(_, pull)| pull.is_open).map(describe).chain(self.own_pulls.clone()).collect()
    }

    fn base_of(&self, commit: &str) -> &str {
        self.pulls.values().find(|pull| pull.commit == commit).map_or(&self.branch, |pull| &pull.base)
    }

    fn changed(&self, base: &str, commit: &str, field: &str) -> Option<Vec<Value>> {
        let (before, after) = (self.commits.get(base)?, self.commits.get(commit)?);
        Some(
            after
                .keys()
                .filter(|path| before.get(*path) != after.get(*path))
                .map(|path| json!({field: path}))
                .collect(),
        )
    }

    fn change_hooks(&mut self, method: &str, mut hook: Value) -> Option<Response> {
        match method {
            "POST" => {
                hook["id"] = json!(1);
                self.hooks.push(hook);
            }
            "DELETE" => self.hooks.clear(),
            _ => {}
        }
        ok(json!(self.hooks))
    }

    fn add_commit(&mut self, parent: &str, changes: Vec<(String, String)>) -> String {
        let mut files = self.commits.get(parent).cloned().unwrap_or_default();
        files.extend(changes);
        let id = hash(&self.commits.len().to_string());
        self.commits.insert(id.clone(), files);
        id
    }

    fn add_pull(&mut self, number: &str, mut pull: Value) -> Option<Response> {
        pull[number] = json!(self.own_pulls.len() + 1);
        self.own_pulls.push(pull.clone());
        ok(pull)
    }

    fn merged(&self, commit: &str) -> Option<&Merge> {
        self.history.iter().find(|merge| merge.commit == commit)
    }

    /// The branch's commits after `base` that change `path`, newest first.
    fn log(&self, base: Option<&str>, path: Option<&String>, id: &str) -> Option<Vec<Value>> {
        let first = base.map_or(Some(0), |base| Some(self.history.iter().position(|it| it.commit == base)? + 1))?;
        let changes =
            |merge: &&Merge| path.is_none_or(|path| merge.paths.iter().any(|it| Path::new(it).starts_with(path)));
        Some(self.history[first..].iter().rev().filter(changes).map(|merge| json!({id: merge.commit})).collect())
    }

    fn tree(&self, commit: &str, id: &str) -> Option<Vec<Value>> {
        let modes = [(LINK, "120000"), ("#!", "100755"), ("", "100644")];
        let mode = |text: &str| modes.iter().find(|(start, _)| text.starts_with(start)).map(|(_, mode)| *mode);
        let entry = |(path, text): (&String, &String)| json!({"path": path, "mode": mode(text), id: hash(text)});
        let folder = json!({"path": "prod", "mode": "040000", id: hash(commit)});
        Some(self.commits.get(commit)?.iter().map(entry).chain([folder]).collect())
    }

    fn blob(&self, id: &str) -> Option<&str> {
        self.commits
            .values()
            .flat_map(BTreeMap::values)
            .find(|text| hash(text) == id)
            .map(|text| text.trim_start_matches(LINK))
    }

    fn add_status(&mut self, commit: &str, status: Value) -> Option<Response> {
        self.statuses.entry(commit.to_owned()).or_default().push(status);
        ok(json!({}))
    }

    fn list_comments(&self) -> Option<Response> {
        ok(self.comments.iter().map(|(id, body)| json!({"id": id, "body": body})).collect())
    }

    fn write_comment(&mut self, id: Option<&str>, body: &Value, longest: usize) -> Option<Response> {
        let text = body["body"].as_str()?;
        if self.refuses_comments {
            return refuse(StatusCode::FORBIDDEN, "Unable to create comment because issue is locked.");
        } else if text.chars().count() > longest {
            return refuse(StatusCode::UNPROCESSABLE_ENTITY, "Body is too long");
        }
        self.written += 1;
        let id = id.map_or(Some(self.written), |id| id.parse().ok().filter(|id| self.comments.contains_key(id)))?;
        self.comments.insert(id, text.to_owned());
        if std::mem::take(&mut self.loses_answer) { refuse(StatusCode::BAD_GATEWAY, "") } else { ok(json!({"id": id})) }
    }
}
