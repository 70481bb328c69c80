//! Reads a state file from any of the places, or a module from a bucket.

use super::config::{Config, Names};
use super::{azure, gcs, http, s3};
use crate::engine::{BackendError, ConnectContext};
use crate::lang::{local_outputs_file, local_state_path};
use crate::model::{Mark, Quoted, Str, Value};

/// The settings of any store that hold credentials.
const SECRETS: &str = "access_key secret_key token sse_customer_key credentials access_token sas_token client_secret \
                       customer_provided_key oidc_token password client_private_key_pem headers \
                       assume_role_with_web_identity";

/// One of Terraform's state backends.
#[derive(Clone, Copy)]
pub enum Store {
    Local,
    S3,
    Gcs,
    Azure,
    Http,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bucket {
    S3,
    Gcs,
}

impl Store {
    pub fn named(backend: &str) -> Option<Self> {
        Some(match backend {
            "local" => Self::Local,
            "s3" => Self::S3,
            "gcs" => Self::Gcs,
            "azurerm" => Self::Azure,
            "http" => Self::Http,
            _ => return None,
        })
    }

    /// Refuses the settings that a read would not honour.
    pub fn check(self, config: &Value) -> Result<(), BackendError> {
        match self {
            Self::Local => Names { used: "path workspace_dir", without_effect: "" }.check(config),
            Self::S3 => s3::check(config),
            Self::Gcs => gcs::NAMES.check(config),
            Self::Azure => azure::NAMES.check(config),
            Self::Http => http::NAMES.check(config),
        }
    }

    /// The state file of `workspace`, which is one of Terraform's.
    pub async fn read(
        self,
        written: &Value,
        workspace: Option<&str>,
        context: &ConnectContext,
    ) -> Result<Vec<u8>, BackendError> {
        self.check(written)?;
        let (config, workspace) = (Config { written, context }, workspace.filter(|name| *name != "default"));
        match self {
            Self::Local => read_local(&local_state_path(written, workspace), context).await,
            Self::S3 => {
                let key = s3::state_key(config, workspace)?;
                s3::open(config).await?.objects.get(&key, None).await
            }
            Self::Gcs => gcs::open(config).await?.get(&gcs::state_key(config, workspace), None).await,
            Self::Azure => {
                let key = azure::state_key(config, workspace)?;
                azure::open(config)?.get(&key, None).await
            }
            Self::Http => http::read(config, workspace).await,
        }
    }

    pub fn with_secrets_masked(config: &Value) -> Value {
        let mask = |(name, value): &(Str, Value)| {
            let has_login = name.ends_with("address") && value.as_str().is_some_and(|url| url.contains('@'));
            let is_secret = has_login || SECRETS.split_whitespace().any(|secret| secret == name);
            (name.clone(), value.clone().marked(if is_secret { Mark::Masked } else { Mark::Clear }))
        };
        if config.entries().is_empty() {
            config.clone()
        } else {
            config.with_entries(config.entries().iter().map(mask))
        }
    }
}

async fn read_local(path: &str, context: &ConnectContext) -> Result<Vec<u8>, BackendError> {
    if let Ok(outputs) = context.read_file(&local_outputs_file(path)).await {
        return Ok(outputs.to_vec());
    }
    context.read_file(path).await.map(|content| content.to_vec()).map_err(|error| {
        let message = format!(
            "the state file {} did not come with the upload. Either it is missing where the trueup command ran, or \
             its path is not relative or uses more than variables, local values and `each`. {}",
            Quoted(path),
            error.message
        );
        BackendError { message, ..error }
    })
}

/// Downloads an object with this machine's own credentials. `written` has the settings of the bucket's state backend.
pub async fn download(
    bucket: Bucket,
    written: &Value,
    key: &str,
    version: Option<String>,
) -> Result<Vec<u8>, BackendError> {
    let config = Config { written, context: &ConnectContext::local() };
    match bucket {
        Bucket::S3 => s3::open(config).await?.objects.get(key, version).await,
        Bucket::Gcs => gcs::open(config).await?.get(key, None).await,
    }
}
