//! A workspace that follows a state in Terraform's own bucket. trueup only reads there.

use std::sync::Arc;

use super::backend::Succession;
use crate::backends::{Sighting, look_at};
use crate::domain::{
    Actor, ErrorCode, FollowedState, LockRequest, Manager, Role, Workspace, WorkspaceId, WorkspaceName,
};
use crate::engine::ConnectContext;
use crate::model::{Code, Diagnostic, FilePath, StateLocation};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::workspaces::environment::Purpose;
use crate::store::StoreError;

impl Service {
    /// Stores the location, if its state can be read and continues the workspace's. `force` takes any state.
    pub async fn follow_state(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        location: StateLocation,
        force: bool,
    ) -> Result<FollowedState> {
        let workspace = self.ensure_workspace(caller, name, Role::Admin).await?;
        self.require_open_to_terraform(caller, &workspace).await?;
        let sighting = self.look(&workspace, &location, None).await?;
        let succession = if force { Succession::Any } else { Succession::NoOlder };
        // Only a state that was accepted is followed, and only a followed one's lock is copied.
        self.take_in_file(caller, &workspace, &sighting, succession).await?;
        self.store.follow_state(&workspace, &location, &caller.actor).await?;
        self.take_in_lock(caller, &workspace, &sighting).await?;
        self.followed_state(caller, name).await
    }

    pub async fn followed_state(&self, caller: &Caller, name: &WorkspaceName) -> Result<FollowedState> {
        let followed = self.store.followed_state(self.workspace(caller, name).await?.id).await?;
        followed.ok_or_else(|| Error::not_found(ErrorCode::NotFound, format!("\"{name}\" follows no state.")))
    }

    /// The workspace keeps the last state that it has read.
    pub async fn unfollow_state(&self, caller: &Caller, name: &WorkspaceName) -> Result<()> {
        let workspace = self.workspace_for(caller, name, Role::Admin).await?;
        self.followed_state(caller, name).await?;
        Ok(self.store.unfollow_state(&workspace, &caller.actor).await?)
    }

    /// Brings a followed state and its lock up to date. Gives the reason if that has failed.
    pub(in crate::service) async fn look_at_bucket(&self, id: WorkspaceId) -> Result<Option<Diagnostic>, StoreError> {
        let Some(followed) = self.store.followed_state(id).await? else { return Ok(None) };
        let workspace = self.store.workspace(id).await?;
        if workspace.managed_by != Manager::Terraform {
            return Ok(None);
        }
        let caller = &Caller::planner(Actor::without_token("terraform", &followed.location.backend), &workspace.name);
        let looked = async {
            let sighting = self.look(&workspace, &followed.location, followed.tag.as_deref()).await?;
            self.take_in_file(caller, &workspace, &sighting, Succession::NoOlder).await?;
            self.take_in_lock(caller, &workspace, &sighting).await
        };
        let cause = match looked.await {
            Ok(()) => return Ok(None),
            // Another look has come first.
            Err(Error::Refused(refusal)) if refusal.code == ErrorCode::StateChanged => return Ok(None),
            Err(error) => error.to_string(),
        };
        self.store.note_look(id, Err(&cause)).await?;
        Ok(Some(Diagnostic::error(Code::Incomplete, "Cannot follow Terraform's state", cause)))
    }

    async fn look(&self, workspace: &Workspace, location: &StateLocation, tag: Option<&str>) -> Result<Sighting> {
        let (files, others) = (Arc::default(), self.other_workspaces(workspace));
        let mut context = ConnectContext::new(files, FilePath::ROOT, workspace.host_credentials, others);
        context.variables = self.process_variables(workspace, Purpose::Read).await?;
        let unusable = |error| Error::invalid(ErrorCode::InvalidState, format!("The state cannot be read: {error}."));
        look_at(location, tag, &context).await.map_err(unusable)
    }

    async fn take_in_file(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        sighting: &Sighting,
        succession: Succession,
    ) -> Result<()> {
        let Some(content) = sighting.content.clone() else { return Ok(()) };
        let lock_id = self.store.terraform_lock(workspace.id).await?.map(|lock| lock.request.id);
        self.store_terraform_file(caller, workspace, content, lock_id, succession).await
    }

    /// `workspace` is as it was before the file was taken in.
    async fn take_in_lock(&self, caller: &Caller, workspace: &Workspace, sighting: &Sighting) -> Result<()> {
        let was_at_work = self.store.terraform_lock(workspace.id).await?.is_some_and(|lock| lock.request.may_write);
        let lock = sighting.lock.as_deref().map(LockRequest::described_by);
        self.store.copy_lock(workspace.id, lock.as_ref()).await?;
        self.store.note_look(workspace.id, Ok(sighting.tag.as_deref())).await?;
        let has_changed = self.store.workspace(workspace.id).await?.serial != workspace.serial;
        if (was_at_work || has_changed) && lock.is_none_or(|lock| !lock.may_write) {
            self.after_terraform(caller, workspace.id).await?;
        }
        Ok(())
    }
}
