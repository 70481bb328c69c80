//! A namespace takes its contents with it.

use serde_json::json;
use trueup::model::Code;

use super::{config_map, config_maps, start};
use crate::support::unique;

fn namespace(name: &str, rest: &str) -> String {
    format!(
        r#"resource "kubernetes_namespace_v1" "team" {{
             metadata {{ name = "{name}" }}
             wait_for_default_service_account = true
             {rest}
           }}
        "#
    )
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn deleting_a_namespace_lists_what_others_keep_in_it() {
    let (service, cluster, _) = start().await;
    let (workspace, name) = (service.fresh_workspace(), unique("team-"));
    workspace.apply(&(cluster.provider() + &namespace(&name, "") + &config_map(&name, "managed", "{}"))).await;
    assert!(cluster.get(&format!("/api/v1/namespaces/{name}/serviceaccounts/default")).await.is_some());
    cluster.create(&config_maps(&name), json!({"metadata": {"name": "notes"}})).await;
    cluster.create(&format!("/api/v1/namespaces/{name}/secrets"), json!({"metadata": {"name": "keys"}})).await;

    let plan = workspace.apply(&cluster.provider()).await;
    let expected = [
        "everything in the namespace".into(),
        format!("ConfigMap \"{name}/notes\""),
        format!("Secret \"{name}/keys\""),
    ];
    assert_eq!(plan.changes[1].data_loss, expected);
    let order: Vec<_> = plan.steps.iter().map(|step| &step.address).collect();
    assert_eq!(order, ["kubernetes_config_map_v1.managed", "kubernetes_namespace_v1.team"]);
    assert_eq!(cluster.get(&format!("/api/v1/namespaces/{name}")).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_namespace_stays_while_another_workspace_protects_something_in_it() {
    let (service, cluster, _) = start().await;
    let (owner, tenant, name) = (service.fresh_workspace(), service.fresh_workspace(), unique("team-"));
    owner.apply(&(cluster.provider() + &namespace(&name, ""))).await;
    tenant.apply(&(cluster.provider() + &config_map(&name, "kept", "{}\nlifecycle { prevent_destroy = true }"))).await;

    let refusal = owner.refusal(&cluster.provider()).await;
    assert!(refusal.code == Code::Protected && refusal.detail.contains("Another workspace"), "{refusal:#?}");
    assert!(cluster.get(&format!("{}/kept", config_maps(&name))).await.is_some());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_delete_that_times_out_names_the_finalizer_and_keeps_the_record() {
    let (service, cluster, _) = start().await;
    let (workspace, name) = (service.fresh_workspace(), unique("team-"));
    let path = format!("/api/v1/namespaces/{name}");
    workspace.apply(&(cluster.provider() + &namespace(&name, r#"timeouts { delete = "200ms" }"#))).await;
    cluster.patch(&path, json!({"metadata": {"finalizers": ["example.test/hold"]}})).await;

    let refusal = workspace.refusal(&cluster.provider()).await;
    assert!(refusal.detail.contains("timed out") && refusal.detail.contains("example.test/hold"), "{refusal:#?}");
    assert_eq!(workspace.state().await.resources.len(), 1);

    cluster.patch(&path, json!({"metadata": {"finalizers": null}})).await;
    crate::support::eventually("the namespace to go", async || cluster.get(&path).await.is_none().then_some(())).await;
    workspace.apply(&cluster.provider()).await;
    assert!(workspace.state().await.resources.is_empty());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_people_add_beside_managed_objects_is_unmanaged() {
    let (service, cluster, namespace) = start().await;
    let (workspace, elsewhere) = (service.fresh_workspace(), cluster.namespace().await);
    workspace.apply(&(cluster.provider() + &config_map(&namespace, "managed", "{}"))).await;
    let by_helm = json!({"name": "chart", "labels": {"app.kubernetes.io/managed-by": "Helm"}});
    cluster.create(&config_maps(&namespace), json!({"metadata": by_helm})).await;
    cluster.create(&config_maps(&namespace), json!({"metadata": {"name": "stray"}})).await;
    cluster.create(&config_maps(&elsewhere), json!({"metadata": {"name": "stray"}})).await;

    let report = json!(workspace.drift().await);
    assert_eq!(report["status"], "clean");
    assert_eq!(report["unmanaged"][0]["id"], format!("{namespace}/stray"));
    assert_eq!(report["unmanaged"].as_array().map(Vec::len), Some(1));
}
