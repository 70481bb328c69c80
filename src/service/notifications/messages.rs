//! Words the notifications about drift checks, plans and applies.

use chrono::Utc;
use uuid::Uuid;

use crate::domain::{
    ApplyRecord, DriftChange, DriftCheckId, DriftStatus, Message, NotificationEvent, Obstacle, PlanOutcome, Workspace,
    WorkspaceName,
};
use crate::engine::{Drift, DriftReport, Finding};
use crate::model::{Code, Diagnostics, Difference};
use crate::policy::Level;
use crate::render;
use crate::render::{Printable, plan_summary};
use crate::service::handle::Service;
use crate::service::plans::view::PlanView;

/// These two limits keep a message under the 20 kB that receivers are told to expect.
const MAX_DETAILS: usize = 15;
const LONGEST_DETAIL: usize = 190;

impl Service {
    pub(in crate::service) fn drift_messages(
        &self,
        workspace: &Workspace,
        id: DriftCheckId,
        report: &DriftReport,
        change: &DriftChange,
    ) -> Vec<Message> {
        let status = DriftStatus::of(report).to_string();
        let subject = Subject { workspace: &workspace.name, id: id.0, status, url: self.link("drift", id) };
        let (name, mut messages) = (&workspace.name, Vec::new());
        if let count @ 1.. = change.appeared.len() {
            let summary = format!("Drift in {name}: {} changed outside trueup.", render::counted(count, "object"));
            let details = change.appeared.iter().map(|finding| describe(finding, report));
            messages.push(subject.message(NotificationEvent::DriftDetected, summary, details.collect()));
        }
        if change.cleared {
            messages.push(subject.message(
                NotificationEvent::DriftCleared,
                format!("The drift in {name} is gone."),
                Vec::new(),
            ));
        }
        if change.began_failing {
            let summary = format!("{name} cannot be checked for drift.");
            messages.push(subject.message(NotificationEvent::CheckFailed, summary, errors(&report.diagnostics)));
        }
        messages
    }

    /// The message about a plan that waits for approval, or about an unattended plan that has failed. Other plans have
    /// none.
    pub(in crate::service) fn plan_message(&self, view: &PlanView, obstacle: Option<Obstacle>) -> Option<Message> {
        let PlanView { record, review, outcome } = view;
        let (workspace, id) = (&record.workspace, record.id);
        let subject = Subject { workspace, id: id.0, status: record.status.to_string(), url: self.link("plans", id) };
        let what = if record.reverts { "A revert of drift" } else { "A plan" };
        let failed = |ending: &str, details| {
            subject.message(NotificationEvent::PlanFailed, format!("{what} in {workspace} {ending}."), details)
        };
        match (outcome.as_ref()?, obstacle) {
            (PlanOutcome::Ready(plan), Some(Obstacle::Unapproved { .. }) | None)
                if plan.has_changes() && (obstacle.is_some() || record.is_unattended()) =>
            {
                let summary = format!("{what} in {workspace} waits for approval. {}", plan_summary(plan));
                let details = plan.changes.iter().map(|change| format!("{} {}", change.action.as_str(), change.slot));
                Some(subject.message(NotificationEvent::PlanWaiting, summary, details.collect()))
            }
            _ if !record.is_unattended() => None,
            (PlanOutcome::Ready(_), Some(Obstacle::Denied)) => {
                let denials = review.rulings.iter().filter(|ruling| ruling.level == Level::Deny);
                Some(failed("is denied by a policy", denials.map(|ruling| ruling.message.clone()).collect()))
            }
            (PlanOutcome::Failed(problems), _) if problems.iter().any(|it| it.code == Code::Cancelled) => None,
            (PlanOutcome::Failed(problems), _) => Some(failed("has failed", errors(problems))),
            (PlanOutcome::Ready(_), _) => None,
        }
    }

    /// Terraform does not say how its apply has ended, only that there is a new state.
    pub(in crate::service) fn terraform_message(&self, workspace: &Workspace, by: &str) -> Message {
        let Workspace { id, name, serial, .. } = workspace;
        let (id, url) =
            (Uuid::new_v5(&id.0, &serial.0.to_be_bytes()), self.link("workspaces", format!("{name}/history")));
        let summary = format!("Terraform has stored a new state in {name}, as snapshot {serial}.");
        let subject = Subject { workspace: name, id, status: "stored".to_owned(), url };
        subject.message(NotificationEvent::ApplyEnded, summary, vec![format!("Stored by {by}")])
    }

    pub(in crate::service) fn apply_message(&self, apply: &ApplyRecord) -> Message {
        let (workspace, id, status) = (&apply.workspace, apply.id, apply.status.to_string());
        let summary = format!("An apply in {workspace} has ended: {status}.");
        let details = [vec![format!("Asked for by {}", apply.requested_by)], errors(&apply.diagnostics)].concat();
        Subject { workspace, id: id.0, status, url: self.link("applies", id) }.message(
            NotificationEvent::ApplyEnded,
            summary,
            details,
        )
    }
}

struct Subject<'a> {
    workspace: &'a WorkspaceName,
    id: Uuid,
    status: String,
    url: Option<String>,
}

impl Subject<'_> {
    fn message(&self, event: NotificationEvent, summary: String, all: Vec<String>) -> Message {
        let shown = |detail: &String| format!("{:.LONGEST_DETAIL$}", Printable(detail).to_string());
        let mut details = Vec::from_iter(all.iter().take(MAX_DETAILS).map(shown));
        details.extend((all.len() > MAX_DETAILS).then(|| format!("and {} more", all.len() - MAX_DETAILS)));
        let Self { workspace, id, status, url } = self;
        Message {
            event,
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
    let editors = Vec::from_iter(report.edits.get(slot).into_iter().flatten().map(|edit| edit.by.as_str()));
    let by = if editors.is_empty() { String::new() } else { format!(" by {}", editors.join(" and ")) };
    let mut paths = Vec::from_iter(drift.differences().iter().flat_map(Difference::places));
    paths.dedup();
    match drift {
        Drift::Modified(_) => format!("{slot} was changed{by}: {}", paths.join(", ")),
        Drift::Recreated { .. } => format!("{slot} was deleted and made again{by}"),
        Drift::Missing | Drift::Unreadable(_) => format!("{slot} was deleted{by}"),
    }
}

/// The summaries of the errors. Their details may quote values, which have no place in a chat.
fn errors(problems: &Diagnostics) -> Vec<String> {
    let errors = problems.iter().filter(|problem| problem.is_error());
    errors
        .map(|error| error.address.as_ref().map_or(error.summary.clone(), |at| format!("{at}: {}", error.summary)))
        .collect()
}
