//! Reads many objects in few requests, without fetching a whole cluster for the sake of a few.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use reqwest::header::ACCEPT;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use serde_json::value::{RawValue, to_raw_value};

use super::error::ApiError;
use super::http::Client;
use super::objects::collection_path;
use crate::backends::kubernetes::names::{Kind, Name};
use crate::backends::toolkit::{self, RequestKind};
use crate::engine::{BackendError, ErrorClass};
use crate::model::Str;

const PAGE_SIZE: usize = 500;
const READS_IN_FLIGHT: usize = 16;
/// Fewer objects than this are read one by one.
const MIN_WORTH_A_LIST: usize = 4;
/// A request costs about as much as this many items of a list.
const ITEMS_PER_REQUEST: usize = 8;
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// For each name, the object or `None` where there is none.
pub type ObjectsByName = BTreeMap<Name, Result<Option<Unparsed>, BackendError>>;

/// An object as text, which takes a fraction of the memory of its tree.
#[derive(Clone)]
pub struct Unparsed(Box<RawValue>);

impl Unparsed {
    pub fn parse(&self) -> Result<Json, BackendError> {
        parse(&self.0).map_err(|error| error.context("cannot read an object"))
    }
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: PageMetadata,
    #[serde(deserialize_with = "Option::deserialize", bound = "T: Deserialize<'de>")]
    items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    r#continue: String,
    remaining_item_count: usize,
}

#[derive(Deserialize)]
pub struct Listed {
    pub metadata: ListedMetadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedMetadata {
    pub name: Str,
    pub namespace: Option<Str>,
    pub labels: Option<BTreeMap<Str, Str>>,
    pub owner_references: Option<Vec<serde::de::IgnoredAny>>,
}

impl Client {
    /// Reads every one of `names`. It lists the whole cluster, then the namespaces of the names that remain, and then
    /// reads single objects. Each stage is skipped where it is forbidden or would cost more than the next.
    pub async fn get_many(&self, kind: &Kind, names: BTreeSet<&Name>) -> ObjectsByName {
        let mut found = ObjectsByName::new();
        if names.first().map(|name| name.namespace()) != names.last().map(|name| name.namespace()) {
            found = self.pick_from_list(kind, None, &names).await;
        }

        let mut by_namespace: BTreeMap<Option<&str>, BTreeSet<&Name>> = BTreeMap::new();
        for &name in names.iter().filter(|name| !found.contains_key(name)) {
            by_namespace.entry(name.namespace()).or_default().insert(name);
        }
        let lists = by_namespace.iter().map(|(&namespace, names)| self.pick_from_list(kind, namespace, names));
        found.extend(concurrently(lists.collect()).await.into_iter().flatten());

        let open = names.into_iter().filter(|name| !found.contains_key(name));
        let reads = open.map(|name| async move {
            let unparsed =
                |object| to_raw_value(&object).map(Unparsed).map_err(|error| BackendError::rejected(error.to_string()));
            (name.clone(), self.get(kind, name).await.and_then(|object| object.map(unparsed).transpose()))
        });
        found.extend(concurrently(reads.collect()).await);
        found
    }

    /// Looks for `wanted` in one list. Only a list that was read to its end shows that an object is absent.
    async fn pick_from_list(&self, kind: &Kind, namespace: Option<&str>, wanted: &BTreeSet<&Name>) -> ObjectsByName {
        let mut found = ObjectsByName::new();
        if wanted.len() < MIN_WORTH_A_LIST {
            return found;
        }
        let rest = match self.scan(kind, namespace, wanted, &mut found).await {
            Ok(Scan::Complete) => Ok(None),
            Ok(Scan::Abandoned) => return found,
            Err(error) if error.is_forbidden() || error.is_expired() || error.class == ErrorClass::Absent => {
                return found;
            }
            Err(error) => Err(error.context(format!("cannot list {}", kind.plural))),
        };
        for &name in wanted {
            found.entry(name.clone()).or_insert_with(|| rest.clone());
        }
        found
    }

    async fn scan(
        &self,
        kind: &Kind,
        namespace: Option<&str>,
        wanted: &BTreeSet<&Name>,
        found: &mut ObjectsByName,
    ) -> Result<Scan, ApiError> {
        let mut allowance = (wanted.len() + MIN_WORTH_A_LIST) * ITEMS_PER_REQUEST;
        let mut cursor = String::new();
        loop {
            let limit = allowance.min(PAGE_SIZE);
            let page: Page<Box<RawValue>> = self.page(kind, namespace, limit, &cursor, "application/json").await?;
            for item in page.items.into_iter().flatten() {
                let Listed { metadata } = parse(&item)?;
                let name = Name::new(metadata.namespace.as_deref(), &metadata.name);
                if let Some(name) = name.ok().filter(|name| wanted.contains(name)) {
                    found.insert(name, Ok(Some(Unparsed(item))));
                }
            }
            cursor = page.metadata.r#continue;
            if cursor.is_empty() || found.len() == wanted.len() {
                return Ok(Scan::Complete);
            }
            allowance -= limit;
            if allowance < page.metadata.remaining_item_count.max(1) {
                return Ok(Scan::Abandoned);
            }
        }
    }

    /// The metadata of every object of a kind, in one namespace or in all.
    pub async fn list_metadata(&self, kind: &Kind, namespace: Option<&str>) -> Result<Vec<Listed>, ApiError> {
        const MAX_PAGES: usize = 2000;
        let (mut all, mut cursor) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let page: Page<Listed> = self.page(kind, namespace, PAGE_SIZE, &cursor, METADATA_ONLY).await?;
            all.extend(page.items.into_iter().flatten());
            cursor = page.metadata.r#continue;
            if cursor.is_empty() {
                return Ok(all);
            }
        }
        Err(BackendError::rejected(format!("the list has over {MAX_PAGES} pages")).into())
    }

    async fn page<T: DeserializeOwned>(
        &self,
        kind: &Kind,
        namespace: Option<&str>,
        limit: usize,
        cursor: &str,
        accept: &str,
    ) -> Result<Page<T>, ApiError> {
        self.call(Method::GET, &collection_path(kind, namespace), |request| {
            request.query(&[("limit", limit)]).query(&[("continue", cursor)]).header(ACCEPT, accept)
        })
        .await
    }
}

enum Scan {
    Complete,
    /// The rest of the list would cost more than reading what is still open.
    Abandoned,
}

fn parse<T: DeserializeOwned>(item: &RawValue) -> Result<T, ApiError> {
    serde_json::from_str(item.get()).map_err(|_| ApiError::unexpected_answer(RequestKind::Read))
}

/// Awaits a bounded number of reads at a time, and answers in order.
pub async fn concurrently<T>(reads: Vec<impl Future<Output = T>>) -> Vec<T> {
    toolkit::concurrently(READS_IN_FLIGHT, reads).await
}
