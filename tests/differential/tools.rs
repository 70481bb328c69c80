//! The two tools, behind one interface.

use std::collections::BTreeMap;

use serde_json::json;

use crate::plugin::Tofu;
use crate::support::project::Project;
use crate::support::service::{Job, Workspace};

/// What a plan is made from.
#[derive(Clone)]
pub struct Request {
    pub files: BTreeMap<String, String>,
    pub plugin_types: &'static [&'static str],
    pub target: Option<String>,
    pub replace: Option<String>,
}

/// An error is the tool's own words.
pub trait Tool {
    /// Plans, and applies that plan.
    async fn apply(&mut self, request: &Request) -> Result<(), String>;

    /// Plans what was last applied, which fails unless there is nothing to do.
    async fn confirm(&mut self, request: &Request) -> Result<(), String>;
}

pub struct Trueup(pub Workspace);

impl Trueup {
    async fn plan(&self, request: &Request) -> Result<Job, String> {
        let (targets, replace) = (request.target.as_slice(), request.replace.as_slice());
        ended_as(
            self.0.try_plan(json!({"files": request.files, "targets": targets, "replace": replace})).await,
            "ready",
        )
    }
}

fn ended_as(job: Job, status: &str) -> Result<Job, String> {
    if job["status"] == status {
        return Ok(job);
    }
    let errors = job["diagnostics"].as_array().into_iter().flatten().filter(|it| it["severity"] == "error");
    let words = errors.flat_map(|it| ["address", "summary", "detail"].map(|field| it[field].as_str()));
    Err(one_line(words.flatten()))
}

fn one_line<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(texts.into_iter().flat_map(str::split_whitespace)).join(" ")
}

impl Tool for Trueup {
    async fn apply(&mut self, request: &Request) -> Result<(), String> {
        self.0.put("", json!({"plugin_types": request.plugin_types})).await.ok();
        let plan = self.plan(request).await?;
        let outcome = ended_as(self.0.carry_out(&plan).await, "succeeded");
        outcome.map(drop).map_err(|error| format!("{error} (steps: {})", plan.steps().join(", ")))
    }

    async fn confirm(&mut self, request: &Request) -> Result<(), String> {
        let changes = self.plan(request).await?.changes();
        if changes.is_empty() { Ok(()) } else { Err(changes.join(", ")) }
    }
}

pub struct OpenTofu {
    tofu: Tofu,
    parallelism: usize,
    is_initialised: bool,
}

impl OpenTofu {
    pub fn new(parallelism: usize) -> Self {
        Self { tofu: Tofu::with(&["postgresql"], Project::without_server()), parallelism, is_initialised: false }
    }

    pub async fn version(&self) -> String {
        self.tofu.run("version").await.exited(0).stdout
    }

    async fn run(&self, line: &str) -> Result<(), String> {
        let run = self.tofu.run(line).await;
        let said = if run.stderr.is_empty() { &run.stdout } else { &run.stderr };
        if run.code == 0 { Ok(()) } else { Err(one_line([said.as_str()])) }
    }
}

impl Tool for OpenTofu {
    async fn apply(&mut self, request: &Request) -> Result<(), String> {
        for (path, text) in &request.files {
            self.tofu.project.write(path, text);
        }
        if !self.is_initialised {
            self.tofu.run("init").await.exited(0);
            self.is_initialised = true;
        } else if request.files.keys().any(|path| path.contains('/')) {
            self.tofu.run("get").await.exited(0);
        }
        let mut line = format!("apply -auto-approve -parallelism={}", self.parallelism);
        line.extend(request.target.iter().map(|address| format!(" -target={address}")));
        line.extend(request.replace.iter().map(|address| format!(" -replace={address}")));
        self.run(&line).await
    }

    async fn confirm(&mut self, _: &Request) -> Result<(), String> {
        self.run("plan -detailed-exitcode").await
    }
}
