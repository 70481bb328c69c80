use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, Query, scope, wait_time, window, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{
    Delivery, Forge, GitHubApp, Page, PageQuery, Repository, RepositoryRequest, StacksRepository, StacksRequest,
    SyncRequest, WaitQuery,
};
use crate::api::views;
use crate::domain::{Binding, ErrorCode, ForgeCredentials, Reviewers, StacksFile, WrittenStack};
use crate::forge::default_server;
use crate::model::FilePath;
use crate::service::{BindingName, Caller, StacksParams};

/// Read which repository a workspace follows
#[utoipa::path(
    get, path = "/workspaces/{name}/repository", tag = "repositories",
    params(("name" = String, Path)),
    responses((status = OK, body = Repository), ApiError),
)]
pub(super) async fn get_repository(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Repository>> {
    let view = api.service.repository(&caller, &BindingName::OfWorkspace(workspace_name(&name)?)).await?;
    views::repository(&view).map(Json).ok_or_else(ApiError::internal)
}

/// Bind a workspace to a repository
///
/// The server reads the branch first, and stores nothing if that fails.
#[utoipa::path(
    put, path = "/workspaces/{name}/repository", tag = "repositories",
    params(("name" = String, Path)),
    request_body = RepositoryRequest,
    responses((status = OK, body = Repository), ApiError),
)]
pub(super) async fn bind(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<RepositoryRequest>,
) -> Result<Json<Repository>> {
    let RepositoryRequest { forge, server, repository, branch, folder, include, var_files, .. } = request;
    let place = Place { forge, server, repository, branch };
    let binding =
        place.binding(credentials(request.token, request.github_app)?, request.auto_apply, request.reviews)?;
    let stack = WrittenStack { folder, include, var_files, depends_on: Vec::new() }.try_into();
    let stack = stack.map_err(|cause| invalid(format!("The repository cannot be used: {cause}.")))?;
    let view = api.service.bind(&caller, &workspace_name(&name)?, binding, stack).await?;
    views::repository(&view).map(Json).ok_or_else(ApiError::internal)
}

/// Stop following a repository
#[utoipa::path(
    delete, path = "/workspaces/{name}/repository", tag = "repositories",
    params(("name" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn unbind(State(api): State<Api>, caller: Caller, Path(name): Path<String>) -> Result<StatusCode> {
    api.service.unbind(&caller, &BindingName::OfWorkspace(workspace_name(&name)?)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Plan the branch or a pull request now
///
/// Does what a webhook from the forge would do, even if no file has changed. The plan
/// waits for no stack that this one depends on.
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
    JsonBody(request): JsonBody<SyncRequest>,
) -> Result<(StatusCode, Json<Delivery>)> {
    start_sync(&api, &caller, &BindingName::OfWorkspace(workspace_name(&name)?), query, request).await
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
    page_of_deliveries(&api, &caller, &BindingName::OfWorkspace(workspace_name(&name)?), query).await
}

/// List the repositories that are bound by a stacks file
#[utoipa::path(
    get, path = "/repositories", tag = "repositories",
    responses((status = OK, body = Page<StacksRepository>), ApiError),
)]
pub(super) async fn list_repositories(State(api): State<Api>, caller: Caller) -> Result<Json<Page<StacksRepository>>> {
    let items = api.service.repositories(&caller).await?.iter().filter_map(views::stacks_repository).collect();
    Ok(Json(Page { items, next: None }))
}

/// Read a repository and its stacks
#[utoipa::path(
    get, path = "/repositories/{binding}", tag = "repositories",
    params(("binding" = String, Path)),
    responses((status = OK, body = StacksRepository), ApiError),
)]
pub(super) async fn get_stacks(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<StacksRepository>> {
    let view = api.service.repository(&caller, &BindingName::Own(name)).await?;
    views::stacks_repository(&view).map(Json).ok_or_else(ApiError::internal)
}

/// Bind a repository by its stacks file
///
/// Creates a workspace for each stack, and the forge's webhook. Nothing is planned until the next push or sync.
#[utoipa::path(
    put, path = "/repositories/{binding}", tag = "repositories",
    params(("binding" = String, Path)),
    request_body = StacksRequest,
    responses((status = OK, body = StacksRepository), ApiError),
)]
pub(super) async fn bind_stacks(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<StacksRequest>,
) -> Result<Json<StacksRepository>> {
    let StacksRequest { forge, server, repository, branch, required_approvals, repository_only, .. } = request;
    let place = Place { forge, server, repository, branch };
    let binding =
        place.binding(credentials(request.token, request.github_app)?, request.auto_apply, request.reviews)?;
    let file = FilePath::new(request.file.as_deref().unwrap_or(StacksFile::USUAL_PATH));
    let file = file.map_err(|_| invalid("`file` is no path from the top of the repository."))?;
    let scope = request.workspaces.map(|patterns| scope(Some(&patterns))).transpose()?;
    let params = StacksParams { name, binding, file, scope, required_approvals, repository_only };
    views::stacks_repository(&api.service.bind_stacks(&caller, params).await?).map(Json).ok_or_else(ApiError::internal)
}

