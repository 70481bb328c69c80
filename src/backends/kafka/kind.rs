//! What the four resource types have in common: each is described in bulk, and written in batches
//! whose effect shows only a little later.

use std::marker::PhantomData;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use super::client::{Batched, Client, Outcomes, unanswered};
use super::invalid;
use super::territory::Territory;
use crate::engine::{BackendError, ErrorClass, Listed, PlanRequest, Proposal, Write};
use crate::model::{Attribute, Object, ResourceSchema, Str, Type, Value};

/// A broker hangs up on a longer string, which would fail its whole batch.
const LONGEST_STRING: usize = i16::MAX as usize;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub type Found = Result<Option<Object>, BackendError>;

/// The identity of an object, and through it all that is particular to its type.
#[async_trait]
pub trait Kind: Clone + Send + Sync + 'static {
    /// What the cluster holds under this identity.
    type Live: Send + Sync;

    fn schema() -> ResourceSchema;

    fn of(attributes: &Value) -> Result<Self, BackendError>;

    fn id(&self) -> Str;

    /// The attributes that an import id gives. Names may hold its separator, so there may be several readings.
    fn readings(id: &str) -> Result<Vec<Value>, BackendError>;

    /// Refuses what the cluster would refuse or misread, and amends the schema's proposal.
    fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError>;

    async fn describe(client: &Client, wanted: &[Self]) -> Outcomes<Option<Self::Live>>;

    /// The identifying attributes of the objects that lie in `territory`.
    async fn list(client: &Client, territory: &Territory) -> Result<Vec<Value>, BackendError>;

    /// The attributes that can be read, beyond the identity, spelled as in `known` where they mean the same.
    fn observed(live: &Self::Live, known: &Value) -> Vec<(&'static str, Value)>;

    /// What tells an object from a later one of the same name, where the cluster has such a thing.
    fn private(_live: &Self::Live) -> Vec<u8> {
        Vec::new()
    }

    fn is_namesake(_live: &Self::Live, _stored: &Object) -> bool {
        false
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<(), BackendError>;

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<(), BackendError>;

    async fn delete(&self, client: &Client, live: &Object) -> Result<(), BackendError>;
}

/// What is known of an object beforehand, and the stored object if it has to be that very one.
pub type Subject<'a> = (&'a Value, Option<&'a Object>);

/// A [`Kind`], whichever it is.
#[async_trait]
pub trait ResourceType: Sync {
    fn schema(&self) -> ResourceSchema;

    async fn observe(&self, client: &Client, schema: &ResourceSchema, subjects: &[Subject<'_>]) -> Vec<Found>;

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found;

    async fn list(&self, client: &Client, schema: &ResourceSchema, at: &Territory)
    -> Result<Vec<Listed>, BackendError>;

    fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError>;

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError>;

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError>;

    async fn delete(&self, client: &Client, live: &Object) -> Result<(), BackendError>;
}

pub struct Managed<K>(pub PhantomData<K>);

pub fn id_attribute() -> Attribute {
    Attribute::server_owned("id", Type::String)
}

#[async_trait]
impl<K: Kind> ResourceType for Managed<K> {
    fn schema(&self) -> ResourceSchema {
        K::schema()
    }

    async fn observe(&self, client: &Client, schema: &ResourceSchema, subjects: &[Subject<'_>]) -> Vec<Found> {
        let keys: Vec<_> = subjects.iter().map(|(known, _)| K::of(known)).collect();
        let wanted: Vec<K> = keys.iter().flatten().cloned().collect();
        let described = match wanted.as_slice() {
            [] => Ok(Vec::new()),
            [one] => Ok(vec![describe_one(client, one).await]),
            many => K::describe(client, many).await,
        };
        let mut described = described.map(Vec::into_iter);
        let observe = |(key, &(known, stored)): (Result<K, _>, &Subject)| -> Found {
            let key = key?;
            let live = described.as_mut().map_err(|error| error.clone())?.next().ok_or_else(unanswered)??;
            let live = live.filter(|live| !stored.is_some_and(|stored| K::is_namesake(live, stored)));
            Ok(live.map(|live| object(schema, &key, &live, known)))
        };
        keys.into_iter().zip(subjects).map(observe).collect()
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        let readings = K::readings(id)?;
        readings.iter().try_for_each(check_lengths)?;
        let subjects: Vec<_> = readings.iter().map(|reading| (reading, None)).collect();
        let found = self.observe(client, schema, &subjects).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut found = found.into_iter().flatten();
        match (found.next(), found.next()) {
            (only, None) => Ok(only),
            _ => Err(BackendError::rejected("the id can be read in several ways, and more than one of them exists")),
        }
    }

    async fn list(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        at: &Territory,
    ) -> Result<Vec<Listed>, BackendError> {
        let listed = K::list(client, at).await?.into_iter().filter_map(|identity| {
            Some(Listed { key: (schema.keys)(&identity).into_iter().next()?, id: K::of(&identity).ok()?.id() })
        });
        Ok(listed.collect())
    }

    fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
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
            Err(error) if is_final(&error) => {
                let now = describe_one(client, &key).await.ok().flatten();
                let changed = now.filter(|now| !holds::<K>(now, &live.attributes));
                let written = changed.map(|now| Box::new(object(write.schema, &key, &now, &live.attributes)));
                Err(BackendError { written, ..error })
            }
            Err(error) => Err(error),
        }
    }

    async fn delete(&self, client: &Client, live: &Object) -> Result<(), BackendError> {
        let key = K::of(&live.attributes)?;
        key.delete(client, live).await?;
        let is_gone = |now: Option<&K::Live>| now.is_none_or(|now| K::is_namesake(now, live));
        if is_gone(watch(client, &key, is_gone).await?.as_ref()) { Ok(()) } else { Err(never_shown(client)) }
    }
}

/// Steps look their objects up one by one, but many at a time, so these reads are batched too.
pub async fn describe_one<K: Kind>(client: &Client, key: &K) -> Result<Option<K::Live>, BackendError> {
    client.submit(Describe(key.clone())).await
}

struct Describe<K>(K);

#[async_trait]
impl<K: Kind> Batched for Describe<K> {
    type Answer = Option<K::Live>;

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<Self::Answer> {
        let wanted: Vec<K> = items.into_iter().map(|Describe(key)| key).collect();
        K::describe(client, &wanted).await
    }
}

pub fn object<K: Kind>(schema: &ResourceSchema, key: &K, live: &K::Live, known: &Value) -> Object {
    let (id, observed) = (key.id(), K::observed(live, known));
    let names_a_secret = schema.block.attributes.iter().any(|it| it.replaces && known.get(&it.name).is_hidden());
    let attribute = |attribute: &Attribute| match observed.iter().find(|(name, _)| *name == attribute.name) {
        Some((_, value)) => value.clone(),
        None if attribute.name == "id" => Value::string(id.clone()).sensitive_if(names_a_secret),
        None if known.get(&attribute.name).is_null() => Value::null(attribute.ty.clone()),
        None => known.get(&attribute.name).clone(),
    };
    let attributes = schema.block.build(attribute, |block| block.empty_value());
    Object { id, attributes, schema_version: schema.version, private: K::private(live) }
}

fn holds<K: Kind>(live: &K::Live, wanted: &Value) -> bool {
    K::observed(live, wanted).iter().all(|(name, value)| match value.as_entries() {
        Some(_) => value.entries() == wanted.get(name).entries(),
        None => value == wanted.get(name),
    })
}

/// The object once the write shows. If it never does, the engine names what differs.
async fn written<K: Kind>(client: &Client, key: &K, write: Write<'_>) -> Result<Object, BackendError> {
    let live = watch(client, key, |live| live.is_some_and(|live| holds::<K>(live, write.planned))).await?;
    Ok(object(write.schema, key, &live.ok_or_else(|| never_shown(client))?, write.planned))
}

/// After a write, reads an object until `is_done` or until the time is up, and gives what it saw last.
pub async fn watch<K: Kind>(
    client: &Client,
    key: &K,
    is_done: impl Fn(Option<&K::Live>) -> bool + Send,
) -> Result<Option<K::Live>, BackendError> {
    let (deadline, mut pause) = (Instant::now() + client.timeout(), FIRST_PAUSE);
    loop {
        let seen = describe_one(client, key).await;
        if Instant::now() >= deadline || seen.as_ref().map_or_else(is_final, |live| is_done(live.as_ref())) {
            return seen.map_err(|error| {
                let message = format!("Kafka took the change, but it cannot be read back: {error}");
                BackendError::new(ErrorClass::OutcomeUnknown, message)
            });
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

pub fn is_final(error: &BackendError) -> bool {
    !matches!(error.class, ErrorClass::Transient | ErrorClass::OutcomeUnknown | ErrorClass::Throttled { .. })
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
