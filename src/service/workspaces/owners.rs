//! Finds what a setting belongs to: one workspace, or a pattern whose workspaces all share it.

use crate::domain::{Owner, OwnerId, Role, Workspace, WorkspacePattern};
use crate::service::access::caller::Caller;
use crate::service::error::Result;
use crate::service::handle::Service;

impl Service {
    /// Requires `role` in all workspaces of the pattern. A workspace that is named must exist.
    pub(in crate::service) async fn require_owner(
        &self,
        caller: &Caller,
        name: &WorkspacePattern,
        role: Role,
    ) -> Result<()> {
        match name.name() {
            Some(workspace) => self.workspace_for(caller, &workspace, role).await.map(drop),
            None => caller.require_in(name, role),
        }
    }

    /// The owner whose settings an admin wants to change. A workspace that is named must exist.
    pub(in crate::service) async fn owner(&self, caller: &Caller, name: &WorkspacePattern) -> Result<Owner> {
        self.require_owner(caller, name, Role::Admin).await?;
        self.ensure_owner(caller, name).await
    }

    /// As [`Self::owner`], but creates the workspace if there is none.
    pub(in crate::service) async fn ensure_owner(&self, caller: &Caller, name: &WorkspacePattern) -> Result<Owner> {
        caller.require_in(name, Role::Admin)?;
        let Some(workspace) = name.name() else { return Ok(self.store.ensure_pattern(name).await?) };
        let Workspace { id, .. } = self.store.ensure_workspace(&workspace, &caller.actor).await?;
        Ok(Owner { id: OwnerId(id.0), name: name.clone() })
    }
}
