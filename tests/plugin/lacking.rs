//! What a native type lacks takes it to the plugin. The lab's program stands in for CloudStack's plugin here.

use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use super::{Site, Tofu, assert_says, hcl, installed, link};
use crate::cloudstack::simulator::{API_KEY, CloudStack, SECRET_KEY};
use crate::postgresql::Postgres;
use crate::support::project::Project;
use crate::support::provided;
use crate::support::service::{Service, each};

const ROLE: &str = r#"resource "postgresql_role" "app" { name = "never_made" };"#;
const RELEASE: &str = "registry.opentofu.org/hashicorp/cloudstack/1.0.0";

/// A mirror with both plugins. The stand-in's package is its folder `package`.
fn mirror() -> TempDir {
    let (mirror, (version, postgresql)) = (TempDir::new().expect("a folder"), installed("postgresql"));
    let (program, package) = (Path::new(&provided("TRUEUP_TEST_LAB")).to_owned(), mirror.path().join("package"));
    std::fs::create_dir(&package).expect("a folder");
    std::fs::copy(program.join("terraform-provider-lab"), package.join("terraform-provider-cloudstack"))
        .expect("a copy");
    link(mirror.path(), RELEASE, &package);
    link(mirror.path(), &format!("registry.terraform.io/hashicorp/postgresql/{version}"), &postgresql);
    mirror
}

fn provider(cloud: &CloudStack) -> String {
    let keys = format!("api_key = {API_KEY:?}; secret_key = {SECRET_KEY:?}");
    format!(r#"provider "cloudstack" {{; api_url = {}; {keys} ;}};"#, cloud.settings()["api_url"])
}

fn network(cloud: &CloudStack, arguments: &str) -> String {
    let required = r#"name = "lan"; cidr = "10.1.1.0/24"; zone = "east"; network_offering = "isolated""#;
    provider(cloud) + &format!(r#"resource "cloudstack_network" "lan" {{; {required}; {arguments} ;}};"#)
}

/// Documents that each use something that only the plugin has, with its name.
fn beyond_the_native_type(cloud: &CloudStack) -> [(String, &'static str); 5] {
    let with_output = |value: &str| network(cloud, "") + &format!(r#"output "it" {{; value = {value} ;}}"#);
    [
        (network(cloud, "bypass_vlan_overlap_check = true"), "bypass_vlan_overlap_check"),
        (network(cloud, "lifecycle {; ignore_changes = [ip6gateway] ;}"), "ip6gateway"),
        (with_output("cloudstack_network.lan.ip6cidr"), "ip6cidr"),
        (with_output(r#"[for it in [cloudstack_network.lan] : try(it.ip6cidr, "none")]"#), "ip6cidr"),
        (Postgres::find().provider(json!({"aws_rds_iam_region": "eu-west-1"})) + ROLE, "aws_rds_iam_region"),
    ]
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, lab plugin)"]
async fn the_plugin_serves_a_type_for_an_argument_a_read_or_a_setting() {
    let (mirror, cloud) = (mirror(), CloudStack::new().await);
    let site = Site::on(mirror.path(), &[]).await;
    let tier = async |document: &str| {
        let plan = site.workspace.plan(hcl(document)).await;
        each(&plan["changes"], &["served_by"]).concat().split(' ').next().unwrap().to_owned()
    };
    for (document, name) in beyond_the_native_type(&cloud) {
        assert_eq!(tier(&document).await, "plugin", "{name}");
    }
    let output = |value| network(&cloud, "") + &format!(r#"output "it" {{; value = {value}; sensitive = true ;}}"#);
    assert_eq!(tier(&output("cloudstack_network.lan")).await, "plugin");
    assert_eq!(tier(&output("[for it in [cloudstack_network.lan] : it.name]")).await, "native");
    assert_says(&site.refusal(&network(&cloud, "gatway = null")).await, "unknown_attribute", r#"mean "gateway""#);

    let mut settings = Postgres::find().settings();
    settings["aws_rds_iam_region"] = json!("eu-west-1");
    site.workspace.connect("postgresql", settings).await;
    assert_eq!(tier(ROLE).await, "plugin");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn without_the_plugin_the_error_names_what_is_lacking() {
    let (mirror, cloud) = (TempDir::new().unwrap(), CloudStack::new().await);
    let site = Site::on(mirror.path(), &[]).await;
    for (document, name) in beyond_the_native_type(&cloud) {
        let plan = site.workspace.try_plan(hcl(&document)).await;
        assert_says(plan.error(), "unsupported", &format!("{name:?} is not supported"));
        assert_says(plan.error(), "unsupported", "trueup init");
        assert_eq!(plan["diagnostics"].as_array().unwrap().len(), 1, "{plan}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins, lab plugin)"]
async fn what_only_the_pushed_state_uses_still_takes_the_plugin() {
    let (mirror, cloud) = (mirror(), CloudStack::new().await);
    let (site, bare) = (Site::on(mirror.path(), &[]).await, Service::start().await);
    let tofu = Tofu::with(&[], Project::without_server());
    link(&tofu.project.folder.with_file_name("mirror"), RELEASE, &mirror.path().join("package"));
    tofu.apply(&network(&cloud, "bypass_vlan_overlap_check = true")).await;
    let refusal = bare.workspace("test").put("/state", tofu.state()).await;
    assert!(refusal.status == 400 && refusal.text.contains("bypass_vlan_overlap_check"), "{}", refusal.text);

    site.push_whole(&tofu.state()).await;
    assert_eq!(site.workspace.apply(hcl(&provider(&cloud))).await.changes(), ["delete cloudstack_network.lan"]);
    assert_eq!(cloud.take_calls(), [""; 0], "only the native type would have called the cloud");
}
