//! Asking for drift checks, and reading their reports.

use std::time::Duration;

use crate::domain::{
    CheckCause, DriftCheckId, DriftRecord, DriftStatus, ErrorCode, FindingId, Listing, Role, Scope, Window, Workspace,
    WorkspaceName,
};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::StoreError;

impl Service {
    pub async fn submit_drift_check(
        &self,
        caller: &Caller,
        key: Option<String>,
        name: &WorkspaceName,
    ) -> Result<DriftCheckId> {
        let workspace = self.workspace_for(caller, name, Role::Planner).await?;
        self.require_room_in_queue(&workspace).await?;
        let id = self.store.queue_drift_check(&workspace, CheckCause::Request, &caller.requesting(key)).await?;
        tracing::info!(drift_check = %id, workspace = %name, "queued a drift check");
        Ok(id)
    }

    pub async fn drift_check(&self, caller: &Caller, id: DriftCheckId, wait: Duration) -> Result<DriftRecord> {
        let missing = || Error::not_found(ErrorCode::DriftCheckNotFound, format!("There is no drift check {id}."));
        let read = || async {
            self.store
                .drift_check_or_successor(id)
                .await?
                .filter(|check| caller.has_role_in(&check.workspace, Role::Viewer))
                .ok_or_else(missing)
        };
        self.await_end(caller, id, wait, read, |check| check.status.has_ended()).await
    }

    pub async fn drift_checks(
        &self,
        caller: &Caller,
        workspace: Option<&WorkspaceName>,
        window: Window,
    ) -> Result<Listing<DriftRecord>> {
        Ok(self.store.drift_checks(&self.list_scope(caller, workspace).await?, window).await?)
    }

    /// Gives or withdraws an acknowledgement, which makes reverts leave the finding alone until it changes.
    pub async fn acknowledge(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        id: FindingId,
        is_given: bool,
    ) -> Result<()> {
        let workspace = self.workspace_for(caller, name, Role::Applier).await?;
        if self.store.acknowledge(&workspace, id, is_given, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(
            ErrorCode::FindingNotFound,
            format!("\"{name}\" has no open drift {id}. It may have changed since."),
        ))
    }

    pub(in crate::service) async fn latest_check(
        &self,
        workspace: &Workspace,
    ) -> Result<Option<DriftRecord>, StoreError> {
        let (scope, window) = (Scope::of(&workspace.name), Window { before: None, limit: 1 });
        Ok(self.store.latest_drift_checks(&scope, None, window).await?.items.pop())
    }

    /// Each workspace's latest finished check.
    pub async fn latest_drift_checks(
        &self,
        caller: &Caller,
        workspace: Option<&WorkspaceName>,
        status: Option<DriftStatus>,
        window: Window,
    ) -> Result<Listing<DriftRecord>> {
        Ok(self.store.latest_drift_checks(&self.list_scope(caller, workspace).await?, status, window).await?)
    }
}
