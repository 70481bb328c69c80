use nix::sys::signal::Signal;
use serde_json::json;

use super::{data, output};
use crate::support::eventually;
use crate::support::process::Process;
use crate::support::project::Project;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn plan_apply_and_destroy_tell_what_they_do() {
    let service = Service::start().await;
    let (project, workspace) = (Project::on(&service), service.workspace("shop"));
    project.write("main.tf", data("a", "\"one\"") + &output("a", "terraform_data.a.output"));

    let planned = project.run("plan --detailed-exitcode").await.exited(2);
    planned.saying(&["# terraform_data.a will be created", "Plan: 1 to add, 0 to change, 0 to destroy."]);
    let applied = project.run("apply -auto-approve").await.exited(0);
    applied.saying(&[
        "[1/1] terraform_data.a: created",
        "Apply complete: 1 added, 0 changed, 0 destroyed.",
        "a = \"one\"",
    ]);
    assert_eq!(workspace.addresses().await, ["terraform_data.a"]);
    assert_eq!(project.ok("plan --detailed-exitcode").await, "No changes.\n");
    assert_eq!(project.json("drift --detailed-exitcode").await["status"], "clean");

    std::fs::remove_file(project.folder.join("main.tf")).unwrap();
    project.run("plan").await.exited(1).saying(&["There is no *.tf"]);
    project.run("destroy --auto-approve").await.exited(0).saying(&["0 added, 0 changed, 1 destroyed."]);
    assert_eq!(workspace.addresses().await, [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn only_yes_applies() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", data("a", "1"));

    project
        .run_with_input("apply", "y\n")
        .await
        .exited(1)
        .saying(&["in the workspace \"shop\"?", "Nothing was changed"]);
    project.run("apply").await.exited(1).saying(&["--auto-approve"]);
    assert_eq!(project.run("apply --json").await.exited(1).json()["code"], "usage");
    assert_eq!(service.get("/applies").await["items"], json!([]));

    project.run_with_input("apply", "yes\r\n").await.exited(0);
    assert_eq!(service.workspace("shop").addresses().await, ["terraform_data.a"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_new_setting_is_a_change_and_an_empty_plan_is_applied_unasked() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", "resource \"terraform_data\" \"a\" {}").ok("apply --auto-approve").await;
    project.write("main.tf", "resource \"terraform_data\" \"a\" {\n  lifecycle {\n    prevent_destroy = true\n  }\n}");
    project.run("plan --detailed-exitcode").await.exited(2).saying(&["terraform_data.a", "1 with new settings"]);
    project.ok("apply --auto-approve").await;
    assert_eq!(project.ok("apply").await, "No changes.\n");
    project.write("main.tf", "").run("plan").await.exited(1).saying(&["prevent_destroy"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_saved_plan_is_applied_once_and_to_its_own_workspace() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let plan = project.write("main.tf", data("a", "1")).json("plan").await;
    let id = plan["id"].as_str().unwrap();
    project.write("main.tf", data("b", "1"));

    assert!(project.ok(&format!("show {id} --format markdown")).await.starts_with("**Plan: 1 to add"));
    project
        .run(&format!("apply --plan {id} --workspace other"))
        .await
        .exited(1)
        .saying(&["is for the workspace \"shop\""]);
    project.run(&format!("apply --plan {id} --target terraform_data.b")).await.exited(1).saying(&["cannot be used"]);
    assert_eq!(project.json(&format!("apply --plan {id}")).await["status"], "succeeded");
    assert_eq!(service.workspace("shop").addresses().await, ["terraform_data.a"]);
    assert_eq!(project.run(&format!("apply --plan {id} --json")).await.exited(1).json()["code"], "plan_used");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn flags_narrow_a_plan() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", data("a", "1") + &data("b", "1")).ok("apply --auto-approve").await;
    project.write("main.tf", data("a", "2") + &data("b", "2"));
    for (flags, expected) in [
        ("--target terraform_data.a", &["update terraform_data.a"][..]),
        ("--exclude terraform_data.a", &["update terraform_data.b"]),
        ("--replace terraform_data.b", &["update terraform_data.a", "replace terraform_data.b"]),
        ("--destroy --target terraform_data.b", &["delete terraform_data.b"]),
        ("--refresh-only", &[]),
        ("--last-applied", &[]),
    ] {
        assert_eq!(
            each(&project.json(&format!("plan {flags}")).await["changes"], &["action", "address"]),
            expected,
            "{flags}"
        );
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_failed_step_fails_the_command_and_shows_its_line() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let document =
        data("a", "\"text\"") + &data("b", "tonumber(terraform_data.a.output)") + &data("c", "terraform_data.b.id");
    let failed = project.write("main.tf", document).run("apply --auto-approve").await.exited(1);
    failed.saying(&[
        "terraform_data.b: create failed",
        "main.tf:5:",
        "input = tonumber(",
        "1 done, 1 failed, 1 skipped",
    ]);
}

/// A server with no worker, and a command that is waiting for its apply.
async fn waiting_apply() -> (Service, Project, Process) {
    let service = Service::start_with(&["--workers", "0"]).await;
    let (project, mut worker) = (Project::on(&service), service.add_worker().await);
    let plan = project.write("main.tf", data("a", "1")).json("plan").await;
    worker.stop().await;
    let command =
        Process::spawn(&mut project.command(&format!("apply --plan {}", plan["id"].as_str().expect("a value"))));
    eventually("the apply", async || service.get("/applies").await["items"].get(0).cloned()).await;
    (service, project, command)
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_interrupt_cancels_the_apply() {
    let (service, _project, mut command) = waiting_apply().await;
    command.signal(Signal::SIGINT);
    assert_eq!(command.ended().await.code(), Some(130));
    assert!(command.log().contains("The apply was cancelled: 0 done"), "{}", command.log());
    assert_eq!(service.get("/applies").await["items"][0]["status"], "cancelled");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_apply_is_followed_across_a_restart_of_the_server() {
    let (mut service, _project, mut command) = waiting_apply().await;
    command.logged("Applying the plan").await;
    service.process.kill();
    let _again = Process::spawn(service.command("serve").args(["--listen", service.url.trim_start_matches("http://")]));
    assert_eq!(command.ended().await.code(), Some(0), "{}", command.log());
    assert_eq!(command.log().matches("terraform_data.a: created").count(), 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn colour_is_for_terminals_and_those_who_force_it() {
    let service = Service::start().await;
    let is_coloured = async |project: &Project, line| project.run(line).await.exited(0).said().contains('\x1b');
    let project = Project::on(&service);
    project.write("main.tf", data("a", "1"));
    assert!(!is_coloured(&project, "plan").await);
    let project = project.with_variable("CLICOLOR_FORCE", "1");
    assert!(is_coloured(&project, "plan").await && !is_coloured(&project, "plan --no-color").await);
    assert!(!is_coloured(&project.with_variable("NO_COLOR", "1"), "plan").await);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_ephemeral_variable_lasts_for_one_job_and_is_given_to_the_apply_again() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let variables = r#"variable "kept" { default = 1 }
        variable "pass" {
          ephemeral = true
          validation {
            condition     = var.pass == "open"
            error_message = "It is wrong."
          }
        }
    "#;
    project.write("main.tf", data("a", "1") + variables).write("../all.tfvars", "pass = \"open\"\nkept = 2");
    let plan = project.json("plan --var pass=open").await;
    assert_eq!(plan["withheld_variables"], serde_json::json!(["pass"]));
    let apply = format!("apply --plan {}", plan["id"].as_str().unwrap());
    project.run(&apply).await.exited(1).saying(&["needs it again: var.pass"]);
    project.run(&format!("{apply} --var kept=2")).await.exited(1).saying(&["no ephemeral variable"]);
    project.run(&format!("{apply} --var-file ../all.tfvars")).await.exited(0).saying(&["own values for kept"]);
    project.run("plan --last-applied").await.exited(1).saying(&["pass"]);

    project.ok("plan -out=../p -var pass=open -var kept=3").await;
    project.ok("apply -var pass=open -var kept=3 ../p").await;

    let project = project.with_variable("TF_VAR_pass", "open");
    project.write("main.tf", data("a", "2") + variables).ok("apply --auto-approve").await;
    for table in ["plans", "applies"] {
        assert_eq!(service.database.count(&format!("{table} WHERE inputs IS NOT NULL")).await, 0);
    }
    project.ok("variable set pass open").await;
    project.ok("apply --last-applied --auto-approve").await;
    project.ok("variable rm pass").await;
    project.run("plan --last-applied").await.exited(1).saying(&["pass"]);
}
