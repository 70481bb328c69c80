//! Finds the objects of a state whose systems announce changes, and the credentials to listen with.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::backend::Watched;
use super::ephemeral::complete_stored;
use super::providers::{ClientKey, Environment, JobBackends, Listener};
use crate::engine::backend::Backends;
use crate::lang::Documents;
use crate::model::{Diagnostic, Diagnostics, ManagedObject, ProviderAddress, Slot, State};

pub struct WatchedObject {
    pub slot: Slot,
    pub watched: Watched,
    pub listener: Arc<Listener>,
}

/// Where the changes to a stored object are announced, whichever backend serves it.
pub fn watched(backends: &Backends, slot: &Slot, record: &ManagedObject) -> Option<Watched> {
    let watched = backends.get(&record.provider.name)?.watched(slot.address.type_name(), &record.object.attributes)?;
    // With an edit by hand, even the stored version has drifted.
    Some(Watched { version: watched.version.filter(|_| record.hand_edits.is_empty()), ..watched })
}

/// Also gives an error for each provider whose settings cannot be worked out. Nothing is connected yet.
pub async fn watched_objects(
    environment: &Environment,
    state: &State,
    documents: &Documents,
) -> (Vec<WatchedObject>, Diagnostics) {
    let mut by_provider: BTreeMap<&ProviderAddress, Vec<_>> = BTreeMap::new();
    for (slot, record) in &state.objects {
        if let Some(watched) = watched(&environment.backends, slot, record) {
            by_provider.entry(&record.provider).or_default().push((slot.clone(), watched));
        }
    }
    let backends = JobBackends::new(&environment.backends, &environment.plugins);
    let (mut objects, mut problems) = (Vec::new(), Diagnostics::default());
    for (provider, watched) in by_provider {
        let (key, stored) = (ClientKey::native(provider), state.provider_or_default(provider));
        let record = complete_stored(environment, &backends, (documents, state), &key, &stored, false).await;
        let Some(record) = problems.absorb(record) else { continue };
        let listener = Listener::new(environment, &backends, &key, &record).await;
        let listener: Result<_, Diagnostic> = listener.map_err(|error| error.diagnose_connection(provider));
        let Some(listener) = problems.absorb(listener).map(Arc::new) else { continue };
        let object = |(slot, watched)| WatchedObject { slot, watched, listener: listener.clone() };
        objects.extend(watched.into_iter().map(object));
    }
    backends.open_resources.close_all().await;
    (objects, problems)
}
