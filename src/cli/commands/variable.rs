use std::io::{self, IsTerminal};
use std::path::Path;

use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::{table, time, with_sharer};
use crate::api::types::{Page, Variable, VariableRequest};
use crate::cli::failure::FailureCode;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::render::Tone;

#[derive(Subcommand)]
pub enum VariableCommand {
    /// Store a value, as --var would give it
    Set {
        name: String,
        /// If left out, it is read from standard input, which keeps it out of the shell's history
        value: Option<String>,
        /// Never show the value again, and mask it wherever it is used. Later values stay sensitive
        #[arg(long)]
        sensitive: bool,
    },
    /// List the variables
    List,
    /// Delete a variable
    #[command(alias = "delete")]
    Rm { name: String },
}

impl VariableCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, session) = (&context.console, context.session(Path::new(".")).await?);
        match self {
            // Such a name would put the value into a URL, and so into the server's log.
            Self::Set { name, .. } | Self::Rm { name } if name.contains('=') => {
                return Err(Failure::new(FailureCode::Usage, "Write NAME and VALUE as two words, without \"=\"."));
            }
            Self::Set { name, value, sensitive } => {
                let text = match value {
                    Some(text) => text,
                    None => read_input(context).await?,
                };
                let body = VariableRequest { text: Some(text), sensitive: sensitive.then_some(true), value: None };
                let stored: Variable =
                    session.client.json(session.request(Method::PUT, &["variables", &name]).json(&body)).await?;
                session.bind_to_folder().await?;
                let message = format!("Stored var.{name} in \"{}\". The next plan uses it.", session.workspace);
                console.success(&stored, message)?;
            }
            Self::List => {
                let Page::<Variable> { items, .. } =
                    session.client.json(session.request(Method::GET, &["variables"])).await?;
                let value = |it: &Variable| if it.sensitive { "(sensitive)".to_owned() } else { it.value.to_string() };
                let rows = items.iter().map(|it| {
                    [with_sharer(&it.name, &it.shared_by), time(it.updated_at), it.updated_by.clone(), value(it)]
                });
                let heading = ["NAME", "SET (UTC)", "BY", "VALUE"];
                console.result(&items, |page| table(page, heading, rows, "The workspace stores no variable."))?;
            }
            Self::Rm { name } => {
                session.client.send(session.request(Method::DELETE, &["variables", &name])).await?;
                console.success(&json!({"deleted": name}), format_args!("Deleted var.{name}."))?;
            }
        }
        Ok(Outcome::Done)
    }
}

pub(super) async fn read_input(context: &Context) -> Result<String> {
    if io::stdin().is_terminal() {
        context.console.note(Tone::Quiet, "Type the value, then Enter and Ctrl-D.");
    }
    let read =
        tokio::task::spawn_blocking(|| io::read_to_string(io::stdin())).await.unwrap_or_else(|error| Err(error.into()));
    match as_typed(&read.map_err(|error| Failure::system("read its input", error))?) {
        // Empty input usually comes from a failed command in a pipe.
        "" => Err(Failure::new(
            FailureCode::Usage,
            "Standard input is empty. For an empty value, write '' after the name.",
        )),
        text => Ok(text.to_owned()),
    }
}

/// Strips the byte-order mark and final newline that an editor or `echo` adds. Several lines, such as PEM, keep their
/// last newline.
pub(super) fn as_typed(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    let trimmed = text.trim_end_matches(['\r', '\n']);
    if trimmed.contains('\n') { text } else { trimmed }
}
