//! Edits that are found with nobody asking for a check.

use std::process::Command;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::sync::watch;

use super::Fixture;
use crate::support::cluster::Cluster;
use crate::support::documents::{config_map, config_map_path};
use crate::support::process::Process;
use crate::support::receiver::{Receiver, host};
use crate::support::service::Service;
use crate::support::{eventually, tools};

const APP: &str = "modified kubernetes_config_map.app";
const WEB: &str = "modified kubernetes_config_map.web";

impl Fixture {
    /// It watches through `connection`, which is known to work once this returns.
    async fn watch_through(&self, connection: serde_json::Value) {
        self.workspace.connect("kubernetes", connection).await;
        self.workspace.put("", json!({"drift_interval": "1h"})).await.ok();
        self.edit("app", json!({"level": "debug"})).await;
        self.workspace.comes_to_report(&[APP]).await;
        self.edit("app", json!({"level": "info"})).await;
        self.workspace.comes_to_report(&[]).await;
    }

    async fn watched() -> Self {
        let fixture = Self::new().await;
        fixture.watch_through(fixture.cluster.connection(&fixture.cluster.token)).await;
        fixture
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_check_of_one_object_keeps_the_findings_of_the_others() {
    let fixture = Fixture::watched().await;
    let receiver = Receiver::of(&fixture.workspace, &["drift.detected"]).await;
    fixture.edit("app", json!({"level": "debug"})).await;
    assert_eq!(fixture.workspace.comes_to_report(&[APP]).await["cause"], "event");
    fixture.cluster.delete(&config_map_path("web", &fixture.namespace)).await;
    fixture.workspace.comes_to_report(&[APP, "missing kubernetes_config_map.web"]).await;
    fixture.edit("app", json!({"level": "info"})).await;
    fixture.workspace.comes_to_report(&["missing kubernetes_config_map.web"]).await;
    assert!(receiver.taken(2).await[0]["data"]["details"][0].as_str().unwrap().contains("kubectl-edit"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn the_writes_of_an_apply_are_not_reported() {
    let fixture = Fixture::watched().await;
    let receiver = Receiver::of(&fixture.workspace, &["drift.detected"]).await;
    let both = config_map("app", &fixture.namespace, "") + &config_map("web", &fixture.namespace, "");
    fixture.workspace.apply(both.replace("info", "warn")).await;
    fixture.edit("web", json!({"level": "debug"})).await;
    fixture.workspace.comes_to_report(&[WEB]).await;
    let told = receiver.taken(1).await;
    assert!(!json!(told).to_string().contains("config_map.app"), "{told:?}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn another_worker_finds_the_edit_that_a_killed_one_has_missed() {
    let mut fixture = Fixture::watched().await;
    fixture.service.process.kill();
    fixture.edit("app", json!({"level": "debug"})).await;
    fixture.service.restart().await;
    fixture.workspace = fixture.service.workspace("w");
    fixture.workspace.comes_to_report(&[APP]).await;

    // This time the edit is undone while nobody watches.
    let _successor = fixture.service.add_worker().await;
    let mut api_only = fixture.service.command("serve");
    fixture.service.restart_with(api_only.args(["--workers", "0"])).await;
    fixture.workspace = fixture.service.workspace("w");
    fixture.edit("app", json!({"level": "info"})).await;
    fixture.edit("web", json!({"level": "debug"})).await;
    fixture.workspace.comes_to_report(&[WEB]).await;
}

/// A second API server of the test cluster, which a test may kill.
async fn api_server(cluster: &Cluster, port: u16) -> Process {
    let flags = "--etcd-servers=unix://clients:0 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
        --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 --tls-cert-file=server.crt \
        --tls-private-key-file=server.key --token-auth-file=tokens.csv --client-ca-file=ca.crt \
        --authorization-mode=RBAC --service-account-issuer=https://kubernetes.test \
        --service-account-key-file=accounts.crt --service-account-signing-key-file=accounts.key";
    let mut command = Command::new(tools().join("bin/kube-apiserver"));
    command.current_dir(&cluster.folder).args(flags.split_whitespace()).arg(format!("--secure-port={port}"));
    let (process, mut own) = (Process::spawn(&mut command), Cluster::connect());
    own.url = format!("https://127.0.0.1:{port}");
    let is_ready = async || own.request(reqwest::Method::GET, "/readyz").send().await.ok()?.error_for_status().ok();
    eventually("the API server", is_ready).await;
    process
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn an_edit_during_a_restart_of_the_api_server_is_found() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = api_server(&cluster, port).await;
    let mut connection = cluster.connection(&cluster.token);
    connection["host"] = json!(format!("https://127.0.0.1:{port}"));
    let fixture = Fixture::through(service, connection.clone()).await;
    fixture.watch_through(connection).await;

    server.kill();
    fixture.edit("web", json!({"level": "debug"})).await;
    let _restarted = api_server(&cluster, port).await;
    fixture.workspace.comes_to_report(&[WEB]).await;
}

/// A way to the cluster that counts the open watches, and lets them fall behind.
#[derive(Clone, Default)]
struct Relay {
    stage: watch::Sender<Stage>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Passing,
    Dropping,
    Expired,
}

impl Relay {
    async fn connection(&self) -> serde_json::Value {
        let url = host(|_| axum::Router::new().fallback(relay).with_state(self.clone())).await;
        json!({"host": url, "token": "any"})
    }

    async fn has_watches(&self, count: usize) {
        eventually("the watches", async || (self.stage.receiver_count() == count).then_some(())).await;
    }
}

async fn relay(State(Relay { stage }): State<Relay>, request: Request) -> Response {
    const EXPIRED: &str = r#"{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","message":"too old resource version","reason":"Expired","code":410}}"#;
    let (mut head, body) = request.into_parts();
    head.headers.remove("authorization");
    let (path, body) = (head.uri.to_string(), to_bytes(body, usize::MAX).await.expect("a whole request"));
    let answer = Cluster::connect().request(head.method, &path).headers(head.headers).body(body).send().await;
    let answer = answer.expect("the cluster answers");
    let response = Response::builder().status(answer.status());
    if !path.contains("watch=true") {
        return response.body(answer.bytes().await.expect("a whole answer").into()).expect("a response");
    }
    let chunks = stream::unfold(Some((answer, stage.subscribe())), async |open| {
        let (mut answer, mut stage) = open?;
        loop {
            tokio::select! {
                _ = stage.changed() => if *stage.borrow() == Stage::Expired {
                    return Some((Bytes::from(format!("{EXPIRED}\n")), None));
                },
                chunk = answer.chunk() => if *stage.borrow() != Stage::Dropping {
                    return Some((chunk.ok()??, Some((answer, stage))));
                } else {
                    chunk.ok()??;
                },
            }
        }
    });
    response.body(Body::from_stream(chunks.map(Ok::<_, std::io::Error>))).expect("a response")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn workspaces_share_one_watch_and_miss_nothing_when_it_expires() {
    let relay = Relay::default();
    let connection = relay.connection().await;
    let fixture = Fixture::through(Service::start().await, connection.clone()).await;
    let (other, namespace) = (fixture.service.workspace("other"), fixture.cluster.namespace().await);
    other.connect("kubernetes", connection.clone()).await;
    other.apply(config_map("app", &namespace, "")).await;
    fixture.watch_through(connection).await;
    relay.has_watches(1).await;

    relay.stage.send_replace(Stage::Dropping);
    fixture.edit("web", json!({"level": "debug"})).await;
    fixture.cluster.delete(&config_map_path("app", &namespace)).await;
    relay.stage.send_replace(Stage::Expired);
    fixture.workspace.comes_to_report(&[WEB]).await;
    other.comes_to_report(&["missing kubernetes_config_map.app"]).await;

    for workspace in [&fixture.workspace, &other] {
        workspace.put("", json!({"drift_interval": "never"})).await.ok();
    }
    relay.has_watches(0).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn an_account_watches_its_own_namespace_and_a_report_says_when_it_may_not() {
    let fixture = Fixture::new().await;
    let Fixture { cluster, namespace, workspace, .. } = &fixture;
    let token = cluster.account(namespace, &["get", "list"]).await;
    workspace.connect("kubernetes", cluster.connection(&token)).await;
    workspace.put("", json!({"drift_interval": "1h"})).await.ok();
    let warning = format!("Cannot watch ConfigMap in {namespace}");
    eventually("the warning", async || workspace.drift().await.to_string().contains(&warning).then_some(())).await;
    workspace.drift().await.with_status("clean");

    cluster.allow(namespace, &["get", "list", "watch"]).await;
    fixture.watch_through(cluster.connection(&token)).await;
    assert!(!workspace.drift().await.to_string().contains("Cannot watch"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_manifest_is_watched_for_added_fields_and_its_strays_are_listed() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    let manifest =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app", "namespace": namespace}});
    let document =
        format!("{}resource \"kubernetes_manifest\" \"app\" {{ manifest = {manifest} }}", cluster.provider());
    workspace.apply(&document).await;
    let path = format!("{}?fieldManager=kubectl-edit", config_map_path("app", &namespace));
    cluster.patch(&path, json!({"data": {"debug": "yes"}})).await;
    let report = workspace.comes_to_report(&["modified kubernetes_manifest.app"]).await;
    assert_eq!(report.diff("kubernetes_manifest.app")[0]["undeclared"], true);
    assert_eq!(workspace.plan(&document).await.changes(), [""; 0]);

    cluster.create(&format!("/api/v1/namespaces/{namespace}/configmaps"), json!({"metadata": {"name": "stray"}})).await;
    let unmanaged = workspace.drift().await["unmanaged"].clone();
    assert!(unmanaged.as_array().unwrap().len() == 1 && unmanaged.to_string().contains("stray"), "{unmanaged}");
}
