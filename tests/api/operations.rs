//! What docs/operations.md tells an operator to do.

use std::path::Path;
use std::process::Command;

use reqwest::{Certificate, Method};
use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use super::data;
use crate::ci::stand_in::StandIn;
use crate::support::cluster::Cluster;
use crate::support::database::Database;
use crate::support::process::Process;
use crate::support::project::Run;
use crate::support::receiver::Receiver;
use crate::support::service::{Answer, Client, Service, TOKEN, each};
use crate::support::{eventually, unique};

const NEW_KEY: &str = "ICEiIyQlJicoKSorLC0uLzAxMjM0NTY3ODk6Ozw9Pj8=";

async fn start(command: &mut Command) -> (Process, Client) {
    let mut process = Process::spawn(command);
    let client = Client::new(process.url().await, TOKEN);
    (process, client)
}

/// Stores an encrypted payload of every kind except an intent. Gives the paths that read them.
async fn populate(service: &Service) -> Vec<String> {
    let workspace = service.workspace("w");
    workspace.connect("kubernetes?read_only=true", json!({"token": "t"})).await;
    workspace.put("/variables/zoné", json!({"value": 1})).await.ok();
    workspace.put("/environment/TOKEN?read_only=true", json!({"value": "t"})).await.ok();
    service.post("/oidc/rotations", json!({})).await.ok();
    let refusing = Receiver::start().await;
    refusing.answer_with(&[503; 100]);
    workspace.put("/notifications/zoné", json!({"url": refusing.url})).await.ok();
    StandIn::start("github").await.bind(&workspace, json!({})).await;
    workspace.put("/policies/zoné", json!({"source": "package main"})).await.ok();
    workspace.apply(data("a", "x")).await;
    let failing = "resource \"terraform_data\" \"b\" {\n  input = tonumber(uuid())\n}\n";
    let plan = workspace.plan(data("a", "y") + failing).await;
    let apply = workspace.carry_out(&plan).await.with_status("failed");
    workspace.drift().await;
    let own =
        ["state", "connections", "variables", "environment", "snapshots"].map(|part| format!("/workspaces/w/{part}"));
    [&own[..], &[format!("/plans/{}", plan.id()), format!("/applies/{}", apply.id()), "/drift".into()]].concat()
}

