mod bind;
mod show;

use std::path::Path;

use clap::{Args, Subcommand};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::api::types::{Delivery, DeliveryStatus, Page, Repository, StacksRepository, SyncRequest, WaitQuery};
use crate::cli::client::Client;
use crate::cli::{Context, Outcome, Result};

#[derive(Subcommand)]
pub enum RepositoryCommand {
    /// Follow a repository, with a token for the forge that is read from standard input
    Bind(Box<bind::BindArgs>),
    /// List the repositories that are bound by a stacks file
    List,
    /// Show what is followed, and its planned commits
    Show(Target),
    /// Plan the branch or a pull request now, whether or not a file has changed
    Sync {
        #[command(flatten)]
        target: Target,
        /// Plan this pull request, and not the branch
        #[arg(long, value_name = "NUMBER")]
        pull_request: Option<u32>,
    },
    /// List the latest webhooks, and the result of each
    Deliveries(Target),
    /// Stop following the repository
    Unbind(Target),
}

#[derive(Args)]
pub struct Target {
    /// A repository that is bound by a stacks file [default: what the workspace follows]
    name: Option<String>,
}

/// Where the API has a binding.
struct Place {
    client: Client,
    path: Vec<String>,
}

impl Target {
    async fn place(&self, context: &Context) -> Result<Place> {
        let Some(name) = &self.name else {
            let session = context.session(Path::new(".")).await?;
            return Ok(Place {
                path: vec!["workspaces".into(), session.workspace, "repository".into()],
                client: session.client,
            });
        };
        Ok(Place { client: context.client()?, path: vec!["repositories".into(), name.clone()] })
    }
}

impl Place {
    fn request(&self, method: Method, below: &[&str]) -> RequestBuilder {
        self.client.request(method, &Vec::from_iter(self.path.iter().map(String::as_str).chain(below.iter().copied())))
    }
}

impl RepositoryCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let console = &context.console;
        match self {
            Self::Bind(arguments) => arguments.run(context).await?,
            Self::List => {
                let client = context.client()?;
                let Page::<StacksRepository> { items, .. } = client.json(client.get(&["repositories"])).await?;
                console.result(&items, |page| show::repositories(page, &items))?;
            }
            Self::Show(target) => {
                let place = target.place(context).await?;
                let request = place.request(Method::GET, &[]);
                if target.name.is_some() {
                    let bound: StacksRepository = place.client.json(request).await?;
                    console.result(&bound, |page| show::stacks(page, &bound))?;
                } else {
                    let bound: Repository = place.client.json(request).await?;
                    console.result(&bound, |page| show::workspace(page, &bound))?;
                }
            }
            Self::Sync { target, pull_request } => {
                let place = target.place(context).await?;
                let request = place.request(Method::POST, &["deliveries"]).query(&WaitQuery { wait: Some(50) });
                let fetching = place.client.json(request.json(&SyncRequest { pull_request }));
                let delivery: Delivery = console.during(|| "Reading the repository".to_owned(), fetching).await?;
                console.result(&delivery, |page| show::deliveries(page, std::slice::from_ref(&delivery)))?;
                if delivery.status == DeliveryStatus::Failed {
                    return Ok(Outcome::Failed);
                }
            }
            Self::Deliveries(target) => {
                let place = target.place(context).await?;
                let deliveries = place.client.list(|| place.request(Method::GET, &["deliveries"]), 30).await?;
                console.result(&deliveries, |page| show::deliveries(page, &deliveries))?;
            }
            Self::Unbind(target) => {
                let place = target.place(context).await?;
                place.client.send(place.request(Method::DELETE, &[])).await?;
                let name = &place.path[1];
                let message = match target.name {
                    Some(_) => format!("The workspaces of \"{name}\" follow no repository now. Its webhook can go."),
                    None => format!("\"{name}\" follows no repository now."),
                };
                console.success(&json!({"unbound": name}), message)?;
            }
        }
        Ok(Outcome::Done)
    }
}
