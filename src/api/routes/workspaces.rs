use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, Query, period, window, workspace_name, workspace_names};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{ClaimRequest, Page, PageQuery, Workspace, WorkspaceRequest};
use crate::api::{upload, views};
use crate::domain::WorkspaceSettings;
use crate::service::Caller;

/// List workspaces
#[utoipa::path(
    get, path = "/workspaces", tag = "workspaces", params(PageQuery),
    responses((status = OK, body = Page<Workspace>), ApiError),
)]
pub(super) async fn list_workspaces(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<Workspace>>> {
    Ok(Json(views::page(api.service.workspaces(&caller, window(query.cursor.as_deref(), query.limit)?).await?)))
}

/// Read a workspace
#[utoipa::path(
    get, path = "/workspaces/{name}", tag = "workspaces", params(("name" = String, Path)),
    responses((status = OK, body = Workspace), ApiError),
)]
pub(super) async fn get_workspace(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Workspace>> {
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    let lock = api.service.terraform_lock(&workspace).await?.map(Into::into);
    Ok(Json(Workspace { lock, ..workspace.into() }))
}

/// Create a workspace, or change its settings
#[utoipa::path(
    put, path = "/workspaces/{name}", tag = "workspaces", params(("name" = String, Path)),
    request_body = WorkspaceRequest,
    responses((status = OK, body = Workspace), ApiError),
)]
pub(super) async fn put_workspace(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<WorkspaceRequest>,
) -> Result<Json<Workspace>> {
    let settings = WorkspaceSettings {
        host_credentials: request.host_credentials,
        allow_commands: request.allow_commands,
        share_outputs_with: request.share_outputs_with.as_deref().map(workspace_names).transpose()?,
        allowed_plugins: request.allowed_plugins,
        plugin_types: request.plugin_types,
        required_approvals: request.required_approvals,
        repository_only: request.repository_only,
        webhook_secret: request.webhook_secret.map(|text| (!text.is_empty()).then(|| text.trim().to_owned())),
        drift_interval: request.drift_interval.map(|text| period("drift_interval", &text)).transpose()?,
        auto_revert: request.auto_revert,
        ignore_unmanaged: request.ignore_unmanaged,
        ignore_drift: request.ignore_drift,
        terraform_workspace: upload::terraform_workspace(request.terraform_workspace)?,
        named_root: request.named_root,
    };
    Ok(Json(api.service.put_workspace(&caller, &workspace_name(&name)?, &settings, request.managed_by).await?.into()))
}

/// Bind a new workspace to a folder and a Terraform workspace
///
/// Creates the workspace if there is none. A field that is already set is not changed, and neither is changed once the
/// workspace has a state.
#[utoipa::path(
    post, path = "/workspaces/{name}/claims", tag = "workspaces", params(("name" = String, Path)),
    request_body = ClaimRequest,
    responses((status = OK, body = Workspace), ApiError),
)]
pub(super) async fn claim_workspace(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<ClaimRequest>,
) -> Result<Json<Workspace>> {
    let origin = upload::workspace_origin(request.origin, request.terraform_workspace)?;
    Ok(Json(api.service.set_workspace_origin(&caller, &workspace_name(&name)?, &origin).await?.into()))
}

/// Delete an empty workspace
///
/// Its history, plans, connections and variables go with it. Its entries in the audit log stay.
#[utoipa::path(
    delete, path = "/workspaces/{name}", tag = "workspaces", params(("name" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_workspace(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    api.service.delete_workspace(&caller, &workspace_name(&name)?).await?;
    Ok(StatusCode::NO_CONTENT)
}
