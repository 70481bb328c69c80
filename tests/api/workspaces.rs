//! Settings, connections and shared outputs.

use serde_json::json;

use super::{config_map, config_map_path};
use crate::support::cluster::Cluster;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_put_sets_only_the_fields_given() {
    let service = Service::start().await;
    let workspace = service.workspace("prod.eu-1");
    workspace.get("").await.refused(404, "workspace_not_found");
    assert_eq!(workspace.put("", json!({"share_outputs_with": ["app"]})).await.ok()["host_credentials"], false);
    let changed = workspace.put("", json!({"host_credentials": true})).await.ok();
    assert_eq!(each(&json!([changed]), &["host_credentials", "share_outputs_with"]), [r#"true ["app"]"#]);
    assert_eq!(service.get("/workspaces").await["items"], json!([changed]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_origin_is_that_of_the_last_apply() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.apply(json!({"files": {"main.tf": ""}, "origin": "infra/prod"})).await;
    workspace.plan(json!({"files": {"main.tf": ""}, "origin": "elsewhere"})).await;
    assert_eq!(workspace.get("").await["origin"], "infra/prod");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn outputs_are_read_only_by_those_they_are_shared_with() {
    let service = Service::start().await;
    let (network, app) = (service.workspace("network"), service.workspace("app"));
    network.apply(r#"output "cidr" { value = "10.0.0.0/16" }"#).await;
    let reader = r#"
        data "terraform_remote_state" "network" {
          backend = "trueup"
          config  = { workspace = "network" }
        }
        output "cidr" { value = data.terraform_remote_state.network.outputs.cidr }
    "#;
    assert_eq!(app.try_plan(reader).await.error()["code"], "denied");
    network.put("", json!({"share_outputs_with": ["app"]})).await.ok();
    assert_eq!(app.plan(reader).await["outputs"]["cidr"]["value"], "10.0.0.0/16");
    assert_eq!(service.workspace("stranger").try_plan(reader).await.error()["code"], "denied");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_connection_stands_in_for_the_provider_block_and_can_be_rotated() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    let document = config_map("app", &namespace, "");
    workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    workspace.apply(&document).await;
    assert!(cluster.get(&config_map_path("app", &namespace)).await.is_some());
    assert_eq!(service.workspace("other").try_plan(&document).await.error()["code"], "provider_settings");

    workspace.connect("kubernetes", cluster.connection(&cluster.account(&namespace, &[]).await)).await;
    assert_eq!(workspace.drift().await.with_status("failed").findings(), ["unreadable kubernetes_config_map.app"]);
    assert_eq!(each(&workspace.get("/connections").await["items"], &["provider", "updated_by"]), ["kubernetes admin"]);

    let delete = async || service.delete("/workspaces/w/connections/kubernetes").await;
    assert_eq!(delete().await.status, 204);
    delete().await.refused(404, "connection_not_found");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_document_cannot_send_a_connections_credentials_elsewhere_or_weaken_its_tls() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let workspace = service.workspace("w");
    workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    let elsewhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", elsewhere.local_addr().unwrap());
    for setting in [format!("host = {url:?}"), format!("proxy_url = {url:?}"), "insecure = true".to_owned()] {
        let document = format!("provider \"kubernetes\" {{ {setting} }}\n{}", config_map("app", "default", ""));
        let plan = workspace.try_plan(document).await;
        assert!(plan.error()["detail"].as_str().unwrap().contains("is bound to its own endpoint"), "{plan}");
    }
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_wrong_connection_is_refused_whole() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let misspelt = workspace.put("/connections/kubernets", json!({"settings": {}})).await;
    assert!(misspelt.refused(400, "unknown_provider").ends_with("Did you mean \"kubernetes\"?"));
    let wrong = workspace.put("/connections/kubernetes", json!({"settings": {"tokne": "t", "insecure": []}})).await;
    assert_eq!(each(&wrong["diagnostics"], &["code"]), ["unknown_attribute", "invalid"]);
    assert!(wrong.refused(400, "invalid_connection").contains("\"token\""));
    workspace.get("").await.refused(404, "workspace_not_found");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn the_servers_files_are_closed_until_host_credentials_is_on() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, kubeconfig) = (service.workspace("w"), cluster.folder.join("kubeconfig"));
    let provider = format!("provider \"kubernetes\" {{ config_path = {kubeconfig:?} }}\n");
    let document = provider + &config_map("app", &cluster.namespace().await, "");
    assert!(workspace.try_plan(&document).await.error()["detail"].as_str().unwrap().contains("host_credentials"));
    workspace.put("", json!({"host_credentials": true})).await.ok();
    assert_eq!(workspace.plan(&document).await.changes(), ["create kubernetes_config_map.app"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_object_protected_in_one_workspace_is_not_deleted_through_another() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (platform, name) = (service.workspace("platform"), crate::support::unique("test-"));
    let namespace = format!("resource \"kubernetes_namespace\" \"n\" {{\n  metadata {{ name = {name:?} }}\n}}\n");
    platform.apply(cluster.provider() + &namespace).await;
    let protected = config_map("app", &name, "lifecycle { prevent_destroy = true }");
    service.workspace("app").apply(cluster.provider() + &protected).await;
    assert_eq!(platform.try_plan(json!({"destroy": true})).await.error()["code"], "protected");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_deleted_workspace_leaves_nothing_to_the_next_of_its_name() {
    let service = Service::start().await;
    let (workspace, network) = (service.workspace("w"), service.workspace("network"));
    network.put("", json!({"share_outputs_with": ["w", "app"]})).await.ok();
    workspace.connect("kubernetes", json!({"token": "t"})).await;
    workspace.apply(super::data("a", "x")).await;
    workspace.drift().await;
    service.delete("/workspaces/w").await.refused(409, "workspace_not_empty");
    workspace.destroy().await;
    assert_eq!(service.delete("/workspaces/w").await.status, 204);

    assert_eq!(workspace.put("", json!({})).await["serial"], 0);
    assert_eq!(workspace.get("/connections").await["items"], json!([]));
    assert_eq!(network.get("").await["share_outputs_with"], json!(["app"]));
}
