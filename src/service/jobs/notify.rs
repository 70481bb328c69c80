//! Says what has happened, and sends it.

use chrono::Utc;
use uuid::Uuid;

use super::{Result, pause_after};
use crate::engine::{Drift, DriftReport, Finding};
use crate::model::{Diagnostics, Difference};
use crate::policy::Level;
use crate::render::{Printable, plan_summary};
use crate::service::{PlanView, Service};
use crate::store::{
    ApplyRecord, DriftChange, DriftStatus, Message, Obstacle, Occasion, Pending, Workspace, WorkspaceName,
};
use crate::{notify, render};

/// With these, a message stays under the 20 kB that receivers are told to expect.
const MOST_DETAILS: usize = 15;
const LONGEST_DETAIL: usize = 190;

impl Service {
    pub(super) async fn empty_outbox(&self, endpoint: Uuid) -> Result<()> {
        while let Some(Pending { id, message }) = self.store.next_message(endpoint).await? {
            let Some(record) = self.store.endpoint(endpoint).await? else { break };
            let Err(unsent) = notify::send(&record.endpoint, id, &message).await else {
                self.store.note_sent(endpoint, id).await?;
                continue;
            };
            tracing::warn!(workspace = message.workspace, endpoint = record.endpoint.name, %unsent, "cannot send a message");
            let pause = (!unsent.is_gone).then(|| pause_after(record.failures, unsent.retry_after));
            return self.store.note_unsent(endpoint, &unsent.to_string(), pause).await;
        }
        Ok(())
    }

    pub(super) fn drift_messages(
        &self,
        workspace: &Workspace,
        (id, status): (Uuid, DriftStatus),
        report: &DriftReport,
        change: &DriftChange,
    ) -> Vec<Message> {
        let about = About { workspace: &workspace.name, id, status: status.to_string(), url: self.link("drift", id) };
        let (name, mut messages) = (&workspace.name, Vec::new());
        if let count @ 1.. = change.appeared.len() {
            let summary = format!("Drift in {name}: {} changed outside trueup.", render::counted(count, "object"));
            let details = change.appeared.iter().map(|finding| describe(finding, report));
            messages.push(about.tell(Occasion::DriftDetected, summary, details.collect()));
        }
        if change.cleared {
            messages.push(about.tell(Occasion::DriftCleared, format!("The drift in {name} is gone."), Vec::new()));
        }
        if change.began_failing {
            let summary = format!("{name} cannot be checked for drift.");
            messages.push(about.tell(Occasion::CheckFailed, summary, errors(&report.diagnostics)));
        }
        messages
    }

    /// For a plan that waits for a person, and for one that has failed where no person is looking.
    pub(super) fn plan_message(&self, view: &PlanView, obstacle: Option<Obstacle>) -> Option<Message> {
        let PlanView { record, review, outcome } = view;
        let (workspace, id) = (&record.workspace, record.id);
        let about = About { workspace, id, status: record.status.to_string(), url: self.link("plans", id) };
        let what = if record.reverts { "A revert of drift" } else { "A plan" };
        let failed =
            |fate: &str, details| about.tell(Occasion::PlanFailed, format!("{what} in {workspace} {fate}."), details);
        match (outcome.as_ref()?, obstacle) {
            (Ok(plan), Some(Obstacle::Unapproved { .. }) | None)
                if plan.has_changes() && (obstacle.is_some() || record.is_unattended()) =>
            {
                let summary = format!("{what} in {workspace} waits for approval. {}", plan_summary(plan));
                let details = plan.changes.iter().map(|change| format!("{} {}", change.action.as_str(), change.slot));
                Some(about.tell(Occasion::PlanWaiting, summary, details.collect()))
            }
            _ if !record.is_unattended() => None,
            (Ok(_), Some(Obstacle::Denied)) => {
                let denials = review.rulings.iter().filter(|ruling| ruling.level == Level::Deny);
                Some(failed("is denied by a policy", denials.map(|ruling| ruling.message.clone()).collect()))
            }
            (Err(problems), _) => Some(failed("has failed", errors(problems))),
            (Ok(_), _) => None,
        }
    }

    pub(super) fn apply_message(&self, apply: &ApplyRecord) -> Message {
        let (workspace, id, status) = (&apply.workspace, apply.id, apply.status.to_string());
        let summary = format!("An apply in {workspace} has ended: {status}.");
        let details = [vec![format!("Asked for by {}", apply.requested_by)], errors(&apply.diagnostics)].concat();
        About { workspace, id, status, url: self.link("applies", id) }.tell(Occasion::ApplyEnded, summary, details)
    }
}

struct About<'a> {
    workspace: &'a WorkspaceName,
    id: Uuid,
    status: String,
    url: Option<String>,
}

impl About<'_> {
    fn tell(&self, occasion: Occasion, summary: String, all: Vec<String>) -> Message {
        let shown = |detail: &String| format!("{:.LONGEST_DETAIL$}", Printable(detail).to_string());
        let mut details = Vec::from_iter(all.iter().take(MOST_DETAILS).map(shown));
        details.extend((all.len() > MOST_DETAILS).then(|| format!("and {} more", all.len() - MOST_DETAILS)));
        let Self { workspace, id, status, url } = self;
        Message {
            occasion,
            at: Utc::now(),
            workspace: workspace.to_string(),
            id: *id,
            status: status.clone(),
            summary,
            details,
            url: url.clone(),
        }
    }
}

fn describe(Finding { slot, drift }: &Finding, report: &DriftReport) -> String {
    let Drift::Modified(diff) = drift else { return format!("{slot} was deleted") };
    let mut paths = Vec::from_iter(diff.iter().flat_map(Difference::places));
    paths.dedup();
    let editor = report.edits.get(slot).and_then(|edits| edits.first());
    let by = editor.map(|edit| format!(" by {}", edit.by)).unwrap_or_default();
    format!("{slot} was changed{by}: {}", paths.join(", "))
}

/// Their details may quote values, which have no place in a chat.
fn errors(problems: &Diagnostics) -> Vec<String> {
    let errors = problems.iter().filter(|problem| problem.is_error());
    errors
        .map(|error| error.address.as_ref().map_or(error.summary.clone(), |at| format!("{at}: {}", error.summary)))
        .collect()
}
