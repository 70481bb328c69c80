use serde_json::json;

use super::Fixture;
use crate::support::cluster::Cluster;
use crate::support::documents::config_map_path;
use crate::support::gate::Gate;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_finding_keeps_its_first_sighting_and_its_acknowledgement_until_it_changes() {
    let fixture = Fixture::new().await;
    let finding = async || fixture.workspace.drift().await.with_status("drifted")["resources"][0].clone();
    fixture.edit("app", json!({"level": "debug"})).await;
    let first = finding().await;
    assert!(first["first_seen"].is_string() && first["acknowledged"].is_null());
    fixture.acknowledge().await;
    let again = finding().await;
    assert_eq!((&again["id"], &again["first_seen"]), (&first["id"], &first["first_seen"]));
    assert_eq!(again["acknowledged"]["by"], "admin");

    fixture.edit("app", json!({"level": "trace"})).await;
    assert!(finding().await["acknowledged"].is_null());
    let stale = format!("/drift/acknowledgements/{}", first["id"].as_str().unwrap());
    fixture.workspace.put(&stale, json!(null)).await.refused(404, "finding_not_found");
    fixture.edit("app", json!({"level": "debug"})).await;
    let back = finding().await;
    assert!(back["acknowledged"].is_null() && back["first_seen"] != first["first_seen"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn only_the_manager_of_the_changed_field_is_named() {
    let fixture = Fixture::new().await;
    fixture.edit("app", json!({"level": "debug"})).await;
    fixture.edit("web", json!({"level": null})).await;
    let bystander = format!("/api/v1/namespaces/{}/configmaps/app?fieldManager=bystander", fixture.namespace);
    fixture.cluster.patch(&bystander, json!({"metadata": {"finalizers": ["example.com/keep"]}})).await;
    let report = fixture.workspace.drift().await;
    assert_eq!(each(&report["resources"][0]["changed_by"], &["by"]), ["kubectl-edit"]);
    assert!(report["resources"][0]["changed_by"][0]["at"].is_string());
    assert!(report["resources"][1]["changed_by"].is_null(), "nobody owns a removed field");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn patterns_leave_unmanaged_objects_out() {
    let Fixture { cluster, namespace, workspace, service: _service } = Fixture::new().await;
    for name in ["tmp-1", "tmp-2", "kept"] {
        cluster
            .create(&format!("/api/v1/namespaces/{namespace}/configmaps"), json!({"metadata": {"name": name}}))
            .await;
    }
    workspace.put("", json!({"ignore_unmanaged": ["kubernetes_config_map:*/tmp-*"]})).await.ok();
    assert_eq!(each(&workspace.drift().await["unmanaged"], &["id"]), [format!("{namespace}/kept")]);
    for wrong in ["tmp-*", "a:[b"] {
        workspace.put("", json!({"ignore_unmanaged": [wrong]})).await.refused(400, "invalid_pattern");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_write_of_a_running_apply_is_neither_drift_nor_unmanaged() {
    let (service, gate) = (Service::start().await, Gate::start().await);
    let workspace = service.workspace("w");
    workspace.start_apply(&workspace.plan(gate.document()).await).await;
    gate.reached().await;
    assert_eq!(workspace.drift().await.with_status("clean")["unmanaged"], json!([]));

    let gate = Gate::start().await;
    let workspace = service.workspace("updating");
    let only_second = gate.document().replace(r#"name = "second""#, r#"name = "2nd""#);
    workspace.apply(&only_second).await;
    gate.hold_updates();
    workspace.start_apply(&workspace.plan(only_second.replace("info", "debug")).await).await;
    gate.reached().await;
    workspace.drift().await.with_status("clean");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_finding_and_its_acknowledgement_stand_while_a_write_to_its_object_may_yet_fail() {
    let (service, gate, cluster) = (Service::start().await, Gate::start().await, Cluster::connect());
    let (workspace, document) =
        (service.workspace("w"), gate.document().replace(r#"name = "second""#, r#"name = "2nd""#));
    workspace.apply(&document).await;
    cluster.patch(&config_map_path("first", &gate.namespace), json!({"data": {"level": "debug"}})).await;
    let id = workspace.drift().await["resources"][0]["id"].as_str().unwrap().to_owned();
    workspace.put(&format!("/drift/acknowledgements/{id}"), json!(null)).await;

    gate.hold_updates();
    workspace.start_apply(&workspace.plan(&document).await).await;
    gate.reached().await;
    let finding = workspace.drift().await.with_status("drifted")["resources"][0].clone();
    assert!(finding["id"] == id && !finding["acknowledged"].is_null(), "{finding}");
}
