//! `state follow` and `state unfollow`.

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use reqwest::Method;

use crate::api::types::{FollowRequest, FollowedState, Workspace, WorkspaceRequest};
use crate::cli::backend::Backend;
use crate::cli::failure::FailureCode;
use crate::cli::session::Session;
use crate::cli::{Context, Failure, Result};
use crate::render::Tone;

const NEVER: &str = "never";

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

pub async fn follow(context: &Context, session: &Session, arguments: FollowArgs) -> Result<()> {
    let Backend { r#type: backend, mut config } = match arguments.backend {
        Some(name) => Backend { r#type: name, config: BTreeMap::new() },
        None => Backend::initialised_in(Path::new("."))?,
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
    resume_checks(context, session).await?;
    let message = format!("\"{}\" follows its state in {}.", session.workspace, followed.backend);
    context.console.success(&followed, message)
}

pub async fn unfollow(context: &Context, session: &Session) -> Result<()> {
    session.client.send(session.request(Method::DELETE, &["followed-state"])).await?;
    let message = format!("\"{}\" follows no state, and keeps the last one that it has read.", session.workspace);
    context.console.success(&(), message)
}

/// Checks of a mere copy would report Terraform's later applies as drift.
pub async fn suspend_checks(context: &Context, session: &Session) -> Result<()> {
    context.console.note(Tone::Quiet, "trueup has only a copy of this state, so its drift checks are off.");
    set_interval(session, NEVER).await
}

/// Undoes [`suspend_checks`].
pub async fn resume_checks(context: &Context, session: &Session) -> Result<()> {
    let Workspace { drift_interval, .. } = session.client.json(session.request(Method::GET, &[])).await?;
    if drift_interval != NEVER {
        return Ok(());
    }
    context.console.note(Tone::Quiet, "Drift checks were off, and now run once an hour.");
    set_interval(session, "1h").await
}

async fn set_interval(session: &Session, interval: &str) -> Result<()> {
    session.change_settings(WorkspaceRequest { drift_interval: Some(interval.to_owned()), ..Default::default() }).await
}
