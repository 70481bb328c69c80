//! Resource identity, listing, moves between types, and which settings a connection binds.

use serde_json::{Value as Json, json};

use super::desk::Desk;
use super::lab::{Lab, document};
use super::moto::{Account, TRUST};
use super::{Site, assert_says};
use crate::support::project::Project;
use crate::support::service::{Workspace, each};

fn item(label: &str, name: &str, text: &str) -> String {
    format!(r#"resource "lab_item" "{label}" {{; shelf = "top"; name = "{name}"; text = "{text}" ;}};"#)
}

async fn exported(workspace: &Workspace) -> Json {
    workspace.get("/state?format=tfstate").await.ok()
}

/// The identity of the first instance in a state file, and the version of its schema.
fn identity(state: &Json) -> Json {
    let instance = &state["resources"][0]["instances"][0];
    json!([instance["identity"], instance["identity_schema_version"]])
}

/// Adopts every unmanaged object, which must plan as nothing but imports. Gives the blocks.
async fn adopt(site: &Site, document: &str, count: usize) -> String {
    let project = Project::on(&site.service).with_variable("TRUEUP_WORKSPACE", "test");
    project.write("main.tf", document).ok("drift adopt --out adopted.tf").await;
    let blocks = std::fs::read_to_string(project.folder.join("adopted.tf")).expect("the blocks");
    let plan = site.workspace.apply(json!({"files": {"main.tf": document, "adopted.tf": blocks}})).await;
    assert_eq!(each(&plan["changes"], &["action"]), vec!["import"; count], "{blocks}\n{plan}");
    assert_eq!(site.workspace.drift().await.with_status("clean")["unmanaged"], json!([]));
    blocks
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn an_identity_is_sent_back_exported_and_pushed() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    lab.converge(&desk.document(&item("a", "a", "one"))).await;
    desk.forget_calls();
    lab.converge(&desk.document(&item("a", "a", "two"))).await;
    let state = exported(&lab.workspace).await;
    assert_eq!(identity(&state), json!([{"shelf": "top", "name": "a"}, 1]));

    let other = lab.service.workspace("other");
    other.put("/state", state.clone()).await.ok();
    assert_eq!(identity(&exported(&other).await), identity(&state));
    lab.workspace.post("/state/remove", json!({"addresses": ["lab_item.a"]})).await.ok();
    assert_eq!(other.apply(desk.document(&item("a", "a", "three"))).await.changes(), ["update lab_item.a"]);
    other.destroy().await;
    for action in ["read", "update", "delete"] {
        let calls = desk.calls(action);
        assert!(!calls.is_empty() && calls.iter().all(|call| call.identity == "top/a"), "{calls:?}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn an_older_identity_is_upgraded_and_a_missing_one_is_learned() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let document = desk.document(&item("a", "a", "one"));
    lab.workspace.apply(&document).await;
    let state = exported(&lab.workspace).await;
    for (name, older, sent) in [("older", json!({"path": "top/a"}), "top/a"), ("missing", Json::Null, "")] {
        let mut pushed = state.clone();
        let instance = pushed["resources"][0]["instances"][0].as_object_mut().unwrap();
        instance.extend([("identity".into(), older), ("identity_schema_version".into(), json!(0))]);
        instance.retain(|_, value| !value.is_null());
        let workspace = lab.service.workspace(name);
        workspace.put("/state", pushed).await.ok();
        desk.forget_calls();
        assert_eq!(workspace.apply(&document).await.changes(), [""; 0]);
        assert_eq!(desk.calls("read")[0].identity, sent);
        assert_eq!(identity(&exported(&workspace).await), identity(&state), "{name}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn an_object_is_imported_by_its_identity() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    desk.put("top/a", "one");
    let importing =
        |how: &str| desk.document(&format!("{} import {{; to = lab_item.a; {how} ;}}", item("a", "a", "one")));
    for (how, code, phrase) in [
        (r#"identity = { shelf = "top", name = "none" }"#, "not_found", ""),
        (r#"identity = { shelf = "top" }"#, "rejected", "name"),
        (r#"identity = { shelf = "top", name = "a", colour = "red" }"#, "rejected", "colour"),
        (r#"identity = "top/a""#, "invalid", "identity"),
        (r#"identity = { shelf = "top", name = "a" }; id = "top/a""#, "invalid", "identity"),
    ] {
        assert_says(&lab.refusal(&importing(how)).await, code, phrase);
    }
    let without =
        r#"resource "lab_box" "a" {; path = "a"; text = "" ;}; import {; to = lab_box.a; identity = { path = "a" } ;}"#;
    assert!(lab.refusal(&desk.document(without)).await.to_string().contains("identity"));

    let plan = lab.converge(&importing(r#"identity = { shelf = lower("TOP"), name = "a" }"#)).await;
    assert_eq!(plan.changes(), ["import lab_item.a"]);
    assert_eq!(identity(&exported(&lab.workspace).await), json!([{"shelf": "top", "name": "a"}, 1]));
    assert_eq!(desk.log(&["create", "update"]), [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn two_blocks_on_one_identity_fail_the_plan_unless_they_agree() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    lab.workspace.apply(desk.document(&item("a", "a", "one"))).await;
    let twice = |text: &str| {
        let import = r#"import {; to = lab_item.b; id = "top/a" ;}"#;
        desk.document(&[&item("a", "a", "one"), &item("b", "a", text), import].concat())
    };
    let refusal = lab.refusal(&twice("two")).await;
    for phrase in ["One object is declared twice", "lab_item.a", "lab_item.b"] {
        assert_says(&refusal, "duplicate_object", phrase);
    }
    let plan = lab.workspace.apply(twice("one")).await;
    assert_eq!(each(&plan["diagnostics"], &["severity", "code"]), ["warning duplicate_object"]);
    assert_eq!(lab.refusal(&twice("two")).await["code"], "duplicate_object");
    lab.converge(&desk.document(&item("a", "a", "one"))).await;
    assert_eq!(desk.objects(), json!({"top/a": "one"}));

    // The same identity in another system is another object.
    let elsewhere = Desk::start().await;
    let second = item("b", "a", "two").replace("shelf", "provider = lab.elsewhere; shelf");
    let provider = format!(r#"provider "lab" {{; alias = "elsewhere"; url = "{}" ;}};"#, elsewhere.url);
    let both = desk.document(&[item("a", "a", "one"), provider, second].concat());
    lab.converge(&both).await;
    assert_eq!(lab.workspace.plan(both).await["diagnostics"], json!([]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn unmanaged_objects_are_listed_and_adopted() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let document = desk.document(&(item("a", "a", "ours") + r#"resource "lab_ticket" "a" { text = "ours" }"#));
    lab.workspace.apply(&document).await;
    lab.service.workspace("other").apply(desk.document(&item("a", "theirs", "x"))).await;
    desk.put("top/stray", "a \"quoted\" ${text}");
    desk.put("stray", "x");
    let report = lab.workspace.drift().await.with_status("clean");
    assert_eq!(each(&report["unmanaged"], &["type"]), ["lab_item", "lab_ticket"], "{report}");
    assert!(each(&report["unmanaged"], &["id"]).iter().all(|id| id.contains("stray")), "{report}");

    let blocks = adopt(&lab, &document, 2).await;
    assert!(blocks.contains("identity = {") && !blocks.contains("secret_wo"), "{blocks}");
    let rechecks = "drift_checks WHERE cause = 'apply' AND finished_at IS NOT NULL";
    let has_ended = async || (lab.service.database.count(rechecks).await > 0).then_some(());
    crate::support::eventually("the check after the adoption", has_ended).await;
    lab.set("ignore_unmanaged", &["lab_item:*"]).await;
    desk.forget_calls();
    lab.workspace.drift().await;
    assert_eq!(desk.log(&["list"]), ["list ticket"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn unmanaged_roles_are_listed_and_adopted() {
    let (site, account) = (Site::open().await, Account::open().await);
    let role = |name: &str| {
        account
            .document(&format!(r#"resource "aws_iam_role" "it" {{; name = "{name}"; assume_role_policy = {TRUST} ;}}"#))
    };
    site.workspace.apply(role("ours")).await;
    site.service.workspace("other").apply(role("theirs")).await;
    let trust = r#"{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":"*"}}]}"#;
    let stray = format!(
        "RoleName=stray&Description=x&Tags.member.1.Key=a&Tags.member.1.Value=b&AssumeRolePolicyDocument={trust}"
    );
    account.query("iam", &format!("CreateRole&{stray}"), "Arn").await;
    let report = site.workspace.drift().await.with_status("clean");
    assert_eq!(each(&report["unmanaged"], &["type", "id"]), ["aws_iam_role stray"]);
    adopt(&site, &role("ours"), 1).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn an_object_moves_to_another_type_where_the_provider_can_move_it() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    lab.workspace.apply(desk.document(r#"resource "lab_box" "a" {; path = "top/a"; text = "one" ;}"#)).await;
    let to_ticket = r#"resource "lab_ticket" "a" { text = "one" }; moved {; from = lab_box.a; to = lab_ticket.a ;}"#;
    let refusal = lab.refusal(&desk.document(to_ticket)).await.to_string();
    assert!(refusal.contains("lab_box") && refusal.contains("lab_ticket"), "{refusal}");

    let moved = desk.document(&(item("b", "a", "two") + "moved {; from = lab_box.a; to = lab_item.b ;}"));
    assert_eq!(lab.converge(&moved).await.changes(), ["update lab_item.b"]);
    assert_eq!(lab.workspace.addresses().await, ["lab_item.b"]);
    assert_eq!(identity(&exported(&lab.workspace).await), json!([{"shelf": "top", "name": "a"}, 1]));
    assert_eq!(desk.log(&["create", "update", "delete"]), ["create top/a", "update top/a"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_null_resource_moves_to_terraform_data() {
    let site = Site::open().await;
    site.converge(r#"resource "null_resource" "a" {; count = 2; triggers = { key = "value" } ;}"#).await;
    let id = site.stored("null_resource.a[1]").await["id"].take();
    let moved = r#"resource "terraform_data" "a" {; count = 2; triggers_replace = { key = "value" } ;}
        moved {; from = null_resource.a; to = terraform_data.a ;}"#;
    assert_eq!(site.converge(moved).await.changes(), ["move terraform_data.a[0]", "move terraform_data.a[1]"]);
    assert_eq!(site.stored("terraform_data.a[1]").await["id"], id);

    let back =
        r#"resource "null_resource" "b" { count = 2 }; moved {; from = terraform_data.a; to = null_resource.b ;}"#;
    let refusal = site.refusal(back).await.to_string();
    assert!(refusal.contains("terraform_data") && refusal.contains("null_resource"), "{refusal}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_connection_binds_where_its_secrets_go_and_no_more() {
    let (lab, desk, elsewhere) = (Lab::open().await, Desk::start().await, Desk::start().await);
    lab.workspace.connect("lab", json!({"url": desk.url, "token": "stored-secret"})).await;
    let with = |settings: &str| document(&format!(r#"provider "lab" {{; {settings} ;}}; {}"#, item("a", "a", "one")));
    lab.converge(&with(r#"region = "eu-west-1"; default_tags { tags = { team = "a" } }"#)).await;
    assert_eq!(desk.calls("create")[0].token, "stored-secret");

    for (settings, name) in [
        (&*format!("url = {:?}", elsewhere.url), "url"),
        (r#"region = "example.com/""#, "region"),
        (r#"config_path = "main.tf""#, "config_path"),
        (r#"assume_role { role_arn = "arn:aws:iam::111111111111:role/other" }"#, "assume_role"),
    ] {
        assert_says(&lab.refusal(&with(settings)).await, "provider_settings", name);
    }
    assert_eq!(elsewhere.log(&["read", "list"]), [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn another_region_in_the_environment_is_another_endpoint() {
    let (site, account) = (Site::open().await, Account::open().await);
    let set = async |name: &str, value: &str| {
        site.workspace.put(&format!("/environment/{name}"), json!({"value": value})).await.ok();
    };
    let document = account.document_with("", r#"resource "aws_vpc" "it" { cidr_block = "10.0.0.0/16" }"#);
    set("AWS_REGION", "eu-west-1").await;
    site.workspace.apply(&document).await;
    set("AWS_SESSION_TOKEN", "rotated-token").await;
    assert_eq!(site.workspace.plan(&document).await.changes(), [""; 0]);
    set("AWS_REGION", "eu-west-2").await;
    assert_says(&site.refusal(&document).await, "endpoint_changed", "eu-west-2");
}
