//! `data "kafka_topic"` and `data "kafka_topics"`.

use super::describe::{describe, visible};
use super::{TYPE, Topic, config};
use crate::backends::kafka::client::Client;
use crate::backends::kafka::kind::{Kind, describe_one, id_attribute, object};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Attribute, BlockSchema, Path, Quoted, ResourceSchema, Type, Value};

fn facts() -> [(&'static str, Type); 3] {
    [("partitions", Type::Number), ("replication_factor", Type::Number), ("config", Type::map(Type::String))]
}

fn item_type() -> Type {
    Type::object(facts().into_iter().chain([("topic_name", Type::String)]))
}

pub fn schemas() -> [ResourceSchema; 2] {
    let facts = facts().map(|(name, ty)| Attribute::server_owned(name, ty));
    let one = [Attribute::required("name", Type::String), id_attribute()].into_iter().chain(facts);
    let all = [Attribute::server_owned("list", Type::list(item_type())), id_attribute()];
    [ResourceSchema::new(TYPE, BlockSchema::new(one)), ResourceSchema::new("kafka_topics", BlockSchema::new(all))]
}

pub async fn read(client: &Client, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
    if schema.name != TYPE {
        return read_all(client).await;
    }
    let topic = Topic::of(arguments)?;
    let live = describe_one(client, &topic).await?.ok_or_else(|| {
        let message = format!("there is no topic {}", Quoted(&topic.0));
        BackendError::new(ErrorClass::Absent, message).at(Path::ROOT.attribute("name"))
    })?;
    Ok(object(schema, &topic, &live, arguments).attributes.with("config", config::whole(&live.config)))
}

async fn read_all(client: &Client) -> Result<Value, BackendError> {
    let topics = visible(client).await?;
    let mut items = Vec::new();
    for (topic, live) in topics.iter().zip(describe(client, &topics).await?) {
        let live = live.map_err(|error| BackendError { message: format!("topic {}: {error}", topic.0), ..error })?;
        let name = ("topic_name", topic.0.as_str().into());
        items.extend(live.map(|live| {
            let facts = Value::object(Topic::observed(&live, &Value::NULL).into_iter().chain([name]));
            facts.with("config", config::whole(&live.config))
        }));
    }
    Ok(Value::object([("id", items.len().to_string().into()), ("list", Value::list(item_type(), items))]))
}
