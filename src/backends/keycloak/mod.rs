//! Keycloak, under the type and attribute names of Terraform's provider.
//!
//! `types` has a short file for each kind of object that the server stores, `entity` reads and writes any of them,
//! and `entity_type` makes each a resource type. `membership` has the types that only link such objects.

mod client;
mod data_source;
mod entity;
mod entity_type;
mod events;
mod field;
mod keys;
mod lacking;
mod membership;
mod settings;
mod side_effects;
mod state_file;
mod types;

use async_trait::async_trait;

use super::toolkit::{Lacking, Provider, Settings, Types, Variables};
use crate::engine::{BackendError, ChangedObject, Edit, Feed, Notices, Watched};
use crate::model::{BlockSchema, Str, Value};
use client::Client;
use entity_type::EntityType;

pub struct Keycloak;

#[async_trait]
impl Provider for Keycloak {
    type Client = Client;

    const CONCURRENCY: usize = 8;
    const VARIABLES: Variables = settings::VARIABLES;
    const LACKING: Lacking = lacking::LACKING;

    fn settings_schema() -> BlockSchema {
        settings::schema()
    }

    fn types() -> Types<Client> {
        Types::default()
            .resources(types::ENTITIES.map(EntityType))
            .resources(membership::MEMBERSHIPS)
            .data_sources(data_source::SOURCES)
    }

    async fn connect(settings: Settings<'_>) -> Result<Client, BackendError> {
        let client = settings::client(settings)?;
        if settings.flag("initial_login")?.unwrap_or(true) {
            client.log_in().await?;
        }
        Ok(client)
    }

    fn endpoint(client: &Client) -> Str {
        client.endpoint()
    }

    fn watched(type_name: &str, attributes: &Value) -> Option<Watched> {
        events::watched(type_name, attributes)
    }

    async fn watch(client: Client, feed: Feed) -> Result<Notices, BackendError> {
        events::watch(client, feed).await
    }

    async fn editors(client: &Client, changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
        events::editors(client, changed).await
    }
}
