//! Binding a workspace to a repository, and following what comes from there.

use std::time::Duration;

use crate::domain::{
    Binding, BindingRecord, Delivery, DeliveryStatus, ErrorCode, Head, Listing, NewDelivery, Role, Window, Workspace,
    WorkspaceName, WorkspaceSettings,
};
use crate::forge::{self, ForgeError, ForgeErrorKind, Repository};
use crate::notify::Secret;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

const MAX_INCLUDED: usize = 100;

pub struct RepositoryView {
    pub record: BindingRecord,
    /// The branch, and then the open pull requests that have been planned.
    pub heads: Vec<Head>,
    pub webhook_url: Option<String>,
    /// The workspace's webhook secret, if it was made just now.
    pub new_secret: Option<String>,
}

impl Service {
    /// Stores the binding, if its branch can be read. Nothing is planned until the next push or sync.
    pub async fn bind(&self, caller: &Caller, name: &WorkspaceName, mut binding: Binding) -> Result<RepositoryView> {
        caller.require_in(name, Role::Admin)?;
        if binding.include.len() > MAX_INCLUDED {
            return Err(Error::invalid(
                ErrorCode::InvalidRepository,
                format!("`include` has at most {MAX_INCLUDED} folders."),
            ));
        }
        let (root, include) = forge::folders(&binding).map_err(unusable)?;
        binding.folder = root.as_str().to_owned();
        binding.include = include.iter().map(|folder| folder.as_str().to_owned()).collect();
        let commit =
            Repository::open(&binding).map_err(unusable)?.branch_head(&binding.branch).await.map_err(unusable)?;
        let workspace = self.ensure_workspace(caller, name, Role::Admin).await?;
        self.store.bind(&workspace, &binding, commit.as_str(), &caller.actor).await?;
        let new_secret = (!workspace.has_webhook_secret).then(|| Secret::generate().reveal());
        if new_secret.is_some() {
            let settings = WorkspaceSettings { webhook_secret: Some(new_secret.clone()), ..Default::default() };
            self.store.put_workspace(name, &settings, &caller.actor).await?;
        }
        Ok(RepositoryView { new_secret, ..self.repository(caller, name).await? })
    }

    pub async fn repository(&self, caller: &Caller, name: &WorkspaceName) -> Result<RepositoryView> {
        let record = self.bound(&self.workspace(caller, name).await?).await?;
        let mut heads = self.store.heads(record.workspace_id).await?;
        heads.retain(|head| head.commit.is_some());
        let webhook_url = self.public_url.as_ref().map(|url| url.webhook(record.binding.forge));
        Ok(RepositoryView { record, heads, webhook_url, new_secret: None })
    }

    /// The plans that came from the repository can no longer be applied.
    pub async fn unbind(&self, caller: &Caller, name: &WorkspaceName) -> Result<()> {
        let workspace = self.workspace_for(caller, name, Role::Admin).await?;
        self.bound(&workspace).await?;
        Ok(self.store.unbind(&workspace, &caller.actor).await?)
    }

    /// Plans the branch or a pull request as a webhook would, whether or not a file has changed.
    pub async fn sync(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        pull_request: Option<i64>,
        wait: Duration,
    ) -> Result<Delivery> {
        // A plan of the branch may be applied without anyone being asked.
        let role = if pull_request.is_some() { Role::Planner } else { Role::Applier };
        let workspace = self.workspace_for(caller, name, role).await?;
        self.bound(&workspace).await?;
        self.require_room_in_queue(&workspace).await?;
        let delivery = NewDelivery { identity: None, pull_request, sender: &caller.actor.name };
        let id = self.store.receive_delivery(workspace.id, &delivery).await?.id;
        let read = || async { self.store.delivery(id).await?.ok_or_else(|| not_bound(&workspace)) };
        self.await_end(caller, id, wait, read, |delivery| delivery.status != DeliveryStatus::Queued).await
    }

    pub async fn deliveries(&self, caller: &Caller, name: &WorkspaceName, window: Window) -> Result<Listing<Delivery>> {
        Ok(self.store.deliveries(self.workspace(caller, name).await?.id, window).await?)
    }

    async fn bound(&self, workspace: &Workspace) -> Result<BindingRecord> {
        self.store.binding(workspace.id).await?.ok_or_else(|| not_bound(workspace))
    }
}

fn not_bound(workspace: &Workspace) -> Error {
    Error::not_found(ErrorCode::RepositoryNotFound, format!("\"{}\" is bound to no repository.", workspace.name))
}

fn unusable(error: ForgeError) -> Error {
    let hint = match error.kind {
        ForgeErrorKind::Absent => " Check the repository and the branch, and that the token may read them.",
        _ => "",
    };
    Error::invalid(ErrorCode::InvalidRepository, format!("The repository cannot be used: {error}.{hint}"))
}
