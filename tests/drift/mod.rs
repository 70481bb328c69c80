//! Drift on the real cluster: reports, schedules, remedies, and notifications.

mod findings;
mod notifications;
mod remedies;
mod replacements;
mod reports;
mod schedule;
mod watching;

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::documents::{config_map, config_map_path};
use crate::support::service::{Service, Workspace};

/// The workspace `w`, which has applied the config maps `app` and `web`, and is checked only when it is asked to be.
struct Fixture {
    service: Service,
    cluster: Cluster,
    namespace: String,
    workspace: Workspace,
}

impl Fixture {
    async fn new() -> Self {
        let cluster = Cluster::connect();
        Self::through(Service::start().await, cluster.connection(&cluster.token)).await
    }

    async fn through(service: Service, connection: Value) -> Self {
        let cluster = Cluster::connect();
        let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
        workspace.put("", json!({"drift_interval": "never"})).await.ok();
        workspace.connect("kubernetes", connection).await;
        workspace.apply(config_map("app", &namespace, "") + &config_map("web", &namespace, "")).await;
        Self { service, cluster, namespace, workspace }
    }

    async fn edit(&self, name: &str, data: Value) {
        let path = format!("{}?fieldManager=kubectl-edit", config_map_path(name, &self.namespace));
        self.cluster.patch(&path, json!({"data": data})).await;
    }

    async fn level(&self, name: &str) -> Value {
        self.cluster.get(&config_map_path(name, &self.namespace)).await.unwrap_or_default()["data"]["level"].clone()
    }

    /// Acknowledges the first finding of a new check.
    async fn acknowledge(&self) {
        let id = self.workspace.drift().await["resources"][0]["id"].as_str().expect("a finding").to_owned();
        assert_eq!(self.workspace.put(&format!("/drift/acknowledgements/{id}"), Value::Null).await.status, 204);
    }
}
