//! How plugins run, and what happens when one crashes or hangs, or its worker dies.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use tempfile::TempDir;

use super::kubernetes::deployment;
use super::{Site, assert_says, hcl, target};
use crate::support::cluster::Cluster;
use crate::support::eventually;
use crate::support::service::Job;

/// A plugin that the test's own trueup has started.
struct Child(i32);

impl Site {
    fn plugins(&self) -> Vec<Child> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.service.process.id())).expect("a server");
        let lists = threads.flatten().filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
        let children = lists.flat_map(|list| Vec::from_iter(list.split_whitespace().flat_map(str::parse).map(Child)));
        children.filter(Child::is_running).collect()
    }

    /// Starts an apply whose create never ends, and gives its plugin once the object is there.
    async fn stall(&self, cluster: &Cluster) -> (String, Job, Child) {
        let namespace = cluster.namespace().await;
        let document = hcl(&(cluster.provider() + &deployment(&format!("{namespace:?}"), "web", 1, true)));
        let apply = self.workspace.start_apply(&self.workspace.plan(&document).await).await;
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/web");
        eventually("the deployment", async || cluster.get(&path).await).await;
        let plugin = eventually("one plugin", async || <[Child; 1]>::try_from(self.plugins()).ok()).await;
        let [plugin] = plugin;
        (
            document + &format!("import {{\nto = kubernetes_deployment_v1.web\nid = \"{namespace}/web\"\n}}"),
            apply,
            plugin,
        )
    }

    async fn end_of(&self, apply: &Job) -> Job {
        Job::from(self.service.get(&format!("/applies/{}?wait=300", apply.id())).await.ok())
    }
}

impl Child {
    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.0)).unwrap_or_default()
    }

    fn is_running(&self) -> bool {
        self.read("cmdline").contains("terraform-provider-")
    }

    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0), signal).expect("a plugin that runs");
    }
}

/// A mirror whose one plugin, `hashicorp/broken`, is this script.
fn scripted(script: &str) -> TempDir {
    let mirror = TempDir::new().expect("a folder");
    let folder = mirror.path().join("registry.terraform.io/hashicorp/broken/1.0.0").join(target());
    let program = folder.join("terraform-provider-broken");
    std::fs::create_dir_all(&folder).expect("a folder");
    std::fs::write(&program, format!("#!/bin/sh\n{script}\n")).expect("a script");
    std::fs::set_permissions(program, std::fs::Permissions::from_mode(0o755)).expect("a script");
    mirror
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_plugin_has_a_clean_environment_a_copy_of_the_upload_and_no_root() {
    let site = Site::open().await;
    let document = hcl(r#"
        data "local_file" "it" {
          for_each = { own = "note.txt", status = "/proc/self/status", variables = "/proc/self/environ" }
          filename = each.value
        }
        output "it" {; value = { for name, file in data.local_file.it : name => file.content } ;}"#);
    let plan = site.workspace.plan(json!({"files": {"main.tf": document, "note.txt": "uploaded"}})).await;
    let text = |name: &str| plan["outputs"]["it"]["value"][name].as_str().unwrap();
    assert_eq!(text("own"), "uploaded");
    assert!(text("status").contains("\nUid:\t") && !text("status").contains("\nUid:\t0\t"));
    let variables: Vec<_> = text("variables").split('\0').filter_map(|entry| entry.split_once('=')).collect();
    assert_eq!(
        Vec::from_iter(variables.iter().map(|(name, _)| *name)).join(" "),
        "HOME PATH PLUGIN_PROTOCOL_VERSIONS PLUGIN_UNIX_SOCKET_DIR TF_LOG_PROVIDER_LOCAL TF_LOG_SDK \
         TF_PLUGIN_MAGIC_COOKIE TMPDIR"
    );
    let home = PathBuf::from(variables[0].1);
    eventually("the plugin and its folder to go", async || (site.plugins().is_empty() && !home.exists()).then_some(()))
        .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_plugin_that_does_not_start_fails_the_plan_with_its_output() {
    for (script, phrases) in [
        ("echo 'no licence key' >&2; exit 3", ["exit status: 3", "no licence key"]),
        ("echo '1|4|unix|/nowhere|netrpc'", ["protocol 5 or 6", "netrpc"]),
        ("echo 'still thinking' >&2; sleep 600", ["said nothing for 10 s", "still thinking"]),
    ] {
        let mirror = scripted(script);
        let site = Site::on(mirror.path(), &["--plugin-timeout", "10"]).await;
        let error = site.refusal(r#"resource "broken_thing" "a" {}"#).await;
        phrases.iter().for_each(|phrase| assert_says(&error, "plugin_unavailable", phrase));
        eventually("the plugin to go", async || site.plugins().is_empty().then_some(())).await;
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_crash_in_a_create_blocks_the_address_until_the_object_is_imported() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    let (importing, apply, plugin) = site.stall(&cluster).await;
    plugin.signal(Signal::SIGQUIT);
    let apply = site.end_of(&apply).await;
    assert_says(apply.error(), "outcome_unknown", "has ended (exit status: 2). Its last output:\n  SIGQUIT: quit");

    let (document, _) = importing.split_once("import {").unwrap();
    assert_says(site.workspace.try_plan(document).await.error(), "outcome_unknown", "add an import block");
    site.workspace.apply(importing.replace("wait_for_rollout = true", "wait_for_rollout = false")).await;
    assert_eq!(site.workspace.addresses().await, ["kubernetes_deployment_v1.web"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_frozen_plugin_fails_its_step_and_the_service_goes_on() {
    let (mirror, cluster) = (super::mirror(), Cluster::connect());
    let site = Site::on(&mirror, &["--plugin-timeout", "30"]).await;
    let (_, apply, plugin) = site.stall(&cluster).await;
    plugin.signal(Signal::SIGSTOP);
    assert_says(site.end_of(&apply).await.error(), "outcome_unknown", "did not answer within 30 s");
    eventually("the plugin to go", async || (!plugin.is_running()).then_some(())).await;
    site.service.workspace("other").apply(r#"resource "random_pet" "a" {}"#).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_plugin_and_its_folder_do_not_outlive_a_killed_worker() {
    let (mut site, cluster) = (Site::open().await, Cluster::connect());
    let (_, _, plugin) = site.stall(&cluster).await;
    let group: i32 = nix::unistd::getpgid(Some(Pid::from_raw(plugin.0))).unwrap().as_raw();
    let folder = PathBuf::from(Child(group).read("cmdline").split_terminator('\0').next_back().unwrap());
    assert!(folder.join("upload/main.tf").exists());
    site.service.process.kill();
    eventually("the plugin and its folder to go", async || (!plugin.is_running() && !folder.exists()).then_some(()))
        .await;
}
