//! The corners of the protocol, through the tests' own provider. Its source is in `lab/`, and
//! `TRUEUP_TEST_LAB` is the folder of its program.

use std::fs::Permissions;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{Site, hcl, link};
use crate::support::provided;

/// A server that has the provider as versions 1.0.0 and 2.0.0.
pub(super) struct Lab {
    site: Site,
    _mirror: TempDir,
}

impl Lab {
    pub async fn open() -> Option<Self> {
        let (program, mirror) = (PathBuf::from(provided("TRUEUP_TEST_LAB")?), TempDir::new().expect("a folder"));
        // A plugin may run as another user.
        std::fs::set_permissions(&mirror, Permissions::from_mode(0o755)).expect("a mode");
        for version in ["1.0.0", "2.0.0"] {
            link(mirror.path(), &format!("example.com/trueup/lab/{version}"), &program);
        }
        Some(Self { site: Site::on(mirror.path(), &[]).await?, _mirror: mirror })
    }

    async fn attributes(&self, address: &str) -> Json {
        self.stored(address).await["attributes"].take()
    }
}

impl Deref for Lab {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

pub(super) fn document(blocks: &str) -> String {
    at_version(">= 1", blocks)
}

fn at_version(constraint: &str, blocks: &str) -> String {
    let lab = format!(r#"lab = {{ source = "example.com/trueup/lab", version = "{constraint}" }}"#);
    hcl(&format!("terraform {{; required_providers {{; {lab} ;}} ;}};{blocks}"))
}

#[tokio::test]
async fn what_a_deferred_data_source_computes_inside_an_argument_reaches_its_user() {
    let Some(lab) = Lab::open().await else { return };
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
async fn a_tilde_before_a_major_version_stays_within_it() {
    let Some(lab) = Lab::open().await else { return };
    for (constraint, version) in [("~> 1", "1.0.0"), (">= 1", "2.0.0")] {
        let plan = lab.workspace.plan(at_version(constraint, r#"resource "lab_note" "a" {}"#)).await;
        assert_eq!(plan["changes"][0]["served_by"], format!("plugin example.com/trueup/lab {version}"));
    }
}

#[tokio::test]
async fn another_account_or_cluster_is_another_endpoint_and_other_credentials_are_not() {
    let Some(lab) = Lab::open().await else { return };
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
async fn read_only_credentials_may_have_a_profile_of_their_own() {
    let Some(lab) = Lab::open().await else { return };
    let document = document(r#"resource "lab_note" "a" {}"#);
    lab.workspace.connect("lab", json!({"profile": "writer"})).await;
    lab.workspace.put("/connections/lab?read_only=true", json!({"settings": {"profile": "reader"}})).await.ok();
    lab.converge(&document).await;

    lab.workspace.connect("lab", json!({"profile": "prod"})).await;
    assert_eq!(lab.refusal(&document).await["code"], "endpoint_changed");
}
