//! `state follow` and `state unfollow`.

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use reqwest::Method;
use serde::Deserialize;

use crate::api::types::{FollowRequest, FollowedState, Json};
use crate::cli::failure::FailureCode;
use crate::cli::selection::data_folder;
use crate::cli::session::Session;
use crate::cli::{Context, Failure, Result};

#[derive(Args)]
pub struct FollowArgs {
    /// s3, gcs or azurerm [default: the backend that Terraform has initialised here, with its settings]
    backend: Option<String>,
    /// An argument of the backend block. A value in braces or brackets is JSON
    #[arg(long, value_name = "NAME=VALUE")]
    config: Vec<String>,
    /// Take the state even if it has another lineage or a lower serial than the workspace's
    #[arg(long)]
    force: bool,
}

/// What `terraform init` leaves in its data folder.
#[derive(Deserialize)]
struct Initialised {
    backend: Backend,
}

#[derive(Deserialize)]
struct Backend {
    r#type: String,
    config: BTreeMap<String, Json>,
}

pub async fn follow(context: &Context, session: &Session, arguments: FollowArgs) -> Result<()> {
    let Backend { r#type: backend, mut config } = match arguments.backend {
        Some(name) => Backend { r#type: name, config: BTreeMap::new() },
        None => initialised_backend()?,
    };
    config.retain(|_, value| !value.is_null());
    for assignment in &arguments.config {
        // The text is not repeated, as it may be a secret that lacks its name.
        let usage = || Failure::new(FailureCode::Usage, "A --config has no \"=\". Write --config NAME=VALUE.");
        let (name, text) = assignment.split_once('=').ok_or_else(usage)?;
        let is_json = text.starts_with(['{', '[']) && name != "credentials" || matches!(text, "true" | "false");
        let value = if is_json { serde_json::from_str(text) } else { Ok(text.into()) };
        let value = value.map_err(|it| Failure::new(FailureCode::Usage, format!("--config {name} is not JSON: {it}.")));
        config.insert(name.trim().to_owned(), value?);
    }
    session.announce_selection().await?;
    let workspace = session.selection.as_ref().map(|selection| selection.name.clone());
    let request = FollowRequest { backend, config, workspace, force: arguments.force };
    let request = session.request(Method::PUT, &["followed-state"]).json(&request);
    let followed: FollowedState = session.client.json(request).await?;
    let message = format!("\"{}\" follows its state in {}.", session.workspace, followed.backend);
    context.console.success(&followed, message)
}

pub async fn unfollow(context: &Context, session: &Session) -> Result<()> {
    session.client.send(session.request(Method::DELETE, &["followed-state"])).await?;
    let message = format!("\"{}\" follows no state, and keeps the last one that it has read.", session.workspace);
    context.console.success(&(), message)
}

fn initialised_backend() -> Result<Backend> {
    let path = data_folder(Path::new(".")).join("terraform.tfstate");
    let unreadable = |cause: &dyn std::fmt::Display| {
        Failure::file("read the backend's settings from", &path, cause)
            .with_advice("Run `terraform init` here, or name the backend and give its settings with --config.")
    };
    let content = std::fs::read(&path).map_err(|error| unreadable(&error))?;
    serde_json::from_slice(&content).map(|Initialised { backend }| backend).map_err(|error| unreadable(&error))
}
