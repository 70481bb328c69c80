//! Reads every page of a list, and reads many objects in few requests.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use uuid::Uuid;

use super::answer::{Id, decode, failure};
use super::command::Command;
use super::http::Client;
use crate::backends::toolkit;
use crate::engine::{BackendError, ErrorClass};

/// Up to this many objects are asked for one by one, rather than picked from a list of all.
const FEW: usize = 3;
const READS_IN_FLIGHT: usize = 8;
const EVERY_PROJECT: &str = "-1";

/// The fields that are particular to one kind of object.
pub trait Kind: DeserializeOwned + Send + Sync {
    /// The command that lists them.
    const LIST: &'static str;
    /// The key of the array in a list.
    const ITEM: &'static str;
    /// The parameter that filters a list by name.
    const NAME_FILTER: &'static str = "name";
    const HAS_ID: bool = true;

    /// Whether the object has been deleted, although the server still lists it.
    fn is_gone(&self) -> bool {
        false
    }
}

pub struct Record<K> {
    pub identity: Identity,
    pub fields: K,
}

/// The fields that every kind has. Only a key pair may lack an id.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub id: Id,
    pub name: String,
    pub project: Option<String>,
    pub projectid: Option<Id>,
}

/// Where an object is. It prints as an import id: `[PROJECT/]ID`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locator {
    /// The project's name or UUID.
    pub project: Option<String>,
    /// The object's UUID or, for a key pair, its name.
    pub id: String,
}

type Outcome<T> = Result<T, BackendError>;

impl Client {
    /// Reads every page of a list. A list that ends short of its own count is an error.
    pub async fn list<T: DeserializeOwned>(&self, command: &Command, item: &str) -> Outcome<Vec<T>> {
        let (mut items, mut count, mut page) = (Vec::new(), None, 1);
        let (mut client, mut size) = (self.clone(), self.shared.page_size.load(Ordering::Relaxed));
        loop {
            let body = match client.call(&command.clone().with("page", page).with("pagesize", size)).await {
                Ok(body) => body,
                Err(error) => {
                    size = page_limit(&error).filter(|&limit| page == 1 && limit < size).ok_or(error)?;
                    self.shared.page_size.store(size, Ordering::Relaxed);
                    continue;
                }
            };
            let batch: Vec<T> = decode::<Option<_>>(command, &body[item])?.unwrap_or_default();
            count = decode::<Option<usize>>(command, &body["count"])?.or(count);
            let received = batch.len();
            items.extend(batch);
            match count {
                Some(count) if items.len() < count && received == 0 => {
                    let cause = format!("the list ends after {} of its {count} objects", items.len());
                    return Err(failure(command, ErrorClass::Transient, cause));
                }
                Some(count) if items.len() < count => {}
                None if received == size => {}
                _ => return Ok(items),
            }
            (client, page) = (self.with_throttle_wait(), page + 1);
        }
    }

    /// Lists all objects of a project or, without one, those of the account itself.
    pub async fn all<K: Kind>(&self, project: Option<&str>) -> Outcome<Vec<Arc<Record<K>>>> {
        self.records(Command::new(K::LIST).maybe("projectid", self.project_id(project).await?)).await
    }

    async fn records<K: Kind>(&self, command: Command) -> Outcome<Vec<Arc<Record<K>>>> {
        let mut records = Vec::new();
        for item in self.list::<Json>(&command, K::ITEM).await? {
            let record: Record<K> = Record { identity: decode(&command, &item)?, fields: decode(&command, &item)? };
            if K::HAS_ID && record.identity.id.0.is_empty() {
                return Err(failure(
                    &command,
                    ErrorClass::Rejected,
                    format!("the answer has a {} without an id", K::ITEM),
                ));
            }
            records.extend((!record.fields.is_gone()).then(|| Arc::new(record)));
        }
        Ok(records)
    }

    /// Reads objects by id, and answers in order. A list can skip an object when another is deleted between two
    /// pages, and omits other accounts' objects, so only a request for its id proves an object absent.
    pub async fn by_id<K: Kind>(&self, wanted: &[Locator]) -> Vec<Outcome<Option<Arc<Record<K>>>>> {
        let mut listed = HashMap::new();
        for (project, ids) in by_project(wanted) {
            listed.insert(project, self.list_if_many::<K>(project, ids).await);
        }
        let (client, listed) = (&if wanted.len() > 1 { self.with_throttle_wait() } else { self.clone() }, &listed);
        let reads = wanted.iter().map(|locator| async move {
            match listed[&locator.project.as_deref()].as_ref().map_err(Clone::clone)?.get(&locator.id) {
                Some(record) => Ok(Some(record.clone())),
                None => client.get(locator).await,
            }
        });
        concurrently(reads.collect()).await
    }

