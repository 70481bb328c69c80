//! The plugin host, as the engine sees it.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::host::HostSettings;
use super::job::Job;
use super::launcher::Launcher;
use super::packages::Packages;
use super::spares::Spares;
use crate::engine::{BackendError, JobSetup, Plugin, PluginCatalog, PluginJob, PluginRequest};
use crate::model::ProviderSource;

pub struct PluginHost {
    packages: Arc<Packages>,
    settings: Arc<HostSettings>,
    spares: Arc<Spares>,
}

impl PluginHost {
    pub fn new(packages: Packages, settings: HostSettings) -> Self {
        Self { packages: Arc::new(packages), spares: Arc::new(Spares::new(settings.spares)), settings: settings.into() }
    }
}

#[async_trait]
impl PluginCatalog for PluginHost {
    async fn sources(&self, name: &str) -> Result<BTreeSet<ProviderSource>, BackendError> {
        Ok(self.packages.named(name).await?.iter().map(|candidate| candidate.release().source).collect())
    }

    async fn load(&self, request: &PluginRequest) -> Result<Plugin, BackendError> {
        Arc::new(Job::new(self.packages.clone(), Launcher::outside_jobs(self.settings.clone()))).load(request).await
    }

    fn start_job(self: Arc<Self>, setup: JobSetup) -> Arc<dyn PluginJob> {
        Arc::new(Job::new(self.packages.clone(), Launcher::for_job(self.settings.clone(), setup, self.spares.clone())))
    }
}
