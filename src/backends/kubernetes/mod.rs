//! Kubernetes, under the type and attribute names of Terraform's provider.
//!
//! `typed` has a short file for each resource with a schema of its own, and `manifest` handles any
//! kind at all. `session` holds what the two share.

mod access;
mod client;
mod contents;
mod editors;
mod inventory;
mod lacking;
mod manifest;
mod names;
mod session;
mod sharing;
mod typed;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use crate::engine::{Backend, BackendError, ConnectContext, Discovered, Session};
use crate::model::{Object, ProviderSchema, ResourceSchema, Str, Value};
use access::{Access, Settings};
use client::Client;

pub struct Kubernetes(ProviderSchema);

impl Kubernetes {
    pub fn new() -> Self {
        let mut resources = by_both_names(typed::DEFINITIONS.map(typed::Definition::resource));
        resources.insert(manifest::TYPE.into(), Arc::new(manifest::schema()));
        let data_sources = by_both_names(typed::DEFINITIONS.map(typed::data_source::schema));
        Self(ProviderSchema { settings: access::schema(), resources, data_sources, lacks: lacking::lacks })
    }
}

fn by_both_names(schemas: impl IntoIterator<Item = ResourceSchema>) -> BTreeMap<Str, Arc<ResourceSchema>> {
    let named = schemas.into_iter().map(Arc::new).flat_map(|schema| {
        [(schema.name.trim_end_matches("_v1").into(), schema.clone()), (schema.name.clone(), schema)]
    });
    named.collect()
}

#[async_trait]
impl Backend for Kubernetes {
    fn schema(&self) -> &ProviderSchema {
        &self.0
    }

    async fn connect(&self, written: &Value, context: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        let settings = Settings { written, context };
        let foreign_keys = typed::ForeignKeys {
            annotations: settings.patterns("ignore_annotations")?,
            labels: settings.patterns("ignore_labels")?,
        };
        let client = Client::connect(Access::resolve(&settings).await?).await?;
        Ok(Arc::new(session::Cluster { client, foreign_keys, turns: Default::default() }))
    }

    fn guards(&self, plugin_type: &str) -> bool {
        sharing::is_applied(plugin_type)
    }

    fn runs_credential_command(&self) -> bool {
        true
    }

    async fn discover(&self, _: &str, given: &Value, context: &ConnectContext) -> Result<Discovered, BackendError> {
        access::discover(given, context).await
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, attributes: &Value) -> Option<Result<Object, BackendError>> {
        Some(match typed::Definition::of(schema) {
            Some(definition) => definition.take_over(schema, attributes),
            None => manifest::take_over(schema, attributes),
        })
    }
}
