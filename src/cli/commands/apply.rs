//! `apply`, `destroy` and `rollback`. Each plans, asks and applies, and repeats that while anything is deferred.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU16;
use std::path::Path;

use clap::Args;

use super::plan::{self, DocumentArgs, Format, ModeArgs, PaceArgs, ScopeArgs};
use super::write_back::{self, Destination};
use super::{logs, progress, values};
use crate::api::types::{Apply, ApplyRequest, ApplyStatus, Json, Plan, PlanRequest, PlanStatus, StepStatus};
use crate::cli::client::Client;
use crate::cli::failure::FailureCode;
use crate::cli::selection::{Selection, Source};
use crate::cli::session::Session;
use crate::cli::upload::{VariableArgs, environment_variables};
use crate::cli::{Context, Failure, Outcome, Result, plan_file};
use crate::domain::{ErrorCode, PlanId};
use crate::engine::{Operation, PlanMode};
use crate::model::InstanceAddress;
use crate::render::counted;
use crate::render::{Page, Tone};

#[derive(Args)]
pub struct ApplyArgs {
    /// Apply this saved plan, without asking. The file of `plan -out` in place of DIR does the same
    #[arg(long, value_name = "ID", conflicts_with_all = [
        "folder", "include", "last_applied", "ScopeArgs", "ModeArgs",
    ])]
    plan: Option<PlanId>,
    #[command(flatten)]
    documents: DocumentArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    mode: ModeArgs,
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    approval: Approval,
}

#[derive(Args)]
pub struct DestroyArgs {
    #[command(flatten)]
    documents: DocumentArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    approval: Approval,
}

#[derive(Args)]
pub struct RefreshArgs {
    #[command(flatten)]
    documents: DocumentArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    pace: PaceArgs,
}

#[derive(Args)]
pub struct RollbackArgs {
    /// A serial from `trueup snapshot list`
    serial: i64,
    #[command(flatten)]
    variables: VariableArgs,
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    pace: PaceArgs,
    #[command(flatten)]
    approval: Approval,
}

#[derive(Args)]
pub struct Approval {
    /// Do not ask before applying
    #[arg(long)]
    auto_approve: bool,
}

/// What an apply takes from this machine, and where its files go.
#[derive(Default)]
pub struct Local {
    variables: BTreeMap<String, Json>,
    text_variables: BTreeMap<String, String>,
    /// The `--var` flags that came with a saved plan. The server compares them with the plan's own.
    repeated: BTreeMap<String, String>,
    environment_variables: BTreeMap<String, String>,
    parallelism: Option<NonZeroU16>,
    /// It is known where this command has uploaded the folder.
    destination: Option<Destination>,
}

impl Local {
    pub fn from_environment() -> Result<Self> {
        Ok(Self { environment_variables: environment_variables()?, ..Self::default() })
    }

    /// `folder` is where the request's files, if it has any, were read.
    pub fn of_request(request: &PlanRequest, folder: &Path) -> Result<Self> {
        Ok(Self {
            variables: request.variables.clone(),
            text_variables: request.text_variables.clone(),
            repeated: BTreeMap::new(),
            environment_variables: request.environment_variables.clone(),
            parallelism: request.parallelism,
            destination: request.root.as_ref().map(|root| Destination::of_upload(folder, root)).transpose()?,
        })
    }

    /// Values that the plan has kept are sent only where the user has repeated them.
    pub fn request_for(&self, plan: &Plan) -> ApplyRequest {
        fn only<T: Clone>(names: &[String], values: &BTreeMap<String, T>) -> BTreeMap<String, T> {
            names.iter().filter_map(|name| Some((name.clone(), values.get(name)?.clone()))).collect()
        }
        let names = &plan.summary.withheld_variables;
        ApplyRequest {
            plan_id: plan.summary.id,
            variables: only(names, &self.variables),
            text_variables: only(names, &self.text_variables).into_iter().chain(self.repeated.clone()).collect(),
            environment_variables: only(names, &self.environment_variables),
            log_level: logs::level(),
            parallelism: self.parallelism,
        }
    }
}

