//! Every route, against every role and against a token for another workspace.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use super::data;
use crate::support::service::{Answer, Client, Service, each};

const ROLES: [&str; 4] = ["viewer", "planner", "applier", "admin"];

/// What a token for another workspace gets, whatever its role.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stranger {
    /// 403, just as for a workspace that does not exist.
    Forbidden,
    /// 404, just as for an id that does not exist.
    NotFound,
    /// A success, with nothing of this workspace in it.
    Filtered,
}
use Stranger::{Filtered, Forbidden, NotFound};

/// Further levels are a role in all workspaces.
const ROOT: &str = "admin everywhere";
const OBSERVER: &str = "viewer everywhere";

/// Each row has a request, its body, the lowest role that may send it, the status that this role gets, and what a token
/// for another workspace gets. A path is as in the OpenAPI document. Capitals in a query or a body stand for the
/// fixture's names and ids.
#[rustfmt::skip]
const RULES: &[(&str, &str, &str, u16, Stranger)] = &[
    ("POST /plans?wait=60", r#"{"workspace": "NAME"}"#, "planner", 202, Forbidden),
    ("POST /plans?wait=60", r#"{"workspace": "NAME", "files": {"main.tf": ""}}"#, "planner", 202, Forbidden),
    ("GET /plans", "", "viewer", 200, Filtered),
    ("GET /plans?workspace=NAME", "", "viewer", 200, Forbidden),
    ("GET /plans/{id}", "", "viewer", 200, NotFound),
    ("GET /plans/{id}?format=terraform-json", "", "viewer", 200, NotFound),
    ("GET /plans/{id}/log", "", "planner", 200, NotFound),
    ("GET /plans/{id}/state", "", "admin", 200, NotFound),
    ("POST /plans/{id}/cancel", "", "planner", 200, NotFound),
    ("POST /plans/{id}/approvals", "", "applier", 409, NotFound),
    ("GET /workspaces/{name}/policies", "", "viewer", 200, Forbidden),
    ("DELETE /workspaces/{name}/policies/{policy}", "", "admin", 404, Forbidden),
    ("PUT /workspaces/{name}/policies/{policy}", r#"{"source": "package main"}"#, "admin", 200, Forbidden),
    ("POST /applies", r#"{"plan_id": "PLAN"}"#, "applier", 409, NotFound),
    ("GET /applies", "", "viewer", 200, Filtered),
    ("GET /applies?workspace=NAME", "", "viewer", 200, Forbidden),
    ("GET /applies/{id}", "", "viewer", 200, NotFound),
    ("GET /applies/{id}/events", "", "viewer", 200, NotFound),
    ("POST /applies/{id}/cancel", "", "applier", 409, NotFound),
    ("GET /applies/{id}/log", "", "applier", 200, NotFound),
    ("GET /applies/{id}/files", "", "planner", 200, NotFound),
    ("POST /applies/{id}/files/downloads", r#"{"paths": []}"#, "applier", 200, NotFound),
    ("GET /workspaces/{name}/files", "", "planner", 200, Forbidden),
    ("POST /workspaces/{name}/files/downloads", r#"{"paths": []}"#, "applier", 200, Forbidden),
    ("DELETE /workspaces/{name}/files", "", "applier", 204, Forbidden),
    ("GET /workspaces/{name}/environment", "", "admin", 200, Forbidden),
    ("DELETE /workspaces/{name}/environment/{variable}", "", "admin", 404, Forbidden),
    ("PUT /workspaces/{name}/environment/{variable}", r#"{"value": "1"}"#, "admin", 200, Forbidden),
    ("POST /oidc/rotations", "", ROOT, 200, Forbidden),
    ("GET /providers", "", "viewer", 200, Filtered),
    ("POST /providers/lookups", r#"{"source": "ops/none"}"#, "planner", 200, Filtered),
    ("POST /providers", r#"{"source": "127.0.0.1:1/ops/none", "constraints": ["none"]}"#, ROOT, 400, Forbidden),
    ("DELETE /providers?source=ops/none&version=1.0.0", "", ROOT, 404, Forbidden),
    ("GET /drift", "", "viewer", 200, Filtered),
    ("GET /drift?workspace=NAME", "", "viewer", 200, Forbidden),
    ("POST /drift/checks?wait=60", r#"{"workspace": "NAME"}"#, "planner", 202, Forbidden),
    ("GET /drift/checks/{id}", "", "viewer", 200, NotFound),
    ("POST /drift/events", "{}", "planner", 202, Filtered),
    ("GET /drift/checks", "", "viewer", 200, Filtered),
    ("GET /drift/checks?workspace=NAME", "", "viewer", 200, Forbidden),
    ("POST /workspaces/{name}/drift/revert", "{}", "planner", 409, Forbidden),
    ("POST /workspaces/{name}/drift/accept", "{}", "planner", 409, Forbidden),
    ("POST /workspaces/{name}/drift/adopt", "{}", "planner", 409, Forbidden),
    ("PUT /workspaces/{name}/drift/acknowledgements/{id}", "", "applier", 404, Forbidden),
    ("DELETE /workspaces/{name}/drift/acknowledgements/{id}", "", "applier", 404, Forbidden),
    ("GET /workspaces/{name}/notifications", "", "viewer", 200, Forbidden),
    ("PUT /workspaces/{name}/notifications/{endpoint}", r#"{"url": "none"}"#, "admin", 400, Forbidden),
    ("POST /workspaces/{name}/notifications/{endpoint}/test", "", "admin", 404, Forbidden),
    ("DELETE /workspaces/{name}/notifications/{endpoint}", "", "admin", 404, Forbidden),
    ("GET /workspaces/{name}/repository", "", "viewer", 404, Forbidden),
    ("PUT /workspaces/{name}/repository", r#"{"forge": "gitea", "server": "none", "repository": "a/b", "token": "t"}"#, "admin", 400, Forbidden),
    ("DELETE /workspaces/{name}/repository", "", "admin", 404, Forbidden),
    ("GET /workspaces/{name}/repository/deliveries", "", "viewer", 200, Forbidden),
    ("POST /workspaces/{name}/repository/deliveries", "{}", "applier", 404, Forbidden),
    ("POST /workspaces/{name}/repository/deliveries", r#"{"pull_request": 1}"#, "planner", 404, Forbidden),
    ("GET /repositories", "", OBSERVER, 200, Forbidden),
    ("GET /repositories/{binding}", "", OBSERVER, 404, Forbidden),
    ("PUT /repositories/{binding}", r#"{"forge": "gitea", "server": "none", "repository": "a/b", "token": "t"}"#, ROOT, 400, Forbidden),
    ("DELETE /repositories/{binding}", "", ROOT, 404, Forbidden),
    ("GET /repositories/{binding}/deliveries", "", OBSERVER, 404, Forbidden),
    ("POST /repositories/{binding}/deliveries", "{}", "applier everywhere", 404, Forbidden),
    ("POST /repositories/{binding}/deliveries", r#"{"pull_request": 1}"#, "planner everywhere", 404, Forbidden),
    ("GET /sign-in", "", ROOT, 404, Forbidden),
    ("PUT /sign-in", r#"{"issuer": "none", "client_id": "c"}"#, ROOT, 400, Forbidden),
    ("DELETE /sign-in", "", ROOT, 404, Forbidden),
    ("GET /groups", "", ROOT, 200, Forbidden),
    ("DELETE /groups/{group}/roles/{role}", "", ROOT, 404, Forbidden),
    ("PUT /groups/{group}/roles/{role}", r#"{"workspaces": ["NAME"]}"#, ROOT, 200, Forbidden),
    ("GET /people", "", ROOT, 200, Forbidden),
    ("PUT /people/{id}", "{}", ROOT, 404, Forbidden),
    ("DELETE /people/{id}/sessions", "", ROOT, 404, Forbidden),
    ("DELETE /logins/self", "", "viewer", 400, Filtered),
    ("GET /trusts", "", ROOT, 200, Forbidden),
    ("PUT /trusts/{trust}", r#"{"issuer": "none", "audience": "a", "claims": {}, "role": "viewer"}"#, ROOT, 400, Forbidden),
    ("DELETE /trusts/{trust}", "", ROOT, 404, Forbidden),
    ("GET /workspaces", "", "viewer", 200, Filtered),
    ("GET /workspaces/{name}", "", "viewer", 200, Forbidden),
    ("PUT /workspaces/{name}", "{}", "admin", 200, Forbidden),
    ("PUT /workspaces/{name}", r#"{"host_credentials": false}"#, ROOT, 200, Forbidden),
    ("PUT /workspaces/{name}", r#"{"allow_commands": false}"#, ROOT, 200, Forbidden),
    ("PUT /workspaces/{name}", r#"{"share_outputs_with": []}"#, ROOT, 200, Forbidden),
    ("PUT /workspaces/{name}", r#"{"allowed_plugins": ["*"]}"#, ROOT, 200, Forbidden),
    ("PUT /workspaces/{name}", r#"{"plugin_types": []}"#, ROOT, 200, Forbidden),
    ("PUT /workspaces/{name}", r#"{"repository_only": false}"#, "admin", 200, Forbidden),
    ("POST /workspaces/{name}/claims", "{}", "planner", 200, Forbidden),
    ("DELETE /workspaces/{name}", "", "admin", 409, Forbidden),
    ("GET /workspaces/{name}/connections", "", "viewer", 200, Forbidden),
    ("PUT /workspaces/{name}/connections/{provider}", r#"{"settings": {}, "command": {"program": "true"}}"#, ROOT, 200, Forbidden),
    ("PUT /workspaces/{name}/connections/{provider}", r#"{"settings": {}}"#, "admin", 200, Forbidden),
    ("POST /workspaces/{name}/connections/{provider}/test", "", "admin", 400, Forbidden),
    ("DELETE /workspaces/{name}/connections/{provider}?read_only=true", "", "admin", 404, Forbidden),
    ("GET /workspaces/{name}/values", "", "viewer", 200, Forbidden),
    ("GET /workspaces/{name}/values?reveal=true", "", "admin", 200, Forbidden),
    ("GET /workspaces/{name}/variables", "", "viewer", 200, Forbidden),
    ("DELETE /workspaces/{name}/variables/{variable}", "", "admin", 404, Forbidden),
    ("PUT /workspaces/{name}/variables/{variable}", r#"{"value": 1}"#, "admin", 200, Forbidden),
    ("GET /workspaces/{name}/state", "", "viewer", 200, Forbidden),
    ("GET /workspaces/{name}/state?format=tfstate", "", "admin", 200, Forbidden),
    ("PUT /workspaces/{name}/state", "{}", "applier", 400, Forbidden),
    ("POST /workspaces/{name}/state/move?dry_run=true", r#"{"from": "terraform_data.a", "to": "terraform_data.b"}"#, "applier", 200, Forbidden),
    ("POST /workspaces/{name}/state/remove?dry_run=true", r#"{"addresses": ["terraform_data.a"]}"#, "applier", 200, Forbidden),
    ("PUT /workspaces/{name}/followed-state", r#"{"backend": "s3", "config": {}}"#, "admin", 409, Forbidden),
    ("GET /workspaces/{name}/followed-state", "", "viewer", 404, Forbidden),
    ("DELETE /workspaces/{name}/followed-state", "", "admin", 404, Forbidden),
    ("GET /workspaces/{name}/terraform", "", "applier", 409, Forbidden),
    ("POST /workspaces/{name}/terraform", "{}", "applier", 409, Forbidden),
    ("GET /workspaces/{name}/terraform/outputs", "", "viewer", 200, Forbidden),
    ("GET /workspaces/{name}/terraform/outputs?reveal=true", "", "admin", 200, Forbidden),
    ("GET /workspaces/{name}/outputs", "", "viewer", 200, Forbidden),
    ("GET /workspaces/{name}/outputs?reveal=true", "", "admin", 200, Forbidden),
    ("POST /workspaces/{name}/lookups", r#"{"address": "kubernetes_namespace.n", "id": "n"}"#, "planner", 400, Forbidden),
    ("POST /workspaces/{name}/generated-config", "{}", "planner", 200, Forbidden),
    ("POST /workspaces/{name}/snapshots/{serial}/restore?dry_run=true", "", "applier", 200, Forbidden),
    ("GET /workspaces/{name}/snapshots", "", "viewer", 200, Forbidden),
    ("GET /workspaces/{name}/snapshots/{serial}", "", "viewer", 200, Forbidden),
    ("GET /workspaces/{name}/snapshots/{serial}?format=tfstate", "", "admin", 200, Forbidden),
    ("GET /workspaces/{name}/snapshots/{serial}/diff", "", "viewer", 200, Forbidden),
    ("POST /tokens", r#"{"name": "t", "role": "viewer", "workspaces": ["NAME"]}"#, "admin", 201, Forbidden),
    ("POST /tokens", r#"{"name": "t", "role": "viewer"}"#, ROOT, 201, Forbidden),
    ("GET /tokens", "", "admin", 200, Filtered),
    ("GET /tokens/self", "", "viewer", 200, Filtered),
    ("DELETE /tokens/{id}", "", "admin", 204, NotFound),
    ("GET /audit", "", "admin", 200, Filtered),
    ("GET /audit?workspace=NAME", "", "admin", 200, Forbidden),
    ("GET /metrics", "", OBSERVER, 200, Forbidden),
];

/// The routes that take no token. All but the first four take a signature or a secret instead, which their own tests check.
pub const OPEN: [&str; 11] = [
    "GET /.well-known/jwks.json",
    "GET /.well-known/openid-configuration",
    "GET /healthz",
    "POST /logins",
    "GET /readyz",
    "POST /trusts/{trust}/tokens",
    "POST /webhooks/audit/{name}",
    "POST /webhooks/ci",
    "POST /webhooks/gitea",
    "POST /webhooks/github",
    "POST /webhooks/gitlab",
];

/// A workspace's name, and the ids of its plan, apply, drift check and token.
struct Fixture([String; 5]);

impl Fixture {
    async fn new(service: &Service) -> Self {
        let workspace = service.workspace("vault");
        let plan = workspace.plan(data("a", "x")).await;
        let (apply, check) = (workspace.carry_out(&plan).await, workspace.drift().await);
        let token = service.post("/tokens", json!({"name": "t", "role": "viewer", "workspaces": ["vault"]})).await;
        Self(["vault", plan.id(), apply.id(), check.id(), token["id"].as_str().expect("an id")].map(str::to_owned))
    }

    fn absent() -> Self {
        let id = "00000000-0000-0000-0000-000000000007";
        Self(["nowhere", id, id, id, id].map(str::to_owned))
    }

    async fn send(&self, client: &Client, request: &str, body: &str) -> Answer {
        let [name, plan, apply, check, token] = &self.0;
        let ids = [("/plans/", plan), ("/applies/", apply), ("/drift/", check)];
        let id = ids.into_iter().find(|(collection, _)| request.contains(collection)).map_or(token, |(_, id)| id);
        let parameters = [("{id}", &**id), ("{name}", name), ("NAME", name), ("PLAN", plan), ("{policy}", "p")];
        let parameters = parameters.into_iter().chain([
            ("{provider}", "kubernetes"),
            ("{variable}", "v"),
            ("{endpoint}", "e"),
            ("{trust}", "t"),
            ("{serial}", "0"),
            ("{binding}", "b"),
            ("{group}", "g"),
            ("{role}", "viewer"),
        ]);
        let fill = |text: &str| parameters.clone().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        let (method, path) = request.split_once(' ').expect("a method and a path");
        Answer::to(client.request(method.parse().expect("a method"), &fill(path)).body(fill(body))).await
    }

    /// An answer without the names and ids that its request held.
    fn blank(&self, answer: &Answer) -> String {
        self.0.iter().fold(answer.text.clone(), |text, given| text.replace(given, "?"))
    }
}

#[test]
fn every_route_has_a_rule() {
    let document: Value = serde_json::from_str(&trueup::api::openapi().to_json().unwrap()).unwrap();
    let routes = document["paths"].as_object().unwrap().iter().flat_map(|(path, operations)| {
        operations.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let ruled = RULES.iter().map(|rule| rule.0.split('?').next().unwrap()).chain(OPEN).map(str::to_owned);
    assert_eq!(BTreeSet::from_iter(routes), BTreeSet::from_iter(ruled));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn each_route_admits_its_role_and_those_above_and_no_other() {
    let service = Service::start().await;
    let fixture = Fixture::new(&service).await;
    let mut callers = Vec::new();
    for (rank, role) in ROLES.into_iter().enumerate() {
        callers.push((rank, false, service.issue(role, Some(&["vault"])).await));
        callers.push((rank, true, service.issue(role, None).await));
    }
    for &(request, body, least, status, _) in RULES {
        let (role, needs_all) = least.split_once(' ').map_or((least, false), |(role, _)| (role, true));
        for (rank, has_all, client) in &callers {
            let is_allowed = ROLES[..=*rank].contains(&role) && (*has_all || !needs_all);
            let answer = fixture.send(client, request, body).await;
            let caller = (ROLES[*rank], has_all);
            assert_eq!(
                answer.status,
                if is_allowed { status } else { 403 },
                "{request} {body} {caller:?}: {}",
                answer.text
            );
        }
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_persons_role_in_one_workspace_gives_nothing_in_another() {
    let service = Service::start().await;
    let fixture = Fixture::new(&service).await;
    for (role, pattern) in [("viewer", "*"), ("admin", "own-*")] {
        service.put(&format!("/groups/staff/roles/{role}"), json!({"workspaces": [pattern]})).await.ok();
    }
    let ann = service.sign_in_to_staff("ann").await;
    for &(request, body, least, status, rule) in RULES.iter().filter(|rule| rule.0 != "DELETE /logins/self") {
        let answer = fixture.send(&ann, request, body).await;
        if least.starts_with("viewer") {
            assert_eq!(answer.status, status, "{request}: {}", answer.text);
        } else if rule == Filtered {
            assert_eq!((answer.status, fixture.blank(&answer)), (status, answer.text.clone()), "{request}");
        } else {
            let refusal = if request == "DELETE /tokens/{id}" { 404 } else { 403 };
            assert_eq!(answer.status, refusal, "{request}: {}", answer.text);
        }
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_token_for_another_workspace_learns_nothing_and_changes_nothing() {
    let service = Service::start().await;
    let (fixture, absent) = (Fixture::new(&service).await, Fixture::absent());
    service.workspace("own").put("", json!({"share_outputs_with": ["vault"]})).await.ok();
    let history = service.get("/audit?workspace=vault").await.ok();
    for (rank, role) in ROLES.into_iter().enumerate() {
        let stranger = service.issue(role, Some(&["own"])).await;
        for &(request, body, least, status, rule) in RULES {
            let (real, unreal) =
                (fixture.send(&stranger, request, body).await, absent.send(&stranger, request, body).await);
            let expected = match rule {
                NotFound if ROLES[..=rank].contains(&least) => 404,
                Filtered if ROLES[..=rank].contains(&least) => status,
                _ => 403,
            };
            assert_eq!(real.status, expected, "{request} as {role}: {}", real.text);
            assert_eq!(fixture.blank(&real), absent.blank(&unreal), "{request} as {role}");
            assert!(rule != Filtered || fixture.blank(&real) == real.text, "{request} as {role}: {}", real.text);
        }
    }
    assert_eq!(service.get("/audit?workspace=vault").await.ok(), history);
    service.workspace("nowhere").get("").await.refused(404, "workspace_not_found");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_token_ends_when_it_expires_or_is_revoked() {
    let service = Service::start().await;
    let (expiring, revoked, leaving) = (
        service.issue("viewer", None).await,
        service.issue("planner", None).await,
        service.issue("applier", None).await,
    );
    let ageing = "UPDATE tokens SET expires_at = now() - interval '1 second' WHERE role = 'viewer'";
    sqlx::query(ageing).execute(&mut service.database.connect().await).await.unwrap();
    assert!(expiring.get("/workspaces").await.refused(401, "unauthorized").contains("expired"));

    for (revoker, token) in [(&*service, &revoked), (&leaving, &leaving)] {
        let path = format!("/tokens/{}", token.get("/tokens/self").await["id"].as_str().unwrap());
        assert_eq!(revoker.delete(&path).await.status, 204);
        assert!(token.get("/workspaces").await.refused(401, "unauthorized").contains("revoked"));
    }
    let listed = service.get("/tokens").await.ok();
    assert!(listed["items"][0]["revoked_at"].is_string() && listed["items"][0]["last_used_at"].is_string());
    assert!(!listed.to_string().contains("trueup_"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn no_token_outlives_its_issuer_and_a_doubtful_request_gets_none() {
    let service = Service::start().await;
    let lead = service.issue("admin", Some(&["a"])).await;
    let child =
        lead.post("/tokens", json!({"name": "ci", "role": "admin", "workspaces": ["a"], "expires_in": "never"})).await;
    assert!(child["expires_at"].is_string());
    assert_eq!(child["expires_at"], lead.get("/tokens/self").await["expires_at"]);
    for wrong in [
        json!({"name": "ci", "role": "admin", "workspaces": []}),
        json!({"name": "admin", "role": "admin"}),
        json!({"name": "a\nb", "role": "admin"}),
        json!({"name": "ci", "role": "admin", "expires_in": "30"}),
        json!({"name": "ci", "role": "admin", "expires_in": "100000y"}),
    ] {
        service.post("/tokens", wrong).await.refused(400, "invalid_token");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_audit_log_has_each_change_disclosure_and_refusal_and_cannot_be_rewritten() {
    let service = Service::start().await;
    let (applier, workspace) = (service.issue("applier", Some(&["w"])).await, service.workspace("w"));
    applier.workspace("w").apply(data("a", "x")).await;
    applier.workspace("w").get("/state?format=tfstate").await.refused(403, "forbidden");
    let export = workspace.get("/state?format=tfstate").await;
    workspace.get("/outputs?reveal=true").await.ok();
    workspace.get("/outputs").await.ok();
    service.delete("/workspaces/w/variables/absent").await.refused(404, "variable_not_found");
    workspace.post("/state/remove", json!({"addresses": ["terraform_data.a"]})).await.ok();
    assert_eq!(service.delete("/workspaces/w").await.status, 204);

    let mut entries = each(&service.get("/audit").await["items"], &["actor", "action", "workspace"]);
    entries.reverse();
    let expected = "admin token_create null, applier workspace_put w, applier plan_create w, applier apply_create w, \
        applier access_denied null, admin state_export w, admin outputs_reveal w, admin state_remove w, admin workspace_delete w";
    assert_eq!(entries.join(", "), expected);
    let exports = service.get("/audit?workspace=w&action=state_export&actor=admin").await;
    assert_eq!(each(&exports["items"], &["request_id"]), [export.headers["x-request-id"].to_str().unwrap()]);

    let mut postgres = service.database.connect().await;
    for statement in ["UPDATE audit_log SET actor = ''", "DELETE FROM audit_log", "TRUNCATE audit_log"] {
        let error = sqlx::query(statement).execute(&mut postgres).await.unwrap_err();
        assert!(error.to_string().contains("append-only"), "{error}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn what_cannot_be_audited_is_not_done() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.apply(data("a", "x")).await;
    let breaking = "ALTER TABLE audit_log ADD CHECK (false) NOT VALID";
    sqlx::query(breaking).execute(&mut service.database.connect().await).await.unwrap();
    assert_eq!(workspace.get("/state?format=tfstate").await.status, 503);
    assert_eq!(workspace.post("/state/remove", json!({"addresses": ["terraform_data.a"]})).await.status, 503);
    assert_eq!(workspace.addresses().await, ["terraform_data.a"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_token_over_its_rate_is_told_to_wait_and_holds_up_no_other() {
    let service = Service::start_with(&["--rate-limit=1"]).await;
    let eager = service.issue("viewer", None).await;
    let refusal = crate::support::eventually("the limit", async || {
        Some(Answer::to(eager.request(Method::GET, "/tokens/self")).await).filter(|answer| answer.status != 200)
    });
    let refusal = refusal.await;
    assert_eq!(refusal.headers["retry-after"], "1");
    refusal.refused(429, "rate_limited");
    service.get("/tokens/self").await.ok();
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn one_workspace_cannot_fill_the_queue() {
    let service = Service::start_with(&["--workers=0"]).await;
    let order = |name: &str| json!({"workspace": name, "files": {"main.tf": ""}});
    for _ in 0..100 {
        service.post("/plans", order("w")).await.accepted();
    }
    service.post("/plans", order("w")).await.refused(429, "too_many_jobs");
    service.post("/plans", order("other")).await.accepted();
    service.delete("/workspaces/other").await.refused(409, "workspace_busy");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_value_typed_into_a_path_is_not_recorded() {
    let service = Service::start().await;
    let viewer = service.issue("viewer", None).await;
    viewer.put("/workspaces/w/variables/hunter2", json!({"value": 1})).await.refused(403, "forbidden");
    service.get("/workspaces/w/variable/key=hunter2").await.refused(404, "not_found");
    let denials = service.get("/audit?action=access_denied").await;
    assert_eq!(each(&denials["items"], &["detail"]), ["PUT /workspaces/w/variables/{variable}"]);
    assert!(!service.process.log().contains("hunter2"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_workspaces_own_admin_cannot_shed_its_allowed_plugins_by_deleting_it() {
    let service = Service::start().await;
    service.workspace("w").put("", json!({"allowed_plugins": []})).await.ok();
    service.issue("admin", Some(&["w"])).await.delete("/workspaces/w").await.refused(403, "forbidden");
    assert_eq!(service.delete("/workspaces/w").await.status, 204);
}
