//! A connected cluster: reading, finding, importing and deleting, which are alike for every type.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value as Json;
use tokio::sync::OwnedMutexGuard;

use super::client::{Client, concurrently};
use super::manifest::Manifests;
use super::names::{Kind, Name};
use super::sharing::Turns;
use super::typed::{self, Definition, ForeignKeys, Typed};
use crate::engine::{
    BackendError, Edit, JobLog, Listed, Observation, Operation, PlanRequest, Proposal, Session, Write,
};
use crate::model::{Diff, Object, ResourceSchema, Str, UniqueKey, Value};

pub struct Cluster {
    pub client: Client,
    pub foreign_keys: ForeignKeys,
    pub turns: Turns,
}

/// Where an object is; `None` where the cluster has no such kind, and so no such object.
pub type Location = Option<(Kind, Name)>;

/// What is known of an object beforehand. That decides which of its fields are trueup's concern.
#[derive(Clone, Copy)]
pub enum Viewpoint<'a> {
    Stored(&'a Object),
    /// It may just have been written from these attributes, so what it has beyond them is admission's.
    Planned(&'a Value),
    Imported,
}

impl<'a> Viewpoint<'a> {
    pub fn attributes(self) -> &'a Value {
        static NOTHING: Value = Value::NULL;
        match self {
            Self::Stored(object) => &object.attributes,
            Self::Planned(attributes) => attributes,
            Self::Imported => &NOTHING,
        }
    }
}

/// What differs between the typed resources and manifests.
#[async_trait]
pub trait ResourceType: Send + Sync {
    async fn locate(&self, attributes: &Value) -> Result<Location, BackendError>;

    async fn locate_id(&self, id: &str) -> Result<Location, BackendError>;

    /// `None` for a manifest from Terraform's state, which does not record it.
    fn uid<'a>(&self, attributes: &'a Value) -> Option<&'a str>;

    fn delete_timeout(&self, attributes: &Value) -> Result<Duration, BackendError>;

    /// The cluster's object in the shape of the schema.
    fn view(&self, kind: &Kind, object: Json, viewpoint: Viewpoint<'_>) -> Result<Object, BackendError>;

    /// See [`Session::claim`].
    fn claim(&self, imported: &Value, arguments: &Value) -> Option<Value>;

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError>;

    async fn create(&self, planned: &Value) -> Result<Object, BackendError>;

    async fn update(&self, live: &Object, planned: &Value) -> Result<Object, BackendError>;

    /// See [`Session::await_ready`].
    async fn await_ready(&self, operation: Operation, written: Object, planned: &Value)
    -> Result<Object, BackendError>;
}

impl Cluster {
    fn resource_type<'a>(&'a self, schema: &'a ResourceSchema) -> Box<dyn ResourceType + 'a> {
        match Definition::of(schema) {
            Some(definition) => Box::new(Typed { cluster: self, definition, schema }),
            None => Box::new(Manifests { client: &self.client, schema }),
        }
    }

    async fn observe(&self, schema: &ResourceSchema, viewpoints: Vec<Viewpoint<'_>>) -> Vec<Observation> {
        let resource_type = self.resource_type(schema);
        let locations = concurrently(viewpoints.iter().map(|it| resource_type.locate(it.attributes())).collect()).await;
        let mut wanted: BTreeMap<&Kind, BTreeSet<&Name>> = BTreeMap::new();
        for (kind, name) in locations.iter().flatten().flatten() {
            wanted.entry(kind).or_default().insert(name);
        }
        let reads =
            wanted.into_iter().map(|(kind, names)| async move { (kind, self.client.get_many(kind, names).await) });
        let found: BTreeMap<_, _> = concurrently(reads.collect()).await.into_iter().collect();

        let observe_one = |location: &Result<Location, BackendError>, viewpoint| {
            let Some((kind, name)) = location.as_ref().map_err(Clone::clone)? else { return Ok(None) };
            let Some(object) = found[kind][name].as_ref().map_err(Clone::clone)? else { return Ok(None) };
            let object = object.parse()?;
            let is_a_namesake = matches!(viewpoint, Viewpoint::Stored(stored)
                if resource_type.uid(&stored.attributes).is_some_and(|uid| object["metadata"]["uid"] != uid));
            (!is_a_namesake).then(|| resource_type.view(kind, object, viewpoint)).transpose()
        };
        locations
            .iter()
            .zip(viewpoints)
            .map(|(location, viewpoint)| observation(observe_one(location, viewpoint)))
            .collect()
    }
}

