//! Ephemeral values, which reach providers and are never stored.

use serde_json::{Value as Json, json};

use super::desk::Desk;
use super::dump::Dump;
use super::lab::Lab;
use super::{assert_says, hcl};
use crate::support::eventually;
use crate::support::service::{Job, each};

const LEASE: &str = r#"ephemeral "lab_lease" "a" { name = "a" };"#;
const PASSWORD: &str = r#"variable "password" {; type = string; ephemeral = true ;};"#;

fn sealed_box(text: &str, secret: &str) -> String {
    format!(r#"resource "lab_box" "a" {{; path = "a"; text = "{text}"; secret_wo = {secret} ;}};"#)
}

/// A box whose provider signs in with `token`.
fn signed_box(desk: &Desk, token: &str) -> String {
    format!(
        r#"provider "lab" {{; alias = "signed"; url = "{}"; token = {token} ;}}
        resource "lab_box" "signed" {{; provider = lab.signed; path = "signed"; text = "x" ;}};"#,
        desk.url
    )
}

async fn apply_with(lab: &Lab, plan: &Job, variables: Json) -> Job {
    lab.service.post("/applies?wait=120", json!({"plan_id": plan.id(), "variables": variables})).await.accepted()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn each_instance_is_opened_by_the_plan_and_again_by_the_apply_and_closed() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let document = desk.document(
        r#"ephemeral "lab_lease" "counted" {; count = 2; name = "n${count.index}" ;}
        ephemeral "lab_lease" "keyed" {; for_each = toset(["k"]); name = each.key ;}
        ephemeral "lab_lease" "none" {; count = 0; name = "none" ;}
        locals { tokens = concat(ephemeral.lab_lease.counted[*].token, [ephemeral.lab_lease.keyed["k"].token]) }
        resource "lab_box" "a" {; count = 3; path = "box${count.index}"; text = "x"; secret_wo = local.tokens[count.index] ;}"#,
    );
    let plan = lab.workspace.plan(&document).await;
    assert_eq!(plan.changes(), ["create lab_box.a[0]", "create lab_box.a[1]", "create lab_box.a[2]"]);
    let once = ["close k", "close n0", "close n1", "open k", "open n0", "open n1"];
    assert_eq!(sorted(desk.log(&["open", "close"])), once);

    let earlier = desk.leases();
    desk.forget_calls();
    lab.workspace.carry_out(&plan).await.with_status("succeeded");
    assert_eq!(sorted(desk.log(&["open", "close"])), once);
    let fresh = Vec::from_iter(desk.leases().into_iter().filter(|lease| !earlier.contains(lease)));
    assert_eq!(sorted(desk.calls("create").into_iter().map(|call| call.secret).collect()), fresh);
    assert_eq!(lab.workspace.addresses().await.len(), 3);
    lab.workspace.assert_settled(&document).await;
    assert_eq!(desk.open_leases(), 0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn one_that_needs_a_new_object_is_opened_once_that_exists() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    for lease in ["name = lab_box.first.id", r#"name = "first"; depends_on = [lab_box.first]"#] {
        let document = desk.document(&format!(
            r#"resource "lab_box" "first" {{; path = "first"; text = "x" ;}}; ephemeral "lab_lease" "a" {{; {lease} ;}};{}"#,
            sealed_box("x", "ephemeral.lab_lease.a.token")
        ));
        desk.forget_calls();
        lab.workspace.apply(&document).await;
        assert_eq!(desk.log(&["open", "close", "create"]), ["create first", "open first", "create a", "close first"]);
        assert_eq!(desk.calls("create")[1].secret, desk.calls("close")[0].secret);
        lab.workspace.destroy().await;
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_lease_is_renewed_while_the_apply_lasts() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let lease = r#"ephemeral "lab_lease" "a" {; name = "a"; renewable = true ;};"#;
    let plan =
        lab.workspace.plan(desk.document(&[lease, &sealed_box("x", "ephemeral.lab_lease.a.token")].concat())).await;
    desk.forget_calls();
    desk.hold("create a");
    let apply = lab.workspace.start_apply(&plan).await;
    eventually("two renewals", async || (desk.calls("renew").len() >= 2).then_some(())).await;
    desk.release();
    assert_eq!(lab.service.get(&format!("/applies/{}?wait=120", apply.id())).await["status"], "succeeded");

    // Each renewal adds a mark to the private bytes.
    assert_eq!(desk.calls("renew")[1].text, "++");
    assert!(desk.calls("close")[0].text.starts_with('+'));
    assert_eq!(desk.open_leases(), 0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_job_that_fails_still_closes_what_it_opened() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let refused = r#"ephemeral "lab_lease" "b" {; name = "refused"; depends_on = [ephemeral.lab_lease.a] ;};"#;
    let document = desk.document(&[LEASE, refused, &sealed_box("x", "ephemeral.lab_lease.b.token")].concat());
    assert_says(&lab.refusal(&document).await, "rejected", "no such lease is given");

    let condition = r#"lifecycle {; postcondition {; condition = self.token == ""; error_message = "Not empty." ;};}"#;
    let checked = format!(r#"ephemeral "lab_lease" "a" {{; name = "a"; {condition} ;}};"#);
    let user = sealed_box("x", "ephemeral.lab_lease.a.token");
    assert_says(&lab.refusal(&desk.document(&(checked + &user))).await, "condition_failed", "Not empty.");

    desk.put("a", "taken");
    assert!(lab.workspace.failure(desk.document(&[LEASE, &user].concat())).await.contains("it exists already"));
    assert_eq!((desk.leases().len(), desk.open_leases()), (4, 0));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_variable_is_given_again_to_the_apply() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let document = desk.document(&[PASSWORD, &sealed_box("x", "var.password")].concat());
    let order = json!({"files": {"main.tf": document}, "variables": {"password": "for-the-plan"}});
    let plan = lab.workspace.plan(order).await;
    let without = lab.service.post("/applies", json!({"plan_id": plan.id()})).await;
    assert!(without.refused(400, "missing_variable").contains("var.password"));
    apply_with(&lab, &plan, json!({"password": "for-the-apply"})).await.with_status("succeeded");
    assert_eq!(desk.calls("create")[0].secret, "for-the-apply");
    lab.workspace.drift().await.with_status("clean");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_value_passes_through_a_module_and_the_functions_know_it() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let root = r#"module "inner" {; source = "./inner"; password = ephemeral.lab_lease.a.token ;}
        output "nulled" { value = ephemeralasnull({ secret = module.inner.wrapped, plain = "kept" }) };"#;
    let inner = [PASSWORD, r#"output "wrapped" {; value = "<${var.password}>"; ephemeral = true ;}"#].concat();
    let phase = signed_box(&desk, r#"terraform.applying ? "writer" : "reader""#);
    let document = desk.document(&[LEASE, root, &sealed_box("x", "module.inner.wrapped"), &phase].concat());
    let order = json!({"files": {"main.tf": document, "inner/main.tf": hcl(&inner)}});
    lab.workspace.apply(order.clone()).await;

    let created = |key: &str| desk.calls("create").into_iter().find(|call| call.key == key).unwrap();
    assert_eq!(created("a").secret, format!("<{}>", desk.calls("close").last().unwrap().secret));
    assert_eq!(created("signed").token, "writer");
    assert_eq!(lab.workspace.state().await["outputs"]["nulled"]["value"], json!({"secret": null, "plain": "kept"}));
    desk.forget_calls();
    lab.workspace.assert_settled(order).await;
    assert!(desk.calls("read").iter().filter(|call| call.key == "signed").all(|call| call.token == "reader"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn every_kind_of_job_signs_in_with_a_lease_of_its_own() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let document = desk.document(&[LEASE, &signed_box(&desk, "ephemeral.lab_lease.a.token")].concat());
    lab.converge(&document).await;
    desk.put("signed", "edited");
    assert_eq!(lab.workspace.drift().await.findings(), ["modified lab_box.signed"]);
    let revert = lab.workspace.post("/drift/revert?wait=120", json!({})).await.accepted().with_status("ready");
    lab.workspace.carry_out(&revert).await.with_status("succeeded");
    assert_eq!(desk.objects(), json!({"signed": "x"}));
    lab.workspace.destroy().await;

    // The desk refuses a lease that has been closed, so these were all live.
    for action in ["create", "read", "update", "delete"] {
        let calls = desk.calls(action);
        assert!(!calls.is_empty() && calls.iter().all(|call| desk.leases().contains(&call.token)), "{calls:?}");
    }
    assert_eq!((desk.objects(), desk.open_leases()), (json!({}), 0));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_value_goes_nowhere_that_would_store_it() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let (plain, leaking) = (r#"variable "in" {}"#, [PASSWORD, r#"output "out" { value = var.password }"#].concat());
    let misuses = [
        r#"resource "lab_note" "a" { text = VALUE }"#,
        r#"resource "lab_note" "a" { text = VALUE == "" ? "empty" : "full" }"#,
        r#"resource "terraform_data" "a" { input = { deep = [upper(VALUE)] } }"#,
        r#"resource "terraform_data" "a" { input = nonsensitive(sensitive(VALUE)) }"#,
        r#"output "a" { value = VALUE }"#,
        r#"output "a" {; value = VALUE; sensitive = true ;}"#,
        r#"output "a" {; value = VALUE; ephemeral = true ;}"#,
        r#"module "a" {; source = "./plain"; in = VALUE ;}"#,
        r#"module "a" {; source = "./leaking"; password = VALUE ;}"#,
        r#"resource "lab_note" "a" { count = length(VALUE) }"#,
        r#"resource "lab_note" "a" { for_each = toset([VALUE]) }"#,
        r#"data "lab_directory" "a" { owner = { name = VALUE } }"#,
        r#"resource "lab_box" "a" {; path = "a"; text = "" ;}; import {; to = lab_box.a; id = VALUE ;}"#,
    ];
    let mut faults = Vec::new();
    for value in ["ephemeral.lab_lease.a.token", "var.password", "tostring(terraform.applying)"] {
        for misuse in misuses {
            let document = desk.document(&[LEASE, PASSWORD, &misuse.replace("VALUE", value)].concat());
            let files = json!({"main.tf": document, "plain/main.tf": plain, "leaking/main.tf": hcl(&leaking)});
            let plan = lab.workspace.try_plan(json!({"files": files, "variables": {"password": "hunter2"}})).await;
            let said = each(&plan["diagnostics"], &["summary", "detail"]).concat().to_lowercase();
            let quotes_it = plan.to_string().contains("hunter2") || plan.to_string().contains("lease-");
            if plan["status"] != "failed" || !said.contains("ephemeral") || quotes_it {
                faults.push(format!("{misuse} with {value}: {}", plan["diagnostics"]));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(desk.open_leases(), 0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_value_is_in_no_dump_even_for_someone_who_has_the_key() {
    let (lab, desk) = (Lab::open().await, Desk::start().await);
    let order = |text: &str, password: &str, more: &str| {
        let user = sealed_box(text, r#""${var.password} ${ephemeral.lab_lease.a.token}""#);
        let signed = signed_box(&desk, "ephemeral.lab_lease.a.token");
        let document = desk.document(&[LEASE, PASSWORD, &user, &signed, more].concat());
        json!({"files": {"main.tf": document}, "variables": {"password": password}})
    };
    // Each control is computed, so it is in no document. One is only in a plan, and one only in the state.
    lab.workspace.plan(order(r#"${upper("only-planned")}"#, "password-unused", "")).await;
    let failing = r#"locals { number = tonumber("${var.password} ${ephemeral.lab_lease.a.token}") }"#;
    lab.workspace.try_plan(order("x", "password-failed", failing)).await.with_status("failed");
    let plan = lab.workspace.plan(order("x", "password-planned", r#"resource "lab_ticket" "a" { text = "x" }"#)).await;
    desk.hold("create a");
    let body = json!({"plan_id": plan.id(), "variables": {"password": "password-applied"}});
    let apply = lab.service.post("/applies", body).await.accepted();
    desk.reached("create a").await;
    let midway = Dump::of(&lab.service).await;
    desk.release();
    assert_eq!(lab.service.get(&format!("/applies/{}?wait=120", apply.id())).await["status"], "succeeded");
    desk.put("signed", "edited");
    lab.workspace.drift().await.with_status("drifted");

    let (dump, log) = (Dump::of(&lab.service).await, lab.service.process.log());
    assert!(dump.contains("ONLY-PLANNED") && dump.contains(lab.stored("lab_ticket.a").await["id"].as_str().unwrap()));
    assert!(desk.calls("create").iter().any(|call| call.secret.starts_with("password-applied lease-")));
    let passwords = ["unused", "failed", "planned", "applied"].map(|use_| format!("password-{use_}"));
    for value in desk.leases().iter().chain(&passwords) {
        assert!(!dump.contains(value), "{value} is in the dump");
        // A variable has to reach whichever worker runs its job, so it is kept, sealed, until that job ends.
        assert!(value == "password-applied" || !midway.contains(value), "{value} is in the dump during the apply");
        assert!(!log.contains(value), "{value} is in the log");
    }
}
