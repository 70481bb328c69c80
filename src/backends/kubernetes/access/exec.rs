//! Credentials that a command prints, as for EKS, GKE and AKS.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Deserialize;
use serde_json::json;

use crate::engine::{BackendError, CredentialCommand};
use crate::net::Identity;

/// The version of `ExecCredential` that a connection's command is asked for. Those of EKS, GKE and AKS all support
/// it.
const API_VERSION: &str = "client.authentication.k8s.io/v1beta1";

pub struct Exec {
    pub(super) api_version: String,
    pub(super) command: CredentialCommand,
}

#[derive(Deserialize)]
struct ExecCredential {
    status: ExecCredentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExecCredentials {
    pub token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<DateTime<Utc>>,
}

impl Exec {
    pub(super) fn stored(command: CredentialCommand) -> Self {
        Self { api_version: API_VERSION.into(), command }
    }

    pub async fn run(&self) -> Result<ExecCredentials, BackendError> {
        let request = json!({"apiVersion": self.api_version, "kind": "ExecCredential", "spec": {"interactive": false}});
        let printed = self.command.run(&[("KUBERNETES_EXEC_INFO", request.to_string())]).await?;
        (serde_json::from_slice(&printed).ok().map(|printed: ExecCredential| printed.status))
            .filter(|issued| issued.token.is_some() || issued.identity().is_some())
            .ok_or_else(|| self.command.failure("did not print an ExecCredential with a token or a certificate"))
    }
}

impl ExecCredentials {
    pub fn identity(&self) -> Option<Identity> {
        let (certificate, key) = (self.client_certificate_data.clone()?, self.client_key_data.clone()?);
        Some(Identity { certificate: certificate.into_bytes(), key: key.into_bytes() })
    }

    pub fn is_expiring(&self) -> bool {
        self.expiration_timestamp.is_some_and(|expiry| expiry < Utc::now() + TimeDelta::seconds(10))
    }
}
