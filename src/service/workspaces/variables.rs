//! Values that a workspace stores, so that no plan has to send them.

use crate::domain::{ErrorCode, Role, VariableRecord, WorkspacePattern};
use crate::lang::{StoredVariable, VariableValue};
use crate::model::Quoted;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

const LONGEST_NAME: usize = 200;

impl Service {
    /// Creates the workspace if there is none. Without `sensitive`, a secret's next value is a secret too.
    pub async fn put_variable(
        &self,
        caller: &Caller,
        workspace: &WorkspacePattern,
        name: &str,
        value: VariableValue,
        sensitive: Option<bool>,
    ) -> Result<VariableRecord> {
        check_variable_name(name)?;
        let owner = self.ensure_owner(caller, workspace).await?;
        let earlier = self.store.variables(&owner.name).await?.into_iter().find(|stored| stored.name == name);
        let sensitive = sensitive.unwrap_or(earlier.is_some_and(|earlier| earlier.variable.sensitive));
        Ok(self.store.put_variable(&owner, name, StoredVariable { value, sensitive }, &caller.actor).await?)
    }

    pub async fn variables(&self, caller: &Caller, workspace: &WorkspacePattern) -> Result<Vec<VariableRecord>> {
        self.require_owner(caller, workspace, Role::Viewer).await?;
        Ok(self.store.variables(workspace).await?)
    }

    pub async fn delete_variable(&self, caller: &Caller, workspace: &WorkspacePattern, name: &str) -> Result<()> {
        check_variable_name(name)?;
        let owner = self.owner(caller, workspace).await?;
        if self.store.delete_variable(&owner, name, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(
            ErrorCode::VariableNotFound,
            format!("\"{}\" has no variable {} of its own.", owner.name, Quoted(name)),
        ))
    }
}

/// The error does not quote the name, which may be a mistaken `NAME=VALUE` with a secret.
fn check_variable_name(name: &str) -> Result<()> {
    let starts_well = name.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first));
    let goes_on_well = name.chars().all(|next| next == '-' || unicode_ident::is_xid_continue(next));
    if starts_well && goes_on_well && name.len() <= LONGEST_NAME {
        return Ok(());
    }
    let detail = format!(
        "A variable's name is a letter and then letters, digits, \"_\" or \"-\", in {LONGEST_NAME} bytes at most."
    );
    Err(Error::invalid(ErrorCode::InvalidVariable, detail))
}
