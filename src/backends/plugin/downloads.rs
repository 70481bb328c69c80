//! Downloads the plugins that a command on the user's own machine lacks.

use std::collections::HashMap;
use std::path::PathBuf;

use tokio::sync::Mutex;

use super::host::blocking;
use super::install::{download, resolve, token_variable};
use super::mirror::{archive_path, save_archive};
use crate::engine::{BackendError, ErrorClass, PluginRequest};
use crate::model::{ProviderSource, Str};

/// A provider, and the constraints on its version.
type Wanted = (ProviderSource, Vec<Str>);

pub struct Downloads {
    /// The mirror that they go into.
    pub(super) folder: PathBuf,
    /// The sources of the lock file. They say which of the public registries its checksums come from.
    locked: Vec<ProviderSource>,
    /// A registry that cannot be reached is waited for only once.
    outcomes: Mutex<HashMap<Wanted, Result<(), String>>>,
}

impl Downloads {
    pub fn new(folder: PathBuf, locked: Vec<ProviderSource>) -> Self {
        Self { folder, locked, outcomes: Mutex::default() }
    }

    pub(super) async fn fetch(&self, request: &PluginRequest) -> Result<(), BackendError> {
        let (mut outcomes, key) = (self.outcomes.lock().await, (request.source.clone(), request.constraints.clone()));
        let outcome = match outcomes.get(&key) {
            Some(earlier) => earlier.clone(),
            None => self.fetch_anew(request).await,
        };
        outcomes.insert(key, outcome.clone());
        outcome.map_err(|cause| {
            let source = request.source.short();
            let message = format!(
                "This machine has no fitting version of {source}, and none can be downloaded. {cause} \
                 --plugin-dir names a folder of plugins."
            );
            BackendError::new(ErrorClass::Absent, message)
        })
    }

    async fn fetch_anew(&self, request: &PluginRequest) -> Result<(), String> {
        let source = self.locked.iter().find(|it| it.is_same_provider(&request.source)).unwrap_or(&request.source);
        let token = std::env::var(token_variable(source.host())).ok();
        let request = PluginRequest { source: source.clone(), ..request.clone() };
        let offer = resolve(&request, token.as_deref()).await.map_err(|error| error.message)?;
        let archive = download(&offer).await.map_err(|error| error.message)?;
        let path = self.folder.join(archive_path(source, &offer.release.version));
        let saved = blocking(move || save_archive(archive.path(), &path)).await;
        saved.map_err(|error| format!("It cannot be saved in {}: {error}.", self.folder.display()))
    }
}
