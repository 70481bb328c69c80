//! Roles, databases, schemas and memberships, under the names of Terraform's `postgresql` provider.

mod client;
mod settings;
mod types;

use async_trait::async_trait;

use crate::backends::toolkit::{Lacking, Provider, Settings, Types, Variables};
use crate::engine::BackendError;
use crate::model::{BlockSchema, Str, Value};
use client::Client;

pub struct Postgresql;

#[async_trait]
impl Provider for Postgresql {
    type Client = Client;

    const CONCURRENCY: usize = 4;
    const VARIABLES: Variables = settings::VARIABLES;
    const LACKING: Lacking = Lacking {
        prefix: "postgresql_",
        resources: "default_privileges extension function grant physical_replication_slot publication \
                    replication_slot security_label server subscription user_mapping",
        data_sources: "schemas sequences tables",
    };

    fn settings_schema() -> BlockSchema {
        settings::schema()
    }

    fn types() -> Types<Client> {
        Types::default().resources([types::ROLE, types::DATABASE, types::SCHEMA, types::MEMBERSHIP])
    }

    async fn connect(settings: Settings<'_>) -> Result<Client, BackendError> {
        Client::open(settings::resolve(settings).await?).await
    }

    fn endpoint(client: &Client) -> Str {
        client.access.endpoint().into()
    }

    async fn inline_files(settings: Settings<'_>) -> Result<Value, BackendError> {
        let Some(roots) = settings.pem("sslrootcert").await? else { return Ok(settings.written.clone()) };
        Ok(settings.written.with("sslrootcert", Value::from(&*String::from_utf8_lossy(&roots))))
    }
}
