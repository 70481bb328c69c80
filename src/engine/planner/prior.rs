//! What is there before the apply: the state, and what each provider has read.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;

use super::context::Context;
use super::provider::{ProviderStatus, ReadProvider, WhenUnknown, read_provider};
use crate::engine::compare::identical;
use crate::engine::providers::ClientKey;
use crate::lang::Evaluator;
use crate::model::{Diagnostics, ManagedObject, State, StateEdit};

pub(super) struct Prior {
    /// The state as it will be once the plan's bookkeeping is committed.
    pub state: State,
    providers: BTreeMap<ClientKey, ProviderStatus>,
}

impl Prior {
    pub fn new(state: State) -> Self {
        Self { state, providers: BTreeMap::new() }
    }

    /// Adds a provider, and makes its edits to the state.
    pub fn add_provider(&mut self, key: ClientKey, mut status: ProviderStatus) {
        if let ProviderStatus::Ready(provider) = &mut status {
            std::mem::take(&mut provider.edits).into_iter().for_each(|edit| self.edit(edit));
        }
        self.providers.insert(key, status);
    }

    /// Makes an edit unless it says nothing new, so that it stays out of the plan's bookkeeping.
    pub fn edit(&mut self, edit: StateEdit) {
        if let StateEdit::Put(slot, record) = &edit
            && self.state.objects.get(slot).is_some_and(|stored| is_same_record(stored, record))
        {
            return;
        }
        self.state.edit(edit);
    }

    /// Reads those of the providers that are not read yet, all at once. Stored settings stand in for unknown ones.
    pub async fn read_providers(
        &mut self,
        context: &Context<'_>,
        evaluator: &mut Evaluator,
        mut keys: BTreeSet<ClientKey>,
        diagnostics: &mut Diagnostics,
    ) {
        keys.retain(|key| !self.providers.contains_key(key));
        let mut reads = Vec::new();
        for key in keys {
            reads.push(read_provider(context, evaluator, &self.state, key, WhenUnknown::UseStored, None));
        }
        for (key, outcome) in join_all(reads).await {
            diagnostics.extend(outcome.diagnostics);
            self.add_provider(key, outcome.status);
        }
    }

    /// `None` where the provider has failed or is deferred.
    pub fn provider(&mut self, key: &ClientKey) -> Option<&mut ReadProvider> {
        ready(self.providers.get_mut(key)?)
    }

    pub fn providers(&mut self) -> impl Iterator<Item = &mut ReadProvider> {
        self.providers.values_mut().filter_map(ready)
    }
}

fn ready(status: &mut ProviderStatus) -> Option<&mut ReadProvider> {
    match status {
        ProviderStatus::Ready(provider) => Some(provider),
        ProviderStatus::Deferred(_) | ProviderStatus::Unreadable(_) | ProviderStatus::Failed => None,
    }
}

/// Equality alone overlooks the marks.
pub(super) fn is_same_record(one: &ManagedObject, other: &ManagedObject) -> bool {
    one == other && identical(&one.object.attributes, &other.object.attributes)
}
