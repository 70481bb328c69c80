//! Tries a stored connection.

use super::{ClientKey, Environment, JobBackends, ProviderClient};
use crate::engine::backend::{BackendError, PluginRequest};
use crate::model::{Diagnostic, ProviderAddress, State, Str};

/// Signs in with the connection alone, natively if possible, and gives the endpoint that it reached.
pub async fn test_connection(environment: &Environment, provider: &ProviderAddress) -> Result<Str, Diagnostic> {
    sign_in(environment, provider).await.map_err(|error| error.diagnose_connection(provider))
}

async fn sign_in(environment: &Environment, provider: &ProviderAddress) -> Result<Str, BackendError> {
    let mut backends = JobBackends::new(&environment.backends, &environment.plugins);
    let key = if backends.is_native(&provider.name) {
        ClientKey::native(provider)
    } else {
        let installed = environment.plugins.named(&provider.name).await?;
        let requests = Vec::from_iter(installed.into_iter().map(|it| PluginRequest::new(it.release.source.clone())));
        backends.load(requests).await;
        ClientKey::plugin(provider)
    };
    let record = State::default().provider_or_default(provider);
    let client = ProviderClient::connect(environment, &backends, &key, &record).await?;
    client.probe().await?;
    Ok(client.endpoint.clone())
}
