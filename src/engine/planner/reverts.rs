//! Plans a revert: each drifted target goes back to its own record. No document is read, as the latest upload
//! may hold edits that were never applied.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::join_all;

use super::context::Context;
use super::draft::DraftChange;
use super::instance::{Candidate, decide};
use super::prior::Prior;
use super::provider::PriorObject;
use crate::engine::backend::propose;
use crate::engine::compare::{drift, fill_unknowns, take_whole, unmanaged_paths};
use crate::engine::drift::IgnoredSettings;
use crate::engine::plan::revert::{Dependent, Reassigned};
use crate::engine::plan::{Desired, Drift, Finding, Revert};
use crate::lang::Evaluator;
use crate::model::{Code, Dependency, Diagnostic, Diagnostics, InstanceAddress, ManagedObject, Path, State, Value};

const DRIFT_STAYS: &str = "The drift stays";

/// A drifted object, and what it is to go back to.
struct Drifted {
    draft: DraftChange,
    record: Arc<ManagedObject>,
    arguments: Value,
    /// The changes that the workspace ignores, and that therefore stay.
    ignored: Vec<Path>,
}

pub(super) async fn plan_reverts(
    context: &Context<'_>,
    evaluator: &mut Evaluator,
    state: State,
    diagnostics: &mut Diagnostics,
) -> (Prior, Vec<DraftChange>, Revert) {
    let targets = state.objects.iter().filter(|(slot, _)| context.scope.reads(&slot.address));
    let keys: BTreeSet<_> = targets.map(|(slot, record)| context.key_of_object(slot, record)).collect();
    let mut prior = Prior::new(state);
    prior.read_providers(context, evaluator, keys, diagnostics).await;
    let mut drifted = find_drifted(context, &mut prior, diagnostics);

    let mut revert = Revert::default();
    // Each draft comes with the number of unknowns in the arguments that it was made from.
    let mut decided: Vec<Option<(usize, DraftChange)>> = drifted.iter().map(|_| None).collect();
    // An object that is made again may force its dependents to be, and so on. Each round makes more unknown.
    while !diagnostics.has_errors() {
        let is_new = |(at, arguments): &(usize, Value)| {
            decided[*at].as_ref().is_none_or(|(earlier, _)| unknowns(arguments) > *earlier)
        };
        let due: Vec<_> = substitute_all(&mut revert, &drifted).into_iter().enumerate().filter(is_new).collect();
        if due.is_empty() {
            break;
        }
        let decisions = join_all(due.iter().map(|(at, arguments)| drifted[*at].restore(arguments))).await;
        for ((at, substituted), decision) in due.iter().zip(decisions) {
            let Some((draft, pinned)) = diagnostics.absorb(decision) else { continue };
            let Drifted { record, arguments, .. } = &mut drifted[*at];
            let baseline = &record.object.attributes;
            *arguments = take_whole(arguments, &draft.schema.block.arguments_for(baseline, &[]), &pinned);
            if let Some(desired) = &draft.desired
                && (draft.creates() || draft.import_id.is_some())
            {
                let block = &draft.schema.block;
                let anew = if draft.creates() { &desired.attributes } else { &propose(block, arguments, None) };
                revert.renewed.insert(draft.slot.address.clone(), Reassigned::between(baseline, anew));
            }
            decided[*at] = Some((unknowns(substituted), draft));
        }
    }
    let drafts: Vec<DraftChange> = decided.into_iter().flatten().map(|(_, draft)| draft).collect();
    for draft in drafts.iter().filter(|draft| draft.action.is_none() && draft.import_id.is_none()) {
        let detail = "The provider plans no write that would put this back.";
        diagnostics.push(draft.locate(Diagnostic::warning(Code::Incomplete, DRIFT_STAYS, detail)));
    }
    (prior, drafts, revert)
}

