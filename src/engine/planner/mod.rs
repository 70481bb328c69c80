//! Makes a plan. Each phase is a function of what the phases before it have returned.

mod assemble;
mod block;
mod commands;
mod context;
mod dependents;
mod draft;
mod hints;
mod identity;
mod instance;
mod look_up;
mod losses;
mod moves;
mod ordering;
mod prior;
mod provider;
mod removals;
mod renames;
mod reverts;
mod scope;
mod side_effects;
mod walk;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use assemble::{Checked, Decided};
pub use context::PlanInput;
use context::{Context, Loaded, UndeclaredImports, stop_on_errors};
pub use look_up::{Undeclared, WantedObject, look_up, look_up_undeclared};

use super::backend::provider_with_unsupported_settings;
use super::plan::{Plan, PlanMode, Revert};
use crate::lang::Evaluator;
use crate::model::{Diagnostics, State, Str, Value};

/// Plans the documents against the live objects. It changes nothing, in the state or anywhere else.
///
/// Some of what a native backend lacks shows only in the value of a setting, or in a file that one names. The plan
/// is then made again, with that provider's types left to its plugin.
pub async fn plan(input: PlanInput<'_>) -> Result<Plan, Diagnostics> {
    let mut environment = Cow::Borrowed(input.environment);
    loop {
        let attempt = PlanInput { environment: &environment, options: input.options.clone(), ..input };
        let problems = match plan_once(&attempt).await {
            Err(problems) if environment.plugins.catalog.is_some() => problems,
            outcome => return outcome,
        };
        let refused: BTreeSet<Str> = problems.iter().filter_map(provider_with_unsupported_settings).cloned().collect();
        if refused.is_subset(&environment.plugins.refused_natively) {
            return Err(problems);
        }
        environment.to_mut().plugins.refused_natively.extend(refused);
    }
}

async fn plan_once(input: &PlanInput<'_>) -> Result<Plan, Diagnostics> {
    let loaded = context::load(input, UndeclaredImports::Refuse).await?;
    let open_resources = loaded.context.backends.open_resources.clone();
    let mut outcome = plan_loaded(loaded).await;
    outcome
        .as_mut()
        .map_or_else(|problems| problems, |plan| &mut plan.diagnostics)
        .extend(open_resources.close_all().await);
    outcome
}

async fn plan_loaded(loaded: Loaded<'_>) -> Result<Plan, Diagnostics> {
    let Loaded { context, mut evaluator, state, moved_from, mut diagnostics } = loaded;
    let mut decided = if context.input.options.revert {
        decide_reverts(&context, &mut evaluator, state, &mut diagnostics).await?
    } else {
        decide_changes(&context, &mut evaluator, state, &mut diagnostics).await?
    };
    let drafts = renames::follow_renames(decided.drafts);
    decided.drafts = dependents::mark_dependents_of_replacements(drafts);
    decided.drafts.sort_by(|a, b| a.slot.cmp(&b.slot));

    diagnostics.extend(commands::plan_commands(&context, &mut evaluator, &mut decided.drafts));
    diagnostics.extend(moves::check_converted(&decided.prior.state));

    let drafts = &decided.drafts;
    diagnostics.extend(identity::check_identities(drafts));
    stop_on_errors(&diagnostics)?;
    let order = diagnostics.absorb(ordering::order_drafts(&context, drafts, &decided.prior.state));
    // These checks run even without an order, so that one plan reports all that is wrong.
    let taken = identity::find_taken_names(drafts, &mut diagnostics).await;
    let losses = losses::find_losses(&context, drafts, &mut diagnostics).await;
    let side_effects = side_effects::find_side_effects(&context, drafts, &mut diagnostics).await;
    match order {
        Some(order) if !diagnostics.has_errors() => {
            let checked = Checked { order, taken, losses, side_effects };
            assemble::assemble(&context, decided, checked, moved_from, diagnostics)
        }
        _ => Err(diagnostics),
    }
}

async fn decide_changes(
    context: &Context<'_>,
    evaluator: &mut Evaluator,
    state: State,
    diagnostics: &mut Diagnostics,
) -> Result<Decided, Diagnostics> {
    let (prior, mut drafts, notes) = walk::walk(context, evaluator, state, diagnostics).await;
    let has_changes = drafts.iter().any(|draft| draft.action.is_some());
    let outputs = planned_outputs(context, evaluator, has_changes, diagnostics);
    stop_on_errors(diagnostics)?;
    let (prior, removals) =
        removals::plan_removals(context, evaluator, prior, &drafts, &notes.deferred, diagnostics).await;
    stop_on_errors(diagnostics)?;
    drafts.extend(removals.drafts);
    Ok(Decided { prior, drafts, forgotten: removals.forgotten, outputs, notes, revert: Revert::default() })
}

async fn decide_reverts(
    context: &Context<'_>,
    evaluator: &mut Evaluator,
    state: State,
    diagnostics: &mut Diagnostics,
) -> Result<Decided, Diagnostics> {
    let (prior, drafts, revert) = reverts::plan_reverts(context, evaluator, state, diagnostics).await;
    stop_on_errors(diagnostics)?;
    let outputs = revert.outputs(&context.input.state.outputs, None);
    Ok(Decided { prior, drafts, forgotten: Vec::new(), outputs, notes: Default::default(), revert })
}

/// The root outputs as the apply will leave them.
fn planned_outputs(
    context: &Context,
    evaluator: &mut Evaluator,
    has_changes: bool,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<Str, Value> {
    let prior = &context.input.state.outputs;
    if context.mode() == PlanMode::Destroy {
        return if context.scope.is_partial() { prior.clone() } else { BTreeMap::new() };
    }
    let (outputs, problems) = evaluator.finish();
    diagnostics.extend(problems);
    let apply_decides_unknowns = context.mode() == PlanMode::Normal && (has_changes || !context.scope.is_partial());
    if apply_decides_unknowns {
        return outputs;
    }
    let known_or_prior = |(name, value): (Str, Value)| {
        let value = if value.has_unknown() { prior.get(&name)?.clone() } else { value };
        Some((name, value))
    };
    outputs.into_iter().filter_map(known_or_prior).collect()
}
