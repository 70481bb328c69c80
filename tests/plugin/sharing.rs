//! A manifest, and the `kubernetes` plugin's types that apply a part of the same object.

use serde_json::{Value as Json, json};

use super::Site;
use crate::support::cluster::Cluster;

fn manifest(object: &Json) -> String {
    format!(r#"resource "kubernetes_manifest" "it" {{; manifest = {object} ;}};"#)
}

fn part(type_name: &str, namespace: &str, arguments: &str) -> String {
    let metadata = format!(r#"metadata {{; name = "app"; namespace = "{namespace}" ;}}"#);
    format!(
        r#"resource "kubernetes_{type_name}" "it" {{; {metadata}; {arguments}; depends_on = [kubernetes_manifest.it] ;}};"#
    )
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_manifest_and_its_labels_annotations_and_data_leave_each_other_alone() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let namespace = cluster.namespace().await;
    let whole = |data: Json| {
        let metadata = json!({"name": "app", "namespace": namespace, "labels": {"own": "yes"}});
        cluster.provider()
            + &manifest(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}))
    };
    let parts = |entries: &str| {
        let of =
            |name| part(name, &namespace, &format!(r#"api_version = "v1"; kind = "ConfigMap"; {name} = {entries}"#));
        of("labels") + &of("annotations") + &part("config_map_v1_data", &namespace, &format!("data = {entries}"))
    };
    let live = async || {
        let it = cluster.get(&format!("/api/v1/namespaces/{namespace}/configmaps/app")).await.expect("the config map");
        json!([it["data"], it["metadata"]["labels"], it["metadata"]["annotations"]])
    };

    site.converge(&whole(json!({"level": "info", "old": "1"}))).await;
    site.converge(&(whole(json!({"level": "info", "old": "1"})) + &parts(r#"{ a = "1", b = "1" }"#))).await;
    let data = json!({"level": "info", "old": "1", "a": "1", "b": "1"});
    assert_eq!(live().await, json!([data, {"own": "yes", "a": "1", "b": "1"}, {"a": "1", "b": "1"}]));

    site.converge(&(whole(json!({"level": "debug"})) + &parts(r#"{ a = "1", b = "1" }"#))).await;
    site.converge(&(whole(json!({"level": "warn"})) + &parts(r#"{ a = "2" }"#))).await;
    assert_eq!(live().await, json!([{"level": "warn", "a": "2"}, {"own": "yes", "a": "2"}, {"a": "2"}]));

    site.converge(&whole(json!({"level": "warn"}))).await;
    assert_eq!(live().await, json!([{"level": "warn"}, {"own": "yes"}, null]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_manifest_and_its_containers_variables_leave_each_other_alone() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let namespace = cluster.namespace().await;
    let whole = |image: &str| {
        let container = json!({"name": "web", "image": image, "ports": [{"containerPort": 80}]});
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}});
        let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
        let metadata = json!({"name": "app", "namespace": namespace});
        cluster.provider()
            + &manifest(&json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}))
    };
    let env = r#"api_version = "apps/v1"; kind = "Deployment"; container = "web"; env {; name = "A"; value = "1" ;}"#;
    let live = async || {
        let it = cluster
            .get(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/app"))
            .await
            .expect("the deployment");
        let container = &it["spec"]["template"]["spec"]["containers"][0];
        json!([container["image"], container["ports"][0]["containerPort"], container["env"]])
    };
    for image in ["web.test/web:1", "web.test/web:2"] {
        site.converge(&(whole(image) + &part("env", &namespace, env))).await;
        assert_eq!(live().await, json!([image, 80, [{"name": "A", "value": "1"}]]));
    }
    site.converge(&whole("web.test/web:2")).await;
    assert_eq!(live().await, json!(["web.test/web:2", 80, null]));
}
