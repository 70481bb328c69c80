use reqwest::Method;
use serde_json::{Value, json};

use super::{config_map, config_map_path, data};
use crate::support::cluster::Cluster;
use crate::support::service::{Answer, Job, Service, each};

const CHAIN: &str = r#"
    resource "terraform_data" "a" { input = "x" }
    resource "terraform_data" "b" { input = terraform_data.a.output }
    output "b" { value = terraform_data.b.output }
"#;

/// Each event's id, and its step and status.
async fn events(service: &Service, apply: &Job, after: Option<&str>) -> Vec<String> {
    let mut request = service.request(Method::GET, &format!("/applies/{}/events", apply.id()));
    if let Some(id) = after {
        request = request.header("Last-Event-ID", id);
    }
    let answer = Answer::to(request).await;
    assert_eq!(answer.headers["content-type"], "text/event-stream");
    let describe = |event: &str| {
        let field = |name| event.lines().find_map(|line| line.strip_prefix(name));
        let data: Value = serde_json::from_str(field("data: ")?).expect("JSON");
        let words = match data["event"].as_str() {
            Some("step") => each(&json!([data["step"]]), &["address", "status"]),
            _ => each(&json!([data]), &["status"]),
        };
        Some(format!("{} {}", field("id: ")?, words[0]))
    };
    answer.text.split("\n\n").filter_map(describe).collect()
}

