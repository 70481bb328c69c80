//! What a backend says of its system as a whole.

use async_trait::async_trait;
use tokio::sync::OwnedMutexGuard;

use super::settings::{Settings, Variables};
use super::types::Types;
use crate::engine::{BackendError, ChangedObject, Discovered, Edit, Feed, Notices, Watched};
use crate::model::{BlockSchema, Mode, Str, UniqueKey, Value};

/// A native backend: its settings, its types, and how to reach its system.
#[async_trait]
pub trait Provider: Send + Sync + 'static {
    /// One system, reached with one set of credentials. Every type is handed this.
    type Client: Send + Sync + 'static;

    /// How many writes may be in flight. A backend whose protocol batches asks for many, and joins them.
    const CONCURRENCY: usize;
    const VARIABLES: Variables = &[];
    const LACKING: Lacking = Lacking { prefix: "", resources: "", data_sources: "" };
    /// Whether the client runs a connection's credential command itself. Otherwise the engine does, and adds
    /// the settings that the command prints.
    const RUNS_CREDENTIAL_COMMAND: bool = false;

    /// The arguments of the `provider` block.
    fn settings_schema() -> BlockSchema;

    fn types() -> Types<Self::Client>;

    /// A second name for a resource type or a data source.
    fn alias(_type_name: &str) -> Option<&str> {
        None
    }

    async fn connect(settings: Settings<'_>) -> Result<Self::Client, BackendError>;

    /// Names the system, in a normal form and without credentials.
    fn endpoint(client: &Self::Client) -> Str;

    /// Shows that the credentials are accepted, where connecting has not.
    async fn probe(_: &Self::Client) -> Result<(), BackendError> {
        Ok(())
    }

    /// Gathers, for `trueup connect`, settings that will work on another machine. `name` is the provider's.
    async fn discover(name: &str, given: Settings<'_>) -> Result<Discovered, BackendError> {
        let found = given.with_variables(name, &Self::settings_schema())?;
        let settings = Self::inline_files(Settings::new(&found, given.context, Self::VARIABLES)).await?;
        Ok(Discovered { settings, command: None })
    }

    /// Replaces each path among discovered settings with what the file holds.
    async fn inline_files(settings: Settings<'_>) -> Result<Value, BackendError> {
        Ok(settings.written.clone())
    }

    /// See [`Backend::key_of_plugins`](crate::engine::Backend::key_of_plugins).
    fn key_of_plugins(_plugin_type: &str, _attributes: &Value) -> Option<UniqueKey> {
        None
    }

    /// See [`Backend::watched`](crate::engine::Backend::watched).
    fn watched(_type_name: &str, _attributes: &Value) -> Option<Watched> {
        None
    }

    /// Follows a feed that [`Provider::watched`] has named.
    async fn watch(_: Self::Client, feed: Feed) -> Result<Notices, BackendError> {
        Err(feed.unsupported())
    }

    /// See [`Session::editors`](crate::engine::Session::editors).
    async fn editors(_: &Self::Client, _changed: &[ChangedObject<'_>]) -> Vec<Vec<Edit>> {
        Vec::new()
    }

    /// Whether a write of this type by the provider's plugin needs [`Provider::guard`] first.
    fn guards(_plugin_type: &str) -> bool {
        false
    }

    /// See [`Session::guard`](crate::engine::Session::guard).
    async fn guard(
        _: &Self::Client,
        _plugin_type: &str,
        _before: &Value,
        _attributes: &Value,
    ) -> Result<Option<OwnedMutexGuard<()>>, BackendError> {
        Ok(None)
    }
}

/// The types that only Terraform's provider has, so that they are not reported as typing mistakes.
pub struct Lacking {
    /// What each type's name starts with, such as `postgresql_`.
    pub prefix: &'static str,
    /// The rest of each name, separated by spaces.
    pub resources: &'static str,
    pub data_sources: &'static str,
}

impl Lacking {
    pub(super) fn contains(&self, mode: Mode, type_name: &str) -> bool {
        let names = match mode {
            Mode::Managed => self.resources,
            Mode::Data => self.data_sources,
            Mode::Ephemeral => "",
        };
        type_name.strip_prefix(self.prefix).is_some_and(|rest| names.split_whitespace().any(|name| name == rest))
    }
}
