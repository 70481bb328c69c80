//! Changing a topic in place, which takes up to three writes.

use super::describe::Description;
use super::shape::{ANY_FACTOR, Shape, Topic};
use super::writes::{Configure, Grow, Reassign};
use super::{config, placement};
use crate::backends::kafka::client::Client;
use crate::backends::kafka::object::{describe_one, poll};
use crate::backends::toolkit::{half_done, invalid};
use crate::engine::{BackendError, ErrorClass};
use crate::model::Value;

/// Settings go first, as the likeliest to be refused. Partitions go last, because new ones get as
/// many replicas as the first one has.
pub async fn update(client: &Client, topic: &Topic, live: &Value, planned: &Value) -> Result<(), BackendError> {
    let (from, to) = (Shape::of(live)?, Shape::of(planned)?);
    let changes = config::changes(live.get("config"), planned.get("config"));
    let factor = usize::from(to.factor.unsigned_abs());
    let keeps_factor = to.factor == from.factor || to.factor == ANY_FACTOR;
    let reassignment = if keeps_factor { None } else { reassignment(client, topic, factor).await? };

    let mut has_written = false;
    let writes = async {
        if !changes.is_empty() {
            client.submit(Configure::new(topic, &changes)).await?;
            has_written = true;
        }
        if let Some(reassignment) = reassignment {
            client.submit(reassignment).await?;
            has_written = true;
            await_replicas(client, topic, factor).await?;
        }
        if to.partitions > from.partitions {
            client.submit(Grow { topic: topic.clone(), partitions: to.partitions }).await?;
        }
        Ok(())
    };
    writes.await.map_err(|error| if has_written { half_done(error, None) } else { error })
}

/// Plans the new replicas, or gives `None` where every partition has `factor` replicas already.
async fn reassignment(client: &Client, topic: &Topic, factor: usize) -> Result<Option<Reassign>, BackendError> {
    let gone = || BackendError::new(ErrorClass::Absent, "the topic has been deleted");
    let Description { partitions, .. } = describe_one(client, topic).await?.ok_or_else(gone)?;
    if partitions.iter().any(|partition| partition.is_moving && partition.replicas.len() != factor) {
        return Err(BackendError::new(ErrorClass::Transient, "another reassignment of the topic is under way"));
    }
    let brokers = client.brokers().await?;
    let replicas = placement::assign(&partitions, &brokers, factor).ok_or_else(|| {
        invalid("replication_factor", format!("cannot be {factor} with {} brokers up", brokers.len()))
    })?;
    Ok((!replicas.is_empty()).then(|| Reassign { topic: topic.clone(), replicas }))
}

async fn await_replicas(client: &Client, topic: &Topic, factor: usize) -> Result<(), BackendError> {
    let is_done = |live: Option<&Description>| {
        live.is_none_or(|live| live.partitions.iter().all(|it| !it.is_moving && it.replicas.len() == factor))
    };
    if is_done(poll(client, topic, is_done).await?.as_ref()) {
        return Ok(());
    }
    let seconds = client.timeout().as_secs();
    let message =
        format!("replicas are still being copied after {seconds} s. Kafka goes on with that: apply again later");
    Err(BackendError::new(ErrorClass::OutcomeUnknown, message))
}