/// Stop following a repository and all its stacks
///
/// The workspaces stay.
#[utoipa::path(
    delete, path = "/repositories/{binding}", tag = "repositories",
    params(("binding" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn unbind_stacks(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    api.service.unbind(&caller, &BindingName::Own(name)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Plan all stacks of the branch now, or those of a pull request
#[utoipa::path(
    post, path = "/repositories/{binding}/deliveries", tag = "repositories",
    params(("binding" = String, Path), WaitQuery),
    request_body = SyncRequest,
    responses((status = ACCEPTED, body = Delivery), ApiError),
)]
pub(super) async fn sync_stacks(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<WaitQuery>,
    JsonBody(request): JsonBody<SyncRequest>,
) -> Result<(StatusCode, Json<Delivery>)> {
    start_sync(&api, &caller, &BindingName::Own(name), query, request).await
}

/// List a repository's webhooks, and the result of each
#[utoipa::path(
    get, path = "/repositories/{binding}/deliveries", tag = "repositories",
    params(("binding" = String, Path), PageQuery),
    responses((status = OK, body = Page<Delivery>), ApiError),
)]
pub(super) async fn list_stacks_deliveries(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<Delivery>>> {
    page_of_deliveries(&api, &caller, &BindingName::Own(name), query).await
}

async fn start_sync(
    api: &Api,
    caller: &Caller,
    name: &BindingName,
    query: WaitQuery,
    SyncRequest { pull_request }: SyncRequest,
) -> Result<(StatusCode, Json<Delivery>)> {
    if pull_request == Some(0) {
        return Err(ApiError::invalid(ErrorCode::InvalidBody, "Pull requests are numbered from 1."));
    }
    let delivery = api.service.sync(caller, name, pull_request.map(i64::from), wait_time(query.wait)?).await?;
    Ok((StatusCode::ACCEPTED, Json(views::delivery(workspace_of(name), delivery))))
}

async fn page_of_deliveries(
    api: &Api,
    caller: &Caller,
    name: &BindingName,
    query: PageQuery,
) -> Result<Json<Page<Delivery>>> {
    let listing = api.service.deliveries(caller, name, window(query.cursor.as_deref(), query.limit)?).await?;
    let items = listing.items.into_iter().map(|delivery| views::delivery(workspace_of(name), delivery));
    Ok(Json(Page { items: items.collect(), next: listing.next.map(|cursor| cursor.to_string()) }))
}

fn workspace_of(name: &BindingName) -> Option<String> {
    if let BindingName::OfWorkspace(workspace) = name { Some(workspace.to_string()) } else { None }
}

/// The branch that a request names.
struct Place {
    forge: Forge,
    server: Option<String>,
    repository: String,
    branch: Option<String>,
}

impl Place {
    fn binding(self, credentials: ForgeCredentials, auto_apply: bool, reviews: Option<Reviewers>) -> Result<Binding> {
        let Self { forge, server, repository, branch } = self;
        let server = server.as_deref().or(default_server(forge)).filter(|server| !server.contains(char::is_control));
        let server = server.ok_or_else(|| invalid("Give the forge's address as `server`."))?;
        Ok(Binding {
            forge,
            server: server.trim().trim_end_matches('/').to_owned(),
            repository: repository.trim().trim_end_matches(".git").to_owned(),
            repository_id: None,
            branch: branch.unwrap_or_else(|| "main".to_owned()),
            auto_apply,
            reviews: reviews.unwrap_or(Reviewers::None),
            credentials,
        })
    }
}

fn credentials(token: Option<String>, app: Option<GitHubApp>) -> Result<ForgeCredentials> {
    match (token, app) {
        (Some(token), None) => Ok(ForgeCredentials::Token(token.trim().to_owned())),
        (None, Some(GitHubApp { id, private_key })) => Ok(ForgeCredentials::GitHubApp { id, private_key }),
        _ => Err(invalid("Give either `token` or `github_app`.")),
    }
}

fn invalid(detail: impl Into<String>) -> ApiError {
    ApiError::invalid(ErrorCode::InvalidRepository, detail)
}
