//! Finds the provisioners that the apply will run. One that would not run is never looked at.

use super::context::Context;
use super::draft::DraftChange;
use crate::engine::plan::{Action, PlannedCommand};
use crate::lang::{Command, Evaluator};
use crate::model::Diagnostics;

pub(super) fn plan_commands(context: &Context, evaluator: &mut Evaluator, drafts: &mut [DraftChange]) -> Diagnostics {
    let mut problems = Diagnostics::default();
    for draft in drafts.iter_mut().filter(|draft| draft.creates() || draft.deletes()) {
        let Some(commands) = problems.absorb(commands_of(evaluator, draft)) else { continue };
        if let Some((_, first)) = commands.first()
            && let Err(refusal) = context.input.environment.plugins.command_runner()
        {
            problems.push(refusal.at(first.place.clone()).about(&draft.slot));
        }
        let planned = |(at_destroy, Command { continues_on_failure, arguments, .. })| PlannedCommand {
            at_destroy,
            continues_on_failure,
            arguments,
        };
        draft.commands = commands.into_iter().map(planned).collect();
    }
    problems
}

/// Each command comes with whether it runs at the delete.
fn commands_of(evaluator: &mut Evaluator, draft: &DraftChange) -> Result<Vec<(bool, Command)>, Diagnostics> {
    let (address, mut commands) = (&draft.slot.address, Vec::new());
    // As in Terraform, none runs for a tainted object, or for one that its replacement has deposed.
    let is_deposed = draft.slot.deposed.is_some()
        || (draft.action == Some(Action::Replace) && draft.desired.as_ref().is_some_and(|it| it.create_before_destroy));
    if let Some(live) = &draft.live
        && draft.deletes()
        && !is_deposed
        && draft.record.as_ref().is_some_and(|record| !record.tainted)
    {
        commands.extend(evaluator.destruction_commands(address, &live.attributes)?.into_iter().map(|it| (true, it)));
    }
    if let Some(desired) = &draft.desired
        && draft.creates()
    {
        commands.extend(evaluator.creation_commands(address, &desired.attributes)?.into_iter().map(|it| (false, it)));
    }
    Ok(commands)
}
