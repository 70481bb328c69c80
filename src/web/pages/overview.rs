use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;

use super::context::PageContext;
use crate::domain::{DriftStatus, OverviewFilter, Window, WorkspaceOverview};
use crate::render::counted;
use crate::web::listing::{CursorQuery, more};
use crate::web::parts::{ago, badge, table, workspace_link};
use crate::web::urls::{job_url, url_escaped};
use crate::web::view::{Result, View, parse_workspace_name};

const TROUBLED: &str = "troubled";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    q: String,
    only: String,
}

pub async fn show(
    PageContext { service, visitor }: PageContext,
    Query(Filter { q, only }): Query<Filter>,
    Query(cursor): Query<CursorQuery<String>>,
) -> Result<View> {
    let filter = OverviewFilter { name: q.trim().replace('\0', " "), troubled: only == TROUBLED };
    let Window { before, limit } = cursor.window();
    let window = Window { before: before.as_deref().map(parse_workspace_name).transpose()?, limit };
    let found = service.overview(&visitor.caller, &filter, window).await?;
    let none = html! {
        @if filter.name.is_empty() && !filter.troubled {
            h2 { "No workspaces yet" }
            p { "A first plan creates one. In a folder with Terraform files, run " code { "trueup plan" } "." }
        } @else if filter.name.is_empty() {
            p { "Nothing has drifted, and no latest check or apply has failed." }
        } @else { p { "No workspace matches." } }
    };
    let content = html! {
        h1 { "Workspaces" }
        form.sieve role="search" {
            input #q type="search" name="q" value=(q) placeholder="Filter by name ( / )" aria-label="Filter by name";
            input type="hidden" name="only" value=(only);
            @for (word, words) in [("", "all"), (TROUBLED, "drifted or failed")] {
                a.chip href={ "?q=" (url_escaped(&q)) "&only=" (word) } aria-current=[(only == word).then_some("true")] { (words) }
            }
        }
        (table(["Workspace", "Drift", "Last apply"], found.items.iter().map(row), none))
        (more(found.next, &[("q", &q), ("only", &only)]))
    };
    Ok(View::new("Workspaces", content).live_if(true))
}

fn row(workspace: &WorkspaceOverview) -> [Markup; 3] {
    let drift = html! {
        @if let (Some(id), Some(status), Some(at)) = (workspace.check_id, workspace.drift, workspace.checked_at) {
            a href=(job_url(id)) { (badge(status)) } " "
            @if status == DriftStatus::Drifted { (counted(workspace.drifted_objects as usize, "object")) " " }
            span.quiet { (ago(at)) }
        } @else { span.quiet { "not checked yet" } }
    };
    let apply = html! {
        @if let (Some(id), Some(status), Some(at)) = (workspace.apply_id, workspace.apply_status, workspace.applied_at) {
            a href=(job_url(id)) { (badge(status)) } " "
            span.quiet { (ago(at)) " by " (workspace.applied_by.as_deref().unwrap_or_default()) }
        } @else { span.quiet { "never" } }
    };
    [html! { strong { (workspace_link(&workspace.name)) } }, drift, apply]
}
