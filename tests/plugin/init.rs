//! `trueup init`, against a stand-in for a registry and a server with no plugin folder.

use serde_json::json;

use super::hcl;
use super::install::{Flaw, Registry};
use crate::support::project::Project;
use crate::support::service::{Service, each};

/// Only a module names the provider.
fn project(service: &Service, registry: &Registry) -> Project {
    let (project, source) = (Project::on(service), &registry.source);
    let module = format!(
        r#"terraform {{; required_providers {{; random = {{ source = "{source}", version = "~> 1.0" }} ;}};}}
        resource "random_pet" "it" {{}}; resource "terraform_data" "it" {{}}"#
    );
    project.write("main.tf", r#"module "pet" { source = "./pet" }"#).write("pet/main.tf", hcl(&module));
    project
}

fn lock(project: &Project, registry: &Registry, checksum: &str) {
    let entry = format!(r#"provider "{}" {{; version = "1.2.0"; hashes = ["zh:{checksum}"] ;}}"#, registry.source);
    project.write(".terraform.lock.hcl", hcl(&entry));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn an_admin_installs_once_and_a_worker_runs_the_package() {
    let (service, registry) = (Service::start_with(&["--workers", "0"]).await, Registry::signed().await);
    let planner = service.issue("planner", None).await;
    let (admins, planners) = (project(&service, &registry), project(&service, &registry));
    let planners = planners.with_variable("TRUEUP_TOKEN", &planner.token);
    planners.run("init").await.exited(1).saying(&[&registry.source, "An admin of all workspaces"]);
    assert_eq!(registry.downloads(), 0);

    let usual = "init -input=false -lock=false -lock-timeout=5m -backend=false -reconfigure -no-color";
    admins.run(usual).await.exited(0).saying(&["Installed", "1.2.0", &registry.key_id]);
    admins.run("init -upgrade").await.exited(0).saying(&["1.2.0 is there already"]);
    planners.run("init").await.exited(0);
    assert_eq!(registry.downloads(), 1);
    let listed = each(&planner.get("/providers").await["items"], &["source", "version", "checksum"]);
    assert_eq!(listed, [format!("{} 1.2.0 {}", registry.source, registry.checksum)]);
    assert!(service.database.count("package_chunks").await > 1);

    let elsewhere = tempfile::tempdir().unwrap();
    let mut worker = crate::support::process::trueup();
    let settings = service.command("worker");
    worker.arg("worker").arg("--data-dir").arg(elsewhere.path());
    worker.envs(settings.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let _worker = crate::support::process::Process::spawn(&mut worker);
    admins.run("apply --auto-approve").await.exited(0).saying(&["2 added"]);

    let release = format!("/providers?source={}&version=1.2.0", registry.source);
    assert_eq!(service.delete(&release).await.status, 204);
    service.delete(&release).await.refused(404, "provider_not_found");
    assert_eq!(service.database.count("package_chunks").await, 0);
    assert_eq!(service.database.count("audit_log WHERE action IN ('provider_install', 'provider_delete')").await, 2);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_package_needs_a_signature_or_a_lock_file_that_it_matches() {
    let (service, registry) = (Service::start().await, Registry::unsigned().await);
    let project = project(&service, &registry);
    project.run("init").await.exited(1).saying(&["was not installed"]);
    lock(&project, &registry, &"0".repeat(64));
    project.run("init").await.exited(1).saying(&["was not installed"]);
    assert_eq!(service.get("/providers").await["items"], json!([]));
    lock(&project, &registry, &registry.checksum);
    project.run("init").await.exited(0).saying(&["by the lock file's checksum"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_private_registry_gets_the_users_token_and_a_native_provider_only_warns() {
    let (service, registry) = (Service::start().await, Registry::with(Flaw::NeedsToken).await);
    let (project, host) = (project(&service, &registry), registry.source.split('/').next().unwrap());
    let native = format!(r#"terraform {{; required_providers {{; kafka = {{ source = "{host}/ops/kafka" }} ;}};}}"#);
    project.write("native.tf", hcl(&native)).run("init").await.exited(1);
    let project = project.with_variable(&format!("TF_TOKEN_{}", host.replace(['.', ':'], "_")), "registry-token");
    project.run("init").await.exited(0).saying(&["Installed", "kafka has only the types that trueup serves natively"]);
}
