//! The requests that change topics.

use std::collections::HashMap;

use async_trait::async_trait;
use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, CreatePartitionsRequest, CreateTopicsRequest, DeleteTopicsRequest,
    IncrementalAlterConfigsRequest,
};
use uuid::Uuid;

use super::config::{self, CONFIG_RESOURCE};
use super::shape::{Shape, Topic};
use crate::backends::kafka::client::{Batched, Client, Outcomes, check, in_order, missing_answer, str_bytes};
use crate::model::Value;

const SET: i8 = 0;
const DELETE: i8 = 1;
/// The first version of DeleteTopics that takes ids.
const DELETES_BY_ID: i16 = 6;

pub struct Create(CreatableTopic);

impl Create {
    pub fn new(topic: &Topic, shape: Shape, config: &Value) -> Self {
        let configs = config::entries(config).map(|(key, value)| {
            CreatableTopicConfig::default().with_name(str_bytes(key)).with_value(Some(str_bytes(value)))
        });
        let topic = CreatableTopic::default()
            .with_name(topic.name())
            .with_num_partitions(shape.partitions)
            .with_replication_factor(shape.factor);
        Self(topic.with_configs(configs.collect()))
    }
}

#[async_trait]
impl Batched for Create {
    type Answer = ();

    fn weight(&self) -> usize {
        1 + self.0.num_partitions.unsigned_abs() as usize + self.0.configs.len()
    }

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let topics = items.iter().map(|item| item.0.clone()).collect();
        let request = CreateTopicsRequest::default().with_topics(topics).with_timeout_ms(client.timeout_ms());
        let results = client.to_controller(|_| request).await?.topics.into_iter();
        let results = results.map(|result| (result.name, check(result.error_code, result.error_message.as_ref())));
        Ok(in_order(items.iter().map(|item| &item.0.name), results))
    }
}

pub struct Configure(AlterConfigsResource);

impl Configure {
    pub fn new(topic: &Topic, changes: &[(&str, Option<&str>)]) -> Self {
        let configs = changes.iter().map(|&(key, value)| {
            let operation = if value.is_some() { SET } else { DELETE };
            AlterableConfig::default()
                .with_name(str_bytes(key))
                .with_config_operation(operation)
                .with_value(value.map(str_bytes))
        });
        let resource = AlterConfigsResource::default().with_resource_type(CONFIG_RESOURCE);
        Self(resource.with_resource_name(topic.0.clone()).with_configs(configs.collect()))
    }
}

#[async_trait]
impl Batched for Configure {
    type Answer = ();

    fn weight(&self) -> usize {
        self.0.configs.len()
    }

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let resources = items.iter().map(|item| item.0.clone()).collect();
        let request = IncrementalAlterConfigsRequest::default().with_resources(resources);
        let results = client.to_controller(|_| request).await?.responses.into_iter();
        let results = results.map(|it| (it.resource_name, check(it.error_code, it.error_message.as_ref())));
        Ok(in_order(items.iter().map(|item| &item.0.resource_name), results))
    }
}

pub struct Grow {
    pub topic: Topic,
    /// The new total.
    pub partitions: i32,
}

#[async_trait]
impl Batched for Grow {
    type Answer = ();

    fn weight(&self) -> usize {
        self.partitions.unsigned_abs() as usize
    }

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let topics = items.iter().map(|Self { topic, partitions }| {
            CreatePartitionsTopic::default().with_name(topic.name()).with_count(*partitions).with_assignments(None)
        });
        let request = CreatePartitionsRequest::default().with_topics(topics.collect());
        let results = client.to_controller(|_| request.with_timeout_ms(client.timeout_ms())).await?.results.into_iter();
        let results = results.map(|it| (Topic(it.name.0), check(it.error_code, it.error_message.as_ref())));
        Ok(in_order(items.iter().map(|item| &item.topic), results))
    }
}

pub struct Reassign {
    pub topic: Topic,
    /// All the replicas of each partition that changes, by its index.
    pub replicas: Vec<(i32, Vec<BrokerId>)>,
}

#[async_trait]
impl Batched for Reassign {
    type Answer = ();

    fn weight(&self) -> usize {
        self.replicas.len()
    }

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let topics = items.iter().map(|Self { topic, replicas }| {
            let partitions = replicas.iter().cloned().map(|(index, replicas)| {
                ReassignablePartition::default().with_partition_index(index).with_replicas(Some(replicas))
            });
            ReassignableTopic::default().with_name(topic.name()).with_partitions(partitions.collect())
        });
        let request = AlterPartitionReassignmentsRequest::default()
            .with_topics(topics.collect())
            .with_allow_replication_factor_change(true)
            .with_timeout_ms(client.timeout_ms());
        let answer = client.to_controller(|_| request).await?;
        check(answer.error_code, answer.error_message.as_ref())?;
        let results = answer.responses.into_iter().map(|topic| {
            let outcome = topic.partitions.iter().try_for_each(|it| check(it.error_code, it.error_message.as_ref()));
            (Topic(topic.name.0), outcome)
        });
        Ok(in_order(items.iter().map(|item| &item.topic), results))
    }
}

/// Goes by the id where there is one, so that a later topic of the same name is safe.
pub struct Delete {
    pub topic: Topic,
    pub id: Option<Uuid>,
}

#[async_trait]
impl Batched for Delete {
    type Answer = ();

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let state = |item: &Self| match item.id {
            Some(id) => DeleteTopicState::default().with_name(None).with_topic_id(id),
            None => DeleteTopicState::default().with_name(Some(item.topic.name())),
        };
        let request = DeleteTopicsRequest::default().with_timeout_ms(client.timeout_ms());
        let build = |version| match version {
            DELETES_BY_ID.. => request.with_topics(items.iter().map(state).collect()),
            _ => request.with_topic_names(items.iter().map(|item| item.topic.name()).collect()),
        };
        let results = client.to_controller(build).await?.responses;
        let by_id: HashMap<_, _> = results.iter().map(|result| (result.topic_id, result)).collect();
        let by_name: HashMap<_, _> =
            results.iter().filter_map(|result| Some((&result.name.as_ref()?.0, result))).collect();
        let outcome = |item: &Self| {
            let result =
                item.id.and_then(|id| by_id.get(&id)).or(by_name.get(&item.topic.0)).ok_or_else(missing_answer)?;
            check(result.error_code, result.error_message.as_ref())
        };
        Ok(items.iter().map(outcome).collect())
    }
}
