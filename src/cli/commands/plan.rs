//! Asking for a plan, and showing it.

use clap::{Args, ValueEnum};

use super::logs;
use crate::api::types::{Level, Plan, PlanFormat, PlanQuery, PlanRequest, PlanStatus, Upload};
use crate::cli::client::Client;
use crate::cli::session::Session;
use crate::cli::upload::{FolderArgs, VariableArgs, environment_variables};
use crate::cli::{Console, Context, Outcome, Result, git};
use crate::domain::PlanId;
use crate::render::Tone;

#[derive(Args)]
pub struct PlanArgs {
    #[command(flatten)]
    documents: DocumentArgs,
    /// Plan the documents of this snapshot, as a rollback would
    #[arg(long, value_name = "SERIAL", conflicts_with_all = ["last_applied", "include", "destroy"])]
    snapshot: Option<i64>,
    /// The pull request that the files come from. Such a plan cannot be applied
    #[arg(long, value_name = "NUMBER")]
    pull_request: Option<u32>,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    display: DisplayArgs,
}

#[derive(Args)]
pub struct ShowArgs {
    #[arg(value_name = "PLAN_ID")]
    id: PlanId,
    #[command(flatten)]
    display: DisplayArgs,
}

#[derive(Args)]
pub struct DocumentArgs {
    #[command(flatten)]
    pub source: FolderArgs,
    /// Upload nothing, and use the documents and variables that were last applied
    #[arg(long, conflicts_with = "include")]
    pub last_applied: bool,
    #[command(flatten)]
    pub variables: VariableArgs,
}

#[derive(Args)]
pub struct ScopeArgs {
    /// Plan only this resource or module, and what it needs
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<String>,
    /// Leave out this resource or module, and what needs it
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<String>,
    /// Go on although a provider now points to another endpoint than the one where its objects were created
    #[arg(long)]
    accept_endpoint_change: bool,
}

#[derive(Args, Default)]
#[group(multiple = false)]
pub struct ModeArgs {
    /// Replace this instance even if nothing forces it
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<String>,
    /// Take what is live as the new baseline, and change nothing
    #[arg(long)]
    refresh_only: bool,
    /// Delete all that the workspace manages
    #[arg(long)]
    destroy: bool,
}

#[derive(Args)]
struct DisplayArgs {
    /// Markdown is for pull requests, and Terraform's JSON for policy and cost tools
    #[arg(long, value_enum, default_value = "text", conflicts_with = "json")]
    format: Format,
    /// Exit with 0 for no changes, 1 for an error and 2 for changes
    #[arg(long)]
    detailed_exitcode: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Markdown,
    TerraformJson,
}

pub async fn plan(context: &Context, arguments: PlanArgs) -> Result<Outcome> {
    let PlanArgs { mut documents, snapshot, pull_request, scope, mode, display } = arguments;
    let session = context.session(&documents.source.folder).await?;
    documents.last_applied |= snapshot.is_some();
    let request = PlanRequest {
        snapshot,
        pull_request,
        ..scope.complete_request(documents.request(&context.console, &session).await?, mode, &session)
    };
    let plan = make(&context.console, &session.client, &request).await?;
    let outcome = display.show(&context.console, &session.client, &plan).await?;
    if plan.summary.has_changes && !context.console.json {
        let to_apply = format!("To apply exactly this: trueup apply --plan {}", plan.summary.id);
        context.console.note(Tone::Quiet, plan.review.obstacle.map_or(to_apply, |obstacle| obstacle.detail));
    }
    Ok(outcome)
}

pub async fn show(context: &Context, ShowArgs { id, display }: ShowArgs) -> Result<Outcome> {
    let client = context.client()?;
    display.show(&context.console, &client, &finished(&client, id).await?).await
}

