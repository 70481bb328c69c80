//! Asking for a plan, and showing it.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use reqwest::Method;

use super::{import, logs};
use crate::api::types::{Level, Plan, PlanFormat, PlanQuery, PlanRequest, PlanStatus};
use crate::cli::client::Client;
use crate::cli::failure::FailureCode;
use crate::cli::flags::OnByDefault;
use crate::cli::session::Session;
use crate::cli::upload::{FolderArgs, VariableArgs};
use crate::cli::{Console, Context, Failure, Outcome, Result, git, plan_file};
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
    /// Write a file that names the plan, for `show FILE` and `apply FILE`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// First write this new file, with a resource block for each import block that lacks one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["last_applied", "snapshot", "destroy"])]
    generate_config_out: Option<PathBuf>,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    display: DisplayArgs,
}

#[derive(Args)]
pub struct ShowArgs {
    /// A plan's id, or the file of `plan -out`
    #[arg(value_name = "PLAN")]
    plan: Option<String>,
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
    /// With false, plan from the stored objects without reading the live ones
    #[arg(long, on_by_default())]
    refresh: bool,
}

#[derive(Args, Clone, Copy, Default)]
pub struct PaceArgs {
    /// How many objects are planned or written at once [default: as many as suit each provider]
    #[arg(long, value_name = "N")]
    pub parallelism: Option<NonZeroU16>,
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
    let PlanArgs { mut documents, snapshot, pull_request, out, generate_config_out, scope, pace, mode, display } =
        arguments;
    out.as_deref().map(plan_file::discard).transpose()?;
    let session = context.session(&documents.source.folder).await?;
    if let Some(path) = &generate_config_out {
        import::generate_config(&context.console, &session, &documents.source, &documents.variables, path).await?;
    }
    documents.last_applied |= snapshot.is_some();
    let request = PlanRequest {
        snapshot,
        pull_request,
        parallelism: pace.parallelism,
        ..scope.complete_request(documents.request(&context.console, &session).await?, mode, &session)
    };
    let plan = make(context, &session.client, &request).await?;
    if let Some(path) = &out
        && plan.summary.status == PlanStatus::Ready
    {
        plan_file::write(path, plan.summary.id)?;
    }
    let outcome = display.show(&context.console, &session.client, &plan).await?;
    if plan.summary.has_changes && !context.console.json {
        let saved = out.map_or_else(|| format!("--plan {}", plan.summary.id), |path| path.display().to_string());
        let to_apply = format!("To apply exactly this: trueup apply {saved}");
        context.console.note(Tone::Quiet, plan.review.obstacle.map_or(to_apply, |obstacle| obstacle.detail));
    }
    Ok(outcome)
}

pub async fn show(context: &Context, ShowArgs { plan, mut display }: ShowArgs) -> Result<Outcome> {
    let plan = plan.ok_or_else(|| {
        Failure::new(FailureCode::Usage, "`show` needs a plan's id or file.")
            .with_advice("For the state, use `trueup state list`, `state show ADDRESS` or `state pull`.")
    })?;
    let client = context.client()?;
    if let Ok(id) = plan.parse() {
        return display.show(&context.console, &client, &finished(&client, id).await?).await;
    }
    let plan = finished(&client, plan_file::read(Path::new(&plan))?).await?;
    if context.console.json {
        // Whoever writes `show -json FILE` has the habit from Terraform, and passes the result to its tools.
        display.format = Format::TerraformJson;
    }
    display.show(&context.console, &client, &plan).await
}

impl DocumentArgs {
    pub async fn request(&self, console: &Console, session: &Session) -> Result<PlanRequest> {
        if self.last_applied {
            return stored_documents(&self.variables);
        }
        let bundle = self.source.bundle_with(console, &self.variables).await?;
        let upload = bundle.upload_with(console, &self.variables)?;
        let root = &bundle.folders[0];
        let (commit, origin) = tokio::join!(git::commit_of(root, &bundle.folders), git::origin_of(root));
        session.announce_selection().await?;
        Ok(PlanRequest { commit, origin: Some(origin), ..upload.into() })
    }
}

/// Stored documents keep their own variables: only a flag replaces one, and never this shell's `TF_VAR_*`.
pub fn stored_documents(variables: &VariableArgs) -> Result<PlanRequest> {
    Ok(variables.alone()?.into())
}

impl ModeArgs {
    pub fn refresh_only() -> Self {
        Self { refresh_only: true, ..Self::default() }
    }

    pub fn destroy() -> Self {
        Self { destroy: true, ..Self::default() }
    }
}

impl ScopeArgs {
    /// Whether these flags and `mode` ask for anything that a saved plan has settled.
    pub fn shapes_plan(&self, ModeArgs { replace, refresh_only, destroy }: &ModeArgs) -> bool {
        let has_addresses = [&self.target, &self.exclude, replace].iter().any(|addresses| !addresses.is_empty());
        has_addresses || self.accept_endpoint_change || *refresh_only || *destroy
    }

    pub fn complete_request(self, documents: PlanRequest, mode: ModeArgs, session: &Session) -> PlanRequest {
        let Self { target: targets, exclude: excludes, accept_endpoint_change, refresh } = self;
        let ModeArgs { replace, refresh_only, destroy } = mode;
        let workspace = Some(session.workspace.clone());
        PlanRequest {
            workspace,
            targets,
            excludes,
            accept_endpoint_change,
            refresh: Some(refresh),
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
pub async fn make(context: &Context, client: &Client, request: &PlanRequest) -> Result<Plan> {
    let console = &context.console;
    let workspace = request.workspace.as_deref().unwrap_or_default();
    console.note(Tone::Quiet, format_args!("Planning the workspace \"{workspace}\"..."));
    let queued: Plan = console.during(|| "Uploading".to_owned(), client.submit(&["plans"], request)).await?;
    let (id, interrupt) = (queued.summary.id, context.interrupts.intercept());
    let planning = console.during(|| "Planning".to_owned(), finished(client, id));
    let Some(plan) = interrupt.token.run_until_cancelled(planning).await.transpose()? else {
        // A plan that nobody waits for would keep one of the server's workers.
        client.send(client.request(Method::POST, &["plans", &id.to_string(), "cancel"])).await?;
        return Err(Failure::new(FailureCode::Interrupted, "The plan was cancelled. Nothing was changed."));
    };
    drop(interrupt);
    if request.log_level.is_some() {
        logs::show(console, client, "plans", &plan.summary.id.to_string()).await;
    }
    Ok(plan)
}

pub async fn finished(client: &Client, id: PlanId) -> Result<Plan> {
    client.await_end(&["plans", &id.to_string()], |plan: &Plan| plan.summary.status.has_ended()).await
}

pub async fn present(console: &Console, client: &Client, plan: &Plan, format: Format) -> Result<()> {
    if console.json && !matches!(format, Format::TerraformJson) {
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
