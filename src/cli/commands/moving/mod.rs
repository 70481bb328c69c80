//! `trueup move`, which hands a workspace over only when both tools would do the same with it.

mod comparison;
mod program;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use reqwest::Method;
use serde::{Deserialize, Serialize};

use self::comparison::{Disagreement, Intentions};
use self::program::Program;
use super::apply::Local;
use super::drift_check;
use super::follow::{resume_checks, suspend_checks};
use super::plan::{self, DocumentArgs, Format};
use crate::api::types::{
    Apply, FollowedState, Plan, PlanFormat, PlanQuery, PlanRequest, PlanStatus, StateFormat, StateQuery, Workspace,
    WorkspaceRequest,
};
use crate::cli::backend::Backend;
use crate::cli::failure::FailureCode;
use crate::cli::session::Session;
use crate::cli::upload::{FolderArgs, VariableArgs};
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::{ErrorCode, Manager};
use crate::render::{Tone, counted};

#[derive(Args)]
pub struct MoveArgs {
    #[command(flatten)]
    source: FolderArgs,
    /// Who applies the workspace afterwards
    #[arg(long, value_enum, default_value = "trueup")]
    to: Destination,
    /// The team's tofu or terraform [default: the one that wrote the lock file]
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    #[command(flatten)]
    variables: VariableArgs,
    /// Compare and rehearse, and hand nothing over
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before handing over
    #[arg(long)]
    auto_approve: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Destination {
    Trueup,
    Terraform,
}

/// What `--json` prints.
#[derive(Default, Serialize)]
struct Trial {
    /// How many objects trueup's plan would change.
    changes: usize,
    /// Where trueup's plan differs from Terraform's.
    plans: Vec<Disagreement>,
    /// Where it differs from the plan that Terraform makes on trueup's state.
    way_back: Vec<Disagreement>,
    handed_over: bool,
}

/// Which state a file holds.
#[derive(PartialEq, Eq, Deserialize)]
struct StateVersion {
    lineage: String,
    serial: i64,
}

impl StateVersion {
    fn of(file: &str) -> Option<Self> {
        serde_json::from_str(file).ok()
    }
}

struct Move<'a> {
    context: &'a Context,
    session: Session,
    program: Program,
    request: PlanRequest,
    /// Whether the workspace is Terraform's backend.
    is_backend: bool,
}

pub async fn hand_over(context: &Context, arguments: MoveArgs) -> Result<Outcome> {
    let MoveArgs { source, to, program, variables, dry_run, auto_approve } = arguments;
    let session = context.session(&source.folder).await?;
    let backend = Backend::initialised_in(&source.folder).ok().and_then(|backend| backend.workspace());
    if let Some(other) = backend.as_ref().filter(|name| **name != session.workspace) {
        let detail = format!("This folder's backend is the workspace \"{other}\", and not \"{}\".", session.workspace);
        return Err(
            Failure::new(FailureCode::OtherWorkspace, detail).with_advice(format_args!("Pass --workspace {other}."))
        );
    }
    let program = Program::new(program, &source.folder, &variables, session.selection.as_ref())?;
    let documents = DocumentArgs { source, last_applied: false, variables };
    let workspace = Some(session.workspace.clone());
    let request = PlanRequest { workspace, ..documents.request(&context.console, &session).await? };
    let moving = Move { context, session, program, request, is_backend: backend.is_some() };
    moving.require_other_manager(to).await?;

    let original = match to {
        Destination::Trueup => Some(moving.copy_state_in().await?),
        Destination::Terraform => None,
    };
    let Some(mut trial) = moving.trial(to).await? else { return Ok(Outcome::Failed) };
    let agree = trial.plans.is_empty() && trial.way_back.is_empty();
    if agree && !dry_run {
        if !auto_approve {
            moving.ask(to).await?;
        }
        match original {
            Some(original) => moving.take_over(&original).await?,
            None => moving.hand_back().await?,
        }
        trial.handed_over = true;
    }
    moving.conclude(&trial, to, agree)?;
    Ok(if agree { Outcome::Done } else { Outcome::Failed })
}

