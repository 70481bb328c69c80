use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use tokio::task::block_in_place;

use crate::api::context::Api;
use crate::api::extract::{Body, IdempotencyKey, LARGE, Path, Query, wait_time, window, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::{accepted, large_json};
use crate::api::schemas::PlanInAnyFormat;
use crate::api::types::{JobListQuery, Page, Plan, PlanFormat, PlanQuery, PlanRequest, PlanSummary, UploadQuery};
use crate::api::{upload, views};
use crate::domain::PlanId;
use crate::render::{self, Colour};
use crate::service::Caller;

/// Start a plan
///
/// The body is JSON or, with `?workspace=`, one document or a `.tar.gz`. An error in a document gives a failed plan,
/// not an HTTP error.
#[utoipa::path(
    post, path = "/plans", tag = "plans",
    params(UploadQuery, ("Idempotency-Key" = Option<String>, Header)),
    request_body(content(
        (PlanRequest = "application/json"),
        (String = "application/hcl"),
        (String = "application/yaml"),
        ("application/gzip"),
    )),
    responses((status = ACCEPTED, body = Plan, headers(("Location" = String))), ApiError),
)]
pub(super) async fn create_plan(
    State(api): State<Api>,
    caller: Caller,
    IdempotencyKey(key): IdempotencyKey,
    Query(query): Query<UploadQuery>,
    headers: HeaderMap,
    Body(body): Body<LARGE>,
) -> Result<Response> {
    let wait = wait_time(query.wait)?;
    let content_type = headers.get(header::CONTENT_TYPE).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let (params, settings) = block_in_place(|| upload::plan_params(&content_type.unwrap_or_default(), body, query))?;
    let id = api.service.submit_plan_with(&caller, key, params, settings).await?;
    let plan = api.service.plan(&caller, id, wait).await?;
    Ok(accepted(format!("/plans/{id}"), large_json(|| Plan::from(plan))))
}

/// List plans
#[utoipa::path(
    get, path = "/plans", tag = "plans", params(JobListQuery),
    responses((status = OK, body = Page<PlanSummary>), ApiError),
)]
pub(super) async fn list_plans(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<JobListQuery>,
) -> Result<Json<Page<PlanSummary>>> {
    let workspace = query.workspace.as_deref().map(workspace_name).transpose()?;
    let plans = api.service.plans(&caller, workspace.as_ref(), window(query.cursor.as_deref(), query.limit)?).await?;
    Ok(Json(views::page(plans)))
}

/// Read a plan
#[utoipa::path(
    get, path = "/plans/{id}", tag = "plans", params(("id" = uuid::Uuid, Path), PlanQuery),
    responses(
        (status = OK, content(
            (PlanInAnyFormat = "application/json"), (String = "text/plain"), (String = "text/markdown"),
        )),
        ApiError,
    ),
)]
pub(super) async fn get_plan(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<PlanId>,
    Query(query): Query<PlanQuery>,
) -> Result<Response> {
    let view = api.service.plan(&caller, id, wait_time(query.wait)?).await?;
    Ok(match query.format.unwrap_or_default() {
        PlanFormat::Json => large_json(|| Plan::from(view)),
        PlanFormat::Text => {
            let (plan, colour) = (view.ready()?, if query.color == Some(true) { Colour::On } else { Colour::Off });
            block_in_place(|| render::plan_text(plan, colour) + &view.review.outline().to_text(colour)).into_response()
        }
        PlanFormat::Markdown => {
            let plan = view.ready()?;
            let markdown = block_in_place(|| view.review.outline().to_markdown() + &render::plan_markdown(plan));
            ([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], markdown).into_response()
        }
        PlanFormat::TerraformJson => {
            let plan = view.ready()?;
            let basis = api.service.plan_basis(&view.record, plan).await?;
            large_json(|| basis.json_plan(plan).masked())
        }
    })
}

/// Read a plan's log
///
/// It has what the plugins wrote at the plan's `log_level`, with secrets masked. It is empty until the plan has ended.
#[utoipa::path(
    get, path = "/plans/{id}/log", tag = "plans", params(("id" = uuid::Uuid, Path)),
    responses((status = OK, body = String), ApiError),
)]
pub(super) async fn get_plan_log(State(api): State<Api>, caller: Caller, Path(id): Path<PlanId>) -> Result<String> {
    Ok(api.service.plan_log(&caller, id).await?)
}

/// Export the state that a plan starts from
///
/// It is a Terraform state file with the secrets in the clear. Its objects are as the plan has read them, and in the
/// form in which trueup would store them, so it shows what Terraform would get back after a move.
#[utoipa::path(
    get, path = "/plans/{id}/state", tag = "plans", params(("id" = uuid::Uuid, Path)),
    responses((status = OK, body = Object), ApiError),
)]
pub(super) async fn get_plan_state(State(api): State<Api>, caller: Caller, Path(id): Path<PlanId>) -> Result<Response> {
    let file = api.service.export_planned_state(&caller, id).await?;
    Ok(large_json(|| file))
}

/// Approve a plan
///
/// A plan's author cannot approve it. A plan that was made from a merge is applied as soon as it has its last approval.
#[utoipa::path(
    post, path = "/plans/{id}/approvals", tag = "reviews", params(("id" = uuid::Uuid, Path)),
    responses((status = OK, body = Plan), ApiError),
)]
pub(super) async fn approve_plan(State(api): State<Api>, caller: Caller, Path(id): Path<PlanId>) -> Result<Response> {
    api.service.approve_plan(&caller, id).await?;
    let plan = api.service.plan(&caller, id, Duration::ZERO).await?;
    Ok(large_json(|| Plan::from(plan)))
}

/// Cancel a plan
///
/// The plan fails with the code `cancelled`, and its plugins are ended. One that has ended stays as it is.
#[utoipa::path(
    post, path = "/plans/{id}/cancel", tag = "plans", params(("id" = uuid::Uuid, Path)),
    responses((status = OK, body = Plan), ApiError),
)]
pub(super) async fn cancel_plan(State(api): State<Api>, caller: Caller, Path(id): Path<PlanId>) -> Result<Response> {
    api.service.cancel_plan(&caller, id).await?;
    let plan = api.service.plan(&caller, id, wait_time(None)?).await?;
    Ok(large_json(|| Plan::from(plan)))
}
