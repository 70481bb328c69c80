use serde_json::json;

use super::data;
use crate::support::service::{Service, each};

const WITH_VARIABLES: &str = r#"
    variable "size" { type = number }
    variable "name" { default = "default" }
    resource "terraform_data" "a" { input = "${var.name}-${var.size}" }
    output "planned" { value = terraform_data.a.input }
"#;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plan_shows_changes_steps_and_outputs_and_changes_nothing() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.apply(data("a", "x") + &data("gone", "x") + &data("same", "x")).await;
    let before = workspace.state().await;
    let reader = data("b", "${terraform_data.a.output}") + "output \"b\" { value = terraform_data.b.id }";
    let plan = workspace.plan(data("a", "y") + &data("same", "x") + &reader).await;

    assert_eq!(plan.changes(), ["update terraform_data.a", "create terraform_data.b", "delete terraform_data.gone"]);
    assert_eq!(*plan.diff("terraform_data.a"), json!([{"path": "input", "before": "x", "after": "y"}]));
    let create = plan["steps"].as_array().unwrap().iter().find(|step| step["operation"] == "create").unwrap();
    assert_eq!(each(&create["after"], &["reason"]), ["terraform_data.b uses terraform_data.a"]);
    assert_eq!(plan["outputs"], json!({"b": {"value": null, "sensitive": false, "unknown": true}}));
    assert_eq!(workspace.state().await, before);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_wrong_document_is_a_failed_plan_that_names_the_place() {
    let service = Service::start().await;
    let document = "\nresource \"terraform_data\" \"a\" {\n  inptu = 1\n}\n";
    let plan = service.workspace("w").try_plan(json!({"files": {"a.tf": document}})).await;
    assert_eq!(each(&json!([plan.error()]), &["code", "file", "line", "column"]), ["unknown_attribute a.tf 3 3"]);
    assert!(plan.error()["detail"].as_str().unwrap().contains("\"input\""));
    service.get(&format!("/plans/{}?format=text", plan.id())).await.refused(409, "plan_not_ready");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plan_has_three_other_renderings() {
    let service = Service::start().await;
    let plan = service.workspace("w").plan(data("a", "x")).await;
    let read = async |query: &str| service.get(&format!("/plans/{}?format={query}", plan.id())).await;
    for (format, media_type) in [("text", "text/plain"), ("markdown", "text/markdown")] {
        let answer = read(format).await;
        assert_eq!(answer.headers["content-type"], format!("{media_type}; charset=utf-8"));
        assert!(answer.text.contains("terraform_data.a") && !answer.text.contains('\x1b'), "{}", answer.text);
    }
    assert!(read("text&color=true").await.text.contains('\x1b'));
    assert_eq!(read("terraform-json").await.ok()["resource_changes"][0]["change"]["actions"], json!(["create"]));
    assert!(read("markdwon").await.refused(400, "invalid_query").ends_with("Did you mean `markdown`?"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn variables_have_terraforms_precedence_and_exact_numbers() {
    let service = Service::start().await;
    let files = json!({"main.tf": WITH_VARIABLES, "terraform.tfvars": "name = \"file\""});
    let planned = async |mut body: serde_json::Value| {
        body["files"] = files.clone();
        service.workspace("w").plan(body).await["outputs"]["planned"]["value"].clone()
    };
    assert_eq!(planned(json!({"environment_variables": {"name": "env", "size": "1"}})).await, "file-1");
    assert_eq!(planned(json!({"text_variables": {"name": "flag", "size": "2"}})).await, "flag-2");
    let huge = serde_json::from_str(r#"{"variables": {"size": 123456789012345678901234567890}}"#).unwrap();
    assert_eq!(planned(huge).await, "file-123456789012345678901234567890");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn without_files_the_last_applied_documents_are_planned_until_a_destroy() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    service.post("/plans", json!({"workspace": "w"})).await.refused(404, "workspace_not_found");
    workspace.apply(json!({"files": {"main.tf": WITH_VARIABLES}, "variables": {"name": "kept", "size": 1}})).await;
    workspace.plan(data("never_applied", "x")).await;

    assert_eq!(workspace.plan(json!({})).await["has_changes"], false);
    assert_eq!(workspace.plan(json!({"variables": {"size": 2}})).await["outputs"]["planned"]["value"], "kept-2");
    assert_eq!(workspace.destroy().await.changes(), ["delete terraform_data.a"]);
    service.post("/plans", json!({"workspace": "w"})).await.refused(409, "no_documents");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn options_narrow_or_force_a_plan() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.apply(data("a", "x") + &data("b", "x")).await;
    let edited = json!({"main.tf": data("a", "y") + &data("b", "y")});
    for (body, expected) in [
        (json!({"files": edited, "targets": ["terraform_data.a"]}), &["update terraform_data.a"][..]),
        (json!({"files": edited, "excludes": ["terraform_data.a"]}), &["update terraform_data.b"]),
        (json!({"files": edited, "refresh_only": true}), &[]),
        (json!({"replace": ["terraform_data.b"]}), &["replace terraform_data.b"]),
    ] {
        assert_eq!(workspace.plan(body).await.changes(), expected);
    }
    workspace.apply(json!({"destroy": true, "targets": ["terraform_data.a"]})).await;
    assert_eq!(workspace.plan(json!({})).await.changes(), ["create terraform_data.a"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_wait_ends_with_its_time_or_with_the_job_in_another_process() {
    let service = Service::start_with(&["--workers=0"]).await;
    let answer = service.post("/plans?wait=1", json!({"workspace": "w", "files": {"main.tf": data("a", "x")}})).await;
    let location = answer.headers["location"].to_str().unwrap().to_owned();
    assert_eq!(location, format!("/plans/{}", answer.accepted().with_status("queued").id()));
    let waiting = format!("{location}?wait=300");
    let (plan, _worker) = tokio::join!(service.get(&waiting), service.add_worker());
    assert_eq!(plan.ok()["status"], "ready");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn more_jobs_than_workers_all_get_their_turn() {
    let service = Service::start_with(&["--workers=1"]).await;
    let workspaces: Vec<_> = (0..8).map(|number| service.workspace(&format!("w{number}"))).collect();
    futures::future::join_all(workspaces.iter().map(|workspace| workspace.apply(data("a", &workspace.name)))).await;
    for workspace in workspaces {
        assert_eq!(workspace.state().await["resources"][0]["attributes"]["input"], *workspace.name);
    }
}
