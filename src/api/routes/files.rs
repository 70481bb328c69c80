use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, workspace_name};
use crate::api::files::path_from;
use crate::api::problem::{ApiError, Result};
use crate::api::respond::large_json;
use crate::api::types::{DownloadRequest, Downloaded, WrittenFiles};
use crate::domain::ApplyId;
use crate::model::FilePath;
use crate::service::{Caller, FileOwner};

/// List the files that a workspace keeps
///
/// Its plugins and commands wrote them. They fill in what a later upload lacks.
#[utoipa::path(
    get, path = "/workspaces/{name}/files", tag = "files", params(("name" = String, Path)),
    responses((status = OK, body = WrittenFiles), ApiError),
)]
pub(super) async fn list_kept_files(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Response> {
    list(&api, &caller, FileOwner::Workspace(workspace_name(&name)?)).await
}

/// Download files that a workspace keeps
#[utoipa::path(
    post, path = "/workspaces/{name}/files/downloads", tag = "files", params(("name" = String, Path)),
    request_body = DownloadRequest,
    responses((status = OK, body = Downloaded), ApiError),
)]
pub(super) async fn download_kept_files(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<DownloadRequest>,
) -> Result<Response> {
    download(&api, &caller, FileOwner::Workspace(workspace_name(&name)?), request).await
}

/// Forget the files that a workspace keeps
#[utoipa::path(
    delete, path = "/workspaces/{name}/files", tag = "files", params(("name" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn clear_kept_files(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    api.service.clear_files(&caller, &workspace_name(&name)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the files that an apply and its plan have written
#[utoipa::path(
    get, path = "/applies/{id}/files", tag = "files", params(("id" = uuid::Uuid, Path)),
    responses((status = OK, body = WrittenFiles), ApiError),
)]
pub(super) async fn list_apply_files(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<ApplyId>,
) -> Result<Response> {
    list(&api, &caller, FileOwner::Apply(id)).await
}

/// Download files that an apply and its plan have written
#[utoipa::path(
    post, path = "/applies/{id}/files/downloads", tag = "files", params(("id" = uuid::Uuid, Path)),
    request_body = DownloadRequest,
    responses((status = OK, body = Downloaded), ApiError),
)]
pub(super) async fn download_apply_files(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<ApplyId>,
    JsonBody(request): JsonBody<DownloadRequest>,
) -> Result<Response> {
    download(&api, &caller, FileOwner::Apply(id), request).await
}

async fn list(api: &Api, caller: &Caller, owner: FileOwner) -> Result<Response> {
    let view = api.service.written_files(caller, &owner).await?;
    Ok(large_json(|| WrittenFiles::from(view)))
}

async fn download(api: &Api, caller: &Caller, owner: FileOwner, request: DownloadRequest) -> Result<Response> {
    let paths = request.paths.iter().map(|path| path_from(&FilePath::ROOT, path)).collect::<Result<Vec<_>>>()?;
    let files = api.service.download_files(caller, &owner, &paths).await?;
    let encoded = files.iter().map(|(path, content)| (path.as_str().to_owned(), STANDARD.encode(content)));
    Ok(large_json(|| Downloaded { files: encoded.collect() }))
}
