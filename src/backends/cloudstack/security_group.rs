//! `cloudstack_security_group`

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::attributes::{self, required, text};
use super::change::cannot_update;
use super::client::{Client, Command, Kind, Locator, Record};
use super::draft::Draft;
use super::keys::SECURITY_GROUP;
use super::lookup;
use super::object::{ObjectBuilder, from_state_file};
use super::rules::{self, SecurityGroup};
use super::writer::{Progress, Writer};
use crate::backends::toolkit::{Found, ResourceType, id_attribute};
use crate::engine::{BackendError, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, ResourceSchema, Type, UniqueKey, Value};

pub struct SecurityGroups;

/// A group without a description reads as having the default one, so that it is not replaced.
fn decode_record(Record { identity, fields }: &Record<SecurityGroup>, known: &Value) -> ObjectBuilder {
    let description = fields.description.as_ref().filter(|text| !text.is_empty());
    ObjectBuilder::of(identity, known).text("description", description.or(Some(&identity.name)))
}

#[async_trait]
impl ResourceType<Client> for SecurityGroups {
    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            id_attribute(),
            Attribute::required("name", Type::String).replaces(),
            attributes::defaults_to_name("description").replaces(),
            attributes::project(),
        ]);
        let schema = ResourceSchema::new("cloudstack_security_group", block)
            .with_keys(|group| SECURITY_GROUP.keys(group, "name"));
        ResourceSchema { contains: &[rules::TYPE], ..schema }
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(from_state_file(schema, stored))
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        lookup::read_by_id(client, schema, objects, decode_record).await
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        lookup::find_by_name(client, schema, planned, decode_record).await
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
        SECURITY_GROUP.list::<SecurityGroup>(client, scopes, |group| group.identity.name == "default").await
    }

    async fn contents(
        &self,
        client: &Client,
        _: &ResourceSchema,
        parent: &Object,
    ) -> Result<Vec<UniqueKey>, BackendError> {
        let group = client.get::<SecurityGroup>(&Locator::parse(&parent.id)).await?;
        Ok(group.iter().flat_map(|group| rules::listed(group)).map(|rule| rule.key).collect())
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        Ok(Draft::new(client, request).await?.into_proposal())
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let command = Command::new("createSecurityGroup")
            .with("name", required(write.planned, "name")?)
            .maybe("description", text(write.planned, "description"));
        let mut writer = Writer::for_create(client, write);
        let sent = writer.create_object(command, SecurityGroup::ITEM).await;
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
            writer.in_project(Command::new("deleteSecurityGroup").with("id", Locator::parse(&live.id).id)).await?;
        let sent = writer.run(command).await;
        writer.finish_delete(sent)
    }

    async fn await_job(&self, client: &Client, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        Progress::await_jobs(client, job).await?.read_created(self, client, schema, sent).await
    }
}