async fn read_all(client: &Client, paths: &[String]) -> Vec<Value> {
    futures::future::join_all(paths.iter().map(async |path| client.get(path).await.ok())).await
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_dump_of_a_running_server_is_restored_into_an_empty_database() {
    let (service, empty) = (Service::start().await, Database::create().await);
    let (paths, admin) = (populate(&service).await, service.issue("admin", None).await);
    let (before, file) = (read_all(&service, &paths).await, service.data_dir.path().join("trueup.dump"));
    let mut dump = Command::new("pg_dump");
    dump.arg("--format=custom").arg("--file").arg(&file).arg(&service.database.url);
    Run::of(dump, "").await.exited(0);
    service.workspace("w").destroy().await;
    let mut restore = Command::new("pg_restore");
    restore.args(["--no-owner", "--single-transaction", "--dbname", &empty.url]).arg(&file);
    Run::of(restore, "").await.exited(0);

    let (_server, restored) = start(service.command("serve").env("DATABASE_URL", &empty.url)).await;
    assert_eq!(read_all(&admin.at(&restored.url), &paths).await, before);
    assert_eq!(restored.workspace("w").apply(data("a", "z")).await.changes(), ["update terraform_data.a"]);
}

async fn rotate(service: &Service, arguments: &[&str]) -> Run {
    let mut command = service.command("key rotate");
    command.args(arguments).env("TRUEUP_NEW_KEY", NEW_KEY);
    Run::of(command, "").await
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_key_is_replaced_under_a_running_server() {
    let service = Service::start().await;
    let paths = populate(&service).await;
    rotate(&service, &["--reencrypt"]).await.exited(1).saying(&["Stop them first"]);
    for _ in ["at first", "as after an interruption"] {
        rotate(&service, &[]).await.exited(0);
    }
    service.workspace("w").apply(data("a", "z")).await;
    Run::of(service.command("worker"), "").await.exited(1).saying(&["is not the one"]);
    let (_server, next) = start(service.command("serve").env("TRUEUP_KEY", NEW_KEY)).await;
    assert_eq!(read_all(&next, &paths).await, read_all(&service, &paths).await);
    assert_eq!(next.get("/audit?action=key_rotate").await["items"][0]["actor"], "operator");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn after_reencryption_no_payload_needs_the_old_data_key() {
    let (mut service, gate) = (Service::start().await, crate::support::gate::Gate::start().await);
    let paths = populate(&service).await;
    let (before, busy) = (read_all(&service, &paths).await, service.workspace("busy"));
    let apply = busy.start_apply(&busy.plan(gate.document()).await).await;
    gate.reached().await;
    service.process.kill();
    let others = "pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'trueup %'";
    eventually("its sessions to end", async || (service.database.count(others).await == 0).then_some(())).await;
    rotate(&service, &["--reencrypt"]).await.exited(0);

    // Any column that was left out, even one that is added later, still starts with the old key's id.
    let mut postgres = service.database.connect().await;
    let columns = "SELECT table_name::text, column_name::text FROM information_schema.columns
                   WHERE table_schema = 'public' AND data_type = 'bytea'";
    for (table, column) in sqlx::query_as::<_, (String, String)>(columns).fetch_all(&mut postgres).await.unwrap() {
        let stale = format!("{table} WHERE substring({column} FOR 5) = '\\x0100000002'");
        assert_eq!(service.database.count(&stale).await, 0, "{table}.{column}");
    }
    assert_eq!(service.database.count("intents WHERE substring(payload FOR 5) = '\\x0100000003'").await, 1);
    assert!(service.database.count("outbox WHERE message IS NOT NULL").await > 0);
    sqlx::query("DELETE FROM keys WHERE id = 2").execute(&mut postgres).await.unwrap();
    let (_server, next) = start(service.command("serve").env("TRUEUP_KEY", NEW_KEY)).await;
    assert_eq!(read_all(&next, &paths).await, before);
    assert_eq!(next.get(&format!("/applies/{}?wait=120", apply.id())).await["status"], "succeeded");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn retention_deletes_old_jobs_and_only_on_request_old_history() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    for input in ["first", "second", "third"] {
        workspace.apply(json!({"files": {"main.tf": data("a", input)}, "commit": input})).await;
        workspace.drift().await;
    }
    workspace.plan(data("a", "never applied")).await;
    let ageing = [
        "plans SET finished_at",
        "applies SET finished_at",
        "drift_checks SET finished_at",
        "uploads SET uploaded_at",
        "snapshots SET created_at",
    ];
    for column in ageing {
        let statement = AssertSqlSafe(format!("UPDATE {column} = now() - interval '100 days'"));
        sqlx::query(statement).execute(&mut service.database.connect().await).await.unwrap();
    }
    let (recent, state) = (workspace.plan(data("a", "fourth")).await, workspace.state().await);
    let history = async || each(&workspace.get("/snapshots").await["items"], &["commit"]);

    Process::spawn(&mut service.command("serve")).logged("deleted what retention").await;
    assert_eq!(each(&service.get("/plans").await["items"], &["id"]), [recent.id()]);
    for (table, rows) in [("applies", 0), ("apply_events", 0), ("drift_checks", 1), ("blobs", 8)] {
        assert_eq!(service.database.count(table).await, rows, "{table}");
    }
    assert_eq!(history().await, ["third", "second", "first"]);
    let oldest = workspace.get("/snapshots").await["items"][2]["serial"].clone();
    assert_eq!(workspace.plan(json!({"snapshot": oldest})).await.diff("terraform_data.a")[0]["after"], "first");

    Process::spawn(service.command("serve").arg("--keep-history=30d")).logged("deleted what retention").await;
    assert_eq!(history().await, ["third"]);
    assert_eq!(service.database.count("state_entries WHERE valid_to < 9223372036854775807").await, 0);
    assert_eq!(workspace.state().await, state);
    workspace.carry_out(&recent).await.with_status("succeeded");
    assert_eq!(service.database.count("audit_log WHERE action = 'apply_create'").await, 4);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_metrics_cover_every_worker_and_the_logs_tie_a_job_to_its_request() {
    let service = Service::start_with(&["--workers=0"]).await;
    let has = async |line: &str| {
        let metrics = service.get("/metrics").await.text;
        assert!(metrics.lines().any(|found| found == line), "no {line} in:\n{metrics}");
    };
    let queued = service.post("/plans", json!({"workspace": "w", "files": {"main.tf": ""}})).await;
    has(r#"trueup_jobs{kind="plan",status="queued"} 1"#).await;
    let mut worker = Process::spawn(service.command("worker").env("TRUEUP_LOG_FORMAT", "json"));
    worker.logged("the plan has ended").await;
    service.workspace("w").drift().await;
    has(r#"trueup_jobs{kind="plan",status="queued"} 0"#).await;
    has(r#"trueup_jobs_ended_last_hour{kind="plan",status="ready"} 1"#).await;
    has(r#"trueup_drift{workspace="w",status="clean"} 1"#).await;
    has(r#"trueup_http_requests_total{method="POST",route="/plans",status="202"} 1"#).await;

    let (request, plan) = (queued.headers["x-request-id"].to_str().unwrap(), queued["id"].as_str().unwrap());
    assert!(service.process.log().lines().any(|line| line.contains(request) && line.contains(plan)));
    let lines: Vec<Value> = worker.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ended = lines.iter().find(|line| line["message"] == "the plan has ended").unwrap();
    assert_eq!(ended["span"], json!({"name": "job", "kind": "plan", "id": plan}));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn with_a_certificate_the_api_speaks_tls_alone() {
    let cluster = Cluster::connect();
    let flags = |key: &str| {
        [("cert", "server.crt"), ("key", key)]
            .map(|(flag, file)| format!("--tls-{flag}={}", cluster.folder.join(file).display()))
    };
    let service = Service::start_with(&flags("server.key").each_ref().map(String::as_str)).await;
    let _silent = std::net::TcpStream::connect(service.url.trim_start_matches("https://")).unwrap();
    let authority = Certificate::from_pem(cluster.file("ca.crt").as_bytes()).unwrap();
    let trusting = reqwest::Client::builder().no_proxy().tls_certs_only([authority]).build().unwrap();
    Answer::to(trusting.get(format!("{}/workspaces", service.url)).bearer_auth(TOKEN)).await.ok();
    assert!(trusting.get(service.url.replace("https", "http") + "/healthz").send().await.is_err());

    let mut mismatched = service.command("serve");
    mismatched.args(flags("client.key"));
    Run::of(mismatched, "").await.exited(1).saying(&["client.key does not go with"]);
}

/// The example's pods are created too, under the namespace's `restricted` policy. The test cluster has no node to run
/// them on.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Kubernetes)"]
async fn the_api_server_accepts_the_deployment_example() {
    let cluster = Cluster::connect();
    let (file, namespace) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/kubernetes.yaml"), unique("test-"));
    for document in std::fs::read_to_string(file).unwrap().split("\n---\n") {
        let mut object: Value = serde_saphyr::from_str(document).unwrap();
        let (version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap().to_lowercase());
        let root = if version == "v1" { "/api/v1".to_owned() } else { format!("/apis/{version}") };
        let (field, collection) = match kind.as_str() {
            "namespace" => ("name", format!("{root}/namespaces")),
            _ => ("namespace", format!("{root}/namespaces/{namespace}/{kind}s")),
        };
        object["metadata"][field] = json!(namespace);
        cluster.create(&format!("{collection}?fieldValidation=Strict"), object).await;
    }
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    eventually("five pods", async || (cluster.get(&pods).await?["items"].as_array()?.len() == 5).then_some(())).await;
    cluster.must(Method::DELETE, &format!("/api/v1/namespaces/{namespace}"), None).await;
}
