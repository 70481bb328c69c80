//! Google Cloud Storage.

use std::sync::Arc;

use object_store::StaticCredentialProvider;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};

use super::config::{Config, Names, header_safe, no_credentials, url};
use super::transport::{Objects, Transport};
use crate::engine::BackendError;
use crate::net::Tls;

pub const NAMES: Names = Names {
    used: "bucket prefix credentials access_token storage_custom_endpoint",
    without_effect: "kms_encryption_key",
};

pub fn state_key(config: Config, workspace: Option<&str>) -> String {
    let prefix = config.text("prefix").unwrap_or_default();
    format!("{}/{}.tfstate", prefix.trim_matches('/'), workspace.unwrap_or("default")).trim_start_matches('/').into()
}

pub async fn open(config: Config<'_>) -> Result<Objects, BackendError> {
    let transport = Transport::new(Tls::default());
    let mut builder = GoogleCloudStorageBuilder::new()
        .with_bucket_name(config.name("bucket")?)
        .with_retry(Transport::without_retries())
        .with_http_connector(transport.clone());
    let variables = ["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"];
    if let Some(endpoint) = config.text_or("storage_custom_endpoint", &variables) {
        // The setting names the JSON API, and objects are downloaded from the top of the same host.
        builder = builder.with_base_url(&url("endpoint", &endpoint)?.origin().ascii_serialization());
    }
    transport.into_objects(with_credentials(builder, config).await?.build())
}

async fn with_credentials(
    builder: GoogleCloudStorageBuilder,
    config: Config<'_>,
) -> Result<GoogleCloudStorageBuilder, BackendError> {
    if let Some(token) = config.text_or("access_token", &["GOOGLE_OAUTH_ACCESS_TOKEN"]) {
        let credential = GcpCredential { bearer: header_safe(token)? };
        return Ok(builder.with_credentials(Arc::new(StaticCredentialProvider::new(credential))));
    }
    if let Some(key) = config.text_or("credentials", &["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"]) {
        if key.trim_start().starts_with('{') {
            return Ok(builder.with_service_account_key(key));
        }
        return Ok(builder.with_service_account_key(String::from_utf8_lossy(&config.context.read_file(&key).await?)));
    }
    // The library opens this file itself, so it is only ever one that the host's own environment names.
    let host = |name| config.context.host_variable(name);
    let of_gcloud = || Some(format!("{}/.config/gcloud/application_default_credentials.json", host("HOME")?));
    match host("GOOGLE_APPLICATION_CREDENTIALS").or_else(of_gcloud) {
        Some(path) if tokio::fs::try_exists(&path).await.unwrap_or(false) => {
            Ok(builder.with_application_credentials(path))
        }
        _ => Err(no_credentials("credentials or access_token", "GOOGLE_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN")),
    }
}
