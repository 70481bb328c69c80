//! Each way of reaching a cluster and signing in.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use trueup::api::types::{Finding, PlanRequest};
use trueup::engine::Action;

use super::{actions, config_map, config_maps, findings, kubeconfig_files, start};
use crate::support::typed::TypedWorkspace;

fn provider(settings: &str) -> String {
    format!("provider \"kubernetes\" {{\n{settings}\n}}\n")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn each_kind_of_credential_writes_and_is_kept_for_drift_checks() {
    let (service, cluster, namespace) = start().await;
    let (host, token) = (format!("host = {:?}", cluster.url), format!("token = {:?}", cluster.token));
    let trust = r#"cluster_ca_certificate = file("kube/ca.crt")"#;
    let certificate = "client_certificate = file(\"kube/client.crt\")\nclient_key = file(\"kube/client.key\")";
    let embedded = |name| STANDARD.encode(cluster.file(name));
    let flattened = json!({
        "current-context": "unusable",
        "contexts": [{"name": "chosen", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": cluster.url, "certificate-authority-data": embedded("ca.crt")}}],
        "users": [{"name": "it", "user": {
            "client-certificate-data": embedded("client.crt"), "client-key-data": embedded("client.key"),
        }}],
    });
    let mut files = kubeconfig_files(&cluster, "kube/");
    files.insert("flattened".into(), flattened.to_string());
    files.insert("token".into(), format!("{}\r\n", cluster.token));
    files.insert("windows.crt".into(), format!("\u{feff}{}", cluster.file("ca.crt").replace('\n', "\r\n")));

    for (name, settings) in [
        ("token", format!("{host}\n{trust}\n{token}")),
        ("saved", format!("{host}\ncluster_ca_certificate = file(\"windows.crt\")\ntoken = file(\"token\")")),
        ("certificate", format!("{host}\n{trust}\n{certificate}")),
        ("insecure", format!("{host}\n{token}\ninsecure = true")),
        ("renamed", format!("{host}\n{trust}\n{token}\ntls_server_name = \"kubernetes.test\"")),
        ("kubeconfig", r#"config_path = "kube/kubeconfig""#.into()),
        ("flattened", "config_paths = [\"flattened\", \"kube/kubeconfig\"]\nconfig_context = \"chosen\"".into()),
    ] {
        let (workspace, mut files) = (service.fresh_workspace(), files.clone());
        files.insert("main.tf".into(), provider(&settings) + &config_map(&namespace, name, "{}"));
        workspace.apply(PlanRequest { files: Some(files), ..PlanRequest::default() }).await;
        cluster.delete(&format!("{}/{name}", config_maps(&namespace))).await;
        assert_eq!(workspace.drift().await.resources[0].status, Finding::Missing, "{name}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_stored_connection_serves_a_document_with_no_provider_block() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    let settings =
        json!({"host": cluster.url, "token": cluster.token, "cluster_ca_certificate": cluster.file("ca.crt")});
    workspace.put("", json!({})).await;
    workspace.put("/connections/kubernetes", json!({"settings": settings})).await;
    let document = config_map(&namespace, "app", r#"{ level = "info" }"#);
    workspace.apply(&document).await;
    assert_eq!(cluster.get(&format!("{}/app", config_maps(&namespace))).await.unwrap()["data"]["level"], "info");

    let refusal = workspace.refusal(&(provider("insecure = true") + &document)).await;
    assert!(refusal.detail.contains("insecure") && refusal.detail.contains("connection"), "{refusal:#?}");
}

/// A proxy that leads to `target`, whichever host is asked for.
async fn tunnel(listener: TcpListener, target: String) -> std::io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let (mut near, mut request) = (BufReader::new(listener.accept().await?.0), String::new());
        while near.read_line(&mut request).await? > "\r\n".len() {}
        assert!(request.starts_with("CONNECT kubernetes.test:443 "), "{request}");
        near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        let mut far = TcpStream::connect(&target).await?;
        connections.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_cluster_is_reached_through_a_proxy() {
    let (service, cluster, namespace) = start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let settings = format!("kubernetes.test\"\nproxy_url = \"http://{}", listener.local_addr().expect("an address"));
    let _proxy = JoinSet::from_iter([tunnel(listener, cluster.url.replace("https://", ""))]);
    let document = cluster.provider().replace(&cluster.url, &settings) + &config_map(&namespace, "app", "{}");
    service.fresh_workspace().apply(&document).await;
    assert!(cluster.get(&format!("{}/app", config_maps(&namespace))).await.is_some());
}

/// A SOCKS5 proxy that leads to `target`. It must be asked for the cluster by name.
async fn socks_tunnel(listener: TcpListener, target: String) -> std::io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let mut near = listener.accept().await?.0;
        let exchanges: [(&[u8], &[u8]); 2] = [
            (b"\x05\x01\x00", b"\x05\x00"),
            (b"\x05\x01\x00\x03\x0fkubernetes.test\x01\xbb", b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x00"),
        ];
        for (expected, reply) in exchanges {
            let mut request = vec![0; expected.len()];
            near.read_exact(&mut request).await?;
            assert_eq!(request, expected);
            near.write_all(reply).await?;
        }
        let mut far = TcpStream::connect(&target).await?;
        connections.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_cluster_is_reached_through_a_socks_proxy() {
    let (service, cluster, namespace) = start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let settings = format!("kubernetes.test\"\nproxy_url = \"socks5://{}", listener.local_addr().expect("an address"));
    let _proxy = JoinSet::from_iter([socks_tunnel(listener, cluster.url.replace("https://", ""))]);
    let document = cluster.provider().replace(&cluster.url, &settings) + &config_map(&namespace, "app", "{}");
    service.fresh_workspace().apply(&document).await;
    assert!(cluster.get(&format!("{}/app", config_maps(&namespace))).await.is_some());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_refused_exec_credential_is_renewed_once() {
    let (service, cluster, namespace) = start().await;
    let (workspace, folder) = (service.fresh_workspace(), tempfile::tempdir().unwrap());
    workspace.put("", json!({"host_credentials": true})).await;
    let credential = |token: &str| json!({"kind": "ExecCredential", "status": {"token": token}}).to_string();
    // Only its first run gives a token that has run out.
    let script = r#"if test -e "$RUNS"; then echo "$LATER"; else echo "$FIRST"; fi; echo >> "$RUNS""#;
    let document = |runs: &str, later: &str| {
        let variables =
            json!({"RUNS": folder.path().join(runs), "FIRST": credential("stale"), "LATER": credential(later)});
        provider(&format!(
            "host = {:?}\ncluster_ca_certificate = {:?}\nexec {{\napi_version = \"client.authentication.k8s.io/v1\"\n\
             command = \"sh\"\nargs = [\"-c\", {script:?}]\nenv = {variables}\n}}",
            cluster.url,
            cluster.file("ca.crt"),
        )) + &config_map(&namespace, "app", "{}")
    };
    let count = |runs: &str| std::fs::read(folder.path().join(runs)).unwrap().len();
    assert_eq!(workspace.plan(&document("renewed", &cluster.token)).await.counts.create, 1);
    assert!(workspace.refusal(&document("refused", "stale")).await.detail.contains("401"));
    assert_eq!((count("renewed"), count("refused")), (2, 2));
}

async fn needs_host_credentials(workspace: &TypedWorkspace, document: &str) {
    let refusal = workspace.refusal(document).await;
    assert!(refusal.detail.contains("host_credentials") && refusal.detail.contains("connection"), "{refusal:#?}");
    workspace.put("", json!({"host_credentials": true})).await;
    assert_eq!(workspace.apply(document).await.counts.create, 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn the_servers_files_and_commands_need_host_credentials() {
    let (service, cluster, namespace) = start().await;
    let on_the_server = provider(&format!("config_path = {:?}", cluster.folder.join("kubeconfig")));
    needs_host_credentials(&service.fresh_workspace(), &(on_the_server + &config_map(&namespace, "file", "{}"))).await;

    let credential = json!({"kind": "ExecCredential", "status": {"token": cluster.token}}).to_string();
    let exec = provider(&format!(
        r#"host                   = {:?}
           cluster_ca_certificate = {:?}
           exec {{
             api_version = "client.authentication.k8s.io/v1"
             command     = "printenv"
             args        = ["CREDENTIAL"]
             env         = {{ CREDENTIAL = {credential:?} }}
           }}"#,
        cluster.url,
        cluster.file("ca.crt"),
    ));
    needs_host_credentials(&service.fresh_workspace(), &(exec + &config_map(&namespace, "exec", "{}"))).await;
    for name in ["file", "exec"] {
        assert!(cluster.get(&format!("{}/{name}", config_maps(&namespace))).await.is_some());
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_provider_signs_in_with_a_token_that_the_same_document_makes() {
    let (service, cluster, namespace) = start().await;
    let workspace = service.fresh_workspace();
    cluster.account(&namespace, &["get", "create", "delete"]).await;
    let document = format!(
        r#"{}
        resource "kubernetes_secret_v1" "token" {{
          metadata {{
            name        = "token"
            namespace   = "{namespace}"
            annotations = {{ "kubernetes.io/service-account.name" = "bot" }}
          }}
          type = "kubernetes.io/service-account-token"
        }}
        provider "kubernetes" {{
          alias                  = "bot"
          host                   = {:?}
          token                  = kubernetes_secret_v1.token.data.token
          cluster_ca_certificate = kubernetes_secret_v1.token.data["ca.crt"]
        }}
        {}"#,
        cluster.provider(),
        cluster.url,
        config_map(&namespace, "app", "{}\nprovider = kubernetes.bot"),
    );
    let (app, path) = ("kubernetes_config_map_v1.app", format!("{}/app", config_maps(&namespace)));

    let first = workspace.apply(&document).await;
    assert_eq!(actions(&first), [("kubernetes_secret_v1.token", Action::Create)]);
    assert_eq!(first.deferred.iter().map(|it| &it.address).collect::<Vec<_>>(), [app]);
    assert_eq!(cluster.get(&path).await, None);

    assert_eq!(actions(&workspace.apply(&document).await), [(app, Action::Create)]);
    workspace.assert_settled(&document).await;

    // Only the account's rights change, so this shows whose token is used.
    cluster.allow(&namespace, &[]).await;
    assert_eq!(findings(&workspace.drift().await), [(app, Finding::Unreadable)]);
    cluster.allow(&namespace, &["get", "delete"]).await;

    let last = workspace.destroy().await;
    assert_eq!(last.steps[0].address, app, "the token must outlive what it manages");
    assert_eq!(cluster.get(&path).await, None);
}
