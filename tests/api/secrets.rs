//! A planted secret goes everywhere that a value can, and must come out nowhere.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::project::Run;
use crate::support::service::{Client, Job, Service, each};

const SECRET: &str = "correct-horse-battery";
const VARIABLES: &str = "variable \"given\" { sensitive = true }\nvariable \"stored\" {}\n";
const WORKING: &str = r#"
    locals {
      derived = [
        upper(var.given), base64encode(var.stored), jsonencode({ key = var.given }), yamlencode([var.stored]),
        format("%s!", var.given), join("", [for word in [var.stored] : word]), "x${var.given}", try(var.stored, ""),
        keys({ (var.given) = 1 })[0], regex(".*", var.stored), one(toset([var.given])), merge({ a = var.stored }).a,
      ]
    }
    resource "terraform_data" "a" { input = { user = "private-but-not-sensitive", derived = local.derived } }
    resource "kubernetes_config_map" "a" {
      metadata {
        name      = "a"
        namespace = "NAMESPACE"
      }
      data = { password = var.stored }
    }
    output "password" {
      value     = terraform_data.a.output.derived[7]
      sensitive = true
    }
"#;

/// Documents that fail their plan or their apply, with an error that could quote the secret.
const FAILING: [&str; 11] = [
    r#"output "unmarked" { value = var.stored }"#,
    r#"locals { a = tonumber(var.given) }"#,
    r#"locals { a = jsondecode(var.stored) }"#,
    r#"locals { a = file(var.given) }"#,
    r#"locals { a = { b = 1 }[var.stored] }"#,
    r#"locals { a = { for word in [var.given, var.given] : word => 1 } }"#,
    r#"resource "terraform_data" "b" { for_each = toset([var.given]) }"#,
    r#"resource "terraform_data" "b" { input = tonumber("${var.stored}${uuid()}") }"#,
    r#"locals { password = "correct-horse-battery" oops }"#,
    r#"locals { password = "correct-horse-battery }"#,
    // The API server refuses the label, and quotes it.
    r#"resource "kubernetes_config_map" "b" {
      metadata {
        name      = "b"
        namespace = "NAMESPACE"
        labels    = { password = "${var.stored}!" }
      }
    }"#,
];

/// Every answer about the jobs and the workspace so far.
async fn read_everything(client: &Client) -> Vec<String> {
    let own = ["state", "outputs", "connections", "variables"].map(|part| format!("/workspaces/visible/{part}"));
    let mut paths = [&own[..], &["/drift", "/audit?limit=1000", "/tokens", "/metrics"].map(str::to_owned)].concat();
    for (list, key, endings) in [
        ("/plans", "id", &["", "?format=text", "?format=markdown", "?format=terraform-json"][..]),
        ("/applies", "id", &["", "/events"]),
        ("/workspaces/visible/snapshots", "serial", &["", "/diff"]),
    ] {
        for id in each(&client.get(list).await["items"], &[key]) {
            paths.extend(endings.iter().map(|ending| format!("{list}/{id}{ending}")));
        }
    }
    let mut answers = Vec::new();
    for path in paths {
        let answer = client.get(&path).await;
        assert!(answer.status == 200 || answer["code"] == "plan_not_ready", "{path}: {}", answer.text);
        answers.push(answer.text);
    }
    answers
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_secret_is_in_no_answer_event_log_or_dump_but_an_explicit_export() {
    let (mut service, cluster) = (Service::start().await, Cluster::connect());
    service.restart_with(service.command("serve").env("TRUEUP_LOG", "debug")).await;
    let (applier, namespace) = (service.issue("applier", None).await, cluster.namespace().await);
    let (settings, workspace) = (service.workspace("visible"), applier.workspace("visible"));
    settings.connect("kubernetes", cluster.connection(&cluster.token)).await;
    settings.put("/variables/stored", json!({"text": SECRET, "sensitive": true})).await.ok();
    let order = |more: &str, given: &str| -> Value {
        let document = [VARIABLES, WORKING, more].concat().replace("NAMESPACE", &namespace);
        json!({"files": {"main.tf": document}, "variables": {"given": given}})
    };
    workspace.apply(order("", &format!("{SECRET}-before"))).await;
    workspace.apply(order("", SECRET)).await;
    let mut failures: Vec<Job> = Vec::new();
    for more in FAILING {
        let plan = workspace.try_plan(order(more, SECRET)).await;
        let job = if plan["status"] == "ready" { workspace.carry_out(&plan).await } else { plan };
        failures.push(job.with_status("failed"));
    }
    assert!(failures.last().unwrap().to_string().contains("Invalid value: \\\"(sensitive)"), "{}", failures[10]);
    let edit = json!({"data": {"password": format!("{SECRET}-edited")}});
    cluster.patch(&super::config_map_path("a", &namespace), edit).await;
    workspace.drift().await.with_status("drifted");

    let mut seen = read_everything(&service).await;
    seen.push(service.post("/plans", json!({"destroy": SECRET})).await.refused(400, "invalid_body"));
    let mut dump = Command::new("pg_dump");
    dump.arg(&service.database.url);
    let dump = Run::of(dump, "").await.exited(0).stdout;
    assert!(dump.contains("visible"));
    for hidden in ["private-but-not-sensitive", "terraform_data", "main.tf"] {
        assert!(!dump.contains(hidden) && !dump.contains(&hex::encode(hidden)), "{hidden}");
    }
    seen.extend([dump, service.process.log()]);
    for secret in [SECRET, &cluster.token, &service.token, &applier.token] {
        for form in [secret.to_owned(), secret.to_uppercase(), hex::encode(secret), STANDARD.encode(secret)] {
            assert_eq!(seen.iter().flat_map(|text| text.lines()).find(|line| line.contains(&form)), None);
        }
    }

    assert_eq!(settings.get("/outputs?reveal=true").await["outputs"]["password"]["value"], SECRET);
    assert_eq!(settings.get("/state?format=tfstate").await["outputs"]["password"]["value"], SECRET);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_payload_copied_to_another_row_is_refused() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.apply(r#"resource "terraform_data" "a" { count = 2 }"#).await;
    let copy = "UPDATE state_entries SET payload = (SELECT payload FROM state_entries LIMIT 1)";
    sqlx::query(copy).execute(&mut service.database.connect().await).await.unwrap();
    workspace.get("/state").await.refused(500, "damaged_data");
    assert_eq!(each(&workspace.try_plan(json!({})).await["diagnostics"], &["summary"]), ["Stored data is unusable"]);
}
