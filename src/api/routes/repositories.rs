use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, Query, wait_time, window, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{Delivery, Page, PageQuery, Repository, RepositoryRequest, SyncRequest, WaitQuery};
use crate::domain::{Binding, ErrorCode};
use crate::forge::default_server;
use crate::service::Caller;

/// Read which repository a workspace follows
#[utoipa::path(
    get, path = "/workspaces/{name}/repository", tag = "repositories", params(("name" = String, Path)),
    responses((status = OK, body = Repository), ApiError),
)]
pub(super) async fn get_repository(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Repository>> {
    Ok(Json(api.service.repository(&caller, &workspace_name(&name)?).await?.into()))
}

/// Bind a workspace to a repository
///
/// The server reads the branch first, and stores nothing if that fails.
#[utoipa::path(
    put, path = "/workspaces/{name}/repository", tag = "repositories", params(("name" = String, Path)),
    request_body = RepositoryRequest,
    responses((status = OK, body = Repository), ApiError),
)]
pub(super) async fn bind(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<RepositoryRequest>,
) -> Result<Json<Repository>> {
    let RepositoryRequest { forge, server, repository, branch, folder, include, auto_apply, token } = request;
    let server = server.as_deref().or(default_server(forge)).filter(|server| !server.contains(char::is_control));
    let server = server
        .ok_or_else(|| ApiError::invalid(ErrorCode::InvalidRepository, "Give the forge's address as `server`."))?;
    let binding = Binding {
        forge,
        server: server.trim().trim_end_matches('/').to_owned(),
        repository: repository.trim().trim_end_matches(".git").to_owned(),
        branch: branch.unwrap_or_else(|| "main".to_owned()),
        folder,
        include,
        auto_apply,
        token: token.trim().to_owned(),
    };
    Ok(Json(api.service.bind(&caller, &workspace_name(&name)?, binding).await?.into()))
}

/// Stop following a repository
#[utoipa::path(
    delete, path = "/workspaces/{name}/repository", tag = "repositories", params(("name" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn unbind(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<StatusCode> {
    api.service.unbind(&caller, &workspace_name(&name)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Plan the branch or a pull request now
///
/// Does what a webhook from the forge would do, even if no file has changed.
#[utoipa::path(
    post, path = "/workspaces/{name}/repository/deliveries", tag = "repositories",
    params(("name" = String, Path), WaitQuery),
    request_body = SyncRequest,
    responses((status = ACCEPTED, body = Delivery), ApiError),
)]
pub(super) async fn sync(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<WaitQuery>,
    JsonBody(SyncRequest { pull_request }): JsonBody<SyncRequest>,
) -> Result<(StatusCode, Json<Delivery>)> {
    if pull_request == Some(0) {
        return Err(ApiError::invalid(ErrorCode::InvalidBody, "Pull requests are numbered from 1."));
    }
    let name = workspace_name(&name)?;
    let delivery = api.service.sync(&caller, &name, pull_request.map(i64::from), wait_time(query.wait)?).await?;
    Ok((StatusCode::ACCEPTED, Json((name, delivery).into())))
}

/// List the webhooks that were received, and the result of each
#[utoipa::path(
    get, path = "/workspaces/{name}/repository/deliveries", tag = "repositories",
    params(("name" = String, Path), PageQuery),
    responses((status = OK, body = Page<Delivery>), ApiError),
)]
pub(super) async fn list_deliveries(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<Delivery>>> {
    let name = workspace_name(&name)?;
    let listing = api.service.deliveries(&caller, &name, window(query.cursor.as_deref(), query.limit)?).await?;
    let items = listing.items.into_iter().map(|delivery| (name.clone(), delivery).into());
    Ok(Json(Page { items: items.collect(), next: listing.next.map(|cursor| cursor.to_string()) }))
}
