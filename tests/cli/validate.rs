//! `validate` says what the first plan would, and refuses nothing that Terraform accepts.

use serde_json::json;

use super::output;
use crate::support::project::Project;
use crate::support::service::{Service, each};

async fn problems(project: &Project) -> Vec<String> {
    each(&project.run("validate --json").await.json()["diagnostics"], &["severity", "code", "line"])
}

#[tokio::test]
async fn what_the_first_plan_would_refuse_is_listed_beside_the_mistakes() {
    let project = Project::without_server();
    project.write("../charts/app/Chart.yaml", "name: app").write(
        "main.tf",
        r#"resource "terraform_data" "sure" {
             provisioner "remote-exec" {}
           }
           resource "terraform_data" "perhaps" {
             count = 0
             provisioner "file" {}
           }
           output "wrong" { value = 1 + "a" }
           data "terraform_remote_state" "old" { backend = "consul" }
           resource "helm_release" "first" { name = "first" }
           resource "helm_release" "second" { chart = "${path.module}/../charts/app" }"#,
    );
    let mut expected = vec![
        "error unsupported 2",
        "warning unsupported 6",
        "error invalid 8",
        "error unsupported 9",
        "error unsupported 10",
        "error not_found 11",
    ];
    assert_eq!(problems(&project).await, expected);
    project.run("validate").await.exited(1).saying(&["trueup init", "--include"]);

    expected.pop();
    let report = project.run("validate --json --include ../charts").await.exited(1).json();
    assert_eq!(each(&report["diagnostics"], &["severity", "code", "line"]), expected);
    let counts = ["format_version", "valid", "error_count", "warning_count"].map(|field| &report[field]);
    assert_eq!(json!(counts), json!(["1.0", false, 4, 1]));
    let range = &report["diagnostics"][0]["range"];
    assert_eq!(
        (&range["filename"], &range["start"]),
        (&json!("main.tf"), &json!({"line": 2, "column": 14, "byte": 48}))
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_module_that_expects_a_provider_is_valid_but_cannot_be_planned() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write(
        "main.tf",
        r#"terraform {
             required_providers {
               kafka = { source = "Mongey/kafka", configuration_aliases = [kafka.peer] }
             }
           }
           resource "kafka_topic" "it" {
             provider           = kafka.peer
             name               = "it"
             partitions         = 1
             replication_factor = 1
           }"#,
    );
    assert_eq!(problems(&project).await, ["warning undeclared 3"]);
    project.run("plan").await.exited(1).saying(&["expects kafka.peer from a caller"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_upload_follows_computed_sources_and_empty_modules() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let call = |name: &str, source: &str| format!("module \"{name}\" {{ source = \"{source}\" }}\n");
    let variable = "variable \"kind\" {}\n".to_owned();
    project
        .write(
            "main.tf",
            variable + &call("m", "../${var.kind}") + &call("e", "../empty") + &output("it", "module.m.it"),
        )
        .write("../outer/main.tf", call("m", "../${lower(\"INNER\")}") + &output("it", "module.m.it"))
        .write("../inner/main.tf", output("it", "7"))
        .write("../empty/README.md", "Nothing yet.");
    project.run("validate").await.exited(1).saying(&["source or version uses \"kind\""]);
    for command in ["validate", "init", "get", "graph", "providers"] {
        project.ok(&format!("{command} --var kind=outer")).await;
    }
    assert_eq!(project.json("apply --auto-approve --var kind=outer").await["outputs"]["it"]["value"], 7);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_plugin_is_found_in_the_folder_or_left_to_the_server() {
    let mirror = crate::plugin::mirror();
    let service = Service::start_with(&["--plugin-dir", mirror.to_str().unwrap()]).await;
    let project = Project::on(&service);
    project.write("main.tf", "resource \"random_pet\" \"a\" {}\nresource \"random_pet\" \"b\" { lenght = 1 }\n");
    assert_eq!(problems(&project).await, ["warning incomplete 1"]);

    std::fs::create_dir(project.folder.join(".terraform")).unwrap();
    std::os::unix::fs::symlink(mirror, project.folder.join(".terraform/providers")).unwrap();
    assert_eq!(problems(&project).await, ["error unknown_attribute 2"]);
}

#[tokio::test]
async fn a_literal_that_a_native_type_would_refuse_is_a_mistake() {
    let project = Project::without_server();
    let realm = |lifespan| {
        format!("resource \"keycloak_realm\" \"a\" {{\nrealm = \"a\"\naccess_code_lifespan = {lifespan:?}\n}}")
    };
    project.write("main.tf", realm("1d")).run("validate").await.exited(1).saying(&["main.tf:3", "must be a duration"]);
    project.write("main.tf", realm("")).ok("validate").await;
}
