//! Finds out which kinds the cluster serves, and where.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;

use super::bulk::concurrently;
use super::cache::{Served, VersionsByGroup};
use super::error::ApiError;
use super::http::Client;
use super::objects::version_path;
use crate::backends::kubernetes::names::{Kind, Scope};
use crate::engine::{BackendError, ErrorClass};
use crate::model::Str;

#[derive(Deserialize)]
struct Groups {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: Str,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    version: Str,
}

#[derive(Deserialize)]
struct Resources {
    resources: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
struct Resource {
    name: Str,
    kind: Str,
    namespaced: bool,
    verbs: Option<Vec<Str>>,
}

impl Client {
    /// Finds a kind in this version or, failing that, in any other, since an object outlives the version that it was
    /// written in.
    pub async fn kind(&self, group: &str, version: &str, name: &str) -> Result<Option<Kind>, BackendError> {
        let groups = self.groups().await?;
        let (asked, others): (Vec<_>, Vec<_>) = groups.get(group).into_iter().flatten().partition(|it| *it == version);
        for version in asked.into_iter().chain(others) {
            if let Some(served) = self.served(group, version).await?.iter().find(|served| served.kind.name == name) {
                return Ok(Some(served.kind.clone()));
            }
        }
        Ok(None)
    }

    /// Every kind whose objects can be listed and deleted, each in one version. Groups that do not answer are left
    /// out.
    pub async fn stored_kinds(&self) -> Result<Vec<Kind>, BackendError> {
        let groups = self.groups().await?;
        let versions = groups.iter().flat_map(|(group, versions)| versions.iter().map(move |version| (group, version)));
        let mut kinds = BTreeMap::new();
        // An extension server that is down, as metrics servers often are, must not stop a plan.
        for served in
            concurrently(versions.map(|(group, version)| self.served(group, version)).collect()).await.iter().flatten()
        {
            for Served { kind, .. } in served.iter().filter(|served| served.is_stored) {
                kinds.entry((kind.group.clone(), kind.name.clone())).or_insert_with(|| kind.clone());
            }
        }
        Ok(kinds.into_values().collect())
    }

    /// The OpenAPI schemas of the kind's group and version, by name.
    pub async fn schemas(&self, kind: &Kind) -> Result<Arc<Json>, ApiError> {
        let mut schemas = self.discovered.schemas.lock().await;
        if let Some(known) = schemas.get(&kind.api_version()) {
            return Ok(known.clone());
        }
        let mut document: Json =
            self.fetch(&[vec!["openapi", "v3"], version_path(&kind.group, &kind.version)].concat()).await?;
        let fetched = Arc::new(document.pointer_mut("/components/schemas").map(Json::take).unwrap_or_default());
        schemas.insert(kind.api_version(), fetched.clone());
        Ok(fetched)
    }

    /// Makes the next look-up in a group ask the cluster again.
    pub async fn forget_group(&self, group: &str) {
        *self.discovered.groups.lock().await = None;
        self.discovered.kinds.lock().await.retain(|(known, _), _| known != group);
    }

    async fn groups(&self) -> Result<Arc<VersionsByGroup>, BackendError> {
        let mut groups = self.discovered.groups.lock().await;
        if let Some(known) = &*groups {
            return Ok(known.clone());
        }
        let listed: Groups =
            self.fetch(&["apis"]).await.map_err(|error| error.context("cannot list the API groups"))?;
        let named = (listed.groups.into_iter())
            .map(|group| (group.name, group.versions.into_iter().map(|listed| listed.version).collect()));
        Ok(groups.insert(Arc::new(named.chain([(Str::default(), vec!["v1".into()])]).collect())).clone())
    }

    async fn served(&self, group: &str, version: &str) -> Result<Arc<[Served]>, BackendError> {
        let key = (Str::from(group), Str::from(version));
        if let Some(known) = self.discovered.kinds.lock().await.get(&key) {
            return Ok(known.clone());
        }
        let listed: Resources = match self.fetch(&version_path(group, version)).await {
            Ok(listed) => listed,
            // The group was listed a moment ago, so it is being added or removed.
            Err(error) if matches!(error.class, ErrorClass::Absent | ErrorClass::Rejected) => {
                self.forget_group(group).await;
                return Err(BackendError::new(ErrorClass::Transient, format!("{group}/{version} is not being served")));
            }
            Err(error) => return Err(error.context(format!("cannot list the kinds of {group}/{version}"))),
        };
        let whole_objects = listed.resources.into_iter().flatten().filter(|resource| !resource.name.contains('/'));
        let served: Arc<[Served]> = whole_objects.map(|resource| resource.served(&key.0, &key.1)).collect();
        self.discovered.kinds.lock().await.insert(key, served.clone());
        Ok(served)
    }
}

impl Resource {
    fn served(self, group: &Str, version: &Str) -> Served {
        let is_stored = ["list", "delete"].iter().all(|needed| self.verbs.iter().flatten().any(|verb| verb == needed));
        let scope = if self.namespaced { Scope::Namespace } else { Scope::Cluster };
        let kind = Kind { group: group.clone(), version: version.clone(), name: self.kind, plural: self.name, scope };
        Served { kind, is_stored }
    }
}
