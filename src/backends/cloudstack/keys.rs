//! The unique keys of objects, by which others also refer to them.

use std::collections::BTreeSet;

use super::client::{Client, Kind, Record};
use crate::engine::{BackendError, Listed};
use crate::model::{Path, Reference, ReferenceKind, Str, UniqueKey, Value};

/// A kind of object, by CloudStack's word for it.
#[derive(Clone, Copy)]
pub struct KeyKind(pub &'static str);

pub const AFFINITY_GROUP: KeyKind = KeyKind("AffinityGroup");
pub const INSTANCE: KeyKind = KeyKind("VirtualMachine");
pub const KEY_PAIR: KeyKind = KeyKind("SSHKeyPair");
pub const NETWORK: KeyKind = KeyKind("Network");
pub const SECURITY_GROUP: KeyKind = KeyKind("SecurityGroup");

impl KeyKind {
    pub fn with_id(self, id: &str) -> UniqueKey {
        UniqueKey { kind: format!("{} id", self.0).into(), parts: vec![id.into()] }
    }

    /// The key of a name in a project or, without one, in the account.
    pub fn named(self, project: Option<&str>, name: &str) -> UniqueKey {
        UniqueKey { kind: self.0.into(), parts: project.into_iter().chain([name]).map(Str::from).collect() }
    }

    /// The key of `name` in the same project as the object with these attributes. It is `None` while that project is
    /// unknown.
    pub fn in_project_of(self, attributes: &Value, name: &str) -> Option<UniqueKey> {
        let project = attributes.get("project");
        (!project.is_unknown()).then(|| self.named(project.as_str(), name))
    }

    /// The keys of an object whose attribute `name` is unique in its project, and whose id is unique everywhere.
    pub fn keys(self, attributes: &Value, name: &str) -> Vec<UniqueKey> {
        let named = attributes.get(name).as_str().and_then(|name| self.in_project_of(attributes, name));
        named.into_iter().chain(attributes.get("id").as_str().map(|id| self.with_id(id))).collect()
    }

    /// The projects in which the workspace has such objects, with `None` for the account itself.
    pub fn projects(self, scopes: &BTreeSet<UniqueKey>) -> BTreeSet<Option<&str>> {
        let keys = scopes.iter().filter(|key| key.kind == self.0);
        keys.map(|key| if let [project, _] = &key.parts[..] { Some(&**project) } else { None }).collect()
    }

    /// Lists the objects in those projects, except the built-in ones.
    pub async fn list<K: Kind>(
        self,
        client: &Client,
        scopes: &BTreeSet<UniqueKey>,
        is_built_in: fn(&Record<K>) -> bool,
    ) -> Result<Vec<Listed>, BackendError> {
        let mut listed = Vec::new();
        for project in self.projects(scopes) {
            listed.extend(client.all::<K>(project).await?.iter().filter(|record| !is_built_in(record)).map(|record| {
                let id = &record.identity.id.0;
                Listed { key: self.with_id(id), id: record.identity.locate(id).to_string().into() }
            }));
        }
        Ok(listed)
    }
}

/// A reference for each known string of an attribute, which holds one or several.
pub fn references(
    attributes: &Value,
    attribute: &str,
    kind: ReferenceKind,
    key: impl Fn(&str) -> Option<UniqueKey>,
) -> Vec<Reference> {
    let value = attributes.get(attribute);
    let targets = value.items().iter().chain([value]).filter_map(Value::as_str).filter_map(key);
    targets.map(|target| Reference { target, path: Path::ROOT.attribute(attribute), kind }).collect()
}
