//! Importing, exporting and editing state.

use serde_json::{Value, json};

use super::{config_map, data};
use crate::support::cluster::Cluster;
use crate::support::service::{Service, each};

const LINEAGE: &str = "0d1f6a52-5f0c-4e0b-9d43-6f1c0a7b2e11";

/// What Terraform writes for [`data`].
fn tfstate(name: &str, input: &str) -> Value {
    let typed = json!({"value": input, "type": "string"});
    json!({
        "version": 4, "terraform_version": "1.9.0", "serial": 41, "lineage": LINEAGE, "outputs": {},
        "resources": [{
            "mode": "managed", "type": "terraform_data", "name": name,
            "provider": "provider[\"terraform.io/builtin/terraform\"]",
            "instances": [{
                "schema_version": 0,
                "attributes": {"id": "kept-id", "input": typed, "output": typed, "triggers_replace": null},
            }],
        }],
    })
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_import_can_be_tried_and_repeated_until_the_first_apply() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let rehearsed = workspace.put("/state?dry_run=true", tfstate("old", "x")).await.ok();
    workspace.get("").await.refused(404, "workspace_not_found");
    assert_eq!(workspace.put("/state", tfstate("old", "x")).await.ok(), rehearsed);
    assert_eq!(rehearsed["addresses"], json!(["terraform_data.old"]));

    let earlier = workspace.plan(data("old", "y")).await;
    workspace.put("/state", tfstate("a", "x")).await.ok();
    assert_eq!(workspace.addresses().await, ["terraform_data.a"]);
    service.post("/applies", json!({"plan_id": earlier.id()})).await.refused(409, "plan_stale");

    assert_eq!(workspace.apply(data("a", "x")).await["changes"], json!([]));
    workspace.put("/state", tfstate("a", "x")).await.refused(409, "workspace_not_empty");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_export_keeps_the_lineage_and_provider_and_has_a_higher_serial() {
    let service = Service::start().await;
    let (workspace, imported) = (service.workspace("w"), tfstate("a", "x"));
    workspace.put("/state", imported.clone()).await.ok();
    workspace.apply(data("a", "y")).await;
    let exported = workspace.get("/state?format=tfstate").await.ok();
    assert_eq!(exported["lineage"], LINEAGE);
    assert!(exported["serial"].as_i64() > Some(42));
    assert_eq!(exported["resources"][0]["provider"], imported["resources"][0]["provider"]);
    let attributes = |file: &Value| file["resources"][0]["instances"][0]["attributes"].clone();
    assert_eq!(attributes(&exported), attributes(&tfstate("a", "y")));
    assert_eq!(attributes(&workspace.get("/snapshots/42?format=tfstate").await.ok()), attributes(&imported));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_file_that_cannot_be_taken_whole_changes_nothing() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.put("/state", tfstate("a", "x")).await.ok();
    let before = workspace.state().await;
    for (pointer, value) in [("/version", json!(3)), ("/resources/0/type", json!("aws_vpc")), ("/lineage", json!("\0"))]
    {
        let mut file = tfstate("b", "x");
        *file.pointer_mut(pointer).unwrap() = value;
        workspace.put("/state", file).await.refused(400, "invalid_state");
    }
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_move_keeps_the_objects_and_what_depends_on_them() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let document = r#"
        resource "terraform_data" "old" { count = 2 }
        resource "terraform_data" "user" { input = terraform_data.old[1].id }
    "#;
    workspace.apply(document).await;
    let (before, order) = (workspace.state().await, json!({"from": "terraform_data.old", "to": "terraform_data.new"}));
    let rehearsed = workspace.post("/state/move?dry_run=true", order.clone()).await.ok();
    assert_eq!(workspace.state().await, before);
    assert_eq!(workspace.post("/state/move", order).await.ok(), rehearsed);

    let after = workspace.state().await;
    assert_eq!(each(&rehearsed["moved"], &["to"]), ["terraform_data.new[0]", "terraform_data.new[1]"]);
    assert_eq!(each(&after["resources"], &["id"]), each(&before["resources"], &["id"]));
    assert_eq!(after["resources"][2]["dependencies"], json!(["terraform_data.new[1]"]));
    assert_eq!(workspace.plan(document.replace("old", "new")).await["changes"], json!([]));
    assert_eq!(each(&workspace.get("/snapshots").await["items"], &["cause"]), ["move", "apply"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_move_that_would_lose_or_mistype_an_object_is_refused() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.apply(data("a", "x") + &data("b", "x")).await;
    let before = workspace.state().await;
    for (from, to, status, code) in [
        ("terraform_data.a", "terraform_data.b", 409, "address_taken"),
        ("terraform_data.a", "kubernetes_secret.a", 400, "invalid_move"),
        ("terraform_data.a", "module.m", 400, "invalid_move"),
        ("terraform_data.c", "terraform_data.d", 404, "address_not_found"),
    ] {
        workspace.post("/state/move", json!({"from": from, "to": to})).await.refused(status, code);
    }
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_removal_forgets_all_that_it_names_or_nothing() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.apply(data("kept", "x") + r#"resource "terraform_data" "many" { count = 2 }"#).await;
    let mistyped = json!({"addresses": ["terraform_data.many", "terraform_data.kpet"]});
    let detail = workspace.post("/state/remove", mistyped).await.refused(404, "address_not_found");
    assert!(detail.ends_with("Did you mean terraform_data.kept?"), "{detail}");

    let removed = workspace.post("/state/remove", json!({"addresses": ["terraform_data.many"]})).await.ok();
    assert_eq!(removed["removed"], json!(["terraform_data.many[0]", "terraform_data.many[1]"]));
    assert_eq!(workspace.addresses().await, ["terraform_data.kept"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_look_up_writes_hcl_that_imports_the_object_unchanged() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    let object = json!({"metadata": {"name": "found"}, "data": {"text": "${not.a.template}\n"}});
    cluster.create(&format!("/api/v1/namespaces/{namespace}/configmaps"), object).await;
    let wanted = |name| json!({"address": "kubernetes_config_map.found", "id": format!("{namespace}/{name}")});

    let mut with_documents = wanted("found");
    with_documents["documents"] = json!({"files": {"main.tf": cluster.provider()}});
    let hcl = workspace.post("/lookups", with_documents).await.ok()["hcl"].as_str().unwrap().to_owned();
    assert_eq!(workspace.plan(cluster.provider() + &hcl).await.changes(), ["import kubernetes_config_map.found"]);

    workspace.apply(cluster.provider() + &config_map("app", &namespace, "")).await;
    assert_eq!(workspace.post("/lookups", wanted("found")).await["hcl"], hcl);
    assert!(workspace.post("/lookups", wanted("absent")).await.refused(400, "lookup_failed").contains("absent"));
}
