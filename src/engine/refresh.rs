//! Reads one provider's stored objects afresh, for a plan or a drift check.

use std::sync::Arc;

use futures::future::join_all;

use super::backend::Observation;
use super::compare;
use super::plan::{Drift, Migration};
use super::providers::{JobBackends, ProviderClient, Query, migrate, migration_of, needs_migration, read_all};
use crate::model::{Diagnostic, ManagedObject, ResourceSchema, Slot};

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
        objects.push(RefreshedObject { slot, schema, record, was_migrated, observation: Observation::Absent });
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

impl RefreshedObject {
    /// `None` where the object is as it was applied.
    pub fn drift(&self) -> Option<Drift> {
        match &self.observation {
            Observation::Present(live) => {
                let ManagedObject { object, ignored, .. } = &*self.record;
                let diff = compare::drift(&self.schema.block, &object.attributes, &live.attributes, ignored);
                (!diff.is_empty()).then_some(Drift::Modified(diff))
            }
            Observation::Absent => Some(Drift::Missing),
            Observation::Unreadable(error) => Some(Drift::Unreadable(error.message.clone())),
        }
    }

    /// Why the object could not be read, if it could not.
    pub fn read_error(&self) -> Option<Diagnostic> {
        let Observation::Unreadable(error) = &self.observation else { return None };
        Some(error.diagnose("Cannot read the object").about(&self.slot))
    }
}
