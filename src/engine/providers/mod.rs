//! Chooses the backend of each type, connects to it, and makes every call to it.

mod backends;
mod bulk;
mod choice;
mod client;
mod environment;
mod key;
mod known_secrets;
mod listener;
mod load;
mod migrate;
mod open_resources;
mod retry;
mod settings;
mod sign_in;
mod validate;

pub(super) use backends::JobBackends;
pub use backends::{StoredSchemas, keys_of, schema_of};
pub(super) use bulk::{Query, find_all, read_all, side_effects_of};
pub(super) use choice::StoredWorkspace;
pub(super) use client::ProviderClient;
pub use environment::{Environment, Parallelism};
pub use key::BackendKind;
pub(super) use key::ClientKey;
pub use known_secrets::KnownSecrets;
pub use listener::{Credential, Listener};
pub(super) use load::{load_configuration, load_plugin_of};
pub(super) use migrate::{migrate, migration_of, needs_migration};
pub(super) use open_resources::OpenResources;
pub(super) use retry::Backoff;
pub(super) use settings::{bind_alike, register_secrets};
pub use sign_in::test_connection;
pub use validate::{MissingPlugin, Validation, validate};
