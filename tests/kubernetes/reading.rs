//! Reads in bulk, with whatever rights the caller has.

use serde_json::json;
use trueup::api::types::{DriftStatus, Finding, PlanStatus};
use trueup::model::Code;

use super::{config_maps, findings, start};

/// `kubernetes_config_map_v1.many`, named `map-000` and so on.
fn many(namespace: &str, count: usize) -> String {
    format!(
        r#"resource "kubernetes_config_map_v1" "many" {{
             count = {count}
             metadata {{
               name      = format("map-%03d", count.index)
               namespace = "{namespace}"
             }}
             data = {{ level = "info" }}
           }}"#
    )
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_denied_read_is_never_taken_for_an_absent_object() {
    // One object is read alone, and five with a list.
    for count in [1, 5] {
        let (service, cluster, namespace) = start().await;
        let workspace = service.fresh_workspace();
        let token = cluster.account(&namespace, &["get", "list", "create"]).await;
        let document = cluster.provider_with_token(&token) + &many(&namespace, count);
        workspace.apply(&document).await;
        cluster.allow(&namespace, &["create"]).await;

        let report = workspace.drift().await;
        assert_eq!((report.status, report.resources.len()), (DriftStatus::Failed, count));
        for found in &report.resources {
            assert_eq!(found.status, Finding::Unreadable);
            assert!(found.error.as_ref().unwrap().contains("forbidden"), "{found:#?}");
        }
        let plan = workspace.plan(&document).await;
        assert_eq!((plan.summary.status, plan.diagnostics[0].code), (PlanStatus::Failed, Code::Denied));
        assert!(plan.changes.is_empty());
        assert_eq!(workspace.state().await.resources.len(), count);
    }
}

/// Edits the last of `count` objects and deletes the one before it, as seen by a caller with `verbs`.
async fn drift_is_exact(count: usize, verbs: &[&str]) {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let document = cluster.provider_with_token(&cluster.account(&namespace, verbs).await) + &many(&namespace, count);
    workspace.apply(&document).await;
    let (deleted, edited) = (count - 2, count - 1);
    cluster.delete(&format!("{}/map-{deleted:03}", config_maps(&namespace))).await;
    cluster.patch(&format!("{}/map-{edited:03}", config_maps(&namespace)), json!({"data": {"level": "debug"}})).await;

    let [deleted, edited] = [deleted, edited].map(|index| format!("kubernetes_config_map_v1.many[{index}]"));
    assert_eq!(findings(&workspace.drift().await), [(&*deleted, Finding::Missing), (&*edited, Finding::Modified)]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn objects_are_read_singly_where_listing_is_forbidden() {
    drift_is_exact(12, &["get", "create"]).await;
}

/// Without `get`, what is past the first page of 500 can only come from the second.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_list_is_read_to_its_last_page() {
    drift_is_exact(510, &["list", "create"]).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_few_objects_are_found_behind_many_of_others() {
    let (service, cluster, namespace) = start().await;
    let (workspace, maps) = (service.fresh_workspace(), config_maps(&namespace));
    let others = (0..100).map(|index| cluster.create(&maps, json!({"metadata": {"name": format!("a{index}")}})));
    futures::future::join_all(others).await;
    let document = cluster.provider() + &many(&namespace, 4);
    workspace.apply(&document).await;
    workspace.assert_settled(&document).await;
}
