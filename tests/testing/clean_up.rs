//! What a test has made is deleted again, or else reported.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;
use serde_json::{Value as Json, json};

use super::{assertion, hcl, messages, module, statuses};
use crate::postgresql::Postgres;
use crate::support::process::Process;
use crate::support::project::Project;
use crate::support::{eventually, unique};

/// A role is made with a provider block of the test file, which reads a variable and an earlier run.
fn with_role(postgres: &Postgres, name: &str, more: &str, run: &str) -> Project {
    let provider = postgres.provider(json!({"host": "${run.setup.host}", "sslmode": "${var.mode}"}));
    let test = format!(
        r#"variables {{ mode = "disable" }};{provider};mock_provider "unused" {{}}
        run "setup" {{;module {{ source = "./setup" }};}}
        run "role" {{;{run}}};run "later" {{ command = plan }}"#
    );
    let project = module(&format!(r#"resource "postgresql_role" "a" {{;name = "{name}";}};{more}"#), &test);
    project.write("setup/main.tf", format!(r#"output "host" {{ value = {} }}"#, postgres.settings()["host"]));
    project
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_failed_apply_is_cleaned_up() {
    let (postgres, name) = (Postgres::find(), unique("role_"));
    let failing = r#"resource "terraform_data" "b" {;input = postgresql_role.a.id
        lifecycle {;postcondition {;condition = self.output == "";error_message = "Made ${self.output}.";};};}"#;
    let run = with_role(&postgres, &name, failing, "").run("test -json").await.exited(1);
    assert_eq!(statuses(&run), ["setup pass", "role error", "later skip"]);
    run.saying(&[&format!("Made {name}.")]);
    assert_eq!(postgres.role(&name).await, None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn an_interrupt_leads_to_the_clean_up_and_a_second_one_says_what_is_left() {
    let postgres = Postgres::find();
    for interrupts in [1, 2] {
        let (name, gate) = (unique("role_"), tempfile::tempdir().expect("a folder"));
        let waiting = format!(
            r#"resource "terraform_data" "b" {{;input = postgresql_role.a.id
            provisioner "local-exec" {{ command = "touch {0}/waiting\nuntil [ -e {0}/open ]\ndo sleep 0.05\ndone" }};}}"#,
            gate.path().display()
        );
        let project = with_role(&postgres, &name, &waiting, "");
        let mut process = Process::spawn(&mut project.command("test --unconfined-plugins"));
        eventually("the command", async || gate.path().join("waiting").exists().then_some(())).await;
        assert!(postgres.role(&name).await.is_some());
        process.signal(Signal::SIGINT);
        process.logged("Stopping.").await;
        if interrupts == 2 {
            process.signal(Signal::SIGINT);
            process.logged("Giving up").await;
        }
        std::fs::write(gate.path().join("open"), "").expect("a file");
        assert_eq!(process.ended().await.code(), Some(130));
        assert!(process.log().contains("\"later\"... skip"), "{}", process.log());
        assert_eq!(postgres.role(&name).await.is_some(), interrupts == 2);
        assert_eq!(process.log().contains("  - postgresql_role.a\n"), interrupts == 2, "{}", process.log());
        postgres.run("postgres", format!("DROP ROLE IF EXISTS {name}")).await;
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (plugins)"]
async fn modules_are_cleaned_up_in_reverse_and_see_each_others_files() {
    let logging = |name: &str| {
        format!(
            r#"resource "terraform_data" "{name}" {{;provisioner "local-exec" {{ command = "echo +{name} >> ${{self.input}}" }}
            provisioner "local-exec" {{;when = destroy;command = "echo -{name} >> ${{self.input}} && cp ${{self.input}} $LOG";}}
            input = var.log;}};variable "log" {{}}"#
        )
    };
    let test = format!(
        r#"run "a" {{;module {{ source = "./setup" }};variables {{ log = "../log" }};}}
        run "b" {{;variables {{ log = "log" }};{}}}"#,
        assertion(r#"file(var.log) == "+setup\n+main\n""#)
    );
    let log = tempfile::NamedTempFile::new().expect("a file");
    let project = module(&logging("main"), &test).with_variable("LOG", log.path().to_str().expect("a path"));
    project.write("setup/main.tf", hcl(&logging("setup"))).ok("test --unconfined-plugins").await;
    assert_eq!(std::fs::read_to_string(log.path()).expect("the log"), "+setup\n+main\n-main\n-setup\n");
    assert!(!project.folder.join("log").exists());
}

#[tokio::test]
async fn what_cannot_be_deleted_is_named_and_saved_in_a_private_file() {
    let project = module(r#"resource "terraform_data" "a" {;lifecycle { prevent_destroy = true };}"#, r#"run "a" {}"#);
    for file in ["errored_test.tfstate", "errored_test.2.tfstate"] {
        let run = project.run("test -json").await.exited(0).saying(&["prevent_destroy", file]);
        assert_eq!(messages(&run, "test_cleanup"), [json!({"failed_resources": [{"instance": "terraform_data.a"}]})]);
        let path = project.folder.join(file);
        let state: Json = serde_json::from_slice(&std::fs::read(&path).expect("a file")).expect("JSON");
        assert_eq!(state["resources"][0]["type"], "terraform_data");
        assert_eq!(path.metadata().expect("a file").permissions().mode() & 0o777, 0o600);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_run_that_defers_the_same_blocks_for_ever_is_an_error() {
    let provider = Postgres::find().provider(json!({"database": "${terraform_data.a.id}"}));
    let main = format!(
        r#"{provider};resource "terraform_data" "a" {{ triggers_replace = timestamp() }}
        resource "postgresql_role" "a" {{ name = "never_made" }}"#
    );
    module(&main, r#"run "a" {}"#).run("test").await.exited(1).saying(&["The same blocks were deferred again"]);
}
