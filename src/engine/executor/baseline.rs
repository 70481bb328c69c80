//! Reads objects again once the steps have ended, where a write's answer may not be the last word.
//!
//! A plugin may read a value back in another spelling, one of its resources may write into another's object, and
//! a delete may undo a write. What the apply itself did becomes the baseline of drift, and a loss fails it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;

use super::active::{ActiveChange, lock};
use super::execution::Execution;
use super::related::RelatedObject;
use crate::engine::backend::Observation;
use crate::engine::compare::{describe, drift, hand_edits, take_whole};
use crate::engine::journal::{Entry, StepOutcome};
use crate::engine::plan::{Change, Operation};
use crate::engine::providers::{ProviderClient, Query, read_all};
use crate::engine::refresh::paths_to_write;
use crate::model::{Code, Diagnostic, Diagnostics, Diff, ManagedObject, Object, ResourceSchema, Slot, StateEdit};

/// One object to read again.
struct Reading<'a> {
    slot: &'a Slot,
    schema: &'a ResourceSchema,
    client: &'a ProviderClient,
    record: Arc<ManagedObject>,
    origin: Origin<'a>,
}

enum Origin<'a> {
    /// `later_delete` is a delete of the same provider that may have come after the write. One of the same type is
    /// preferred.
    Written { active: &'a ActiveChange<'a>, later_delete: Option<&'a ActiveChange<'a>> },
    /// It holds the object as it was before the first step.
    Related(&'a Object),
}

impl<'a> Execution<'a> {
    /// Reads the related objects before the first step, so that no earlier edit by hand is taken for the apply's.
    pub(super) async fn read_related(&self) -> Vec<Option<Object>> {
        let records: Vec<_> =
            self.related_objects.iter().map(|it| lock(&self.state).objects.get(&it.slot).cloned()).collect();
        let known = self.related_objects.iter().zip(&records).filter_map(|(it, record)| Some((it, record.as_ref()?)));
        let queries: Vec<_> =
            known.map(|(it, record)| Query { client: &it.client, schema: &it.schema, about: &record.object }).collect();
        let mut observations = read_all(&queries).await.into_iter();
        records.iter().map(|record| record.as_ref().and_then(|_| observations.next()?.into_result().ok()?)).collect()
    }

    /// Stores the new baselines, and reports what the apply has lost.
    pub(super) async fn renew_baselines(
        &self,
        outcomes: &[Option<StepOutcome>],
        earlier: &[Option<Object>],
    ) -> Diagnostics {
        let readings = self.readings(outcomes, earlier);
        let queries: Vec<_> = readings
            .iter()
            .map(|it| Query { client: it.client, schema: it.schema, about: &it.record.object })
            .collect();
        let observations = read_all(&queries).await;
        let baselines = join_all(readings.iter().zip(observations).map(|(it, seen)| self.baseline(it, seen))).await;
        let (mut problems, mut edits) = (Diagnostics::default(), Vec::new());
        for (Reading { slot, schema, record, origin, .. }, baseline) in readings.iter().zip(baselines) {
            if let Some(object) = problems.absorb(baseline).flatten().filter(|object| *object != record.object) {
                let hand_edits = match origin {
                    // What a resumed apply has read first may already hold its own writes.
                    Origin::Related(earlier) if !self.progress.began => {
                        hand_edits(&schema.block, record, earlier, &record.ignored)
                    }
                    _ => record.hand_edits.clone(),
                };
                let renewed = ManagedObject { object, hand_edits, ..(**record).clone() };
                edits.push(StateEdit::Put((*slot).clone(), Arc::new(renewed)));
            }
        }
        if !edits.is_empty() {
            edits.iter().for_each(|edit| lock(&self.state).edit(edit.clone()));
            self.commits.submit(edits.into_iter().map(Entry::Edited).collect()).await;
        }
        problems
    }

