//! Whatever happens to a worker, its apply is finished, and each object is made once.

use nix::sys::signal::Signal;
use serde_json::json;

use super::data;
use crate::support::gate::Gate;
use crate::support::service::{Job, Service, each};

async fn apply_until_the_gate(service: &Service, gate: &Gate) -> Job {
    let workspace = service.workspace("w");
    let apply = workspace.start_apply(&workspace.plan(gate.document()).await).await;
    gate.reached().await;
    apply
}

async fn assert_finished(service: &Service, gate: &Gate, apply: &Job) {
    let ended = service.get(&format!("/applies/{}?wait=120", apply.id())).await.ok();
    assert_eq!(ended["status"], "succeeded", "{ended:#}");
    assert_eq!(each(&ended["steps"], &["status"]), ["done"; 3]);
    assert_eq!(gate.creates(), ["first", "second", "third"]);
    assert_eq!(service.workspace("w").plan(gate.document()).await["changes"], json!([]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_killed_server_finishes_its_apply_when_it_is_back() {
    let (mut service, gate) = (Service::start().await, Gate::start().await);
    let apply = apply_until_the_gate(&service, &gate).await;
    service.restart().await;
    assert_finished(&service, &gate, &apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_frozen_worker_is_replaced_and_writes_nothing_when_it_wakes() {
    let (service, gate) = (Service::start_with(&["--workers=0"]).await, Gate::start().await);
    let mut frozen = service.add_worker().await;
    let apply = apply_until_the_gate(&service, &gate).await;
    frozen.signal(Signal::SIGSTOP);
    gate.open();
    let _successor = service.add_worker().await;
    assert_finished(&service, &gate, &apply).await;

    let events = format!("/applies/{}/events", apply.id());
    let before = (service.workspace("w").state().await, service.get(&events).await.text);
    frozen.signal(Signal::SIGCONT);
    frozen.logged("left an apply unfinished").await;
    assert_eq!((service.workspace("w").state().await, service.get(&events).await.text), before);
    assert_eq!(gate.creates().len(), 3);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_commit_under_an_old_fencing_token_is_refused() {
    let (mut service, gate) = (Service::start().await, Gate::start().await);
    let apply = apply_until_the_gate(&service, &gate).await;
    let taken = "UPDATE workspaces SET lease_token = lease_token + 1, lease_expires_at = 'infinity'";
    let mut postgres = service.database.connect().await;
    sqlx::query(taken).execute(&mut postgres).await.unwrap();
    gate.open();
    service.process.logged("left an apply unfinished").await;
    assert_eq!(service.workspace("w").addresses().await, ["kubernetes_config_map.first"]);

    sqlx::query("UPDATE workspaces SET lease_expires_at = now()").execute(&mut postgres).await.unwrap();
    assert_finished(&service, &gate, &apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_stopped_worker_finishes_its_call_and_hands_over() {
    let (service, gate) = (Service::start_with(&["--workers=0"]).await, Gate::start().await);
    let mut leaving = service.add_worker().await;
    let apply = apply_until_the_gate(&service, &gate).await;
    leaving.signal(Signal::SIGTERM);
    leaving.logged("stopping").await;
    gate.open();
    assert!(leaving.ended().await.success());
    let left = service.get(&format!("/applies/{}", apply.id())).await.ok();
    assert_eq!(each(&left["steps"], &["status"]), ["done", "done", "pending"]);

    let _successor = service.add_worker().await;
    assert_finished(&service, &gate, &apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_apply_stops_while_postgres_is_away_and_goes_on_afterwards() {
    let (mut service, gate) = (Service::start().await, Gate::start().await);
    let apply = apply_until_the_gate(&service, &gate).await;
    service.database.go_away().await;
    gate.open();
    service.process.logged("cannot write the journal").await;
    service.get("/readyz").await.refused(503, "database_unavailable");
    assert_eq!(service.get("/healthz").await.status, 200);
    assert_eq!(gate.creates(), ["first", "second"]);

    service.database.come_back().await;
    assert_finished(&service, &gate, &apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn the_next_plan_records_what_an_abandoned_apply_made() {
    let (mut service, gate) = (Service::start().await, Gate::start().await);
    let apply = apply_until_the_gate(&service, &gate).await;
    service.process.kill();
    let mut postgres = service.database.connect().await;
    sqlx::query("UPDATE applies SET starts = 5").execute(&mut postgres).await.unwrap();
    service.restart().await;
    let ended = service.get(&format!("/applies/{}?wait=120", apply.id())).await.ok();
    assert_eq!(each(&ended["steps"], &["status"]), ["done", "failed", "skipped"]);

    let workspace = service.workspace("w");
    let dismissal =
        workspace.post("/state/remove?dry_run=true", json!({"addresses": ["kubernetes_config_map.second"]}));
    assert_eq!(dismissal.await.ok()["removed"], json!(["kubernetes_config_map.second"]));
    let (from, to) = ("kubernetes_config_map.second", "kubernetes_config_map.renamed");
    workspace.post("/state/move", json!({"from": from, "to": to})).await.ok();
    let renamed = gate.document().replace(from, to).replace(r#""second" {"#, r#""renamed" {"#);
    assert_eq!(workspace.apply(renamed).await.changes(), ["create kubernetes_config_map.third"]);
    assert_eq!(gate.creates(), ["first", "second", "third"]);
    let open = sqlx::query("SELECT FROM intents").fetch_all(&mut postgres).await.unwrap();
    assert!(open.is_empty());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_write_that_is_left_open_makes_earlier_plans_stale() {
    let (mut service, gate) = (Service::start().await, Gate::start().await);
    let workspace = service.workspace("w");
    let only = |name: &str| json!({"files": {"main.tf": gate.document()}, "targets": [name]});
    workspace.apply(only("kubernetes_config_map.first")).await;
    let earlier = workspace.plan(json!({"destroy": true})).await;
    let apply = workspace.start_apply(&workspace.plan(only("kubernetes_config_map.second")).await).await;
    gate.reached().await;
    service.process.kill();
    sqlx::query("UPDATE applies SET starts = 5").execute(&mut service.database.connect().await).await.unwrap();
    service.restart().await;
    assert_eq!(service.get(&format!("/applies/{}?wait=120", apply.id())).await["status"], "failed");
    service.post("/applies", json!({"plan_id": earlier.id()})).await.refused(409, "plan_stale");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_cancelled_apply_records_its_call_in_flight_and_starts_no_more() {
    let (mut service, gate) = (Service::start().await, Gate::start().await);
    let (apply, workspace) = (apply_until_the_gate(&service, &gate).await, service.workspace("w"));
    let asked = service.post(&format!("/applies/{}/cancel", apply.id()), json!({})).await.accepted();
    assert_eq!((&asked["status"], &asked["cancelled_by"]), (&json!("running"), &json!("admin")));
    let removal = json!({"addresses": ["kubernetes_config_map.first"]});
    workspace.post("/state/remove", removal).await.refused(409, "apply_running");
    service.process.logged("the apply is being cancelled").await;
    gate.open();

    let ended = service.get(&format!("/applies/{}?wait=120", apply.id())).await.ok();
    assert_eq!(ended["status"], "cancelled");
    assert_eq!(each(&ended["steps"], &["status"]), ["done", "done", "skipped"]);
    assert_eq!(workspace.apply(gate.document()).await.changes(), ["create kubernetes_config_map.third"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_running_apply_holds_up_no_other_workspace() {
    let (service, gate) = (Service::start().await, Gate::start().await);
    let apply = apply_until_the_gate(&service, &gate).await;
    service.workspace("other").apply(data("a", "x")).await;
    gate.open();
    assert_finished(&service, &gate, &apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_job_that_keeps_killing_its_worker_fails() {
    let service = Service::start_with(&["--workers=0"]).await;
    let plan = service.post("/plans", json!({"workspace": "w", "files": {"main.tf": ""}})).await.accepted();
    sqlx::query("UPDATE plans SET starts = 5").execute(&mut service.database.connect().await).await.unwrap();
    let _worker = service.add_worker().await;
    let plan = service.get(&format!("/plans/{}?wait=120", plan.id())).await.ok();
    assert_eq!(each(&plan["diagnostics"], &["summary"]), ["The job keeps being interrupted"]);
}
