//! What the typed resources do beyond the conformance suite.

use serde_json::json;
use trueup::api::types::Finding;
use trueup::engine::Action;
use trueup::model::Code;

use super::{actions, config_map, config_maps, findings, lines, start};
use crate::support::cluster::RBAC;
use crate::support::eventually;

const APP: &str = "kubernetes_config_map_v1.app";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn added_keys_are_drift_unless_they_are_the_systems_or_ignored() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.fresh_workspace(), format!("{}/app", config_maps(&namespace)));
    let provider = cluster.provider().replace("  host", "  ignore_labels = [\"^mesh\\\\.test/\"]\n  host");
    let document = provider + &config_map(&namespace, "app", "{}");
    workspace.apply(&document).await;
    let foreign = json!({"topology.kubernetes.io/zone": "a", "mesh.test/injected": "yes"});
    cluster.patch(&path, json!({"metadata": {"labels": foreign}})).await;
    workspace.assert_settled(&document).await;

    cluster.patch(&path, json!({"metadata": {"labels": {"owner": "me"}}})).await;
    assert_eq!(lines(&workspace.drift().await.resources[0].diff), [r#"metadata[0].labels["owner"]: null -> "me""#]);
    workspace.apply(&document).await;
    assert_eq!(cluster.get(&path).await.unwrap()["metadata"]["labels"], foreign);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_object_with_the_same_name_and_another_uid_is_another_object() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.fresh_workspace(), format!("{}/app", config_maps(&namespace)));
    let document = cluster.provider() + &config_map(&namespace, "app", r#"{ owner = "us" }"#);
    workspace.apply(&document).await;
    cluster.delete(&path).await;
    let theirs = json!({"metadata": {"name": "app"}, "data": {"owner": "them"}});
    let theirs = cluster.create(&config_maps(&namespace), theirs).await;

    assert_eq!(findings(&workspace.drift().await), [(APP, Finding::Missing)]);
    let refusal = workspace.refusal(&document).await;
    assert!(refusal.code == Code::AlreadyExists && refusal.detail.contains("import {"), "{refusal:#?}");
    workspace.destroy().await;
    assert_eq!(cluster.get(&path).await, Some(theirs));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn immutable_data_is_replaced_under_its_name() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let document = |level| {
        cluster.provider() + &config_map(&namespace, "app", &format!("{{ level = \"{level}\" }}\nimmutable = true"))
    };
    workspace.apply(&document("info")).await;
    let plan = workspace.apply(&document("debug")).await;
    assert_eq!(actions(&plan), [(APP, Action::Replace)]);
    assert!(plan.changes[0].diff.iter().any(|it| it.path == "data[\"level\"]" && it.forces_replacement));
    assert_eq!(cluster.get(&format!("{}/app", config_maps(&namespace))).await.unwrap()["data"]["level"], "debug");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_secrets_values_are_never_shown_but_its_keys_are() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let secret = config_map(&namespace, "app", r#"{ password = "hunter2" }"#).replace("config_map", "secret");
    let plan = workspace.apply(&(cluster.provider() + &secret)).await;
    let edit = json!({"stringData": {"password": "swordfish"}});
    cluster.patch(&format!("/api/v1/namespaces/{namespace}/secrets/app"), edit).await;

    let report = workspace.drift().await;
    assert_eq!(lines(&report.resources[0].diff), [r#"data["password"]: null -> null"#]);
    let shown = json!([plan, report, workspace.apply(&(cluster.provider() + &secret)).await, workspace.state().await]);
    for value in ["hunter2", "aHVudGVyMg", "swordfish", "c3dvcmRmaXNo"] {
        assert!(!shown.to_string().contains(value), "{value} is in {shown:#}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn the_rules_of_an_aggregated_role_are_its_controllers() {
    let (service, cluster, name) = start().await;
    let workspace = service.fresh_workspace();
    let document = format!(
        r#"{}
        resource "kubernetes_cluster_role_v1" "all" {{
          metadata {{ name = "{name}" }}
          aggregation_rule {{
            cluster_role_selectors {{ match_labels = {{ part-of = "{name}" }} }}
          }}
        }}"#,
        cluster.provider()
    );
    workspace.apply(&document).await;
    let (roles, rules) =
        (format!("/apis/{RBAC}/v1/clusterroles"), json!([{"nonResourceURLs": ["/a"], "verbs": ["get"]}]));
    let metadata = json!({"generateName": "part-", "labels": {"part-of": name}});
    cluster.create(&roles, json!({"metadata": metadata, "rules": rules})).await;
    let path = format!("{roles}/{name}");
    eventually("the rules", async || (cluster.get(&path).await?["rules"] == rules).then_some(())).await;
    workspace.assert_settled(&document).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn write_only_data_is_sent_for_a_new_revision_and_never_stored() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.workspace("test"), format!("/api/v1/namespaces/{namespace}/secrets/it"));
    let binary = r#"binary_data_wo = { key = "/w==" };binary_data_wo_revision = 1"#;
    let steps = [
        (r#"data_wo = { word = "hunter2" };data_wo_revision = 1"#.to_owned(), json!({"word": "aHVudGVyMg=="})),
        (r#"data = { word = "plain", old = "plain" }"#.to_owned(), json!({"word": "cGxhaW4=", "old": "cGxhaW4="})),
        (r#"data_wo = { word = "hunter2" };data_wo_revision = 1"#.to_owned(), json!({"word": "aHVudGVyMg=="})),
        (
            format!(r#"data_wo = {{ word = "hunter3" }};data_wo_revision = 1;{binary}"#),
            json!({"word": "aHVudGVyMg==", "key": "/w=="}),
        ),
        (
            format!("data_wo = {{ new = var.word }};data_wo_revision = 2;{binary}"),
            json!({"new": "aHVudGVyNA==", "key": "/w=="}),
        ),
        (r#"data = { word = "plain" }"#.to_owned(), json!({"word": "cGxhaW4="})),
    ];
    for (arguments, expected) in steps {
        let blocks = format!(
            r#"variable "word" {{;ephemeral = true;default = "hunter4";}}
            resource "kubernetes_secret_v1" "it" {{;metadata {{;name = "it";namespace = "{namespace}";}};{arguments};}}"#
        );
        let document = cluster.provider() + &blocks.replace(';', "\n");
        let plan = workspace.apply(&document).await;
        workspace.assert_settled(&document).await;
        assert_eq!(cluster.get(&path).await.unwrap()["data"], expected);
        let kept = format!("{plan}{}", workspace.get("/state?format=tfstate").await.text);
        assert!(!kept.contains("hunter") && !kept.contains("aHVudGVy"), "{kept}");
    }
}
