use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, Query, period, workspace_pattern};
use crate::api::problem::{ApiError, Result};
use crate::api::schemas::OwnerPath;
use crate::api::types::{Connection, ConnectionCommand, ConnectionQuery, ConnectionRequest, ConnectionTested, Page};
use crate::api::views;
use crate::domain::{ConnectionKey, ErrorCode};
use crate::engine::CredentialCommand;
use crate::model::Value;
use crate::service::{Caller, ConnectionParams, OidcParams};

/// List a workspace's connections, without the values of their settings
#[utoipa::path(
    get, path = "/workspaces/{name}/connections", tag = "workspaces", params(OwnerPath),
    responses((status = OK, body = Page<Connection>), ApiError),
)]
pub(super) async fn list_connections(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Page<Connection>>> {
    Ok(Json(Page {
        items: views::all(api.service.connections(&caller, &workspace_pattern(&name)?).await?),
        next: None,
    }))
}

/// Store a connection, or replace its credentials
///
/// A document then needs no `provider` block, and cannot send these credentials to another endpoint.
#[utoipa::path(
    put, path = "/workspaces/{name}/connections/{provider}", tag = "workspaces",
    params(OwnerPath, ("provider" = String, Path, description = "`name` or `name.alias`"), ConnectionQuery),
    request_body = ConnectionRequest,
    responses((status = OK, body = Connection), ApiError),
)]
pub(super) async fn put_connection(
    State(api): State<Api>,
    caller: Caller,
    Path((name, provider)): Path<(String, String)>,
    Query(query): Query<ConnectionQuery>,
    JsonBody(ConnectionRequest { settings, command, oidc, test }): JsonBody<ConnectionRequest>,
) -> Result<Json<Connection>> {
    let settings = Value::from_json(&settings.into_iter().collect()).map_err(|error| {
        ApiError::invalid(ErrorCode::InvalidConnection, format!("The settings are wrong: {error}."))
    })?;
    let command = command.map(|ConnectionCommand { program, arguments, environment }| CredentialCommand {
        program,
        arguments,
        environment,
    });
    let lifetime =
        oidc.as_ref().and_then(|oidc| oidc.lifetime.as_deref()).map(|text| period("lifetime", text)).transpose()?;
    let oidc = oidc.map(|oidc| OidcParams { audience: oidc.audience, setting: oidc.setting, lifetime });
    let params = ConnectionParams { key: key(provider, &query), settings, command, oidc, test };
    let (record, endpoint) = api.service.put_connection(&caller, &workspace_pattern(&name)?, params).await?;
    Ok(Json(Connection { endpoint: endpoint.map(Into::into), ..record.into() }))
}

/// Test a connection by signing in with it
///
/// Answers 400 with the code `connection_failed` where that does not work.
#[utoipa::path(
    post, path = "/workspaces/{name}/connections/{provider}/test", tag = "workspaces",
    params(OwnerPath, ("provider" = String, Path, description = "`name` or `name.alias`"), ConnectionQuery),
    responses((status = OK, body = ConnectionTested), ApiError),
)]
pub(super) async fn test_connection(
    State(api): State<Api>,
    caller: Caller,
    Path((name, provider)): Path<(String, String)>,
    Query(query): Query<ConnectionQuery>,
) -> Result<Json<ConnectionTested>> {
    let endpoint = api.service.test_connection(&caller, &workspace_pattern(&name)?, &key(provider, &query)).await?;
    Ok(Json(ConnectionTested { endpoint: endpoint.into() }))
}

/// Delete a connection, or only its read-only credentials
#[utoipa::path(
    delete, path = "/workspaces/{name}/connections/{provider}", tag = "workspaces",
    params(OwnerPath, ("provider" = String, Path, description = "`name` or `name.alias`"), ConnectionQuery),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_connection(
    State(api): State<Api>,
    caller: Caller,
    Path((name, provider)): Path<(String, String)>,
    Query(query): Query<ConnectionQuery>,
) -> Result<StatusCode> {
    api.service.delete_connection(&caller, &workspace_pattern(&name)?, &key(provider, &query)).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn key(provider: String, query: &ConnectionQuery) -> ConnectionKey {
    ConnectionKey { provider, read_only: query.read_only == Some(true) }
}
