//! The state that a workspace follows in Terraform's own bucket.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{FollowRequest, FollowedState};
use crate::api::upload::terraform_workspace;
use crate::domain::ErrorCode;
use crate::model::{StateLocation, Value};
use crate::service::Caller;

/// Follow a state in S3, GCS or Azure
///
/// The state is read now, twice a minute, and before each drift check. Nothing is written to the bucket.
#[utoipa::path(
    put, path = "/workspaces/{name}/followed-state", tag = "state", params(("name" = String, Path)),
    request_body = FollowRequest,
    responses((status = OK, body = FollowedState), ApiError),
)]
pub(super) async fn follow_state(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(FollowRequest { backend, config, workspace, force }): JsonBody<FollowRequest>,
) -> Result<Json<FollowedState>> {
    let config = Value::from_json(&config.into_iter().collect())
        .map_err(|error| ApiError::invalid(ErrorCode::InvalidBody, format!("`config`: {}.", error.message)))?;
    let location = StateLocation { backend, config, workspace: terraform_workspace(workspace)? };
    Ok(Json(api.service.follow_state(&caller, &workspace_name(&name)?, location, force).await?.into()))
}

/// Read how a state is followed
#[utoipa::path(
    get, path = "/workspaces/{name}/followed-state", tag = "state", params(("name" = String, Path)),
    responses((status = OK, body = FollowedState), ApiError),
)]
pub(super) async fn get_followed_state(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<FollowedState>> {
    Ok(Json(api.service.followed_state(&caller, &workspace_name(&name)?).await?.into()))
}

/// Stop following a state
#[utoipa::path(
    delete, path = "/workspaces/{name}/followed-state", tag = "state", params(("name" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn unfollow_state(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    api.service.unfollow_state(&caller, &workspace_name(&name)?).await?;
    Ok(StatusCode::NO_CONTENT)
}