pub async fn apply(context: &Context, arguments: ApplyArgs) -> Result<Outcome> {
    let ApplyArgs { plan, documents, scope, mode, pace, approval } = arguments;
    let folder = &documents.source.folder;
    if let Some(id) = if folder.is_file() { Some(plan_file::read(folder)?) } else { plan } {
        if scope.shapes_plan(&mode) || documents.last_applied || !documents.source.include.is_empty() {
            let detail = "A saved plan is applied as it is. Give the flags that choose what it does to `trueup plan`.";
            return Err(Failure::new(FailureCode::Usage, detail));
        }
        let (outcome, deferred) = apply_saved(context, id, &documents.variables, pace).await?;
        if outcome != Outcome::Done || deferred == 0 {
            return Ok(outcome);
        }
        let left = format!("The plan deferred {}. Plan and apply again for the rest.", counted(deferred, "block"));
        context.console.note(Tone::Caution, left);
        // A script that was written for Terraform would take a success for the whole of the work.
        return Ok(if folder.is_file() { Outcome::Failed } else { outcome });
    }
    let session = context.session(folder).await?;
    let request = scope.complete_request(documents.request(&context.console, &session).await?, mode, &session);
    converge(context, &session.client, PlanRequest { parallelism: pace.parallelism, ..request }, folder, approval).await
}

pub async fn destroy(context: &Context, arguments: DestroyArgs) -> Result<Outcome> {
    let DestroyArgs { mut documents, scope, pace, approval } = arguments;
    // The state holds all that deleting needs. A folder that was named must still be the right one.
    documents.last_applied |= documents.source.folder == Path::new(".") && !documents.source.has_configuration();
    apply(context, ApplyArgs { plan: None, documents, scope, mode: ModeArgs::destroy(), pace, approval }).await
}

pub async fn refresh(context: &Context, RefreshArgs { documents, scope, pace }: RefreshArgs) -> Result<Outcome> {
    let (mode, approval) = (ModeArgs::refresh_only(), Approval::GIVEN);
    apply(context, ApplyArgs { plan: None, documents, scope, mode, pace, approval }).await
}

pub async fn rollback(context: &Context, arguments: RollbackArgs) -> Result<Outcome> {
    let RollbackArgs { serial, variables, scope, pace: PaceArgs { parallelism }, approval } = arguments;
    let session = context.session(Path::new(".")).await?;
    let documents = PlanRequest { snapshot: Some(serial), parallelism, ..plan::stored_documents(&variables)? };
    let request = scope.complete_request(documents, ModeArgs::default(), &session);
    converge(context, &session.client, request, Path::new("."), approval).await
}

/// Also gives the number of deferred blocks. No follow-up plan is made, as whoever approved this one has not seen it.
async fn apply_saved(
    context: &Context,
    id: PlanId,
    variables: &VariableArgs,
    pace: PaceArgs,
) -> Result<(Outcome, usize)> {
    let client = context.client()?;
    let plan = plan::finished(&client, id).await?;
    let own = &plan.summary.workspace;
    if let Some(named) = context.named_workspace().filter(|named| named != own) {
        return Err(Failure::new(
            FailureCode::OtherWorkspace,
            format!("This plan is for the workspace \"{own}\", not \"{named}\"."),
        ));
    }
    if let Some(selection @ Selection { source: Source::Variable, .. }) = Selection::in_folder(Path::new("."))? {
        Session::selected(context.client()?, own.clone(), selection).await?;
    }
    require_applicable(&plan)?;
    let local = Local { parallelism: pace.parallelism, ..given_again(context, &plan, variables)? };
    Ok((run_apply(context, &client, &plan, &local).await?, plan.deferred.len()))
}

