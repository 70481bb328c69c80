//! Binding one workspace to a repository, and the requests that any binding takes.

use std::time::Duration;

use super::views::RepositoryView;
use crate::domain::{
    Binding, BindingRecord, Delivery, DeliveryCause, DeliveryStatus, ErrorCode, Listing, Notice, RefName, Role, Stack,
    StackRecord, Window, WorkspaceId, WorkspaceName, WorkspaceSettings,
};
use crate::forge::{CommitId, ForgeError, ForgeErrorKind, Repository};
use crate::notify::Secret;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::StoreError;

pub(super) const EVERYWHERE: &str = "A stacks file reaches beyond any one workspace";

/// How a request names a binding.
pub enum BindingName {
    /// The binding that this workspace follows, as far as it concerns the workspace.
    OfWorkspace(WorkspaceName),
    /// A binding that has a stacks file.
    Own(String),
}

impl Service {
    /// Stores the binding, if its branch can be read. Nothing is planned until the next push or sync.
    pub async fn bind(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        mut binding: Binding,
        stack: Stack,
    ) -> Result<RepositoryView> {
        caller.require_in(name, Role::Admin)?;
        let (repository, commit) = self.open_for_binding(&mut binding).await?;
        let workspace = self.ensure_workspace(caller, name, Role::Admin).await?;
        if let Some((bound, _)) = self.binding_of(workspace.id).await? {
            require_own_binding(name, &bound)?;
        }
        self.store.bind_workspace(&workspace, &binding, &stack, commit.as_str(), &caller.actor).await?;
        let webhook_secret = (!workspace.has_webhook_secret).then(|| Secret::generate().reveal());
        if webhook_secret.is_some() {
            let settings = WorkspaceSettings { webhook_secret: Some(webhook_secret.clone()), ..Default::default() };
            self.store.put_workspace(name, &settings, &caller.actor).await?;
        }
        let view = self.repository(caller, &BindingName::OfWorkspace(name.clone())).await?;
        self.learn_paths_now(&repository, &commit, &view).await;
        Ok(RepositoryView { webhook_secret, ..view })
    }

    pub async fn repository(&self, caller: &Caller, name: &BindingName) -> Result<RepositoryView> {
        let (bound, stacks) = self.find_binding(caller, name, Role::Viewer).await?;
        let mut view = self.repository_view(bound, stacks).await?;
        if let BindingName::OfWorkspace(_) = name {
            let is_visible = |name: &WorkspaceName| caller.has_role_in(name, Role::Viewer);
            view.stacks.iter_mut().for_each(|it| it.record.stack.depends_on.retain(is_visible));
        }
        Ok(view)
    }

    /// The plans that came from the repository can no longer be applied.
    pub async fn unbind(&self, caller: &Caller, name: &BindingName) -> Result<()> {
        let (bound, _) = self.find_binding(caller, name, Role::Admin).await?;
        if let BindingName::OfWorkspace(workspace) = name {
            require_own_binding(workspace, &bound)?;
        }
        Ok(self.store.unbind(&bound, &caller.actor).await?)
    }

    /// Plans the branch or a pull request as a webhook would, whether or not a file has changed.
    pub async fn sync(
        &self,
        caller: &Caller,
        name: &BindingName,
        pull_request: Option<i64>,
        wait: Duration,
    ) -> Result<Delivery> {
        // A plan of the branch may be applied without anyone being asked.
        let role = if pull_request.is_some() { Role::Planner } else { Role::Applier };
        let (bound, stacks) = self.find_binding(caller, name, role).await?;
        let subject = pull_request.map_or(RefName::Branch, RefName::PullRequest);
        let mut notice = Notice::new(DeliveryCause::Sync, subject, &caller.actor.name);
        if let BindingName::OfWorkspace(_) = name {
            for stack in stacks {
                self.require_room_in_queue(&self.store.workspace(stack.workspace_id).await?).await?;
                notice.stacks.push(stack.workspace);
            }
        }
        let id = self.store.receive_delivery(bound.id, &notice, None).await?.id;
        let read = || async { self.store.delivery(id).await?.ok_or_else(|| not_bound(name)) };
        self.await_end(caller, id, wait, read, |delivery| delivery.status != DeliveryStatus::Queued).await
    }

