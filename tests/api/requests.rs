//! The conventions that all routes share.

use reqwest::Method;
use serde_json::{Value, json};

use super::data;
use crate::support::service::{Answer, Client, Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn every_route_but_the_open_ones_needs_the_token() {
    let service = Service::start().await;
    let document = Answer::to(service.anonymous(Method::GET, "/openapi.json")).await.ok();
    let (stranger, mut open) = (Client::new(service.url.clone(), "wrong"), Vec::new());
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let answer = Answer::to(service.anonymous(method.clone(), path)).await;
            if !answer.text.contains("Send a token") {
                open.push(format!("{method} {path}"));
                continue;
            }
            assert_eq!(answer.headers["www-authenticate"], "Bearer");
            answer.refused(401, "unauthorized");
            Answer::to(stranger.request(method, path)).await.refused(401, "unauthorized");
        }
    }
    assert_eq!(open, super::access::OPEN);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_malformed_request_is_a_problem_that_names_the_cause() {
    let service = Service::start().await;
    let files = r#""workspace": "w", "files": {"main.tf": ""}"#;
    for (target, body, status, code, cause) in [
        ("POST /plans", "{\n  \"workspace\": }", 400, "malformed_json", "line 2"),
        ("POST /plans", "{} {}", 400, "malformed_json", "trailing"),
        ("POST /plans", r#"{"workspace": "w", "fiels": {}}"#, 400, "invalid_body", "Did you mean `files`?"),
        ("POST /plans", r#"{"workspace": "w", "files": {"a.tf": 1}}"#, 400, "invalid_body", "`files.a.tf`"),
        ("POST /plans", r#"{"files": {"a.tf": ""}}"#, 400, "invalid_body", "Name the workspace"),
        ("POST /plans", r#"{"workspace": "a/b", "files": {"a.tf": ""}}"#, 400, "invalid_workspace", "\"a/b\""),
        ("POST /plans", r#"{"workspace": "w", "files": {}}"#, 400, "no_configuration", "*.tf"),
        ("POST /plans", r#"{"workspace": "w", "files": {"app/a.tf": ""}}"#, 400, "no_configuration", "\"app\""),
        ("POST /plans", r#"{"workspace": "w", "files": {"../a.tf": ""}}"#, 400, "invalid_path", "outside"),
        ("POST /plans", &format!(r#"{{{files}, "targets": ["a b"]}}"#), 400, "invalid_address", "`targets`"),
        ("POST /plans", &format!(r#"{{{files}, "commit": "\u0000"}}"#), 400, "invalid_body", "control"),
        ("POST /plans", &format!(r#"{{{files}, "snapshot": 1}}"#), 400, "invalid_body", "not both"),
        ("POST /plans?workspace=other", &format!("{{{files}}}"), 400, "invalid_body", "differ"),
        ("POST /plans?wait=301", &format!("{{{files}}}"), 400, "invalid_query", "300"),
        ("POST /applies", r#"{"plan_id": "7"}"#, 400, "invalid_body", "`plan_id`"),
        ("POST /drift/checks", r#"{"workspace": "w"}"#, 404, "workspace_not_found", "\"w\""),
        ("GET /drift?workspace=w", "", 404, "workspace_not_found", "\"w\""),
        ("GET /drift?workspce=w", "", 400, "invalid_query", "Did you mean `workspace`?"),
        ("DELETE /workspaces/w?dry_run=true", "", 400, "invalid_query", "takes no query"),
        ("GET /plans?cursor=7", "", 400, "invalid_query", "`cursor`"),
        ("GET /plans?limit=0", "", 400, "invalid_query", "`limit`"),
        ("GET /plans/7", "", 404, "not_found", "7"),
        ("GET /workspaces/%00", "", 400, "invalid_workspace", "letters"),
        ("GET /nowhere", "", 404, "not_found", "/docs"),
        ("DELETE /plans", "", 405, "method_not_allowed", "DELETE"),
    ] {
        let (method, path) = target.split_once(' ').unwrap();
        let answer = Answer::to(service.request(method.parse().unwrap(), path).body(body.to_owned())).await;
        let detail = answer.refused(status, code);
        assert!(detail.contains(cause), "{target} {body}: {detail}");
    }
    assert_eq!(service.get("/workspaces").await.ok(), json!({"items": [], "next": null}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_repeated_idempotency_key_gives_the_first_job() {
    let service = Service::start().await;
    let start = async |path: &str, key: &str, body: &Value| {
        let request = service.request(Method::POST, &format!("{path}?wait=300")).header("Idempotency-Key", key);
        Answer::to(request.json(body)).await.accepted().id().to_owned()
    };
    let thrice = async |path: &str, body: &Value| {
        let (first, racing) = tokio::join!(start(path, "one", body), start(path, "one", body));
        assert_eq!([&racing, &start(path, "one", body).await], [&first; 2]);
        first
    };
    let order = |workspace| json!({"workspace": workspace, "files": {"main.tf": data("a", "x")}});
    let plan = thrice("/plans", &order("w")).await;
    thrice("/applies", &json!({"plan_id": plan})).await;
    thrice("/drift/checks", &json!({"workspace": "w"})).await;
    assert_ne!(start("/plans", "two", &order("w")).await, plan);
    assert_ne!(start("/plans", "one", &order("other")).await, plan);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_cursor_goes_through_a_growing_list_without_gap_or_repeat() {
    let service = Service::start().await;
    let (workspace, mut made) = (service.workspace("w"), Vec::new());
    service.workspace("other").plan("").await;
    for _ in 0..4 {
        made.insert(0, workspace.plan("").await.id().to_owned());
    }
    let first = service.get("/plans?workspace=w&limit=2").await.ok();
    workspace.plan("").await;
    let second = service.get(&format!("/plans?workspace=w&limit=2&cursor={}", first["next"].as_str().unwrap())).await;
    assert_eq!([each(&first["items"], &["id"]), each(&second["items"], &["id"])].concat(), made);
    assert_eq!(second["next"], Value::Null);
}
