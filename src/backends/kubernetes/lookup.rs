//! Reads and deletes objects by name and uid, which is the same for every resource type.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value as Json;

use super::client::{Client, cannot, concurrently};
use super::names::{Kind, Name};
use crate::backends::toolkit::Found;
use crate::engine::BackendError;
use crate::model::{Object, Value};

/// Where an object is. It is `None` if the cluster has no such kind, and so no such object.
pub type Location = Option<(Kind, Name)>;

/// What was known of an object before it was read. That decides which of its fields trueup manages.
#[derive(Clone, Copy)]
pub enum Prior<'a> {
    Stored(&'a Object),
    /// The object may just have been written from these attributes, so anything beyond them was added by admission.
    Planned(&'a Value),
    Imported,
}

impl<'a> Prior<'a> {
    pub fn stored(self) -> Option<&'a Object> {
        if let Self::Stored(object) = self { Some(object) } else { None }
    }

    pub fn attributes(self) -> &'a Value {
        static NOTHING: Value = Value::NULL;
        match self {
            Self::Stored(object) => &object.attributes,
            Self::Planned(attributes) => attributes,
            Self::Imported => &NOTHING,
        }
    }
}

/// An object to read.
pub struct Wanted<'a> {
    pub location: Result<Location, BackendError>,
    pub prior: Prior<'a>,
    /// The stored uid. An object of the same name with another uid is not this one.
    pub uid: Option<&'a str>,
}

/// Reads the objects of each kind in bulk, and answers in order.
pub async fn read_all(
    client: &Client,
    wanted: &[Wanted<'_>],
    decode: impl Fn(&Kind, Json, Prior<'_>) -> Result<Object, BackendError>,
) -> Vec<Found> {
    let mut by_kind: BTreeMap<&Kind, BTreeSet<&Name>> = BTreeMap::new();
    for Wanted { location, .. } in wanted {
        if let Ok(Some((kind, name))) = location {
            by_kind.entry(kind).or_default().insert(name);
        }
    }
    let reads = by_kind.into_iter().map(|(kind, names)| async move { (kind, client.get_many(kind, names).await) });
    let found: BTreeMap<_, _> = concurrently(reads.collect()).await.into_iter().collect();

    let pick = |wanted: &Wanted<'_>| {
        let Some((kind, name)) = wanted.location.as_ref().map_err(Clone::clone)? else { return Ok(None) };
        let Some(object) = found[kind][name].as_ref().map_err(Clone::clone)? else { return Ok(None) };
        let object = object.parse()?;
        if wanted.uid.is_some_and(|uid| object["metadata"]["uid"] != uid) {
            return Ok(None);
        }
        decode(kind, object, wanted.prior).map(Some)
    };
    wanted.iter().map(pick).collect()
}

/// Deletes the object with this `uid`. Terraform's state has none for a manifest, so the uid is then read first.
pub async fn delete(
    client: &Client,
    kind: &Kind,
    name: &Name,
    uid: Option<&str>,
    timeout: Duration,
) -> Result<(), BackendError> {
    if let Some(uid) = uid {
        return client.delete(kind, name, uid, timeout).await;
    }
    let Some(object) = client.get(kind, name).await? else { return Ok(()) };
    match object["metadata"]["uid"].as_str() {
        Some(uid) if !uid.is_empty() => client.delete(kind, name, uid, timeout).await,
        _ => {
            let attempt = cannot("delete", kind, name);
            Err(BackendError::rejected(format!("{attempt}: the cluster answered with an object that has no uid")))
        }
    }
}
