//! An apply, step by step, as it happens.

use std::time::Duration;

use axum::extract::{Path, Query};
use axum::response::Redirect;
use maud::{Markup, html};

use super::context::PageContext;
use crate::domain::{ApplyId, ApplyStatus, Role, StepStatus};
use crate::engine::Operation;
use crate::model::Name;
use crate::render::{Page, counted};
use crate::service::{ApplyView, StepView};
use crate::web::listing::ListQuery;
use crate::web::parts::{ago, badge, code, diagnostics, facts, heading, job_link, lines, table};
use crate::web::urls::{job_url, workspace_url};
use crate::web::view::{Result, View};

/// A step with its number in the plan.
type Numbered<'a> = (usize, &'a StepView);

pub async fn show(
    PageContext { service, visitor }: PageContext,
    Path(id): Path<ApplyId>,
    Query(list): Query<ListQuery>,
) -> Result<View> {
    let ApplyView { record, steps, outputs } = service.apply(&visitor.caller, id, Duration::ZERO).await?;
    let steps: Vec<Numbered> =
        (1..).zip(steps.iter().filter(|step| step.outline.operation != Operation::Wait)).collect();
    let done = steps.iter().filter(|(_, step)| step.status == StepStatus::Done).count();
    let is_running = !record.status.has_ended();
    let took = record.finished_at.zip(record.started_at).map(|(end, start)| (end - start).as_seconds_f64());
    let snapshot = |serial| html! { a href={ (workspace_url(&record.workspace, "/history/diff")) "?to=" (serial) } { "serial " (serial) } };
    let keys =
        (|(_, step): &Numbered| step.outline.subject.clone(), |(_, step): &Numbered| vec![step.status.to_string()]);
    let mut shown_outputs = Page::default();
    outputs.iter().for_each(|(name, value)| shown_outputs.assignment(&format!("{} = ", Name(name)), value));
    let cancel_button = match record.cancelled_by {
        None => html! { button #cancel { "Cancel" } },
        Some(_) => html! { button #stop.risky { "Stop the calls in flight" } },
    };
    let content = html! {
        .title {
            (heading("Apply", record.status))
            @if is_running && visitor.may(Role::Applier, &record.workspace) {
                .actions { (visitor.form(&(job_url(id) + "/cancel"), cancel_button)) }
            }
        }
        (facts([
            ("By", Some(html! { (record.requested_by) })),
            ("Asked for", Some(ago(record.created_at))),
            ("Took", took.map(|seconds| html! { (format!("{seconds:.1} s")) })),
            ("Plan", Some(job_link(record.plan_id))),
            ("Snapshot", record.serial.map(|serial| snapshot(serial.0))),
            ("Commit", record.commit.as_ref().map(code)),
            ("Cancelled by", record.cancelled_by.as_ref().map(|name| html! { (name) })),
        ]))
        (diagnostics(&record.diagnostics))
        @if matches!(record.status, ApplyStatus::Failed | ApplyStatus::Cancelled) {
            p.notice { "The state records all that was done. The next plan goes on from there." }
        }
        @if steps.is_empty() { .empty { p { "This apply writes no object." } } } @else {
            p.summary { label for="progress" { (done) " of " (counted(steps.len(), "step")) " done" } }
            progress #progress value=(done) max=(steps.len()) {}
            (list.show(steps.iter().copied(), keys, |page| table(["Step", "Object", "Status"], page.iter().map(row), html! {})))
        }
        @if !outputs.is_empty() { h2 { "Outputs" } .card { (lines(&shown_outputs)) } }
    };
    Ok(View::new("Apply", content).of(&record.workspace).live_if(is_running))
}

fn row((number, StepView { outline: step, status, diagnostics: problems }): &Numbered) -> [Markup; 3] {
    [
        html! { span.together { (number) ". " (step.operation.as_str()) } },
        html! { (code(&step.subject)) @for problem in problems.iter() { p.danger[problem.is_error()] { (problem.summary) } } },
        badge(status),
    ]
}

pub async fn cancel(PageContext { service, visitor }: PageContext, Path(id): Path<ApplyId>) -> Result<Redirect> {
    service.cancel_apply(&visitor.caller, id).await?;
    Ok(Redirect::to(&job_url(id)))
}
