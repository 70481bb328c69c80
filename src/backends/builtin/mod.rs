//! Terraform's built-in provider, whose types need no outside system.

mod data;
mod remote_state;
mod stores;

use async_trait::async_trait;

pub use self::stores::{Bucket, Sighting, download, look_at};
use crate::backends::toolkit::{Provider, Settings, Types};
use crate::engine::{BackendError, ConnectContext};
use crate::model::{BlockSchema, Str};

pub struct Builtin;

#[async_trait]
impl Provider for Builtin {
    type Client = ConnectContext;

    /// Writes cost nothing here, so the journal may as well commit many at once.
    const CONCURRENCY: usize = 512;

    fn settings_schema() -> BlockSchema {
        BlockSchema::default()
    }

    fn types() -> Types<Self::Client> {
        Types::default().resource(data::TerraformData).data_source(remote_state::RemoteState)
    }

    async fn connect(settings: Settings<'_>) -> Result<Self::Client, BackendError> {
        Ok(settings.context.for_later_use())
    }

    fn endpoint(_: &Self::Client) -> Str {
        Str::new_static("builtin")
    }
}
