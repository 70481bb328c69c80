//! Lets a native backend protect its objects from the writes of its own provider's plugin.

use std::collections::BTreeMap;

use tokio::sync::OwnedMutexGuard;

use crate::engine::lineup::{Lineup, Route, Tier};
use crate::engine::link::Link;
use crate::engine::{Backend, BackendError, Change, Environment, ErrorClass, Intent, Operation, Plan, retry};
use crate::lang::Documents;
use crate::model::{Diagnostic, ProviderAddress, Value};

/// The native connection of each provider that has a guarded write in the plan.
pub(super) struct Guards(BTreeMap<ProviderAddress, Option<Link>>);

impl Guards {
    pub async fn open(
        environment: &Environment,
        lineup: &Lineup,
        documents: &Documents,
        plan: &Plan,
    ) -> Result<Self, Diagnostic> {
        let mut links = BTreeMap::new();
        for change in plan.steps.iter().filter_map(|step| plan.changes.get(step.change?)) {
            let route = Route { tier: Tier::Native, ..change.route() };
            let is_guarded = lineup.backend(&route).is_ok_and(|(native, _)| is_guarded(&**native, change));
            let planned = plan.providers.get(&route.provider);
            let Some(planned) = planned.filter(|_| is_guarded && !links.contains_key(&route.provider)) else {
                continue;
            };
            let link = match Link::open(environment, lineup, &route, &planned.record, &documents.files).await {
                Ok(link) => Some(link),
                // Settings that only the plugin can use have made no native object.
                Err(error) if matches!(error.class, ErrorClass::Rejected | ErrorClass::Unsupported) => None,
                Err(error) => return Err(error.diagnose_connection(&route.provider)),
            };
            links.insert(route.provider, link);
        }
        Ok(Self(links))
    }

    /// The lock, if there is one, is to be held until the write has ended.
    pub async fn before(&self, change: &Change, intent: &Intent) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        let link = self.0.get(&change.provider).and_then(Option::as_ref);
        let Some(link) = link.filter(|link| is_guarded(&*link.backend, change)) else { return Ok(None) };
        let before = change.before.as_ref().filter(|_| intent.operation != Operation::Create);
        let before = before.map_or(Value::NULL, |object| object.attributes.clone());
        let attributes = intent.desired.as_ref().map_or(&before, |desired| &desired.attributes);
        let guard = || async {
            // A conflict only says that the object has changed under the guard, which reads it anew.
            link.session.guard(change.slot.address.type_name(), &before, attributes).await.map_err(|error| match error
                .class
            {
                ErrorClass::Conflict => BackendError { class: ErrorClass::Transient, ..error },
                _ => error,
            })
        };
        retry::read(guard).await.map_err(|error| link.mask(error, attributes))
    }
}

fn is_guarded(native: &dyn Backend, change: &Change) -> bool {
    change.route().tier == Tier::Plugin && native.guards(change.slot.address.type_name())
}
