//! trueup beside the tools that its users already have, on a real Kubernetes API server.

mod backend;
mod buckets;
mod moving;
mod policy;
mod secrets;
mod trial;

use std::path::PathBuf;
use std::process::Command;

use crate::support::cluster::Cluster;
use crate::support::project::{Project, Run};
use crate::support::service::Service;
use crate::support::{tools, unique};

const PASSWORD: &str = "correct-horse-battery";

/// The configuration in `shop/`, aimed at a namespace of its own that does not exist yet.
struct Shop {
    project: Project,
    cluster: Cluster,
    namespace: String,
    tools: PathBuf,
    service: Service,
}

impl Shop {
    async fn open() -> Self {
        let (tools, cluster, service) = (tools(), Cluster::connect(), Service::start().await);
        let (project, namespace) = (Project::on(&service), unique("shop-"));
        project
            .write("main.tf", include_str!("shop/main.tf"))
            .write("reader/main.tf", include_str!("shop/reader/main.tf"));
        project.write("provider.tf", cluster.provider());
        project.write("terraform.tfvars", format!("namespace = {namespace:?}\npassword = {PASSWORD:?}\n"));
        Self { project, cluster, namespace, tools, service }
    }

    /// Runs one of the installed programs in the project's folder. `line` is split at its spaces.
    async fn tool(&self, line: &str, input: &str) -> Run {
        let (program, arguments) = line.split_once(' ').expect("a program and its arguments");
        let mut command = Command::new(self.tools.join("bin").join(program));
        command.env_clear().envs(self.project.environment.clone()).current_dir(&self.project.folder);
        command.args(arguments.split(' '));
        Run::of(command, input).await
    }
}
