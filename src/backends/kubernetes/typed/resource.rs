//! The resource type of any [`Definition`].

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::definition::{Awaited, Definition};
use super::foreign::PrivateData;
use super::{metadata, wire, write_only};
use crate::backends::kubernetes::client::{Client, Readiness, timeout_attribute};
use crate::backends::kubernetes::cluster::Cluster;
use crate::backends::kubernetes::lookup::{self, Prior, Wanted};
use crate::backends::kubernetes::names::Name;
use crate::backends::kubernetes::{contents, inventory};
use crate::backends::toolkit::{Found, ResourceType, half_done};
use crate::engine::{BackendError, JobLog, Listed, Operation, PlanRequest, Proposal, Write};
use crate::model::{Data, Object, ResourceSchema, UniqueKey, Value};

const DELETE_TIMEOUT: Duration = Duration::from_secs(300);

/// Converts between the attributes of one type and the cluster's JSON.
struct Codec<'a> {
    cluster: &'a Cluster,
    definition: &'a Definition,
    schema: &'a ResourceSchema,
}

impl Codec<'_> {
    fn encode(&self, attributes: &Value, private: &PrivateData) -> Json {
        let mut object = wire::encode(&self.schema.block, attributes);
        (self.definition.before_send)(&mut object, private);
        object
    }

    /// Decodes the answer to a write, in which anything beyond `planned` was added by admission.
    fn decode_written(&self, object: Json, planned: &Value) -> Result<Object, BackendError> {
        self.decode(object, Prior::Planned(planned), |_| true)
    }

    /// Decodes an object that was only read. It may be someone else's, so extra data or subjects must show.
    fn decode_read(&self, object: Json, prior: Prior<'_>) -> Result<Object, BackendError> {
        self.decode(object, prior, |attribute| matches!(attribute, "labels" | "annotations"))
    }

    /// `admits` tells the attributes in which anything beyond the planned value counts as added by admission.
    fn decode(&self, mut object: Json, prior: Prior<'_>, admits: fn(&str) -> bool) -> Result<Object, BackendError> {
        let known = prior.attributes();
        let mut private = prior.stored().map(PrivateData::of).unwrap_or_default();
        let Some(name) = object["metadata"]["name"].as_str() else {
            return Err(BackendError::rejected("the cluster answered with an object that has no name"));
        };
        let id = Name::new(object["metadata"]["namespace"].as_str(), name)?.to_string();
        (self.definition.after_read)(&mut object, known, &mut private)?;
        let attributes = wire::decode(&self.schema.block, &object, known).with("id", id.as_str().into());
        let attributes = self.cluster.ignored_keys.hide(attributes, known);
        if let Prior::Planned(planned) = prior {
            private.record_admitted(&attributes, planned, admits);
        }
        Ok(Object {
            id: id.into(),
            attributes: private.hide(attributes, known),
            schema_version: 0,
            identity: None,
            omitted: None,
            private: private.to_bytes(),
        })
    }
}

impl Definition {
    fn codec<'a>(&'a self, cluster: &'a Cluster, schema: &'a ResourceSchema) -> Codec<'a> {
        Codec { cluster, definition: self, schema }
    }

    async fn read_all(&self, cluster: &Cluster, schema: &ResourceSchema, priors: Vec<Prior<'_>>) -> Vec<Found> {
        let wanted = Vec::from_iter(priors.into_iter().map(|prior| Wanted {
            location: name_of(prior.attributes()).map(|name| Some((self.kind.clone(), name))),
            prior,
            uid: prior.stored().and_then(|stored| uid(&stored.attributes)),
        }));
        cluster.read_kinds.add_typed(self.kind);
        let codec = self.codec(cluster, schema);
        lookup::read_all(&cluster.client, &wanted, |_, object, prior| codec.decode_read(object, prior)).await
    }
}

fn name_of(attributes: &Value) -> Result<Name, BackendError> {
    Name::of(metadata::of(attributes))
}

fn uid(attributes: &Value) -> Option<&str> {
    metadata::of(attributes).get("uid").as_str().filter(|uid| !uid.is_empty())
}

async fn wait(client: &Client, awaited: &Awaited, planned: &Value) -> Result<Json, BackendError> {
    let Awaited { kind, name, field, timeout } = awaited;
    let ready = client.poll(timeout_attribute(planned.get("timeouts"), "create", *timeout)?, || async {
        Ok(match client.get(kind, name).await? {
            Some(object) if object.pointer(field).is_some() => Readiness::Ready(object),
            Some(_) => Readiness::Pending(format!("no controller has set {field} of {} \"{name}\"", kind.name)),
            None => Readiness::Pending(format!("there is no {} \"{name}\"", kind.name)),
        })
    });
    ready.await
}

