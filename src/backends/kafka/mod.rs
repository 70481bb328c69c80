//! Kafka, under the type and attribute names of Terraform's provider.
//!
//! All four resource types are described in bulk, and written in batches whose effect shows only a little
//! later. `operations` does that for any [`object::KafkaObject`], and `client` speaks the protocol.

mod acl;
mod attributes;
mod client;
mod credential;
mod object;
mod operations;
mod quota;
mod scope;
mod settings;
mod topic;

use async_trait::async_trait;

use crate::backends::toolkit::{Provider, Settings, Types, Variables};
use crate::engine::BackendError;
use crate::model::{BlockSchema, Str, Value};
use client::Client;
use operations::resource_type;

pub struct Kafka;

#[async_trait]
impl Provider for Kafka {
    type Client = Client;

    /// Writes wait in queues rather than on connections, so this is in effect the size of a batch.
    const CONCURRENCY: usize = 500;
    const VARIABLES: Variables = settings::VARIABLES;

    fn settings_schema() -> BlockSchema {
        settings::schema()
    }

    fn types() -> Types<Client> {
        Types::default()
            .resource(resource_type::<topic::Topic>())
            .resource(resource_type::<acl::Acl>())
            .resource(resource_type::<quota::Entity>())
            .resource(resource_type::<credential::Credential>())
            .data_source(topic::OneTopic)
            .data_source(topic::AllTopics)
    }

    async fn connect(settings: Settings<'_>) -> Result<Client, BackendError> {
        Client::connect(settings::resolve(settings).await?).await
    }

    fn endpoint(client: &Client) -> Str {
        client.endpoint()
    }

    async fn inline_files(settings: Settings<'_>) -> Result<Value, BackendError> {
        settings::inline_files(settings).await
    }
}
