//! A server that cannot be reached, or says no.

use serde_json::json;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use trueup::api::types::{ApplyStatus, Diagnostic, DriftStatus, Finding, StepStatus};
use trueup::model::Code;

use super::{config_map, config_maps, findings, start};

/// Asserts the diagnostic's code, a part of its detail, and the text of the line that it points at.
fn assert_explains(diagnostic: &Diagnostic, code: Code, cause: &str, document: &str, line: &str) {
    assert!(diagnostic.code == code && diagnostic.detail.contains(cause), "{diagnostic:#?}");
    assert_eq!(diagnostic.file.as_ref().map(ToString::to_string).as_deref(), Some("main.tf"), "{diagnostic:#?}");
    let found = document.lines().nth(diagnostic.line.expect("a line") as usize - 1).expect("a line of the file");
    assert!(found.contains(line), "it points at {found:?}: {diagnostic:#?}");
}

/// Passes connections on to `target` until it is dropped.
async fn relay(listener: TcpListener, target: String) {
    let mut connections = JoinSet::new();
    while let Ok((mut near, _)) = listener.accept().await {
        let mut far = TcpStream::connect(&target).await.expect("the test cluster answers");
        connections.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
    }
}

fn bound(address: std::net::SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().expect("a socket");
    socket.set_reuseaddr(true).and_then(|()| socket.bind(address)).expect("a free port");
    socket
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_server_that_goes_away_makes_nothing_look_deleted() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let provider = cluster.provider().replace(&cluster.url, &format!("https://{address}"));
    let document = |level: &str| provider.clone() + &config_map(&namespace, "app", &format!("{{ level = {level:?} }}"));
    let saved = tokio::select! {
        () = relay(listener, cluster.url.replace("https://", "")) => panic!("the relay ended"),
        plan = async {
            workspace.apply(&document("info")).await;
            workspace.plan(&document("debug")).await
        } => plan,
    };
    let _keeps_the_port_deaf = bound(address);
    let before = workspace.state().await;

    let refusal = workspace.refusal(&document("debug")).await;
    assert_explains(&refusal, Code::Unreachable, "refused", &document("debug"), "provider \"kubernetes\"");
    assert!(refusal.detail.contains(&address.to_string()), "{refusal:#?}");
    let report = workspace.drift().await;
    assert_eq!(report.status, DriftStatus::Failed);
    assert_eq!(findings(&report), [("kubernetes_config_map_v1.app", Finding::Unreadable)]);
    let apply = workspace.carry_out(&saved).await;
    assert_eq!((apply.summary.status, apply.diagnostics[0].code), (ApplyStatus::Failed, Code::Unreachable));
    assert_eq!(json!(workspace.state().await.resources), json!(before.resources));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn wrong_settings_are_reported_at_the_provider_block() {
    let (service, cluster, namespace) = start().await;
    let (workspace, app) = (service.fresh_workspace(), config_map(&namespace, "app", "{}"));
    workspace.apply(&(cluster.provider() + &app)).await;
    let before = workspace.state().await;

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let no_cluster = format!("http://{}", listener.local_addr().unwrap());
    let _answers_404 = JoinSet::from_iter([axum::serve(listener, axum::Router::new()).into_future()]);
    let [authority, other] = ["ca.crt", "accounts.crt"].map(|name| format!("{:?}", cluster.file(name)));
    for (provider, code, cause) in [
        (cluster.provider_with_token("expired-token"), Code::Denied, "401 Unauthorized"),
        (cluster.provider().replace(&authority, &other), Code::ProviderSettings, "cluster_ca_certificate"),
        (cluster.provider().replace(&authority, "\"LS0tLS1CRUdJTg==\""), Code::ProviderSettings, "is not PEM"),
        (cluster.provider().replace(&cluster.url, &no_cluster), Code::ProviderSettings, "404 Not Found"),
    ] {
        let document = format!("{app}\n{provider}");
        let refusal = workspace.refusal(&document).await;
        assert_explains(&refusal, code, cause, &document, "provider \"kubernetes\"");
        assert!(!refusal.detail.contains("expired-token") && !refusal.detail.contains(&cluster.token));
    }
    assert_eq!(json!(workspace.state().await), json!(before));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_forbidden_write_fails_its_step_and_changes_nothing() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let provider = cluster.provider_with_token(&cluster.account(&namespace, &["get", "create"]).await);
    workspace.apply(&(provider.clone() + &config_map(&namespace, "app", r#"{ level = "info" }"#))).await;
    let before = workspace.state().await;

    let document = provider.clone() + &config_map(&namespace, "app", r#"{ level = "debug" }"#);
    let refusal = workspace.refusal(&document).await;
    assert_explains(&refusal, Code::Denied, "cannot patch resource \"configmaps\"", &document, "\"app\" {");
    assert!(workspace.refusal(&provider).await.detail.contains("cannot delete resource"));
    assert_eq!(json!(workspace.state().await.resources), json!(before.resources));
    assert_eq!(cluster.get(&format!("{}/app", config_maps(&namespace))).await.unwrap()["data"]["level"], "info");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_rejected_object_stops_only_what_depends_on_it() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let document = cluster.provider()
        + &config_map(&namespace, "bad", r#"{ "no spaces" = "1" }"#)
        + &config_map(&namespace, "dependent", "{ uses = kubernetes_config_map_v1.bad.id }")
        + &config_map(&namespace, "good", "{}");
    let apply = workspace.carry_out(&workspace.plan(&document).await).await;
    assert_explains(&apply.diagnostics[0], Code::Rejected, "a valid config key", &document, "\"bad\" {");
    let status = |name| apply.steps.iter().find(|step| step.address.ends_with(name)).unwrap().status;
    assert_eq!(["bad", "dependent", "good"].map(status), [StepStatus::Failed, StepStatus::Skipped, StepStatus::Done]);
    let state = workspace.state().await;
    assert_eq!(state.resources.iter().map(|it| &it.address).collect::<Vec<_>>(), ["kubernetes_config_map_v1.good"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn what_the_cluster_would_refuse_is_caught_at_its_line_by_the_plan() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let app = config_map(&namespace, "app", "{}");
    for (blocks, code, cause, line) in [
        (app.replace("= \"app\"", "= \"My_App\""), Code::Rejected, "is not a valid name", "My_App"),
        (app.replace("data = {}", "binary_data = { a = \"?\" }"), Code::Rejected, "is not Base64", "binary_data"),
        (app.replace("data = {}", "dta = {}"), Code::UnknownAttribute, "\"data\"", "dta"),
        (app.replace("config_map_v1", "configmap_v1"), Code::UnknownType, "kubernetes_config_map_v1", "resource"),
        (app.replace("config_map_v1", "deployment_v1"), Code::Unsupported, "The Terraform provider has", "resource"),
    ] {
        let document = cluster.provider() + &blocks;
        assert_explains(&workspace.plan(&document).await.diagnostics[0], code, cause, &document, line);
    }
}
