use axum::extract::State;
use axum::response::Response;

use crate::api::context::Api;
use crate::api::extract::{IdempotencyKey, JsonBody, Path, Query, wait_time, window, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::{accepted, large_json};
use crate::api::types::{DriftQuery, DriftReport, DriftRequest, JobListQuery, Page, WaitQuery};
use crate::api::views;
use crate::domain::DriftCheckId;
use crate::service::Caller;

/// List each workspace's latest finished report
#[utoipa::path(
    get, path = "/drift", tag = "drift", params(DriftQuery),
    responses((status = OK, body = Page<DriftReport>), ApiError),
)]
pub(super) async fn list_drift(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<DriftQuery>,
) -> Result<Response> {
    let workspace = query.workspace.as_deref().map(workspace_name).transpose()?;
    let window = window(query.cursor.as_deref(), query.limit)?;
    let checks = api.service.latest_drift_checks(&caller, workspace.as_ref(), query.status, window).await?;
    Ok(large_json(|| views::page::<_, DriftReport>(checks)))
}

/// Check a workspace for drift
#[utoipa::path(
    post, path = "/drift/checks", tag = "drift",
    params(WaitQuery, ("Idempotency-Key" = Option<String>, Header)),
    request_body = DriftRequest,
    responses((status = ACCEPTED, body = DriftReport, headers(("Location" = String))), ApiError),
)]
pub(super) async fn create_drift_check(
    State(api): State<Api>,
    caller: Caller,
    IdempotencyKey(key): IdempotencyKey,
    Query(query): Query<WaitQuery>,
    JsonBody(request): JsonBody<DriftRequest>,
) -> Result<Response> {
    let wait = wait_time(query.wait)?;
    let id = api.service.submit_drift_check(&caller, key, &workspace_name(&request.workspace)?).await?;
    let check = api.service.drift_check(&caller, id, wait).await?;
    Ok(accepted(format!("/drift/checks/{id}"), large_json(|| DriftReport::from(check))))
}

/// List drift checks
///
/// When scheduled checks find the same thing several times in a row, only the first and the latest are kept.
#[utoipa::path(
    get, path = "/drift/checks", tag = "drift", params(JobListQuery),
    responses((status = OK, body = Page<DriftReport>), ApiError),
)]
pub(super) async fn list_drift_checks(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<JobListQuery>,
) -> Result<Response> {
    let workspace = query.workspace.as_deref().map(workspace_name).transpose()?;
    let checks =
        api.service.drift_checks(&caller, workspace.as_ref(), window(query.cursor.as_deref(), query.limit)?).await?;
    Ok(large_json(|| views::page::<_, DriftReport>(checks)))
}

/// Read a drift check
#[utoipa::path(
    get, path = "/drift/checks/{id}", tag = "drift", params(("id" = uuid::Uuid, Path), WaitQuery),
    responses((status = OK, body = DriftReport), ApiError),
)]
pub(super) async fn get_drift_check(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<DriftCheckId>,
    Query(query): Query<WaitQuery>,
) -> Result<Response> {
    let check = api.service.drift_check(&caller, id, wait_time(query.wait)?).await?;
    Ok(large_json(|| DriftReport::from(check)))
}
