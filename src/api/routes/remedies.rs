use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;

use crate::api::context::Api;
use crate::api::extract::{IdempotencyKey, JsonBody, Path, Query, addresses, wait_time, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::{accepted, large_json};
use crate::api::types::{Acceptance, AdoptRequest, Adoption, Plan, RemedyRequest, WaitQuery};
use crate::domain::FindingId;
use crate::service::{Caller, Selection};

/// Plan to undo drift
///
/// Plans to put each drifted object of the latest report back to what was last applied. Apply the plan like any other.
#[utoipa::path(
    post, path = "/workspaces/{name}/drift/revert", tag = "drift",
    params(("name" = String, Path), WaitQuery, ("Idempotency-Key" = Option<String>, Header)),
    request_body = RemedyRequest,
    responses((status = ACCEPTED, body = Plan, headers(("Location" = String))), ApiError),
)]
pub(super) async fn revert(
    State(api): State<Api>,
    caller: Caller,
    IdempotencyKey(key): IdempotencyKey,
    Path(name): Path<String>,
    Query(query): Query<WaitQuery>,
    JsonBody(request): JsonBody<RemedyRequest>,
) -> Result<Response> {
    let (wait, only) = (wait_time(query.wait)?, addresses("addresses", &request.addresses)?);
    let selection = Selection { only: &only, seen: request.report };
    let id = api.service.revert_drift(&caller, key, &workspace_name(&name)?, selection).await?;
    let plan = api.service.plan(&caller, id, wait).await?;
    Ok(accepted(format!("/plans/{id}"), large_json(|| Plan::from(plan))))
}

/// Write drift into the documents
///
/// Answers with a patch for the last applied documents. In a bound workspace it also opens a pull request with the
/// edits, or adds them to the one that is open.
#[utoipa::path(
    post, path = "/workspaces/{name}/drift/accept", tag = "drift", params(("name" = String, Path)),
    request_body = RemedyRequest,
    responses((status = OK, body = Acceptance), ApiError),
)]
pub(super) async fn accept(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<RemedyRequest>,
) -> Result<Json<Acceptance>> {
    let (name, only) = (workspace_name(&name)?, addresses("addresses", &request.addresses)?);
    let selection = Selection { only: &only, seen: request.report };
    Ok(Json(api.service.accept_drift(&caller, &name, selection, request.pull_request != Some(false)).await?.into()))
}

/// Write the blocks that import unmanaged objects
///
/// In a bound workspace it also opens a pull request with them, or adds them to the one that is open.
#[utoipa::path(
    post, path = "/workspaces/{name}/drift/adopt", tag = "drift", params(("name" = String, Path)),
    request_body = AdoptRequest,
    responses((status = OK, body = Adoption), ApiError),
)]
pub(super) async fn adopt(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(request): JsonBody<AdoptRequest>,
) -> Result<Json<Adoption>> {
    Ok(Json(
        api.service
            .adopt(&caller, &workspace_name(&name)?, &request.objects, request.pull_request != Some(false))
            .await?
            .into(),
    ))
}

/// Acknowledge a finding
///
/// Reverts skip an acknowledged finding until it changes. It is still reported.
#[utoipa::path(
    put, path = "/workspaces/{name}/drift/acknowledgements/{id}", tag = "drift",
    params(("name" = String, Path), ("id" = uuid::Uuid, Path, description = "The finding's id")),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn acknowledge(
    State(api): State<Api>,
    caller: Caller,
    Path((name, id)): Path<(String, FindingId)>,
) -> Result<StatusCode> {
    api.service.acknowledge(&caller, &workspace_name(&name)?, id, true).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Withdraw an acknowledgement
#[utoipa::path(
    delete, path = "/workspaces/{name}/drift/acknowledgements/{id}", tag = "drift",
    params(("name" = String, Path), ("id" = uuid::Uuid, Path, description = "The finding's id")),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn withdraw_acknowledgement(
    State(api): State<Api>,
    caller: Caller,
    Path((name, id)): Path<(String, FindingId)>,
) -> Result<StatusCode> {
    api.service.acknowledge(&caller, &workspace_name(&name)?, id, false).await?;
    Ok(StatusCode::NO_CONTENT)
}
