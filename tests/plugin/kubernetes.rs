//! The `kubernetes` plugin on a real API server, beside the native backend and in its place.

use serde_json::json;

use super::provider_schema;
use super::{Site, hcl};
use crate::support::cluster::Cluster;
use crate::support::service::each;
use crate::support::unique;

/// Its pods never run, as the test cluster has no nodes.
pub fn deployment(namespace: &str, name: &str, replicas: u32, waits: bool) -> String {
    format!(
        r#"resource "kubernetes_deployment_v1" "web" {{
          wait_for_rollout = {waits}
          metadata {{; name = "{name}"; namespace = {namespace} ;}}
          spec {{
            replicas = {replicas}
            selector {{; match_labels = {{ app = "web" }} ;}}
            template {{
              metadata {{; labels = {{ app = "web" }} ;}}
              spec {{; container {{; name = "web"; image = "web.test/web:1" ;}};}}
            }}
          }}
        }};"#
    )
}

fn mixed(cluster: &Cluster, namespace: &str, name: &str, replicas: u32) -> String {
    let native = format!(
        r#"resource "kubernetes_namespace_v1" "it" {{; metadata {{; name = "{namespace}" ;}};}}
        resource "kubernetes_role_binding_v1" "web" {{
          metadata {{; name = "web"; namespace = kubernetes_deployment_v1.web.metadata[0].namespace ;}}
          role_ref {{; api_group = "rbac.authorization.k8s.io"; kind = "ClusterRole"; name = "view" ;}}
          subject {{; kind = "ServiceAccount"; name = "web"; namespace = "{namespace}" ;}}
        }};"#
    );
    cluster.provider() + &native + &deployment("kubernetes_namespace_v1.it.metadata[0].name", name, replicas, false)
}

