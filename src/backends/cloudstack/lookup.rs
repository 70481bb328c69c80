//! The reads that several types share.

use std::sync::Arc;

use super::attributes::text;
use super::client::{Client, Kind, Locator, Record};
use super::object::ObjectBuilder;
use crate::backends::toolkit::{Found, ResourceType};
use crate::engine::BackendError;
use crate::model::{Object, ResourceSchema, Value};

/// Decodes a record, given the attributes that are known of it.
pub type Decode<K> = fn(&Record<K>, &Value) -> ObjectBuilder;

pub fn locators(objects: &[&Object]) -> Vec<Locator> {
    objects.iter().map(|object| Locator::parse(&object.id)).collect()
}

/// Reads the object at `locator`. `known` is null for an import.
pub async fn read_one(
    resource: &dyn ResourceType<Client>,
    client: &Client,
    schema: &ResourceSchema,
    locator: &str,
    known: &Value,
) -> Found {
    let wanted = Object::new(locator.into(), known.clone(), schema.version);
    resource.read(client, schema, &[&wanted]).await.pop().expect("a read answers for each object")
}

/// [`ResourceType::read`] for a type whose list shows all of its attributes.
pub async fn read_by_id<K: Kind>(
    client: &Client,
    schema: &ResourceSchema,
    objects: &[&Object],
    decode: Decode<K>,
) -> Vec<Found> {
    let found = client.by_id::<K>(&locators(objects)).await.into_iter().zip(objects);
    found.map(|(found, known)| Ok(found?.map(|record| decode(&record, &known.attributes).build(schema)))).collect()
}

/// The objects that have the name and project of each of `planned`.
pub async fn same_named<K: Kind>(
    client: &Client,
    planned: &[&Value],
) -> Vec<Result<Vec<Arc<Record<K>>>, BackendError>> {
    let locate = |planned: &&Value| Locator::new(text(planned, "project"), text(planned, "name").unwrap_or_default());
    client.by_name(&Vec::from_iter(planned.iter().map(locate))).await
}

/// [`ResourceType::find`] for a type whose names are unique within a project.
pub async fn find_by_name<K: Kind>(
    client: &Client,
    schema: &ResourceSchema,
    planned: &[&Value],
    decode: Decode<K>,
) -> Vec<Found> {
    let found = same_named::<K>(client, planned).await.into_iter().zip(planned);
    found.map(|(found, planned)| Ok(found?.first().map(|record| decode(record, planned).build(schema)))).collect()
}
