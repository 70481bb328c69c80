//! What the buttons of a drift report do.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;

use super::context::PageContext;
use crate::domain::{DriftCheckId, FindingId, WorkspaceName};
use crate::model::Selector;
use crate::service::{Proposed, Selection};
use crate::web::parts::code;
use crate::web::urls::{job_url, workspace_url};
use crate::web::view::{PageError, Result, View, parse_workspace_name};

#[derive(Deserialize)]
pub struct Choice {
    /// The one object to act on. Without it, the action is for all.
    only: Option<String>,
    /// The report that the page has shown.
    report: Option<DriftCheckId>,
}

#[derive(Deserialize)]
pub struct Acknowledgement {
    finding: FindingId,
    given: bool,
}

impl Choice {
    fn selectors(&self) -> Result<Vec<Selector>> {
        self.only.iter().map(|address| address.parse().map_err(PageError::invalid)).collect()
    }
}

pub async fn revert(
    PageContext { service, visitor }: PageContext,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<Redirect> {
    let selection = Selection { only: &choice.selectors()?, seen: choice.report };
    let plan = service.revert_drift(&visitor.caller, None, &parse_workspace_name(&name)?, selection).await?;
    Ok(Redirect::to(&job_url(plan)))
}

pub async fn accept(
    PageContext { service, visitor }: PageContext,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<View> {
    let name = parse_workspace_name(&name)?;
    let selection = Selection { only: &choice.selectors()?, seen: choice.report };
    let acceptance = service.accept_drift(&visitor.caller, &name, selection, true).await?;
    let guidance = html! {
        "This patch makes the documents say what is live. Use " code { "git apply --unidiff-zero" } ", or run "
        code { "trueup drift accept --write" } ". Then apply."
    };
    Ok(generated_text(
        "Accept drift",
        &name,
        next_step(&acceptance.pull_request, guidance),
        &acceptance.patch(),
        &acceptance.left,
    ))
}

pub async fn adopt(
    PageContext { service, visitor }: PageContext,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<View> {
    let name = parse_workspace_name(&name)?;
    let adoption = service.adopt(&visitor.caller, &name, choice.only.as_slice(), true).await?;
    let guidance = html! { "Add these blocks to the root module. The next apply imports the objects." };
    Ok(generated_text("Adopt", &name, next_step(&adoption.pull_request, guidance), &adoption.hcl, &adoption.left))
}

/// `by_hand` says what to do where no pull request has the edits.
fn next_step(pull_request: &Option<Proposed>, by_hand: Markup) -> Markup {
    let is_a_web_address = |url: &str| url.starts_with("https://") || url.starts_with("http://");
    html! {
        @match pull_request {
            Some(Ok(pull)) => p.notice.good {
                "These edits are in " a href=[Some(&pull.url).filter(|url| is_a_web_address(url))] { "pull request " (pull.number) } "."
            },
            Some(Err(cause)) => { p.notice.caution { "No pull request was opened: " (cause) "." } p { (by_hand) } },
            None => p { (by_hand) },
        }
    }
}

fn generated_text(title: &str, name: &WorkspaceName, guidance: Markup, text: &str, left: &[(String, String)]) -> View {
    let content = html! {
        h1 { (title) }
        @if !text.is_empty() { (guidance) pre.card.lines tabindex="0" { (text) } }
        @for (subject, reason) in left { p.notice.caution { "Left for you: " (code(subject)) ": " (reason) } }
        p { a href=(workspace_url(name, "/drift")) { "Back to the checks" } }
    };
    View::new(title, content).of(name)
}

pub async fn acknowledge(
    context: PageContext,
    Path(name): Path<String>,
    Form(form): Form<Acknowledgement>,
) -> Result<Redirect> {
    let workspace = context.workspace(&name).await?;
    context.service.acknowledge(&context.visitor.caller, &workspace.name, form.finding, form.given).await?;
    let report = workspace.last_drift_check.map(job_url);
    Ok(Redirect::to(&report.unwrap_or_else(|| workspace_url(&workspace.name, "/drift"))))
}
