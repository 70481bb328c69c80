//! `cloudstack_affinity_group`

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde::Deserialize;

use super::attributes::{self, required, text};
use super::change::cannot_update;
use super::client::{Client, Command, Kind, Locator, Record};
use super::draft::Draft;
use super::keys::AFFINITY_GROUP;
use super::lookup;
use super::object::{ObjectBuilder, from_state_file};
use super::writer::{Progress, Writer};
use crate::backends::toolkit::{Found, ResourceType, id_attribute};
use crate::engine::{BackendError, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, ResourceSchema, Type, UniqueKey, Value};

pub struct AffinityGroups;

#[derive(Deserialize)]
struct AffinityGroup {
    description: Option<String>,
    #[serde(rename = "type")]
    policy: String,
}

impl Kind for AffinityGroup {
    const LIST: &'static str = "listAffinityGroups";
    const ITEM: &'static str = "affinitygroup";
}

fn decode_record(Record { identity, fields }: &Record<AffinityGroup>, known: &Value) -> ObjectBuilder {
    let description = fields.description.as_ref().filter(|text| !text.is_empty());
    ObjectBuilder::of(identity, known)
        .set("type", fields.policy.as_str())
        .text("description", description.or(Some(&identity.name)))
}

#[async_trait]
impl ResourceType<Client> for AffinityGroups {
    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            id_attribute(),
            Attribute::required("name", Type::String).replaces(),
            Attribute::required("type", Type::String).replaces().described("Such as \"host anti-affinity\"."),
            attributes::defaults_to_name("description").replaces(),
            attributes::project(),
        ]);
        let schema = ResourceSchema::new("cloudstack_affinity_group", block)
            .with_keys(|group| AFFINITY_GROUP.keys(group, "name"));
        ResourceSchema { data_loss: Some("the membership of any instances in it"), ..schema }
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
        AFFINITY_GROUP.list::<AffinityGroup>(client, scopes, |group| group.fields.policy == "ExplicitDedication").await
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        Ok(Draft::new(client, request).await?.into_proposal())
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let command = Command::new("createAffinityGroup")
            .with("name", required(write.planned, "name")?)
            .with("type", required(write.planned, "type")?)
            .maybe("description", text(write.planned, "description"));
        let mut writer = Writer::for_create(client, write);
        let sent = writer.create_object(command, AffinityGroup::ITEM).await;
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
            writer.in_project(Command::new("deleteAffinityGroup").with("id", Locator::parse(&live.id).id)).await?;
        let sent = writer.run(command).await;
        writer.finish_delete(sent)
    }

    async fn await_job(&self, client: &Client, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        Progress::await_jobs(client, job).await?.read_created(self, client, schema, sent).await
    }
}
