//! Read-only credentials, credential commands, tests before a rotation, and the outbound allow-list.

use serde_json::{Value, json};

use super::{config_map, config_map_path};
use crate::support::cluster::Cluster;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn only_an_apply_gets_the_credentials_that_can_write() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    let reader = cluster.account(&namespace, &["get", "list"]).await;
    workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    workspace.connect("kubernetes?read_only=true", cluster.connection(&reader)).await;
    workspace.apply(config_map("app", &namespace, "")).await;
    assert!(cluster.get(&config_map_path("app", &namespace)).await.is_some());

    cluster.allow(&namespace, &[]).await;
    assert_eq!(workspace.drift().await.findings(), ["unreadable kubernetes_config_map.app"]);
    assert_eq!(workspace.try_plan(json!({})).await.error()["code"], "denied");
    assert_eq!(each(&workspace.get("/connections").await["items"], &["read_only"]), ["false", "true"]);
    assert_eq!(service.delete("/workspaces/w/connections/kubernetes?read_only=true").await.status, 204);
    workspace.drift().await.with_status("clean");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn credentials_that_fail_their_test_do_not_replace_working_ones() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let workspace = service.workspace("w");
    let rotate = async |token: &str| {
        workspace.put("/connections/kubernetes", json!({"settings": cluster.connection(token), "test": true})).await
    };
    assert_eq!(rotate(&cluster.token).await.ok()["endpoint"], cluster.url);
    assert!(rotate("mistyped").await.refused(400, "connection_failed").contains("does not accept the credentials"));
    assert_eq!(workspace.post("/connections/kubernetes/test", json!({})).await.ok()["endpoint"], cluster.url);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_connection_serves_its_own_alias_alone() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    workspace.connect("kubernetes.eu", cluster.connection(&cluster.token)).await;
    let document =
        |rest| format!("provider \"kubernetes\" {{ alias = \"eu\" }}\n{}", config_map("app", &namespace, rest));
    assert_eq!(workspace.try_plan(document("")).await.error()["code"], "provider_settings");
    workspace.apply(document("provider = kubernetes.eu")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_credential_command_runs_for_each_job_and_opens_nothing_to_documents() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (workspace, namespace) = (service.workspace("w"), cluster.namespace().await);
    let file = service.data_dir.path().join("issued");
    let issue = |token: &str| std::fs::write(&file, json!({"status": {"token": token}}).to_string()).unwrap();
    let script = r#"test -z "$TRUEUP_KEY$DATABASE_URL$TRUEUP_ADMIN_TOKEN" && cat "$ISSUED""#;
    let command = json!({"program": "sh", "arguments": ["-c", script], "environment": {"ISSUED": file}});
    workspace
        .put("/connections/kubernetes", json!({"settings": cluster.connection(""), "command": command}))
        .await
        .ok();

    issue(&cluster.account(&namespace, &["get", "list"]).await);
    let plan = workspace.plan(config_map("app", &namespace, "")).await;
    issue(&cluster.token);
    workspace.carry_out(&plan).await.with_status("succeeded");

    let own = "provider \"kubernetes\" {\n  exec {\n    api_version = \"v1\"\n    command = \"true\"\n  }\n}\n";
    let refused = workspace.try_plan(own.to_owned() + &config_map("app", &namespace, "")).await;
    assert!(refused.error()["detail"].as_str().unwrap().contains("host_credentials"), "{refused}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn another_backends_command_prints_settings_but_cannot_move_the_endpoint() {
    let service = Service::start().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let cloud = async |uri: axum::http::Uri| match uri.to_string().contains("=fresh-key") {
        true => (axum::http::StatusCode::OK, r#"{"listzonesresponse": {}}"#),
        false => (axum::http::StatusCode::UNAUTHORIZED, ""),
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(cloud)).into_future());
    let store = async |printed: Value| {
        let command = json!({"program": "echo", "arguments": [printed.to_string()]});
        let body = json!({"settings": {"api_url": url}, "command": command, "test": true});
        service.put("/workspaces/w/connections/cloudstack", body).await
    };
    assert_eq!(store(json!({"api_key": "fresh-key", "secret_key": "fresh-secret"})).await.ok()["command"], "echo");
    store(json!({"api_key": "stale-key", "secret_key": "stale-secret"})).await.refused(400, "connection_failed");
    assert!(store(json!({"api_url": url})).await.refused(400, "connection_failed").contains("none of api_key"));
    assert!(!store(json!("bare-secret")).await.refused(400, "connection_failed").contains("bare-secret"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_host_that_is_not_on_the_allow_list_is_never_called() {
    let cluster = Cluster::connect();
    let unlisted = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = unlisted.local_addr().unwrap().port();
    let test = async |service: &Service, provider: &str, settings: Value| {
        service.put(&format!("/workspaces/w/connections/{provider}"), json!({"settings": settings, "test": true})).await
    };
    let closed = Service::start_with(&["--allow-outbound=127.0.0.2"]).await;
    for (provider, settings) in [
        ("kubernetes", json!({"host": format!("http://127.0.0.1:{port}")})),
        ("kubernetes", json!({"host": format!("http://localhost:{port}")})),
        ("kafka", json!({"bootstrap_servers": [format!("127.0.0.1:{port}")], "tls_enabled": false})),
    ] {
        let refusal = test(&closed, provider, settings).await.refused(400, "connection_failed");
        assert!(refusal.contains("--allow-outbound"), "{refusal}");
    }
    unlisted.set_nonblocking(true).unwrap();
    assert!(unlisted.accept().is_err());

    let open = Service::start_with(&["--allow-outbound=127.0.0.2,127.0.0.0/31"]).await;
    test(&open, "kubernetes", cluster.connection(&cluster.token)).await.ok();
}
