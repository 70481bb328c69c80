use axum::extract::Query;
use maud::html;
use serde::Deserialize;
use uuid::Uuid;

use super::Visit;
use crate::domain::AuditFilter;
use crate::web::Result;
use crate::web::frame::View;
use crate::web::listing::{Older, more};
use crate::web::parts::{code, table, workspace_link, workspace_named};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    workspace: String,
    actor: String,
}

pub async fn show(
    Visit { service, visitor }: Visit,
    Query(Filter { workspace, actor }): Query<Filter>,
    Query(older): Query<Older<Uuid>>,
) -> Result<View> {
    let given = |text: &str| Some(text.trim().replace('\0', " ")).filter(|text| !text.is_empty());
    let name = given(&workspace).as_deref().map(workspace_named).transpose()?;
    let filter = AuditFilter { actor: given(&actor), action: None };
    let log = service.audit_log(&visitor.caller, name, &filter, older.window()).await?;
    let rows = log.items.iter().map(|entry| {
        [
            html! { time.together { (entry.at.format("%F %T")) } },
            html! { (entry.actor.name) },
            html! { span.together { (code(entry.action)) } },
            entry.workspace.as_ref().map(workspace_link).unwrap_or_default(),
            html! { (entry.detail) },
        ]
    });
    let content = html! {
        h1 { "Audit log" }
        form.sieve role="search" {
            input #q type="search" name="workspace" value=(workspace) placeholder="Workspace" aria-label="Workspace";
            input type="search" name="actor" value=(actor) placeholder="Token's name" aria-label="Token's name";
            button { "Filter" }
        }
        (table(["When (UTC)", "Who", "Did", "Workspace", "Detail"], rows, html! { p { "No entry matches." } }))
        (more(log.next, &[("workspace", &workspace), ("actor", &actor)]))
    };
    Ok(View::new("Audit log", content))
}
