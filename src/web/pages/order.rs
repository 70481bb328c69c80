//! A plan's steps, drawn and listed, with the reason for each one's place.

use axum::extract::{Path, Query};
use maud::{Markup, html};
use serde::Deserialize;

use super::context::PageContext;
use super::plan::Tab;
use crate::domain::PlanId;
use crate::engine::{Edge, Plan, StepIndex};
use crate::render::{Order, Printable};
use crate::web::graph::{Drawing, Extent};
use crate::web::listing::ListQuery;
use crate::web::parts::{badge, code, table};
use crate::web::view::{Result, View};

const MAX_REASONS: usize = 10;
/// The most characters in the list of further steps, which are shown without their reasons.
const LONGEST_LIST: usize = 300;

#[derive(Deserialize)]
pub struct Focus {
    step: Option<StepIndex>,
}

pub async fn show(
    context: PageContext,
    Path(id): Path<PlanId>,
    Query(Focus { step }): Query<Focus>,
    Query(list): Query<ListQuery>,
) -> Result<View> {
    let content = |plan: &Plan| {
        let order = Order::of(plan);
        let listed = Vec::from_iter((0..plan.steps.len()).filter(|at| order.label(*at).is_some()));
        if listed.is_empty() {
            return html! { .empty { p { "This plan has no steps." } } };
        }
        let keys = (
            |at: &StepIndex| plan.steps[*at].subject.to_string(),
            |at: &StepIndex| vec![plan.steps[*at].operation.as_str().to_owned()],
        );
        let rows = |page: &[StepIndex]| {
            table(["Step", "Object", "Comes after"], page.iter().map(|at| row(&order, *at)), html! {})
        };
        html! {
            (figure(&Drawing::of(plan, step)))
            (list.show(listed.into_iter(), keys, rows))
        }
    };
    context.plan_page(id, Tab::Order, content).await
}

fn figure(drawing: &Drawing) -> Markup {
    html! {
        figure.card {
            .scroller tabindex="0" role="group" aria-label="Drawing" { (drawing.to_svg()) }
            figcaption.quiet {
                "An arrow leads to a step that must wait. "
                @if drawing.hides_shortcuts { "Arrows that others imply are only in the list. " }
                @match drawing.extent {
                    Extent::EachStep => "Steps with no path between them may run at once.",
                    Extent::ByBlock => "The instances of a block share a box. Pick a step to see it by itself.",
                    Extent::Around(_) => { "This is one step and its nearest neighbours. " a href="?" { "Zoom out" } },
                }
            }
        }
    }
}

fn row(order: &Order, at: StepIndex) -> [Markup; 3] {
    let step = &order.plan.steps[at];
    let (explained, rest) = step.after.split_at(step.after.len().min(MAX_REASONS));
    let reasons = html! {
        @for edge in explained {
            p {
                @if let Some(label) = order.label(edge.step) { strong { (label) ": " } }
                (Printable(&order.plan.reason(step, *edge)))
            }
        }
        @if explained.is_empty() { span.quiet { "nothing" } }
        @if !rest.is_empty() { p.quiet { "and " (rest.len()) " more: " (Printable(&step_list(order, rest))) } }
    };
    [
        html! { span.together { @if let Some(label) = order.label(at) { (label) ". " } (badge(step.operation.as_str())) } },
        html! { a href={ "?step=" (at) } { (code(step.as_awaited())) } },
        reasons,
    ]
}

fn step_list(order: &Order, edges: &[Edge]) -> String {
    let whole = order.list(edges);
    if whole.chars().nth(LONGEST_LIST).is_some() { format!("{whole:.LONGEST_LIST$}…") } else { whole }
}
