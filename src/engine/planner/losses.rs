//! What a plan's deletes destroy, and whether any of it is protected.

use std::collections::{HashMap, HashSet};

use futures::{FutureExt, StreamExt, stream};

use super::context::Context;
use super::draft::DraftChange;
use crate::engine::backend::{BackendError, ProtectedObject};
use crate::engine::plan::Action;
use crate::engine::providers::schema_of;
use crate::model::{Code, Diagnostic, Diagnostics, ReferenceKind, Str, UniqueKey};

const MAX_NAMED_LOSSES: usize = 20;
const CALLS_AT_ONCE: usize = 16;

/// What each draft destroys for good, by its position.
pub(super) type Losses = HashMap<usize, Vec<String>>;

/// For each object that would go, by its endpoint and key, the draft that removes it.
pub(super) type Removed<'a> = HashMap<(Str, UniqueKey), &'a DraftChange>;

pub(super) async fn find_losses(
    context: &Context<'_>,
    drafts: &[DraftChange],
    diagnostics: &mut Diagnostics,
) -> Losses {
    let deletes: Vec<(usize, &DraftChange)> = drafts.iter().enumerate().filter(|(_, draft)| draft.deletes()).collect();
    let mut deleted = Removed::new();
    let (mut delete_plans, mut listings) = (Vec::new(), Vec::new());
    for &(_, draft) in &deletes {
        deleted.extend(draft.old_keys().into_iter().map(|key| ((draft.client.endpoint.clone(), key), draft)));
        if is_protected(context, draft) {
            diagnostics.push(draft.locate(protected(draft)));
        }
        if !draft.creates() {
            delete_plans.push(plan_delete(draft).boxed());
        }
        listings.push(contents(draft).boxed());
    }
    let objections: Vec<_> = stream::iter(delete_plans).buffered(CALLS_AT_ONCE).collect().await;
    diagnostics.extend(objections.into_iter().flatten());

    let listings: Vec<_> = stream::iter(listings).buffered(CALLS_AT_ONCE).collect().await;
    // What stays has left a deleted parent by then, or else there is no safe order.
    let leaving = drafts.iter().filter(|draft| draft.schema.can_leave_parent && draft.action == Some(Action::Update));
    let leaving: HashSet<_> = leaving
        .flat_map(|draft| draft.old_keys().into_iter().map(|key| (draft.client.endpoint.clone(), key)))
        .collect();
    let (mut all_losses, mut removed) = (Losses::new(), deleted.clone());
    for ((at, draft), listing) in deletes.into_iter().zip(listings) {
        let losses = all_losses.entry(at).or_default();
        losses.extend(draft.schema.data_loss.map(str::to_owned));
        match listing {
            Ok(keys) => {
                let keys = keys.into_iter().map(|key| (draft.client.endpoint.clone(), key));
                let unplanned: Vec<_> =
                    keys.filter(|key| !deleted.contains_key(key) && !leaving.contains(key)).collect();
                losses.extend(unplanned.iter().take(MAX_NAMED_LOSSES).map(|(_, key)| key.to_string()));
                if unplanned.len() > MAX_NAMED_LOSSES {
                    losses.push(format!("{} more objects", unplanned.len() - MAX_NAMED_LOSSES));
                }
                removed.extend(unplanned.into_iter().map(|key| (key, draft)));
            }
            Err(error) => {
                diagnostics
                    .push(draft.locate(error.diagnose("Cannot list what this delete takes with it").into_warning()));
            }
        }
    }
    diagnostics.extend(check_other_workspaces(context, &removed).await);
    all_losses
}

/// The block decides while it is declared, and the stored object after that.
fn is_protected(context: &Context, draft: &DraftChange) -> bool {
    let (configuration, address) = (&context.configuration, &draft.slot.address);
    if draft.slot.deposed.is_some() {
        return false;
    }
    match configuration.resource(&address.block()) {
        Some(resource) => resource.lifecycle.prevent_destroy,
        None => {
            let has_removed_block = configuration.removals().iter().any(|removal| removal.from.selects(address));
            draft.record.as_ref().is_some_and(|record| record.prevent_destroy) && !has_removed_block
        }
    }
}

/// Refuses each draft that removes an object, or the parent of one, that another workspace protects.
pub(super) async fn check_other_workspaces(context: &Context<'_>, removed: &Removed<'_>) -> Diagnostics {
    if removed.is_empty() {
        return Diagnostics::default();
    }
    let environment = context.input.environment;
    let protected = match environment.other_workspaces.protected_objects().await {
        Ok(protected) => protected,
        Err(error) => return error.diagnose("Cannot check the other workspaces for protected objects").into(),
    };
    let (mut problems, mut refused) = (Diagnostics::default(), HashSet::new());
    for ProtectedObject { workspace, address, object: record } in protected {
        let schema = schema_of(&environment.backends, &record.provider, &address.resource);
        let (Some(schema), Some(endpoint)) = (schema, &record.endpoint) else { continue };
        let attributes = &record.object.attributes;
        let parents =
            (schema.references)(attributes).into_iter().filter(|reference| reference.kind == ReferenceKind::Parent);
        let mut keys = parents.map(|parent| parent.target).chain((schema.keys)(attributes));
        if let Some(draft) = keys.find_map(|key| removed.get(&(endpoint.clone(), key)))
            && refused.insert(&draft.slot)
        {
            // Those who can read this plan may have no right to know of that workspace.
            tracing::info!(%workspace, %address, "a delete is refused for a protected object");
            problems.push(draft.locate(Diagnostic::error(
                Code::Protected,
                "This delete would take a protected object with it",
                "Another workspace has prevent_destroy on it, or on something inside it. The server's log names which.",
            )));
        }
    }
    problems
}

/// What the backend says to the delete.
async fn plan_delete(draft: &DraftChange) -> Diagnostics {
    let Some(live) = &draft.live else { return Diagnostics::default() };
    let answer = draft.client.plan_delete(&draft.schema, live).await;
    let diagnostics = answer.unwrap_or_else(|error| error.diagnose("Cannot plan the delete").into());
    diagnostics.into_iter().map(|problem| draft.locate(problem)).collect()
}

async fn contents(draft: &DraftChange) -> Result<Vec<UniqueKey>, BackendError> {
    let Some(live) = &draft.live else { return Ok(Vec::new()) };
    draft.client.contents(&draft.schema, live).await
}

fn protected(draft: &DraftChange) -> Diagnostic {
    let verb = if draft.creates() { "replace" } else { "delete" };
    let way_out = match draft.place {
        Some(_) => "Turn prevent_destroy off, or leave the object out of the plan.",
        None => {
            "It still counts after the block is gone. Add a removed block for it, which deletes it or, with \
             destroy = false, only forgets it."
        }
    };
    let detail = format!("The plan would {verb} it, and it has prevent_destroy. {way_out}");
    Diagnostic::error(Code::Protected, "The object is protected", detail)
}
