use axum::extract::Query;
use maud::html;
use serde::Deserialize;
use uuid::Uuid;

use super::context::PageContext;
use crate::domain::AuditFilter;
use crate::web::listing::{CursorQuery, more};
use crate::web::parts::{code, table, workspace_link};
use crate::web::view::{Result, View, parse_workspace_name};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    workspace: String,
    actor: String,
}

pub async fn show(
    PageContext { service, visitor }: PageContext,
    Query(Filter { workspace, actor }): Query<Filter>,
    Query(cursor): Query<CursorQuery<Uuid>>,
) -> Result<View> {
    let given = |text: &str| Some(text.trim().replace('\0', " ")).filter(|text| !text.is_empty());
    let name = given(&workspace).as_deref().map(parse_workspace_name).transpose()?;
    let filter = AuditFilter { actor: given(&actor), action: None };
    let log = service.audit_log(&visitor.caller, name, &filter, cursor.window()).await?;
    let rows = log.items.iter().map(|entry| {
        [
            html! { time.together { (entry.at.format("%F %T")) } },
            html! { (entry.actor.name) },
            html! { span.together { (code(entry.action)) } },
            entry
                .workspace
                .as_ref()
                .map(|it| it.name().map_or_else(|| code(it), |name| workspace_link(&name)))
                .unwrap_or_default(),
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
