//! `kubernetes_manifest`.

use reqwest::Method;
use serde_json::{Value as Json, json};
use trueup::api::types::{ApplyStatus, Finding};
use trueup::engine::Action;
use trueup::model::Code;

use super::{actions, config_map, config_maps, findings, lines, manifest, start};
use crate::support::eventually;

const IT: &str = "kubernetes_manifest.it";

/// Defines `Widget` in the group `NAMESPACE.example.test`.
pub fn definition(namespace: &str) -> Json {
    let schema = json!({"type": "object", "properties": {
        "spec": {"type": "object", "properties": {
            "size": {"type": "integer"}, "colour": {"type": "string", "default": "grey"},
        }},
        "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("widgets.{namespace}.example.test")},
        "spec": {
            "group": format!("{namespace}.example.test"),
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": schema}, "subresources": {"status": {}},
            }],
        },
    })
}

pub fn widget(namespace: &str, name: &str, size: u32) -> Json {
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": format!("{namespace}.example.test/v1"), "kind": "Widget", "metadata": metadata, "spec": {"size": size}})
}

fn widgets(namespace: &str) -> String {
    format!("/apis/{namespace}.example.test/v1/namespaces/{namespace}/widgets")
}

fn settings(namespace: &str, data: Json) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it", "namespace": namespace}, "data": data})
}

pub fn deployment(namespace: &str, replicas: u32) -> Json {
    let labels = json!({"app": "it"});
    let container = json!({
        "name": "it", "image": "none", "env": [{"name": "PORT", "value": 8080}], "ports": [{"containerPort": 8080}],
        "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}},
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "it", "namespace": namespace},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    })
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_definition_and_its_resource_come_and_go_in_one_apply() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.fresh_workspace(), format!("{}/it", widgets(&namespace)));
    // Nothing but the kind ties them together, and the names sort the wrong way.
    let document = cluster.provider()
        + &manifest("it", &widget(&namespace, "it", 3), "")
        + &manifest("kind", &definition(&namespace), "")
        + "output \"colour\" { value = kubernetes_manifest.it.object.spec.colour }";
    let plan = workspace.apply(&document).await;
    assert_eq!((plan.steps[1].address.as_str(), plan.steps[1].after[0].step), (IT, 0));
    assert_eq!(cluster.get(&path).await.unwrap()["spec"], json!({"size": 3, "colour": "grey"}));
    assert_eq!(workspace.state().await.outputs["colour"].value, "grey");
    workspace.assert_settled(&document).await;

    let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    cluster.delete(&format!("{definitions}/widgets.{namespace}.example.test")).await;
    let gone = [(IT, Finding::Missing), ("kubernetes_manifest.kind", Finding::Missing)];
    assert_eq!(findings(&workspace.drift().await), gone);
    workspace.apply(&document).await;

    cluster.create(&widgets(&namespace), widget(&namespace, "theirs", 1)).await;
    let plan = workspace.destroy().await;
    assert_eq!(plan.steps[0].address, IT);
    assert_eq!(plan.changes[1].data_loss, [format!("Widget.{namespace}.example.test \"{namespace}/theirs\"")]);
    assert_eq!(cluster.get(&path).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_dependant_starts_only_when_the_awaited_status_is_there() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.fresh_workspace(), format!("{}/it", widgets(&namespace)));
    let wait = "wait {\n fields = { \"status.phase\" = \"^Run\" }\n condition {\n type = \"Ready\"\n status = \"True\"\n }\n }";
    let document = cluster.provider()
        + &manifest("kind", &definition(&namespace), "")
        + &manifest("it", &widget(&namespace, "it", 3), wait)
        + &config_map(&namespace, "after", "{}\ndepends_on = [kubernetes_manifest.it]");
    let after = format!("{}/after", config_maps(&namespace));
    let controller = async {
        eventually("the widget", async || cluster.get(&path).await).await;
        let mut last = Json::Null;
        for (phase, ready) in [("Running", "False"), ("Pending", "True"), ("Running", "True")] {
            // A wait that ends too early needs time to show; a right one passes at any speed.
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
            assert_eq!(cluster.get(&after).await, None, "it did not wait: {last}");
            let status = json!({"phase": phase, "conditions": [{"type": "Ready", "status": ready}]});
            last = cluster.patch(&format!("{path}/status"), json!({"status": status})).await;
        }
    };
    tokio::join!(workspace.apply(&document), controller);
    assert!(cluster.get(&after).await.is_some());
    workspace.assert_settled(&document).await;
    workspace.destroy().await;
}

