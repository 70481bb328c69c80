//! A workspace's snapshots, and the differences between two.

use axum::extract::{Path, Query};
use maud::{Markup, html};
use serde::Deserialize;

use super::context::PageContext;
use super::workspace::Tab;
use crate::domain::Workspace;
use crate::engine::Action;
use crate::model::Serial;
use crate::service::ObjectChange;
use crate::web::listing::{CursorQuery, ListQuery, more};
use crate::web::parts::{ago, code, differences, job_link, object, table};
use crate::web::urls::workspace_url;
use crate::web::view::{Result, View};

#[derive(Deserialize)]
pub struct CompareQuery {
    /// If it is left out, the snapshot before `to` is taken.
    from: Option<Serial>,
    to: Serial,
}

pub async fn list(
    context: PageContext,
    Path(name): Path<String>,
    Query(cursor): Query<CursorQuery<Serial>>,
) -> Result<View> {
    let workspace = context.workspace(&name).await?;
    let snapshots = context.service.snapshots(&workspace, cursor.window()).await?;
    let rows = snapshots.items.iter().map(|snapshot| {
        let Serial(serial) = snapshot.serial;
        [
            html! { a href={ (workspace_url(&workspace.name, "/history/diff")) "?to=" (serial) } { "serial " (serial) } },
            html! { (snapshot.cause) @if let Some(apply) = snapshot.apply_id { " " (job_link(apply)) } },
            html! { @if let Some(commit) = &snapshot.commit { (code(format_args!("{commit:.12}"))) } @else { span.quiet { "none" } } },
            html! { (snapshot.created_by) },
            ago(snapshot.created_at),
        ]
    });
    let serials = Vec::from_iter(snapshots.items.iter().map(|snapshot| snapshot.serial));
    let content = html! {
        @if let Some(&latest) = serials.first() {
            (chooser(&workspace, &serials, serials.get(1).copied().unwrap_or_default(), latest))
        }
        (table(["Snapshot", "Made by", "Commit", "By", "When"], rows, html! { p { "No snapshots yet. Each apply ends in one." } }))
        (more(snapshots.next.map(|Serial(serial)| serial), &[]))
    };
    Ok(context.workspace_page(&workspace, Tab::History, content))
}

/// The form that picks two snapshots. Any serial can be typed, and those in `known` are suggested.
fn chooser(workspace: &Workspace, known: &[Serial], from: Serial, to: Serial) -> Markup {
    html! {
        form.sieve action=(workspace_url(&workspace.name, "/history/diff")) {
            label { "Compare serial " input type="number" name="from" min="0" value=(from.0) list="serials" required; }
            label { "with " input type="number" name="to" min="0" value=(to.0) list="serials" required; }
            datalist #serials { @for Serial(serial) in known { option value=(serial) {} } }
            button { "Compare" }
        }
    }
}

pub async fn compare(
    context: PageContext,
    Path(name): Path<String>,
    Query(CompareQuery { from, to }): Query<CompareQuery>,
    Query(list): Query<ListQuery>,
) -> Result<View> {
    let workspace = context.workspace(&name).await?;
    let comparison = context.service.compare(&workspace, from, to).await?;
    let from = comparison.before.serial;
    let keys = (|it: &&ObjectChange| it.slot.to_string(), |it: &&ObjectChange| vec![it.action.as_str().to_owned()]);
    let list = list.keeping([("from", from.0.to_string()), ("to", to.0.to_string())]);
    let content = html! {
        (chooser(&workspace, &[], from, to))
        @if comparison.objects.is_empty() { .empty { p { "The objects are the same in both." } } } @else {
            (list.show(comparison.objects.iter(), keys, |page| html! { @for one in page { (change(one)) } }))
        }
    };
    Ok(context.workspace_page(&workspace, Tab::History, content))
}

fn change(ObjectChange { slot, action, diff }: &ObjectChange) -> Markup {
    let outcome = match action {
        Action::Create => "was added",
        Action::Delete => "was removed",
        _ if diff.is_empty() => "was written again, with the same arguments",
        _ => "was changed",
    };
    object(action.as_str(), slot, outcome, differences(diff))
}
