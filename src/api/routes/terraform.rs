//! Terraform's `http` backend.

use axum::extract::State;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::api::context::Api;
use crate::api::extract::{Body, LARGE, Path, Query, SMALL, parse_json, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::types::OutputsQuery;
use crate::domain::{ErrorCode, LockOutcome, LockRequest};
use crate::service::Caller;

const LONGEST_LOCK_ID: usize = 255;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct PostQuery {
    /// The id of the lock that the writer holds.
    #[serde(rename = "ID")]
    lock_id: Option<String>,
}

/// The parts of Terraform's description of a lock that matter here.
#[derive(Deserialize)]
struct LockDescription {
    #[serde(rename = "ID")]
    id: String,
    #[serde(rename = "Operation", default)]
    operation: String,
}

/// Read Terraform's state file
///
/// The same address takes `LOCK` and `UNLOCK`. The token may be the password of Basic authentication.
#[utoipa::path(
    get, path = "/workspaces/{name}/terraform", tag = "state", params(("name" = String, Path)),
    responses(
        (status = OK, body = Object, description = "The file, as it was posted"),
        (status = NO_CONTENT, description = "There is no state yet"),
        ApiError,
    ),
)]
pub(super) async fn get_terraform_state(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Response> {
    let file = api.service.terraform_state(&caller, &workspace_name(&name)?).await?;
    Ok(file.map_or(StatusCode::NO_CONTENT.into_response(), json_response))
}

/// Store Terraform's state file
///
/// An empty workspace becomes Terraform's. A file of another lineage, or without a higher serial, is refused.
#[utoipa::path(
    post, path = "/workspaces/{name}/terraform", tag = "state", params(("name" = String, Path), PostQuery),
    request_body(content = Object, description = "A state file of version 4"),
    responses((status = NO_CONTENT, description = "It is stored"), ApiError),
)]
pub(super) async fn post_terraform_state(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<PostQuery>,
    Body(file): Body<LARGE>,
) -> Result<StatusCode> {
    api.service.post_terraform_state(&caller, &workspace_name(&name)?, file, query.lock_id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read the outputs as a state file
///
/// This is an address for `terraform_remote_state`. The file has no resources, and without `reveal` no output that
/// holds a secret. The token may be the password of Basic authentication.
#[utoipa::path(
    get, path = "/workspaces/{name}/terraform/outputs", tag = "state", params(("name" = String, Path), OutputsQuery),
    responses((status = OK, body = Object, description = "A state file of version 4"), ApiError),
)]
pub(super) async fn get_terraform_outputs(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<OutputsQuery>,
) -> Result<Response> {
    let reveal = query.reveal == Some(true);
    Ok(json_response(api.service.outputs_as_state(&caller, &workspace_name(&name)?, reveal).await?))
}

/// Neither axum nor OpenAPI knows `LOCK` and `UNLOCK`, so this gets every other method.
pub(super) async fn lock_or_unlock(
    State(api): State<Api>,
    caller: Caller,
    (method, uri): (Method, Uri),
    Path(name): Path<String>,
    Body(body): Body<SMALL>,
) -> Result<Response> {
    let name = workspace_name(&name)?;
    let outcome = match method.as_str() {
        "LOCK" => api.service.lock_state(&caller, &name, &lock_in(&body)?).await?,
        "UNLOCK" if body.is_empty() => api.service.unlock_state(&caller, &name, None).await?,
        "UNLOCK" => api.service.unlock_state(&caller, &name, Some(&lock_in(&body)?.id)).await?,
        _ => return Err(ApiError::wrong_method(&method, &uri)),
    };
    Ok(match outcome {
        LockOutcome::Done => StatusCode::OK.into_response(),
        LockOutcome::Held(lock) => (StatusCode::LOCKED, json_response(lock.request.description.into())).into_response(),
    })
}

fn lock_in(body: &[u8]) -> Result<LockRequest> {
    let LockDescription { id, operation } = parse_json(body)?;
    if id.is_empty() || id.len() > LONGEST_LOCK_ID || id.contains(char::is_control) {
        let detail = format!("A lock's ID has 1 to {LONGEST_LOCK_ID} bytes, and no control character.");
        return Err(ApiError::invalid(ErrorCode::InvalidBody, detail));
    }
    let description = String::from_utf8_lossy(body).into_owned();
    Ok(LockRequest::new(id, &operation, description))
}

fn json_response(content: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], content).into_response()
}
