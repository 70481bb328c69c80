use std::collections::BTreeSet;
use std::path::Path;

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use super::table::{or_dash, table, time};
use crate::api::types::{Manager, Workspace, WorkspaceRequest};
use crate::cli::console::read_secret;
use crate::cli::failure::FailureCode;
use crate::cli::flags::api_enum;
use crate::cli::selection::{DEFAULT, Selection};
use crate::cli::session::Session;
use crate::cli::terraform_style::is_standing_in;
use crate::cli::upload::has_configuration;
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::ErrorCode;
use crate::render::{Page, Tone};

#[derive(Subcommand)]
pub enum WorkspaceCommand {
    /// List the workspaces, newest first
    List,
    /// Create a Terraform workspace for this folder, and select it
    New { name: String },
    /// Select one of this folder's Terraform workspaces for the commands that follow
    Select {
        name: String,
        /// Create it if there is none
        #[arg(long)]
        or_create: bool,
    },
    /// Show the workspace's settings
    Show,
    /// Change the settings given, and create the workspace if there is none
    Set(Settings),
    /// Delete an empty workspace, with its history, connections and variables
    Delete { name: String },
}

#[derive(Args)]
pub struct Settings {
    /// Hand the workspace to trueup, or to Terraform as its http backend
    #[arg(long, value_parser = api_enum::<Manager>, value_name = "trueup|terraform")]
    managed_by: Option<Manager>,
    /// Whether documents may use the server's own files, environment and commands
    #[arg(long, value_name = "true|false")]
    host_credentials: Option<bool>,
    /// Whether local-exec provisioners may run
    #[arg(long, value_name = "true|false")]
    allow_commands: Option<bool>,
    /// The workspaces that may read its outputs, with commas between them. '' is none
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    share_outputs_with: Option<Vec<String>>,
    /// The installed plugins that it may run, such as hashicorp/random or 'hashicorp/*'
    #[arg(long, value_delimiter = ',', value_name = "SOURCES")]
    allowed_plugins: Option<Vec<String>>,
    /// The types that a plugin serves although trueup has them natively
    #[arg(long, value_delimiter = ',', value_name = "TYPES")]
    plugin_types: Option<Vec<String>>,
    /// How many others must approve a plan before it is applied
    #[arg(long, value_name = "N")]
    required_approvals: Option<u8>,
    /// Whether only the plans of its bound branch, and reverts of drift, may be applied
    #[arg(long, value_name = "true|false")]
    repository_only: Option<bool>,
    /// How often it is checked for drift: such as 5min, or `never`
    #[arg(long, value_name = "TIME")]
    drift_interval: Option<String>,
    /// Whether drift is undone without asking, where that deletes nothing
    #[arg(long, value_name = "true|false")]
    auto_revert: Option<bool>,
    /// The unmanaged objects that reports leave out, as TYPE:ID with * for any text
    #[arg(long, value_delimiter = ',', value_name = "PATTERNS")]
    ignore_unmanaged: Option<Vec<String>>,
    /// The settings whose changes reports leave out, as ADDRESS.PATH with * for any text
    #[arg(long, value_delimiter = ',', value_name = "PATTERNS")]
    ignore_drift: Option<Vec<String>>,
    /// The value of terraform.workspace
    #[arg(long, value_name = "NAME")]
    terraform_workspace: Option<String>,
    /// Whether path.cwd and abspath() hold the real names of the folders
    #[arg(long, value_name = "true|false")]
    named_root: Option<bool>,
    /// Read the secret that incoming webhooks are signed with from standard input
    #[arg(long)]
    webhook_secret: bool,
}

