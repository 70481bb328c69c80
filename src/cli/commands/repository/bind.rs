use std::path::Path;

use clap::Args;
use reqwest::Method;

use super::show;
use crate::api::types::{Forge, GitHubApp, Repository, RepositoryRequest, Reviewers, StacksRepository, StacksRequest};
use crate::cli::commands::variable::read_input;
use crate::cli::console::read_secret;
use crate::cli::flags::api_enum;
use crate::cli::{Context, Result};
use crate::domain::StacksFile;
use crate::render::Tone;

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
    /// Act as this GitHub App, whose private key is read from standard input
    #[arg(long, value_name = "ID")]
    github_app: Option<String>,
    /// Apply a merge with no approval, where the workspace requires none
    #[arg(long)]
    auto_apply: bool,
    /// Whose reviews count as approvals: none, writers or appliers [default: none]
    #[arg(long, value_parser = api_enum::<Reviewers>, value_name = "WHOSE")]
    reviews: Option<Reviewers>,
    #[command(flatten)]
    stacks: StacksArgs,
    #[command(flatten)]
    folder: FolderArgs,
}

#[derive(Args)]
#[command(next_help_heading = "For all stacks of a file")]
struct StacksArgs {
    /// Follow the stacks that this file of the repository lists [default: trueup.yaml]
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = StacksFile::USUAL_PATH)]
    stacks: Option<String>,
    /// The binding's name, which its status has too [default: the repository's]
    #[arg(long, requires = "stacks")]
    name: Option<String>,
    /// The workspaces that the file may name, such as 'prod-*' [default: those that it names now]
    #[arg(long, requires = "stacks", value_delimiter = ',', value_name = "NAMES")]
    workspaces: Option<Vec<String>>,
    /// Set how many approvals each stack needs
    #[arg(long, requires = "stacks", value_name = "N")]
    required_approvals: Option<u8>,
    /// Have each stack applied from the repository alone
    #[arg(long, requires = "stacks")]
    repository_only: bool,
}

#[derive(Args)]
#[command(next_help_heading = "For one workspace")]
#[group(conflicts_with = "stacks")]
struct FolderArgs {
    /// The root module's folder in the repository [default: its top]
    #[arg(long, value_name = "DIR")]
    folder: Option<String>,
    /// Also read this folder, for a file() that reaches outside the modules
    #[arg(long, value_name = "DIR")]
    include: Vec<String>,
    /// Read variables from this file, by its path from the top of the repository
    #[arg(long, value_name = "FILE")]
    var_file: Vec<String>,
}

impl BindArgs {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self { forge, repository, server, branch, github_app, auto_apply, reviews, stacks, folder } = self;
        let console = &context.console;
        let (token, github_app) = match github_app {
            Some(id) => (None, Some(GitHubApp { id, private_key: read_input(context).await? })),
            None => (Some(read_secret("the forge's token")?), None),
        };
        let StacksArgs { stacks: file @ Some(_), name, workspaces, required_approvals, repository_only } = stacks
        else {
            let (include, var_files, folder) = (folder.include, folder.var_file, folder.folder.unwrap_or_default());
            let body = RepositoryRequest {
                forge,
                server,
                repository,
                branch,
                folder,
                include,
                var_files,
                auto_apply,
                reviews,
                token,
                github_app,
            };
            let session = context.session(Path::new(".")).await?;
            session.announce_selection().await?;
            let bound: Repository =
                session.client.json(session.request(Method::PUT, &["repository"]).json(&body)).await?;
            return console.result(&bound, |page| show::workspace(page, &bound));
        };
        let name = name
            .unwrap_or_else(|| repository.trim_end_matches(".git").rsplit('/').next().unwrap_or_default().to_owned());
        let repository_only = repository_only.then_some(true);
        let body = StacksRequest {
            forge,
            server,
            repository,
            branch,
            file,
            workspaces,
            required_approvals,
            repository_only,
            auto_apply,
            reviews,
            token,
            github_app,
        };
        let client = context.client()?;
        let binding = client.json(client.request(Method::PUT, &["repositories", &name]).json(&body));
        let bound: StacksRepository = console.during(|| "Reading the repository".to_owned(), binding).await?;
        console.result(&bound, |page| {
            show::stacks(page, &bound);
            match &bound.webhook_error {
                None => _ = page.gap().say(Tone::Good, "The forge has the webhook."),
                Some(cause) => {
                    page.gap().say(Tone::Caution, format_args!("The webhook is left to you: {cause}."));
                    show::webhook(page, &bound.binding);
                }
            }
            page.say(Tone::Plain, format_args!("To plan every stack now: trueup repository sync {name}"));
        })
    }
}
