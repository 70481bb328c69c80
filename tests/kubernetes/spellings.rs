//! Manifests that the cluster stores in another spelling.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::manifest::{definition, deployment};
use super::{lines, manifest, start};

fn service(namespace: &str, ports: Json) -> Json {
    let (metadata, spec) = (json!({"name": "it", "namespace": namespace}), json!({"type": "NodePort", "ports": ports}));
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec, "status": {"loadBalancer": {}}})
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_the_cluster_respells_converges_in_a_create_and_in_an_update() {
    let (trueup, cluster, namespace) = start().await;
    let (workspace, encoded) = (trueup.fresh_workspace(), STANDARD.encode([b'x'; 80]));
    let wrapped = format!("{}\n{}\n", &encoded[..76], &encoded[76..]);
    let with_data = |kind: &str, field: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "it", "namespace": namespace}, field: {"blob": wrapped}});
    let ports = json!([
        {"name": "empty", "port": 53, "protocol": "", "nodePort": 0, "targetPort": 0},
        {"name": "udp", "port": 53, "protocol": "UDP"},
        {"name": "digits", "port": "8080", "targetPort": "8081"},
    ]);
    let (mut app, mut kind) = (deployment(&namespace, 0), definition(&namespace));
    let container = &mut app["spec"]["template"]["spec"]["containers"][0];
    container["livenessProbe"] = json!({"tcpSocket": {"port": "80"}, "timeoutSeconds": 0});
    container["resources"]["requests"] = json!({"cpu": "0.0005"});
    kind["status"] = json!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": [], "storedVersions": []});
    let objects =
        [with_data("Secret", "data"), with_data("ConfigMap", "binaryData"), service(&namespace, ports), app, kind];

    for round in ["1", "2"] {
        let blocks = objects.iter().cloned().map(|mut object| {
            object["metadata"]["labels"] = json!({"round": round});
            manifest(&object["kind"].as_str().unwrap().to_lowercase(), &object, "")
        });
        let document = cluster.provider() + &blocks.collect::<String>();
        workspace.apply(&document).await;
        workspace.assert_settled(&document).await;
    }
    let live = async |plural: &str| cluster.get(&format!("/api/v1/namespaces/{namespace}/{plural}/it")).await.unwrap();
    assert_eq!(live("secrets").await["data"]["blob"], encoded);
    let ports = live("services").await["spec"]["ports"].take();
    let ports = Json::from_iter(ports.as_array().unwrap().iter().map(|it| json!([it["protocol"], it["targetPort"]])));
    assert_eq!(ports, json!([["TCP", 53], ["UDP", 53], ["TCP", 8081]]));

    let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/it");
    cluster.patch(&path, json!({"spec": {"replicas": 1}})).await;
    assert_eq!(lines(&workspace.drift().await.resources[0].diff), ["manifest.spec.replicas: 0 -> 1"]);
    workspace.destroy().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_status_that_says_something_is_refused() {
    let (trueup, cluster, namespace) = start().await;
    let mut object = service(&namespace, json!([{"port": 80}]));
    object["status"]["loadBalancer"]["ingress"] = json!([{"hostname": "a.example.test"}]);
    let refusal = trueup.fresh_workspace().refusal(&(cluster.provider() + &manifest("it", &object, ""))).await;
    assert!(refusal.detail.contains("the cluster sets status"), "{refusal:#?}");
}
