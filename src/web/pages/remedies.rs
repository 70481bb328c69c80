//! What the buttons of a drift report do.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;

use super::context::PageContext;
use crate::domain::{FindingId, WorkspaceName};
use crate::model::Selector;
use crate::web::parts::code;
use crate::web::urls::{job_url, workspace_url};
use crate::web::view::{PageError, Result, View, parse_workspace_name};

#[derive(Deserialize)]
pub struct Choice {
    /// The one object to act on. Without it, the action is for all.
    only: Option<String>,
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
    let plan = service.revert_drift(&visitor.caller, None, &parse_workspace_name(&name)?, &choice.selectors()?).await?;
    Ok(Redirect::to(&job_url(plan)))
}

pub async fn accept(
    PageContext { service, visitor }: PageContext,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<View> {
    let name = parse_workspace_name(&name)?;
    let acceptance = service.accept_drift(&visitor.caller, &name, &choice.selectors()?).await?;
    let guidance = html! {
        "This patch makes the documents say what is live. Use " code { "git apply --unidiff-zero" } ", or run "
        code { "trueup drift accept --write" } ". Then apply."
    };
    Ok(generated_text("Accept drift", &name, guidance, &acceptance.patch(), &acceptance.left))
}

pub async fn adopt(
    PageContext { service, visitor }: PageContext,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<View> {
    let name = parse_workspace_name(&name)?;
    let adoption = service.adopt(&visitor.caller, &name, choice.only.as_slice()).await?;
    let guidance = html! { "Add these blocks to the root module. The next apply imports the objects." };
    Ok(generated_text("Adopt", &name, guidance, &adoption.hcl, &adoption.left))
}

fn generated_text(title: &str, name: &WorkspaceName, guidance: Markup, text: &str, left: &[(String, String)]) -> View {
    let content = html! {
        h1 { (title) }
        @if !text.is_empty() { p { (guidance) } pre.card.lines tabindex="0" { (text) } }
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
