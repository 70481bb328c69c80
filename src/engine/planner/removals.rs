//! Decides what happens to the stored objects that the documents no longer declare.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::context::Context;
use super::draft::DraftChange;
use super::prior::Prior;
use super::provider::PriorObject;
use super::scope::used_by;
use crate::engine::compare::diff;
use crate::engine::plan::{Action, Deferred, PlanMode};
use crate::engine::refresh::StoredObject;
use crate::lang::Evaluator;
use crate::model::{Code, Diagnostic, Diagnostics, ResourceAddress, Slot, State, Value};

type DeferredBlocks = BTreeMap<ResourceAddress, Deferred>;

#[derive(Default)]
pub(super) struct Removals {
    /// The deletes, and the objects that are gone already.
    pub drafts: Vec<DraftChange>,
    /// The objects that leave the state without being deleted.
    pub forgotten: Vec<StoredObject>,
}

/// `declared` are the drafts of the walk. This also reads the providers that only leftovers or open intents need.
pub(super) async fn plan_removals(
    context: &Context<'_>,
    evaluator: &mut Evaluator,
    mut prior: Prior,
    declared: &[DraftChange],
    deferred: &DeferredBlocks,
    diagnostics: &mut Diagnostics,
) -> (Prior, Removals) {
    let mut removals = Removals::default();
    let leftovers = leftovers_in(context, &prior.state, declared, deferred);
    let leftovers = removals.forget(context, &mut prior.state, leftovers);
    let mut keys: BTreeSet<_> = context.input.open_intents.iter().map(|it| context.key_of_intent(it)).collect();
    keys.extend(leftovers.iter().map(|(slot, record)| context.key_of_object(slot, record)));
    prior.read_providers(context, evaluator, keys, diagnostics).await;
    if context.mode() == PlanMode::RefreshOnly {
        return (prior, removals);
    }
    // Settling an intent may have added an object, so the leftovers are counted again.
    let leftovers = leftovers_in(context, &prior.state, declared, deferred);
    for object in removals.forget(context, &mut prior.state, leftovers) {
        removals.drafts.extend(diagnostics.absorb(plan_delete(context, &mut prior, object)).flatten());
    }
    diagnostics.extend(dismiss_doubts(context, &mut prior));
    diagnostics.extend(check_replace_requests(context, declared, deferred));
    (prior, removals)
}

/// The stored objects in scope that the walk has no draft for.
fn leftovers_in(
    context: &Context,
    state: &State,
    declared: &[DraftChange],
    deferred: &DeferredBlocks,
) -> Vec<StoredObject> {
    let declared: HashSet<&Slot> = declared.iter().map(|draft| &draft.slot).collect();
    // What a deferred block still uses has to wait for the follow-up plan, which can detach it.
    let mut waiting = used_by(state, deferred.keys());
    waiting.extend(deferred.keys().cloned());
    let is_left = |slot: &Slot| match context.mode() {
        PlanMode::RefreshOnly => context.scope.reads(&slot.address),
        _ => {
            !declared.contains(slot) && context.scope.deletes(&slot.address) && !waiting.contains(&slot.address.block())
        }
    };
    state
        .objects
        .iter()
        .filter(|(slot, _)| is_left(slot))
        .map(|(slot, record)| (slot.clone(), record.clone()))
        .collect()
}

impl Removals {
    /// Takes out of `state` the leftovers that are only to be forgotten, and gives the rest. Forgetting an object
    /// needs no provider, which may be the very thing that is gone.
    fn forget(&mut self, context: &Context, state: &mut State, mut leftovers: Vec<StoredObject>) -> Vec<StoredObject> {
        if context.mode() == PlanMode::RefreshOnly {
            return leftovers;
        }
        let is_forgotten = |(slot, record): &mut StoredObject| {
            let mut blocks =
                context.configuration.removals().iter().filter(|it| it.from.selects(&slot.address)).peekable();
            if blocks.peek().is_some() { blocks.any(|removed| !removed.destroy) } else { record.skip_destroy }
        };
        for (slot, record) in leftovers.extract_if(.., is_forgotten) {
            state.objects.remove(&slot);
            self.forgotten.push((slot, record));
        }
        leftovers
    }
}

/// `None` where the object was not read, as its provider has failed or is deferred.
fn plan_delete(
    context: &Context,
    prior: &mut Prior,
    (slot, record): StoredObject,
) -> Result<Option<DraftChange>, Diagnostic> {
    let Some(provider) = prior.provider(&context.key_of_object(&slot, &record)) else { return Ok(None) };
    let Some(PriorObject { live, .. }) = provider.objects.remove(&slot) else { return Ok(None) };
    let schema = context.backends.schema(&provider.client.key, &slot.address.resource)?;
    let place = context.place_of(&slot.address);
    let mut draft =
        DraftChange { record: Some(record), live, ..DraftChange::new(slot, provider.client.clone(), schema, place) };
    match &draft.live {
        Some(live) => {
            draft.action = Some(Action::Delete);
            draft.diff = diff(Some(&draft.schema.block), &live.attributes, &Value::NULL);
            draft.reason = reason_to_delete(context, &draft).map(str::to_owned);
        }
        None => drop(prior.state.objects.remove(&draft.slot)),
    }
    Ok(Some(draft))
}

fn reason_to_delete(context: &Context, draft: &DraftChange) -> Option<&'static str> {
    if draft.slot.deposed.is_some() {
        Some("it is left over from a replacement")
    } else if context.mode() == PlanMode::Destroy {
        None
    } else if context.configuration.is_switched(&draft.slot.address) {
        Some("it is not enabled")
    } else if draft.place.is_some() {
        Some("its key is no longer in count or for_each")
    } else {
        Some("it is no longer in the documents")
    }
}

/// A create of unknown outcome blocks only its address. Once nothing wants that address, it is settled with a warning.
fn dismiss_doubts(context: &Context, prior: &mut Prior) -> Diagnostics {
    let mut warnings = Diagnostics::default();
    for provider in prior.providers() {
        for (address, (intent, doubt)) in std::mem::take(&mut provider.in_doubt) {
            if context.mode() == PlanMode::Destroy || context.place_of(&address).is_none() {
                let evidence = doubt.detail.split(" Check the system").next().unwrap_or_default();
                let detail = format!("{evidence} Check the system, and delete it there if it was made.");
                warnings.push(Diagnostic { detail, ..doubt }.into_warning().about(&address));
                provider.settled.push(intent);
            }
        }
    }
    warnings
}

fn check_replace_requests(context: &Context, declared: &[DraftChange], deferred: &DeferredBlocks) -> Diagnostics {
    let addresses = || declared.iter().map(|draft| &draft.slot.address);
    let requests = context.input.options.replace.iter();
    requests
        .filter(|address| !addresses().any(|planned| planned == *address) && !deferred.contains_key(&address.block()))
        .map(|address| {
            let detail = "The plan has no instance with that address.";
            let problem = Diagnostic::error(Code::NotFound, format!("Cannot replace {address}"), detail);
            problem.suggesting(&address.to_string(), addresses().map(ToString::to_string))
        })
        .collect()
}
