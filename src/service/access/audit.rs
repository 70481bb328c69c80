//! Reading the audit log, and adding the refusals to it.

use super::caller::Caller;
use crate::domain::{AuditAction, AuditFilter, AuditRecord, Listing, Role, Scope, Window, WorkspaceName};
use crate::service::error::Result;
use crate::service::handle::Service;

impl Service {
    /// `workspace` need not exist any more.
    pub async fn audit_log(
        &self,
        caller: &Caller,
        workspace: Option<WorkspaceName>,
        filter: &AuditFilter,
        window: Window,
    ) -> Result<Listing<AuditRecord>> {
        let own = caller.require_somewhere(Role::Admin)?;
        workspace.iter().try_for_each(|name| caller.require_in(name, Role::Admin))?;
        let scope = workspace.as_ref().map_or(own, Scope::of);
        Ok(self.store.audit_log(&scope, filter, window).await?)
    }

    /// Adds a refused request to the audit log. The refusal stands even if that fails.
    pub async fn record_denial(&self, caller: &Caller, attempt: String) {
        if let Err(error) = self.store.audit(caller.actor.audit_entry(AuditAction::AccessDenied, attempt)).await {
            tracing::error!(%error, "cannot record a refusal in the audit log");
        }
    }
}
