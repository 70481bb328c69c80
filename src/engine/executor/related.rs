//! The objects that an apply may change without writing them: those that a write with unknown side effects uses or
//! names, and those with an omitted setting that names what is deleted or renamed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::active::ActiveChange;
use super::clients::Clients;
use crate::engine::plan::Change;
use crate::engine::providers::{ClientKey, ProviderClient};
use crate::model::{Dependency, Diagnostics, ManagedObject, Object, ResourceSchema, Slot, State, Str, Value};

pub(super) struct RelatedObject {
    pub slot: Slot,
    pub schema: Arc<ResourceSchema>,
    pub client: Arc<ProviderClient>,
}

#[derive(Default)]
pub(super) struct Related<'a> {
    providers: HashSet<&'a Str>,
    used: HashSet<Dependency>,
    /// Each text in the written objects, with the addresses that hold it. Two are enough to find one that differs from
    /// any given address.
    named: HashMap<Str, Vec<&'a Slot>>,
    /// The names that the apply takes away, each with the address that has it.
    released: HashMap<&'a str, &'a Slot>,
}

impl<'a> Related<'a> {
    pub fn to(changes: &[Option<ActiveChange<'a>>], state: &State) -> Self {
        let mut related = Self::default();
        for active in changes.iter().flatten().filter(|active| active.has_unknown_side_effects()) {
            let Change { slot, provider, before, after, .. } = active.change;
            related.providers.insert(&provider.name);
            let stored = state.objects.get(slot).map(|record| &record.dependencies);
            related.used.extend(stored.into_iter().chain(after.iter().map(|it| &it.dependencies)).flatten().cloned());
            let values = before.iter().map(|it| &it.attributes).chain(after.iter().map(|it| &it.arguments));
            for text in Value::tuple(values.cloned()).texts() {
                let holders = related.named.entry(text).or_default();
                holders.extend((holders.len() < 2).then_some(slot));
            }
        }
        for Change { slot, provider, before, after, .. } in changes.iter().flatten().map(|active| active.change) {
            let kept = after.as_ref().map(|desired| ["id", "name", "arn"].map(|name| desired.attributes.get(name)));
            let is_kept = |name: &&str| kept.iter().flatten().any(|kept| kept.as_str() == Some(name));
            for name in before.iter().flat_map(Object::names).filter(|name| !is_kept(name)) {
                related.providers.insert(&provider.name);
                related.released.insert(name, slot);
            }
        }
        related
    }

    /// The stored objects among them whose providers the plan has used.
    pub async fn objects(&self, state: &State, clients: &mut Clients<'_>) -> Result<Vec<RelatedObject>, Diagnostics> {
        let mut objects = Vec::new();
        for (slot, record) in &state.objects {
            if !self.has(slot, record) {
                continue;
            }
            let key = ClientKey::of(&record.provider, &record.served_by);
            if clients.planned(&key).is_none() {
                continue;
            }
            let client = clients.get(&key).await?;
            if let Ok(schema) = clients.backends.schema(&key, &slot.address.resource)
                && !schema.state_only
                && client.served_by == record.served_by
            {
                objects.push(RelatedObject { slot: slot.clone(), schema, client });
            }
        }
        Ok(objects)
    }

    pub fn has(&self, slot: &Slot, record: &ManagedObject) -> bool {
        let is_named = |text: &str| self.named.get(text).is_some_and(|holders| holders.iter().any(|it| *it != slot));
        let object = &record.object;
        let names_what_goes = || {
            let omitted = record.ignored.iter().map(|path| object.attributes.at(path));
            let texts = omitted.chain(object.omitted.iter().flat_map(|it| it.values())).flat_map(Value::texts);
            texts.into_iter().any(|text| self.released.get(text.as_str()).is_some_and(|holder| *holder != slot))
        };
        self.providers.contains(&record.provider.name)
            && slot.deposed.is_none()
            && (object.names().any(is_named)
                || (!self.released.is_empty() && names_what_goes())
                || Dependency::all_on(&slot.address).any(|it| self.used.contains(&it)))
    }
}
