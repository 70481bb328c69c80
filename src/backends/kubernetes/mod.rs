//! Kubernetes, under the type and attribute names of Terraform's provider.
//!
//! `typed` has a short file for each resource with a schema of its own, and `manifest` handles any kind at all.
//! Both read and delete through `lookup`.

mod access;
mod client;
mod cluster;
mod contents;
mod editors;
mod inventory;
mod json;
mod lacking;
mod lookup;
mod managed_fields;
mod manifest;
mod names;
mod sharing;
mod target;
mod typed;
mod watch;

use async_trait::async_trait;
use tokio::sync::OwnedMutexGuard;

use super::toolkit::{Lacking, Provider, Settings, Types, Variables};
use crate::engine::{BackendError, ChangedObject, Discovered, Edit, Feed, Notices, Watched};
use crate::model::{BlockSchema, Str, UniqueKey, Value};
use access::Access;
use client::Client;
use cluster::Cluster;
use target::Target;
use typed::{DEFINITIONS, IgnoredKeys};

pub struct Kubernetes;

#[async_trait]
impl Provider for Kubernetes {
    type Client = Cluster;

    const CONCURRENCY: usize = 32;
    const VARIABLES: Variables = access::VARIABLES;
    const LACKING: Lacking = lacking::LACKING;
    const RUNS_CREDENTIAL_COMMAND: bool = true;

    fn settings_schema() -> BlockSchema {
        access::schema()
    }

    fn types() -> Types<Cluster> {
        Types::default().resources(DEFINITIONS).resource(manifest::Manifest).data_sources(DEFINITIONS)
    }

    fn alias(type_name: &str) -> Option<&str> {
        type_name.strip_suffix("_v1")
    }

    async fn connect(settings: Settings<'_>) -> Result<Cluster, BackendError> {
        let ignored_keys = IgnoredKeys {
            annotations: access::patterns(settings, "ignore_annotations")?,
            labels: access::patterns(settings, "ignore_labels")?,
        };
        let client = Client::connect(Access::resolve(settings).await?).await?;
        Ok(Cluster { client, ignored_keys, locks: Default::default(), read_kinds: Default::default() })
    }

    fn endpoint(cluster: &Cluster) -> Str {
        cluster.client.endpoint()
    }

    async fn discover(_: &str, given: Settings<'_>) -> Result<Discovered, BackendError> {
        access::discover(given).await
    }

    fn key_of_plugins(plugin_type: &str, attributes: &Value) -> Option<UniqueKey> {
        Target::of(plugin_type, attributes)?.key()
    }

    fn watched(type_name: &str, attributes: &Value) -> Option<Watched> {
        watch::watched(type_name, attributes)
    }

    async fn watch(cluster: Cluster, feed: Feed) -> Result<Notices, BackendError> {
        watch::watch(cluster.client, feed).await
    }

    async fn editors(cluster: &Cluster, changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
        editors::of_all(&cluster.client, changed).await
    }

    fn guards(plugin_type: &str) -> bool {
        sharing::is_applied(plugin_type)
    }

    async fn guard(
        cluster: &Cluster,
        plugin_type: &str,
        before: &Value,
        attributes: &Value,
    ) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        cluster.locks.acquire(&cluster.client, plugin_type, before, attributes).await
    }
}
