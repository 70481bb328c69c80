//! The logs that jobs keep, through the API and `TF_LOG`.

use serde_json::json;

use super::{Site, hcl};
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