impl DocumentArgs {
    pub async fn request(&self, console: &Console, session: &Session) -> Result<PlanRequest> {
        if self.last_applied {
            return stored_documents(&self.variables);
        }
        let bundle = self.source.bundle_with(console, &self.variables).await?;
        let mut upload = Upload { environment_variables: environment_variables()?, ..bundle.upload(console)? };
        self.variables.add_to(&mut upload)?;
        let root = &bundle.folders[0];
        let (commit, origin) = tokio::join!(git::commit_of(root, &bundle.folders), git::origin_of(root));
        session.announce_selection().await?;
        Ok(PlanRequest { commit, origin: Some(origin), ..upload.into() })
    }
}

/// Stored documents keep their own variables: only a flag replaces one, and never this shell's `TF_VAR_*`.
pub fn stored_documents(variables: &VariableArgs) -> Result<PlanRequest> {
    let mut upload = Upload::default();
    variables.add_to(&mut upload)?;
    Ok(upload.into())
}

impl ModeArgs {
    pub fn destroy() -> Self {
        Self { destroy: true, ..Self::default() }
    }
}

impl ScopeArgs {
    pub fn complete_request(self, documents: PlanRequest, mode: ModeArgs, session: &Session) -> PlanRequest {
        let Self { target: targets, exclude: excludes, accept_endpoint_change } = self;
        let ModeArgs { replace, refresh_only, destroy } = mode;
        let workspace = Some(session.workspace.clone());
        PlanRequest {
            workspace,
            targets,
            excludes,
            accept_endpoint_change,
            replace,
            refresh_only,
            destroy,
            log_level: logs::level(),
            ..documents
        }
    }
}

impl DisplayArgs {
    async fn show(&self, console: &Console, client: &Client, plan: &Plan) -> Result<Outcome> {
        present(console, client, plan, self.format).await?;
        Ok(match plan.summary.status {
            _ if plan.review.rulings.iter().any(|ruling| ruling.level == Level::Deny) => Outcome::Failed,
            PlanStatus::Ready if plan.summary.has_changes && self.detailed_exitcode => Outcome::Different,
            PlanStatus::Ready => Outcome::Done,
            _ => Outcome::Failed,
        })
    }
}

/// Submits a plan, and waits until it is ready or has failed.
pub async fn make(console: &Console, client: &Client, request: &PlanRequest) -> Result<Plan> {
    let workspace = request.workspace.as_deref().unwrap_or_default();
    console.note(Tone::Quiet, format_args!("Planning the workspace \"{workspace}\"..."));
    let queued: Plan = console.during(|| "Uploading".to_owned(), client.submit(&["plans"], request)).await?;
    let plan = console.during(|| "Planning".to_owned(), finished(client, queued.summary.id)).await?;
    if request.log_level.is_some() {
        logs::show(console, client, "plans", &plan.summary.id.to_string()).await;
    }
    Ok(plan)
}

pub async fn finished(client: &Client, id: PlanId) -> Result<Plan> {
    client.await_end(&["plans", &id.to_string()], |plan: &Plan| plan.summary.status.has_ended()).await
}

pub async fn present(console: &Console, client: &Client, plan: &Plan, format: Format) -> Result<()> {
    if console.json {
        return console.write_json(plan);
    }
    if plan.summary.status != PlanStatus::Ready {
        console.diagnostics(&plan.diagnostics);
        console.note(Tone::Danger, "The plan has failed. Nothing was changed.");
        return Ok(());
    }
    let rendering = |format, color| {
        let query = PlanQuery { format: Some(format), color, wait: None };
        client.text(client.get(&["plans", &plan.summary.id.to_string()]).query(&query))
    };
    match format {
        Format::Text => console.write_coloured(&rendering(PlanFormat::Text, Some(true)).await?),
        Format::Markdown => console.write_exactly(&rendering(PlanFormat::Markdown, None).await?),
        Format::TerraformJson => console.write_exactly(&(rendering(PlanFormat::TerraformJson, None).await? + "\n")),
    }
}
