//! Reads objects: a list for each collection, and single requests only for what is left.

use std::collections::{BTreeMap, HashMap};

use futures::future::join_all;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::{Entity, import_id, label_of, object};
use crate::backends::keycloak::client::{Client, Outcome, Route, if_allowed, if_there, string};
use crate::backends::keycloak::keys::text;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Object, Value};

/// Up to this many objects of one collection are asked for one by one.
const FEW: usize = 2;

pub type Found = Outcome<Option<Object>>;

/// What is asked about some objects of one collection.
#[derive(Clone, Copy)]
pub enum By {
    Id,
    Label,
}

/// Answers in order.
pub async fn all(client: &Client, entity: &dyn Entity, by: By, wanted: &[&Value]) -> Vec<Found> {
    let mut collections: BTreeMap<Route, Vec<usize>> = BTreeMap::new();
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

async fn in_one_collection(client: &Client, entity: &dyn Entity, by: By, wanted: &[&Value]) -> Vec<Found> {
    let listed = match wanted {
        [place, ..] if wanted.len() > FEW => {
            if_allowed(if_there(entity.list_to_read(client, place, wanted.len()).await))
        }
        _ => Ok(None),
    };
    let listed = match listed {
        Err(error) => return vec![Err(error); wanted.len()],
        Ok(Some(None)) => return vec![Ok(None); wanted.len()],
        Ok(listed) => listed.flatten().flatten(),
    };
    let key = |object| match by {
        By::Id => entity.id(object),
        By::Label => string(&object[entity.label().1]),
    };
    let index: HashMap<&str, &Json> = listed.iter().flatten().map(|object| (key(object), object)).collect();
    let is_whole = match (by, &listed) {
        (By::Label, Some(listed)) => prove_sight(client, entity, wanted[0], listed).await.map(|()| true),
        _ => Ok(false),
    };
    let reads = wanted.iter().map(|&known| {
        let (index, is_whole) = (&index, is_whole.clone());
        async move {
            let object = match by {
                // A list leaves out what we may not see, and can skip an object while others come and go.
                By::Id => match index.get(text(known, "id")) {
                    Some(&object) => Some(object.clone()),
                    None => client.get(&entity.item(known, text(known, "id"))).await?,
                },
                By::Label if is_whole? => index.get(label_of(entity, known).as_str()).map(|&object| object.clone()),
                By::Label => search(client, entity, known).await?,
            };
            understand(client, entity, object, known).await
        }
    });
    join_all(reads).await
}

pub async fn by_id(client: &Client, entity: &dyn Entity, id: &str, known: &Value) -> Found {
    understand(client, entity, client.get(&entity.item(known, id)).await?, known).await
}

pub async fn by_label(client: &Client, entity: &dyn Entity, known: &Value) -> Found {
    understand(client, entity, search(client, entity, known).await?, known).await
}

/// The object with just this label. The server's own searches also match parts of one.
pub async fn search(client: &Client, entity: &dyn Entity, known: &Value) -> Outcome<Option<Json>> {
    let label = label_of(entity, known);
    let Some(candidates) = if_there(entity.search(client, known, &label).await)? else { return Ok(None) };
    prove_sight(client, entity, known, &candidates).await?;
    Ok(candidates.into_iter().find(|object| object[entity.label().1] == label && entity.is_one(object)))
}

/// Fails where `listed` is empty because we may not see what is there.
pub async fn prove_sight(client: &Client, entity: &dyn Entity, place: &Value, listed: &[Json]) -> Outcome<()> {
    let Some(proof) = entity.proof_of_sight(place).filter(|_| listed.is_empty()) else { return Ok(()) };
    match if_allowed(if_there(client.probe(&proof).await))? {
        Some(_) => Ok(()),
        None => Err(BackendError::new(
            ErrorClass::Denied,
            format!(
                "GET {}: the account may not view these objects, so the server hides them.",
                entity.collection(place)
            ),
        )),
    }
}

pub async fn understand(client: &Client, entity: &dyn Entity, found: Option<Json>, known: &Value) -> Found {
    let Some(mut found) = found.filter(|found| entity.is_one(found)) else { return Ok(None) };
    entity.complete(client, known, &mut found).await?;
    Ok(entity.decode(&found, known)?.map(|attributes| object(entity, attributes)))
}

pub async fn import(client: &Client, entity: &dyn Entity, id: &str) -> Found {
    let forms = entity.import_ids();
    let readings: Vec<Value> = forms.iter().filter_map(|form| import_id::parse(form, id)).collect();
    if readings.is_empty() {
        let message = format!("The id of a {} has the form {}.", entity.name(), forms.join(" or "));
        return Err(BackendError::rejected(message));
    }
    for known in readings {
        let found = match known.get("id").as_str() {
            Some(id) => by_id(client, entity, id, &known).await?,
            None => {
                let name = entity.label().0;
                let label = percent_decode_str(text(&known, name)).decode_utf8_lossy().into_owned();
                by_label(client, entity, &known.with(name, label.into())).await?
            }
        };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}