/// Two plans of one state, and no worker left to apply them.
async fn plans_without_a_worker(service: &Service) -> (Job, Job) {
    let (mut worker, workspace) = (service.add_worker().await, service.workspace("w"));
    let plans = (workspace.plan(CHAIN).await, workspace.plan(data("other", "y")).await);
    worker.stop().await;
    plans
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_apply_makes_the_state_and_the_next_plan_is_empty() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let plan = workspace.plan(json!({"files": {"main.tf": CHAIN}, "commit": "4f2a9c1"})).await;
    let apply = workspace.carry_out(&plan).await.with_status("succeeded");
    assert_eq!(apply.steps(), ["create terraform_data.a", "create terraform_data.b"]);
    assert_eq!(each(&json!([*apply]), &["requested_by", "commit"]), ["admin 4f2a9c1"]);
    assert_eq!(apply["outputs"]["b"]["value"], "x");

    let state = workspace.state().await;
    assert_eq!((&state["serial"], &state["outputs"]), (&apply["serial"], &apply["outputs"]));
    assert_eq!(state["resources"][1]["attributes"]["output"], "x");
    assert_eq!(service.get(&format!("/plans/{}", plan.id())).await["apply_id"], apply.id());
    assert_eq!(each(&service.get("/applies?workspace=w").await["items"], &["id"]), [apply.id()]);
    assert_eq!(workspace.plan(CHAIN).await["has_changes"], false);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn used_stale_and_failed_plans_are_refused() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let (stale, failed) = (workspace.plan(data("a", "y")).await, workspace.try_plan("wrong").await);
    let used = workspace.apply(data("a", "x")).await;
    let before = workspace.state().await;
    for (plan, code) in [(used, "plan_used"), (stale, "plan_stale"), (failed, "plan_not_ready")] {
        service.post("/applies", json!({"plan_id": plan.id()})).await.refused(409, code);
    }
    service.post("/applies", json!({"plan_id": uuid::Uuid::nil()})).await.refused(404, "plan_not_found");
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn of_racing_requests_for_one_plan_one_wins() {
    let service = Service::start().await;
    let plan = service.workspace("w").plan(CHAIN).await;
    let requests = (0..8).map(|_| service.post("/applies", json!({"plan_id": plan.id()})));
    let mut statuses: Vec<_> = futures::future::join_all(requests).await.iter().map(|answer| answer.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [202, 409, 409, 409, 409, 409, 409, 409]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plan_that_goes_stale_in_the_queue_is_not_applied() {
    let service = Service::start_with(&["--workers=0"]).await;
    let ((first, second), workspace) = (plans_without_a_worker(&service).await, service.workspace("w"));
    workspace.start_apply(&first).await;
    let late = workspace.start_apply(&second).await.with_status("queued");
    let _workers = (service.add_worker().await, service.add_worker().await);
    let late = service.get(&format!("/applies/{}?wait=120", late.id())).await.ok();
    assert_eq!(each(&late["diagnostics"], &["code"]), ["plan_stale"]);
    assert_eq!(workspace.addresses().await, ["terraform_data.a", "terraform_data.b"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_object_that_changed_since_the_plan_is_left_alone() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    let (document, path) =
        (cluster.provider() + &config_map("app", &namespace, ""), config_map_path("app", &namespace));
    workspace.apply(&document).await;
    let plan = workspace.plan(document.replace("info", "warn")).await;
    cluster.patch(&path, json!({"data": {"level": "debug"}})).await;
    assert_eq!(workspace.carry_out(&plan).await.error()["code"], "overtaken");
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], "debug");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_failed_step_skips_its_dependants_and_the_rest_goes_on() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let document = r#"
        resource "terraform_data" "a" { input = "x" }
        resource "terraform_data" "b" { input = tonumber(terraform_data.a.output) }
        resource "terraform_data" "c" { input = terraform_data.b.output }
        resource "terraform_data" "d" {}
    "#;
    let apply = workspace.carry_out(&workspace.plan(document).await).await;
    assert_eq!(apply.error()["line"], 3);
    let mut steps = each(&apply["steps"], &["address", "status"]);
    steps.sort();
    assert_eq!(steps, ["a done", "b failed", "c skipped", "d done"].map(|step| format!("terraform_data.{step}")));
    assert_eq!(each(&apply["steps"], &["error"]).iter().filter(|error| error.contains("number")).count(), 1);
    assert_eq!(workspace.addresses().await, ["terraform_data.a", "terraform_data.d"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn events_come_as_they_happen_and_can_be_resumed() {
    let service = Service::start_with(&["--workers=0"]).await;
    let (plan, _) = plans_without_a_worker(&service).await;
    let apply = service.workspace("w").start_apply(&plan).await;
    let (live, _worker) = tokio::join!(events(&service, &apply, None), service.add_worker());
    let expected = [
        "1 running",
        "2 terraform_data.a running",
        "3 terraform_data.a done",
        "4 terraform_data.b running",
        "5 terraform_data.b done",
        "6 succeeded",
    ];
    assert_eq!(live, expected);
    assert_eq!(events(&service, &apply, Some("4")).await, expected[4..]);
    assert_eq!(events(&service, &apply, Some("6")).await, expected[6..]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_queued_apply_is_cancelled_at_once_and_an_ended_one_not_at_all() {
    let service = Service::start_with(&["--workers=0"]).await;
    let ((first, second), workspace) = (plans_without_a_worker(&service).await, service.workspace("w"));
    let cancel = async |apply: &Job| service.post(&format!("/applies/{}/cancel", apply.id()), json!({})).await;
    let apply = workspace.start_apply(&first).await;
    assert_eq!(each(&cancel(&apply).await.accepted().with_status("cancelled")["steps"], &["status"]), ["skipped"; 2]);
    assert_eq!(events(&service, &apply, None).await, ["1 cancelled"]);

    let _worker = service.add_worker().await;
    cancel(&workspace.carry_out(&second).await.with_status("succeeded")).await.refused(409, "apply_ended");
    assert_eq!(workspace.addresses().await, ["terraform_data.other"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_event_stream_and_a_wait_end_with_their_token() {
    let service = Service::start_with(&["--workers=0"]).await;
    let ((plan, _), viewer) = (plans_without_a_worker(&service).await, service.issue("viewer", None).await);
    let path = format!("/applies/{}", service.workspace("w").start_apply(&plan).await.id());
    let stream = viewer.request(Method::GET, &format!("{path}/events")).send().await.unwrap();
    assert_eq!(stream.status(), 200);
    let waiting = tokio::spawn(Answer::to(viewer.request(Method::GET, &format!("{path}?wait=120"))));
    service.delete(&format!("/tokens/{}", viewer.get("/tokens/self").await["id"].as_str().unwrap())).await;

    let _worker = service.add_worker().await;
    assert_eq!(service.get(&format!("{path}?wait=120")).await["status"], "succeeded");
    assert!(!stream.text().await.unwrap().contains("data:"));
    waiting.await.unwrap().refused(401, "unauthorized");
}
