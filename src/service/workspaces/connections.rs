//! Provider settings that a workspace stores, so that its documents need no credentials.

use std::sync::Arc;

use super::connection_schema::conform;
use crate::domain::{
    AuditAction, ConnectionKey, ConnectionRecord, Credentials, ErrorCode, Role, Scope, Window, Workspace,
    WorkspacePattern,
};
use crate::engine::{self, Backend, CredentialCommand};
use crate::model::{Diagnostics, Path, ProviderAddress, Quoted, Str, Value, nearest};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::jobs::attempts::isolated;
use crate::service::oidc::issuer::Purpose;
use crate::service::oidc::settings::OidcParams;

pub struct ConnectionParams {
    pub key: ConnectionKey,
    pub settings: Value,
    pub command: Option<CredentialCommand>,
    pub oidc: Option<OidcParams>,
    /// Whether to sign in first, so that wrong credentials cannot replace working ones.
    pub test: bool,
}

impl Service {
    /// Creates the workspace if there is none, since a first plan may already need the connection.
    /// Also gives the endpoint, if the connection was tested.
    pub async fn put_connection(
        &self,
        caller: &Caller,
        workspace: &WorkspacePattern,
        ConnectionParams { key, mut settings, command, oidc, test }: ConnectionParams,
    ) -> Result<(ConnectionRecord, Option<Str>)> {
        caller.require_in(workspace, Role::Admin)?;
        if command.is_some() {
            caller.require_everywhere(Role::Admin, "A credential command runs on the server")?;
        }
        let provider = parse_provider(&key.provider)?;
        if oidc.is_some() && self.public_url().is_none() {
            let detail = "An OIDC token names the server's --public-url as its issuer, and this server has none.";
            return Err(Error::invalid(ErrorCode::NoPublicUrl, detail));
        }
        let oidc = oidc.map(|oidc| oidc.resolve(&provider.name, &mut settings)).transpose()?;
        let mut credentials = Credentials { settings, command, oidc };
        let tester = self.first_match(workspace).await?;
        let mut attempts = Vec::new();
        for backend in self.backends_named(tester.as_ref(), &provider.name).await? {
            let mut problems = Diagnostics::default();
            let settings = conform(&backend.schema().settings, &credentials.settings, &Path::ROOT, &mut problems);
            attempts.push(problems.or_ok(settings));
        }
        let settings = attempts.into_iter().reduce(|first, next| first.or_else(|problems| next.or(Err(problems))));
        let settings = settings.unwrap_or_else(|| Err(Diagnostics::default()));
        credentials.settings = settings.map_err(|problems| Error::diagnosed(ErrorCode::InvalidConnection, problems))?;
        let owner = self.ensure_owner(caller, workspace).await?;
        let endpoint =
            if test { Some(self.sign_in(caller, workspace, &key, credentials.clone()).await?) } else { None };
        Ok((self.store.put_connection(&owner, key, credentials, &caller.actor).await?, endpoint))
    }

    pub async fn connections(&self, caller: &Caller, workspace: &WorkspacePattern) -> Result<Vec<ConnectionRecord>> {
        self.require_owner(caller, workspace, Role::Viewer).await?;
        Ok(self.store.connections(workspace).await?)
    }

    /// Gives the endpoint that the stored credentials reach.
    pub async fn test_connection(&self, caller: &Caller, name: &WorkspacePattern, key: &ConnectionKey) -> Result<Str> {
        let owner = self.owner(caller, name).await?;
        parse_provider(&key.provider)?;
        let stored = self.store.connections(&owner.name).await?.into_iter().find(|stored| stored.key == *key);
        self.sign_in(caller, name, key, stored.ok_or_else(|| no_connection(name, key))?.credentials).await
    }

    pub async fn delete_connection(&self, caller: &Caller, name: &WorkspacePattern, key: &ConnectionKey) -> Result<()> {
        let owner = self.owner(caller, name).await?;
        parse_provider(&key.provider)?;
        if self.store.delete_connection(&owner, key, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(ErrorCode::ConnectionNotFound, format!("\"{name}\" has no {key} of its own.")))
    }

    /// The workspace that is named, or the newest that the pattern matches.
    async fn first_match(&self, name: &WorkspacePattern) -> Result<Option<Workspace>> {
        Ok(self.store.workspaces(&Scope::of(name.clone()), Window { before: None, limit: 1 }).await?.items.pop())
    }

    async fn sign_in(
        &self,
        caller: &Caller,
        name: &WorkspacePattern,
        key: &ConnectionKey,
        credentials: Credentials,
    ) -> Result<Str> {
        let provider = parse_provider(&key.provider)?;
        self.store.audit(caller.actor.audit_entry(AuditAction::ConnectionTest, key.to_string()).about(name)).await?;
        let workspace = &self.first_match(name).await?.unwrap_or_else(|| Workspace::stand_in(name));
        // Each set of credentials is tested as the jobs that rely on it would use it.
        let purpose = if key.read_only { Purpose::Read } else { Purpose::Write };
        let connections = [(key.provider.as_str().into(), credentials)].into();
        let environment = self.environment_with(workspace, purpose, connections).await?;
        let environment = self.prepare_sign_in(workspace, purpose, environment).await?;
        let endpoint = isolated(async move || engine::test_connection(&environment, &provider).await).await;
        endpoint.flatten().map_err(|problem| Error::diagnosed(ErrorCode::ConnectionFailed, problem.into()))
    }

    /// The native backend of that name and the workspace's plugins, of which there must be one.
    pub(in crate::service) async fn backends_named(
        &self,
        workspace: Option<&Workspace>,
        name: &str,
    ) -> Result<Vec<Arc<dyn Backend>>> {
        let plugins = self.plugins(workspace).named(name).await;
        let plugins = plugins.map_err(|error| Error::invalid(ErrorCode::PluginUnavailable, error.message))?;
        let native = self.backends.get(name).cloned();
        let backends: Vec<_> = native.into_iter().chain(plugins.into_iter().map(|plugin| plugin.backend)).collect();
        if !backends.is_empty() {
            return Ok(backends);
        }
        let hint = nearest(name, self.backends.keys()).map_or_else(
            || format!("There are: {}.", Vec::from_iter(self.backends.keys().cloned()).join(", ")),
            |name| format!("Did you mean \"{name}\"?"),
        );
        Err(Error::invalid(ErrorCode::UnknownProvider, format!("There is no provider \"{name}\". {hint}")))
    }
}

fn no_connection(workspace: &WorkspacePattern, key: &ConnectionKey) -> Error {
    Error::not_found(ErrorCode::ConnectionNotFound, format!("\"{workspace}\" has no {key}."))
}

pub fn parse_provider(text: &str) -> Result<ProviderAddress> {
    let (name, alias) = text.split_once('.').map_or((text, None), |(name, alias)| (name, Some(alias)));
    let is_name = |part: &str| {
        (1..=100).contains(&part.len()) && part.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
    };
    if is_name(name) && alias.is_none_or(is_name) {
        return Ok(ProviderAddress { alias: alias.map(Into::into), ..ProviderAddress::default_for(name) });
    }
    Err(Error::invalid(
        ErrorCode::UnknownProvider,
        format!("{} is neither NAME nor NAME.ALIAS of a provider.", Quoted(text)),
    ))
}
