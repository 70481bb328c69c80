//! The pull request that accepts drift, on the stand-ins for GitHub and GitLab.

use serde_json::json;

use super::stand_in::StandIn;
use crate::support::cluster::Cluster;
use crate::support::documents::{config_map, config_map_path};
use crate::support::service::Service;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_second_accept_adds_to_the_open_pull_request() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    for kind in ["github", "gitlab"] {
        let (forge, workspace) = (StandIn::start(kind).await, service.workspace(kind));
        let namespace = cluster.namespace().await;
        let document = config_map("app", &namespace, "") + &config_map("web", &namespace, "");
        workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
        forge.bind(&workspace, json!({"folder": "prod", "auto_apply": true})).await;
        let commit = forge.merge(&[("prod/main.tf", &document)]);
        forge.deliver(&service, None, &commit).await;
        forge.status(&commit, "success").await;

        for name in ["app", "web"] {
            cluster.patch(&config_map_path(name, &namespace), json!({"data": {"level": "debug"}})).await;
            workspace.drift().await;
            let request = json!({"addresses": [format!("kubernetes_config_map.{name}")]});
            assert_eq!(workspace.post("/drift/accept", request).await.ok()["pull_request"]["number"], 1);
        }
        assert_eq!(forge.proposed("prod/main.tf"), (1, document.replace("info", "debug")));

        // An edit that has been undone by hand must not come back with the merge.
        cluster.patch(&config_map_path("app", &namespace), json!({"data": {"level": "info"}})).await;
        workspace.drift().await;
        workspace.post("/drift/accept", json!({})).await.ok();
        let rest = config_map("app", &namespace, "") + &config_map("web", &namespace, "").replace("info", "debug");
        assert_eq!(forge.proposed("prod/main.tf"), (1, rest));

        forge.forge().is_down = true;
        let accepted = workspace.post("/drift/accept", json!({})).await.ok();
        assert!(accepted["pull_request"]["error"].is_string() && accepted["patch"].to_string().contains("debug"));
    }
}
