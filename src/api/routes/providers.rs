use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Query};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{InstalledProvider, Page, Provider, ProviderFound, ProviderQuery, ProviderRequest};
use crate::api::views;
use crate::domain::ErrorCode;
use crate::engine::PluginRequest;
use crate::model::{ProviderSource, Quoted, Release, Str};
use crate::service::Caller;

/// List the provider plugins that were installed through the API
#[utoipa::path(get, path = "/providers", tag = "providers", responses((status = OK, body = Page<Provider>), ApiError))]
pub(super) async fn list_providers(State(api): State<Api>) -> Result<Json<Page<Provider>>> {
    Ok(Json(Page { items: views::all(api.service.packages().await?), next: None }))
}

/// Install a provider's plugin
///
/// The server downloads it from its registry, checks its publisher's signature, and stores it for every worker.
#[utoipa::path(
    post, path = "/providers", tag = "providers", request_body = ProviderRequest,
    responses((status = OK, body = InstalledProvider), ApiError),
)]
pub(super) async fn install_provider(
    State(api): State<Api>,
    caller: Caller,
    JsonBody(request): JsonBody<ProviderRequest>,
) -> Result<Json<InstalledProvider>> {
    let token = request.registry_token.as_deref();
    Ok(Json(api.service.install_plugin(&caller, &plugin_request(&request)?, token).await?.into()))
}

/// Find the plugin that a plan would run
///
/// It looks among the installed plugins and in the server's plugin folder, and asks no registry.
#[utoipa::path(
    post, path = "/providers/lookups", tag = "providers", request_body = ProviderRequest,
    responses((status = OK, body = ProviderFound), ApiError),
)]
pub(super) async fn find_provider(
    State(api): State<Api>,
    caller: Caller,
    JsonBody(request): JsonBody<ProviderRequest>,
) -> Result<Json<ProviderFound>> {
    Ok(Json(match api.service.find_plugin(&caller, &plugin_request(&request)?).await? {
        Ok(release) => ProviderFound { version: Some(release.version.into()), problem: None },
        Err(error) => ProviderFound { version: None, problem: Some(error.message) },
    }))
}

/// Delete one version of a provider's plugin
#[utoipa::path(
    delete, path = "/providers", tag = "providers", params(ProviderQuery),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_provider(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<ProviderQuery>,
) -> Result<StatusCode> {
    api.service
        .delete_plugin(&caller, &Release { source: source(&query.source)?, version: query.version.into() })
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

fn plugin_request(request: &ProviderRequest) -> Result<PluginRequest> {
    let [constraints, checksums] =
        [&request.constraints, &request.checksums].map(|all| all.iter().map(Str::from).collect());
    Ok(PluginRequest { constraints, checksums, ..PluginRequest::new(source(&request.source)?) })
}

fn source(text: &str) -> Result<ProviderSource> {
    let detail = || format!("{} is neither NAMESPACE/NAME nor HOST/NAMESPACE/NAME.", Quoted(text));
    ProviderSource::parse(text).ok_or_else(|| ApiError::invalid(ErrorCode::UnknownProvider, detail()))
}
