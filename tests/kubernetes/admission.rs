//! Admission may change what is written.

use serde_json::{Value as Json, json};
use trueup::model::Code;

use super::{config_map, config_maps, manifest, start};
use crate::support::cluster::Cluster;
use crate::support::eventually;

/// From now on, each config map that is written in `namespace` gets a label and has its `image` rewritten.
async fn mutate_config_maps(cluster: &Cluster, namespace: &str) {
    const API: &str = "/apis/admissionregistration.k8s.io/v1beta1";
    let change = "Object{metadata: Object.metadata{labels: {'injected': 'yes'}}, \
                  data: has(object.data) && 'image' in object.data ? {'image': 'mirror/app'} : {}}";
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]});
    let policy = json!({
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "resourceRules": [rule],
        },
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": change}}],
    });
    for (plural, spec) in
        [("mutatingadmissionpolicies", policy), ("mutatingadmissionpolicybindings", json!({"policyName": namespace}))]
    {
        cluster.create(&format!("{API}/{plural}"), json!({"metadata": {"name": namespace}, "spec": spec})).await;
    }
    let rehearsal = format!("{}?dryRun=All", config_maps(namespace));
    eventually("the policy to hold", async || {
        let made = cluster.create(&rehearsal, json!({"metadata": {"name": "probe"}})).await;
        made["metadata"]["labels"].is_object().then_some(())
    })
    .await;
}

fn object(namespace: &str, name: &str, data: Json) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data})
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_admission_adds_is_neither_a_failure_nor_drift() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    mutate_config_maps(&cluster, &namespace).await;
    for level in ["info", "debug"] {
        let data = json!({"level": level});
        let document = cluster.provider()
            + &config_map(&namespace, "typed", &data.to_string())
            + &manifest("it", &object(&namespace, "untyped", data), "");
        workspace.apply(&document).await;
        workspace.assert_settled(&document).await;
    }
    let typed = cluster.get(&format!("{}/typed", config_maps(&namespace))).await.unwrap();
    assert_eq!(typed["metadata"]["labels"], json!({"injected": "yes"}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_value_that_admission_changes_fails_the_step_unless_it_is_declared() {
    let (service, cluster, namespace) = start().await;
    mutate_config_maps(&cluster, &namespace).await;
    let typed = |name, rest| config_map(&namespace, name, &format!("{{ image = \"app\" }}\n{rest}"));
    let untyped = |name, rest| manifest("it", &object(&namespace, name, json!({"image": "app"})), rest);

    for block in [typed("a", ""), untyped("b", "")] {
        let workspace = service.fresh_workspace();
        let refusal = workspace.refusal(&(cluster.provider() + &block)).await;
        assert!(refusal.code == Code::NotConverged && refusal.detail.contains("image"), "{refusal:#?}");
        assert!(json!(workspace.state().await).to_string().contains("mirror/app"), "the state has what is there");
    }
    for block in [
        typed("c", r#"lifecycle { ignore_changes = [data["image"]] }"#),
        untyped("d", r#"computed_fields = ["data.image"]"#),
    ] {
        let (workspace, document) = (service.fresh_workspace(), cluster.provider() + &block);
        workspace.apply(&document).await;
        workspace.assert_settled(&document).await;
    }
}
