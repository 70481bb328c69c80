//! OpenTofu with the real provider, its default settings and local state.

use std::path::PathBuf;
use std::process::Command;

use crate::support::project::{Project, Run};
use crate::support::tools;

pub struct Tofu {
    project: Project,
    tools: PathBuf,
}

impl Tofu {
    /// `project` must name its providers as `registry.terraform.io/hashicorp/NAME`, where the mirror has them.
    pub async fn init(project: Project) -> Self {
        let tofu = Self { project, tools: tools() };
        tofu.run(&["init", &format!("-plugin-dir={}", tofu.tools.join("plugins").display())]).await;
        tofu
    }

    pub async fn apply(&self) {
        self.run(&["apply", "-auto-approve"]).await;
    }

    /// Runs a plan, which must find nothing to do.
    pub async fn plan(&self) {
        self.run(&["plan", "-detailed-exitcode", "-out=saved"]).await;
    }

    async fn run(&self, arguments: &[&str]) {
        let mut command = Command::new(self.tools.join("bin/tofu"));
        command.env_clear().envs(self.project.environment.clone()).current_dir(&self.project.folder).args(arguments);
        Run::of(command, "").await.exited(0);
    }
}
