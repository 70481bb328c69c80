//! One environment's documents, settings and state never reach another's workspace.

use serde_json::{Value, json};

use super::{data, output};
use crate::support::project::{Project, Run};
use crate::support::service::{Service, each};

/// One object, which holds the value of `terraform.workspace`.
fn document() -> String {
    data("a", "terraform.workspace")
}

/// What Terraform has left of [`document`] in `workspace`.
fn tfstate(workspace: &str, lineage: &str, serial: u32) -> String {
    let value = json!({"value": workspace, "type": "string"});
    let attributes = json!({"id": "1", "input": value, "output": value, "triggers_replace": null});
    let resource = json!({
        "mode": "managed", "type": "terraform_data", "name": "a",
        "provider": "provider[\"terraform.io/builtin/terraform\"]",
        "instances": [{"schema_version": 0, "attributes": attributes}],
    });
    json!({"version": 4, "serial": serial, "lineage": lineage, "outputs": {}, "resources": [resource]}).to_string()
}

async fn selecting(project: &Project, name: &str, line: &str) -> Run {
    let mut command = project.command(line);
    command.env("TF_WORKSPACE", name);
    Run::of(command, "").await
}

async fn input(service: &Service, workspace: &str) -> Value {
    service.workspace(workspace).state().await["resources"][0]["attributes"]["input"].clone()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_import_is_replaced_only_by_its_successor_or_by_force() {
    let service = Service::start().await;
    let (dev, prod) = (Project::on(&service), Project::on(&service));
    dev.run_with_input("state push -", &tfstate("dev", "of-dev", 5)).await.exited(0);
    prod.write("file", tfstate("prod", "of-prod", 9));
    prod.run("state push file").await.exited(1).saying(&[dev.folder.to_str().unwrap()]);
    for line in ["state push file --workspace shop", "state push file --workspace shop --dry-run"] {
        prod.run(line).await.exited(1).saying(&["of-dev", "of-prod", "force"]);
    }
    dev.run_with_input("state push -", &tfstate("older", "of-dev", 4)).await.exited(1).saying(&["older serial 4"]);
    assert_eq!(input(&service, "shop").await, "dev");

    for serial in [5, 6] {
        dev.run_with_input("state push -", &tfstate("newer", "of-dev", serial)).await.exited(0);
    }
    assert_eq!(input(&service, "shop").await, "newer");
    prod.ok("state push file --workspace shop --force").await;
    assert_eq!(input(&service, "shop").await, "prod");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_folders_settings_keep_another_folder_of_its_name_away() {
    let service = Service::start().await;
    let (dev, prod) = (Project::on(&service), Project::on(&service));
    dev.ok("variable set size 1").await;
    prod.write("file", tfstate("prod", "l", 1)).write("main.tf", document());
    for line in ["variable set size 9", "state push file", "apply --auto-approve"] {
        prod.run(line).await.exited(1).saying(&[dev.folder.to_str().unwrap()]);
    }
    assert_eq!(each(&service.workspace("shop").get("/variables").await["items"], &["value"]), ["1"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn each_of_terraforms_workspaces_gets_its_own() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", document());
    for name in ["prod", "default"] {
        selecting(&project, name, "apply --auto-approve").await.exited(0);
    }
    project.write(".terraform/environment", "dev").ok("apply --auto-approve").await;
    project.ok("apply --auto-approve --workspace other").await;
    for (workspace, value) in [("shop.prod", "prod"), ("shop", "default"), ("shop.dev", "dev"), ("other", "other")] {
        assert_eq!(input(&service, workspace).await, value);
    }
    selecting(&project, "prod", "plan --detailed-exitcode").await.exited(0).saying(&["\"shop.prod\""]);
    project.ok("plan --detailed-exitcode --workspace shop.prod").await;

    let of_dev = format!("apply --plan {}", project.json("plan").await["id"].as_str().unwrap());
    for line in ["apply --auto-approve --workspace shop.dev", "destroy --auto-approve --workspace other", &of_dev] {
        selecting(&project, "prod", line).await.exited(1).saying(&["TF_WORKSPACE selects \"prod\""]);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn after_a_push_terraform_workspace_is_what_terraform_had() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", document()).run_with_input("state push -", &tfstate("default", "a", 1)).await.exited(0);
    project.ok("plan --detailed-exitcode").await;

    let file = "terraform.tfstate.d/prod/terraform.tfstate";
    project.write(file, tfstate("prod", "b", 1));
    selecting(&project, "dev", &format!("state push {file}")).await.exited(1).saying(&["is the state of \"prod\""]);
    project.run(&format!("state push {file}")).await.exited(0).saying(&["\"shop.prod\"", "TF_WORKSPACE=\"prod\""]);
    selecting(&project, "prod", "plan --detailed-exitcode").await.exited(0);

    project.write(".terraform/environment", "dev\n");
    project.run_with_input("state push - --workspace named", &tfstate("dev", "c", 1)).await.exited(0);
    project.ok("plan --detailed-exitcode --workspace named").await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_selection_does_not_abandon_the_workspace_that_its_folder_had_before() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", document()).ok("apply --auto-approve").await;
    project.ok("workspace set --terraform-workspace shop").await;
    project.write(".terraform/environment", "prod");
    project.run("apply --auto-approve").await.exited(1).saying(&["may be in \"shop\"", "--workspace shop.prod"]);
    project.ok("plan --workspace shop.prod").await;
    project.ok("apply --auto-approve").await;
    assert_eq!([input(&service, "shop").await, input(&service, "shop.prod").await], ["shop", "prod"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plan_from_another_folder_warns() {
    let service = Service::start().await;
    let [first, second] = [(); 2].map(|()| Project::on(&service).with_variable("TRUEUP_WORKSPACE", "network"));
    first.write("main.tf", data("a", "1")).ok("apply --auto-approve").await;
    assert_eq!(first.json("plan").await["diagnostics"], json!([]));
    let run = second.write("main.tf", data("b", "2")).run("plan").await.exited(0);
    run.saying(&["last applied from elsewhere", first.folder.to_str().unwrap(), "TRUEUP_WORKSPACE"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn absolute_paths_hold_the_folders_names() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let facts = r#"[basename(path.cwd), basename(abspath(path.root)), basename(dirname(path.cwd)),
        file("${path.cwd}/note"), fileset(path.cwd, "**")]"#;
    project.write("envs/prod/main.tf", output("it", facts)).write("envs/prod/note", "text");
    let expected = json!(["prod", "prod", "envs", "text", ["main.tf", "note"]]);
    assert_eq!(project.json("plan envs/prod").await["outputs"]["it"]["value"], expected);
    project.commit(".").await;
    assert_eq!(project.json("plan envs/prod").await["outputs"]["it"]["value"], expected);

    project.write("envs/prod/main.tf", output("it", "path.cwd")).write("main.tf", output("it", "path.cwd"));
    assert_eq!(project.json("plan envs/prod").await["outputs"]["it"]["value"], "/upload/envs/prod");
    assert_eq!(project.json("plan").await["outputs"]["it"]["value"], "/upload/shop");
    project.write("envs/prod/main.tf", output("it", r#"fileexists(abspath("../note"))"#));
    project.run("plan envs/prod").await.exited(1).saying(&["fileexists"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn objects_that_were_made_from_nameless_paths_stay_until_an_admin_says_otherwise() {
    let service = Service::start().await;
    let (project, document) = (Project::on(&service), data("a", "basename(path.cwd)"));
    service.workspace("shop").apply(&document).await;
    project.write("main.tf", document).ok("workspace set --named-root false").await;
    project.ok("plan --detailed-exitcode").await;
    project.ok("workspace set --named-root true").await;
    project.run("plan").await.exited(0).saying(&["\"upload\" -> \"shop\""]);
}
