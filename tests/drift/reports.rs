use serde_json::json;

use crate::support::cluster::Cluster;
use crate::support::documents::{config_map, config_map_path, data};
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_report_names_the_attribute_and_the_list_has_each_workspaces_latest() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, calm, namespace) = (service.workspace("w"), service.workspace("calm"), cluster.namespace().await);
    workspace.apply(cluster.provider() + &config_map("app", &namespace, "") + &config_map("old", &namespace, "")).await;
    calm.apply(data("a", "x")).await;
    workspace.drift().await.with_status("clean");
    calm.drift().await.with_status("clean");

    let before = workspace.state().await;
    cluster.patch(&config_map_path("app", &namespace), json!({"data": {"level": "debug"}})).await;
    cluster.delete(&config_map_path("old", &namespace)).await;
    let report = workspace.drift().await.with_status("drifted");
    assert_eq!(report.findings(), ["modified kubernetes_config_map.app", "missing kubernetes_config_map.old"]);
    let diff = json!([{"path": "data[\"level\"]", "before": "info", "after": "debug"}]);
    assert_eq!(*report.diff("kubernetes_config_map.app"), diff);
    assert_eq!(service.get(&format!("/drift/checks/{}", report.id())).await.ok(), *report);
    assert_eq!(workspace.state().await, before);

    let listed = async |query| each(&service.get(query).await["items"], &["workspace", "status"]);
    assert_eq!(listed("/drift").await, ["w drifted", "calm clean"]);
    assert_eq!(listed("/drift?status=clean").await, ["calm clean"]);
    assert_eq!(listed("/drift?workspace=w").await, ["w drifted"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_refresh_only_apply_takes_what_is_live_as_the_baseline() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    workspace.apply(cluster.provider() + &config_map("app", &namespace, "")).await;
    cluster.patch(&config_map_path("app", &namespace), json!({"data": {"level": "debug"}})).await;
    let plan = workspace.apply(json!({"refresh_only": true})).await;
    assert_eq!(each(&plan["drift"], &["status", "address"]), ["modified kubernetes_config_map.app"]);
    workspace.drift().await.with_status("clean");
    assert_eq!(cluster.get(&config_map_path("app", &namespace)).await.unwrap()["data"]["level"], "debug");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_another_workspace_manages_is_not_unmanaged() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (ours, theirs, namespace) = (service.workspace("ours"), service.workspace("theirs"), cluster.namespace().await);
    ours.apply(cluster.provider() + &config_map("app", &namespace, "")).await;
    theirs.apply(cluster.provider() + &config_map("other", &namespace, "")).await;
    assert_eq!(ours.drift().await["unmanaged"], json!([]));
    theirs.post("/state/remove", json!({"addresses": ["kubernetes_config_map.other"]})).await.ok();
    assert_eq!(each(&ours.drift().await["unmanaged"], &["id"]), [format!("{namespace}/other")]);
}
