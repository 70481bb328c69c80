//! Lets a native backend protect its objects from the writes of its own provider's plugin.

use std::collections::BTreeMap;

use tokio::sync::OwnedMutexGuard;

use super::clients::{Clients, ConnectError};
use crate::engine::backend::{Backend, BackendError, ErrorClass};
use crate::engine::journal::Intent;
use crate::engine::plan::{Change, Operation};
use crate::engine::providers::{ClientKey, ProviderClient};
use crate::model::{Diagnostics, ProviderAddress, ServedBy, Value};

/// The native client of each provider that has a guarded write in the plan.
pub(super) struct Guards(BTreeMap<ProviderAddress, Option<ProviderClient>>);

impl Guards {
    pub async fn connect(connector: &mut Clients<'_>) -> Result<Self, Diagnostics> {
        let (backends, plan) = (connector.backends, connector.plan);
        let mut clients = BTreeMap::new();
        for change in plan.steps.iter().filter_map(|step| plan.changes.get(step.change?)) {
            let provider = &change.provider;
            let is_guarded =
                backends.native_backend(&provider.name).is_some_and(|native| is_guarded(&**native, change));
            if !is_guarded || clients.contains_key(provider) {
                continue;
            }
            let Some(planned) = plan.providers.get(provider) else { continue };
            let key = ClientKey::native(provider);
            let client = match connector.attempt(&key, &planned.record).await {
                Ok(client) => Some(client),
                // Settings that only the plugin can use have made no native object.
                Err(ConnectError::Backend(BackendError {
                    class: ErrorClass::Rejected | ErrorClass::Unsupported,
                    ..
                })) => None,
                Err(error) => return Err(error.diagnose(provider)),
            };
            clients.insert(key.provider, client);
        }
        Ok(Self(clients))
    }

    /// The lock, if there is one, is to be held until the write has ended.
    pub async fn before(&self, change: &Change, intent: &Intent) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        let client = self.0.get(&change.provider).and_then(Option::as_ref);
        let Some(client) = client.filter(|client| is_guarded(&*client.backend, change)) else { return Ok(None) };
        let before = match &change.before {
            Some(object) if intent.operation != Operation::Create => object.attributes.clone(),
            _ => Value::NULL,
        };
        let attributes = intent.desired.as_ref().map_or(&before, |desired| &desired.attributes);
        client.guard(change.slot.address.type_name(), &before, attributes).await
    }
}

fn is_guarded(native: &dyn Backend, change: &Change) -> bool {
    change.served_by != ServedBy::Native && native.guards(change.slot.address.type_name())
}
