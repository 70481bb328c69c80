//! What a plan's updates and deletes do to other objects, such as links that the system cuts by itself.

use std::collections::HashMap;

use super::context::Context;
use super::draft::DraftChange;
use super::losses::{Removed, check_other_workspaces};
use crate::engine::backend::{Impact, SideEffect};
use crate::engine::plan::Action;
use crate::engine::providers::{Query, side_effects_of};
use crate::model::{Code, Diagnostic, Diagnostics, ReferenceKind, Str, UniqueKey, Value};

/// What one write does to other objects.
pub(super) struct SideEffects {
    pub all: Vec<SideEffect>,
    /// Those that hit unmanaged objects, as text.
    pub data_loss: Vec<String>,
}

/// Answers by the draft's position, for each write whose backend could tell. An effect on an unmanaged object is data
/// loss. One on an object that the plan keeps as it is fails the plan, which could not converge.
pub(super) async fn find_side_effects(
    context: &Context<'_>,
    drafts: &[DraftChange],
    diagnostics: &mut Diagnostics,
) -> HashMap<usize, SideEffects> {
    let writes: Vec<_> = drafts.iter().enumerate().filter_map(|(at, draft)| Some((at, write_of(draft)?))).collect();
    let queries: Vec<_> = writes
        .iter()
        .map(|(at, about)| Query { client: &drafts[*at].client, schema: &drafts[*at].schema, about })
        .collect();
    let answers = side_effects_of(&queries).await;

    let mut holders: HashMap<(Str, UniqueKey), &DraftChange> = HashMap::new();
    if answers.iter().flatten().any(|effects| !effects.is_empty()) {
        for draft in drafts {
            holders.extend(draft.old_keys().into_iter().map(|key| ((draft.client.endpoint.clone(), key), draft)));
        }
    }
    let (mut found, mut removed) = (HashMap::new(), Removed::new());
    for (&(at, _), answer) in writes.iter().zip(answers) {
        let draft = &drafts[at];
        let answer = answer.map_err(|error| {
            draft.locate(error.diagnose("Cannot tell what this change does to other objects").into_warning())
        });
        let Some(all) = diagnostics.absorb(answer) else { continue };
        let mut data_loss = Vec::new();
        for effect in &all {
            let key = (draft.client.endpoint.clone(), effect.key.clone());
            match (holders.get(&key), &effect.impact) {
                (Some(holder), _) if is_planned_for(holder, draft) => {}
                (Some(holder), _) => diagnostics.push(in_the_way(draft, effect, Some(holder))),
                (None, Impact::Prevents(_)) => diagnostics.push(in_the_way(draft, effect, None)),
                (None, impact) => {
                    data_loss.push(redacted(draft, &effect.describe(&effect.key)));
                    removed.extend(matches!(impact, Impact::Deleted).then_some((key, draft)));
                }
            }
        }
        found.insert(at, SideEffects { all, data_loss });
    }
    diagnostics.extend(check_other_workspaces(context, &removed).await);
    found
}

fn write_of(draft: &DraftChange) -> Option<(&Value, Option<&Value>)> {
    let live = &draft.live.as_ref()?.attributes;
    match draft.action? {
        Action::Update => Some((live, Some(&draft.desired.as_ref()?.attributes))),
        _ => draft.deletes().then_some((live, None)),
    }
}

/// Whether `holder` has a write of its own, or a reference for which the order detaches it or refuses the plan.
fn is_planned_for(holder: &DraftChange, cause: &DraftChange) -> bool {
    let blocks_it = || {
        let (keys, references) =
            (cause.old_keys(), holder.live.iter().flat_map(|it| (holder.schema.references)(&it.attributes)));
        references
            .into_iter()
            .any(|reference| reference.kind == ReferenceKind::Blocking && keys.contains(&reference.target))
    };
    holder.action.is_some() || (cause.deletes() && blocks_it())
}

fn in_the_way(draft: &DraftChange, effect: &SideEffect, holder: Option<&DraftChange>) -> Diagnostic {
    let (summary, detail) = match holder {
        Some(holder) => (
            "This change would also change an object that the plan keeps",
            format!("{}. Change or remove it in the same plan.", effect.describe(&holder.slot)),
        ),
        None => ("The system would refuse this change", format!("The {}.", effect.describe(&effect.key))),
    };
    draft.locate(Diagnostic::error(Code::InUse, summary, redacted(draft, &detail)))
}

fn redacted(draft: &DraftChange, text: &str) -> String {
    draft.live.as_ref().map_or_else(|| text.to_owned(), |live| live.attributes.redact(text))
}