/// The values for a saved plan. A file may hold other values than the plan has kept, but a `--var` may not.
fn given_again(context: &Context, plan: &Plan, arguments: &VariableArgs) -> Result<Local> {
    let given = arguments.alone()?;
    let is_kept = |name: &&String| !plan.summary.withheld_variables.contains(name);
    let kept = Vec::from_iter(given.variables.keys().filter(is_kept).cloned());
    if !kept.is_empty() {
        let names = kept.join(", ");
        context
            .console
            .note(Tone::Caution, format_args!("warning: The plan has its own values for {names}, and uses those."));
    }
    Ok(Local { variables: given.variables, repeated: given.text_variables, ..Local::from_environment()? })
}

async fn converge(
    context: &Context,
    client: &Client,
    mut request: PlanRequest,
    folder: &Path,
    approval: Approval,
) -> Result<Outcome> {
    let console = &context.console;
    approval.check_json_mode(context)?;
    let (local, mut deferred_before) = (Local::of_request(&request, folder)?, BTreeSet::new());
    loop {
        let plan = plan::make(context, client, &request).await?;
        let outcome = confirm_and_apply(context, client, &plan, &approval, &local).await?;
        let deferred: BTreeSet<String> = plan.deferred.into_iter().map(|block| block.address).collect();
        if outcome != Outcome::Done || deferred.is_empty() {
            return Ok(outcome);
        }
        // What has been replaced once is not replaced again.
        request.replace.retain(|address| {
            address.parse().is_ok_and(|address: InstanceAddress| deferred.contains(&address.block().to_string()))
        });
        if !deferred_before.insert(deferred) {
            return Err(Failure::new(
                FailureCode::StillDeferred,
                "The same blocks were deferred again, so more plans would not help.",
            )
            .with_advice("Give their provider settings that stay the same from one plan to the next."));
        }
        console.note(Tone::Strong, "A follow-up plan takes up what was deferred.");
    }
}

impl Approval {
    pub const GIVEN: Self = Self { auto_approve: true };

    /// With `--json` no plan is shown, so there is nothing to confirm.
    pub fn check_json_mode(&self, context: &Context) -> Result<()> {
        if context.console.json && !self.auto_approve {
            return Err(Failure::new(
                FailureCode::Usage,
                "With --json there is no plan to read first, so pass --auto-approve or --plan.",
            ));
        }
        Ok(())
    }
}

/// Shows a plan that has ended, asks, and applies it.
pub async fn confirm_and_apply(
    context: &Context,
    client: &Client,
    plan: &Plan,
    approval: &Approval,
    local: &Local,
) -> Result<Outcome> {
    let is_ready = plan.summary.status == PlanStatus::Ready;
    if !is_ready || !context.console.json {
        plan::present(&context.console, client, plan, Format::Text).await?;
    }
    if !is_ready {
        return Ok(Outcome::Failed);
    }
    require_applicable(plan)?;
    // A plan with no changes is still applied: it records the documents, and any new baselines.
    if plan.summary.has_changes && !approval.auto_approve {
        ask(context, plan).await?;
    }
    run_apply(context, client, plan, local).await
}

/// Fails if the server would refuse the plan, so that nobody is asked to confirm it.
fn require_applicable(plan: &Plan) -> Result<()> {
    let (id, Some(obstacle)) = (plan.summary.id, &plan.review.obstacle) else { return Ok(()) };
    let failure = Failure::new(obstacle.code.clone(), &obstacle.detail);
    Err(match obstacle.code {
        ErrorCode::ApprovalRequired => failure
            .with_advice(format_args!("Someone else can run: trueup approve {id}"))
            .with_advice(format_args!("Then run: trueup apply --plan {id}")),
        ErrorCode::PolicyDenied => failure.with_advice(format_args!("To read them: trueup show {id}")),
        _ => failure,
    })
}

