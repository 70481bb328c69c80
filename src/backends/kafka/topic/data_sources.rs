//! `data "kafka_topic"` and `data "kafka_topics"`.

use async_trait::async_trait;

use super::config;
use super::describe::{describe, visible};
use super::shape::Topic;
use crate::backends::kafka::client::Client;
use crate::backends::kafka::object::{KafkaObject, describe_one, object};
use crate::backends::toolkit::{DataSource, id_attribute};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Attribute, BlockSchema, Path, Quoted, ResourceSchema, Type, Value};

fn facts() -> [(&'static str, Type); 3] {
    [("partitions", Type::Number), ("replication_factor", Type::Number), ("config", Type::map(Type::String))]
}

fn item_type() -> Type {
    Type::object(facts().into_iter().chain([("topic_name", Type::String)]))
}

pub struct OneTopic;

#[async_trait]
impl DataSource<Client> for OneTopic {
    fn schema(&self) -> ResourceSchema {
        let facts = facts().map(|(name, ty)| Attribute::server_owned(name, ty));
        let attributes = [Attribute::required("name", Type::String), id_attribute()].into_iter().chain(facts);
        ResourceSchema::new("kafka_topic", BlockSchema::new(attributes))
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        let topic = Topic::of(arguments)?;
        let live = describe_one(client, &topic).await?.ok_or_else(|| {
            let message = format!("there is no topic {}", Quoted(&topic.0));
            BackendError::new(ErrorClass::Absent, message).at(Path::ROOT.attribute("name"))
        })?;
        Ok(object(schema, &topic, &live, arguments).attributes.with("config", config::all_entries(&live.config)))
    }
}

pub struct AllTopics;

#[async_trait]
impl DataSource<Client> for AllTopics {
    fn schema(&self) -> ResourceSchema {
        let attributes = [Attribute::server_owned("list", Type::list(item_type())), id_attribute()];
        ResourceSchema::new("kafka_topics", BlockSchema::new(attributes))
    }

    async fn read(&self, client: &Client, _: &ResourceSchema, _: &Value) -> Result<Value, BackendError> {
        let topics = visible(client).await?;
        let mut items = Vec::new();
        for (topic, live) in topics.iter().zip(describe(client, &topics).await?) {
            let live =
                live.map_err(|error| BackendError { message: format!("topic {}: {error}", topic.0), ..error })?;
            let name = ("topic_name", topic.0.as_str().into());
            items.extend(live.map(|live| {
                let facts = Value::object(Topic::observed(&live, &Value::NULL).into_iter().chain([name]));
                facts.with("config", config::all_entries(&live.config))
            }));
        }
        Ok(Value::object([("id", items.len().to_string().into()), ("list", Value::list(item_type(), items))]))
    }
}
