use std::path::{Path, PathBuf};

use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::{or_dash, table, time, with_sharer};
use crate::api::types::{Page, Policy, PolicyRequest};
use crate::cli::failure::FailureCode;
use crate::cli::session::Session;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::ErrorCode;

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Store Rego files, each under its file's name. Name a library before what imports it
    Set {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// List the policies
    List,
    /// Write a policy's source to standard output
    Show { name: String },
    /// Delete a policy
    #[command(alias = "delete")]
    Rm { name: String },
}

impl PolicyCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, session) = (&context.console, context.session(Path::new(".")).await?);
        let policies = match self {
            Self::Set { files } => store(&session, &files).await?,
            Self::List => list(&session).await?,
            Self::Show { name } => {
                let missing =
                    || Failure::new(ErrorCode::PolicyNotFound, format!("The workspace has no policy {name:?}."));
                let policy = list(&session).await?.into_iter().find(|it| it.name == name).ok_or_else(missing)?;
                let shown =
                    if console.json { console.write_json(&policy) } else { console.write_exactly(&policy.source) };
                return shown.map(|()| Outcome::Done);
            }
            Self::Rm { name } => {
                session.client.send(session.request(Method::DELETE, &["policies", &name])).await?;
                let message = format!("Deleted the policy {name}.");
                console.success(&json!({"deleted": name}), message)?;
                return Ok(Outcome::Done);
            }
        };
        let rows = (policies.iter()).map(|it| {
            [
                with_sharer(&it.name, &it.shared_by),
                time(it.updated_at),
                it.updated_by.clone(),
                or_dash(Some(it.rules.join(", "))),
            ]
        });
        let heading = ["NAME", "SET (UTC)", "BY", "RULES"];
        console.result(&policies, |page| table(page, heading, rows, "The workspace has no policy."))?;
        Ok(Outcome::Done)
    }
}

async fn list(session: &Session) -> Result<Vec<Policy>> {
    session.client.json(session.request(Method::GET, &["policies"])).await.map(|page: Page<Policy>| page.items)
}

/// All files are read before any is stored.
async fn store(session: &Session, files: &[PathBuf]) -> Result<Vec<Policy>> {
    let mut requests: Vec<(String, PolicyRequest)> = Vec::new();
    for file in files {
        let source = std::fs::read_to_string(file).map_err(|error| Failure::file("read", file, error))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if requests.iter().any(|(taken, _)| *taken == name) {
            return Err(Failure::new(
                FailureCode::Usage,
                format!("Two files are named {name}, and one would replace the other."),
            ));
        }
        requests.push((name, PolicyRequest { source }));
    }
    let mut stored = Vec::new();
    for (name, request) in requests {
        stored.push(session.client.json(session.request(Method::PUT, &["policies", &name]).json(&request)).await?);
    }
    Ok(stored)
}