#[async_trait]
impl ResourceType<Cluster> for &'static Definition {
    fn schema(&self) -> ResourceSchema {
        self.resource()
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(self.read_state_file(schema, stored))
    }

    async fn read(&self, cluster: &Cluster, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        self.read_all(cluster, schema, objects.iter().copied().map(Prior::Stored).collect()).await
    }

    async fn find(&self, cluster: &Cluster, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        self.read_all(cluster, schema, planned.iter().copied().map(Prior::Planned).collect()).await
    }

    async fn import(&self, cluster: &Cluster, schema: &ResourceSchema, id: &str) -> Found {
        let object = cluster.client.get(self.kind, &Name::parse(self.kind, id)?).await?;
        object.map(|object| self.codec(cluster, schema).decode_read(object, Prior::Imported)).transpose()
    }

    /// The document says which of the system's labels are ours, and which of a secret's keys are binary.
    fn select_managed(&self, _: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        let narrowed = ["labels", "annotations"].into_iter().fold(imported.clone(), |narrowed, name| {
            metadata::with(&narrowed, name, metadata::of(arguments).get(name).clone())
        });
        let (narrowed, binary) = (write_only::hide_in_import(narrowed, arguments), arguments.get("binary_data"));
        Some(if binary.entries().is_empty() { narrowed } else { narrowed.with("binary_data", binary.clone()) })
    }

    async fn list(
        &self,
        cluster: &Cluster,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        inventory::list(&cluster.client, self.kind, scopes, Name::to_string).await
    }

    async fn contents(
        &self,
        cluster: &Cluster,
        schema: &ResourceSchema,
        parent: &Object,
    ) -> Result<Vec<UniqueKey>, BackendError> {
        contents::of_object(&cluster.client, &(schema.keys)(&parent.attributes)).await
    }

    async fn plan(&self, _: &Cluster, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let mut proposal = request.by_schema();
        for operation in ["create", "delete"] {
            timeout_attribute(request.arguments.get("timeouts"), operation, Duration::ZERO)?;
        }
        proposal.attributes = metadata::plan(self.kind, request, &without_null_entries(&proposal.attributes))?;
        (self.plan)(request, &mut proposal)?;
        Ok(proposal)
    }

    async fn create(&self, cluster: &Cluster, write: Write<'_>) -> Result<Object, BackendError> {
        let (codec, planned) = (self.codec(cluster, write.schema), write.planned);
        let mut body = codec.encode(planned, &PrivateData::default());
        write_only::add_revised(&mut body, &Value::NULL, &Json::Null, planned, write.arguments);
        let created = cluster.client.create(self.kind, &name_of(planned)?, &body).await?;
        self.await_ready(cluster, Operation::Create, codec.decode_written(created, planned)?, write).await
    }

    async fn update(&self, cluster: &Cluster, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let codec = self.codec(cluster, write.schema);
        let planned = &write_only::without_unmanaged_data(write.planned, write.arguments);
        let (private, metadata) = (PrivateData::of(live), metadata::of(&live.attributes).revealed());
        let mut patch = wire::merge_patch(&codec.encode(&live.attributes, &private), &codec.encode(planned, &private));
        patch["metadata"]["resourceVersion"] = metadata.get("resource_version").to_json();
        let name = Name::of(&metadata)?;
        if !write_only::changed_revisions(&live.attributes, planned).is_empty() {
            let current = cluster.client.get(self.kind, &name).await?.unwrap_or_default();
            write_only::add_revised(&mut patch, &live.attributes, &current, planned, write.arguments);
        }
        let updated = cluster.client.merge(self.kind, &name, &patch).await?;
        codec.decode_written(updated, planned)
    }

    async fn delete(
        &self,
        cluster: &Cluster,
        _: &ResourceSchema,
        live: &Object,
        _: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let live = &live.attributes;
        let timeout = timeout_attribute(live.get("timeouts"), "delete", DELETE_TIMEOUT)?;
        lookup::delete(&cluster.client, self.kind, &name_of(live)?, uid(live), timeout).await
    }

    async fn await_ready(
        &self,
        cluster: &Cluster,
        operation: Operation,
        written: Object,
        write: Write<'_>,
    ) -> Result<Object, BackendError> {
        let (Operation::Create, Some(awaited)) = (operation, (self.awaits)(write.planned)) else { return Ok(written) };
        match wait(&cluster.client, &awaited, write.planned).await {
            Ok(completed) if awaited.kind == self.kind => {
                self.codec(cluster, write.schema).decode_written(completed, write.planned)
            }
            Ok(_) => Ok(written),
            Err(error) => Err(half_done(error, Some(written))),
        }
    }
}

/// `labels = { team = null }` sets no label, as with Terraform's provider.
fn without_null_entries(value: &Value) -> Value {
    match value.data() {
        Data::Map(entries) if entries.iter().any(|(_, entry)| entry.is_null()) => {
            value.with_entries(entries.iter().filter(|(_, entry)| !entry.is_null()).cloned())
        }
        Data::Object(_) | Data::List(_) => value.map_parts(without_null_entries),
        _ => value.clone(),
    }
}
