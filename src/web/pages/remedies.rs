//! What the buttons of a drift report do.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;

use super::Visit;
use crate::domain::{FindingId, WorkspaceName};
use crate::model::Selector;
use crate::web::Result;
use crate::web::frame::{Trouble, View};
use crate::web::parts::{code, job_url, workspace_named, workspace_url};

#[derive(Deserialize)]
pub struct Choice {
    /// One object. Without it, all are meant.
    only: Option<String>,
}

#[derive(Deserialize)]
pub struct Acknowledgement {
    finding: FindingId,
    given: bool,
}

impl Choice {
    fn selectors(&self) -> Result<Vec<Selector>> {
        self.only.iter().map(|address| address.parse().map_err(Trouble::invalid)).collect()
    }
}

pub async fn revert(
    Visit { service, visitor }: Visit,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<Redirect> {
    let plan = service.revert_drift(&visitor.caller, None, &workspace_named(&name)?, &choice.selectors()?).await?;
    Ok(Redirect::to(&job_url("plans", plan)))
}

pub async fn accept(
    Visit { service, visitor }: Visit,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<View> {
    let name = workspace_named(&name)?;
    let acceptance = service.accept_drift(&visitor.caller, &name, &choice.selectors()?).await?;
    let guidance = html! {
        "This patch makes the documents say what is live. Use " code { "git apply --unidiff-zero" } ", or run "
        code { "trueup drift accept --write" } ". Then apply."
    };
    Ok(text_to_take("Accept drift", &name, guidance, &acceptance.patch(), &acceptance.left))
}

pub async fn adopt(
    Visit { service, visitor }: Visit,
    Path(name): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<View> {
    let name = workspace_named(&name)?;
    let adoption = service.adopt(&visitor.caller, &name, choice.only.as_slice()).await?;
    let guidance = html! { "Add these blocks to the root module. The next apply imports the objects." };
    Ok(text_to_take("Adopt", &name, guidance, &adoption.hcl, &adoption.left))
}

fn text_to_take(title: &str, name: &WorkspaceName, guidance: Markup, text: &str, left: &[(String, String)]) -> View {
    let content = html! {
        h1 { (title) }
        @if !text.is_empty() { p { (guidance) } pre.card.lines tabindex="0" { (text) } }
        @for (subject, reason) in left { p.notice.caution { "Left for you: " (code(subject)) ": " (reason) } }
        p { a href=(workspace_url(name, "/drift")) { "Back to the checks" } }
    };
    View::new(title, content).of(name)
}

pub async fn acknowledge(
    visit: Visit,
    Path(name): Path<String>,
    Form(said): Form<Acknowledgement>,
) -> Result<Redirect> {
    let workspace = visit.workspace(&name).await?;
    visit.service.acknowledge(&visit.visitor.caller, &workspace.name, said.finding, said.given).await?;
    let report = workspace.last_drift_check.map(|check| job_url("drift", check));
    Ok(Redirect::to(&report.unwrap_or_else(|| workspace_url(&workspace.name, "/drift"))))
}