fn observation(read: Result<Option<Object>, BackendError>) -> Observation {
    read.map_or_else(Observation::Unreadable, |found| found.map_or(Observation::Absent, Observation::Present))
}

#[async_trait]
impl Session for Cluster {
    fn endpoint(&self) -> Str {
        self.client.endpoint()
    }

    fn concurrency(&self) -> usize {
        32
    }

    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        self.observe(schema, objects.iter().copied().map(Viewpoint::Stored).collect()).await
    }

    async fn find(&self, schema: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        self.observe(schema, wanted.iter().copied().map(Viewpoint::Planned).collect()).await
    }

    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation {
        let resource_type = self.resource_type(schema);
        let read = async {
            let Some((kind, name)) = resource_type.locate_id(id).await? else { return Ok(None) };
            let object = self.client.get(&kind, &name).await?;
            object.map(|object| resource_type.view(&kind, object, Viewpoint::Imported)).transpose()
        };
        observation(read.await)
    }

    fn claim(&self, schema: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        self.resource_type(schema).claim(imported, arguments)
    }

    async fn list(&self, schema: &ResourceSchema, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        let Some(definition) = Definition::of(schema) else { return Ok(Vec::new()) };
        super::inventory::of(&self.client, definition.kind, scopes).await
    }

    async fn editors(&self, schema: &ResourceSchema, changes: &[(&Object, &Diff)]) -> Vec<Vec<Edit>> {
        let resource_type = &self.resource_type(schema);
        let mut questions = Vec::new();
        for &(live, diff) in changes {
            questions.push(async move {
                let (kind, name) = resource_type.locate(&live.attributes).await.ok()??;
                Some(super::editors::of(&self.client.get(&kind, &name).await.ok()??, &live.attributes, diff))
            });
        }
        concurrently(questions).await.into_iter().map(Option::unwrap_or_default).collect()
    }

    async fn contents(&self, schema: &ResourceSchema, parent: &Object) -> Result<Vec<UniqueKey>, BackendError> {
        super::contents::of(&self.client, &(schema.keys)(&parent.attributes)).await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        self.resource_type(request.schema).plan(request).await
    }

    async fn create(&self, write: Write<'_>) -> Result<Object, BackendError> {
        self.resource_type(write.schema).create(write.planned).await
    }

    async fn update(&self, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        self.resource_type(write.schema).update(live, write.planned).await
    }

    async fn delete(&self, schema: &ResourceSchema, live: &Object, _: &dyn JobLog) -> Result<(), BackendError> {
        let resource_type = self.resource_type(schema);
        let Some((kind, name)) = resource_type.locate(&live.attributes).await? else { return Ok(()) };
        let uid = match resource_type.uid(&live.attributes) {
            Some(uid) => uid.to_owned(),
            None => match self.client.get(&kind, &name).await? {
                Some(object) => object["metadata"]["uid"].as_str().unwrap_or_default().to_owned(),
                None => return Ok(()),
            },
        };
        self.client.delete(&kind, &name, &uid, resource_type.delete_timeout(&live.attributes)?).await
    }

    async fn await_ready(
        &self,
        operation: Operation,
        written: Object,
        write: Write<'_>,
    ) -> Result<Object, BackendError> {
        self.resource_type(write.schema).await_ready(operation, written, write.planned).await
    }

    async fn guard(
        &self,
        plugin_type: &str,
        before: &Value,
        attributes: &Value,
    ) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        self.turns.take(&self.client, plugin_type, before, attributes).await
    }

    async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        typed::data_source::read(&self.client, schema, arguments).await
    }
}
