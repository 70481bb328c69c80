//! The JSON plan's `configuration` and `variables`, which scanners and policies follow.

use serde_json::{Value as Json, json};

use super::{Site, Tofu, hcl};
use crate::support::project::Project;
use crate::support::provided;
use crate::support::service::{Order, each};

const VARIED: [(&str, &str); 5] = [
    ("main.tf", include_str!("varied/main.tf")),
    ("terraform.tfvars", include_str!("varied/terraform.tfvars")),
    ("certificate/main.tf", include_str!("varied/certificate/main.tf")),
    ("certificate/serial/main.tf", include_str!("varied/certificate/serial/main.tf")),
    ("plain/main.tf.json", include_str!("varied/plain/main.tf.json")),
];

impl Site {
    async fn json_plan(&self, order: impl Into<Order>) -> Json {
        let plan = self.workspace.plan(order).await;
        self.service.get(&format!("/plans/{}?format=terraform-json", plan.id())).await.ok()
    }
}

/// Takes out what OpenTofu adds to Terraform's format.
fn as_terraform_writes(module: &mut Json) {
    for variable in module.get_mut("variables").and_then(Json::as_object_mut).into_iter().flat_map(|it| it.values_mut())
    {
        variable.as_object_mut().expect("a variable").retain(|key, _| key != "type" && key != "required");
    }
    for call in module.get_mut("module_calls").and_then(Json::as_object_mut).into_iter().flat_map(|it| it.values_mut())
    {
        as_terraform_writes(&mut call["module"]);
    }
}

fn declared<'a>(module: &'a Json, address: &str) -> &'a Json {
    let resources = module["resources"].as_array().expect("resources");
    &resources.iter().find(|it| it["address"] == address).expect("the resource")["expressions"]
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins)"]
async fn the_configuration_and_the_variables_are_those_that_opentofu_writes() {
    let (site, tofu) = (Site::open().await, Tofu::with(&["random", "tls"], Project::without_server()));
    VARIED.iter().for_each(|(name, text)| _ = tofu.project.write(name, text));
    tofu.run("init").await.exited(0);
    tofu.run("plan -out=plan").await.exited(0);
    let shown = tofu.run("show -json -plan=plan").await.exited(0).stdout;
    let mut theirs: Json =
        serde_json::from_str(&shown.replace("registry.opentofu.org", "registry.terraform.io")).unwrap();
    as_terraform_writes(&mut theirs["configuration"]["root_module"]);

    let ours = site.json_plan(json!({"files": Json::from_iter(VARIED)})).await;
    for section in ["configuration", "variables"] {
        assert!(ours[section] == theirs[section], "ours: {}\ntheirs: {}", ours[section], theirs[section]);
    }
    for list in ["/resource_changes", "/planned_values/root_module/resources"] {
        let addresses = |plan: &Json| each(plan.pointer(list).expect("a list"), &["address"]);
        assert_eq!(addresses(&ours), addresses(&theirs));
    }
}

