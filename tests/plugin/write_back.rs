//! The user's own files are safe from those that a job writes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Site, hcl};
use crate::support::project::Project;

async fn open() -> (Site, Project) {
    let site = Site::open().await;
    let project = Project::on(&site.service);
    project.ok("workspace set --allow-commands true").await;
    (site, project)
}

/// It runs `command` once, and lists the upload.
fn running(command: &str) -> String {
    hcl(&format!(
        r#"resource "terraform_data" "a" {{; provisioner "local-exec" {{ command = "{command}" }} ;}}
        output "seen" {{ value = fileset(".", "*.txt") }}"#
    ))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_file_that_the_job_never_saw_is_neither_replaced_nor_deleted() {
    let (_site, project) = open().await;
    let read = |name| fs::read_to_string(project.folder.join(name)).unwrap();
    project.write("main.tf", running("echo job | tee -a ignored edited plain && rm doomed && ln -s plain link"));
    project.write(".terraformignore", "ignored\n");
    ["ignored", "edited", "plain", "doomed"].iter().for_each(|name| _ = project.write(name, "mine\n"));
    let plan = project.json("plan").await;
    project.write("edited", "newer").write("doomed", "newer");
    let run = project.run(&format!("apply --plan {}", plan["id"].as_str().unwrap())).await.exited(0);
    run.saying(&["Wrote 1 file: plain.", "Did not write 2 files", "Did not delete 1 file", "\"link\" is not kept"]);
    assert_eq!(["ignored", "edited", "doomed", "plain"].map(read), ["mine\n", "newer", "newer", "mine\njob\n"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_deleted_file_stays_deleted_and_a_new_clone_gets_only_what_jobs_made() {
    let (site, project) = open().await;
    let document = running("echo job | tee -a source.txt old.txt new.txt");
    project.write("main.tf", &document).write("source.txt", "mine").ok("apply --auto-approve").await;
    let in_new_clone =
        async || site.service.workspace("shop").plan(&document).await["outputs"]["seen"]["value"].clone();
    assert_eq!(in_new_clone().await, json!(["new.txt", "old.txt"]));

    fs::remove_file(project.folder.join("old.txt")).unwrap();
    project.ok("apply --auto-approve").await;
    assert_eq!(project.json("output seen").await, json!(["new.txt", "source.txt"]));
    assert!(!project.folder.join("old.txt").exists());
    assert_eq!(in_new_clone().await, json!(["new.txt"]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_file_beside_the_upload_fails_the_apply_until_its_folder_is_included() {
    let (_site, project) = open().await;
    let inventory = r#"resource "local_file" "a" {; filename = "../ansible/hosts"; content = "web" ;}"#;
    project.write("main.tf", hcl(inventory)).write("../ansible/site.yml", "");
    project.run("apply --auto-approve").await.exited(1).saying(&["It is ../ansible/hosts.", "--include"]);
    project.ok("apply --auto-approve --include ../ansible").await;
    assert_eq!(fs::read_to_string(project.folder.join("../ansible/hosts")).unwrap(), "web");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_file_for_the_home_folder_or_with_an_odd_name_fails_the_apply() {
    let (_site, project) = open().await;
    let files = r#"resource "local_file" "a" {; filename = pathexpand("~/.kube/x"); content = "a" ;}
        resource "local_file" "b" {; filename = "out\\hosts"; content = "b" ;}"#;
    project.write("main.tf", hcl(files)).write("../common/note.txt", "");
    // With a folder beside it, the root module is no longer the top of the upload.
    for command in ["apply --auto-approve", "apply --auto-approve --include ../common"] {
        project.run(command).await.exited(1).saying(&["It is ~/.kube/x.", "home folder", "hosts", "backslash"]);
        assert!(!project.folder.join("~").exists());
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_built_file_keeps_its_time_for_later_jobs() {
    let (_site, project) = open().await;
    let built = running("touch -d @1000000000.5 built.txt");
    project.write("main.tf", &built).ok("apply --auto-approve").await;
    let reader = r#"data "external" "time" { program = ["stat", "--printf={\"it\":\"%.1Y\"}", "built.txt"] }
        output "time" { value = data.external.time.result.it }"#;
    assert_eq!(project.write("time.tf", reader).json("plan").await["outputs"]["time"]["value"], "1000000000.5");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_job_sees_the_modes_of_the_folder_and_hears_why_it_cannot_write_elsewhere() {
    let (_site, project) = open().await;
    for (name, mode) in [("shared", 0o664), ("private", 0o600)] {
        fs::set_permissions(project.write(name, "").folder.join(name), Permissions::from_mode(mode)).unwrap();
    }
    let elsewhere = project.folder.join("elsewhere");
    project.write("main.tf", running(&format!("stat -c '%n %a' shared private && touch {}", elsewhere.display())));
    project.run("apply --auto-approve").await.exited(1).saying(&[
        "shared 664",
        "private 600",
        "only among the uploaded",
    ]);
}
