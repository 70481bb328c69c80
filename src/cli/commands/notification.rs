use std::path::Path;

use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::{or_dash, table, with_sharer};
use crate::api::types::{Endpoint, EndpointRequest, MessageFormat, NotificationEvent, Page};
use crate::cli::console::read_secret;
use crate::cli::flags::api_enum;
use crate::cli::{Context, Outcome, Result};
use crate::render::Tone;

#[derive(Subcommand)]
pub enum NotificationCommand {
    /// Store an endpoint, whose URL is read from standard input
    Set {
        name: String,
        /// webhook or slack [default: webhook]
        #[arg(long, value_parser = api_enum::<MessageFormat>)]
        format: Option<MessageFormat>,
        /// Such as drift.detected,apply.ended [default: all]
        #[arg(long, value_delimiter = ',', value_parser = api_enum::<NotificationEvent>)]
        events: Option<Vec<NotificationEvent>>,
    },
    /// List the endpoints, with their pending messages and last errors
    List,
    /// Send a test message to an endpoint
    Test { name: String },
    /// Delete an endpoint
    #[command(alias = "delete")]
    Rm { name: String },
}

impl NotificationCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, session) = (&context.console, context.session(Path::new(".")).await?);
        match self {
            Self::Set { name, format, events } => {
                let request = EndpointRequest { url: read_secret("the endpoint's URL")?, format, events, secret: None };
                let stored: Endpoint =
                    session.client.json(session.request(Method::PUT, &["notifications", &name]).json(&request)).await?;
                console.result(&stored, |page| {
                    page.say(
                        Tone::Good,
                        format_args!("Messages go to {}. `trueup notification test {name}` sends one.", stored.host),
                    );
                    if let Some(secret) = &stored.secret
                        && stored.format == MessageFormat::Webhook
                    {
                        page.say(Tone::Plain, format_args!("They are signed with {secret}, which is not shown again."));
                    }
                })?;
            }
            Self::List => {
                let Page::<Endpoint> { items, .. } =
                    session.client.json(session.request(Method::GET, &["notifications"])).await?;
                let rows = items.iter().map(|it| {
                    let error = it
                        .last_error
                        .as_ref()
                        .map(|cause| format!("{}{cause}", if it.disabled { "disabled: " } else { "" }));
                    [
                        with_sharer(&it.name, &it.shared_by),
                        it.host.clone(),
                        it.format.to_string(),
                        it.pending.to_string(),
                        or_dash(error),
                    ]
                });
                let heading = ["NAME", "HOST", "FORMAT", "PENDING", "LAST ERROR"];
                console.result(&items, |page| table(page, heading, rows, "The workspace notifies nobody."))?;
            }
            Self::Test { name } => {
                session.client.send(session.request(Method::POST, &["notifications", &name, "test"])).await?;
                console.success(&json!({"sent": name}), "The message has arrived.")?;
            }
            Self::Rm { name } => {
                session.client.send(session.request(Method::DELETE, &["notifications", &name])).await?;
                console.success(&json!({"deleted": name}), format_args!("Deleted {name}."))?;
            }
        }
        Ok(Outcome::Done)
    }
}
