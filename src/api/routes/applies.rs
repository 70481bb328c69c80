use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};

use crate::api::context::Api;
use crate::api::extract::{IdempotencyKey, JsonBody, Path, Query, wait_time, window, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::{accepted, large_json};
use crate::api::schemas::ApplyEventFrame;
use crate::api::types::{Apply, ApplyRequest, ApplySummary, JobListQuery, Page, WaitQuery};
use crate::api::{upload, views};
use crate::domain::{ApplyId, ErrorCode, JobSettings};
use crate::service::{ApplyParams, Caller, EventFeed};

/// Apply a plan
///
/// Answers 409 where the plan cannot be applied, with the code `plan_not_ready`, `plan_used`, `plan_speculative`,
/// `plan_superseded`, `plan_stale`, `policy_denied` or `approval_required`. Answers 400 with the code
/// `missing_variable` where one of the plan's `withheld_variables` has no value.
#[utoipa::path(
    post, path = "/applies", tag = "applies",
    params(WaitQuery, ("Idempotency-Key" = Option<String>, Header)),
    request_body = ApplyRequest,
    responses((status = ACCEPTED, body = Apply, headers(("Location" = String))), ApiError),
)]
pub(super) async fn create_apply(
    State(api): State<Api>,
    caller: Caller,
    IdempotencyKey(key): IdempotencyKey,
    Query(query): Query<WaitQuery>,
    JsonBody(request): JsonBody<ApplyRequest>,
) -> Result<Response> {
    let wait = wait_time(query.wait)?;
    let variables = upload::variables(&request.variables, request.text_variables, request.environment_variables)?;
    let settings = JobSettings { log_level: request.log_level, parallelism: request.parallelism };
    let params = ApplyParams { variables, settings };
    let id = api.service.submit_apply(&caller, key, request.plan_id, params).await?;
    let apply = api.service.apply(&caller, id, wait).await?;
    Ok(accepted(format!("/applies/{id}"), large_json(|| Apply::from(apply))))
}

/// List applies
#[utoipa::path(
    get, path = "/applies", tag = "applies", params(JobListQuery),
    responses((status = OK, body = Page<ApplySummary>), ApiError),
)]
pub(super) async fn list_applies(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<JobListQuery>,
) -> Result<Json<Page<ApplySummary>>> {
    let workspace = query.workspace.as_deref().map(workspace_name).transpose()?;
    let applies =
        api.service.applies(&caller, workspace.as_ref(), window(query.cursor.as_deref(), query.limit)?).await?;
    Ok(Json(views::page(applies)))
}

/// Read an apply
#[utoipa::path(
    get, path = "/applies/{id}", tag = "applies", params(("id" = uuid::Uuid, Path), WaitQuery),
    responses((status = OK, body = Apply), ApiError),
)]
pub(super) async fn get_apply(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<ApplyId>,
    Query(query): Query<WaitQuery>,
) -> Result<Response> {
    let apply = api.service.apply(&caller, id, wait_time(query.wait)?).await?;
    Ok(large_json(|| Apply::from(apply)))
}

/// Read an apply's log
///
/// It has the output of the commands so far and, at the apply's `log_level`, of the plugins. Secrets are masked.
#[utoipa::path(
    get, path = "/applies/{id}/log", tag = "applies", params(("id" = uuid::Uuid, Path)),
    responses((status = OK, body = String), ApiError),
)]
pub(super) async fn get_apply_log(State(api): State<Api>, caller: Caller, Path(id): Path<ApplyId>) -> Result<String> {
    Ok(api.service.apply_log(&caller, id).await?)
}

/// Cancel an apply
///
/// Calls in flight finish and are recorded, and no more are started. A second request asks the plugins and commands
/// in flight to stop, and what they return is recorded too.
#[utoipa::path(
    post, path = "/applies/{id}/cancel", tag = "applies", params(("id" = uuid::Uuid, Path), WaitQuery),
    responses((status = ACCEPTED, body = Apply, headers(("Location" = String))), ApiError),
)]
pub(super) async fn cancel_apply(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<ApplyId>,
    Query(query): Query<WaitQuery>,
) -> Result<Response> {
    let wait = wait_time(query.wait)?;
    api.service.cancel_apply(&caller, id).await?;
    let apply = api.service.apply(&caller, id, wait).await?;
    Ok(accepted(format!("/applies/{id}"), large_json(|| Apply::from(apply))))
}

/// Follow an apply
///
/// Streams server-sent events, from the first one or from the one after `Last-Event-ID`. If the stream ends before a
/// final status, resume it with that header.
#[utoipa::path(
    get, path = "/applies/{id}/events", tag = "applies",
    params(("id" = uuid::Uuid, Path), ("Last-Event-ID" = Option<u32>, Header)),
    responses((status = OK, body = ApplyEventFrame, content_type = "text/event-stream"), ApiError),
)]
pub(super) async fn follow_apply(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<ApplyId>,
    headers: HeaderMap,
) -> Result<Response> {
    let after = headers.get("last-event-id").map_or(Some(0), |id| id.to_str().ok()?.parse::<u32>().ok());
    let after =
        after.ok_or_else(|| ApiError::invalid(ErrorCode::InvalidHeader, "Last-Event-ID is not an event's id."))?;
    let feed = api.service.follow_apply(&caller, id, after.into()).await?;
    let events = stream::unfold(feed, async |mut feed| Some((stream::iter(next_events(&mut feed).await?), feed)));
    Ok(Sse::new(events.flatten()).keep_alive(KeepAlive::default()).into_response())
}

async fn next_events(feed: &mut EventFeed) -> Option<Vec<std::result::Result<Event, axum::Error>>> {
    let events = feed.next().await.inspect_err(|error| tracing::warn!(%error, "an event stream broke off")).ok()??;
    let events = events.iter().filter_map(|event| {
        Some(Event::default().id(event.sequence.to_string()).json_data(views::event(event, &feed.steps)?))
    });
    Some(events.collect())
}
