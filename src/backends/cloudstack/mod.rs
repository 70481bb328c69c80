//! Apache CloudStack, under the type and attribute names of Terraform's provider.
//!
//! Each resource type has a file or a folder of its own. They read through `lookup` and `object`, plan through
//! `draft`, and write through `writer`.

mod affinity_group;
mod attributes;
mod change;
mod client;
mod draft;
mod group_type;
mod instance;
mod keys;
mod lacking;
mod lookup;
mod network;
mod object;
mod rules;
mod security_group;
mod settings;
mod ssh_keypair;
mod tags;
mod writer;

use async_trait::async_trait;

use super::toolkit::{Lacking, Provider, Settings, Types, Variables};
use crate::engine::BackendError;
use crate::model::{BlockSchema, Str, Value};
use client::{Access, Client, Command};

pub struct CloudStack;

#[async_trait]
impl Provider for CloudStack {
    type Client = Client;

    const CONCURRENCY: usize = 10;
    const VARIABLES: Variables = settings::VARIABLES;
    const LACKING: Lacking = lacking::LACKING;

    fn settings_schema() -> BlockSchema {
        settings::schema()
    }

    fn types() -> Types<Client> {
        Types::default()
            .resource(affinity_group::TYPE)
            .resource(instance::Instances)
            .resource(network::Networks)
            .resource(rules::Rules)
            .resource(security_group::TYPE)
            .resource(ssh_keypair::KeyPairs)
    }

    async fn connect(settings: Settings<'_>) -> Result<Client, BackendError> {
        Client::new(settings::resolve(settings).await?)
    }

    fn endpoint(client: &Client) -> Str {
        client.endpoint()
    }

    async fn probe(client: &Client) -> Result<(), BackendError> {
        client.call(&Command::new("listZones")).await.map(drop)
    }

    async fn inline_files(settings: Settings<'_>) -> Result<Value, BackendError> {
        let Access { url, keys, .. } = settings::resolve(settings).await?;
        let inlined = settings.written.with("config", Value::NULL).with("profile", Value::NULL);
        let inlined = inlined.with("api_url", url.as_str().into()).with("api_key", keys.api_key.into());
        Ok(inlined.with("secret_key", keys.secret.into()))
    }
}
