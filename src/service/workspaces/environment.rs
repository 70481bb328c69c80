//! Builds the engine's environment from a workspace's settings and connections.

use std::collections::BTreeMap;

use crate::domain::{Credentials, Workspace};
use crate::engine::{Environment, Plugins};
use crate::model::Str;
use crate::service::error::Result;
use crate::service::handle::Service;
pub use crate::service::oidc::issuer::Purpose;
use crate::service::oidc::settings::with_token;
use crate::store::StoreError;

impl Service {
    pub(in crate::service) async fn environment(
        &self,
        workspace: &Workspace,
        purpose: Purpose,
    ) -> Result<Environment, StoreError> {
        let stored = self.store.connections(&workspace.name).await?;
        let main = stored.iter().filter(|connection| !connection.key.read_only);
        let main_connections =
            main.map(|it| (it.key.provider.as_str().into(), it.credentials.settings.clone())).collect();
        let usable = stored.into_iter().filter(|connection| purpose == Purpose::Read || !connection.key.read_only);
        let usable = usable.map(|it| (it.key.provider.into(), it.credentials)).collect();
        Ok(Environment { main_connections, ..self.environment_with(workspace, purpose, usable).await? })
    }

    pub(in crate::service) async fn environment_with(
        &self,
        workspace: &Workspace,
        purpose: Purpose,
        mut connections: BTreeMap<Str, Credentials>,
    ) -> Result<Environment, StoreError> {
        for Credentials { settings, oidc, .. } in connections.values_mut() {
            if let Some(wanted) = oidc {
                *settings = with_token(settings, wanted, self.issue_job_token(workspace, purpose, wanted).await?);
            }
        }
        let commands = connections.iter().filter_map(|(name, it)| Some((name.clone(), it.command.clone()?))).collect();
        Ok(Environment {
            workspace: workspace.terraform_workspace.as_deref().unwrap_or(workspace.name.as_str()).into(),
            backends: self.backends.clone(),
            plugins: self.plugins(Some(workspace)),
            connections: connections.into_iter().map(|(name, credentials)| (name, credentials.settings)).collect(),
            main_connections: BTreeMap::new(),
            commands,
            secrets: Default::default(),
            parallelism: None,
            host_credentials: workspace.host_credentials,
            other_workspaces: self.other_workspaces(workspace),
            has_new_variables: false,
        })
    }

    /// A workspace that does not exist yet has the settings of a new one.
    pub(in crate::service) fn plugins(&self, workspace: Option<&Workspace>) -> Plugins {
        let catalog = self.catalog.clone();
        let Some(workspace) = workspace else { return Plugins { catalog, ..Plugins::default() } };
        let patterns = |texts: &[String]| texts.iter().map(Str::from).collect();
        let (allowed, types) = (patterns(&workspace.allowed_plugins), patterns(&workspace.plugin_types));
        let home = workspace.host_credentials.then(std::env::home_dir).flatten();
        Plugins { catalog, allowed, types, home, allow_commands: workspace.allow_commands, ..Plugins::default() }
    }
}
