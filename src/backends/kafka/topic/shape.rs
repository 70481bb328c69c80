//! A topic's name, and its numbers of partitions and replicas.

use kafka_protocol::messages::TopicName;
use kafka_protocol::protocol::StrBytes;

use crate::backends::kafka::attributes::integer;
use crate::backends::toolkit::invalid;
use crate::engine::BackendError;
use crate::model::Value;

/// The replication factor that leaves the choice to the broker.
pub const ANY_FACTOR: i16 = -1;
pub const PARTITIONS_RULE: &str = "must be a whole number, 1 or more";
pub const FACTOR_RULE: &str = "must be a whole number, 1 or more, or -1 for the broker's default";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Topic(pub StrBytes);

impl Topic {
    pub fn name(&self) -> TopicName {
        TopicName(self.0.clone())
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub partitions: i32,
    pub factor: i16,
}

impl Shape {
    pub fn of(attributes: &Value) -> Result<Self, BackendError> {
        let partitions = partitions(attributes.get("partitions"));
        let factor = factor(attributes.get("replication_factor"));
        Ok(Self {
            partitions: partitions.ok_or_else(|| invalid("partitions", PARTITIONS_RULE))?,
            factor: factor.ok_or_else(|| invalid("replication_factor", FACTOR_RULE))?,
        })
    }
}

pub fn partitions(value: &Value) -> Option<i32> {
    integer(value)?.try_into().ok().filter(|&count| count >= 1)
}

pub fn factor(value: &Value) -> Option<i16> {
    integer(value)?.try_into().ok().filter(|&factor| factor >= 1 || factor == ANY_FACTOR)
}
