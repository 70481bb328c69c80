//! Hands each of the engine's calls to the code for its type.

use std::collections::BTreeSet;

use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use tokio::sync::Mutex;

use super::client::{Client, Outcome};
use super::entity::read::{self, By, Found};
use super::entity::{self, Entity, inventory, write};
use super::keys::{GROUP_ID, text};
use super::membership::{MEMBERSHIPS, Membership};
use super::types::{ENTITIES, authorization, realm};
use super::{data_source, field, side_effects};
use crate::engine::{
    BackendError, JobLog, Listed, Observation, Outlook, PlanRequest, Proposal, Session, SideEffect, Write,
};
use crate::model::{Object, ResourceSchema, Str, UniqueKey, Value};

#[derive(Clone, Copy)]
pub enum Kind {
    Entity(&'static dyn Entity),
    Membership(&'static Membership),
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        ENTITIES.into_iter().map(Self::Entity).chain(MEMBERSHIPS.into_iter().map(Self::Membership))
    }

    pub fn of(schema: &ResourceSchema) -> Outcome<Self> {
        let is_it = |kind: &Self| match kind {
            Self::Entity(entity) => entity.name() == schema.name,
            Self::Membership(membership) => membership.name == schema.name,
        };
        Self::all().find(is_it).ok_or_else(|| BackendError::rejected(format!("Keycloak has no {}.", schema.name)))
    }

    pub fn schema(self) -> ResourceSchema {
        match self {
            Self::Entity(entity) => entity::schema(entity),
            Self::Membership(membership) => membership.schema(),
        }
    }

    pub fn object(self, attributes: Value) -> Object {
        match self {
            Self::Entity(entity) => entity::object(entity, attributes),
            Self::Membership(membership) => membership.object(attributes),
        }
    }
}

pub struct Server {
    client: Client,
    /// Held by the writes that Keycloak gets wrong when they overlap: those of a client's two lists of
    /// scopes, which are one list to it, and those that add a realm to the master realm or take one out.
    alone: Mutex<()>,
}

impl Server {
    pub fn new(client: Client) -> Self {
        Self { client, alone: Mutex::default() }
    }

    async fn write(&self, live: Option<&Value>, write: Write<'_>) -> Outcome<Object> {
        let (kind, planned) = (Kind::of(write.schema)?, write.planned.revealed());
        let _turn = if must_be_alone(kind) { Some(self.alone.lock().await) } else { None };
        match (kind, live) {
            (Kind::Entity(entity), None) => write::create(&self.client, entity, &planned).await,
            (Kind::Entity(entity), Some(live)) => {
                write::update(&self.client, entity, text(live, "id"), live, &planned).await
            }
            (Kind::Membership(membership), live) => membership.write(&self.client, live, &planned).await,
        }
    }
}

fn must_be_alone(kind: Kind) -> bool {
    match kind {
        Kind::Entity(entity) => entity.name() == realm::Realm.name(),
        Kind::Membership(membership) => membership.shares_its_list(),
    }
}

#[async_trait]
impl Session for Server {
    fn endpoint(&self) -> Str {
        self.client.endpoint()
    }

    fn concurrency(&self) -> usize {
        8
    }

