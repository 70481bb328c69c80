use serde_json::json;

use crate::support::service::{Service, each};

const DOCUMENT: &str = r#"
    variable "zones" { type = list(string) }
    output "zones" { value = join(",", var.zones) }
"#;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_stored_variable_wins_over_files_and_loses_to_the_plans_own() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    let files = json!({"main.tf": DOCUMENT, "terraform.tfvars": r#"zones = ["file"]"#});
    let zones = async |order| workspace.plan(order).await["outputs"]["zones"]["value"].clone();
    workspace.put("/variables/zones", json!({"text": r#"["a", "b"]"#})).await.ok();
    workspace.put("/variables/undeclared", json!({"text": "x"})).await.ok();
    assert_eq!(zones(json!({"files": files})).await, "a,b");
    assert_eq!(zones(json!({"files": files, "variables": {"zones": ["own"]}})).await, "own");

    let plan = workspace.plan(json!({"files": files})).await;
    workspace.put("/variables/zones", json!({"value": ["later"]})).await.ok();
    assert_eq!(workspace.carry_out(&plan).await["outputs"]["zones"]["value"], "a,b");
    assert_eq!(zones(json!({})).await, "later");
    assert_eq!(service.delete("/workspaces/w/variables/zones").await.status, 204);
    assert_eq!(zones(json!({})).await, "file");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_sensitive_variable_stays_so_and_is_not_quoted_when_it_is_wrong() {
    let service = Service::start().await;
    let workspace = service.workspace("w");
    workspace.put("/variables/zones", json!({"text": "[]", "sensitive": true})).await.ok();
    workspace.put("/variables/zones", json!({"text": "hunter2"})).await.ok();
    assert_eq!(each(&workspace.get("/variables").await["items"], &["name", "value", "sensitive"]), ["zones null true"]);
    let plan = workspace.try_plan(DOCUMENT).await;
    assert!(plan.error()["detail"].as_str().unwrap().contains("var.zones") && !plan.to_string().contains("hunter2"));
    workspace.put("/variables/a%00b", json!({"value": 1})).await.refused(400, "invalid_variable");
    workspace.put("/variables/a", json!({"value": 1, "text": "1"})).await.refused(400, "invalid_variable");
}
