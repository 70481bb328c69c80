//! Reports and remedies after objects, credentials or the report itself have been replaced.

use serde_json::json;

use super::Fixture;
use crate::support::cluster::Cluster;
use crate::support::documents::{config_map, config_map_path};
use crate::support::eventually;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_check_uses_a_credential_as_soon_as_its_variable_is_set() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    let first = cluster.account(&namespace, &["get", "list", "create", "patch"]).await;
    workspace.put("/variables/token", json!({"value": first, "sensitive": true})).await.ok();
    let provider = cluster.provider_with_token("TOKEN").replace("\"TOKEN\"", "var.token");
    workspace.apply(format!("variable \"token\" {{}}\n{provider}{}", config_map("app", &namespace, ""))).await;
    cluster.allow(&namespace, &[]).await;
    workspace.drift().await.with_status("failed");
    workspace.put("/variables/token", json!({"value": cluster.token, "sensitive": true})).await.ok();
    workspace.drift().await.with_status("clean");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn each_editor_is_named_with_the_keys_that_they_changed() {
    let fixture = Fixture::new().await;
    for (editor, key) in [("kubectl-edit", "level"), ("kubectl-patch", "colour")] {
        let path = format!("{}?fieldManager={editor}", config_map_path("app", &fixture.namespace));
        fixture.cluster.patch(&path, json!({"data": {key: "x"}})).await;
    }
    let mut editors = fixture.workspace.drift().await["resources"][0]["changed_by"].as_array().unwrap().clone();
    editors.sort_by_key(|editor| editor["by"].to_string());
    assert_eq!(editors[0]["paths"], json!(["data[\"level\"]"]));
    assert_eq!(editors[1]["paths"], json!(["data[\"colour\"]"]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_remedy_is_refused_for_a_report_that_showed_another_value() {
    let fixture = Fixture::new().await;
    fixture.edit("app", json!({"level": "debug"})).await;
    let seen = json!({"report": fixture.workspace.drift().await.id()});
    fixture.workspace.drift().await;
    fixture.workspace.post("/drift/accept", seen.clone()).await.ok();
    fixture.edit("app", json!({"level": "trace"})).await;
    fixture.workspace.drift().await;
    for remedy in ["/drift/accept", "/drift/revert"] {
        fixture.workspace.post(remedy, seen.clone()).await.refused(409, "report_stale");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_has_been_adopted_is_not_offered_again() {
    let fixture = Fixture::new().await;
    let Fixture { cluster, namespace, workspace, .. } = &fixture;
    for name in ["one", "two"] {
        cluster
            .create(&format!("/api/v1/namespaces/{namespace}/configmaps"), json!({"metadata": {"name": name}}))
            .await;
    }
    let listed = each(&workspace.drift().await["unmanaged"], &["type", "id"]);
    let adopted = workspace.post("/drift/adopt", json!({"objects": [listed[0].replace(' ', ":")]})).await.ok();
    let own = config_map("app", namespace, "") + &config_map("web", namespace, "");
    workspace.apply(own + adopted["hcl"].as_str().unwrap()).await;
    let rest = workspace.post("/drift/adopt", json!({})).await.ok()["hcl"].to_string();
    assert!(rest.contains("/two") && !rest.contains("/one"), "{rest}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn the_link_to_a_replaced_report_leads_to_its_successor() {
    let fixture = Fixture::new().await;
    let Fixture { service, workspace, .. } = &fixture;
    workspace.put("", json!({"drift_interval": "1h"})).await.ok();
    let mut ids: Vec<String> = Vec::new();
    for _ in 0..3 {
        service.database.run("UPDATE drift_schedules SET due_at = now()").await;
        let next = async || {
            let report = service.get("/drift").await["items"][0].clone();
            let id = report["id"].as_str().filter(|_| report["cause"] == "schedule")?.to_owned();
            (!ids.contains(&id)).then_some(id)
        };
        let id = eventually("a scheduled check", next).await;
        ids.push(id);
    }
    assert_eq!(service.get(&format!("/drift/checks/{}", ids[1])).await.ok()["id"], ids[2]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_revert_leaves_what_the_reports_ignore() {
    let fixture = Fixture::new().await;
    let workspace = &fixture.workspace;
    workspace.put("", json!({"ignore_drift": ["*.data[\"level\"]"]})).await.ok();
    fixture.edit("app", json!({"level": "debug", "extra": "x"})).await;
    assert_eq!(each(workspace.drift().await.diff("kubernetes_config_map.app"), &["path"]), ["data[\"extra\"]"]);
    let plan = workspace.post("/drift/revert?wait=60", json!({})).await.accepted();
    workspace.carry_out(&plan).await.with_status("succeeded");
    let live = fixture.cluster.get(&config_map_path("app", &fixture.namespace)).await.unwrap();
    assert_eq!(live["data"], json!({"level": "debug"}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_check_of_a_pushed_state_says_what_it_lacks() {
    let fixture = Fixture::new().await;
    let pushed = fixture.service.workspace("pushed");
    pushed.put("/state", fixture.workspace.get("/state?format=tfstate").await.ok()).await.ok();
    let advice = pushed.drift().await.error()["detail"].to_string();
    assert!(advice.contains("trueup connect kubernetes"), "{advice}");
    pushed.connect("kubernetes", fixture.cluster.connection(&fixture.cluster.token)).await;
    pushed.drift().await.with_status("clean");
}
