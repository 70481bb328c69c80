//! Azure Blob Storage.

use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder, authority_hosts};

use super::config::{Config, Names, header_safe, misconfigured, no_credentials, plain_name, url};
use super::transport::Transport;
use crate::engine::BackendError;
use crate::net::Tls;

pub const NAMES: Names = Names {
    used: "storage_account_name container_name key access_key sas_token client_id client_secret tenant_id \
           environment customer_provided_key",
    // The blob is always read with the credentials at hand. No access key is looked up with them.
    without_effect: "resource_group_name subscription_id use_azuread_auth use_cli snapshot timeout_seconds \
                     encryption_scope",
};

pub async fn read(config: Config<'_>, workspace: Option<&str>) -> Result<Vec<u8>, BackendError> {
    let key = config.required("key")?;
    let key = workspace.map_or(key.clone(), |workspace| format!("{key}env:{workspace}"));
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
    transport.get(with_credentials(builder, config)?.build(), &key, None).await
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