    pub async fn deliveries(&self, caller: &Caller, name: &BindingName, window: Window) -> Result<Listing<Delivery>> {
        let BindingName::OfWorkspace(name) = name else {
            return Ok(self
                .store
                .deliveries(self.find_binding(caller, name, Role::Viewer).await?.0.id, window)
                .await?);
        };
        let Some(stack) = self.store.stack(self.workspace(caller, name).await?.id).await? else {
            return Ok(Listing { items: Vec::new(), next: None });
        };
        let mut listing = self.store.deliveries(stack.binding_id, window).await?;
        listing.items.retain(|delivery| delivery.notice.stacks.is_empty() || delivery.notice.stacks.contains(name));
        Ok(listing)
    }

    /// The binding that a workspace follows, and its stack there.
    pub(in crate::service) async fn binding_of(
        &self,
        workspace: WorkspaceId,
    ) -> Result<Option<(BindingRecord, StackRecord)>, StoreError> {
        let Some(stack) = self.store.stack(workspace).await? else { return Ok(None) };
        Ok(self.store.binding(stack.binding_id).await?.map(|bound| (bound, stack)))
    }

    /// Reads the branch, and gives the binding the repository's id.
    pub(super) async fn open_for_binding(&self, binding: &mut Binding) -> Result<(Repository, CommitId)> {
        let repository = self.forges.open(binding).await.map_err(unusable)?;
        let commit = repository.branch_head(&binding.branch).await.map_err(unusable)?;
        binding.repository_id = Some(repository.identify(None).await.map_err(unusable)?.id);
        Ok((repository, commit))
    }

    /// So that the first pull request is as cheap as any other. What fails now is read then.
    pub(super) async fn learn_paths_now(&self, repository: &Repository, commit: &CommitId, view: &RepositoryView) {
        let mut stacks = Vec::from_iter(view.stacks.iter().map(|stack| stack.record.clone()));
        _ = self.learn_paths(repository, commit, &mut stacks).await;
    }

    /// The binding, with those of its stacks that the name stands for.
    async fn find_binding(
        &self,
        caller: &Caller,
        name: &BindingName,
        role: Role,
    ) -> Result<(BindingRecord, Vec<StackRecord>)> {
        match name {
            BindingName::OfWorkspace(workspace) => {
                let found = self.binding_of(self.workspace_for(caller, workspace, role).await?.id).await?;
                found.map(|(bound, stack)| (bound, vec![stack])).ok_or_else(|| not_bound(name))
            }
            BindingName::Own(own) => {
                caller.require_everywhere(role, EVERYWHERE)?;
                let found = self.store.stacks_bindings().await?.into_iter().find(|bound| bound.name == *own);
                let bound = found.ok_or_else(|| not_bound(name))?;
                Ok(self.store.stacks(bound.id).await.map(|stacks| (bound, stacks))?)
            }
        }
    }
}

fn require_own_binding(workspace: &WorkspaceName, bound: &BindingRecord) -> Result<()> {
    let Some(settings) = &bound.stacks else { return Ok(()) };
    let (file, repository) = (&settings.file, &bound.binding.repository);
    let detail = format!("\"{workspace}\" is a stack of {repository}. Change it in the file {file} there.");
    Err(Error::conflict(ErrorCode::InvalidRepository, detail))
}

fn not_bound(name: &BindingName) -> Error {
    let detail = match name {
        BindingName::OfWorkspace(workspace) => format!("\"{workspace}\" is bound to no repository."),
        BindingName::Own(name) => format!("No repository is bound as {name:?}."),
    };
    Error::not_found(ErrorCode::RepositoryNotFound, detail)
}

pub(super) fn unusable(error: ForgeError) -> Error {
    let hint = match error.kind {
        ForgeErrorKind::Absent => " Check the repository and the branch, and that the token may read them.",
        _ => "",
    };
    Error::invalid(ErrorCode::InvalidRepository, format!("The repository cannot be used: {error}.{hint}"))
}
