//! What differs between the objects of Kafka's four resource types, and how any one of them is read.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use super::client::{Batched, Client, Outcomes};
use super::scope::Scope;
use crate::backends::toolkit::is_retryable;
use crate::engine::{BackendError, ErrorClass, PlanRequest, Proposal, Write};
use crate::model::{Attribute, Object, ResourceSchema, Str, Value};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// An object as requests name it: a topic, an ACL, a quota's entity or a credential. Its writes only send their
/// requests, and `operations` waits for the effect.
#[async_trait]
pub trait KafkaObject: Clone + Send + Sync + 'static {
    /// What the cluster holds under this identity.
    type Live: Send + Sync;

    fn schema() -> ResourceSchema;

    /// Converts an object of an older schema version. `None` leaves that to the engine.
    fn upgrade(_: &ResourceSchema, _version: u64, _stored: &Value) -> Option<Result<Object, BackendError>> {
        None
    }

    fn of(attributes: &Value) -> Result<Self, BackendError>;

    fn id(&self) -> Str;

    /// Every set of attributes that an import id can mean. There may be several, as names may hold its separator.
    fn parse_id(id: &str) -> Result<Vec<Value>, BackendError>;

    /// Refuses what the cluster would refuse or misread, and amends the schema's proposal.
    fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError>;

    async fn describe(client: &Client, wanted: &[Self]) -> Outcomes<Option<Self::Live>>;

    /// The identifying attributes of the objects that lie in `scope`.
    async fn list(client: &Client, scope: &Scope) -> Result<Vec<Value>, BackendError>;

    /// The attributes that can be read, beyond the identity, spelled as in `known` where they mean the same.
    fn observed(live: &Self::Live, known: &Value) -> Vec<(&'static str, Value)>;

    /// What tells an object from a later one of the same name, where the cluster has such a thing.
    fn private(_live: &Self::Live) -> Vec<u8> {
        Vec::new()
    }

    /// Whether `live` is a later object that has the name of the stored one.
    fn is_recreated(_live: &Self::Live, _stored: &Object) -> bool {
        false
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<(), BackendError>;

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<(), BackendError>;

    async fn delete(&self, client: &Client, live: &Object) -> Result<(), BackendError>;
}

/// Steps look their objects up one by one, but many at a time, so these reads are batched too.
pub async fn describe_one<K: KafkaObject>(client: &Client, key: &K) -> Result<Option<K::Live>, BackendError> {
    client.submit(Describe(key.clone())).await
}

struct Describe<K>(K);

#[async_trait]
impl<K: KafkaObject> Batched for Describe<K> {
    type Answer = Option<K::Live>;

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<Self::Answer> {
        let wanted: Vec<K> = items.into_iter().map(|Describe(key)| key).collect();
        K::describe(client, &wanted).await
    }
}

/// The state of an object. What the cluster does not tell is taken from `known`.
pub fn object<K: KafkaObject>(schema: &ResourceSchema, key: &K, live: &K::Live, known: &Value) -> Object {
    let (id, observed) = (key.id(), K::observed(live, known));
    let names_a_secret = schema.block.attributes.iter().any(|it| it.replaces && known.get(&it.name).is_hidden());
    let attribute = |attribute: &Attribute| match observed.iter().find(|(name, _)| *name == attribute.name) {
        Some((_, value)) => value.clone(),
        None if attribute.name == "id" => Value::string(id.clone()).sensitive_if(names_a_secret),
        None if known.get(&attribute.name).is_null() => Value::null(attribute.ty.clone()),
        None => known.get(&attribute.name).clone(),
    };
    let attributes = schema.block.build(attribute, |block| block.empty_value());
    Object { id, attributes, schema_version: schema.version, private: K::private(live), identity: None, omitted: None }
}

/// After a write, reads an object until `is_done` or until the time is up, and gives what it saw last.
pub async fn poll<K: KafkaObject>(
    client: &Client,
    key: &K,
    is_done: impl Fn(Option<&K::Live>) -> bool + Send,
) -> Result<Option<K::Live>, BackendError> {
    let (deadline, mut pause) = (Instant::now() + client.timeout(), FIRST_PAUSE);
    loop {
        let seen = describe_one(client, key).await;
        let is_final = match &seen {
            Ok(live) => is_done(live.as_ref()),
            Err(error) => !is_retryable(error),
        };
        if is_final || Instant::now() >= deadline {
            return seen.map_err(|error| {
                let message = format!("Kafka took the change, but it cannot be read back: {error}");
                BackendError::new(ErrorClass::OutcomeUnknown, message)
            });
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
