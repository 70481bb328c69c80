use std::path::Path;

use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::connection::title;
use super::table::{table, time, with_sharer};
use super::variable::read_input;
use crate::api::types::{EnvironmentQuery, EnvironmentRequest, EnvironmentVariable, Page};
use crate::cli::failure::FailureCode;
use crate::cli::{Context, Failure, Outcome, Result};

#[derive(Subcommand)]
pub enum EnvCommand {
    /// Store a value, which is never shown again
    Set {
        name: String,
        /// If left out, it is read from standard input, which keeps it out of the shell's history
        value: Option<String>,
        /// Store it as the read-only value, for plans and drift checks
        #[arg(long)]
        read_only: bool,
        /// Mask the value even if the name has a word such as REGION or HOST
        #[arg(long)]
        sensitive: bool,
    },
    /// List the variables, without their values
    List,
    /// Delete a variable
    #[command(alias = "delete")]
    Rm {
        name: String,
        /// Delete only its read-only value
        #[arg(long)]
        read_only: bool,
    },
}

impl EnvCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, session) = (&context.console, context.session(Path::new(".")).await?);
        let request = |method, name: &str, read_only| {
            session.request(method, &["environment", name]).query(&EnvironmentQuery { read_only: Some(read_only) })
        };
        match self {
            // Such a name would put the value into a URL, and so into a proxy's log.
            Self::Set { name, .. } | Self::Rm { name, .. } if name.contains('=') => {
                return Err(Failure::new(FailureCode::Usage, "Write NAME and VALUE as two words, without \"=\"."));
            }
            Self::Set { name, value, read_only, sensitive } => {
                let value = match value {
                    Some(value) => value,
                    None => read_input(context).await?,
                };
                let request = request(Method::PUT, &name, read_only).json(&EnvironmentRequest { value, sensitive });
                let stored: EnvironmentVariable = session.client.json(request).await?;
                session.bind_to_folder().await?;
                let masking =
                    if stored.sensitive { "is masked" } else { "is not masked, as --sensitive would make it" };
                let (title, workspace) = (title(&name, read_only), &session.workspace);
                console.success(&stored, format_args!("Stored {title} in \"{workspace}\". Its value {masking}."))?;
            }
            Self::List => {
                let Page::<EnvironmentVariable> { items, .. } =
                    session.client.json(session.request(Method::GET, &["environment"])).await?;
                let rows = items.iter().map(|it| {
                    [
                        with_sharer(title(&it.name, it.read_only), &it.shared_by),
                        time(it.updated_at),
                        it.updated_by.clone(),
                        it.sensitive.to_string(),
                    ]
                });
                let (heading, none) =
                    (["NAME", "SET (UTC)", "BY", "SENSITIVE"], "The workspace stores no environment variable.");
                console.result(&items, |page| table(page, heading, rows, none))?;
            }
            Self::Rm { name, read_only } => {
                session.client.send(request(Method::DELETE, &name, read_only)).await?;
                console.success(&json!({"deleted": name}), format_args!("Deleted {}.", title(&name, read_only)))?;
            }
        }
        Ok(Outcome::Done)
    }
}
