//! Keeps a delete from removing an object that another address holds by now.
//!
//! Without a key, two addresses can come to stand for one object: a create may overwrite, or an import may
//! name what a removed block had.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use super::active::{ActiveChange, lock};
use crate::engine::backend::{BackendError, PlanRequest};
use crate::engine::compare::drift;
use crate::engine::journal::{Progress, StepOutcome};
use crate::engine::plan::{Action, Operation, Plan};
use crate::model::{
    Difference, ManagedObject, Object, PathStep, ResourceSchema, Slot, State, Str, Type, is_same_endpoint,
};

/// The addresses that will stay, by the type and id of their objects.
#[derive(Default)]
pub(super) struct Owners(Mutex<HashMap<(Str, Str), Vec<Slot>>>);

impl Owners {
    /// Starts with the stored objects of the deleted types that no step has yet to delete or make again.
    pub fn of(plan: &Plan, changes: &[Option<ActiveChange>], progress: &Progress, state: &State) -> Self {
        let (mut schemas, mut pending) = (HashMap::new(), HashSet::new());
        for (index, step) in plan.steps.iter().enumerate() {
            let Some(ActiveChange { change, schema, .. }) = step.change.and_then(|at| changes[at].as_ref()) else {
                continue;
            };
            if step.operation == Operation::Delete {
                schemas.insert(change.slot.address.type_name(), schema);
            }
            let decides = step.operation == Operation::Create || change.action == Action::Delete;
            if decides && progress.ended.get(&index) != Some(&StepOutcome::Done) {
                pending.insert(&change.slot);
            }
        }
        let owners = Self::default();
        for (slot, record) in &state.objects {
            if let Some(schema) = schemas.get(slot.address.type_name())
                && slot.deposed.is_none()
                && !pending.contains(slot)
            {
                owners.add(schema, slot, &record.object);
            }
        }
        owners
    }

    pub fn add(&self, schema: &ResourceSchema, slot: &Slot, object: &Object) {
        if let Some(id) = id_of(schema, object) {
            lock(&self.0).entry((schema.name.clone(), id)).or_default().push(slot.clone());
        }
    }

    /// The address that holds `old`, which `active` would delete, if any does.
    pub async fn owner_of(
        &self,
        active: &ActiveChange<'_>,
        old: &Object,
        state: &Mutex<State>,
    ) -> Result<Option<Slot>, BackendError> {
        let Some(id) = id_of(&active.schema, old) else { return Ok(None) };
        let Some(slots) = lock(&self.0).get(&(active.schema.name.clone(), id)).cloned() else { return Ok(None) };
        for slot in slots {
            let record = lock(state).objects.get(&slot).cloned();
            if let Some(record) = record
                && record.endpoint.as_ref().is_some_and(|stored| is_same_endpoint(stored, &active.client.endpoint))
                && record.served_by == active.client.served_by
                && is_same_object(active, old, &record).await?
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
async fn is_same_object(active: &ActiveChange<'_>, old: &Object, owner: &ManagedObject) -> Result<bool, BackendError> {
    let (client, schema) = (&*active.client, &*active.schema);
    let (old, new) = tokio::try_join!(client.read_one(schema, old), client.read_one(schema, &owner.object))?;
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
    let arguments = &owner.arguments(&schema.block);
    let proposal = client.propose(PlanRequest::of_applied(schema, &old, arguments)).await?;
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
