//! Finds out from the cluster which kind of object a manifest is.

use std::collections::BTreeMap;

use super::schema::check_scope;
use crate::backends::kubernetes::client::Client;
use crate::backends::kubernetes::lookup::Location;
use crate::backends::kubernetes::names::{Kind, Name, split_api_version};
use crate::engine::BackendError;
use crate::model::{Quoted, ResourceSchema, Value};

/// The manifests of one cluster. `plan` and `write` add their own methods.
pub struct Manifests<'a> {
    pub client: &'a Client,
    pub schema: &'a ResourceSchema,
}

impl Manifests<'_> {
    async fn kind(&self, api_version: &str, kind: &str) -> Result<Option<Kind>, BackendError> {
        let (group, version) = split_api_version(api_version);
        self.client.kind(group, version, kind).await
    }

    pub async fn kind_of(&self, manifest: &Value) -> Result<Option<Kind>, BackendError> {
        let field = |name| manifest.get(name).as_str().unwrap_or_default();
        self.kind(field("apiVersion"), field("kind")).await
    }

    pub async fn locate(&self, attributes: &Value) -> Result<Location, BackendError> {
        let manifest = attributes.get("manifest");
        located(self.kind_of(manifest).await?, Name::of(manifest.get("metadata"))?)
    }

    pub async fn locate_id(&self, id: &str) -> Result<Location, BackendError> {
        let parts: Option<BTreeMap<&str, &str>> = id.split(',').map(|part| part.split_once('=')).collect();
        let mut parts = parts.unwrap_or_default();
        match ["apiVersion", "kind", "namespace", "name"].map(|key| parts.remove(key)) {
            [Some(api_version), Some(kind), namespace, Some(name)] if parts.is_empty() => {
                located(self.kind(api_version, kind).await?, Name::new(namespace, name)?)
            }
            _ => Err(BackendError::rejected(format!(
                "the id of a manifest is apiVersion=VERSION,kind=KIND,[namespace=NAMESPACE,]name=NAME, not {}",
                Quoted(id)
            ))),
        }
    }
}

fn located(kind: Option<Kind>, name: Name) -> Result<Location, BackendError> {
    kind.map(|kind| check_scope(&kind, name.namespace().is_some()).map(|()| (kind, name))).transpose()
}
