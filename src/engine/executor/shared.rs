//! Keeps a delete from removing an object that another address holds by now.
//!
//! Without a key, two addresses can come to stand for one object: a create may overwrite, or an import may
//! name what a removed block had.

use std::collections::{HashMap, HashSet};

use super::{Execution, Target, lock};
use crate::engine::compare::drift;
use crate::engine::{Action, BackendError, Operation, PlanRequest, StepOutcome};
use crate::model::{Difference, ManagedObject, Object, PathStep, ResourceSchema, Slot, Str, Type, is_same_endpoint};

/// The addresses that will stay, by the type and id of their objects.
#[derive(Default)]
pub(super) struct Holders(HashMap<(Str, Str), Vec<Slot>>);

impl Holders {
    pub fn add(&mut self, schema: &ResourceSchema, slot: &Slot, object: &Object) {
        if let Some(id) = id_of(schema, object) {
            self.0.entry((schema.name.clone(), id)).or_default().push(slot.clone());
        }
    }
}

impl Execution<'_> {
    /// Notes the stored objects of the deleted types that no step has yet to delete or make again.
    pub(super) fn find_holders(&self) {
        let (mut schemas, mut pending) = (HashMap::new(), HashSet::new());
        for (index, step) in self.plan.steps.iter().enumerate() {
            let Some(Target { change, schema, .. }) = step.change.and_then(|at| self.targets[at].as_ref()) else {
                continue;
            };
            if step.operation == Operation::Delete {
                schemas.insert(change.slot.address.type_name(), schema);
            }
            let decides = step.operation == Operation::Create || change.action == Action::Delete;
            if decides && self.progress.ended.get(&index) != Some(&StepOutcome::Done) {
                pending.insert(&change.slot);
            }
        }
        let (state, mut holders) = (lock(&self.state), lock(&self.holders));
        let staying = state.objects.iter().filter(|(slot, _)| slot.deposed.is_none() && !pending.contains(slot));
        for (slot, record) in staying.take_while(|_| !schemas.is_empty()) {
            if let Some(schema) = schemas.get(slot.address.type_name()) {
                holders.add(schema, slot, &record.object);
            }
        }
    }

    /// The address that holds the object which `target` would delete, if any does.
    pub(super) async fn holder_of(&self, target: &Target<'_>, old: &Object) -> Result<Option<Slot>, BackendError> {
        let Some(id) = id_of(&target.schema, old) else { return Ok(None) };
        let slots = lock(&self.holders).0.get(&(target.schema.name.clone(), id)).cloned().unwrap_or_default();
        for slot in slots {
            let record = lock(&self.state).objects.get(&slot).cloned();
            let link = &target.lane.link;
            let record = record.filter(|it| {
                it.endpoint.as_ref().is_some_and(|stored| is_same_endpoint(stored, &link.endpoint))
                    && it.served_by == link.served_by
            });
            if let Some(record) = record
                && is_same_object(target, old, &record).await?
            {
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }
}

/// An id alone can mislead: a Helm release's is its name in any namespace, and resources that each own some
/// labels of an object share one. So the two must also hold the same parts, and the provider must be able to
/// turn one into the other in place.
async fn is_same_object(target: &Target<'_>, old: &Object, holder: &ManagedObject) -> Result<bool, BackendError> {
    let (link, schema) = (&target.lane.link, &*target.schema);
    let (old, new) = tokio::try_join!(link.read_one(schema, old), link.read_one(schema, &holder.object))?;
    let (Some(old), Some(new)) = (old, new) else { return Ok(false) };
    let is_a_setting = |change: &Difference| match change.path.steps().first() {
        Some(PathStep::Attribute(name)) if name == "timeouts" => true,
        Some(PathStep::Attribute(name)) => {
            let attribute = schema.block.attribute(name).filter(|attribute| !attribute.replaces);
            attribute.is_some_and(|it| matches!(it.ty, Type::String | Type::Number | Type::Bool))
        }
        _ => false,
    };
    if !drift(&schema.block, &old.attributes, &new.attributes, &[]).iter().all(is_a_setting) {
        return Ok(false);
    }
    let arguments = &holder.arguments(&schema.block);
    let proposal = link.propose(PlanRequest::of_applied(schema, &old, arguments)).await?;
    Ok(proposal.replaces.is_empty() && !proposal.diagnostics.has_errors())
}

/// Its id or, for a type that has none, its resource identity.
fn id_of(schema: &ResourceSchema, object: &Object) -> Option<Str> {
    if !schema.keyless || schema.state_only {
        return None;
    }
    let identity = || schema.identity.iter().filter_map(|name| object.attributes.get(name).as_str()).collect();
    let id: Str = if object.id.is_empty() { identity() } else { object.id.clone() };
    (!id.is_empty()).then_some(id)
}