/// checkov ties an ACL to its bucket by these references, as the bucket's id is not known yet.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn a_scanner_can_follow_a_public_acl_to_its_bucket() {
    let (url, site) = (provided("TRUEUP_TEST_MOTO"), Site::open().await);
    let plan = site
        .json_plan(hcl(&format!(
            r#"provider "aws" {{
                 region = "eu-west-1"; access_key = "hunter2-access"; secret_key = "hunter2-secret"
                 skip_credentials_validation = true; skip_metadata_api_check = true; skip_requesting_account_id = true
                 https_proxy = "{url}"
                 endpoints {{; s3 = "{url}"; sts = "{url}"; iam = "{url}" ;}}
               }}
               resource "aws_s3_bucket" "site" {{; bucket = "site" ;}}
               resource "aws_s3_bucket_acl" "site" {{; bucket = aws_s3_bucket.site.id; acl = "public-read" ;}}"#
        )))
        .await;
    let configuration = &plan["configuration"];
    let acl = json!({
        "address": "aws_s3_bucket_acl.site", "mode": "managed", "type": "aws_s3_bucket_acl", "name": "site",
        "provider_config_key": "aws", "schema_version": 0,
        "expressions": {
            "acl": {"constant_value": "public-read"},
            "bucket": {"references": ["aws_s3_bucket.site.id", "aws_s3_bucket.site"]},
        },
    });
    assert_eq!(configuration["root_module"]["resources"][1], acl);
    let planned = &plan["planned_values"]["root_module"]["resources"][1];
    assert_eq!((&planned["address"], &planned["values"]["acl"]), (&acl["address"], &json!("public-read")));
    assert_eq!(planned["values"].get("bucket"), None);
    let settings = &configuration["provider_config"]["aws"]["expressions"];
    assert_eq!(settings["region"], json!({"constant_value": "eu-west-1"}));
    assert_eq!(settings["secret_key"], json!({"constant_value": null}));
    assert!(!plan.to_string().contains("hunter2"), "{plan}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn what_ends_up_in_a_secret_is_masked_where_it_comes_from_and_policies_see_it() {
    let site = Site::open().await;
    site.workspace.put("/variables/stored", json!({"text": "hunter2-stored", "sensitive": true})).await.ok();
    let root = r#"
        variable "declared" {; sensitive = true; default = "hunter2-default" ;}
        variable "stored" {}
        variable "plain" { default = "hunter2-plain" }
        variable "proxy" { default = "hunter2-proxy" }
        variable "files" { default = { a = "hunter2-each" } }
        variable "wrapped" { default = "hunter2-wrapped" }
        variable "name" { default = "shown" }
        locals { content = "${var.plain}!" }
        provider "tls" {; proxy {; url = "http://127.0.0.1:1"; username = "u"; password = var.proxy ;};}
        resource "tls_private_key" "key" { algorithm = "ED25519" }
        resource "local_sensitive_file" "constant" {; filename = var.name; content = "hunter2-constant" ;}
        resource "local_sensitive_file" "local" {; filename = "b"; content = local.content ;}
        resource "local_sensitive_file" "each" {; for_each = var.files; filename = each.key; content = each.value ;}
        resource "local_sensitive_file" "off" {; count = 0; filename = "c"; content = "hunter2-off" ;}
        resource "terraform_data" "wrapped" { input = sensitive(var.wrapped) }
        module "inner" {; source = "./inner"; content = "hunter2-argument"; token = "hunter2-token" ;}
        output "secret" {; value = "hunter2-output"; sensitive = true ;}"#;
    let inner = r#"
        variable "content" {}
        variable "token" { sensitive = true }
        resource "local_sensitive_file" "it" {; filename = "d"; content = var.content ;}"#;
    let order = json!({"files": {"main.tf": hcl(root), "inner/main.tf": hcl(inner)}});
    let plan = site.json_plan(order.clone()).await;
    assert!(!plan.to_string().contains("hunter2"), "{plan}");
    assert_eq!(plan["variables"]["name"], json!({"value": "shown"}));
    assert_eq!(plan["variables"]["declared"], json!({"value": null}));
    let written = declared(&plan["configuration"]["root_module"], "local_sensitive_file.constant");
    assert_eq!(*written, json!({"content": {"constant_value": null}, "filename": {"references": ["var.name"]}}));

    let policy = r#"package main
        deny contains "a password is written out" if {
            input.configuration.root_module.resources[_].expressions.content.constant_value == "hunter2-constant"
        }
        deny contains input.variables.plain.value if input.variables.plain.value"#;
    site.workspace.put("/policies/p", json!({"source": policy})).await.ok();
    let judged = site.workspace.plan(order).await;
    assert_eq!(each(&judged["review"]["rulings"], &["level", "rule"])[0], "deny main.deny");
    assert!(!judged.to_string().contains("hunter2"), "{judged}");
}
