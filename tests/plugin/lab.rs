//! The corners of the protocol, through the tests' own provider. Its source is in `lab/`, and
//! `TRUEUP_TEST_LAB` is the folder of its program.

use std::fs::Permissions;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{Site, hcl, installed, link};
use crate::support::provided;

/// A server that has the provider as versions 1.0.0 and 2.0.0.
pub(super) struct Lab {
    site: Site,
    pub mirror: TempDir,
}

impl Lab {
    pub async fn open() -> Self {
        Self::with(&[], &[]).await
    }

    /// The server also has these packaged plugins, and takes these arguments.
    pub async fn with(plugins: &[&str], arguments: &[&str]) -> Self {
        let (program, mirror) = (PathBuf::from(provided("TRUEUP_TEST_LAB")), TempDir::new().expect("a folder"));
        // A plugin may run as another user.
        std::fs::set_permissions(&mirror, Permissions::from_mode(0o755)).expect("a mode");
        for version in ["1.0.0", "2.0.0"] {
            link(mirror.path(), &format!("example.com/trueup/lab/{version}"), &program);
        }
        for name in plugins {
            let (version, folder) = installed(name);
            link(mirror.path(), &format!("registry.terraform.io/hashicorp/{name}/{version}"), &folder);
        }
        Self { site: Site::on(mirror.path(), arguments).await, mirror }
    }

    pub async fn attributes(&self, address: &str) -> Json {
        self.stored(address).await["attributes"].take()
    }
}