/// The test cluster has no nodes, so only a rollout of no pods ends.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_rollout_that_times_out_says_what_is_missing_and_keeps_the_record() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let document = |replicas, timeout: &str| {
        let rest = format!("wait {{ rollout = true }}\ntimeouts {{ create = {timeout:?} }}");
        cluster.provider() + &manifest("it", &deployment(&namespace, replicas), &rest)
    };
    let refusal = workspace.refusal(&document(1, "300ms")).await;
    assert!(refusal.detail.contains("timed out after 300ms") && refusal.detail.contains("not ready"), "{refusal:#?}");
    assert!(workspace.state().await.resources[0].tainted);

    assert_eq!(actions(&workspace.apply(&document(0, "2m")).await), [(IT, Action::Replace)]);
    workspace.assert_settled(&document(0, "2m")).await;
    assert!(workspace.refusal(&document(0, "soon")).await.detail.contains("not a duration"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn only_the_fields_that_the_document_sets_or_once_set_count() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.fresh_workspace(), format!("/apis/apps/v1/namespaces/{namespace}/deployments/it"));
    let mut object = deployment(&namespace, 0);
    object["spec"]["minReadySeconds"] = 5.into();
    let document = |object: &Json| cluster.provider() + &manifest("it", object, "");
    workspace.apply(&document(&object)).await;
    cluster.patch(&path, json!({"metadata": {"labels": {"theirs": "1"}}, "spec": {"revisionHistoryLimit": 1}})).await;
    workspace.assert_settled(&document(&object)).await;

    cluster.patch(&path, json!({"spec": {"minReadySeconds": 9}})).await;
    assert_eq!(
        lines(&workspace.drift().await.resources[0].diff),
        [
            "manifest.spec.minReadySeconds: 5 -> 9",
            r#"manifest.metadata.labels.theirs: null -> "1""#,
            "manifest.spec.revisionHistoryLimit: null -> 1",
        ]
    );
    workspace.apply(&document(&deployment(&namespace, 0))).await;
    let live = cluster.get(&path).await.unwrap();
    assert_eq!((&live["spec"]["minReadySeconds"], &live["spec"]["revisionHistoryLimit"]), (&Json::Null, &json!(1)));
    let container = &live["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["resources"]["limits"], json!({"cpu": "500m", "memory": "1Gi"}));
    assert_eq!(container["env"][0]["value"], "8080");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_import_manages_only_the_fields_that_the_document_sets() {
    let (service, cluster, namespace) = start().await;
    let (workspace, all) = (service.fresh_workspace(), format!("/apis/apps/v1/namespaces/{namespace}/deployments"));
    let mut theirs = deployment(&namespace, 0);
    theirs["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] = "8080".into();
    theirs["metadata"]["labels"] = json!({"theirs": "1", "team": "a"});
    cluster.create(&all, theirs).await;

    let mut ours = deployment(&namespace, 0);
    ours["metadata"]["labels"] = json!({"team": "b"});
    let id = format!("apiVersion=apps/v1,kind=Deployment,namespace={namespace},name=it");
    let document = cluster.provider() + &manifest("it", &ours, "") + &format!("import {{\nto = {IT}\nid = {id:?}\n}}");
    let plan = workspace.apply(&document).await;
    assert_eq!(lines(&plan.changes[0].diff), [r#"manifest.metadata.labels.team: "a" -> "b""#]);
    let live = cluster.get(&format!("{all}/it")).await.unwrap();
    assert_eq!(live["metadata"]["labels"], json!({"theirs": "1", "team": "b"}));
    workspace.assert_settled(&document).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_computed_field_is_left_as_it_is_until_the_document_changes_it() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.fresh_workspace(), format!("{}/it", config_maps(&namespace)));
    let document = |lease, level| {
        let object = settings(&namespace, json!({"lease": lease, "level": level}));
        cluster.provider() + &manifest("it", &object, r#"computed_fields = ["data.lease"]"#)
    };
    workspace.apply(&document("none", "info")).await;
    cluster.patch(&path, json!({"data": {"lease": "taken"}})).await;
    workspace.assert_settled(&document("none", "info")).await;
    workspace.apply(&document("none", "debug")).await;
    assert_eq!(cluster.get(&path).await.unwrap()["data"], json!({"lease": "taken", "level": "debug"}));
    workspace.apply(&document("reset", "debug")).await;
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["lease"], "reset");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn another_appliers_field_is_taken_only_with_force_conflicts() {
    let (service, cluster, namespace) = start().await;
    let (workspace, path) = (service.fresh_workspace(), format!("{}/it", config_maps(&namespace)));
    let document = |manager: &str| {
        let object = settings(&namespace, json!({"level": "info"}));
        cluster.provider() + &manifest("it", &object, &format!("field_manager {{\n{manager}\n}}"))
    };
    let managers = async || -> Vec<Json> {
        let live = cluster.get(&path).await.unwrap();
        live["metadata"]["managedFields"].as_array().unwrap().iter().map(|it| it["manager"].clone()).collect()
    };
    workspace.apply(&document("")).await;
    assert_eq!(managers().await, ["Terraform"]);
    workspace.apply(&document("name = \"platform\"")).await;
    assert_eq!(managers().await, ["platform"]);

    let theirs = settings(&namespace, json!({"level": "debug"}));
    cluster.apply(&path, "operator", theirs).await;
    let refusal = workspace.refusal(&document("name = \"platform\"")).await;
    assert!(refusal.detail.contains("\"operator\"") && refusal.detail.contains("force_conflicts"), "{refusal:#?}");
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], "debug");
    workspace.apply(&document("name = \"platform\"\nforce_conflicts = true")).await;
    assert_eq!(cluster.get(&path).await.unwrap()["data"]["level"], "info");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_create_leaves_an_existing_object_alone() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let ours = cluster.provider() + &manifest("it", &settings(&namespace, json!({"owner": "us"})), "");
    let plan = workspace.plan(&ours).await;
    let theirs = cluster.create(&config_maps(&namespace), settings(&namespace, json!({"owner": "them"}))).await;
    let apply = workspace.carry_out(&plan).await;
    assert_eq!((apply.summary.status, apply.diagnostics[0].code), (ApplyStatus::Failed, Code::AlreadyExists));
    assert_eq!(cluster.must(Method::GET, &format!("{}/it", config_maps(&namespace)), None).await, theirs);

    let twice = ours + &config_map(&namespace, "it", "{}");
    assert_eq!(workspace.refusal(&twice).await.code, Code::DuplicateObject);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_secret_in_a_manifest_is_masked_and_loses_its_removed_keys() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let document = |texts: Json| {
        let metadata = json!({"name": "it", "namespace": namespace});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": texts});
        cluster.provider() + &manifest("it", &secret, "")
    };
    let first = workspace.apply(&document(json!({"password": "hunter2", "old": "hunter2"}))).await;
    let second = workspace.apply(&document(json!({"password": "hunter2"}))).await;
    workspace.assert_settled(&document(json!({"password": "hunter2"}))).await;
    let live = cluster.get(&format!("/api/v1/namespaces/{namespace}/secrets/it")).await.unwrap();
    assert_eq!(live["data"], json!({"password": "aHVudGVyMg=="}));
    let shown = json!([first, second, workspace.state().await]).to_string();
    assert!(!shown.contains("hunter2") && !shown.contains("aHVudGVyMg"), "{shown}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_wrong_manifest_is_refused_with_its_cause() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    for (pointer, value, cause) in [
        ("/kind", json!("Configmap"), "\"ConfigMap\""),
        ("/kind", json!("Deployment"), "It has one in \"apps/v1\""),
        ("/metadata/namespace", Json::Null, "is in a namespace"),
        ("/metadata/name", json!(".."), "cannot name an object"),
        ("/data", json!(["a list"]), "data"),
        ("", json!("kind: ConfigMap"), "yamldecode()"),
    ] {
        let mut object = settings(&namespace, json!({}));
        *object.pointer_mut(pointer).unwrap() = value;
        let refusal = workspace.refusal(&(cluster.provider() + &manifest("it", &object, ""))).await;
        assert!(refusal.detail.contains(cause) && refusal.line.is_some(), "{refusal:#?}");
    }
    assert!(workspace.state().await.resources.is_empty());
}
