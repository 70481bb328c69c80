//! Snapshots, their differences, and rollback.

use serde_json::json;

use super::data;
use crate::support::service::{Service, Workspace, each};

/// Applies, and gives the snapshot's serial.
async fn apply(workspace: &Workspace, resources: &str, version: &str) -> i64 {
    let document = format!("{resources}variable \"version_name\" {{}}\noutput \"v\" {{ value = var.version_name }}");
    let order = json!({"files": {"main.tf": document}, "variables": {"version_name": version}, "commit": version});
    workspace.apply(order).await;
    workspace.get("").await["serial"].as_i64().expect("a serial")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn every_snapshot_stays_readable() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let first = apply(&workspace, &data("a", "x"), "v1").await;
    let then = workspace.state().await;
    let second = apply(&workspace, &data("a", "y"), "v2").await;
    workspace.destroy().await;

    assert_eq!(workspace.get(&format!("/snapshots/{first}")).await.ok(), then);
    let page = workspace.get("/snapshots?limit=2").await.ok();
    assert_eq!(each(&page["items"], &["cause", "commit", "created_by"]), ["apply null admin", "apply v2 admin"]);
    assert_eq!(page["items"][1]["serial"], second);
    let rest = workspace.get(&format!("/snapshots?cursor={}", page["next"].as_str().unwrap())).await.ok();
    assert_eq!(each(&rest["items"], &["serial"]), [first.to_string()]);
    workspace.get("/snapshots/999").await.refused(404, "snapshot_not_found");

    let apply = service.get(&format!("/applies/{}", rest["items"][0]["apply_id"].as_str().unwrap())).await;
    assert_eq!(apply["outputs"]["v"]["value"], "v1");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn any_two_snapshots_can_be_compared() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let first = apply(&workspace, &(data("a", "x") + &data("b", "x") + &data("same", "x")), "v1").await;
    let second = apply(&workspace, &(data("a", "y") + &data("c", "x") + &data("same", "x")), "v2").await;

    let forward = workspace.get(&format!("/snapshots/{second}/diff")).await.ok();
    assert_eq!(forward["from"], first);
    let changes = ["update terraform_data.a", "delete terraform_data.b", "create terraform_data.c"];
    assert_eq!(each(&forward["resources"], &["action", "address"]), changes);
    assert_eq!(each(&forward["resources"][0]["diff"], &["path", "before", "after"]), ["input x y"]);
    assert_eq!(forward["outputs"][0]["after"]["value"], "v2");

    let back = workspace.get(&format!("/snapshots/{first}/diff?from={second}")).await.ok();
    assert_eq!(each(&back["resources"], &["action"]), ["update", "create", "delete"]);
    assert_eq!(
        each(&workspace.get(&format!("/snapshots/{first}/diff")).await["resources"], &["action"]),
        ["create"; 3]
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_rollback_plans_a_snapshots_documents_and_variables() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let first = apply(&workspace, &data("a", "x"), "v1").await;
    apply(&workspace, &(data("a", "y") + &data("b", "x")), "v2").await;

    let rollback = workspace.apply(json!({"snapshot": first})).await;
    assert_eq!(rollback.changes(), ["update terraform_data.a", "delete terraform_data.b"]);
    assert_eq!(rollback["commit"], "v1");
    assert_eq!(workspace.get("/outputs").await["outputs"]["v"]["value"], "v1");
    assert_eq!(workspace.plan(json!({})).await["has_changes"], false);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn what_is_stored_grows_with_the_change_and_not_with_the_workspace() {
    let service = Service::start().await;
    let (workspace, database) = (service.workspace("w"), &service.database);
    let fleet =
        |odd_one| format!("resource \"terraform_data\" \"a\" {{\ncount = 500\ninput = count.index == {odd_one}\n}}");
    workspace.apply(fleet(-1)).await;
    let (entries, events) = (database.count("state_entries").await, database.count("apply_events").await);

    let plan = workspace.apply(fleet(7)).await;
    workspace.drift().await.with_status("clean");
    assert_eq!(database.count("state_entries").await, entries + 1);
    assert_eq!(database.count("apply_events").await, events + 4);
    assert_eq!(database.count(&format!("plans WHERE id = '{}' AND length(outcome) < 2000", plan.id())).await, 1);
    assert_eq!(database.count("drift_checks WHERE length(report) > 200").await, 0);
}
