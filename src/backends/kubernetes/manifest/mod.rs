//! `kubernetes_manifest`: an object of any kind, written by server-side apply.
//!
//! A read gives `manifest` the live values of just the fields that it had, so the engine's diff
//! sees neither defaults nor other writers. `object` has the rest.

mod added;
mod body;
mod coerce;
mod decode;
mod dry_run;
mod locate;
mod object;
mod plan;
mod project;
mod quantity;
mod schema;
mod wait;
mod write;

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::client::concurrently;
use super::cluster::Cluster;
use super::lookup::{self, Prior, Wanted};
use super::names::Name;
use super::{contents, inventory};
use crate::backends::toolkit::{Found, ResourceType};
use crate::engine::{BackendError, JobLog, Listed, Operation, PlanRequest, Proposal, Write};
use crate::model::{Object, ResourceSchema, UniqueKey, Value};
use locate::Manifests;
use schema::{keys, timeout, uid};

pub struct Manifest;

fn manifests<'a>(cluster: &'a Cluster, schema: &'a ResourceSchema) -> Manifests<'a> {
    Manifests { client: &cluster.client, schema }
}

async fn read_all(cluster: &Cluster, schema: &ResourceSchema, priors: Vec<Prior<'_>>) -> Vec<Found> {
    let manifests = &manifests(cluster, schema);
    let mut wanted = Vec::new();
    for prior in priors {
        wanted.push(async move {
            Wanted {
                location: manifests.locate(prior.attributes()).await,
                prior,
                uid: prior.stored().and_then(|it| uid(&it.attributes)),
            }
        });
    }
    let wanted = concurrently(wanted).await;
    cluster.read_kinds.add_manifests(wanted.iter().filter_map(|it| Some(&it.location.as_ref().ok()?.as_ref()?.0)));
    lookup::read_all(&cluster.client, &wanted, |kind, object, prior| decode::to_object(schema, kind, object, prior))
        .await
}

#[async_trait]
impl ResourceType<Cluster> for Manifest {
    fn schema(&self) -> ResourceSchema {
        schema::schema()
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(decode::from_state_file(schema, stored))
    }

    async fn read(&self, cluster: &Cluster, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        read_all(cluster, schema, objects.iter().copied().map(Prior::Stored).collect()).await
    }

    async fn find(&self, cluster: &Cluster, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        read_all(cluster, schema, planned.iter().copied().map(Prior::Planned).collect()).await
    }

    async fn import(&self, cluster: &Cluster, schema: &ResourceSchema, id: &str) -> Found {
        let Some((kind, name)) = manifests(cluster, schema).locate_id(id).await? else { return Ok(None) };
        let object = cluster.client.get(&kind, &name).await?;
        object.map(|object| decode::to_object(schema, &kind, object, Prior::Imported)).transpose()
    }

    /// Limits an import to the fields that the document sets. Otherwise the first plan would remove every default,
    /// and every field that others have set.
    fn select_managed(&self, _: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        // Only the uid of the object is kept, so that none of its values is mistaken for a change made by admission.
        let identity = Value::object([("metadata", Value::object([("uid", uid(imported)?.into())]))]);
        (keys(imported).first() == keys(arguments).first())
            .then(|| imported.with("manifest", arguments.get("manifest").clone()).with("object", identity))
    }

    async fn list(
        &self,
        cluster: &Cluster,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        let (kinds, mut lists) = (cluster.read_kinds.only_of_manifests(), Vec::new());
        for kind in &kinds {
            let id = move |name: &Name| schema::id_of(&kind.api_version(), &kind.name, name);
            lists.push(inventory::list(&cluster.client, kind, scopes, id));
        }
        Ok(concurrently(lists).await.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
    }

    async fn contents(
        &self,
        cluster: &Cluster,
        schema: &ResourceSchema,
        parent: &Object,
    ) -> Result<Vec<UniqueKey>, BackendError> {
        contents::of_object(&cluster.client, &(schema.keys)(&parent.attributes)).await
    }

    async fn plan(&self, cluster: &Cluster, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        manifests(cluster, request.schema).propose(request).await
    }

    async fn create(&self, cluster: &Cluster, write: Write<'_>) -> Result<Object, BackendError> {
        manifests(cluster, write.schema).write(None, write.planned).await
    }

    async fn update(&self, cluster: &Cluster, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        manifests(cluster, write.schema).write(Some(&live.attributes), write.planned).await
    }

    async fn delete(
        &self,
        cluster: &Cluster,
        schema: &ResourceSchema,
        live: &Object,
        _: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let live = &live.attributes;
        let Some((kind, name)) = manifests(cluster, schema).locate(live).await? else { return Ok(()) };
        lookup::delete(&cluster.client, &kind, &name, uid(live), timeout(live, "delete")?).await
    }

    async fn await_ready(
        &self,
        cluster: &Cluster,
        operation: Operation,
        written: Object,
        write: Write<'_>,
    ) -> Result<Object, BackendError> {
        let manifests = manifests(cluster, write.schema);
        manifests.wait(&manifests.target(write.planned).await?, operation, written, write.planned).await
    }
}
