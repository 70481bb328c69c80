//! A plan: what it would do, what stands in its way, and the buttons that take it further.

use std::time::Duration;

use axum::Form;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;

use super::context::PageContext;
use crate::domain::{Obstacle, PlanId, PlanOutcome, PlanRecord, Role};
use crate::engine::{Change, Plan, PlanMode};
use crate::policy::Level;
use crate::render::{self, Colour, Page, counted};
use crate::service::{PlanView, Review};
use crate::web::listing::ListQuery;
use crate::web::parts::{ago, code, diagnostics, facts, heading, job_link, lines, message, object, tabs};
use crate::web::urls::job_url;
use crate::web::view::{PageError, Result, View};

const DATA_LOSS: &str = "data loss";
const MAX_LOSSES_NAMED: usize = 10;

#[derive(Clone, Copy)]
pub enum Tab {
    Changes,
    Order,
}

#[derive(Deserialize)]
pub struct ApplyForm {
    #[serde(default)]
    accepts_loss: bool,
}

impl PageContext {
    async fn plan(&self, id: PlanId) -> Result<PlanView> {
        Ok(self.service.plan(&self.visitor.caller, id, Duration::ZERO).await?)
    }

    /// The parts that all tabs of a plan share. `content` is only called if the plan is ready.
    pub(super) async fn plan_page(&self, id: PlanId, tab: Tab, content: impl FnOnce(&Plan) -> Markup) -> Result<View> {
        let PlanView { record, outcome, review } = self.plan(id).await?;
        let mode = match record.options.mode {
            PlanMode::Normal => None,
            PlanMode::Destroy => Some("destroy"),
            PlanMode::RefreshOnly => Some("refresh only"),
        };
        let url = |below| job_url(id) + below;
        let content = html! {
            .title {
                (heading("Plan", record.status))
                @if let Some(PlanOutcome::Ready(plan)) = &outcome { .actions { (self.next_step(&record, plan, &review).await) } }
            }
            (facts([
                ("By", Some(html! { (record.requested_by) })),
                ("Made", Some(ago(record.created_at))),
                ("From serial", record.base_serial.map(|serial| html! { (serial.0) })),
                ("Mode", mode.map(|mode| html! { (mode) })),
                ("Only for", (!record.options.targets.is_empty()).then(|| html! { (counted(record.options.targets.len(), "target")) })),
                ("Leaves out", (!record.options.excludes.is_empty()).then(|| html! { (counted(record.options.excludes.len(), "target")) })),
                ("Commit", record.provenance.commit.as_ref().map(code)),
                ("In place of", record.replaces.map(job_link)),
                ("Pull request", record.provenance.pull_request.map(|number| html! { (number) })),
            ]))
            @match &outcome {
                None => .empty { p { "Reading the documents and the live objects…" } },
                Some(PlanOutcome::Failed(problems)) => { (diagnostics(problems)) p { "Nothing was changed." } },
                Some(PlanOutcome::Ready(plan)) => {
                    p.summary { (render::plan_summary(plan)) }
                    (review_notices(id, &review))
                    (losses(id, plan))
                    (diagnostics(&plan.diagnostics))
                    (tabs(tab as usize, [("", "Changes"), ("/order", "Order of steps"), ("/text", "As text")].map(|(below, words)| (url(below), words.to_owned()))))
                    (content(plan))
                },
            }
        };
        Ok(View::new("Plan", content).of(&record.workspace).live_if(outcome.is_none()))
    }

    async fn next_step(
        &self,
        &PlanRecord { id, ref workspace, .. }: &PlanRecord,
        plan: &Plan,
        review: &Review,
    ) -> Markup {
        let (visitor, url) = (&self.visitor, job_url(id));
        match review.obstacle {
            _ if !visitor.may(Role::Applier, workspace) => html! {},
            Some(Obstacle::Unapproved { .. }) => match self.service.check_approval(&visitor.caller, id).await {
                Ok(()) => visitor.form(&(url + "/approve"), html! { button.primary { "Approve" } }),
                Err(refusal) => html! { span.quiet { (refusal) } },
            },
            Some(_) => html! {},
            None => {
                let loses_data = render::plan::losses(plan).next().is_some();
                let fields = html! {
                    @if loses_data {
                        label { input type="checkbox" name="accepts_loss" value="true" required; " I accept the loss of data" }
                    }
                    button.primary.risky[loses_data] { "Apply" }
                };
                visitor.form(&(url + "/apply"), fields)
            }
        }
    }
}

