//! What affinity groups and security groups share: a name that is unique in a project, and no update in place.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::change::cannot_update;
use super::client::{Client, Command, Kind, Locator, Record};
use super::draft::Draft;
use super::keys::KeyKind;
use super::lookup::{self, Decode};
use super::object::from_state_file;
use super::writer::{Progress, Writer};
use crate::backends::toolkit::{Found, ResourceType};
use crate::engine::{BackendError, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Object, ResourceSchema, UniqueKey, Value};

type ListContents<K> = fn(&Record<K>) -> Vec<Listed>;

pub struct GroupType<K> {
    pub schema: fn() -> ResourceSchema,
    pub key_kind: KeyKind,
    pub decode: Decode<K>,
    pub is_built_in: fn(&Record<K>) -> bool,
    /// Lists what is deleted with a group, if it can hold anything.
    pub contents: Option<ListContents<K>>,
    /// Builds the command from the planned attributes.
    pub create_command: fn(&Value) -> Result<Command, BackendError>,
    pub delete_command: &'static str,
}

#[async_trait]
impl<K: Kind> ResourceType<Client> for GroupType<K> {
    fn schema(&self) -> ResourceSchema {
        (self.schema)()
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(from_state_file(schema, stored))
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        lookup::read_by_id(client, schema, objects, self.decode).await
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        lookup::find_by_name(client, schema, planned, self.decode).await
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        lookup::read_one(self, client, schema, id.trim(), &Value::NULL).await
    }

    async fn list(
        &self,
        client: &Client,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        self.key_kind.list(client, scopes, self.is_built_in).await
    }

    async fn contents(
        &self,
        client: &Client,
        _: &ResourceSchema,
        parent: &Object,
    ) -> Result<Vec<UniqueKey>, BackendError> {
        let Some(contents) = self.contents else { return Ok(Vec::new()) };
        let group = client.get::<K>(&Locator::parse(&parent.id)).await?;
        Ok(group.iter().flat_map(|group| contents(group)).map(|listed| listed.key).collect())
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        Ok(Draft::new(client, request).await?.into_proposal())
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let command = (self.create_command)(write.planned)?;
        let mut writer = Writer::for_create(client, write);
        let sent = writer.create_object(command, K::ITEM).await;
        writer.finish(self, sent).await
    }

    async fn update(&self, _: &Client, _: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        Err(cannot_update(write.schema))
    }

    async fn delete(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        live: &Object,
        jobs: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let mut writer = Writer::for_delete(client, schema, live, jobs);
        let command =
            writer.in_project(Command::new(self.delete_command).with("id", Locator::parse(&live.id).id)).await?;
        let sent = writer.run(command).await;
        writer.finish_delete(sent)
    }

    async fn await_job(&self, client: &Client, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        Progress::await_jobs(client, job).await?.read_created(self, client, schema, sent).await
    }
}
