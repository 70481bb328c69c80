//! `local-exec`, and the provisioners that trueup does not run.

use serde_json::{Value as Json, json};

use super::desk::Desk;
use super::lab::Lab;
use super::{assert_says, hcl};
use crate::support::service::{Job, each};

/// A workspace whose upload has `say`, a script that tells the desk its argument.
struct Stage {
    lab: Lab,
    desk: Desk,
}

impl Stage {
    async fn open(allows_commands: bool) -> Self {
        let stage = Self { lab: Lab::open().await, desk: Desk::start().await };
        stage.allow(allows_commands).await;
        stage
    }

    async fn allow(&self, allows: bool) {
        self.lab.workspace.put("", json!({"allow_commands": allows})).await.ok();
    }

    fn order(&self, blocks: &str) -> Json {
        let socket = self.desk.url.replace("http://", "/dev/tcp/").replace(':', "/");
        let say = format!(r#"exec 3<>{socket} && printf 'GET /say/%s HTTP/1.0\r\n\r\n' "$1" >&3 && read -r _ <&3"#);
        json!({"files": {"main.tf": self.desk.document(blocks), "say": say, "inner/name": "inner-folder"}})
    }

    async fn plan(&self, blocks: &str) -> Job {
        self.lab.workspace.try_plan(self.order(blocks)).await
    }

    /// Applies, and gives the writes and the commands in their order.
    async fn apply(&self, blocks: &str, status: &str) -> Vec<String> {
        self.desk.forget_calls();
        self.lab.workspace.carry_out(&self.plan(blocks).await.with_status("ready")).await.with_status(status);
        self.desk.log(&["create", "update", "delete", "say"])
    }
}

fn exec(arguments: &str) -> String {
    format!(r#"provisioner "local-exec" {{; {arguments} ;}};"#)
}

fn boxed(path: &str, text: &str, provisioners: &str) -> String {
    format!(r#"resource "lab_box" "a" {{; path = "{path}"; text = "{text}"; {provisioners} ;}};"#)
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn commands_run_after_a_create_and_before_a_delete() {
    let stage = Stage::open(true).await;
    let commands = exec(r#"command = "bash say made-${self.id}""#)
        + &exec(r#"command = "bash say second""#)
        + &exec(r#"when = destroy; command = "bash say going-${self.id}-${self.text}""#);
    let user = r#"resource "lab_box" "user" {; path = "user"; text = "x"; depends_on = [lab_box.a] ;}"#;
    let log = stage.apply(&(boxed("one", "x", &commands) + user), "succeeded").await;
    assert_eq!(log, ["create one", "say made-one", "say second", "create user"]);
    assert_eq!(stage.apply(&(boxed("one", "y", &commands) + user), "succeeded").await, ["update one"]);
    let log = stage.apply(&(boxed("two", "z", &commands) + user), "succeeded").await;
    assert_eq!(log, ["say going-one-y", "delete one", "create two", "say made-two", "say second"]);

    stage.desk.forget_calls();
    stage.lab.workspace.destroy().await;
    assert_eq!(stage.desk.log(&["say", "delete"]), ["delete user", "say going-two-z", "delete two"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_command_has_its_key_folder_interpreter_and_environment() {
    let stage = Stage::open(true).await;
    let document = |count: u8, keys: &str| {
        let counted = exec(r#"command = "bash say up-${count.index}""#)
            + &exec(r#"when = destroy; command = "bash say down-${count.index}""#);
        let keyed = exec(r#"working_dir = "inner"; command = "bash ../say ${each.key}-$(cat name)""#)
            + &exec(r#"interpreter = ["bash", "say"]; command = "interpreted-${each.value}""#)
            + &exec(r#"environment = { WORD = ephemeral.lab_lease.a.name }; command = "bash say given-$WORD""#)
            + &exec(r#"when = destroy; command = "bash say down-${each.key}""#);
        format!(
            r#"ephemeral "lab_lease" "a" {{ name = "word" }}
            resource "terraform_data" "counted" {{; count = {count}; {counted} }}
            resource "terraform_data" "keyed" {{; for_each = {keys}; {keyed} }}"#
        )
    };
    let mut said = stage.apply(&document(2, r#"{ k = "v" }"#), "succeeded").await;
    said.sort();
    assert_eq!(said, ["say given-word", "say interpreted-v", "say k-inner-folder", "say up-0", "say up-1"]);
    let mut said = stage.apply(&document(1, "{}"), "succeeded").await;
    said.sort();
    assert_eq!(said, ["say down-1", "say down-k"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_removed_block_runs_its_command() {
    let stage = Stage::open(true).await;
    stage.apply(&boxed("a", "x", ""), "succeeded").await;
    let farewell = exec(r#"when = destroy; command = "bash say going-${self.id}""#);
    let removed = format!("removed {{; from = lab_box.a; lifecycle {{ destroy = true }}; {farewell} }}");
    assert_eq!(stage.apply(&removed, "succeeded").await, ["say going-a", "delete a"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn the_plan_shows_a_command_and_an_admin_must_allow_it() {
    let stage = Stage::open(false).await;
    let document = boxed("a", "x", &exec(r#"command = "bash say ${upper("shown")}""#));
    let refusal = stage.plan(&document).await.error().to_string();
    assert!(refusal.contains("allow_commands") || refusal.contains("--allow-commands"), "{refusal}");

    stage.allow(true).await;
    let secret = exec(r#"command = "bash say ${sensitive(upper("hidden"))}""#);
    let plan = stage.plan(&hcl(&format!(r#"{document} resource "terraform_data" "b" {{; {secret} }}"#))).await;
    for format in ["json", "text", "markdown"] {
        let shown = stage.lab.service.get(&format!("/plans/{}?format={format}", plan.id())).await.text;
        assert!(shown.contains("bash say SHOWN") && !shown.contains("HIDDEN"), "{shown}");
    }

    // The permission is asked for again when the command is due.
    stage.allow(false).await;
    let apply = stage.lab.service.post("/applies?wait=120", json!({"plan_id": plan.id()})).await;
    assert_ne!(apply["status"], "succeeded");
    assert_eq!(stage.desk.log(&["say"]), [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_failure_at_creation_taints_the_object() {
    let stage = Stage::open(true).await;
    let user = r#"resource "lab_box" "user" {; path = "user"; text = lab_box.a.id ;}"#;
    let document = |on_failure: &str| {
        let commands = exec(&format!(r#"command = "echo no $((6 * 7)) >&2 && exit 3"; on_failure = {on_failure}"#))
            + &exec(r#"command = "bash say next""#)
            + &exec(r#"when = destroy; command = "bash say going""#);
        boxed("a", "x", &commands) + user
    };
    let apply = stage.lab.workspace.carry_out(&stage.plan(&document("fail")).await).await;
    assert!(apply.error().to_string().contains("no 42"), "{apply}");
    assert_eq!(each(&apply["steps"], &["address", "status"]), ["lab_box.a failed", "lab_box.user skipped"]);
    assert_eq!(stage.desk.log(&["create", "say"]), ["create a"]);

    // As in Terraform, a tainted object goes without its destroy-time commands.
    assert_eq!(
        stage.apply(&document("continue"), "succeeded").await,
        ["delete a", "create a", "say next", "create user"]
    );
    stage.lab.workspace.assert_settled(stage.order(&document("continue"))).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_failure_at_destruction_keeps_the_object() {
    let stage = Stage::open(true).await;
    let document = |count: u8, on_failure: &str| {
        let failing =
            exec(&format!(r#"when = destroy; command = "bash say tried && false"; on_failure = {on_failure}"#));
        boxed("a", "x", &format!("count = {count}; {failing}"))
    };
    stage.apply(&document(1, "fail"), "succeeded").await;
    assert_eq!(stage.apply(&document(0, "fail"), "failed").await, ["say tried"]);
    assert_eq!(stage.plan(&document(1, "fail")).await.with_status("ready").changes(), [""; 0]);
    assert_eq!(stage.apply(&document(0, "continue"), "succeeded").await, ["say tried", "delete a"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn only_a_provisioner_that_would_run_is_an_error() {
    let stage = Stage::open(false).await;
    stage.apply(&boxed("a", "x", ""), "succeeded").await;
    let connection = r#"connection { host = "127.0.0.1" };"#;
    let remote = format!(r#"{connection} provisioner "remote-exec" {{ inline = ["true"] }};"#);
    let file = format!(r#"provisioner "file" {{; content = "x"; destination = "x"; {connection} }};"#);
    let all = [&*exec(r#"command = "bash say ran""#), &remote, &file].concat();
    let idle = format!(r#"resource "terraform_data" "none" {{; count = 0; {all} }};"#);
    assert_eq!(stage.apply(&(boxed("a", "x", &all) + &idle), "succeeded").await, [""; 0]);
    assert_eq!(stage.apply(&(boxed("a", "y", &all) + &idle), "succeeded").await, ["update a"]);

    stage.allow(true).await;
    for (provisioner, name) in [(remote, "remote-exec"), (file, "file")] {
        assert_says(stage.plan(&boxed("b", "y", &provisioner)).await.error(), "unsupported", name);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_malformed_provisioner_is_an_error_that_names_the_cause() {
    let stage = Stage::open(true).await;
    for (arguments, cause) in [
        ("", "command"),
        (r#"command = "true"; colour = "red""#, "colour"),
        (r#"command = "true"; when = never"#, "when"),
        (r#"command = "true"; on_failure = retry"#, "on_failure"),
        (r#"command = ["true"]"#, "command"),
        (r#"command = "echo ${lab_note.other.id}"; when = destroy"#, "self"),
    ] {
        let plan = stage.plan(&(boxed("a", "x", &exec(arguments)) + r#"resource "lab_note" "other" {}"#)).await;
        let error = each(&json!([plan.error()]), &["summary", "detail"]).concat();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}