fn review_notices(id: PlanId, review: &Review) -> Markup {
    html! {
        @match review.obstacle {
            Some(Obstacle::Used { by }) => p.notice { "This plan was used by apply " (job_link(by)) "." },
            Some(Obstacle::Unapproved { given, required }) => p.notice.caution { "It waits for approval, and has " (given) " of " (required) "." },
            Some(Obstacle::Replaced { by }) => p.notice.caution {
                "It has gone stale. Plan " (job_link(by)) " was made in its place."
            },
            None | Some(Obstacle::Denied) => {},
            Some(obstacle) => p.notice.caution { (message(&obstacle.explain(id))) },
        }
        @for ruling in &review.rulings {
            @let (class, words) = if ruling.level == Level::Deny { ("danger", "Denied by") } else { ("caution", "Warning from") };
            p.notice.(class) {
                strong { (words) " " (code(ruling.rule.as_deref().unwrap_or("the policies, which failed"))) ": " }
                (ruling.message)
            }
        }
        @for approval in &review.approvals {
            p.notice.good { "Approved by " (approval.approved_by) ", " (ago(approval.approved_at)) "." }
        }
    }
}

fn losses(id: PlanId, plan: &Plan) -> Markup {
    let count = render::plan::losses(plan).count();
    html! {
        @if count > 0 {
            .notice.danger {
                p { strong { "Data loss in " (counted(count, "change")) } }
                ul {
                    @for change in render::plan::losses(plan).take(MAX_LOSSES_NAMED) {
                        li { (code(&change.slot)) ": " (change.data_loss.join("; ")) }
                    }
                }
                @if count > MAX_LOSSES_NAMED { p { a href={ (job_url(id)) "?only=data+loss" } { "See all of them" } } }
            }
        }
    }
}

pub async fn changes(context: PageContext, Path(id): Path<PlanId>, Query(list): Query<ListQuery>) -> Result<View> {
    let words = |change: &&Change| {
        let loss = (!change.data_loss.is_empty()).then_some(DATA_LOSS);
        [change.action.as_str()].into_iter().chain(loss).map(str::to_owned).collect()
    };
    let content = |plan: &Plan| {
        let (keys, other_sections) =
            ((|change: &&Change| change.slot.to_string(), words), render::plan::other_sections(plan));
        html! {
            @if !plan.changes.is_empty() {
                (list.show(plan.changes.iter(), keys, |page| html! { @for one in page { (change(one)) } }))
            } @else { .empty { p { "No object needs to change." } } }
            @if !other_sections.is_empty() { .card { (lines(&other_sections)) } }
        }
    };
    context.plan_page(id, Tab::Changes, content).await
}

fn change(change: &Change) -> Markup {
    let mut attributes = Page::default();
    render::plan::attributes(&mut attributes, 0, change);
    let details = html! {
        @for note in render::plan::notes(change) { p.quiet { (note) } }
        @if change.creates_first { p.quiet { "the new one is made first" } }
        @for loss in &change.data_loss { p.danger { strong { "Data loss: " } (loss) } }
        (lines(&attributes))
    };
    object(change.action.as_str(), &change.slot, render::plan::outcome(change).1, details)
}

pub async fn text(context: PageContext, Path(id): Path<PlanId>) -> Result<String> {
    let view = context.plan(id).await?;
    Ok(render::plan_text(view.ready()?, Colour::Off) + &view.review.outline().to_text(Colour::Off))
}

pub async fn approve(PageContext { service, visitor }: PageContext, Path(id): Path<PlanId>) -> Result<Redirect> {
    service.approve_plan(&visitor.caller, id).await?;
    Ok(Redirect::to(&job_url(id)))
}

pub async fn apply(context: PageContext, Path(id): Path<PlanId>, Form(form): Form<ApplyForm>) -> Result<Redirect> {
    if !form.accepts_loss && render::plan::losses(context.plan(id).await?.ready()?).next().is_some() {
        return Err(PageError::invalid("This plan destroys data. Go back, and tick the box that accepts that."));
    }
    // A second click finds the apply of the first.
    let apply = context
        .service
        .submit_apply(&context.visitor.caller, Some(format!("web {id}")), id, Default::default())
        .await?;
    Ok(Redirect::to(&job_url(apply)))
}
