//! Reads, plans and writes any [`KafkaObject`].

use std::collections::BTreeSet;
use std::marker::PhantomData;

use async_trait::async_trait;

use super::client::{Client, missing_answer};
use super::object::{KafkaObject, describe_one, object, poll};
use super::scope::Scope;
use crate::backends::toolkit::{Found, ResourceType, half_done, invalid, is_retryable};
use crate::engine::{BackendError, ErrorClass, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Object, ResourceSchema, UniqueKey, Value};

/// A broker hangs up on a longer string, which would fail its whole batch.
const LONGEST_STRING: usize = i16::MAX as usize;

/// The resource type whose objects are `K`.
pub fn resource_type<K: KafkaObject>() -> impl ResourceType<Client> {
    TypeOf::<K>(PhantomData)
}

struct TypeOf<K>(PhantomData<K>);

/// An object to look for.
struct Wanted<'a> {
    known: &'a Value,
    /// The stored object, where a later one of the same name will not do.
    stored: Option<&'a Object>,
}

#[async_trait]
impl<K: KafkaObject> ResourceType<Client> for TypeOf<K> {
    fn schema(&self) -> ResourceSchema {
        K::schema()
    }

    fn upgrade(&self, schema: &ResourceSchema, version: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        K::upgrade(schema, version, stored)
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        let wanted = objects.iter().map(|&object| Wanted { known: &object.attributes, stored: Some(object) });
        read_all::<K>(client, schema, wanted.collect()).await
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        read_all::<K>(client, schema, planned.iter().map(|&known| Wanted { known, stored: None }).collect()).await
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        let readings = K::parse_id(id)?;
        readings.iter().try_for_each(check_lengths)?;
        let found = self.find(client, schema, &Vec::from_iter(&readings)).await;
        let mut found = found.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        match (found.next(), found.next()) {
            (only, None) => Ok(only),
            _ => Err(BackendError::rejected("the id can be read in several ways, and more than one of them exists")),
        }
    }

    async fn list(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        // An object that no document could name, such as an ACL with a later Kafka's operation, is left out.
        let listed = K::list(client, &Scope::of(scopes)).await?.into_iter().filter_map(|identity| {
            Some(Listed { key: (schema.keys)(&identity).into_iter().next()?, id: K::of(&identity).ok()?.id() })
        });
        Ok(listed.collect())
    }

    async fn plan(&self, _: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let mut proposal = request.by_schema();
        check_lengths(&proposal.attributes)?;
        K::plan(request, &mut proposal)?;
        Ok(proposal)
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let key = K::of(write.planned)?;
        key.create(client, write).await?;
        written(client, &key, write).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let key = K::of(&live.attributes)?;
        match key.update(client, live, write).await {
            Ok(()) => written(client, &key, write).await,
            Err(error) if is_retryable(&error) => Err(error),
            // Only a read tells whether an earlier request took effect. If that fails too, the first error stands.
            Err(error) => match describe_one(client, &key).await {
                Ok(Some(now)) if !holds::<K>(&now, &live.attributes) => {
                    Err(half_done(error, Some(object(write.schema, &key, &now, &live.attributes))))
                }
                _ => Err(error),
            },
        }
    }

    async fn delete(
        &self,
        client: &Client,
        _: &ResourceSchema,
        live: &Object,
        _: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let key = K::of(&live.attributes)?;
        key.delete(client, live).await?;
        let is_gone = |now: Option<&K::Live>| now.is_none_or(|now| K::is_recreated(now, live));
        if is_gone(poll(client, &key, is_gone).await?.as_ref()) { Ok(()) } else { Err(never_shown(client)) }
    }
}

async fn read_all<K: KafkaObject>(client: &Client, schema: &ResourceSchema, wanted: Vec<Wanted<'_>>) -> Vec<Found> {
    let keys: Vec<_> = wanted.iter().map(|wanted| K::of(wanted.known)).collect();
    let valid_keys: Vec<K> = keys.iter().flatten().cloned().collect();
    let described = match valid_keys.as_slice() {
        [] => Ok(Vec::new()),
        [one] => Ok(vec![describe_one(client, one).await]),
        many => K::describe(client, many).await,
    };
    let mut described = described.map(Vec::into_iter);
    let read = |(key, Wanted { known, stored }): (Result<K, BackendError>, Wanted)| -> Found {
        let key = key?;
        let live = described.as_mut().map_err(|error| error.clone())?.next().ok_or_else(missing_answer)??;
        let live = live.filter(|live| !stored.is_some_and(|stored| K::is_recreated(live, stored)));
        Ok(live.map(|live| object(schema, &key, &live, known)))
    };
    keys.into_iter().zip(wanted).map(read).collect()
}

/// Whether the cluster's object has the attributes of `wanted`.
fn holds<K: KafkaObject>(live: &K::Live, wanted: &Value) -> bool {
    K::observed(live, wanted).iter().all(|(name, value)| match value.as_entries() {
        Some(_) => value.entries() == wanted.get(name).entries(),
        None => value == wanted.get(name),
    })
}

/// The object once the write shows. If it never does, the engine names what differs.
async fn written<K: KafkaObject>(client: &Client, key: &K, write: Write<'_>) -> Result<Object, BackendError> {
    let live = poll(client, key, |live| live.is_some_and(|live| holds::<K>(live, write.planned))).await?;
    Ok(object(write.schema, key, &live.ok_or_else(|| never_shown(client))?, write.planned))
}

fn never_shown(client: &Client) -> BackendError {
    let message = format!("Kafka took the change, but does not show it after {} s", client.timeout().as_secs());
    BackendError::new(ErrorClass::OutcomeUnknown, message)
}

fn check_lengths(attributes: &Value) -> Result<(), BackendError> {
    fn is_too_long(value: &Value) -> bool {
        value.as_str().is_some_and(|text| text.len() > LONGEST_STRING)
            || value.entries().iter().any(|(key, value)| key.len() > LONGEST_STRING || is_too_long(value))
    }
    let too_long = attributes.entries().iter().find(|(name, value)| name != "id" && is_too_long(value));
    too_long.map_or(Ok(()), |(name, _)| Err(invalid(name, format!("is over Kafka's limit of {LONGEST_STRING} bytes"))))
}