fn find_drifted(context: &Context, prior: &mut Prior, diagnostics: &mut Diagnostics) -> Vec<Drifted> {
    let documents = context.input.documents;
    // The patterns were checked when they were set.
    let patterns = IgnoredSettings::new(&context.input.options.ignore_drift).unwrap_or_default();
    let mut drifted = Vec::new();
    for provider in prior.providers() {
        for Finding { slot, drift } in provider.drift.iter().filter(|finding| finding.slot.deposed.is_none()) {
            let Some(PriorObject { record, live }) = provider.objects.remove(slot) else { continue };
            let schema = context.backends.schema(&provider.client.key, &slot.address.resource);
            let Some(schema) = diagnostics.absorb(schema) else { continue };
            if record.applied.as_ref().is_some_and(|applied| !applied.has_files(&documents.files, &documents.root)) {
                let detail = "A file that it names has changed since it was applied, and a revert would ship that \
                              change. Apply the documents instead.";
                diagnostics.push(Diagnostic::warning(Code::Incomplete, DRIFT_STAYS, detail).about(slot));
                continue;
            }
            let arguments = record.arguments(&schema.block);
            let draft = DraftChange::new(slot.clone(), provider.client.clone(), schema, None);
            let import_id = if let Drift::Recreated { id, .. } = drift { Some(id.clone()) } else { None };
            drifted.push(Drifted {
                draft: DraftChange { record: Some(record.clone()), live, import_id, ..draft },
                record,
                arguments,
                ignored: drift
                    .differences()
                    .iter()
                    .map(|it| &it.path)
                    .filter(|path| patterns.covers(slot, path))
                    .cloned()
                    .collect(),
            });
        }
    }
    drifted
}

/// The arguments of each, unknown where they hold what one of its dependencies will be assigned anew. `revert` learns
/// which objects those are.
fn substitute_all(revert: &mut Revert, drifted: &[Drifted]) -> Vec<Value> {
    let mut renewed: HashMap<Dependency, Vec<&InstanceAddress>> = HashMap::new();
    for address in revert.renewed.keys() {
        Dependency::all_on(address).for_each(|name| renewed.entry(name).or_default().push(address));
    }
    let mut dependents = BTreeMap::new();
    let substitute = |Drifted { draft, record, arguments, .. }: &Drifted| {
        let uses = record.dependencies.iter().filter_map(|used| renewed.get(used)).flatten();
        let uses = Vec::from_iter(uses.map(|&address| address.clone()));
        let substituted = revert.substitute(arguments, &uses, None);
        if substituted.has_unknown() {
            dependents.insert(draft.slot.address.clone(), Dependent { arguments: arguments.clone(), uses });
        }
        substituted
    };
    let all = drifted.iter().map(substitute).collect();
    revert.users = dependents;
    all
}

impl Drifted {
    /// The decision, and the arguments that had to be taken from the baseline. The baseline has moved on from
    /// what was applied where a refresh accepted a change, or where another resource wrote to the object.
    async fn restore(&self, arguments: &Value) -> Result<(DraftChange, Vec<Path>), Diagnostics> {
        let (block, baseline) = (&self.draft.schema.block, &self.record.object.attributes);
        let draft = self.decide(arguments.clone()).await?;
        let planned = draft.desired.as_ref().map_or(&Value::NULL, |desired| &desired.attributes).clone();
        let ignored = [&self.record.ignored[..], &self.ignored].concat();
        let differences = drift(block, baseline, &fill_unknowns(&planned, baseline), &ignored);
        let pinned =
            differences.iter().map(|difference| difference.path.top()).filter(|path| !arguments.at(path).has_unknown());
        let pinned = Vec::from_iter(pinned);
        if pinned.is_empty() {
            return Ok((draft, pinned));
        }
        let arguments = take_whole(arguments, &block.arguments_for(baseline, &[]), &pinned);
        Ok((self.decide(arguments).await?, pinned))
    }

    async fn decide(&self, arguments: Value) -> Result<DraftChange, Diagnostics> {
        let record = &self.record;
        let unmanaged = unmanaged_paths(&self.draft.schema.block, &arguments);
        let ignore_changes = record.ignored.iter().filter(|path| !unmanaged.contains(path));
        let ignore_changes = Vec::from_iter(ignore_changes.chain(&self.ignored).cloned());
        let candidate = Candidate {
            resource: None,
            ignore_changes: &ignore_changes,
            draft: self.draft.clone(),
            arguments,
            dependencies: record.dependencies.clone(),
            create_before_destroy: record.create_before_destroy,
            import: None,
            must_replace: None,
            awaits_changes: false,
        };
        let (mut draft, _) = decide(candidate).await?;
        draft.desired = draft.desired.map(|desired| Desired {
            ignored: record.ignored.clone(),
            ignore_changes: record.ignore_changes.clone(),
            prevent_destroy: record.prevent_destroy,
            ..desired
        });
        Ok(draft)
    }
}

/// How many of its parts are unknown.
fn unknowns(value: &Value) -> usize {
    match value {
        _ if value.is_unknown() => 1,
        _ if value.has_unknown() => value.parts().map(unknowns).sum(),
        _ => 0,
    }
}
