//! Runs a drift check, and shows its report.

use super::table::time;
use super::values;
use crate::api::types::{DriftReport, DriftRequest, DriftStatus, Finding, UnmanagedObject};
use crate::cli::session::Session;
use crate::cli::{Context, Result};
use crate::render::{Page, Tone};

const MAX_UNMANAGED_SHOWN: usize = 20;

/// Runs a new check, and gives its report.
pub async fn check(context: &Context, Session { client, workspace, .. }: &Session) -> Result<DriftReport> {
    let queued: DriftReport =
        client.submit(&["drift", "checks"], &DriftRequest { workspace: workspace.clone() }).await?;
    let path = ["drift", "checks", &queued.id.to_string()];
    let checking = client.await_end(&path, |report: &DriftReport| report.status.has_ended());
    context.console.during(|| "Checking for drift".to_owned(), checking).await
}

pub fn describe(page: &mut Page, report: &DriftReport) {
    for resource in &report.resources {
        let outcome = match resource.status {
            Finding::Modified => "has changed".to_owned(),
            Finding::Missing if resource.recreated => "has been deleted and made again".to_owned(),
            Finding::Missing => "has been deleted".to_owned(),
            Finding::Unreadable => format!("cannot be read: {}", resource.error.as_deref().unwrap_or_default()),
        };
        values::differences(page, &resource.address, resource.deposed.as_deref(), &outcome, &resource.diff);
        let editors = resource.changed_by.iter().map(|edit| {
            // Where one editor has made all of it, the paths would only repeat the diff.
            match edit.paths.is_empty() || resource.diff.iter().all(|it| edit.paths.contains(&it.path)) {
                true => format!("changed by {}", edit.by),
                false => format!("{} changed by {}", edit.paths.join(" and "), edit.by),
            }
        });
        let notes = editors
            .chain(resource.first_seen.map(|at| format!("first seen {} UTC", time(at))))
            .chain(resource.acknowledged.iter().map(|it| format!("acknowledged by {}", it.by)));
        page.say(Tone::Quiet, format_args!("    ({})", Vec::from_iter(notes).join(", ")));
    }
    if !report.unmanaged.is_empty() {
        page.gap().say(Tone::Strong, "Not managed here, and not counted as drift. `trueup drift adopt` takes them in:");
    }
    for UnmanagedObject { r#type, id, .. } in report.unmanaged.iter().take(MAX_UNMANAGED_SHOWN) {
        page.say(Tone::Plain, format_args!("  {type}:{id}"));
    }
    if let more @ 1.. = report.unmanaged.len().saturating_sub(MAX_UNMANAGED_SHOWN) {
        page.say(Tone::Quiet, format_args!("  and {more} more, which --json lists"));
    }
    page.gap();
    let count = |finding| report.resources.iter().filter(|resource| resource.status == finding).count();
    let counts = format!("{} changed, {} deleted", count(Finding::Modified), count(Finding::Missing));
    let workspace = &report.workspace;
    match report.status {
        DriftStatus::Clean => {
            page.say(Tone::Good, format_args!("No drift: \"{workspace}\" is as it was last applied."))
        }
        DriftStatus::Drifted => {
            page.say(Tone::Caution, format_args!("Drift in \"{workspace}\": {counts}."));
            if report.resources.iter().flat_map(|resource| &resource.diff).any(|difference| difference.undeclared) {
                page.say(
                    Tone::Plain,
                    "The documents omit what is marked undeclared, so no revert or apply undoes that.",
                );
            }
            page.say(Tone::Plain, "To undo drift, run `trueup drift revert`. To keep it, run `trueup drift accept`.")
        }
        _ => page.say(
            Tone::Danger,
            format_args!("The check has failed: {counts}, {} unreadable.", count(Finding::Unreadable)),
        ),
    };
}
