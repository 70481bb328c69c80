//! How plugins run, and what happens when one crashes or hangs, or its worker dies.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::confinement::printed;
use super::kubernetes::deployment;
use super::{Site, assert_says, hcl, mirror, target};
use crate::support::cluster::Cluster;
use crate::support::eventually;
use crate::support::service::Job;

/// A plugin that the test's own trueup has started.
struct Child(i32);

impl Site {
    /// Each runs under a supervisor, which is the server's child.
    fn plugins(&self) -> Vec<Child> {
        let supervisors = Child(self.service.process.id().cast_signed()).children();
        supervisors.iter().flat_map(Child::children).filter(Child::is_running).collect()
    }

    async fn without_spares(arguments: &[&str]) -> Self {
        Self::on(&mirror(), &[&["--spare-plugins", "0"], arguments].concat()).await
    }

    async fn only_plugin(&self) -> Child {
        let [plugin] = eventually("one plugin", async || <[Child; 1]>::try_from(self.plugins()).ok()).await;
        plugin
    }

    /// Starts an apply whose create never ends, and gives its plugin once the object is there.
    async fn stall(&self, cluster: &Cluster) -> (String, Job, Child) {
        let namespace = cluster.namespace().await;
        let document = hcl(&(cluster.provider() + &deployment(&format!("{namespace:?}"), "web", 1, true)));
        let apply = self.workspace.start_apply(&self.workspace.plan(&document).await).await;
        let path = format!("/apis/apps/v1/namespaces/{namespace}/deployments/web");
        eventually("the deployment", async || cluster.get(&path).await).await;
        let plugin = self.only_plugin().await;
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
    fn children(&self) -> Vec<Self> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.0)).into_iter().flatten().flatten();
        let lists: String =
            threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
        lists.split_whitespace().flat_map(str::parse).map(Self).collect()
    }

    fn folder(&self) -> PathBuf {
        std::fs::read_link(format!("/proc/{}/cwd", self.0)).expect("a plugin that runs")
    }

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
    let site = Site::without_spares(&[]).await;
    let names = printed(&site.workspace, "env -u PWD -u SHLVL -u _ | cut -d= -f1 | LC_ALL=C sort").await;
    assert_eq!(
        names,
        "HOME PATH PLUGIN_PROTOCOL_VERSIONS PLUGIN_UNIX_SOCKET_DIR TF_LOG_PROVIDER_EXTERNAL TF_LOG_SDK \
         TF_PLUGIN_MAGIC_COOKIE TMPDIR"
    );
    assert_ne!(printed(&site.workspace, "id -u").await, "0");
    // Neither a process that has left its session nor a closed folder stays behind.
    let script = "mkdir -p a/b; chmod 0 a; setsid sleep 100 >/dev/null 2>&1 & echo $! $PWD";
    let left = printed(&site.workspace, script).await;
    let (process, home) = left.split_once(' ').unwrap();
    let home = PathBuf::from(home);
    eventually("the process to go", async || Child(process.parse().unwrap()).read("comm").is_empty().then_some(()))
        .await;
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
    let (site, cluster) = (Site::without_spares(&[]).await, Cluster::connect());
    let (importing, apply, plugin) = site.stall(&cluster).await;
    plugin.signal(Signal::SIGQUIT);
    let apply = site.end_of(&apply).await;
    assert_says(apply.error(), "outcome_unknown", "has ended (exit status: 2). Its last output:\n  SIGQUIT: quit");

    let (document, _) = importing.split_once("import {").unwrap();
    assert_says(&site.workspace.plan(document).await["diagnostics"][0], "outcome_unknown", "add an import block");
    site.workspace.apply(importing.replace("wait_for_rollout = true", "wait_for_rollout = false")).await;
    assert_eq!(site.workspace.addresses().await, ["kubernetes_deployment_v1.web"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_frozen_plugin_fails_its_step_and_the_service_goes_on() {
    let (site, cluster) = (Site::without_spares(&["--plugin-timeout", "30"]).await, Cluster::connect());
    let (_, apply, plugin) = site.stall(&cluster).await;
    plugin.signal(Signal::SIGSTOP);
    assert_says(site.end_of(&apply).await.error(), "outcome_unknown", "did not answer within 30 s");
    eventually("the plugin to go", async || (!plugin.is_running()).then_some(())).await;
    site.service.workspace("other").apply(r#"resource "random_pet" "a" {}"#).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_plugin_and_its_folder_do_not_outlive_a_killed_worker() {
    let (mut site, cluster) = (Site::without_spares(&[]).await, Cluster::connect());
    let (_, _, plugin) = site.stall(&cluster).await;
    let folder = plugin.folder();
    assert!(folder.join("main.tf").exists());
    site.service.process.kill();
    eventually("the plugin and its folder to go", async || (!plugin.is_running() && !folder.exists()).then_some(()))
        .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_spare_serves_its_own_workspace_once_and_the_oldest_gives_way() {
    async fn folder_of_a_job(site: &Site, workspace: &str) -> PathBuf {
        printed(&site.service.workspace(workspace), "pwd").await.into()
    }
    async fn spare_after(site: &Site, used: &[&PathBuf]) -> PathBuf {
        let is_gone = || used.iter().all(|folder| !folder.exists());
        eventually("the used folders to go", async || is_gone().then_some(())).await;
        site.only_plugin().await.folder()
    }
    let site = Site::on(&mirror(), &["--spare-plugins", "1"]).await;
    let first = folder_of_a_job(&site, "a").await;
    let spare = spare_after(&site, &[&first]).await;
    assert!(!spare.join("main.tf").exists());
    assert_eq!(folder_of_a_job(&site, "a").await, spare);

    let next = spare_after(&site, &[&spare]).await;
    let other = folder_of_a_job(&site, "b").await;
    assert_ne!(other, next);
    spare_after(&site, &[&next, &other]).await;
}