    fn readings<'r>(&'r self, outcomes: &[Option<StepOutcome>], earlier: &'r [Option<Object>]) -> Vec<Reading<'r>> {
        let (mut written, mut last_deletes) = (Vec::new(), HashMap::new());
        for (index, (step, outcome)) in self.plan.steps.iter().zip(outcomes).enumerate() {
            let Some(active) = self.change_of(index) else { continue };
            match (step.operation, outcome) {
                (Operation::Create | Operation::Update, Some(StepOutcome::Done)) => written.push(active),
                (Operation::Check, Some(StepOutcome::Done)) if lock(&active.status).written_at > 0 => {
                    written.push(active)
                }
                (Operation::Delete, Some(StepOutcome::Done | StepOutcome::Failed(_))) if active.schema.keyless => {
                    for of_type in [Some(&active.schema.name), None] {
                        let last = last_deletes.entry((&active.change.provider.name, of_type)).or_insert(active);
                        *last = std::cmp::max_by_key(*last, active, |it| lock(&it.status).deleted_at);
                    }
                }
                _ => {}
            }
        }
        let state = lock(&self.state);
        let mut readings = Vec::new();
        for &active in written.iter().filter(|active| !active.schema.state_only) {
            let ActiveChange { change: Change { slot, provider, .. }, schema, client, .. } = active;
            let Some(record) = state.objects.get(slot).cloned() else { continue };
            // What an earlier worker wrote has no time, and may have come before any delete.
            let written_at = lock(&active.status).written_at;
            let deletes =
                [Some(&schema.name), None].into_iter().filter_map(|it| last_deletes.get(&(&provider.name, it)));
            let later_delete = deletes.copied().find(|delete| lock(&delete.status).deleted_at >= written_at);
            if active.has_unknown_side_effects() || later_delete.is_some() || self.related.has(slot, &record) {
                readings.push(Reading {
                    slot,
                    schema,
                    client,
                    record,
                    origin: Origin::Written { active, later_delete },
                });
            }
        }
        let written: HashSet<&Slot> = written.iter().map(|active| &active.change.slot).collect();
        for (RelatedObject { slot, schema, client }, earlier) in self.related_objects.iter().zip(earlier) {
            let (Some(earlier), Some(record), false) = (earlier, state.objects.get(slot), written.contains(slot))
            else {
                continue;
            };
            readings.push(Reading { slot, schema, client, record: record.clone(), origin: Origin::Related(earlier) });
        }
        readings
    }

    /// `None` where the record stays as it is, so that a drift check reports any difference.
    async fn baseline(&self, reading: &Reading<'_>, observation: Observation) -> Result<Option<Object>, Diagnostic> {
        let Reading { slot, schema, record, origin, .. } = reading;
        let stored = &record.object.attributes;
        let with_stored_at = |live: Object, changes: &Diff| {
            let paths = Vec::from_iter(changes.iter().map(|change| change.path.top()));
            Some(Object { attributes: take_whole(&live.attributes, stored, &paths), ..live })
        };
        let (active, later_delete) = match (origin, &observation) {
            (Origin::Written { active, later_delete }, _) => (active, *later_delete),
            (Origin::Related(earlier), Observation::Present(live)) => {
                return Ok(with_stored_at(
                    live.clone(),
                    &drift(&schema.block, stored, &earlier.attributes, &record.ignored),
                ));
            }
            (Origin::Related(_), _) => return Ok(None),
        };
        let own_type_delete = later_delete.filter(|delete| delete.schema.name == schema.name);
        let problem = match (observation, later_delete) {
            (Observation::Present(live), _) => {
                let is_shared = self.related.has(slot, record);
                let undone =
                    if is_shared && own_type_delete.is_none() { Diff::new() } else { undone(reading, &live).await };
                match own_type_delete {
                    Some(delete) if !undone.is_empty() => {
                        lost(delete, &format!("From what was written to what is there:{}", describe(&undone)))
                    }
                    _ => return Ok(with_stored_at(live, &undone)),
                }
            }
            (Observation::Absent, Some(delete)) => lost(delete, "It is gone."),
            (Observation::Unreadable(error), _) if own_type_delete.is_some() => {
                error.diagnose("Cannot confirm that the object outlived a later delete")
            }
            _ => return Ok(None),
        };
        Err(self.locate(active, problem, None))
    }
}

/// The differences from what was written that are more than a spelling, as the backend would write them again.
async fn undone(Reading { schema, client, record, .. }: &Reading<'_>, live: &Object) -> Diff {
    let mut changes = drift(&schema.block, &record.object.attributes, &live.attributes, &record.ignored);
    if changes.is_empty() {
        return changes;
    }
    if let Some(due) = paths_to_write(client, schema, &record.arguments(&schema.block), live, &record.ignored).await {
        changes.retain(|change| due.contains(&change.path.top()));
    }
    changes
}

fn lost(delete: &ActiveChange, what: &str) -> Diagnostic {
    let detail = format!(
        "{what}\nA later delete, such as that of {}, has reached the same object. Plan and apply again to write it \
         back.",
        delete.change.slot
    );
    Diagnostic::error(Code::NotConverged, "A delete has undone this write", detail)
}
