//! Settings and tokens for a pattern of workspaces.

use serde_json::json;

use crate::support::cluster::Cluster;
use crate::support::documents::{config_map, config_map_path, data};
use crate::support::project::Project;
use crate::support::receiver::Receiver;
use crate::support::service::{Service, each};

const DOCUMENT: &str = "variable \"size\" { default = \"none\" }\noutput \"size\" { value = var.size }";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_workspaces_own_value_wins_and_then_that_of_the_longest_pattern() {
    let service = Service::start().await;
    let project = Project::on(&service);
    for owner in ["*", "prod-*", "prod-db*", "*-cache", "prod_*", "prod-db-eu"] {
        project.ok(&format!("--workspace {owner} variable set size {owner}")).await;
    }
    for (name, owner) in [
        ("dev", "*"),
        ("prod-app", "prod-*"),
        ("prod-db", "prod-db*"),
        ("prod-cache", "*-cache"),
        ("prod-db-eu", "prod-db-eu"),
    ] {
        assert_eq!(service.workspace(name).plan(DOCUMENT).await["outputs"]["size"]["value"], owner, "{name}");
    }
    project.run("--workspace prod-app variable list").await.saying(&["size (from prod-*)"]);
    project.run("--workspace prod-app variable rm size").await.exited(1).saying(&["of its own"]);
    assert_eq!(service.database.count("workspaces").await, 5);

    let lead = service.issue("admin", Some(&["prod-*"])).await;
    for (owner, status) in [("prod-db*", 200), ("prod-new", 200), ("prod*", 403), ("*", 403), ("*-cache", 403)] {
        assert_eq!(lead.workspace(owner).put("/variables/v", json!({"value": 1})).await.status, status, "{owner}");
    }
    assert_eq!(each(&lead.get("/workspaces").await["items"], &["name"]).len(), 5);
    lead.issue("viewer", Some(&["prod-db*"])).await.workspace("prod-db-eu").get("").await.ok();
    lead.post("/tokens", json!({"name": "t", "role": "viewer", "workspaces": ["p*"]})).await.refused(403, "forbidden");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_shared_policy_holds_for_earlier_plans_and_later_workspaces_and_takes_no_exception() {
    let service = Service::start().await;
    let (shared, workspace) = (service.workspace("prod-*"), service.workspace("prod-a"));
    let earlier = workspace.plan(data("a", "x")).await;
    let rule = "package main\ndeny contains \"frozen\" if not data.main.is_exempt";
    shared.put("/policies/freeze", json!({"source": rule})).await.ok();
    workspace.put("/policies/freeze", json!({"source": "package main\nis_exempt := true"})).await.ok();
    service.post("/applies", json!({"plan_id": earlier.id()})).await.refused(409, "policy_denied");
    assert_eq!(service.workspace("prod-b").plan(data("a", "x")).await["review"]["obstacle"]["code"], "policy_denied");
    service.workspace("dev").apply(data("a", "x")).await;

    let receivers = [Receiver::of(&shared, &["apply.ended"]).await, Receiver::of(&workspace, &["apply.ended"]).await];
    assert_eq!(service.delete("/workspaces/prod-*/policies/freeze").await.status, 204);
    workspace.carry_out(&earlier).await.with_status("succeeded");
    for receiver in receivers {
        assert_eq!(each(&receiver.taken(1).await.into(), &["type"]), ["apply.ended"]);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_shared_connection_serves_its_pattern_and_is_never_mixed_with_an_own_one() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (namespace, good, bad) =
        (cluster.namespace().await, cluster.connection(&cluster.token), cluster.connection("wrong"));
    let shared = service.workspace("prod-*");
    shared
        .put("/connections/kubernetes", json!({"settings": bad, "test": true}))
        .await
        .refused(400, "connection_failed");
    shared.put("/connections/kubernetes", json!({"settings": good, "test": true})).await.ok();
    service.workspace("prod-a").apply(config_map("a", &namespace, "")).await;
    assert!(cluster.get(&config_map_path("a", &namespace)).await.is_some());
    service.workspace("dev").try_plan(config_map("b", &namespace, "")).await.with_status("failed");

    shared.put("/connections/kubernetes?read_only=true", json!({"settings": bad})).await.ok();
    service.workspace("prod-b").connect("kubernetes", good).await;
    service.workspace("prod-b").apply(config_map("b", &namespace, "")).await;
    service.workspace("prod-a").drift().await.with_status("failed");
}
