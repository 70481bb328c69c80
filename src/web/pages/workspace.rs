//! A workspace, with its lists of jobs.

use std::time::Duration;

use axum::extract::{Path, Query};
use axum::response::Redirect;
use maud::{Markup, html};
use uuid::Uuid;

use super::context::PageContext;
use crate::domain::{Manager, PlanRecord, PlanStatus, Role, Workspace};
use crate::engine::PlanMode;
use crate::service::{DocumentSource, PlanParams};
use crate::web::listing::{CursorQuery, more};
use crate::web::parts::{ago, badge, code, facts, job_link, table, tabs};
use crate::web::urls::{job_url, workspace_url};
use crate::web::view::{Result, View, parse_workspace_name};

#[derive(Clone, Copy)]
pub enum Tab {
    Plans,
    Applies,
    Drift,
    History,
}

const TABS: [(&str, &str); 4] = [("", "Plans"), ("/applies", "Applies"), ("/drift", "Drift"), ("/history", "History")];

impl PageContext {
    pub(super) async fn workspace(&self, name: &str) -> Result<Workspace> {
        Ok(self.service.workspace(&self.visitor.caller, &parse_workspace_name(name)?).await?)
    }

    pub(super) fn workspace_page(&self, workspace: &Workspace, tab: Tab, content: Markup) -> View {
        let url = |below| workspace_url(&workspace.name, below);
        let interval = humantime::format_duration(Duration::from_secs(workspace.drift_interval.unsigned_abs().into()));
        let is_terraforms = workspace.managed_by == Manager::Terraform;
        let content = html! {
            .title {
                h1 { (workspace.name) }
                @if self.visitor.may(Role::Planner, &workspace.name) && (is_terraforms || workspace.documents.is_some()) {
                    .actions {
                        (self.visitor.form(&url("/drift"), html! { button { "Check for drift" } }))
                        @if !is_terraforms {
                            (self.visitor.form(&url("/plan"), html! { button title="With the last applied documents" { "Plan again" } }))
                        }
                    }
                }
            }
            (facts([
                ("Serial", Some(html! { (workspace.serial.0) })),
                ("Applied by", is_terraforms.then(|| html! { "Terraform" })),
                ("Applied from", workspace.origin.as_ref().filter(|_| !is_terraforms).map(code)),
                ("Drift checks", Some(html! { @if workspace.drift_interval > 0 { "every " (interval) } @else { "on request" } })),
                ("Reverts drift", workspace.auto_revert.then(|| html! { "by itself" })),
                ("Approvals needed", (workspace.required_approvals > 0).then(|| html! { (workspace.required_approvals) })),
            ]))
            (tabs(tab as usize, TABS.map(|(below, words)| (url(below), words.to_owned()))))
            (content)
        };
        View::new(TABS[tab as usize].1, content).of(&workspace.name)
    }
}

pub async fn plans(
    context: PageContext,
    Path(name): Path<String>,
    Query(cursor): Query<CursorQuery<Uuid>>,
) -> Result<View> {
    let workspace = context.workspace(&name).await?;
    let plans = context.service.plans(&context.visitor.caller, Some(&workspace.name), cursor.window()).await?;
    let rows = plans.items.iter().map(|plan| {
        let by = html! { (plan.requested_by) };
        [job_link(plan.id), badge(plan.status), plan_result(plan), by, ago(plan.created_at)]
    });
    let none =
        html! { p { "No plans yet. Run " code { "trueup plan --workspace " (name) } " in the folder of its files." } };
    let content = html! { (table(["Plan", "Status", "Result", "By", "When"], rows, none)) (more(plans.next, &[])) };
    Ok(context.workspace_page(&workspace, Tab::Plans, content).live_if(true))
}

fn plan_result(plan: &PlanRecord) -> Markup {
    html! {
        @if plan.options.mode == PlanMode::Destroy { "destroy, " }
        @if let Some(number) = plan.provenance.pull_request { "pull request " (number) ", " }
        @match plan.apply_id {
            _ if plan.status != PlanStatus::Ready => span.quiet { "none" },
            Some(apply) => { "used by apply " (job_link(apply)) },
            None if plan.has_changes => strong { "has changes" },
            None => "no changes",
        }
    }
}

pub async fn applies(
    context: PageContext,
    Path(name): Path<String>,
    Query(cursor): Query<CursorQuery<Uuid>>,
) -> Result<View> {
    let workspace = context.workspace(&name).await?;
    let applies = context.service.applies(&context.visitor.caller, Some(&workspace.name), cursor.window()).await?;
    let rows = applies.items.iter().map(|apply| {
        let by = html! { (apply.requested_by) };
        [job_link(apply.id), badge(apply.status), job_link(apply.plan_id), by, ago(apply.created_at)]
    });
    let none = html! { p { "Nothing has been applied yet. Open a plan to apply it." } };
    let content = html! { (table(["Apply", "Status", "Plan", "By", "When"], rows, none)) (more(applies.next, &[])) };
    Ok(context.workspace_page(&workspace, Tab::Applies, content).live_if(true))
}

pub async fn checks(
    context: PageContext,
    Path(name): Path<String>,
    Query(cursor): Query<CursorQuery<Uuid>>,
) -> Result<View> {
    let workspace = context.workspace(&name).await?;
    let checks = context.service.drift_checks(&context.visitor.caller, Some(&workspace.name), cursor.window()).await?;
    let rows = checks.items.iter().map(|check| {
        let found = html! { (check.report.findings.len()) " managed, " (check.report.unmanaged.len()) " unmanaged" };
        let when = check.finished_at.map(ago).unwrap_or_default();
        [job_link(check.id), badge(check.status), found, html! { (check.requested_by) }, when]
    });
    let none = html! { p { "No checks yet. A check compares what is live with what was last applied." } };
    let content = html! { (table(["Check", "Status", "Findings", "By", "When"], rows, none)) (more(checks.next, &[])) };
    Ok(context.workspace_page(&workspace, Tab::Drift, content))
}

pub async fn plan_again(PageContext { service, visitor }: PageContext, Path(name): Path<String>) -> Result<Redirect> {
    let (workspace, source) = (parse_workspace_name(&name)?, DocumentSource::LastApplied(Default::default()));
    let params = PlanParams { workspace, source, options: Default::default(), provenance: Default::default() };
    Ok(Redirect::to(&job_url(service.submit_plan(&visitor.caller, None, params).await?)))
}

pub async fn check(PageContext { service, visitor }: PageContext, Path(name): Path<String>) -> Result<Redirect> {
    Ok(Redirect::to(&job_url(service.submit_drift_check(&visitor.caller, None, &parse_workspace_name(&name)?).await?)))
}
