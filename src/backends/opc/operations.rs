//! Reads, plans and writes any type from its [`Definition`].

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;

use super::client::{Body, Client};
use super::definition::{Creation, Definition};
use super::names::{FullName, Owner};
use crate::backends::toolkit::{
    Found, ResourceType, concurrently, decode_provider_state, half_done, in_doubt, invalid,
};
use crate::engine::{BackendError, ErrorClass, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Object, ResourceSchema, UniqueKey, Value};

/// Up to this many of an owner's objects are asked for one by one, rather than picked from a list of all.
const FEW: usize = 3;
const READS_IN_FLIGHT: usize = 8;

/// How the objects of one owner are read.
enum Source {
    /// All of them, by their full names.
    Listed(HashMap<String, Body>),
    OneByOne,
}

/// Only an import id, or an id from Terraform's state, is still short.
fn full_name(client: &Client, name: &str) -> Result<FullName, BackendError> {
    client.user().resolve(name).map_err(|error| invalid("name", error))
}

/// A missing name is refused like an empty one.
fn planned_name(client: &Client, planned: &Value) -> Result<FullName, BackendError> {
    full_name(client, planned.get("name").as_str().unwrap_or_default())
}

impl Definition {
    async fn read_all(&self, client: &Client, names: Vec<Result<FullName, BackendError>>) -> Vec<Found> {
        let mut counts: BTreeMap<&Owner, usize> = BTreeMap::new();
        names.iter().flatten().for_each(|name| *counts.entry(&name.owner).or_default() += 1);
        let mut sources = BTreeMap::new();
        for (owner, count) in counts {
            sources
                .insert(owner, if count > FEW { self.try_listing(client, owner).await } else { Ok(Source::OneByOne) });
        }
        let sources = &sources;
        let reads = names.iter().map(|name| async move {
            let name = name.as_ref().map_err(Clone::clone)?;
            let body = match sources[&name.owner].as_ref().map_err(Clone::clone)? {
                // Nothing says that a container's list goes into the containers inside it.
                Source::Listed(listed) if !name.short.contains('/') => listed.get(&name.to_string()).cloned(),
                _ => client.get(self.root, name).await?,
            };
            body.map(|body| self.object(name, &body)).transpose()
        });
        concurrently(READS_IN_FLIGHT, reads.collect()).await
    }

    /// A list is of no use where it is refused, or where one of its objects has no name.
    async fn try_listing(&self, client: &Client, owner: &Owner) -> Result<Source, BackendError> {
        match client.list(self.root, owner).await {
            Ok(bodies) => {
                let by_name: Option<_> = bodies.into_iter().map(|body| Some((body.name()?.to_owned(), body))).collect();
                Ok(by_name.map_or(Source::OneByOne, Source::Listed))
            }
            Err(error) if matches!(error.class, ErrorClass::Absent | ErrorClass::Denied) => Ok(Source::OneByOne),
            Err(error) => Err(error),
        }
    }
}

#[async_trait]
impl ResourceType<Client> for &Definition {
    fn schema(&self) -> ResourceSchema {
        Definition::schema(self)
    }

    /// The provider's `name` may have lost its owner, but its id is the name as it was imported. A short
    /// id is the logged-in user's, and the first apply stores it in full.
    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(decode_provider_state(schema, stored).and_then(|attributes| {
            let id = attributes.get("id").as_str().ok_or_else(|| BackendError::rejected("The object has no id."))?;
            let attributes = attributes.with("name", id.into());
            Ok(Object::new(id.into(), attributes, schema.version))
        }))
    }

    async fn read(&self, client: &Client, _: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        self.read_all(client, objects.iter().map(|object| full_name(client, &object.id)).collect()).await
    }

    async fn find(&self, client: &Client, _: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        self.read_all(client, planned.iter().map(|planned| planned_name(client, planned)).collect()).await
    }

    async fn import(&self, client: &Client, _: &ResourceSchema, id: &str) -> Found {
        let name = full_name(client, id.trim())?;
        client.get(self.root, &name).await?.map(|body| self.object(&name, &body)).transpose()
    }

    /// Looks at the owners of the workspace's objects of this type.
    async fn list(
        &self,
        client: &Client,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        let held = scopes.iter().filter(|key| key.kind == self.kind).flat_map(|key| &key.parts);
        let owners: BTreeSet<Owner> = held.filter_map(|name| FullName::parse(name).ok()).map(|it| it.owner).collect();
        let mut listed = Vec::new();
        for owner in owners.iter().filter(|owner| !owner.is_the_system()) {
            let bodies = client.list(self.root, owner).await?;
            let names = bodies.iter().filter_map(|body| FullName::parse(body.name()?).ok());
            listed.extend(names.map(|name| Listed { key: name.key(self.kind), id: name.to_string().into() }));
        }
        Ok(listed)
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let arguments = request.schema.block.without_blanks(request.arguments);
        let proposal = PlanRequest { arguments: &arguments, ..request }.by_schema();
        let tracked = request.tracked.and_then(|tracked| full_name(client, &tracked.id).ok());
        Ok(Proposal { attributes: self.resolve(&proposal.attributes, tracked, client.user())?, ..proposal })
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let name = planned_name(client, write.planned)?;
        if self.creation == Creation::Appends && client.get(self.root, &name).await?.is_some() {
            return Err(BackendError::new(ErrorClass::Conflict, format!("{name} already exists")));
        }
        let body = self.body(&name, write.planned);
        let made = self.object(&name, &client.post(self.root, &body).await?)?;
        if !matches!(self.creation, Creation::NeedsUpdate(_)) {
            return Ok(made);
        }
        match client.put(self.root, &name, &body).await {
            Ok(whole) => self.object(&name, &whole),
            // The object that was made may have gone again, so it must not be recorded.
            Err(error) if error.class == ErrorClass::Absent => Err(in_doubt(error)),
            Err(error) => Err(half_done(error, Some(made))),
        }
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let name = full_name(client, &live.id)?;
        self.object(&name, &client.put(self.root, &name, &self.body(&name, write.planned)).await?)
    }

    async fn delete(
        &self,
        client: &Client,
        _: &ResourceSchema,
        live: &Object,
        _: &dyn JobLog,
    ) -> Result<(), BackendError> {
        client.delete(self.root, &full_name(client, &live.id)?).await
    }
}
