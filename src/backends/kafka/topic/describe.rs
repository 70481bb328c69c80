//! Reading topics, in two requests for every few thousand.

use std::collections::{BTreeSet, HashMap};

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{
    BrokerId, DescribeConfigsRequest, ListPartitionReassignmentsRequest, MetadataRequest, TopicName,
};
use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

use super::config::{CONFIG_RESOURCE, Config};
use super::shape::Topic;
use crate::backends::kafka::client::{Client, Outcomes, check, in_order};
use crate::backends::toolkit::unless_absent;
use crate::engine::{BackendError, ErrorClass};

/// Each topic's settings take about 2 kB of an answer, inherited ones included.
const TOPICS_PER_REQUEST: usize = 5000;
/// The source of a setting that is the topic's own.
const SET_ON_TOPIC: i8 = 1;

#[derive(Clone)]
pub struct Description {
    /// It is nil before Kafka 2.8.
    pub id: Uuid,
    pub partitions: Vec<Partition>,
    pub config: Config,
}

#[derive(Clone, Debug)]
pub struct Partition {
    pub index: i32,
    /// The preferred leader comes first. While they move, these are the ones that it will end up with.
    pub replicas: Vec<BrokerId>,
    pub in_sync: Vec<BrokerId>,
    pub is_moving: bool,
}

/// The topics that people made and that this client may describe. Kafka leaves out the rest in silence.
pub async fn visible(client: &Client) -> Result<Vec<Topic>, BackendError> {
    let all = metadata(client, None).await?.into_iter().filter(|topic| !topic.is_internal);
    let names: BTreeSet<StrBytes> = all.filter_map(|topic| Some(topic.name?.0)).collect();
    Ok(names.into_iter().map(Topic).collect())
}

/// Asks by name, because only then does Kafka tell a denied topic from an absent one.
pub async fn describe(client: &Client, wanted: &[Topic]) -> Outcomes<Option<Description>> {
    let mut descriptions = Vec::with_capacity(wanted.len());
    for wanted in wanted.chunks(TOPICS_PER_REQUEST) {
        let names: BTreeSet<&StrBytes> = wanted.iter().map(|topic| &topic.0).collect();
        let topics = metadata(client, Some(&names)).await?;
        let configs = configs(client, &names).await?;
        let moves = if topics.iter().any(may_be_moving) { moves(client).await? } else { Moves::new() };
        let described = topics.into_iter().filter_map(|topic| {
            let name = Topic(topic.name.clone()?.0);
            let config = configs.get(&name.0)?.clone();
            let description = check(topic.error_code, None).and(config).map(|config| Description {
                id: topic.topic_id,
                partitions: partitions(&name, topic, &moves),
                config,
            });
            Some((name, unless_absent(description)))
        });
        descriptions.extend(in_order(wanted, described));
    }
    Ok(descriptions)
}

async fn metadata(
    client: &Client,
    names: Option<&BTreeSet<&StrBytes>>,
) -> Result<Vec<MetadataResponseTopic>, BackendError> {
    let by_name = |&name: &&StrBytes| MetadataRequestTopic::default().with_name(Some(TopicName(name.clone())));
    let topics = names.map(|names| names.iter().map(by_name).collect());
    let answer =
        client.read(MetadataRequest::default().with_topics(topics).with_allow_auto_topic_creation(false)).await?;
    check(answer.error_code, None)?;
    Ok(answer.topics)
}

async fn configs(
    client: &Client,
    names: &BTreeSet<&StrBytes>,
) -> Result<HashMap<StrBytes, Result<Config, BackendError>>, BackendError> {
    let resource = |&name: &&StrBytes| {
        DescribeConfigsResource::default()
            .with_resource_type(CONFIG_RESOURCE)
            .with_resource_name(name.clone())
            .with_configuration_keys(None)
    };
    let request = DescribeConfigsRequest::default().with_resources(names.iter().map(resource).collect());
    let results = client.read(request).await?.results.into_iter().map(|result| {
        let own = result.configs.iter().filter(|entry| entry.config_source == SET_ON_TOPIC);
        let config = own.map(|entry| (entry.name.as_str().into(), entry.value.as_deref().map(Into::into))).collect();
        (result.resource_name, check(result.error_code, result.error_message.as_ref()).map(|()| config))
    });
    Ok(results.collect())
}

/// The replicas that each moving partition is to lose, by topic and index.
type Moves = HashMap<(StrBytes, i32), Vec<BrokerId>>;

/// A move ends as soon as its new replicas are in sync.
fn may_be_moving(topic: &MetadataResponseTopic) -> bool {
    topic.partitions.iter().any(|partition| partition.isr_nodes.len() < partition.replica_nodes.len())
}

/// During a move, such as a rebalance, a partition lists both its old and its new replicas, which would
/// read as a higher replication factor. A client that may not see moves gets that higher one.
async fn moves(client: &Client) -> Result<Moves, BackendError> {
    let request = ListPartitionReassignmentsRequest::default().with_timeout_ms(client.timeout_ms()).with_topics(None);
    let answer = client.to_controller(|_| request).await?;
    match check(answer.error_code, answer.error_message.as_ref()) {
        Err(error) if error.class == ErrorClass::Denied => return Ok(Moves::new()),
        other => other?,
    }
    let moves = answer.topics.iter().flat_map(|topic| {
        let partitions = topic.partitions.iter();
        partitions
            .map(|partition| ((topic.name.0.clone(), partition.partition_index), partition.removing_replicas.clone()))
    });
    Ok(moves.collect())
}

fn partitions(name: &Topic, topic: MetadataResponseTopic, moves: &Moves) -> Vec<Partition> {
    let partitions = topic.partitions.into_iter().map(|partition| {
        let leaving = moves.get(&(name.0.clone(), partition.partition_index));
        let stays = |broker: &BrokerId| leaving.is_none_or(|leaving| !leaving.contains(broker));
        Partition {
            index: partition.partition_index,
            replicas: partition.replica_nodes.into_iter().filter(stays).collect(),
            in_sync: partition.isr_nodes,
            is_moving: leaving.is_some(),
        }
    });
    let mut partitions: Vec<_> = partitions.collect();
    partitions.sort_by_key(|partition| partition.index);
    partitions
}