async fn ask(context: &Context, plan: &Plan) -> Result<()> {
    let action = match plan.summary.mode {
        PlanMode::Normal => "Make these changes",
        PlanMode::Destroy => "Destroy all of this",
        PlanMode::RefreshOnly => "Record this as the new baseline",
    };
    match context.console.confirm(&format!("{action} in the workspace \"{}\"?", plan.summary.workspace)).await {
        Some(true) => Ok(()),
        Some(false) => Err(Failure::new(FailureCode::Declined, "The answer was not \"yes\". Nothing was changed.")),
        None => Err(Failure::new(FailureCode::Declined, "There was no answer. Nothing was changed.")
            .with_advice(format_args!("Pass --auto-approve, or run: trueup apply --plan {}", plan.summary.id))),
    }
}

async fn run_apply(context: &Context, client: &Client, plan: &Plan, local: &Local) -> Result<Outcome> {
    let (console, interrupt) = (&context.console, context.interrupts.intercept());
    let queued: Apply = client.submit(&["applies"], &local.request_for(plan)).await?;
    if plan.summary.has_changes {
        console.note(Tone::Quiet, format_args!("Applying the plan {}...", plan.summary.id));
    }
    let apply = progress::follow(context, client, &queued, &interrupt.token).await.map_err(|failure| {
        failure.with_advice(format_args!(
            "The apply goes on without this command. It is at /applies/{}.",
            queued.summary.id
        ))
    })?;
    let id = apply.summary.id.to_string();
    logs::show(console, client, "applies", &id).await;
    write_back::after_apply(console, client, &id, local.destination.as_ref()).await;
    let shown_with_the_plan = |warning: &&_| plan.diagnostics.contains(warning);
    console.diagnostics(&Vec::from_iter(apply.diagnostics.iter().filter(|one| !shown_with_the_plan(one)).cloned()));
    console.result(&apply, |page| summarise(page, plan, &apply))?;
    Ok(match apply.summary.status {
        ApplyStatus::Succeeded if !interrupt.token.is_cancelled() || plan.deferred.is_empty() => Outcome::Done,
        _ if interrupt.token.is_cancelled() => Outcome::Interrupted,
        _ => Outcome::Failed,
    })
}

fn summarise(page: &mut Page, plan: &Plan, apply: &Apply) {
    if apply.summary.status != ApplyStatus::Succeeded {
        let steps = |status| {
            apply.steps.iter().filter(|step| step.operation != Operation::Wait && step.status == status).count()
        };
        let (done, failed, skipped) = (steps(StepStatus::Done), steps(StepStatus::Failed), steps(StepStatus::Skipped));
        let ending = if apply.summary.status == ApplyStatus::Cancelled { "was cancelled" } else { "has failed" };
        page.say(Tone::Danger, format_args!("The apply {ending}: {done} done, {failed} failed, {skipped} skipped."));
        page.say(Tone::Plain, "The state records all that was done. The next apply goes on from there.");
        return;
    }
    if plan.summary.has_changes {
        let all = plan.counts;
        let counts = [
            (plan.changes.iter().filter(|change| change.import_id.is_some()).count(), "imported", false),
            (all.create, "added", true),
            (all.update, "changed", true),
            (all.replace, "replaced", false),
            (all.delete, "destroyed", true),
            (plan.changes.iter().filter(|change| change.previous_address.is_some()).count(), "moved", false),
            (all.forget, "forgotten", false),
        ];
        let shown = counts.iter().filter(|(count, _, always)| *always || *count > 0);
        let shown: Vec<String> = shown.map(|(count, what, _)| format!("{count} {what}")).collect();
        page.say(Tone::Good, format_args!("Apply complete: {}.", shown.join(", ")));
    }
    if !apply.outputs.is_empty() {
        page.gap().say(Tone::Strong, "Outputs:").gap();
        values::outputs(page, &apply.outputs, false);
    }
}
