use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, Query, workspace_pattern};
use crate::api::problem::{ApiError, Result};
use crate::api::schemas::OwnerPath;
use crate::api::types::{EnvironmentQuery, EnvironmentRequest, EnvironmentVariable, Page};
use crate::api::views;
use crate::domain::EnvironmentKey;
use crate::service::Caller;

/// List a workspace's environment variables, without their values
#[utoipa::path(
    get, path = "/workspaces/{name}/environment", tag = "workspaces", params(OwnerPath),
    responses((status = OK, body = Page<EnvironmentVariable>), ApiError),
)]
pub(super) async fn list_environment(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Page<EnvironmentVariable>>> {
    let stored = api.service.environment_variables(&caller, &workspace_pattern(&name)?).await?;
    Ok(Json(Page { items: views::all(stored), next: None }))
}

/// Store an environment variable for the workspace's plugins and commands
#[utoipa::path(
    put, path = "/workspaces/{name}/environment/{variable}", tag = "workspaces",
    params(OwnerPath, ("variable" = String, Path), EnvironmentQuery),
    request_body = EnvironmentRequest,
    responses((status = OK, body = EnvironmentVariable), ApiError),
)]
pub(super) async fn put_environment_variable(
    State(api): State<Api>,
    caller: Caller,
    Path((name, variable)): Path<(String, String)>,
    Query(query): Query<EnvironmentQuery>,
    JsonBody(EnvironmentRequest { value, sensitive }): JsonBody<EnvironmentRequest>,
) -> Result<Json<EnvironmentVariable>> {
    let (workspace, key) = (workspace_pattern(&name)?, key(variable, &query));
    Ok(Json(api.service.put_environment_variable(&caller, &workspace, key, value, sensitive).await?.into()))
}

/// Delete an environment variable, or only its read-only value
#[utoipa::path(
    delete, path = "/workspaces/{name}/environment/{variable}", tag = "workspaces",
    params(OwnerPath, ("variable" = String, Path), EnvironmentQuery),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_environment_variable(
    State(api): State<Api>,
    caller: Caller,
    Path((name, variable)): Path<(String, String)>,
    Query(query): Query<EnvironmentQuery>,
) -> Result<StatusCode> {
    api.service.delete_environment_variable(&caller, &workspace_pattern(&name)?, &key(variable, &query)).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn key(name: String, query: &EnvironmentQuery) -> EnvironmentKey {
    EnvironmentKey { name, read_only: query.read_only == Some(true) }
}
