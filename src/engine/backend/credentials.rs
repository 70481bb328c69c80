//! Commands on the server that give a connection short-lived credentials.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{BackendError, ErrorClass};
use crate::model::{BlockSchema, Quoted, Value};

const TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_ERROR_OUTPUT: usize = 500;

/// A program that prints short-lived credentials. It is run as it is, without a shell.
#[derive(Clone, Serialize, Deserialize)]
pub struct CredentialCommand {
    pub program: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

impl CredentialCommand {
    /// What it prints. It gets the server's environment, less the server's own settings and secrets.
    pub async fn run(&self, more_variables: &[(&str, String)]) -> Result<Vec<u8>, BackendError> {
        let is_ours = |name: &str| name == "DATABASE_URL" || name.starts_with("TRUEUP_") || name.starts_with("PG");
        let inherited = std::env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_ours));
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments).env_clear().envs(inherited).envs(&self.environment);
        command.envs(more_variables.iter().cloned()).stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(TIMEOUT, command.output())
            .await
            .map_err(|_| self.failure(format!("did not end within {TIMEOUT:?}")))?
            .map_err(|error| self.failure(format!("cannot be run: {error}")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let given = self.environment.values().map(|value| Value::from(value.as_str()));
        let stderr = Value::tuple(given).sensitive().redact(String::from_utf8_lossy(&output.stderr).trim());
        let stderr: String = stderr.chars().take(LONGEST_ERROR_OUTPUT).collect();
        Err(self.failure(format!("ended with {}: {}", output.status, Quoted(&stderr))))
    }

    pub fn failure(&self, cause: impl Display) -> BackendError {
        BackendError::new(ErrorClass::Denied, format!("the credential command {} {cause}", Quoted(&self.program)))
    }

    /// `settings`, with those that the command prints as a JSON object. No error repeats what it printed.
    pub(in crate::engine) async fn complete(
        &self,
        schema: &BlockSchema,
        settings: Value,
    ) -> Result<Value, BackendError> {
        let printed = serde_json::from_slice(&self.run(&[]).await?).ok().and_then(|json| Value::from_json(&json).ok());
        let printed = printed.filter(|printed| !printed.entries().is_empty());
        let printed = printed.ok_or_else(|| self.failure("did not print a JSON object of provider settings"))?;
        let allowed = || schema.attributes.iter().filter(|it| it.may_be_credential || !it.binds_connection);
        printed.entries().iter().try_fold(settings, |settings, (name, value)| {
            let Some(attribute) = allowed().find(|attribute| attribute.name == *name) else {
                let names = Vec::from_iter(allowed().map(|attribute| attribute.name.as_str()));
                return Err(self.failure(format!("printed a setting that is none of {}", names.join(", "))));
            };
            let value = value
                .convert(&attribute.ty)
                .map_err(|_| self.failure(format!("printed {name} with the wrong type")))?;
            Ok(settings.with(name, value.sensitive()))
        })
    }
}
