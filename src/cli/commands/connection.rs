use std::path::Path;

use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::{or_dash, table, time, with_sharer};
use crate::api::types::{self, Connection, ConnectionQuery, ConnectionTested};
use crate::cli::session::Session;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::ErrorCode;
use crate::render::{Page, Tone};

#[derive(Subcommand)]
pub enum ConnectionCommand {
    /// List the connections, without the values of their settings
    List,
    /// Have the server sign in with each connection
    Test {
        /// Test only this connection: NAME or NAME.ALIAS
        provider: Option<String>,
    },
    /// Delete a connection
    #[command(alias = "delete")]
    Rm {
        /// NAME or NAME.ALIAS
        provider: String,
        /// Delete only its read-only credentials
        #[arg(long)]
        read_only: bool,
    },
}

impl ConnectionCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, session) = (&context.console, context.session(Path::new(".")).await?);
        match self {
            Self::List => {
                let connections = list(&session).await?;
                console.result(&connections, |page| tabulate(page, &connections))?;
            }
            Self::Test { provider } => return test(context, &session, provider.as_deref()).await,
            Self::Rm { provider, read_only } => {
                let query = ConnectionQuery { read_only: Some(read_only) };
                session.client.send(session.request(Method::DELETE, &["connections", &provider]).query(&query)).await?;
                let message = format!("Deleted {}.", title(&provider, read_only));
                console.success(&json!({"deleted": provider}), message)?;
            }
        }
        Ok(Outcome::Done)
    }
}

async fn list(session: &Session) -> Result<Vec<Connection>> {
    Ok(session.client.json::<types::Page<_>>(session.request(Method::GET, &["connections"])).await?.items)
}

async fn test(context: &Context, session: &Session, only: Option<&str>) -> Result<Outcome> {
    let mut results = Vec::new();
    for Connection { provider, read_only, .. } in list(session).await? {
        if only.is_some_and(|only| only != provider) {
            continue;
        }
        let request = session.request(Method::POST, &["connections", &provider, "test"]);
        let result = match session.client.json(request.query(&ConnectionQuery { read_only: Some(read_only) })).await {
            Ok(ConnectionTested { endpoint }) => Ok(endpoint),
            Err(failure) if failure.is(ErrorCode::ConnectionFailed) => Err(failure.detail),
            Err(failure) => return Err(failure),
        };
        results.push((provider, read_only, result));
    }
    if results.is_empty() {
        let detail = format!("The workspace \"{}\" has no such connection.", session.workspace);
        return Err(Failure::new(ErrorCode::ConnectionNotFound, detail).with_advice("`trueup connect` stores one."));
    }
    let as_json = results.iter().map(|(provider, read_only, result)| {
        json!({"provider": provider, "read_only": read_only, "endpoint": result.as_ref().ok(), "error": result.as_ref().err()})
    });
    context.console.result(&Vec::from_iter(as_json), |page| {
        for (provider, read_only, result) in &results {
            match result {
                Ok(endpoint) => {
                    page.say(Tone::Good, format_args!("{} reaches {endpoint}.", title(provider, *read_only)))
                }
                Err(cause) => page.say(Tone::Danger, format_args!("{} fails: {cause}", title(provider, *read_only))),
            };
        }
    })?;
    Ok(if results.iter().all(|(.., result)| result.is_ok()) { Outcome::Done } else { Outcome::Failed })
}

pub(super) fn title(provider: &str, read_only: bool) -> String {
    format!("{provider}{}", if read_only { " (read-only)" } else { "" })
}

fn tabulate(page: &mut Page, connections: &[Connection]) {
    let rows = connections.iter().cloned().map(|it| {
        [
            with_sharer(title(&it.provider, it.read_only), &it.shared_by),
            time(it.updated_at),
            it.updated_by,
            or_dash(it.command),
            or_dash(it.oidc.and_then(|oidc| oidc.audience)),
            it.settings.join(", "),
        ]
    });
    let none = "The workspace has no connection. `trueup connect` stores one.";
    table(page, ["PROVIDER", "SET (UTC)", "BY", "COMMAND", "OIDC AUDIENCE", "SETTINGS"], rows, none);
}
