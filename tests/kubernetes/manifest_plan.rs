//! What a plan knows of a manifest before anything is written.

use serde_json::{Value as Json, json};
use trueup::api::types::PlanStatus;

use super::manifest::{definition, deployment, widget};
use super::{config_map, manifest, start};
use crate::support::{eventually, unique};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_new_object_has_a_known_name_and_null_for_what_is_not_set() {
    let (service, cluster, _) = start().await;
    let (workspace, name) = (service.fresh_workspace(), unique("test-"));
    let space = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it", "namespace": name}});
    let document = cluster.provider()
        + &manifest("space", &space, "")
        + &manifest("map", &map, "")
        + r#"resource "terraform_data" "each" {
               for_each = toset([kubernetes_manifest.map.object.metadata.name])
               input    = kubernetes_manifest.map.object
             }
             output "seen" {
               value = [
                 kubernetes_manifest.map.object.metadata.labels != null,
                 kubernetes_manifest.map.object.data,
                 kubernetes_manifest.space.object.spec.finalizers,
               ]
             }"#;
    let plan = workspace.apply(&document).await;
    assert!(plan.changes.iter().any(|change| change.address == "terraform_data.each[\"it\"]"), "{plan:#?}");
    assert_eq!(workspace.state().await.outputs["seen"].value, json!([false, null, ["kubernetes"]]));
    workspace.assert_settled(&document).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_misspelt_field_fails_the_plan() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let misspelt = |namespace: &str, value: Json| {
        let mut object = deployment(namespace, 0);
        object["spec"]["replcias"] = value;
        object["metadata"]["labels"] = json!({"of": "${kubernetes_config_map_v1.map.metadata[0].uid}"});
        object
    };
    let around = cluster.provider() + &config_map(&namespace, "map", "{}");
    let refused = async |object: &Json| {
        let plan = workspace.plan(around.clone() + &manifest("it", object, "")).await;
        let problem = &plan.diagnostics[0];
        assert!(plan.summary.status == PlanStatus::Failed && problem.line.is_some(), "{plan:#?}");
        assert!(problem.detail.contains(".spec.replcias: field not declared"), "{problem:#?}");
    };
    // At first the label is unknown, and one of the namespaces is not there.
    refused(&misspelt(&namespace, 1.into())).await;
    refused(&misspelt("not-made-yet", 1.into())).await;
    workspace.apply(around.clone() + &manifest("it", &misspelt(&namespace, Json::Null), "")).await;
    refused(&misspelt(&namespace, 1.into())).await;

    // A dry run stores nothing.
    workspace.plan(around.clone() + &manifest("it", &deployment(&namespace, 2), "")).await;
    let live = cluster.get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/it")).await.unwrap();
    assert_eq!(live["spec"]["replicas"], 0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_unknown_field_only_warns_where_the_plan_may_add_it_to_the_definition() {
    let (service, cluster, namespace) = start().await;
    let (workspace, definitions) =
        (service.fresh_workspace(), "/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
    let mut shaped = widget(&namespace, "it", 1);
    shaped["spec"]["shape"] = "round".into();
    let document = cluster.provider() + &manifest("it", &shaped, "");
    let misfit = async || {
        let plan = workspace.plan(&document).await;
        plan.diagnostics.iter().any(|it| it.detail.contains(".spec.shape")).then_some(plan.summary.status)
    };
    cluster.create(definitions, definition(&namespace)).await;
    assert_eq!(eventually("the kind to be served", misfit).await, PlanStatus::Failed);

    let path = format!("{definitions}/widgets.{namespace}.example.test");
    cluster.apply(&path, "Terraform", definition(&namespace)).await;
    assert_eq!(misfit().await, Some(PlanStatus::Ready));
    cluster.delete(&path).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn credentials_that_may_not_write_can_still_plan() {
    let (service, cluster, namespace) = start().await;
    let provider = cluster.provider_with_token(&cluster.account(&namespace, &["get"]).await);
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it", "namespace": namespace}});
    let plan = service.fresh_workspace().plan(provider + &manifest("it", &map, "")).await;
    assert_eq!((plan.summary.status, plan.counts.create), (PlanStatus::Ready, 1));
}
