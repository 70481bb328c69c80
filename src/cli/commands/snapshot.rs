use std::path::Path;

use clap::Subcommand;
use reqwest::Method;

use super::state::{self, DryRunArgs};
use super::table::short_commit;
use super::values;
use crate::api::types::{Output, Snapshot, SnapshotCause, SnapshotDiff, SnapshotDiffQuery};
use crate::cli::{Context, Outcome, Result};
use crate::engine::Action;
use crate::model::Value;
use crate::render::{Page, Row, Tone};

#[derive(Subcommand)]
pub enum SnapshotCommand {
    /// List the snapshots, newest first
    List {
        /// How many to list at most
        #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show what one snapshot changed, or what changed from one to another
    Diff {
        /// Serial 0 is the empty state
        serial: i64,
        later_serial: Option<i64>,
    },
    /// Make a snapshot's state the current one, without touching a live object
    Restore {
        serial: i64,
        #[command(flatten)]
        mode: DryRunArgs,
    },
}

impl SnapshotCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let session = context.session(Path::new(".")).await?;
        match self {
            Self::List { limit } => {
                let snapshots: Vec<Snapshot> =
                    session.client.list(|| session.request(Method::GET, &["snapshots"]), limit).await?;
                context.console.result(&snapshots, |page| table(page, &snapshots))?;
            }
            Self::Diff { serial, later_serial } => {
                let (from, to) = later_serial.map_or((None, serial), |later| (Some(serial), later));
                let request = session.request(Method::GET, &["snapshots", &to.to_string(), "diff"]);
                let diff: SnapshotDiff = session.client.json(request.query(&SnapshotDiffQuery { from })).await?;
                context.console.result(&diff, |page| describe(page, &diff))?;
            }
            Self::Restore { serial, mode } => {
                let request = session.request(Method::POST, &["snapshots", &serial.to_string(), "restore"]);
                let edited = state::edit(&session, request, mode).await?;
                context.console.result(&edited, |page| {
                    state::describe_edit(page, &edited, mode);
                    let ending = "`trueup plan` shows how the live objects differ from the restored state.";
                    page.say(Tone::Plain, mode.wording(ending, "Nothing was stored."));
                })?;
            }
        }
        Ok(Outcome::Done)
    }
}

fn table(page: &mut Page, snapshots: &[Snapshot]) {
    page.say(Tone::Strong, format_args!("SERIAL  {:19}  {:7}  {:18}  BY", "TIME (UTC)", "CAUSE", "COMMIT"));
    for Snapshot { serial, cause, commit, created_by, created_at, .. } in snapshots {
        let cause = match cause {
            SnapshotCause::Apply => "apply",
            SnapshotCause::Import => "push",
            SnapshotCause::Move => "mv",
            SnapshotCause::Remove => "rm",
            SnapshotCause::Restore => "restore",
            SnapshotCause::Terraform => "terraform",
            SnapshotCause::Handover => "handover",
        };
        let commit = short_commit(commit.as_deref());
        let time = created_at.naive_utc().format("%F %T");
        page.say(Tone::Plain, format_args!("{serial:>6}  {time}  {cause:7}  {commit:18}  {created_by}"));
    }
}

fn describe(page: &mut Page, SnapshotDiff { from, to, resources, outputs }: &SnapshotDiff) {
    for change in resources {
        let outcome = match change.action {
            Action::Create => "was added",
            Action::Delete => "was removed",
            _ => "was changed",
        };
        values::differences(page, &change.address, change.deposed.as_deref(), outcome, &change.diff);
    }
    if !outputs.is_empty() {
        let side = |side: &Option<Output>| side.as_ref().map_or(Value::NULL, |output| values::output(output, false));
        let rows = outputs.iter().map(|change| Row {
            name: change.name.clone(),
            before: side(&change.before),
            after: side(&change.after),
            forces_replacement: false,
            undeclared: false,
        });
        page.gap().say(Tone::Strong, "Changes to outputs:").gap().rows(0, &rows.collect::<Vec<_>>());
    }
    let count = |action| resources.iter().filter(|change| change.action == action).count();
    let (added, changed, removed) = (count(Action::Create), count(Action::Update), count(Action::Delete));
    page.gap()
        .say(Tone::Strong, format_args!("From {from} to {to}: {added} added, {changed} changed, {removed} removed."));
}
