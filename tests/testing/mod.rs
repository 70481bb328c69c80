//! `trueup test`, run as a user runs it. None of these has a trueup server.

mod clean_up;
mod mocks;
mod runs;

use serde_json::Value as Json;

use crate::support::project::{Project, Run};

/// A module with one test file. In these documents a `;` ends a line.
fn module(main: &str, test: &str) -> Project {
    let project = Project::without_server();
    // With a plugin folder, nothing is ever downloaded.
    let empty = project.folder.with_file_name("plugins");
    std::fs::create_dir(&empty).expect("a folder");
    project.write("main.tf", hcl(main)).write("tests/a.tftest.hcl", hcl(test));
    project.with_variable("TRUEUP_PLUGIN_DIR", empty.to_str().expect("a path"))
}

fn hcl(text: &str) -> String {
    text.replace(';', "\n")
}

fn assertion(condition: &str) -> String {
    format!("assert {{;condition = {condition};error_message = \"Not so.\";}};")
}

/// The details of each message of one type, under `--json`.
fn messages(run: &Run, kind: &str) -> Vec<Json> {
    let all = run.stdout.lines().map(|line| serde_json::from_str::<Json>(line).expect("a line of JSON"));
    all.filter(|message| message["type"] == kind).map(|message| message[kind].clone()).collect()
}

/// Each run's name and status, under `--json`.
fn statuses(run: &Run) -> Vec<String> {
    let text = |json: &Json| json.as_str().expect("text").to_owned();
    messages(run, "test_run").iter().map(|it| format!("{} {}", text(&it["run"]), text(&it["status"]))).collect()
}