    async fn read(&self, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Observation> {
        let known: Vec<&Value> = objects.iter().map(|object| &object.attributes).collect();
        let found = match Kind::of(schema) {
            Ok(Kind::Entity(entity)) => read::all(&self.client, entity, By::Id, &known).await,
            Ok(Kind::Membership(kind)) => join_all(known.iter().map(|known| kind.read(&self.client, known))).await,
            Err(error) => vec![Err(error); known.len()],
        };
        found.into_iter().map(observation).collect()
    }

    /// A membership takes no name, and writing one twice does no harm, so nothing is ever in its way.
    async fn find(&self, schema: &ResourceSchema, wanted: &[&Value]) -> Vec<Observation> {
        let found = match Kind::of(schema) {
            Ok(Kind::Entity(entity)) => read::all(&self.client, entity, By::Label, wanted).await,
            other => vec![other.map(|_| None); wanted.len()],
        };
        found.into_iter().map(observation).collect()
    }

    async fn import(&self, schema: &ResourceSchema, id: &str) -> Observation {
        observation(match Kind::of(schema) {
            Ok(Kind::Entity(entity)) => read::import(&self.client, entity, id).await,
            Ok(Kind::Membership(membership)) => membership.import(&self.client, id).await,
            Err(error) => Err(error),
        })
    }

    fn claim(&self, schema: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        match Kind::of(schema).ok()? {
            Kind::Entity(entity) => field::claim(entity.fields(), imported, arguments),
            Kind::Membership(membership) => membership.claim(imported, arguments),
        }
    }

    async fn list(&self, schema: &ResourceSchema, scopes: &BTreeSet<UniqueKey>) -> Outcome<Vec<Listed>> {
        let Kind::Entity(entity) = Kind::of(schema)? else { return Ok(Vec::new()) };
        // Each group's realm is among the scopes too, and the walk from there finds its subgroups.
        let parents: Vec<&UniqueKey> = scopes.iter().filter(|scope| scope.kind != GROUP_ID).collect();
        inventory::list(&self.client, entity, &parents).await
    }

    async fn contents(&self, schema: &ResourceSchema, parent: &Object) -> Outcome<Vec<UniqueKey>> {
        let keys = (schema.keys)(&parent.attributes);
        let keys: Vec<&UniqueKey> = keys.iter().filter(|_| !entity::is_borrowed(&parent.attributes)).collect();
        let kinds = ENTITIES.into_iter().chain([&authorization::OtherPolicy as &dyn Entity]);
        let kinds = kinds.filter(|entity| keys.iter().any(|key| entity.inside(key).is_some()));
        let lists: Vec<_> = kinds.map(|entity| inventory::list(&self.client, entity, &keys)).collect();
        Ok(try_join_all(lists).await?.into_iter().flatten().map(|listed| listed.key).collect())
    }

    async fn side_effects(
        &self,
        schema: &ResourceSchema,
        writes: &[(&Value, Option<&Value>)],
        outlook: &Outlook<'_>,
    ) -> Outcome<Vec<Vec<SideEffect>>> {
        side_effects::foresee(&self.client, schema, writes, outlook).await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Outcome<Proposal> {
        let (mut proposal, live) = (request.by_schema(), request.live.map(|live| &live.attributes));
        match Kind::of(request.schema)? {
            Kind::Entity(entity) => {
                field::check(entity.fields(), request.arguments)?;
                if entity::is_borrowed(request.arguments) {
                    proposal.attributes =
                        field::keep_omitted(entity.fields(), &proposal.attributes, request.arguments, live);
                }
                proposal.attributes = entity.plan(proposal.attributes, request.arguments, live)?;
            }
            Kind::Membership(membership) => {
                proposal.diagnostics.extend(membership.check(&self.client, live, &proposal.attributes).await?);
            }
        }
        Ok(proposal)
    }

    async fn create(&self, write: Write<'_>) -> Outcome<Object> {
        self.write(None, write).await
    }

    async fn update(&self, live: &Object, write: Write<'_>) -> Outcome<Object> {
        self.write(Some(&live.attributes), write).await
    }

    async fn delete(&self, schema: &ResourceSchema, live: &Object, _: &dyn JobLog) -> Outcome<()> {
        let kind = Kind::of(schema)?;
        let _turn = if must_be_alone(kind) { Some(self.alone.lock().await) } else { None };
        match kind {
            Kind::Entity(entity) => write::delete(&self.client, entity, &live.attributes).await,
            Kind::Membership(membership) => membership.delete(&self.client, &live.attributes).await,
        }
    }

    async fn read_data(&self, schema: &ResourceSchema, arguments: &Value) -> Outcome<Value> {
        data_source::read(&self.client, schema, arguments).await
    }
}

fn observation(found: Found) -> Observation {
    found.map_or_else(Observation::Unreadable, |found| found.map_or(Observation::Absent, Observation::Present))
}
