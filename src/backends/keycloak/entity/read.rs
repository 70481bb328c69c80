//! Reads objects with one list for each collection, and single requests only for what the list does not settle.

use std::collections::{BTreeMap, HashMap};

use futures::future::join_all;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::import_id;
use super::mapping::{Entity, name_of, object};
use crate::backends::keycloak::client::{AdminPath, Client, Outcome, unless_denied};
use crate::backends::keycloak::field;
use crate::backends::keycloak::keys::text;
use crate::backends::toolkit::{Found, unless_absent};
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Object, Value};

/// Up to this many objects of one collection are asked for one by one.
const FEW: usize = 2;

/// What objects are looked up by.
#[derive(Clone, Copy)]
pub enum By {
    Id,
    Name,
}

/// Looks up each of `wanted`, and answers in the same order.
pub async fn all(client: &Client, entity: &dyn Entity, by: By, wanted: &[&Value]) -> Vec<Found> {
    let mut collections: BTreeMap<AdminPath, Vec<usize>> = BTreeMap::new();
    for (at, attributes) in wanted.iter().enumerate() {
        collections.entry(entity.collection(attributes)).or_default().push(at);
    }
    let reads = collections.into_values().map(|positions| async move {
        let neighbours: Vec<&Value> = positions.iter().map(|&at| wanted[at]).collect();
        positions.into_iter().zip(in_one_collection(client, entity, by, &neighbours).await)
    });
    let mut found: Vec<_> = join_all(reads).await.into_iter().flatten().collect();
    found.sort_unstable_by_key(|(at, _)| *at);
    found.into_iter().map(|(_, found)| found).collect()
}

/// What one request for a whole collection has shown.
enum Listing {
    Objects(Vec<Json>),
    /// The collection's parent does not exist, and so none of its objects do.
    ParentAbsent,
    /// No list was asked for, or the account may not read it.
    Skipped,
}

async fn list_if_many(client: &Client, entity: &dyn Entity, wanted: &[&Value]) -> Outcome<Listing> {
    if wanted.len() <= FEW {
        return Ok(Listing::Skipped);
    }
    match entity.bulk_list(client, wanted[0], wanted.len()).await {
        Ok(listed) => Ok(listed.map_or(Listing::Skipped, Listing::Objects)),
        Err(error) if error.class == ErrorClass::Absent => Ok(Listing::ParentAbsent),
        Err(error) if error.class == ErrorClass::Denied => Ok(Listing::Skipped),
        Err(error) => Err(error),
    }
}

async fn in_one_collection(client: &Client, entity: &dyn Entity, by: By, wanted: &[&Value]) -> Vec<Found> {
    let listed = match list_if_many(client, entity, wanted).await {
        Ok(Listing::Objects(listed)) => Some(listed),
        Ok(Listing::Skipped) => None,
        Ok(Listing::ParentAbsent) => return vec![Ok(None); wanted.len()],
        Err(error) => return vec![Err(error); wanted.len()],
    };
    if let (By::Name, Some(listed)) = (by, &listed)
        && let Err(error) = check_view_permission(client, entity, wanted[0], listed).await
    {
        return vec![Err(error); wanted.len()];
    }
    let key = match by {
        By::Id => entity.id_key(),
        By::Name => entity.name_field().key,
    };
    let index: HashMap<&str, &Json> =
        listed.iter().flatten().filter_map(|object| Some((object[key].as_str()?, object))).collect();
    let (index, is_listed) = (&index, listed.is_some());
    let reads = wanted.iter().map(|&known| async move {
        let object = match by {
            // A list leaves out what the account may not see, and can skip an object while others come and go.
            By::Id => match index.get(text(known, "id")) {
                Some(&object) => Some(object.clone()),
                None => client.get(&entity.item(known, text(known, "id"))).await?,
            },
            By::Name if is_listed => index.get(name_of(entity, known).as_str()).map(|&object| object.clone()),
            By::Name => search(client, entity, known).await?,
        };
        to_object(client, entity, object, known).await
    });
    join_all(reads).await
}

pub async fn by_id(client: &Client, entity: &dyn Entity, id: &str, known: &Value) -> Found {
    to_object(client, entity, client.get(&entity.item(known, id)).await?, known).await
}

pub async fn by_name(client: &Client, entity: &dyn Entity, known: &Value) -> Found {
    to_object(client, entity, search(client, entity, known).await?, known).await
}

/// Finds the object with exactly the name in `known`. The server's own searches also match parts of a name.
pub async fn search(client: &Client, entity: &dyn Entity, known: &Value) -> Outcome<Option<Json>> {
    let name = name_of(entity, known);
    let Some(candidates) = unless_absent(entity.search(client, known, &name).await)? else { return Ok(None) };
    check_view_permission(client, entity, known, &candidates).await?;
    Ok(candidates.into_iter().find(|object| object[entity.name_field().key] == name && entity.is_of_type(object)))
}

/// Fails if `listed` is empty only because the account may not view the objects.
pub async fn check_view_permission(
    client: &Client,
    entity: &dyn Entity,
    location: &Value,
    listed: &[Json],
) -> Outcome<()> {
    if !listed.is_empty() {
        return Ok(());
    }
    let Some(probe) = entity.permission_probe(location) else { return Ok(()) };
    match unless_denied(unless_absent(client.probe(&probe).await))? {
        Some(_) => Ok(()),
        None => Err(BackendError::new(
            ErrorClass::Denied,
            format!(
                "GET {}: the account may not view these objects, so the server hides them.",
                entity.collection(location)
            ),
        )),
    }
}

/// Reads the rest of what a request has found, and decodes it.
pub async fn to_object(client: &Client, entity: &dyn Entity, found: Option<Json>, known: &Value) -> Found {
    let Some(mut found) = found.filter(|found| entity.is_of_type(found)) else { return Ok(None) };
    entity.read_extra(client, known, &mut found).await?;
    let Some(attributes) = entity.decode(&found, known)? else { return Ok(None) };
    entity.id(&found)?;
    let omitted = Some(field::unused(entity.fields(), &found, &attributes));
    Ok(Some(Object { omitted, ..object(entity, attributes)? }))
}

pub async fn import(client: &Client, entity: &dyn Entity, id: &str) -> Found {
    let forms = entity.import_ids();
    let readings: Vec<Value> = forms.iter().filter_map(|form| import_id::parse(form, id)).collect();
    if readings.is_empty() {
        let message = format!("The id of a {} has the form {}.", entity.type_name(), forms.join(" or "));
        return Err(BackendError::rejected(message));
    }
    for known in readings {
        let known = field::using_all(entity.fields(), &known);
        let found = match known.get("id").as_str() {
            Some(id) => by_id(client, entity, id, &known).await?,
            None => {
                let attribute = entity.name_field().attribute;
                let name = percent_decode_str(text(&known, attribute)).decode_utf8_lossy().into_owned();
                by_name(client, entity, &known.with(attribute, name.into())).await?
            }
        };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}
