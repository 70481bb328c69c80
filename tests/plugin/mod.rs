//! Real provider plugins, run by a real trueup. `TRUEUP_TEST_PLUGINS` is a filesystem mirror of them.

mod aws;
mod cable;
mod choosing;
mod confinement;
mod credentials;
mod desk;
mod drift;
mod dump;
mod ephemeral;
mod files;
mod in_flight;
mod init;
mod install;
mod json_plan;
mod keycloak;
mod kubernetes;
mod lab;
mod lacking;
mod lambda;
mod logs;
mod moto;
mod moving;
mod own_machine;
mod parallelism;
mod postgresql;
mod processes;
mod protocol;
pub mod provider_schema;
mod provisioners;
mod secrets;
mod sharing;
mod utilities;
mod write_back;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value as Json, json};
use trueup::backends::plugin::platform;

use crate::support::project::{Project, Run};
use crate::support::service::{Job, Service, Workspace};
use crate::support::{provided, tools, unique};

struct Site {
    service: Service,
    workspace: Workspace,
}

pub fn mirror() -> PathBuf {
    provided("TRUEUP_TEST_PLUGINS").into()
}

/// The version of one of the mirror's plugins, and the folder of its program.
pub fn installed(name: &str) -> (String, PathBuf) {
    let versions = mirror().join("registry.terraform.io/hashicorp").join(name);
    let version = std::fs::read_dir(versions).expect("the plugin").flatten().next().expect("a version");
    (version.file_name().to_string_lossy().into_owned(), version.path().join(target()))
}

fn target() -> String {
    format!("{}_{}", platform().0, platform().1)
}

/// Puts the package in `folder` into another mirror, as `HOST/NAMESPACE/NAME/VERSION`.
fn link(mirror: &Path, release: &str, folder: &Path) {
    std::fs::create_dir_all(mirror.join(release)).expect("a folder");
    symlink(folder, mirror.join(release).join(target())).expect("a link");
}

/// In these tests' documents, a `;` ends a line.
fn hcl(text: &str) -> String {
    text.replace(';', "\n")
}

impl Site {
    async fn open() -> Self {
        Self::on(&mirror(), &[]).await
    }

    async fn on(mirror: &Path, arguments: &[&str]) -> Self {
        let service =
            Service::start_with(&[&["--plugin-dir", mirror.to_str().expect("a value")], arguments].concat()).await;
        Self { workspace: service.workspace("test"), service }
    }

    /// Applies, and checks that nothing is left to do and that nothing has drifted. Gives the first plan.
    async fn converge(&self, document: &str) -> Job {
        let plan = self.workspace.apply(hcl(document)).await;
        self.workspace.assert_settled(hcl(document)).await;
        plan
    }

    /// The first error of a plan, which must fail.
    async fn refusal(&self, document: &str) -> Json {
        self.workspace.try_plan(hcl(document)).await.error().clone()
    }

    /// The changes of a plan that imports one object into a new workspace.
    async fn import(&self, document: &str, address: &str, id: &str) -> Vec<String> {
        let document = format!("{}\nimport {{\nto = {address}\nid = {id:?}\n}}", hcl(document));
        self.service.workspace(&unique("import-")).plan(document).await.changes()
    }

    async fn stored(&self, address: &str) -> Json {
        let state = self.workspace.state().await;
        let found = state["resources"].as_array().into_iter().flatten().find(|it| it["address"] == address);
        found.unwrap_or_else(|| panic!("no {address} in {state}")).clone()
    }

    async fn set(&self, setting: &str, patterns: &[&str]) {
        assert_eq!(self.workspace.put("", json!({setting: patterns})).await.ok()[setting], json!(patterns));
    }

    /// OpenTofu applies `first`. trueup takes over with nothing to do, applies `second`, and hands back
    /// with nothing for OpenTofu to do. Then trueup destroys it all.
    async fn round_trip(&self, plugins: &[&str], first: &str, second: &str) {
        let tofu = Tofu::with(plugins, Project::without_server());
        tofu.project.write("main.tf", hcl(first));
        tofu.run("init").await.exited(0);
        tofu.run("apply -auto-approve").await.exited(0);
        let file = std::fs::read(tofu.project.folder.join("terraform.tfstate")).expect("a state file");
        self.workspace.put("/state", serde_json::from_slice(&file).expect("JSON")).await.ok();
        let plan = self.workspace.apply(hcl(first)).await;
        assert_eq!(plan.changes(), [""; 0], "{plan}");

        assert_ne!(self.converge(second).await.changes(), [""; 0]);
        let exported = self.workspace.get("/state?format=tfstate").await.ok();
        tofu.project.write("main.tf", hcl(second)).write("terraform.tfstate", exported.to_string());
        tofu.run("plan -detailed-exitcode").await.exited(0).saying(&["No changes."]);
        self.workspace.destroy().await;
    }
}

/// OpenTofu in a project's folder, with plugins from the mirror and never from the network.
pub struct Tofu {
    program: PathBuf,
    pub project: Project,
}

impl Tofu {
    pub fn with(plugins: &[&str], project: Project) -> Self {
        let own = project.folder.with_file_name("mirror");
        for name in plugins {
            let (version, folder) = installed(name);
            link(&own, &format!("registry.opentofu.org/hashicorp/{name}/{version}"), &folder);
        }
        project
            .write("../.tofurc", hcl(&format!("provider_installation {{;filesystem_mirror {{;path = {own:?};}};}}")));
        Self { program: tools().join("bin/tofu"), project }
    }

    pub async fn run(&self, line: &str) -> Run {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(self.project.environment.clone()).current_dir(&self.project.folder);
        command.args(line.split(' ')).arg("-no-color");
        Run::of(command, "").await
    }
}

#[track_caller]
fn assert_says(diagnostic: &Json, code: &str, phrase: &str) {
    let text = format!(
        "{} {}",
        diagnostic["summary"].as_str().unwrap_or_default(),
        diagnostic["detail"].as_str().unwrap_or_default()
    );
    assert!(diagnostic["code"] == code && text.contains(phrase), "no {code} saying {phrase:?}: {diagnostic:#}");
}
