//! The objects that a write with unknown side effects may change: those of its provider that it uses or names.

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
        let Object { id, attributes, .. } = &record.object;
        self.providers.contains(&record.provider.name)
            && slot.deposed.is_none()
            && (is_named(id)
                || ["name", "arn"].iter().filter_map(|name| attributes.get(name).as_str()).any(is_named)
                || Dependency::all_on(&slot.address).any(|it| self.used.contains(&it)))
    }
}
