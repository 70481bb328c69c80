//! The logs that jobs keep, through the API and `TF_LOG`.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{Site, hcl};
use crate::support::eventually;
use crate::support::process::Process;
use crate::support::project::Project;

const PET: &str = r#"resource "random_pet" "it" {}"#;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn tf_log_shows_the_log_or_appends_it_to_a_file() {
    let site = Site::open().await;
    let project = Project::on(&site.service).with_variable("TF_LOG", "1");
    project.write("main.tf", PET).run("plan").await.exited(0).saying(&["PlanResourceChange"]);

    let file = project.folder.with_file_name("provider.log");
    std::fs::write(&file, "earlier\n").unwrap();
    let project = project.with_variable("TF_LOG_PATH", file.to_str().unwrap());
    assert!(!project.run("apply --auto-approve").await.exited(0).said().contains("ResourceChange"));
    let log = std::fs::read_to_string(&file).unwrap();
    assert!(log.starts_with("earlier\n") && log.contains("PlanResourceChange") && log.contains("ApplyResourceChange"));

    let plan = project.with_variable("TF_LOG_PROVIDER", "OFF").json("plan").await;
    assert_eq!(site.service.get(&format!("/plans/{}/log", plan["id"].as_str().unwrap())).await.text, "");
    assert_eq!(site.service.database.count("job_logs").await, 3);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_failed_plan_keeps_its_log_without_the_secrets() {
    const SECRET: &str = "correct-horse-battery";
    let site = Site::open().await;
    site.workspace.put("/environment/API_TOKEN", json!({"value": SECRET})).await.ok();
    let document = hcl(r#"data "external" "it" { program = ["sh", "-c", "echo refused $API_TOKEN >&2 && exit 1"] }"#);
    let plan = site.workspace.try_plan(json!({"files": {"main.tf": document}, "log_level": "trace"})).await;
    let log = site.service.get(&format!("/plans/{}/log", plan.id())).await.text;
    assert!(log.contains("refused (sensitive)") && !log.contains(SECRET), "{log}");
    assert!(!plan.with_status("failed").to_string().contains(SECRET));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_commands_output_is_kept_as_it_runs_and_a_second_interrupt_stops_it() {
    let site = Site::open().await;
    let project = Project::on(&site.service);
    let document = r#"resource "terraform_data" "it" {
        provisioner "local-exec" { command = "echo $((6 * 7)) built && sleep 3600" } ;}"#;
    project.write("main.tf", hcl(document)).run("plan").await.exited(1).saying(&["--allow-commands true"]);
    project.ok("workspace set --allow-commands true").await;
    let planned = &project.json("plan").await["changes"][0]["commands"][0];
    assert_eq!(planned["arguments"]["command"]["value"], "echo $((6 * 7)) built && sleep 3600");

    let mut command = Process::spawn(&mut project.command("apply --auto-approve"));
    eventually("the command's output", async || {
        let id = site.service.get("/applies").await["items"][0]["id"].as_str()?.to_owned();
        site.service.get(&format!("/applies/{id}/log")).await.text.contains("42 built").then_some(())
    })
    .await;
    command.signal(Signal::SIGINT);
    command.logged("Cancelling:").await;
    command.signal(Signal::SIGINT);
    assert_eq!(command.ended().await.code(), Some(130));
    assert!(command.log().contains("42 built") && command.log().contains("was cancelled"), "{}", command.log());
}
