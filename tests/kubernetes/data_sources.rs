use serde_json::json;
use trueup::model::Code;

use super::{config_map, config_maps, start};
use crate::support::cluster::RBAC;

/// `data.kubernetes_KIND_v1.it`, and an output named after the kind.
fn reads(kind: &str, metadata: &str, attribute: &str) -> String {
    format!(
        r#"data "kubernetes_{kind}_v1" "it" {{
             metadata {{
               {metadata}
             }}
           }}
           output "{kind}" {{ value = data.kubernetes_{kind}_v1.it.{attribute} }}
        "#
    )
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn every_data_source_reads_its_object() {
    let (service, cluster, namespace) = start().await;
    cluster.account(&namespace, &["get"]).await;
    cluster.create(&config_maps(&namespace), json!({"metadata": {"name": "bot"}, "data": {"level": "info"}})).await;
    let secret = json!({"metadata": {"name": "bot"}, "type": "example.test/it", "stringData": {"password": "hunter2"}});
    cluster.create(&format!("/api/v1/namespaces/{namespace}/secrets"), secret).await;
    let admins = cluster.get(&format!("/apis/{RBAC}/v1/clusterrolebindings/cluster-admin")).await.unwrap();

    let (bot, admin) = (format!("name = \"bot\"\nnamespace = \"{namespace}\""), r#"name = "cluster-admin""#);
    let sources = [
        ("cluster_role", admin, "rule[1].non_resource_urls", json!(["*"])),
        ("cluster_role_binding", admin, "metadata[0].uid", admins["metadata"]["uid"].clone()),
        ("config_map", &bot, "data", json!({"level": "info"})),
        ("namespace", &format!("name = \"{namespace}\""), "spec[0].finalizers", json!(["kubernetes"])),
        ("role", &bot, "rule[0].verbs", json!(["get"])),
        ("role_binding", &bot, "subject[0].kind", json!("ServiceAccount")),
        ("secret", &bot, "type", json!("example.test/it")),
        ("service_account", &bot, "id", json!(format!("{namespace}/bot"))),
    ];
    // Each has two names.
    assert_eq!(trueup::backends::native()["kubernetes"].schema().data_sources.len(), sources.len() * 2);
    let blocks: String =
        sources.iter().map(|(kind, metadata, attribute, _)| reads(kind, metadata, attribute)).collect();
    let copy = config_map(&namespace, "copy", "data.kubernetes_secret_v1.it.data");

    let plan = service.fresh_workspace().apply(&(cluster.provider() + &blocks + &copy)).await;
    for (kind, _, _, expected) in &sources {
        assert_eq!(&plan.outputs[*kind].value, expected, "{kind}");
    }
    assert!(!json!(plan).to_string().contains("hunter2"));
    let copied = cluster.get(&format!("{}/copy", config_maps(&namespace))).await.unwrap();
    assert_eq!(copied["data"], json!({"password": "hunter2"}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_object_that_the_plan_makes_is_read_by_the_apply() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let metadata = format!("name = kubernetes_config_map_v1.app.metadata[0].name\nnamespace = \"{namespace}\"");
    let document = cluster.provider()
        + &config_map(&namespace, "app", r#"{ level = "info" }"#)
        + &reads("config_map", &metadata, "data.level");
    let plan = workspace.apply(&document).await;
    assert!(plan.outputs["config_map"].unknown && plan.reads.len() == 1, "{plan:#?}");
    assert_eq!(workspace.state().await.outputs["config_map"].value, "info");
    workspace.assert_settled(&document).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_absent_object_is_null_and_a_denied_one_is_an_error() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let provider = cluster.provider_with_token(&cluster.account(&namespace, &["get"]).await);
    let metadata = format!("name = \"none\"\nnamespace = \"{namespace}\"");
    let plan = workspace.plan(&(provider.clone() + &reads("config_map", &metadata, "data == null"))).await;
    assert_eq!(plan.outputs["config_map"].value, true);
    assert_eq!(workspace.refusal(&(provider + &reads("secret", &metadata, "type"))).await.code, Code::Denied);
}