impl Deref for Lab {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl DerefMut for Lab {
    fn deref_mut(&mut self) -> &mut Site {
        &mut self.site
    }
}

pub(super) fn document(blocks: &str) -> String {
    at_version(">= 1", blocks)
}

pub(super) fn at_version(constraint: &str, blocks: &str) -> String {
    let lab = format!(r#"lab = {{ source = "example.com/trueup/lab", version = "{constraint}" }}"#);
    hcl(&format!("terraform {{; required_providers {{; {lab} ;}} ;}};{blocks}"))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn what_a_deferred_data_source_computes_inside_an_argument_reaches_its_user() {
    let lab = Lab::open().await;
    let document = document(
        r#"resource "terraform_data" "name" { input = "ada" }
        data "lab_directory" "team" {; owner = { name = terraform_data.name.output }; members = [{ name = "bob" }] ;}
        resource "lab_note" "owner" { text = data.lab_directory.team.owner.email }
        resource "lab_note" "member" { text = data.lab_directory.team.members[0].email }"#,
    );
    lab.converge(&document).await;
    assert_eq!(lab.attributes("lab_note.owner").await["text"], "ada@example.com");
    assert_eq!(lab.attributes("lab_note.member").await["text"], "bob@example.com");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_tilde_before_a_major_version_stays_within_it() {
    let lab = Lab::open().await;
    for (constraint, version) in [("~> 1", "1.0.0"), (">= 1", "2.0.0")] {
        let plan = lab.workspace.plan(at_version(constraint, r#"resource "lab_note" "a" {}"#)).await;
        assert_eq!(plan["changes"][0]["served_by"], format!("plugin example.com/trueup/lab {version}"));
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn another_account_or_cluster_is_another_endpoint_and_other_credentials_are_not() {
    let lab = Lab::open().await;
    let kubeconfig = |server: &str, token: &str| {
        json!({
            "current-context": "main",
            "contexts": [{"name": "main", "context": {"cluster": "main", "user": "main"}}],
            "clusters": [{"name": "main", "cluster": {"server": server}}],
            "users": [{"name": "main", "user": {"token": token}}],
        })
        .to_string()
    };
    let order = |settings: &str| {
        json!({"files": {
            "main.tf": document(&format!(r#"provider "lab" {{; {settings} ;}}; resource "lab_note" "a" {{}}"#)),
            "dev.yaml": kubeconfig("https://dev.example.com", "first"),
            "renewed.yaml": kubeconfig("https://dev.example.com", "second"),
            "prod.yaml": kubeconfig("https://prod.example.com", "first"),
        }})
    };
    let role = |arn: &str| format!(r#"assume_role {{ role_arn = "arn:aws:iam::{arn}" }}"#);
    let cases = [
        [r#"profile = "dev""#, r#"profile = "dev"; access_key = "new"; token = "new""#, r#"profile = "prod""#],
        [&role("111111111111:role/ops"), &role("111111111111:role/deploy"), &role("222222222222:role/ops")],
        [r#"config_path = "dev.yaml""#, r#"config_path = "renewed.yaml""#, r#"config_path = "prod.yaml""#],
    ];
    for (number, [first, rotated, elsewhere]) in cases.into_iter().enumerate() {
        let workspace = lab.service.workspace(&format!("case-{number}"));
        workspace.apply(order(first)).await;
        workspace.assert_settled(order(rotated)).await;
        assert_eq!(workspace.try_plan(order(elsewhere)).await.error()["code"], "endpoint_changed", "{elsewhere}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn read_only_credentials_may_have_a_profile_of_their_own() {
    let lab = Lab::open().await;
    let document = document(r#"resource "lab_note" "a" {}"#);
    lab.workspace.connect("lab", json!({"profile": "writer"})).await;
    lab.workspace.put("/connections/lab?read_only=true", json!({"settings": {"profile": "reader"}})).await.ok();
    lab.converge(&document).await;

    lab.workspace.connect("lab", json!({"profile": "prod"})).await;
    assert_eq!(lab.refusal(&document).await["code"], "endpoint_changed");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn removing_a_first_element_replaces_where_a_later_position_must() {
    let lab = Lab::open().await;
    let server = |disks: &[(&str, &str)]| {
        let disks = Json::from_iter(disks.iter().map(|(name, zone)| json!({"name": name, "zone": zone})));
        document(&format!(r#"resource "lab_server" "a" {{ disks = {disks} }}"#))
    };
    let disks = [("system", "north"), ("logs", "north"), ("data", "south")];
    lab.converge(&server(&disks)).await;
    let id = lab.attributes("lab_server.a").await["id"].take();
    assert_eq!(lab.converge(&server(&disks[1..])).await.changes(), ["replace lab_server.a"]);
    assert_ne!(lab.attributes("lab_server.a").await["id"], id);
    assert_eq!(
        lab.converge(&server(&[("logs", "north"), ("files", "south")])).await.changes(),
        ["update lab_server.a"]
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_write_only_value_replaces_where_the_plugin_says_so() {
    let lab = Lab::open().await;
    let login = |password: &str| document(&format!(r#"resource "lab_login" "a" {{ password = "{password}" }}"#));
    lab.converge(&login("first-password")).await;
    let id = lab.attributes("lab_login.a").await["id"].take();
    let plan = lab.converge(&login("second-password")).await;
    assert_eq!(plan.changes(), ["replace lab_login.a"]);
    assert!(!plan.to_string().contains("-password"), "{plan}");
    assert_ne!(lab.attributes("lab_login.a").await["id"], id);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_delete_that_the_plugin_refuses_fails_the_plan() {
    let lab = Lab::open().await;
    let vault = |locked: bool| {
        let user = r#"resource "lab_note" "user" { text = lab_vault.a.id }"#;
        document(&format!(r#"resource "lab_vault" "a" {{ locked = {locked} }}; {user}"#))
    };
    lab.converge(&vault(true)).await;
    super::assert_says(lab.workspace.try_plan(json!({"destroy": true})).await.error(), "rejected", "vault is locked");
    super::assert_says(&lab.refusal(&document("")).await, "rejected", "vault is locked");

    lab.converge(&vault(false)).await;
    assert_eq!(lab.workspace.destroy().await.changes().len(), 2);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_nested_value_of_any_type_outlasts_a_new_version() {
    let lab = Lab::open().await;
    let record = r#"resource "lab_record" "a" { content = { payload = { tags = toset(["a"]), size = 1 } } }"#;
    lab.converge(&at_version("1.0.0", record)).await;
    let before = lab.attributes("lab_record.a").await;
    assert_eq!(lab.converge(&at_version("2.0.0", record)).await.changes(), [""; 0]);
    assert_eq!(lab.attributes("lab_record.a").await, before);
}