impl Move<'_> {
    async fn require_other_manager(&self, to: Destination) -> Result<()> {
        let name = &self.session.workspace;
        let is_trueups =
            self.session.find(name).await?.is_some_and(|it| it.managed_by == Manager::Trueup && it.serial > 0);
        match to {
            Destination::Trueup if is_trueups => {
                Err(Failure::new(ErrorCode::ManagedByTrueup, format!("trueup manages \"{name}\" already."))
                    .with_advice("To hand it back, pass --to terraform."))
            }
            Destination::Terraform if !is_trueups => {
                Err(Failure::new(ErrorCode::ManagedByTerraform, format!("trueup manages nothing in \"{name}\".")))
            }
            _ => Ok(()),
        }
    }

    /// The workspace gets Terraform's state as it is now, and stays Terraform's.
    async fn copy_state_in(&self) -> Result<StateVersion> {
        let Self { context, session, program, .. } = self;
        let file = program.pull_state().await?;
        let version = StateVersion::of(&file).ok_or_else(|| {
            Failure::new(ErrorCode::InvalidState, format!("{program} has no state here, so there is nothing to move."))
        })?;
        match session.client.text(session.request(Method::GET, &["terraform"])).await {
            Ok(_) if self.is_backend => {}
            Ok(stored) => {
                suspend_checks(context, session).await?;
                if StateVersion::of(&stored).as_ref() != Some(&version) {
                    session.client.send(session.request(Method::POST, &["terraform"]).body(file)).await?;
                }
            }
            // The workspace follows the bucket, and a check begins with a look at that.
            Err(failure) if failure.is(ErrorCode::ManagedByTerraform) => {
                drift_check::check(context, session).await?;
                let request = session.request(Method::GET, &["followed-state"]);
                if let FollowedState { error: Some(cause), .. } = session.client.json(request).await? {
                    return Err(Failure::new(ErrorCode::InvalidState, cause));
                }
            }
            Err(failure) => return Err(failure),
        }
        Ok(version)
    }

    /// `None` if trueup's plan has failed, which has then been shown.
    async fn trial(&self, to: Destination) -> Result<Option<Trial>> {
        let Self { context, session: Session { client, .. }, program, .. } = self;
        let Some(plan) = self.plan().await? else { return Ok(None) };
        let id = plan.summary.id.to_string();
        let query = PlanQuery { format: Some(PlanFormat::TerraformJson), color: None, wait: None };
        let ours: Intentions = client.json(client.get(&["plans", &id]).query(&query)).await?;
        let mut trial = Trial { changes: ours.changes(), ..Trial::default() };
        if to == Destination::Trueup {
            context.console.note(Tone::Quiet, format_args!("Planning with {program}..."));
            trial.plans = ours.compare(&program.plan().await?);
        }
        context.console.note(Tone::Quiet, format_args!("Planning with {program} on a copy of trueup's state..."));
        let state = client.text(client.get(&["plans", &id, "state"])).await?;
        trial.way_back = ours.compare(&program.plan_on(&state).await?);
        Ok(Some(trial))
    }

    async fn plan(&self) -> Result<Option<Plan>> {
        let Self { context, session: Session { client, .. }, request, .. } = self;
        let plan = plan::make(context, client, request).await?;
        if plan.summary.status == PlanStatus::Ready {
            return Ok(Some(plan));
        }
        plan::present(&context.console, client, &plan, Format::Text).await.map(|()| None)
    }

    async fn ask(&self, to: Destination) -> Result<()> {
        let question = format!("The plans agree. Hand \"{}\" to {}?", self.session.workspace, self.name_of(to));
        match self.context.console.confirm(&question).await {
            Some(true) => Ok(()),
            _ => Err(Failure::new(FailureCode::Declined, "The answer was not \"yes\". Nothing was handed over.")
                .with_advice("To hand over without the question, pass --auto-approve.")),
        }
    }

    async fn take_over(&self, compared: &StateVersion) -> Result<()> {
        let Self { context, session, program, .. } = self;
        if StateVersion::of(&program.pull_state().await?).as_ref() != Some(compared) {
            let detail = format!("{program}'s state has changed since the plans. Nothing was handed over.");
            return Err(Failure::new(ErrorCode::StateChanged, detail).with_advice("Run this command again."));
        }
        self.set_manager(Manager::Trueup).await?;
        if !self.is_backend {
            resume_checks(context, session).await?;
        }
        // An apply that changes nothing records the documents and the providers' settings, which drift checks use.
        let is_idle = |plan: &Plan| !plan.summary.has_changes && plan.review.obstacle.is_none();
        let Some(plan) = self.plan().await?.filter(is_idle) else { return Ok(()) };
        let request = Local::of_request(&self.request, program.folder())?.request_for(&plan);
        let queued: Apply = session.client.submit(&["applies"], &request).await?;
        let path = ["applies", &queued.summary.id.to_string()];
        let ended = session.client.await_end(&path, |apply: &Apply| apply.summary.status.has_ended()).await?;
        context.console.diagnostics(&ended.diagnostics);
        Ok(())
    }

    /// A pipeline that was left running has written to Terraform's own state, and a push would drop its objects.
    async fn require_unused_backend(&self) -> Result<()> {
        let Self { session, program, .. } = self;
        let Workspace { imported_serial, .. } = session.client.json(session.request(Method::GET, &[])).await?;
        let theirs = StateVersion::of(&program.pull_state().await?);
        match theirs.zip(imported_serial).filter(|(theirs, imported)| theirs.serial > *imported) {
            None => Ok(()),
            Some((StateVersion { serial, .. }, imported)) => {
                let detail =
                    format!("{program}'s own state has gone from serial {imported} to {serial} since the move.");
                Err(Failure::new(ErrorCode::StateChanged, detail).with_advice(
                    "Import what it has gained. Then export with `trueup state pull`, and push that yourself.",
                ))
            }
        }
    }

    /// The state is exported after the handover, as no apply can change it then.
    async fn hand_back(&self) -> Result<()> {
        let Self { context, session, program, .. } = self;
        if self.is_backend {
            return self.set_manager(Manager::Terraform).await;
        }
        self.require_unused_backend().await?;
        self.set_manager(Manager::Terraform).await?;
        let export = session.request(Method::GET, &["state"]).query(&StateQuery { format: Some(StateFormat::Tfstate) });
        let pushed = async { program.push_state(&session.client.text(export).await?).await };
        let Err(failure) = pushed.await else { return suspend_checks(context, session).await };
        self.set_manager(Manager::Trueup).await?;
        Err(failure.with_advice(format_args!("{program} has not got the state, so trueup keeps the workspace.")))
    }

    async fn set_manager(&self, manager: Manager) -> Result<()> {
        self.session.change_settings(WorkspaceRequest { managed_by: Some(manager), ..Default::default() }).await
    }

    fn name_of(&self, manager: Destination) -> String {
        match manager {
            Destination::Trueup => "trueup".to_owned(),
            Destination::Terraform => self.program.to_string(),
        }
    }

    fn conclude(&self, trial: &Trial, to: Destination, agree: bool) -> Result<()> {
        let Self { context, session: Session { workspace, .. }, program, .. } = self;
        context.console.result(trial, |page| {
            let comparisons = [(&trial.plans, "its own state"), (&trial.way_back, "trueup's state")];
            for (disagreements, state) in comparisons.into_iter().skip(usize::from(to == Destination::Terraform)) {
                match disagreements.is_empty() {
                    true => page.say(Tone::Good, format_args!("On {state}, {program} plans the same as trueup.")),
                    false => page.say(Tone::Danger, format_args!("On {state}, {program} plans otherwise:")),
                };
                for Disagreement { subject, trueup, terraform } in disagreements {
                    page.say(Tone::Plain, format_args!("  {subject}: trueup {trueup}, and {program} {terraform}."));
                }
            }
            if agree && trial.changes > 0 {
                let objects = counted(trial.changes, "object");
                page.say(Tone::Caution, format_args!("Both would change {objects}. That waits for the next apply."));
            }
            if !trial.handed_over {
                page.say(Tone::Plain, "Nothing was handed over, and no live object was changed.");
                return;
            }
            page.say(Tone::Good, format_args!("{} now manages \"{workspace}\".", self.name_of(to)));
            let advice = match to {
                Destination::Trueup => "Stop the pipelines that run Terraform here, as it still has its own state.",
                Destination::Terraform => "To get drift reports again, run `trueup state follow`.",
            };
            if !self.is_backend {
                page.say(Tone::Plain, advice);
            }
        })
    }
}
