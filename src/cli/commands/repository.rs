use std::path::Path;

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use super::table::{or_dash, table, time};
use crate::api::types::{Delivery, DeliveryStatus, Forge, Repository, RepositoryRequest, SyncRequest, WaitQuery};
use crate::cli::console::read_secret;
use crate::cli::flags::api_enum;
use crate::cli::{Context, Outcome, Result};
use crate::render::{Page, Tone};

#[derive(Subcommand)]
pub enum RepositoryCommand {
    /// Follow a repository, with a token for the forge that is read from standard input
    Bind(BindArgs),
    /// Show what the workspace follows, and its planned commits
    Show,
    /// Plan the branch or a pull request now, as a webhook would
    Sync {
        #[arg(long, value_name = "NUMBER")]
        pull_request: Option<u32>,
    },
    /// List the latest webhooks, and the result of each
    Deliveries,
    /// Stop following the repository
    Unbind,
}

#[derive(Args)]
pub struct BindArgs {
    /// github, gitlab or gitea
    #[arg(value_parser = api_enum::<Forge>)]
    forge: Forge,
    #[arg(value_name = "OWNER/NAME")]
    repository: String,
    /// The forge's address [default: github.com or gitlab.com]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// The branch to follow [default: main]
    #[arg(long)]
    branch: Option<String>,
    /// The root module's folder in the repository
    #[arg(long, default_value = ".", value_name = "DIR")]
    folder: String,
    /// Also read this folder, for a file() that reaches outside the modules
    #[arg(long, value_name = "DIR")]
    include: Vec<String>,
    /// Apply a merge with no approval, where the workspace requires none
    #[arg(long)]
    auto_apply: bool,
}

impl RepositoryCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, session) = (&context.console, context.session(Path::new(".")).await?);
        let request = match self {
            Self::Bind(BindArgs { forge, repository, server, branch, folder, include, auto_apply }) => {
                let token = read_secret("the forge's token")?;
                let binding =
                    RepositoryRequest { forge, server, repository, branch, folder, include, auto_apply, token };
                session.announce_selection().await?;
                session.request(Method::PUT, &["repository"]).json(&binding)
            }
            Self::Show => session.request(Method::GET, &["repository"]),
            Self::Sync { pull_request } => {
                let request =
                    session.request(Method::POST, &["repository", "deliveries"]).query(&WaitQuery { wait: Some(50) });
                let fetching = session.client.json(request.json(&SyncRequest { pull_request }));
                let delivery: Delivery = console.during(|| "Reading the repository".to_owned(), fetching).await?;
                console.result(&delivery, |page| tabulate(page, std::slice::from_ref(&delivery)))?;
                return Ok(if delivery.status == DeliveryStatus::Failed { Outcome::Failed } else { Outcome::Done });
            }
            Self::Deliveries => {
                let deliveries =
                    session.client.list(|| session.request(Method::GET, &["repository", "deliveries"]), 30).await?;
                return console.result(&deliveries, |page| tabulate(page, &deliveries)).map(|()| Outcome::Done);
            }
            Self::Unbind => {
                session.client.send(session.request(Method::DELETE, &["repository"])).await?;
                let message = format!("\"{}\" follows no repository now.", session.workspace);
                return console.success(&json!({"unbound": session.workspace}), message).map(|()| Outcome::Done);
            }
        };
        let repository: Repository = session.client.json(request).await?;
        console.result(&repository, |page| describe(page, &repository)).map(|()| Outcome::Done)
    }
}

fn subject(pull_request: Option<i64>) -> String {
    pull_request.map_or("the branch".to_owned(), |number| format!("pull request {number}"))
}

fn short(commit: Option<&String>) -> String {
    or_dash(commit.map(|commit| format!("{commit:.12}")))
}

fn describe(page: &mut Page, bound: &Repository) {
    let Repository { forge, server, repository, branch, folder, .. } = bound;
    page.say(Tone::Strong, format_args!("{server}/{repository}, branch {branch}, folder /{folder}"));
    page.say(
        Tone::Plain,
        if bound.auto_apply {
            "A merge is applied once nothing stands in its way."
        } else {
            "A merge waits for approval."
        },
    );
    let url = bound.webhook_url.clone().unwrap_or_else(|| format!("this server's /webhooks/{forge}"));
    page.say(Tone::Plain, format_args!("Have the forge send pushes and pull requests, as JSON, to {url}."));
    if let Some(secret) = &bound.webhook_secret {
        page.say(Tone::Plain, format_args!("The webhook's secret is {secret}, which is not shown again."));
    }
    let rows = bound.heads.iter().map(|head| {
        let problem = head.problem.clone().or(head.report_error.clone());
        [
            subject(head.pull_request),
            short(head.commit.as_ref()),
            or_dash(head.plan_id.map(|id| id.to_string())),
            or_dash(problem),
        ]
    });
    table(page.gap(), ["FOR", "COMMIT", "PLAN", "PROBLEM"], rows, "Nothing has been planned yet.");
}

fn tabulate(page: &mut Page, deliveries: &[Delivery]) {
    let rows = deliveries.iter().map(|it| {
        let result = or_dash(it.plan_id.map(|id| format!("plan {id}")).or(it.detail.clone()));
        [time(it.received_at), subject(it.pull_request), short(it.commit.as_ref()), it.status.to_string(), result]
    });
    table(page, ["RECEIVED (UTC)", "FOR", "COMMIT", "STATUS", "RESULT"], rows, "No webhook has arrived yet.");
}
