//! Binding a repository by its stacks file.

use super::bindings::{BindingName, EVERYWHERE, unusable};
use super::reading::read_stacks_file;
use super::views::RepositoryView;
use crate::domain::{Binding, DeliveryCause, ErrorCode, Notice, RefName, Role, Scope, StacksSettings};
use crate::model::FilePath;
use crate::notify::Secret;
use crate::service::access::caller::Caller;
use crate::service::access::tokens::check_scope;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::names::check_name;
use crate::store::NewStacksBinding;

pub struct StacksParams {
    pub name: String,
    pub binding: Binding,
    pub file: FilePath,
    /// Without it, the file may name only the workspaces that it names now.
    pub scope: Option<Scope>,
    pub required_approvals: Option<u8>,
    pub repository_only: Option<bool>,
}

impl Service {
    /// Creates the file's workspaces and the forge's webhook. Nothing is planned until the next push or sync.
    pub async fn bind_stacks(&self, caller: &Caller, params: StacksParams) -> Result<RepositoryView> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        let StacksParams { name, mut binding, file, scope, required_approvals, repository_only } = params;
        let invalid = |detail: String| Error::invalid(ErrorCode::InvalidRepository, detail);
        check_name(ErrorCode::InvalidRepository, &name)?;
        let (repository, commit) = self.open_for_binding(&mut binding).await?;
        let earlier = self.store.stacks_bindings().await?.into_iter().find(|bound| bound.name == name);
        let place = |it: &Binding| (it.forge, it.server.clone(), it.repository_id, it.branch.clone());
        if let Some(other) = earlier.as_ref().map(|it| &it.binding).filter(|it| place(it) != place(&binding)) {
            let Binding { server, repository, branch, .. } = other;
            let detail = format!("\"{name}\" is {server}/{repository}, branch {branch}. Give this one another name.");
            return Err(Error::conflict(ErrorCode::InvalidRepository, detail));
        }
        let stacks = read_stacks_file(&repository, &commit, &file).await.map_err(unusable)?.map_err(invalid)?;
        let scope = scope.unwrap_or_else(|| Scope::Only(stacks.0.keys().map(Into::into).collect()));
        check_scope(&scope).map_err(invalid)?;
        let settings =
            StacksSettings { file, scope, required_approvals: required_approvals.map(i16::from), repository_only };
        let (stacks, refusals) = self.sort_stacks(earlier.map(|bound| bound.id), &settings, &stacks, true).await?;
        if let Some(refusal) = refusals.into_iter().next() {
            return Err(invalid(refusal));
        }
        let webhook_secret = &Secret::generate().reveal();
        let new =
            NewStacksBinding { name: &name, binding: &binding, settings: &settings, stacks: &stacks, webhook_secret };
        let id = self.store.bind_stacks(&new, commit.as_str(), &caller.actor).await?;

        let view = self.repository(caller, &BindingName::Own(name)).await?;
        let secret = self.store.binding_secret(id).await?.unwrap_or_default();
        let webhook_problem = match &view.webhook_url {
            Some(url) => repository.subscribe(url, &secret).await.err().map(|error| error.to_string()),
            None => Some("the server has no --public-url".to_owned()),
        };
        self.learn_paths_now(&repository, &commit, &view).await;
        // What a pull request's file has named in vain may be allowed now.
        for pull in view.refs.iter().filter(|it| it.name != RefName::Branch && it.problem.is_some()) {
            self.store
                .receive_delivery(id, &Notice::new(DeliveryCause::Sync, pull.name.clone(), &caller.actor.name), None)
                .await?;
        }
        Ok(RepositoryView { webhook_secret: webhook_problem.is_some().then_some(secret), webhook_problem, ..view })
    }

    pub async fn repositories(&self, caller: &Caller) -> Result<Vec<RepositoryView>> {
        caller.require_everywhere(Role::Viewer, EVERYWHERE)?;
        let mut views = Vec::new();
        for bound in self.store.stacks_bindings().await? {
            let stacks = self.store.stacks(bound.id).await?;
            views.push(self.repository_view(bound, stacks).await?);
        }
        Ok(views)
    }
}