fn config_map(cluster: &Cluster, namespace: &str, level: &str) -> String {
    let metadata = format!(r#"metadata {{; name = "app"; namespace = "{namespace}" ;}}"#);
    cluster.provider()
        + &format!(r#"resource "kubernetes_config_map_v1" "app" {{; {metadata}; data = {{ level = "{level}" }} ;}};"#)
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_plugins_deployment_and_native_types_share_a_document() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let namespace = unique("mixed-");
    let path = |name: &str| format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}");
    let plan = site.converge(&mixed(&cluster, &namespace, "web", 1)).await;
    let served_by = each(&plan["changes"], &["type", "served_by"]);
    assert!(served_by[0].starts_with("kubernetes_deployment_v1 plugin hashicorp/kubernetes "), "{served_by:?}");
    assert_eq!(served_by[1..], ["kubernetes_namespace_v1 native", "kubernetes_role_binding_v1 native"]);
    assert_eq!(plan.steps()[1], "create kubernetes_deployment_v1.web");

    let document = mixed(&cluster, &namespace, "web", 2);
    assert_eq!(site.converge(&document).await.changes(), ["update kubernetes_deployment_v1.web"]);
    assert_eq!(cluster.get(&path("web")).await.unwrap()["spec"]["replicas"], 2);

    cluster.patch(&path("web"), json!({"spec": {"replicas": 0}})).await;
    let diff = json!([{"path": "spec[0].replicas", "before": "2", "after": "0"}]);
    assert_eq!(site.workspace.drift().await.diff("kubernetes_deployment_v1.web"), &diff);

    let document = mixed(&cluster, &namespace, "site", 2);
    assert_eq!(site.converge(&document).await.changes(), ["replace kubernetes_deployment_v1.web"]);
    assert!(cluster.get(&path("web")).await.is_none() && cluster.get(&path("site")).await.is_some());

    let alone = cluster.provider() + &deployment(&format!("{namespace:?}"), "site", 2, true);
    let imported = site.import(&alone, "kubernetes_deployment_v1.web", &format!("{namespace}/site")).await;
    // The plugin does not import `wait_for_rollout`.
    assert_eq!(imported, ["update kubernetes_deployment_v1.web"]);

    let steps = site.workspace.destroy().await.steps();
    assert_eq!(steps[1..], ["delete kubernetes_deployment_v1.web", "delete kubernetes_namespace_v1.it"]);
    assert!(cluster.get(&path("site")).await.is_none());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn an_object_changes_hands_between_the_backend_and_the_plugin_without_a_change() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let document = config_map(&cluster, &cluster.namespace().await, "info");
    site.converge(&document).await;
    for (types, tier) in [(&["kubernetes_config_map_v1"][..], "plugin"), (&[], "native")] {
        site.set("plugin_types", types).await;
        site.workspace.drift().await.with_status("clean");
        assert_eq!(site.converge(&document).await.changes(), [""; 0]);
        assert!(site.stored("kubernetes_config_map_v1.app").await["served_by"].as_str().unwrap().starts_with(tier));
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_write_only_secret_stays_out_of_the_state_in_the_plugin_and_on_its_way_back() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    site.set("plugin_types", &["kubernetes_secret_v1"]).await;
    let namespace = cluster.namespace().await;
    let secret = format!(
        r#"resource "kubernetes_secret_v1" "app" {{
          metadata {{; name = "app"; namespace = "{namespace}" ;}}
          data_wo = {{ password = "hunter2" }}; data_wo_revision = 1
        }}"#
    );
    let document = cluster.provider() + &secret;
    assert_eq!(site.converge(&document).await.changes(), ["create kubernetes_secret_v1.app"]);
    let written = cluster.get(&format!("/api/v1/namespaces/{namespace}/secrets/app")).await.unwrap();
    assert_eq!(written["data"]["password"], "aHVudGVyMg==");
    assert!(!site.workspace.get("/state?format=tfstate").await.text.contains("hunter2"));

    site.set("plugin_types", &[]).await;
    assert_eq!(site.converge(&document).await.changes(), [""; 0]);
    assert_eq!(site.stored("kubernetes_secret_v1.app").await["served_by"], "native");
    assert!(!site.workspace.get("/state?format=tfstate").await.text.contains("hunter2"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn state_with_values_of_any_type_goes_from_opentofu_and_back() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    site.set("plugin_types", &["kubernetes_*"]).await;
    let namespace = cluster.namespace().await;
    let document = |level: &str, replicas| {
        let manifest = format!(
            r#"resource "kubernetes_manifest" "it" {{
              manifest = {{
                apiVersion = "v1", kind = "ConfigMap", data = {{ level = "{level}" }}
                metadata = {{ name = "manifest", namespace = "{namespace}" }}
              }}
            }};"#
        );
        config_map(&cluster, &namespace, level)
            + &manifest
            + &deployment(&format!("{namespace:?}"), "web", replicas, false)
    };
    site.round_trip(&["kubernetes"], &document("info", 1), &document("debug", 2)).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn files_that_the_settings_name_are_kept_for_drift_and_late_deletes() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let namespace = cluster.namespace().await;
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": cluster.url, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "it", "user": {"token": cluster.token}}],
    });
    let provider = r#"provider "kubernetes" {; config_path = "access/config" ;};"#.to_owned();
    let document = hcl(&(provider + &deployment(&format!("{namespace:?}"), "web", 1, false)));
    site.workspace.apply(json!({"files": {"main.tf": document, "access/config": kubeconfig.to_string()}})).await;
    site.workspace.drift().await.with_status("clean");
    assert_eq!(site.workspace.apply("").await.changes(), ["delete kubernetes_deployment_v1.web"]);
    assert!(cluster.get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/web")).await.is_none());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_create_that_fails_halfway_leaves_a_tainted_object() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let waiting = deployment(&format!("{:?}", cluster.namespace().await), "web", 1, true);
    let document =
        hcl(&(cluster.provider() + &waiting.replacen("spec {", r#"timeouts {; create = "5s" ;}; spec {"#, 1)));
    site.workspace.carry_out(&site.workspace.plan(&document).await).await.with_status("failed");
    assert_eq!(site.stored("kubernetes_deployment_v1.web").await["tainted"], true);
    assert_eq!(site.workspace.plan(&document).await.changes(), ["replace kubernetes_deployment_v1.web"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (tools, plugins)"]
async fn the_native_types_have_every_argument_of_the_plugins() {
    let mut differences = provider_schema::differences("kubernetes").await;
    // A data source can read nothing without a name.
    differences.retain(|it| !(it.starts_with("data.") && it.ends_with(".metadata.name: is required")));
    let known = [
        "kubernetes_manifest.object: cannot be set",
        "provider.exec: allows fewer blocks",
        "provider.experiments: allows fewer blocks",
    ];
    assert_eq!(differences, known);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_plugins_deployment_is_watched() {
    let (site, cluster, namespace) = (Site::open().await, Cluster::connect(), unique("test-"));
    site.converge(&mixed(&cluster, &namespace, "web", 1)).await;
    let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/web?fieldManager=kubectl-edit");
    cluster.patch(&path, json!({"spec": {"replicas": 2}})).await;
    let report = site.workspace.comes_to_report(&["modified kubernetes_deployment_v1.web"]).await;
    assert_eq!(each(report.diff("kubernetes_deployment_v1.web"), &["path"]), ["spec[0].replicas"]);
    assert_eq!(each(&report["resources"][0]["changed_by"], &["by"]), ["kubectl-edit"]);
}
