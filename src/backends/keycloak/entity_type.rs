//! The resource type of an [`Entity`].

use std::collections::BTreeSet;

use async_trait::async_trait;
use futures::future::try_join_all;
use tokio::sync::MutexGuard;

use super::client::{Client, Outcome};
use super::entity::read::{self, By};
use super::entity::{self, Entity, inventory, write};
use super::keys::GROUP_ID;
use super::types::{ENTITIES, authorization};
use super::{field, side_effects, state_file};
use crate::backends::toolkit::{Found, ResourceType};
use crate::engine::{JobLog, Listed, PlanRequest, PlannedUpdates, Proposal, SideEffect, Write};
use crate::model::{Object, ResourceSchema, UniqueKey, Value};

pub struct EntityType(pub &'static dyn Entity);

impl EntityType {
    async fn lock<'a>(&self, client: &'a Client) -> Option<MutexGuard<'a, ()>> {
        if self.0.is_written_alone() { Some(client.write_alone().await) } else { None }
    }
}

#[async_trait]
impl ResourceType<Client> for EntityType {
    fn schema(&self) -> ResourceSchema {
        entity::schema(self.0)
    }

    /// The provider's `id` is only a part of the import id, which is what trueup stores.
    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Outcome<Object>> {
        Some(state_file::decode(schema, stored).and_then(|attributes| entity::object(self.0, attributes)))
    }

    async fn read(&self, client: &Client, _: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        let known: Vec<&Value> = objects.iter().map(|object| &object.attributes).collect();
        read::all(client, self.0, By::Id, &known).await
    }

    async fn find(&self, client: &Client, _: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        let known = Vec::from_iter(planned.iter().map(|&planned| {
            if entity::imports_existing(planned) { self.0.before_adoption(planned, planned) } else { planned.clone() }
        }));
        read::all(client, self.0, By::Name, &Vec::from_iter(&known)).await
    }

    async fn import(&self, client: &Client, _: &ResourceSchema, id: &str) -> Found {
        read::import(client, self.0, id).await
    }

    fn select_managed(&self, _: &ResourceSchema, imported: &Value, arguments: &Value) -> Option<Value> {
        let narrowed = field::narrowed(self.0.fields(), &self.0.before_adoption(imported, arguments), arguments);
        field::select_entries(self.0.fields(), &narrowed, arguments).or((narrowed != *imported).then_some(narrowed))
    }

    async fn list(&self, client: &Client, _: &ResourceSchema, scopes: &BTreeSet<UniqueKey>) -> Outcome<Vec<Listed>> {
        // Each group's realm is among the scopes too, and the walk from there finds its subgroups.
        let parents: Vec<&UniqueKey> = scopes.iter().filter(|scope| scope.kind != GROUP_ID).collect();
        inventory::list(client, self.0, &parents).await
    }

    async fn contents(&self, client: &Client, schema: &ResourceSchema, parent: &Object) -> Outcome<Vec<UniqueKey>> {
        if entity::imports_existing(&parent.attributes) {
            return Ok(Vec::new());
        }
        let keys = (schema.keys)(&parent.attributes);
        let keys: Vec<&UniqueKey> = keys.iter().collect();
        let kinds = ENTITIES.into_iter().chain([&authorization::OtherPolicy as &dyn Entity]);
        let kinds = kinds.filter(|entity| keys.iter().any(|key| entity.location_inside(key).is_some()));
        let lists: Vec<_> = kinds.map(|entity| inventory::list(client, entity, &keys)).collect();
        Ok(try_join_all(lists).await?.into_iter().flatten().map(|listed| listed.key).collect())
    }

    async fn side_effects(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        writes: &[(&Value, Option<&Value>)],
        updates: &PlannedUpdates<'_>,
    ) -> Outcome<Vec<Vec<SideEffect>>> {
        side_effects::predict(client, schema, writes, updates).await
    }

    fn check_arguments(&self, arguments: &Value) -> Outcome<()> {
        field::check(self.0.fields(), arguments)
    }

    async fn plan(&self, _: &Client, request: PlanRequest<'_>) -> Outcome<Proposal> {
        let request =
            PlanRequest { arguments: &field::omit_empty_durations(self.0.fields(), request.arguments), ..request };
        let (mut proposal, live) = (request.by_schema(), request.live.map(|live| &live.attributes));
        field::check(self.0.fields(), request.written)?;
        proposal.diagnostics.extend(field::without_effect(self.0.fields(), request));
        let omit = if entity::imports_existing(request.arguments) { field::keep_omitted } else { field::leave_unused };
        proposal.attributes = omit(self.0.fields(), &proposal.attributes, request.arguments, live);
        proposal.attributes = self.0.plan(proposal.attributes, request.arguments, live)?;
        Ok(proposal)
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Outcome<Object> {
        let _guard = self.lock(client).await;
        write::create(client, self.0, &write.planned.revealed(), &write.arguments.revealed()).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Outcome<Object> {
        let _guard = self.lock(client).await;
        write::update(client, self.0, &live.attributes, &write.planned.revealed(), &write.arguments.revealed()).await
    }

    async fn delete(&self, client: &Client, _: &ResourceSchema, live: &Object, _: &dyn JobLog) -> Outcome<()> {
        let _guard = self.lock(client).await;
        write::delete(client, self.0, &live.attributes).await
    }
}
