//! Azure Blob Storage.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use object_store::Attribute;
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder, authority_hosts};

use super::config::{Config, Names, header_safe, misconfigured, no_credentials, plain_name, url};
use super::transport::{Objects, Transport};
use crate::engine::BackendError;
use crate::net::Tls;

pub const NAMES: Names = Names {
    used: "storage_account_name container_name key access_key sas_token client_id client_secret tenant_id \
           environment customer_provided_key",
    // The blob is always read with the credentials at hand. No access key is looked up with them.
    without_effect: "resource_group_name subscription_id use_azuread_auth use_cli snapshot timeout_seconds \
                     encryption_scope",
};

pub fn state_key(config: Config, workspace: Option<&str>) -> Result<String, BackendError> {
    let key = config.required("key")?;
    Ok(workspace.map_or(key.clone(), |workspace| format!("{key}env:{workspace}")))
}

/// Terraform describes its lock in the metadata of the state's own blob.
pub async fn lock(objects: &Objects, key: &str) -> Result<Option<Vec<u8>>, BackendError> {
    let blob = objects.head(key).await?;
    let described = blob.attributes.get(&Attribute::Metadata("terraformlockid".into()));
    Ok(described.filter(|text| !text.is_empty()).map(|text| STANDARD.decode(text.as_bytes()).unwrap_or_default()))
}

pub fn open(config: Config) -> Result<Objects, BackendError> {
    let account = config.name("storage_account_name")?;
    let (domain, authority) = match config.text_or("environment", &["ARM_ENVIRONMENT"]).as_deref() {
        None | Some("public") => ("windows.net", authority_hosts::AZURE_PUBLIC_CLOUD),
        Some("china") => ("chinacloudapi.cn", authority_hosts::AZURE_CHINA),
        Some("usgovernment") => ("usgovcloudapi.net", authority_hosts::AZURE_GOVERNMENT),
        Some(_) => return Err(misconfigured("has an environment that is none of public, china and usgovernment")),
    };
    let endpoint =
        config.variable(&["AZURE_STORAGE_SERVICE_ENDPOINT"]).unwrap_or_else(|| format!("{account}.blob.core.{domain}"));
    let transport = Transport::new(Tls::default());
    let mut builder = MicrosoftAzureBuilder::new()
        .with_account(account)
        .with_container_name(config.name("container_name")?)
        .with_endpoint(url("endpoint", &endpoint)?.into())
        .with_authority_host(authority)
        .with_retry(Transport::without_retries())
        .with_http_connector(transport.clone());
    if let Some(key) = config.text_or("customer_provided_key", &["ARM_CUSTOMER_PROVIDED_KEY"]) {
        builder = builder.with_encryption_key(header_safe(key)?);
    }
    transport.into_objects(with_credentials(builder, config)?.build())
}

fn with_credentials(builder: MicrosoftAzureBuilder, config: Config) -> Result<MicrosoftAzureBuilder, BackendError> {
    let setting = |name: &str| config.text_or(name, &[&format!("ARM_{}", name.to_uppercase())]);
    if let Some(key) = setting("access_key") {
        return Ok(builder.with_access_key(key));
    }
    if let Some(token) = setting("sas_token") {
        return Ok(builder.with_config(AzureConfigKey::SasKey, token));
    }
    match ["client_id", "client_secret", "tenant_id"].map(setting) {
        [Some(client), Some(secret), Some(tenant)] => {
            Ok(builder.with_client_secret_authorization(client, secret, plain_name("tenant_id", tenant)?))
        }
        _ => Err(no_credentials(
            "access_key, sas_token, or client_id with client_secret and tenant_id",
            "ARM_ACCESS_KEY and the like",
        )),
    }
}
