//! What differs from one resource type to the next.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;

use super::client::{Client, Kind, Locator, Record};
use super::view::{OwedStart, View};
use super::writer::Writer;
use super::{affinity_group, instance, network, rules, security_group, ssh_keypair};
use crate::engine::{BackendError, Listed};
use crate::model::{Attribute, Diagnostics, Diff, Path, Presence, ResourceSchema, Type, UniqueKey, Value};

pub const TYPES: [&dyn ResourceType; 6] = [
    &affinity_group::AffinityGroups,
    &instance::Instances,
    &network::Networks,
    &rules::Rules,
    &security_group::SecurityGroups,
    &ssh_keypair::KeyPairs,
];

/// `None` where the object is not there.
pub type Sighting = Result<Option<View>, BackendError>;

pub struct Wanted<'a> {
    pub locator: Locator,
    /// The object as it was planned or stored; null for an import.
    pub known: &'a Value,
    pub owed_start: Option<OwedStart>,
}

/// The attributes that an object will have, while they are being decided.
pub struct Draft<'a> {
    pub attributes: Value,
    /// What the document says.
    pub arguments: &'a Value,
    /// What is there, unless the object is to be made.
    pub live: Option<&'a Value>,
    pub is_import: bool,
    pub owes_start: bool,
    pub replaces: Vec<Path>,
    pub warnings: Diagnostics,
}

pub struct Change<'a> {
    pub locator: Locator,
    pub live: &'a Value,
    pub planned: &'a Value,
    pub diff: Diff,
}

/// A write only sends its requests. The session then reads the result.
#[async_trait]
pub trait ResourceType: Sync {
    fn name(&self) -> &'static str;

    fn schema(&self) -> ResourceSchema;

    async fn read(&self, client: &Client, wanted: &[Wanted<'_>]) -> Vec<Sighting>;

    /// Whatever holds the names of planned objects.
    async fn find(&self, client: &Client, planned: &[&Value]) -> Vec<Sighting>;

    async fn import(&self, client: &Client, locator: Locator) -> Sighting {
        self.read_one(client, locator, &Value::NULL).await
    }

    async fn read_one(&self, client: &Client, locator: Locator, known: &Value) -> Sighting {
        self.read(client, &[Wanted { locator, known, owed_start: None }]).await.pop().unwrap_or(Ok(None))
    }

    /// See [`crate::engine::Session::claim`].
    fn claim(&self, _imported: &Value, _arguments: &Value) -> Option<Value> {
        None
    }

    async fn list(&self, client: &Client, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError>;

    async fn contents(&self, _client: &Client, _locator: &Locator) -> Result<Vec<UniqueKey>, BackendError> {
        Ok(Vec::new())
    }

    /// Refuses what is sure to fail, and decides what the schema cannot.
    async fn plan(&self, _client: &Client, _draft: &mut Draft<'_>) -> Result<(), BackendError> {
        Ok(())
    }

    async fn create(&self, writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError>;

    async fn update(&self, _writer: &mut Writer<'_>, _change: &Change<'_>) -> Result<(), BackendError> {
        Err(BackendError::rejected(format!("CloudStack cannot change a {} in place", self.name())))
    }

    async fn delete(&self, writer: &mut Writer<'_>, locator: &Locator, live: &Value) -> Result<(), BackendError>;
}

/// [`ResourceType::read`] for a type whose list shows all of it.
pub async fn read_by_id<K: Kind>(
    client: &Client,
    wanted: &[Wanted<'_>],
    view: fn(&Record<K>, &Value) -> View,
) -> Vec<Sighting> {
    let found = client.by_id::<K>(&Vec::from_iter(wanted.iter().map(|it| &it.locator))).await;
    found.into_iter().zip(wanted).map(|(found, wanted)| Ok(found?.map(|record| view(&record, wanted.known)))).collect()
}

/// The objects that have the name and project of each of `planned`.
pub async fn namesakes<K: Kind>(client: &Client, planned: &[&Value]) -> Vec<Result<Vec<Arc<Record<K>>>, BackendError>> {
    let locate = |planned: &&Value| Locator::new(text(planned, "project"), text(planned, "name").unwrap_or_default());
    client.by_name(&Vec::from_iter(&Vec::from_iter(planned.iter().map(locate)))).await
}

/// [`ResourceType::find`] for a type whose names are unique within a project.
pub async fn find_by_name<K: Kind>(
    client: &Client,
    planned: &[&Value],
    view: fn(&Record<K>, &Value) -> View,
) -> Vec<Sighting> {
    let found = namesakes::<K>(client, planned).await.into_iter().zip(planned);
    found.map(|(found, planned)| Ok(found?.first().map(|record| view(record, planned)))).collect()
}

impl Draft<'_> {
    pub fn set(&mut self, attribute: &str, value: Value) {
        self.attributes = self.attributes.with(attribute, value);
    }

    /// The text of an attribute, where it is known and is not what is there already.
    pub fn new_text(&self, attribute: &str) -> Option<&str> {
        text(&self.attributes, attribute).filter(|new| self.live.and_then(|live| text(live, attribute)) != Some(new))
    }

    pub fn is_omitted(&self, attribute: &str) -> bool {
        self.arguments.get(attribute).is_null()
    }

    pub fn replace_for(&mut self, attribute: &str) {
        self.replaces.push(Path::ROOT.attribute(attribute));
    }

    /// Attributes that only count at creation and cannot be read back. An import takes the document's word.
    pub fn replace_for_unseen(&mut self, attributes: &[&str]) {
        let Some(live) = self.live.filter(|_| !self.is_import) else { return };
        for attribute in attributes {
            if live.get(attribute) != self.attributes.get(attribute) {
                self.replace_for(attribute);
            }
        }
    }
}

impl Change<'_> {
    pub fn alters(&self, attribute: &str) -> bool {
        let path = Path::ROOT.attribute(attribute);
        self.diff.iter().any(|difference| difference.path.is_within(&path))
    }

    /// The planned text of an attribute that changes.
    pub fn new_text(&self, attribute: &str) -> Option<&str> {
        self.alters(attribute).then(|| text(self.planned, attribute).unwrap_or_default())
    }
}

pub fn id() -> Attribute {
    Attribute::server_owned("id", Type::String)
}

pub fn project() -> Attribute {
    Attribute::optional("project", Type::String).replaces().described("By name or UUID.")
}

pub fn unmanaged_when_omitted(name: &str, ty: Type) -> Attribute {
    Attribute::new(name, ty, Presence::UnmanagedWhenOmitted)
}

pub fn defaults_to_name(name: &str) -> Attribute {
    Attribute::defaulted(name, Type::String, |body| body.get("name").clone())
}

/// A known string that is not empty.
pub fn text<'a>(body: &'a Value, attribute: &str) -> Option<&'a str> {
    body.get(attribute).as_str().filter(|text| !text.is_empty())
}

pub fn required<'a>(body: &'a Value, attribute: &str) -> Result<&'a str, BackendError> {
    text(body, attribute).ok_or_else(|| invalid(attribute, "must not be empty"))
}

pub fn texts<'a>(body: &'a Value, attribute: &str) -> Vec<&'a str> {
    body.get(attribute).items().iter().filter_map(Value::as_str).collect()
}

pub fn invalid(attribute: &str, problem: impl Display) -> BackendError {
    BackendError::rejected(format!("{attribute} {problem}")).at(Path::ROOT.attribute(attribute))
}
