//! The environment variables that a workspace stores for its plugins and commands.

use crate::domain::{EnvironmentKey, EnvironmentRecord, EnvironmentValue, ErrorCode, Role, WorkspacePattern};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

const LONGEST_NAME: usize = 200;
/// Linux limits each variable of a process, and all of them together.
const LONGEST_VALUE: usize = 64 << 10;
const LARGEST_ENVIRONMENT: usize = 512 << 10;
/// The loader's variables would run uploaded code where commands are not allowed. The others set up the plugin protocol.
const RESERVED_PREFIXES: [&str; 4] = ["LD_", "DYLD_", "PLUGIN_", "TF_PLUGIN_"];

impl Service {
    /// Creates the workspace if there is none. A value that `is_sensitive` does not mark may still be taken for a
    /// secret, and a secret's next value is one too.
    pub async fn put_environment_variable(
        &self,
        caller: &Caller,
        workspace: &WorkspacePattern,
        key: EnvironmentKey,
        text: String,
        is_sensitive: bool,
    ) -> Result<EnvironmentRecord> {
        caller.require_in(workspace, Role::Admin)?;
        check_name(&key.name)?;
        if let Some(prefix) = RESERVED_PREFIXES.iter().find(|prefix| key.name.starts_with(**prefix)) {
            return Err(invalid(format!(
                "Variables that start with {prefix} decide how plugins are run, and cannot be set."
            )));
        } else if text.len() > LONGEST_VALUE || text.contains('\0') {
            return Err(invalid(format!("A value has at most {} KiB, and no NUL.", LONGEST_VALUE >> 10)));
        }
        let owner = self.ensure_owner(caller, workspace).await?;
        let stored = self.store.environment_variables(&owner.name).await?;
        let others = stored.iter().filter(|it| it.key != key).map(|it| it.key.name.len() + it.value.text.len());
        if others.sum::<usize>() + text.len() > LARGEST_ENVIRONMENT {
            let limit = LARGEST_ENVIRONMENT >> 10;
            return Err(invalid(format!("A workspace's environment variables have at most {limit} KiB together.")));
        }
        let sensitive = is_sensitive
            || EnvironmentValue::looks_secret(&key.name, &text)
            || stored.iter().any(|it| it.key == key && it.value.sensitive);
        Ok(self
            .store
            .put_environment_variable(&owner, key, EnvironmentValue { text, sensitive }, &caller.actor)
            .await?)
    }

    pub async fn environment_variables(
        &self,
        caller: &Caller,
        name: &WorkspacePattern,
    ) -> Result<Vec<EnvironmentRecord>> {
        self.require_owner(caller, name, Role::Admin).await?;
        Ok(self.store.environment_variables(name).await?)
    }

    pub async fn delete_environment_variable(
        &self,
        caller: &Caller,
        name: &WorkspacePattern,
        key: &EnvironmentKey,
    ) -> Result<()> {
        let owner = self.owner(caller, name).await?;
        check_name(&key.name)?;
        if self.store.delete_environment_variable(&owner, key, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(ErrorCode::VariableNotFound, format!("\"{name}\" has no {key} of its own.")))
    }
}

/// The error does not quote the name, which may be a mistaken `NAME=VALUE` with a secret.
fn check_name(name: &str) -> Result<()> {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.len() <= LONGEST_NAME && name.chars().all(|next| next == '_' || next.is_ascii_alphanumeric())
    {
        return Ok(());
    }
    Err(invalid(format!(
        "An environment variable's name has up to {LONGEST_NAME} ASCII letters, digits and \"_\", and no digit first."
    )))
}

fn invalid(detail: String) -> Error {
    Error::invalid(ErrorCode::InvalidVariable, detail)
}
