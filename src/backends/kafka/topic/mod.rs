//! `kafka_topic`.

mod config;
mod data_sources;
mod describe;
mod placement;
mod shape;
mod update;
mod writes;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::attributes::{integer, require, text};
use super::client::{Client, Outcomes, str_bytes};
use super::object::KafkaObject;
use super::scope::{Scope, TOPIC_KEY};
use crate::backends::toolkit::id_attribute;
use crate::engine::{BackendError, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, Path, ResourceSchema, Str, Type, UniqueKey, Value};
use describe::Description;
use shape::{ANY_FACTOR, FACTOR_RULE, PARTITIONS_RULE, Shape, factor, partitions};

pub use data_sources::{AllTopics, OneTopic};
pub use shape::Topic;

const LONGEST_NAME: usize = 249;
const NAME_RULE: &str = "must be 1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-', and neither . nor ..";

/// An object's private bytes. They are JSON because Terraform's provider reads them after an export.
#[derive(Serialize, Deserialize)]
struct PrivateData {
    topic_id: Uuid,
}

fn check_name(attributes: &Value) -> Result<(), BackendError> {
    let is_legal = |name: &str| {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        is_plain && (1..=LONGEST_NAME).contains(&name.len()) && !matches!(name, "." | "..")
    };
    require(attributes, "name", |name| name.as_str().is_some_and(is_legal), NAME_RULE)
}

/// Kafka refuses two topics whose names differ only in `.` and `_`, because their metrics would be one.
fn keys(attributes: &Value) -> Vec<UniqueKey> {
    let Some(name) = attributes.get("name").as_str() else { return Vec::new() };
    let key = |kind: &str, name: &str| UniqueKey { kind: kind.into(), parts: vec![name.into()] };
    let metrics = name.contains(['.', '_']).then(|| key("Topic metric name", &name.replace('.', "_")));
    [key(TOPIC_KEY, name)].into_iter().chain(metrics).collect()
}

/// An object from Terraform's state has no topic id.
fn stored_id(object: &Object) -> Option<Uuid> {
    serde_json::from_slice(&object.private).ok().map(|private: PrivateData| private.topic_id).filter(|id| !id.is_nil())
}

fn count(number: usize) -> Value {
    i64::try_from(number).unwrap_or(i64::MAX).into()
}

#[async_trait]
impl KafkaObject for Topic {
    type Live = Description;

    fn schema() -> ResourceSchema {
        let block = BlockSchema::new([
            Attribute::required("name", Type::String).replaces(),
            Attribute::required("partitions", Type::Number).described("Fewer than there are replace the topic."),
            Attribute::required("replication_factor", Type::Number).described("-1 accepts whatever the topic has."),
            Attribute::optional("config", Type::map(Type::String)).normalised(config::normalise),
            id_attribute(),
        ]);
        ResourceSchema { data_loss: Some("all records in the topic"), ..ResourceSchema::new("kafka_topic", block) }
            .with_keys(keys)
    }

    fn of(attributes: &Value) -> Result<Self, BackendError> {
        check_name(attributes)?;
        Ok(Self(str_bytes(text(attributes, "name")?)))
    }

    fn id(&self) -> Str {
        self.0.as_str().into()
    }

    fn parse_id(id: &str) -> Result<Vec<Value>, BackendError> {
        Ok(vec![Value::object([("name", id.into())])])
    }

    fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
        let planned = &proposal.attributes;
        check_name(planned)?;
        require(planned, "partitions", |it| partitions(it).is_some(), PARTITIONS_RULE)?;
        require(planned, "replication_factor", |it| factor(it).is_some(), FACTOR_RULE)?;
        let Some(Object { attributes: live, .. }) = request.live else { return Ok(()) };
        if integer(planned.get("partitions")).is_some_and(|wanted| Some(wanted) < integer(live.get("partitions"))) {
            proposal.replaces.push(Path::ROOT.attribute("partitions"));
        }
        if factor(planned.get("replication_factor")) == Some(ANY_FACTOR) {
            proposal.attributes = planned.with("replication_factor", live.get("replication_factor").clone());
        }
        Ok(())
    }

    async fn describe(client: &Client, wanted: &[Self]) -> Outcomes<Option<Description>> {
        describe::describe(client, wanted).await
    }

    async fn list(client: &Client, scope: &Scope) -> Result<Vec<Value>, BackendError> {
        if !scope.has_resources() {
            return Ok(Vec::new());
        }
        let inside = describe::visible(client).await?.into_iter().filter(|topic| scope.covers(TOPIC_KEY, &topic.0));
        Ok(inside.map(|topic| Value::object([("name", topic.0.as_str().into())])).collect())
    }

    /// Partitions can differ in their number of replicas. The first number that is not the expected one is shown.
    fn observed(live: &Description, known: &Value) -> Vec<(&'static str, Value)> {
        let expected = known.get("replication_factor");
        let mut factors = live.partitions.iter().map(|partition| count(partition.replicas.len()));
        let departing =
            if factor(expected) == Some(ANY_FACTOR) { None } else { factors.find(|found| found != expected) };
        vec![
            ("partitions", count(live.partitions.len())),
            ("replication_factor", departing.unwrap_or_else(|| expected.clone())),
            ("config", config::as_written(&live.config, known.get("config"))),
        ]
    }

    fn private(live: &Description) -> Vec<u8> {
        serde_json::to_vec(&PrivateData { topic_id: live.id }).expect("a UUID is always valid JSON")
    }

    fn is_recreated(live: &Description, stored: &Object) -> bool {
        !live.id.is_nil() && stored_id(stored).is_some_and(|id| id != live.id)
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<(), BackendError> {
        client.submit(writes::Create::new(self, Shape::of(write.planned)?, write.planned.get("config"))).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<(), BackendError> {
        update::update(client, self, &live.attributes, write.planned).await
    }

    async fn delete(&self, client: &Client, live: &Object) -> Result<(), BackendError> {
        client.submit(writes::Delete { topic: self.clone(), id: stored_id(live) }).await
    }
}
