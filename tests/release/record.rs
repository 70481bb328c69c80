//! Has a released binary store one of everything, and dumps its database. With `pg_dump` on the path:
//!
//! ```sh
//! TRUEUP_RELEASE=path/to/trueup scripts/test release::record -- --ignored
//! ```

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::surroundings::Surroundings;
use super::{FORGE_TOKEN, next_shop, roles, shop, stopped_service};
use crate::support::eventually;
use crate::support::receiver::SECRET;
use crate::support::service::{Client, Service, Workspace};

const POLICY: &str = r#"package main

warn contains sprintf("%s is new", [change.address]) if {
    some change in input.resource_changes
    change.change.actions == ["create"]
}
"#;

#[tokio::test]
#[ignore = "writes the dump of the release that TRUEUP_RELEASE names"]
async fn a_release_stores_one_of_everything() {
    let program = std::env::var("TRUEUP_RELEASE").expect("TRUEUP_RELEASE names the released binary");
    let around = Surroundings::failing_at(r#"CREATE ROLE "release_second""#).await;
    let (mut service, current) = stopped_service().await;
    let mut released = Command::new(&program);
    released.args(current.get_args()).env_clear();
    released.envs(current.get_envs().filter_map(|(name, value)| Some((name, value?))));
    service.restart_with(&mut released).await;

    let token = store_a_waiting_plan(&service, &around).await;
    store_findings(&service, &around).await;
    store_failures(&service, &around).await;
    store_a_binding_and_a_trust(&service, &around).await;

    let interrupted = connected(&service, &around, "interrupted").await;
    interrupted.start_apply(&interrupted.plan(roles(&["first", "second", "third"], 1)).await).await;
    eventually("the second role", async || around.postgres.role("release_second").await).await;
    service.process.kill();

    let version = output(Command::new(&program).arg("--version"));
    let version = version.split_whitespace().last().expect("a version");
    let dump = format!("-- Written by trueup {version}.\n-- An applier's token: {token}\n{}", dump(&service));
    std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/release/{version}.sql")), dump).unwrap();
    around.clear().await;
}

/// No schedule checks it, so that nothing happens unless a test asks.
async fn connected(service: &Service, around: &Surroundings, name: &str) -> Workspace {
    let workspace = service.workspace(name);
    workspace.put("", json!({"drift_interval": "never"})).await.ok();
    workspace.connect("postgresql", around.settings()).await;
    workspace
}

/// Gives a token that may approve the plan.
async fn store_a_waiting_plan(service: &Service, around: &Surroundings) -> String {
    let issue = async |name: &str, role: &str| {
        let request = json!({"name": name, "role": role, "workspaces": ["shop"], "expires_in": "never"});
        service.post("/tokens", request).await["token"].as_str().expect("a token").to_owned()
    };
    let (planner, applier) = (issue("planner", "planner").await, issue("reviewer", "applier").await);

    let workspace = connected(service, around, "shop").await;
    workspace.put("/connections/postgresql?read_only=true", json!({"settings": around.settings()})).await.ok();
    workspace.put("/variables/password", json!({"value": "password-of-the-owner", "sensitive": true})).await.ok();
    workspace.put("/variables/sizes", json!({"text": "{ readers = 3 }"})).await.ok();
    workspace.apply(shop(3, "")).await;
    workspace.apply(json!({"files": {"main.tf": shop(5, "")}, "commit": "b".repeat(40)})).await;

    workspace.put("/policies/news", json!({"source": POLICY})).await.ok();
    workspace.put("", json!({"required_approvals": 1, "webhook_secret": SECRET})).await.ok();
    let endpoint = json!({"url": format!("{}/hook", around.url()), "secret": SECRET, "events": ["plan.waiting"]});
    workspace.put("/notifications/hook", endpoint).await.ok();
    Client::new(service.url.clone(), &planner).workspace("shop").plan(next_shop()).await;
    eventually("the message to be refused", async || {
        workspace.get("/notifications").await["items"][0]["last_error"].as_str().map(drop)
    })
    .await;
    applier
}

async fn store_findings(service: &Service, around: &Surroundings) {
    let workspace = connected(service, around, "drifted").await;
    workspace.apply(roles(&["changed", "dropped"], 1)).await;
    around
        .run("ALTER ROLE release_changed CONNECTION LIMIT 9; DROP ROLE release_dropped; CREATE ROLE release_stray")
        .await;
    let report = workspace.drift().await.with_status("drifted");
    let finding = report["resources"][0]["id"].as_str().expect("a finding");
    assert_eq!(workspace.put(&format!("/drift/acknowledgements/{finding}"), Value::Null).await.status, 204);
}

/// An apply with a failed step, an apply that fails as a whole, and a failed plan.
async fn store_failures(service: &Service, around: &Surroundings) {
    let workspace = connected(service, around, "failed").await;
    let orphan =
        "resource \"postgresql_schema\" \"orphan\" {\nname = \"release_orphan\"\nowner = \"release_nobody\"\n}\n";
    workspace.failure(roles(&["overtaken"], 1) + orphan).await;
    let plan = workspace.plan(roles(&["overtaken"], 2)).await;
    around.run("ALTER ROLE release_overtaken CONNECTION LIMIT 3").await;
    workspace.carry_out(&plan).await.with_status("failed");
    workspace.try_plan("output \"wrong\" { value = var.undeclared }").await.with_status("failed");
}

async fn store_a_binding_and_a_trust(service: &Service, around: &Surroundings) {
    let workspace = service.workspace("bound");
    workspace.put("", json!({"drift_interval": "never"})).await.ok();
    let binding = json!({
        "forge": "gitea", "server": around.url(), "repository": "ops/infra", "branch": "main", "folder": "envs/prod",
        "token": FORGE_TOKEN,
    });
    workspace.put("/repository", binding).await.ok();
    let trust = json!({
        "issuer": "https://issuer.invalid", "audience": "trueup", "claims": {"repository_id": "42"},
        "role": "planner", "workspaces": ["shop"],
    });
    service.put("/trusts/pipeline", trust).await.ok();
}

/// Plain statements, without the commands that only `psql` knows and the setting that Postgres 15 lacks.
fn dump(service: &Service) -> String {
    let options = ["--inserts", "--no-owner", "--no-privileges", "--no-comments"];
    let dump = output(Command::new("pg_dump").args(options).arg(&service.database.url));
    let is_noise =
        |line: &str| line.is_empty() || ["--", "\\", "SET transaction_timeout"].iter().any(|it| line.starts_with(it));
    dump.lines().filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]).collect()
}

fn output(command: &mut Command) -> String {
    let output = command.output().expect("the program starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("text")
}