impl Settings {
    fn into_request(self) -> Result<WorkspaceRequest> {
        Ok(WorkspaceRequest {
            managed_by: self.managed_by,
            host_credentials: self.host_credentials,
            allow_commands: self.allow_commands,
            share_outputs_with: self.share_outputs_with.map(without_blanks),
            allowed_plugins: self.allowed_plugins.map(without_blanks),
            plugin_types: self.plugin_types.map(without_blanks),
            required_approvals: self.required_approvals,
            repository_only: self.repository_only,
            webhook_secret: self.webhook_secret.then(|| read_secret("the webhook secret")).transpose()?,
            drift_interval: self.drift_interval,
            auto_revert: self.auto_revert,
            ignore_unmanaged: self.ignore_unmanaged.map(without_blanks),
            ignore_drift: self.ignore_drift.map(without_blanks),
            terraform_workspace: self.terraform_workspace,
            named_root: self.named_root,
        })
    }
}

impl WorkspaceCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, client) = (&context.console, context.client()?);
        let request = match self {
            Self::List if is_standing_in() => return list_as_terraform(context).await,
            Self::Show if is_standing_in() => {
                let name = selected_name()?;
                console.result(&name, |page| _ = page.say(Tone::Plain, &name))?;
                return Ok(Outcome::Done);
            }
            Self::List => {
                let workspaces: Vec<Workspace> = client.list(|| client.get(&["workspaces"]), u32::MAX).await?;
                let rows =
                    workspaces.iter().map(|it| [it.name.clone(), it.serial.to_string(), or_dash(it.origin.clone())]);
                let none = "There is no workspace yet. A first plan creates one.";
                console.result(&workspaces, |page| table(page, ["NAME", "SERIAL", "ORIGIN"], rows, none))?;
                return Ok(Outcome::Done);
            }
            Self::Delete { name } => {
                let name = workspace_to_delete(context, name).await?;
                client.send(client.request(Method::DELETE, &["workspaces", &name])).await?;
                let message = format!("Deleted the workspace \"{name}\".");
                console.success(&json!({"deleted": name}), message)?;
                return Ok(Outcome::Done);
            }
            Self::New { name } => return select(context, name, Expected::New).await,
            Self::Select { name, or_create: true } => return select(context, name, Expected::Either).await,
            Self::Select { name, .. } => return select(context, name, Expected::Existing).await,
            Self::Show => context.session(Path::new(".")).await?.request(Method::GET, &[]),
            Self::Set(settings) => {
                context.session(Path::new(".")).await?.request(Method::PUT, &[]).json(&settings.into_request()?)
            }
        };
        let workspace: Workspace = client.json(request).await?;
        console.result(&workspace, |page| describe(page, &workspace))?;
        Ok(Outcome::Done)
    }
}

fn selected_name() -> Result<String> {
    Ok(Selection::in_folder(Path::new("."))?.map_or(DEFAULT.to_owned(), |selection| selection.name))
}

/// Lists this folder's Terraform workspaces, with a star at the selected one.
async fn list_as_terraform(context: &Context) -> Result<Outcome> {
    let Session { client, workspace: own, .. } = context.unchecked_session(Path::new("."), None)?;
    let all: Vec<Workspace> = client.list(|| client.get(&["workspaces"]), u32::MAX).await?;
    let others = BTreeSet::from_iter(all.iter().filter_map(|it| it.name.strip_prefix(&own)?.strip_prefix('.')));
    let (names, selected) = (Vec::from_iter([DEFAULT].into_iter().chain(others)), selected_name()?);
    context.console.result(&names, |page| {
        for name in &names {
            page.say(Tone::Plain, format_args!("{} {name}", if *name == selected { '*' } else { ' ' }));
        }
    })?;
    Ok(Outcome::Done)
}

