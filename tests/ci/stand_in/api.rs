//! The answers of GitHub and GitLab, as far as their API references describe the calls about one repository.

use std::collections::BTreeMap;
use std::path::Path;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::{Algorithm, Validation};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{BRANCH, Forge, LINK, Merge, NO_PULL_REQUEST, Pull, STRANGER, StandIn, TOKEN, hash};

pub(super) async fn answer(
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

    pub(super) fn add_commit(&mut self, parent: &str, changes: Vec<(String, String)>) -> String {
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
