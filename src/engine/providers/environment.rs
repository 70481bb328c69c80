//! What a workspace lends to one job.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::KnownSecrets;
use crate::engine::backend::{Backends, CredentialCommand, NoWorkspaces, OtherWorkspaces, Plugins};
use crate::model::{ProviderAddress, Str, Value};

#[derive(Clone)]
pub struct Environment {
    /// The value of `terraform.workspace`.
    pub workspace: Str,
    pub backends: Arc<Backends>,
    pub plugins: Plugins,
    /// Stored provider settings, by `name` or `name.alias`, each in the shape of the provider's schema.
    pub connections: BTreeMap<Str, Value>,
    /// The settings that applies use, where `connections` may have read-only ones in their place.
    pub main_connections: BTreeMap<Str, Value>,
    /// The commands that give some of those connections fresh credentials.
    pub commands: BTreeMap<Str, CredentialCommand>,
    /// It starts empty, and the job adds to it.
    pub secrets: KnownSecrets,
    /// Whether documents may use the server's own files and environment.
    pub host_credentials: bool,
    pub other_workspaces: Arc<dyn OtherWorkspaces>,
    pub parallelism: Option<Parallelism>,
    /// Whether a stored variable may have changed since the stored provider settings were worked out.
    pub has_new_variables: bool,
}

/// The requester's limit on how many objects a job plans or writes at once, over all of its providers.
#[derive(Clone)]
pub struct Parallelism {
    pub(super) limit: usize,
    pub(super) turns: Arc<Semaphore>,
}

impl Parallelism {
    pub fn new(limit: NonZeroU16) -> Self {
        let limit = limit.get().into();
        Self { limit, turns: Arc::new(Semaphore::new(limit)) }
    }
}

impl Environment {
    /// For a command on the user's own machine. It has that machine's credentials, and nothing of any workspace.
    pub fn local(workspace: Str, backends: Arc<Backends>, plugins: Plugins) -> Self {
        Self {
            workspace,
            backends,
            plugins,
            connections: BTreeMap::new(),
            main_connections: BTreeMap::new(),
            commands: BTreeMap::new(),
            secrets: KnownSecrets::default(),
            host_credentials: true,
            other_workspaces: Arc::new(NoWorkspaces),
            parallelism: None,
            has_new_variables: false,
        }
    }

    pub(in crate::engine) fn has_connection(&self, provider: &ProviderAddress) -> bool {
        self.connections.contains_key(connection_name(provider).as_str())
    }
}

pub(super) fn connection_name(provider: &ProviderAddress) -> String {
    match &provider.alias {
        Some(alias) => format!("{}.{alias}", provider.name),
        None => provider.name.to_string(),
    }
}
