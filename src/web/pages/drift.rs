//! A drift report. The workspace's latest one has the buttons to revert, accept and adopt.

use std::time::Duration;

use axum::extract::{Path, Query};
use maud::{Markup, html};

use super::context::PageContext;
use crate::domain::{DriftCheckId, DriftRecord, DriftStatus, FindingRecord, Role};
use crate::engine::{Drift, Finding, Unmanaged};
use crate::web::listing::ListQuery;
use crate::web::parts::{ago, code, diagnostics, differences, facts, heading, object};
use crate::web::session::Visitor;
use crate::web::urls::{job_url, workspace_url};
use crate::web::view::{Result, View};

const UNMANAGED: &str = "unmanaged";

enum Entry<'a> {
    Managed(&'a Finding, &'a FindingRecord),
    Unmanaged(&'a Unmanaged),
}

struct Report<'a> {
    visitor: &'a Visitor,
    check: &'a DriftRecord,
    /// Whether it is the latest, which the remedies start from.
    is_current: bool,
}

pub async fn show(context: PageContext, Path(id): Path<DriftCheckId>, Query(list): Query<ListQuery>) -> Result<View> {
    let check = &context.service.drift_check(&context.visitor.caller, id, Duration::ZERO).await?;
    let latest = context.workspace(check.workspace.as_str()).await?.last_drift_check;
    let report = Report { visitor: &context.visitor, check, is_current: latest == Some(check.id) };
    let managed = check.findings().map(|(finding, record)| Entry::Managed(finding, record));
    let entries = Vec::from_iter(managed.chain(check.report.unmanaged.iter().map(Entry::Unmanaged)));
    let is_open = |(finding, record): (&Finding, &FindingRecord)| is_drift(finding) && record.acknowledged_by.is_none();
    let content = html! {
        .title {
            (heading("Drift", check.status))
            .actions {
                (report.button("", Role::Planner, html! { button { "Check again" } }))
                @if !check.report.unmanaged.is_empty() { (report.button("/adopt", Role::Planner, html! { button { "Adopt all" } })) }
                @if check.findings().any(is_open) {
                    (report.button("/accept", Role::Planner, html! { button { "Accept all" } }))
                }
                @if check.findings().any(|found| is_open(found) && found.0.drift.can_be_reverted()) {
                    (report.button("/revert", Role::Planner, html! { button.primary { "Revert all" } }))
                }
            }
        }
        (facts([
            ("Asked by", Some(html! { (check.requested_by) })),
            ("Checked", check.finished_at.map(ago)),
            ("Against serial", check.serial.map(|serial| html! { (serial.0) })),
        ]))
        @if let Some(latest) = latest.filter(|latest| *latest != check.id && check.status.has_ended()) {
            p.notice { "There is " a href=(job_url(latest)) { "a later check" } ", which has the ways out." }
        }
        (diagnostics(&check.report.diagnostics))
        @match check.status {
            DriftStatus::Queued | DriftStatus::Running => .empty { p { "Reading the live objects…" } },
            DriftStatus::Clean => p.notice.good { "Every managed object is as it was last applied." },
            DriftStatus::Drifted => p.quiet {
                "Revert makes a plan that undoes a change. Accept gives the edit that keeps it. Neither changes a live object."
            },
            DriftStatus::Failed => {},
        }
        @if !entries.is_empty() {
            (list.show(entries.into_iter(), (Entry::address, |entry: &Entry| vec![entry.word().to_owned()]), |page| {
                html! { @for entry in page { (report.entry(entry)) } }
            }))
        }
    };
    Ok(View::new("Drift", content).of(&check.workspace).live_if(!check.status.has_ended()))
}

fn is_drift(finding: &Finding) -> bool {
    !matches!(finding.drift, Drift::Unreadable(_))
}

impl Entry<'_> {
    fn address(&self) -> String {
        match self {
            Self::Managed(finding, _) => finding.slot.to_string(),
            Self::Unmanaged(object) => object.label(),
        }
    }

    fn word(&self) -> &'static str {
        match self {
            Self::Managed(Finding { drift: Drift::Modified(_), .. }, _) => "modified",
            Self::Managed(Finding { drift: Drift::Missing | Drift::Recreated { .. }, .. }, _) => "missing",
            Self::Managed(Finding { drift: Drift::Unreadable(_), .. }, _) => "unreadable",
            Self::Unmanaged(_) => UNMANAGED,
        }
    }
}

impl Report<'_> {
    fn button(&self, action: &str, role: Role, fields: Markup) -> Markup {
        let url = workspace_url(&self.check.workspace, "/drift") + action;
        let fields = html! { input type="hidden" name="report" value=(self.check.id); (fields) };
        html! { @if self.is_current && self.visitor.may(role, &self.check.workspace) { (self.visitor.form(&url, fields)) } }
    }

    fn entry(&self, entry: &Entry) -> Markup {
        let (outcome, details) = match entry {
            Entry::Managed(finding, record) => self.finding(finding, record),
            Entry::Unmanaged(object) => {
                let adopt = html! { button name="only" value=(object.label()) { "Adopt" } };
                ("is not counted as drift", html! { .actions { (self.button("/adopt", Role::Planner, adopt)) } })
            }
        };
        object(entry.word(), entry.address(), outcome, details)
    }

    fn finding(&self, finding: &Finding, record: &FindingRecord) -> (&'static str, Markup) {
        let (outcome, evidence) = match &finding.drift {
            Drift::Modified(diff) => ("has changed", differences(diff)),
            Drift::Recreated { diff, .. } => ("has been deleted and made again", differences(diff)),
            Drift::Missing => ("has been deleted", html! {}),
            Drift::Unreadable(cause) => ("cannot be read", html! { p.danger { (cause) } }),
        };
        let remedy = |words| html! { button name="only" value=(finding.slot.address) { (words) } };
        let is_acknowledged = record.acknowledged_by.is_some();
        let acknowledgement = html! {
            input type="hidden" name="finding" value=(record.id);
            button name="given" value=(!is_acknowledged) { @if is_acknowledged { "Withdraw" } @else { "Acknowledge" } }
        };
        let details = html! {
            p.quiet {
                "First seen " (ago(record.first_seen)) "."
                @for edit in self.check.report.edits.get(&finding.slot).into_iter().flatten() {
                    " Changed by " (code(&edit.by))
                    @for (at, path) in edit.paths.iter().enumerate() { (if at == 0 { ": " } else { ", " }) (code(path.to_string())) }
                    "."
                }
                @if let Some(name) = &record.acknowledged_by { " " strong { "Acknowledged by " (name) "." } }
            }
            (evidence)
            @if is_drift(finding) {
                .actions {
                    @if finding.drift.can_be_reverted() { (self.button("/revert", Role::Planner, remedy("Revert"))) }
                    (self.button("/accept", Role::Planner, remedy("Accept")))
                    (self.button("/acknowledge", Role::Applier, acknowledgement))
                }
            }
        };
        (outcome, details)
    }
}
