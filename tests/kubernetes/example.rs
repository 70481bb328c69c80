//! `examples/kubernetes`: a binding's subject changes from a group to a service account.

use serde_json::json;
use trueup::api::types::{Finding, PlanRequest};
use trueup::engine::Action;

use super::{actions, findings, kubeconfig_files, lines};
use crate::support::cluster::{Cluster, RBAC};
use crate::support::service::Service;
use crate::support::unique;

const BINDINGS: [&str; 2] = ["kubernetes_cluster_role_binding.nodes", "kubernetes_role_binding.pods"];

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_subject_changes_from_a_group_to_a_service_account_in_place() {
    let (cluster, service) = (Cluster::connect(), Service::start().await);
    let (workspace, name) = (service.fresh_workspace(), unique("example-"));
    let mut files = kubeconfig_files(&cluster, "");
    files.insert("main.tf".into(), include_str!("../../examples/kubernetes/main.tf").into());
    let with_reader = |reader: &str| PlanRequest {
        files: Some(files.clone()),
        variables: [("name".into(), json!(name)), ("reader".into(), json!(reader))].into(),
        ..PlanRequest::default()
    };
    let paths = [
        format!("/apis/{RBAC}/v1/clusterrolebindings/{name}-node-readers"),
        format!("/apis/{RBAC}/v1/namespaces/{name}/rolebindings/pod-readers"),
    ];
    let read = async || [cluster.get(&paths[0]).await.unwrap(), cluster.get(&paths[1]).await.unwrap()];

    assert_eq!(workspace.apply(with_reader("Group")).await.counts.create, 6);
    let before = read().await;
    for binding in &before {
        assert_eq!(
            binding["subjects"],
            json!([{"kind": "Group", "apiGroup": RBAC, "name": name.clone() + "-reporters"}])
        );
    }

    let plan = workspace.apply(with_reader("ServiceAccount")).await;
    assert_eq!(actions(&plan), BINDINGS.map(|address| (address, Action::Update)));
    for change in &plan.changes {
        assert!(lines(&change.diff).contains(&format!(r#"subject[0].api_group: "{RBAC}" -> """#)), "{change:#?}");
    }
    let account = json!([{"kind": "ServiceAccount", "name": "reporter", "namespace": name}]);
    for (binding, before) in read().await.iter().zip(&before) {
        assert_eq!(binding["subjects"], account);
        assert_eq!(binding["metadata"]["uid"], before["metadata"]["uid"]);
    }
    workspace.assert_settled(with_reader("ServiceAccount")).await;

    let intruder = json!([{"kind": "ServiceAccount", "name": "default", "namespace": name}]);
    cluster.patch(&paths[1], json!({"subjects": intruder})).await;
    let report = workspace.drift().await;
    assert_eq!(findings(&report), [(BINDINGS[1], Finding::Modified)]);
    assert_eq!(lines(&report.resources[0].diff), [r#"subject[0].name: "reporter" -> "default""#]);
    workspace.apply(with_reader("ServiceAccount")).await;
    assert_eq!(read().await[1]["subjects"], account);

    assert_eq!(workspace.destroy().await.counts.delete, 6);
    assert_eq!(cluster.get(&paths[0]).await, None);
    assert_eq!(cluster.get(&format!("/api/v1/namespaces/{name}")).await, None);
}