    async fn list_if_many<K: Kind>(
        &self,
        project: Option<&str>,
        mut ids: Vec<&str>,
    ) -> Outcome<HashMap<String, Arc<Record<K>>>> {
        let mut listed = HashMap::new();
        for scope in self.scopes(project).await? {
            if ids.len() > FEW {
                let records = self.records::<K>(Command::new(K::LIST).maybe("projectid", scope)).await?;
                listed.extend(records.into_iter().map(|record| (record.identity.id.0.clone(), record)));
                ids.retain(|id| !listed.contains_key(*id));
            }
        }
        Ok(listed)
    }

    pub async fn get<K: Kind>(&self, locator: &Locator) -> Outcome<Option<Arc<Record<K>>>> {
        for scope in self.scopes(locator.project.as_deref()).await? {
            let command = Command::new(K::LIST).with("id", &locator.id).with("listall", true).maybe("projectid", scope);
            let records = match self.records::<K>(command).await {
                Err(error) if error.class == ErrorClass::Absent => return Ok(None),
                records => records?,
            };
            if let Some(record) = records.into_iter().find(|record| record.identity.id.0 == locator.id) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// The values of `projectid` under which to look for an id. Without a project, all are searched, so that an
    /// object in one does not look deleted.
    async fn scopes(&self, project: Option<&str>) -> Outcome<Vec<Option<String>>> {
        Ok(self.project_id(project).await?.map_or_else(|| vec![None, Some(EVERY_PROJECT.into())], |id| vec![Some(id)]))
    }

    /// The objects with exactly each of these names. The server's own filter also matches parts of names.
    pub async fn by_name<K: Kind>(&self, wanted: &[Locator]) -> Vec<Outcome<Vec<Arc<Record<K>>>>> {
        let mut listed = HashMap::new();
        for (project, names) in by_project(wanted) {
            listed.insert(project, self.index_by_name::<K>(project, &names).await);
        }
        let pick = |locator: &Locator| {
            let index = listed[&locator.project.as_deref()].as_ref().map_err(Clone::clone)?;
            Ok(index.get(&locator.id).cloned().unwrap_or_default())
        };
        wanted.iter().map(pick).collect()
    }

    async fn index_by_name<K: Kind>(
        &self,
        project: Option<&str>,
        names: &[&str],
    ) -> Outcome<HashMap<String, Vec<Arc<Record<K>>>>> {
        let command = Command::new(K::LIST).maybe("projectid", self.project_id(project).await?);
        let filter = if let [only] = names { Some(only) } else { None };
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for record in self.records::<K>(command.maybe(K::NAME_FILTER, filter)).await? {
            index.entry(record.identity.name.clone()).or_default().push(record);
        }
        Ok(index)
    }
}

fn by_project(wanted: &[Locator]) -> BTreeMap<Option<&str>, Vec<&str>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for locator in wanted {
        groups.entry(locator.project.as_deref()).or_default().push(locator.id.as_str());
    }
    groups
}

fn page_limit(error: &BackendError) -> Option<usize> {
    let (_, rest) = error.message.split_once("max allowed page size value: ")?;
    rest.split(' ').next()?.parse().ok().filter(|&limit| limit > 0)
}

/// Awaits a bounded number of reads at a time, and answers in order.
pub async fn concurrently<T>(reads: Vec<impl Future<Output = T>>) -> Vec<T> {
    toolkit::concurrently(READS_IN_FLIGHT, reads).await
}

impl Identity {
    /// The locator of `id` in this object's project. It uses the project's UUID, which survives a rename.
    pub fn locate(&self, id: &str) -> Locator {
        Locator::new(self.projectid.as_ref().map(|project| &*project.0), id)
    }
}

impl Locator {
    pub fn new(project: Option<&str>, id: &str) -> Self {
        Self { project: project.filter(|project| !project.is_empty()).map(Into::into), id: id.into() }
    }

    /// Parses `[PROJECT/]ID`. Either name may contain a slash, but a UUID does not.
    pub fn parse(text: &str) -> Self {
        let parts = text.rsplit_once('/').filter(|(_, id)| Uuid::try_parse(id).is_ok()).or(text.split_once('/'));
        parts.map_or_else(|| Self::new(None, text), |(project, id)| Self::new(Some(project), id))
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.project.is_some() || self.id.contains('/') {
            write!(f, "{}/", self.project.as_deref().unwrap_or_default())?;
        }
        f.write_str(&self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_locator_survives_slashes_in_names() {
        const UUID: &str = "0b6f3c1e-5a52-4c0e-9d57-3f1f4f0c2a11";
        for (project, id) in [(None, UUID), (Some("shop/eu"), UUID), (None, "keys/ops"), (Some(UUID), "keys/ops")] {
            let locator = Locator::new(project, id);
            assert_eq!(Locator::parse(&locator.to_string()), locator);
        }
    }
}