/// This folder's Terraform workspace of that name comes before a workspace that another folder has given the name.
async fn workspace_to_delete(context: &Context, name: String) -> Result<String> {
    let selection = Selection::named(name.clone());
    if is_standing_in() && (selection.is_default() || name == selected_name()? || context.named_workspace().is_some()) {
        let detail = "`default` cannot be deleted, nor the selected workspace, nor any while TRUEUP_WORKSPACE is set.";
        return Err(Failure::new(FailureCode::Usage, detail));
    }
    let is_in_folder = context.named_workspace().is_none() && has_configuration(Path::new("."));
    if !is_standing_in() && (selection.is_default() || !is_in_folder) {
        return Ok(name);
    }
    let own = context.unchecked_session(Path::new("."), Some(selection))?;
    let exists = match own.exists().await {
        Err(failure) if failure.is(ErrorCode::Forbidden) || failure.is(ErrorCode::InvalidWorkspace) => false,
        exists => exists?,
    };
    Ok(if exists || is_standing_in() { own.workspace } else { name })
}

#[derive(Clone, Copy)]
enum Expected {
    New,
    Existing,
    Either,
}

async fn select(context: &Context, name: String, expected: Expected) -> Result<Outcome> {
    let selection = Selection::chosen(name)?;
    let session = context.unchecked_session(Path::new("."), Some(selection.clone()))?;
    let (name, workspace) = (&selection.name, &session.workspace);
    if context.named_workspace().is_some() {
        let detail =
            format!("--workspace or TRUEUP_WORKSPACE names \"{workspace}\", and would overrule the selection.");
        return Err(Failure::new(FailureCode::Usage, detail));
    }
    // Terraform's `default` is always there.
    match (expected, session.exists().await? || selection.is_default()) {
        (Expected::New, true) => {
            let failure = Failure::new(FailureCode::Usage, format!("The workspace \"{workspace}\" exists already."));
            return Err(failure.with_advice(format_args!("To use it: trueup workspace select {name}")));
        }
        (Expected::Existing, false) => {
            let failure = Failure::new(ErrorCode::WorkspaceNotFound, format!("There is no workspace \"{workspace}\"."));
            return Err(failure.with_advice(format_args!("To create it: trueup workspace new {name}")));
        }
        (_, false) => session.bind_to_folder().await?,
        (_, true) => {}
    }
    selection.save()?;
    let message = format!("Selected {name:?}, which is the workspace \"{workspace}\".");
    context.console.success(&json!({"selected": name, "workspace": workspace}), message)?;
    Ok(Outcome::Done)
}

fn without_blanks(names: Vec<String>) -> Vec<String> {
    names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
}

fn describe(page: &mut Page, workspace: &Workspace) {
    page.say(Tone::Strong, &workspace.name);
    for (name, value) in [
        ("serial", workspace.serial.to_string()),
        ("managed_by", workspace.managed_by.to_string()),
        ("origin", or_dash(workspace.origin.clone())),
        ("terraform_workspace", workspace.terraform_workspace.as_ref().unwrap_or(&workspace.name).clone()),
        ("named_root", workspace.named_root.to_string()),
        ("host_credentials", workspace.host_credentials.to_string()),
        ("allow_commands", workspace.allow_commands.to_string()),
        ("share_outputs_with", or_dash(Some(workspace.share_outputs_with.join(", ")))),
        ("allowed_plugins", or_dash(Some(workspace.allowed_plugins.join(", ")))),
        ("plugin_types", or_dash(Some(workspace.plugin_types.join(", ")))),
        ("required_approvals", workspace.required_approvals.to_string()),
        ("repository_only", workspace.repository_only.to_string()),
        ("has_webhook_secret", workspace.has_webhook_secret.to_string()),
        ("drift_interval", workspace.drift_interval.clone()),
        ("auto_revert", workspace.auto_revert.to_string()),
        ("ignore_unmanaged", or_dash(Some(workspace.ignore_unmanaged.join(", ")))),
        ("ignore_drift", or_dash(Some(workspace.ignore_drift.join(", ")))),
        (
            "lock",
            or_dash(
                workspace
                    .lock
                    .as_ref()
                    .map(|it| format!("{} by {} since {} UTC", it.id, it.taken_by, time(it.taken_at))),
            ),
        ),
    ] {
        page.say(Tone::Plain, format_args!("  {name:20}{value}"));
    }
}
