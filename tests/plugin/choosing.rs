//! Which plugin runs: sources, version constraints, the lock file and the workspace's settings.

use serde_json::json;
use tempfile::TempDir;

use super::{Site, Tofu, assert_says, hcl, installed, link};
use crate::support::project::Project;
use crate::support::service::{Job, Service};

const PET: &str = r#"resource "random_pet" "a" {};"#;

fn requiring(source: &str, version: &str) -> String {
    format!(
        r#"terraform {{; required_providers {{; random = {{ source = "{source}", version = "{version}" }} ;}};}};{PET}"#
    )
}

/// One program under several versions.
async fn site_with(versions: &[&str]) -> (Site, TempDir) {
    let (mirror, (_, folder)) = (TempDir::new().expect("a folder"), installed("random"));
    versions
        .iter()
        .for_each(|it| link(mirror.path(), &format!("registry.terraform.io/hashicorp/random/{it}"), &folder));
    (Site::on(mirror.path(), &[]).await, mirror)
}

fn version(plan: &Job) -> &str {
    plan["changes"][0]["served_by"].as_str().and_then(|text| text.rsplit(' ').next()).expect("a plugin's change")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn the_newest_version_that_every_module_allows_runs() {
    let (site, _mirror) = site_with(&["3.2.0", "3.10.0", "4.0.0", "5.0.0-rc1"]).await;
    assert_eq!(version(&site.workspace.plan(hcl(PET)).await), "4.0.0");
    for (constraint, expected) in [("~> 3.0", "3.10.0"), ("5.0.0-rc1", "5.0.0-rc1")] {
        let plan = site.workspace.plan(hcl(&requiring("hashicorp/random", constraint))).await;
        assert_eq!((version(&plan), &plan["diagnostics"]), (expected, &json!([])));
    }
    let root = requiring("hashicorp/random", "~> 3.0") + r#"module "m" {; source = "./m" ;}"#;
    let files = json!({"main.tf": hcl(&root), "m/main.tf": hcl(&requiring("hashicorp/random", "< 3.5"))});
    assert_eq!(version(&site.workspace.plan(json!({"files": files})).await), "3.2.0");

    assert_says(&site.refusal(&requiring("hashicorp/random", "> 6")).await, "plugin_unavailable", "3.10.0, 3.2.0");
    assert_says(&site.refusal(&requiring("other/random", "> 1")).await, "unsupported", "It has hashicorp/random");
    assert_says(&site.refusal(r#"resource "shelf_box" "a" {}"#).await, "unsupported", "trueup init");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn an_apply_runs_its_plans_version_and_a_later_plan_moves_on() {
    let (site, mirror) = site_with(&["3.2.0"]).await;
    let plan = site.workspace.plan(hcl(PET)).await;
    link(mirror.path(), "registry.opentofu.org/hashicorp/random/3.3.0", &installed("random").1);
    site.workspace.carry_out(&plan).await.with_status("succeeded");
    assert_eq!(site.stored("random_pet.a").await["served_by"], "plugin hashicorp/random 3.2.0");
    assert_eq!(site.converge(PET).await.changes(), [""; 0]);
    assert_eq!(site.stored("random_pet.a").await["served_by"], "plugin hashicorp/random 3.3.0");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins)"]
async fn a_lock_file_of_opentofus_pins_the_version_and_the_checksum() {
    let (locked, _) = installed("random");
    let (site, _mirror) = site_with(&[&locked, "99.0.0"]).await;
    let tofu = Tofu::with(&["random"], Project::on(&site.service));
    tofu.project.write("main.tf", hcl(PET));
    tofu.run("init").await.exited(0);
    assert_eq!(tofu.project.json("plan").await["changes"][0]["served_by"], format!("plugin hashicorp/random {locked}"));

    let lock = std::fs::read_to_string(tofu.project.folder.join(".terraform.lock.hcl")).unwrap();
    for (document, lock, code, phrase) in [
        (PET.to_owned(), lock.replace("h1:", "h1:0"), "plugin_unavailable", "does not list"),
        (PET.to_owned(), lock.replace(&locked, "1.0.0"), "plugin_unavailable", r#"matches "1.0.0""#),
        (requiring("hashicorp/random", "> 98"), lock.clone(), "invalid", "out of date"),
        (PET.to_owned(), lock.replace("version ", "vresion "), "invalid", "Invalid lock file"),
    ] {
        let files = json!({"main.tf": hcl(&document), ".terraform.lock.hcl": lock});
        assert_says(site.workspace.try_plan(json!({"files": files})).await.error(), code, phrase);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn an_admin_narrows_the_plugins_of_a_workspace() {
    let site = Site::open().await;
    let plan = site.workspace.plan(hcl(PET)).await;
    site.set("allowed_plugins", &["hashicorp/t*"]).await;
    assert_says(&site.refusal(PET).await, "denied", "allowed_plugins");
    assert_says(site.workspace.carry_out(&plan).await.error(), "denied", "allowed_plugins");
    site.workspace.plan(r#"resource "time_static" "a" {}"#).await;
    site.workspace.put("", json!({"plugin_types": ["*_v1"]})).await.refused(400, "invalid_pattern");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn without_a_plugin_the_refusal_says_how_to_get_it() {
    let (service, mirror) = (Service::start().await, super::mirror());
    assert_says(service.workspace("test").try_plan(hcl(PET)).await.error(), "unsupported", "trueup init");
    let project = Project::without_server();
    project.write("main.tf", hcl(r#"resource "random_pet" "a" {; lenght = 2 ;}"#));
    project.run(&format!("validate --plugin-dir {}", mirror.display())).await.exited(1).saying(&[r#"mean "length""#]);
    project.run("validate --plugin-dir nowhere").await.exited(1).saying(&["cannot read the plugin folder nowhere"]);
}
