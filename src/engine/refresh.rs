//! Reads one provider's stored objects afresh, for a plan or a drift check.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::join_all;

use super::backend::{Observation, PlanRequest};
use super::compare;
use super::plan::{Drift, Migration};
use super::providers::{
    JobBackends, ProviderClient, Query, find_all, migrate, migration_of, needs_migration, read_all,
};
use crate::model::{Diagnostic, ManagedObject, Object, Path, ResourceSchema, Slot, UniqueKey, Value};

pub(super) type StoredObject = (Slot, Arc<ManagedObject>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EndpointChange {
    Refuse,
    Accept,
}

pub(super) struct Refreshed {
    /// They are in the order in which they were given.
    pub objects: Vec<RefreshedObject>,
    pub migrations: Vec<Migration>,
}

pub(super) struct RefreshedObject {
    pub slot: Slot,
    pub schema: Arc<ResourceSchema>,
    /// The stored record, in the shape of the backend that has read it.
    pub record: Arc<ManagedObject>,
    pub was_migrated: bool,
    pub observation: Observation,
    /// The object that has taken the name of an absent one, once [`find_successors`] has looked.
    pub successor: Option<Box<Object>>,
}

/// Why nothing was read.
pub(super) enum RefreshError {
    /// The provider points somewhere else than where its objects were made.
    Endpoint(Diagnostic),
    /// The backend lacks this object's type, or cannot upgrade the object.
    Object(Slot, Diagnostic),
}

/// Checks the endpoint, upgrades the objects that another backend stored, and reads all of them in bulk.
pub(super) async fn refresh(
    backends: &JobBackends,
    client: &ProviderClient,
    stored: Vec<StoredObject>,
    endpoint_change: EndpointChange,
) -> Result<Refreshed, RefreshError> {
    let mut refreshed = upgrade(backends, client, stored, endpoint_change).await?;
    let queries: Vec<_> =
        refreshed.objects.iter().map(|it| Query { client, schema: &it.schema, about: &it.record.object }).collect();
    let observations = read_all(&queries).await;
    for (object, observation) in refreshed.objects.iter_mut().zip(observations) {
        object.observation = observation;
    }
    Ok(refreshed)
}

/// Like [`refresh`], but takes each object to be as it is stored.
pub(super) async fn assume_unchanged(
    backends: &JobBackends,
    client: &ProviderClient,
    stored: Vec<StoredObject>,
    endpoint_change: EndpointChange,
) -> Result<Refreshed, RefreshError> {
    let mut upgraded = upgrade(backends, client, stored, endpoint_change).await?;
    for object in &mut upgraded.objects {
        object.observation = Observation::Present(object.record.object.clone());
    }
    Ok(upgraded)
}

async fn upgrade(
    backends: &JobBackends,
    client: &ProviderClient,
    stored: Vec<StoredObject>,
    endpoint_change: EndpointChange,
) -> Result<Refreshed, RefreshError> {
    let about = |slot: &Slot, problem: Diagnostic| RefreshError::Object(slot.clone(), problem.about(slot));
    let mut objects = Vec::with_capacity(stored.len());
    for (slot, record) in stored {
        if endpoint_change == EndpointChange::Refuse {
            client.check_endpoint(&record).map_err(RefreshError::Endpoint)?;
        }
        let schema = backends.schema(&client.key, &slot.address.resource).map_err(|problem| about(&slot, problem))?;
        let was_migrated = needs_migration(client, &record);
        let (observation, successor) = (Observation::Absent, None);
        objects.push(RefreshedObject { slot, schema, record, was_migrated, observation, successor });
    }

    let foreign: Vec<_> = objects.iter_mut().filter(|object| object.was_migrated).collect();
    let migrations = foreign.iter().filter_map(|it| migration_of(client, it.slot.address.type_name(), &it.record));
    let migrations = Migration::merged(migrations);
    let migrated = join_all(foreign.iter().map(|object| migrate(client, &object.schema, &object.record))).await;
    for (object, record) in foreign.into_iter().zip(migrated) {
        object.record = Arc::new(record.map_err(|problem| about(&object.slot, problem))?);
    }
    Ok(Refreshed { objects, migrations })
}

/// Looks for objects that were deleted and then made again by hand.
pub(super) async fn find_successors(client: &ProviderClient, objects: &mut [RefreshedObject]) {
    let mut absent = Vec::from_iter(objects.iter_mut().filter(|it| {
        let is_absent = matches!(it.observation, Observation::Absent) && it.slot.deposed.is_none();
        is_absent && !(it.schema.keys)(&it.record.object.attributes).is_empty()
    }));
    let queries = absent.iter().map(|it| Query { client, schema: &it.schema, about: &it.record.object.attributes });
    let found = find_all(&Vec::from_iter(queries)).await;
    for (object, found) in absent.iter_mut().zip(found) {
        if let Observation::Present(found) = found
            && client.is_managed_elsewhere(&object.schema, &found).await.is_ok_and(|is_managed| !is_managed)
        {
            object.successor = Some(Box::new(found));
        }
    }
}

/// The top-level attributes and blocks that the backend would change, to give `live` these `arguments`. A difference in
/// any other is a spelling, or the system's to choose. `None` if the backend cannot tell.
pub(super) async fn paths_to_write(
    client: &ProviderClient,
    schema: &ResourceSchema,
    arguments: &Value,
    live: &Object,
    ignored: &[Path],
) -> Option<BTreeSet<Path>> {
    let proposal = client.propose(PlanRequest::of_applied(schema, live, arguments)).await.ok()?;
    let planned = compare::fill_unknowns(&proposal.attributes, &live.attributes);
    let changes = compare::drift(&schema.block, &live.attributes, &planned, ignored);
    (!proposal.diagnostics.has_errors()).then(|| changes.iter().map(|change| change.path.top()).collect())
}

impl RefreshedObject {
    pub fn live(&self) -> Option<&Object> {
        if let Observation::Present(live) = &self.observation { Some(live) } else { None }
    }

    /// `None` where the object is as it was applied.
    pub fn drift(&self) -> Option<Drift> {
        let (block, record) = (&self.schema.block, &*self.record);
        match (&self.observation, &self.successor) {
            (Observation::Present(live), _) => {
                let diff = compare::drift_of(block, record, live);
                (!diff.is_empty()).then_some(Drift::Modified(diff))
            }
            (Observation::Absent, None) => Some(Drift::Missing),
            (Observation::Absent, Some(found)) => Some(Drift::Recreated {
                id: found.public_id().into(),
                diff: compare::drift(block, &record.object.attributes, &found.attributes, &record.ignored),
            }),
            (Observation::Unreadable(error), _) => Some(Drift::Unreadable(error.message.clone())),
        }
    }

    /// The names that it holds, or would hold again once it is put back.
    pub fn keys(&self) -> impl Iterator<Item = UniqueKey> + use<> {
        let latest = self.live().or(self.successor.as_deref()).unwrap_or(&self.record.object);
        (self.schema.keys)(&latest.attributes).into_iter().chain(latest.identity_key(&self.schema.name))
    }

    /// Why the object could not be read, if it could not.
    pub fn read_error(&self) -> Option<Diagnostic> {
        let Observation::Unreadable(error) = &self.observation else { return None };
        Some(error.diagnose("Cannot read the object").about(&self.slot))
    }
}
