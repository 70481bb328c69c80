//! `random`, `tls` and `time`, whose objects exist in state alone.

use serde_json::{Value as Json, json};

use super::{Site, assert_says, hcl, installed};

fn document(days: u32, length: u32) -> String {
    format!(
        r#"
        resource "random_password" "db" {{; length = {length} ;}}
        resource "random_integer" "port" {{; min = 1000; max = 2000 ;}}
        resource "time_offset" "expiry" {{; base_rfc3339 = "2030-01-01T00:00:00Z"; offset_days = {days} ;}}
        resource "tls_private_key" "site" {{; algorithm = "ECDSA"; ecdsa_curve = "P256" ;}}
        resource "tls_self_signed_cert" "site" {{
          private_key_pem       = tls_private_key.site.private_key_pem
          validity_period_hours = 1000
          early_renewal_hours   = {days}
          allowed_uses          = ["server_auth"]
          subject {{; common_name = "port-${{random_integer.port.result}}-{length}" ;}}
        }}
        data "tls_public_key" "site" {{; private_key_pem = tls_private_key.site.private_key_pem ;}}
        output "same" {{; value = data.tls_public_key.site.public_key_pem == tls_private_key.site.public_key_pem ;}}
        output "expiry" {{; value = time_offset.expiry.rfc3339 ;}}
        "#
    )
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn objects_are_created_updated_replaced_and_destroyed() {
    let (site, (version, _)) = (Site::open().await, installed("random"));
    let plan = site.converge(&document(1, 20)).await;
    assert_eq!(plan.changes().len(), 5);
    let served_by = format!("plugin hashicorp/random {version}");
    assert_eq!(plan["changes"][0]["served_by"], served_by);
    assert!(site.service.get(&format!("/plans/{}?format=text", plan.id())).await.text.contains(&served_by));
    let password = site.stored("random_password.db").await;
    assert_eq!((&password["served_by"], &password["attributes"]["result"]), (&json!(served_by), &Json::Null));
    assert_eq!(site.workspace.state().await["outputs"]["same"]["value"], true);

    let updates = site.converge(&document(2, 20)).await;
    assert_eq!(updates.changes(), ["update time_offset.expiry", "update tls_self_signed_cert.site"]);
    assert_eq!(site.workspace.state().await["outputs"]["expiry"]["value"], "2030-01-03T00:00:00Z");

    let plan = site.converge(&document(2, 24)).await;
    assert_eq!(plan.changes(), ["replace random_password.db", "replace tls_self_signed_cert.site"]);
    let forcing =
        plan.diff("random_password.db").as_array().unwrap().iter().filter(|it| it["forces_replacement"] == true);
    assert_eq!(Vec::from_iter(forcing.map(|it| &it["path"])), ["length"]);
    let exported = site.workspace.get("/state?format=tfstate").await.ok();
    let secret = exported["resources"][1]["instances"][0]["attributes"]["result"].as_str().unwrap();
    assert_eq!(secret.len(), 24);
    assert!(!site.service.process.log().contains(secret));

    assert_eq!(site.workspace.destroy().await.changes().len(), 5);
    assert_eq!(site.workspace.addresses().await, [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn what_time_does_to_an_object_is_seen() {
    let site = Site::open().await;
    let document = hcl(r#"
        resource "time_rotating" "key" {; rfc3339 = "2000-01-01T00:00:00Z"; rotation_days = 1 ;}
        resource "tls_private_key" "site" {; algorithm = "ED25519" ;}
        resource "tls_self_signed_cert" "site" {
          private_key_pem = tls_private_key.site.private_key_pem; allowed_uses = []
          validity_period_hours = 1; early_renewal_hours = 2
        }"#);
    site.workspace.apply(&document).await;
    assert_eq!(site.workspace.drift().await.findings(), ["missing time_rotating.key"]);
    let plan = site.workspace.plan(&document).await;
    assert_eq!(plan.changes(), ["create time_rotating.key", "replace tls_self_signed_cert.site"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn objects_are_imported_where_the_plugin_can() {
    let site = Site::open().await;
    let integer = r#"resource "random_integer" "a" {; min = 1; max = 9 ;}"#;
    assert_eq!(site.import(integer, "random_integer.a", "5,1,9").await, ["import random_integer.a"]);
    let moment = r#"resource "time_static" "a" {; triggers = {} ;}"#;
    assert_eq!(site.import(moment, "time_static.a", "2020-02-12T06:36:13Z").await, ["import time_static.a"]);
    let key =
        r#"resource "tls_private_key" "a" {; algorithm = "RSA" ;}; import {; to = tls_private_key.a; id = "x" ;}"#;
    assert_says(&site.refusal(key).await, "rejected", "does not support import");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn state_goes_from_opentofu_and_back() {
    let site = Site::open().await;
    site.round_trip(&["random", "time", "tls"], &document(1, 20), &document(2, 24)).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn an_older_layout_is_upgraded_by_the_plugin() {
    let site = Site::open().await;
    let file = |version: u32| {
        let attributes = json!({
            "id": "none", "result": "abcdefgh", "length": 8, "lower": true, "upper": true, "number": true,
            "special": true, "min_lower": 0, "min_upper": 0, "min_numeric": 0, "min_special": 0,
        });
        json!({"version": 4, "serial": 1, "lineage": "old", "resources": [{
            "mode": "managed", "type": "random_password", "name": "a",
            "provider": "provider[\"registry.terraform.io/hashicorp/random\"]",
            "instances": [{"schema_version": version, "attributes": attributes}],
        }]})
    };
    assert!(site.workspace.put("/state", file(99)).await.text.contains("Use a newer version of the plugin"));
    site.workspace.put("/state", file(0)).await.ok();
    assert_eq!(site.converge(r#"resource "random_password" "a" {; length = 8 ;}"#).await.changes(), [""; 0]);
    let stored = site.stored("random_password.a").await;
    assert_eq!((&stored["attributes"]["numeric"], &stored["attributes"]["result"]), (&json!(true), &Json::Null));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_plugins_diagnostics_point_at_the_line() {
    let site = Site::open().await;
    let error = site.refusal(r#"resource "tls_private_key" "a" {;rsa_bits = 2048;algorithm = "ROT13";}"#).await;
    assert_says(&error, "rejected", "ROT13");
    assert_eq!((&error["line"], &error["address"]), (&json!(3), &json!("tls_private_key.a")));

    let plan = site.workspace.plan(hcl(r#"resource "random_string" "a" {;length = 8;number = true;}"#)).await;
    let warning = &plan["diagnostics"][0];
    assert_eq!((&warning["severity"], &warning["line"]), (&json!("warning"), &json!(3)), "{plan}");

    let secret = site.refusal(r#"resource "tls_private_key" "a" {;algorithm = sensitive("hunter2");}"#).await;
    assert!(!secret.to_string().contains("hunter2"), "{secret}");
    assert_says(&site.refusal(r#"resource "random_pets" "a" {}"#).await, "unknown_type", r#"mean "random_pet""#);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn provider_functions_are_called_by_their_local_name() {
    let site = Site::open().await;
    let calling = |expression: &str| {
        let required = r#"terraform {; required_providers {; clock = { source = "hashicorp/time" } ;};}"#;
        format!(
            r#"{required}; resource "terraform_data" "t" {{; input = "2031-05-06T07:08:09Z" ;}}; output "it" {{; value = {expression} ;}}"#
        )
    };
    let plan = site.converge(&calling("provider::clock::rfc3339_parse(terraform_data.t.output).year")).await;
    assert_eq!(plan["outputs"]["it"]["unknown"], true);
    assert_eq!(site.workspace.state().await["outputs"]["it"]["value"], 2031);
    let plan = site.workspace.plan(hcl(&calling(r#"try(provider::clock::rfc3339_parse("soon"), "no")"#))).await;
    assert_eq!(plan["outputs"]["it"]["value"], "no");

    for (expression, code, phrase) in [
        (r#"provider::clock::rfc3339_parse("soon")"#, "invalid", "soon"),
        ("provider::clock::rfc3339_parse()", "invalid", "takes 1 argument"),
        ("provider::clock::rfc3339_parse(null)", "invalid", "must not be null"),
        (r#"provider::clock::rfc3339_prase("")"#, "undeclared", r#"mean "rfc3339_parse""#),
        (r#"provider::time::rfc3339_parse("")"#, "undeclared", "required_providers"),
    ] {
        assert_says(&site.refusal(&calling(expression)).await, code, phrase);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_plugin_works_in_a_folder_of_the_root_modules_name() {
    let site = Site::open().await;
    let reading = |path: &str| {
        let document = format!("data \"local_file\" \"it\" {{ filename = {path:?} }}\n");
        let output = "output \"it\" { value = data.local_file.it.content }";
        json!({"files": {"main.tf": document + output, "note": "text", ".trueup/location": "envs/prod"}})
    };
    assert_eq!(site.workspace.plan(reading("../prod/note")).await["outputs"]["it"]["value"], "text");
    site.workspace.try_plan(reading(".trueup/location")).await.with_status("failed");
}
