use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, workspace_pattern};
use crate::api::problem::{ApiError, Result};
use crate::api::schemas::OwnerPath;
use crate::api::types::{Endpoint, EndpointRequest, MessageFormat, NotificationEvent, Page};
use crate::api::views;
use crate::service::{Caller, ReceiverParams};

/// List where a workspace's notifications go
#[utoipa::path(
    get, path = "/workspaces/{name}/notifications", tag = "notifications", params(OwnerPath),
    responses((status = OK, body = Page<Endpoint>), ApiError),
)]
pub(super) async fn list_endpoints(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Page<Endpoint>>> {
    Ok(Json(Page { items: views::all(api.service.receivers(&caller, &workspace_pattern(&name)?).await?), next: None }))
}

/// Create or replace a notification endpoint
#[utoipa::path(
    put, path = "/workspaces/{name}/notifications/{endpoint}", tag = "notifications",
    params(OwnerPath, ("endpoint" = String, Path)),
    request_body = EndpointRequest,
    responses((status = OK, body = Endpoint), ApiError),
)]
pub(super) async fn put_endpoint(
    State(api): State<Api>,
    caller: Caller,
    Path((workspace, name)): Path<(String, String)>,
    JsonBody(EndpointRequest { url, format, events, secret }): JsonBody<EndpointRequest>,
) -> Result<Json<Endpoint>> {
    let (format, events) =
        (format.unwrap_or(MessageFormat::Webhook), events.unwrap_or(NotificationEvent::DEFAULT.into()));
    let params = ReceiverParams { name, url, format, events, secret };
    let (record, secret) = api.service.put_receiver(&caller, &workspace_pattern(&workspace)?, params).await?;
    Ok(Json(Endpoint { secret, ..record.into() }))
}

/// Delete a notification endpoint
#[utoipa::path(
    delete, path = "/workspaces/{name}/notifications/{endpoint}", tag = "notifications",
    params(OwnerPath, ("endpoint" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_endpoint(
    State(api): State<Api>,
    caller: Caller,
    Path((workspace, name)): Path<(String, String)>,
) -> Result<StatusCode> {
    api.service.delete_receiver(&caller, &workspace_pattern(&workspace)?, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message to a notification endpoint
#[utoipa::path(
    post, path = "/workspaces/{name}/notifications/{endpoint}/test", tag = "notifications",
    params(OwnerPath, ("endpoint" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn test_endpoint(
    State(api): State<Api>,
    caller: Caller,
    Path((workspace, name)): Path<(String, String)>,
) -> Result<StatusCode> {
    api.service.test_receiver(&caller, &workspace_pattern(&workspace)?, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}
