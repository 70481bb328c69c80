//! A cloud's audit events.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};

use crate::api::context::Api;
use crate::api::extract::{Body, Path, SMALL, parse_json, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::types::EventsReceived;
use crate::domain::CloudEvent;
use crate::forge::Signed;
use crate::service::Caller;

type Received = Result<(StatusCode, Json<EventsReceived>)>;

/// Receive audit events for all workspaces of a token
///
/// The body is one event, a list of events, or a CloudTrail file. The objects that they name are checked for drift.
#[utoipa::path(
    post, path = "/drift/events", tag = "drift", request_body = Object,
    responses((status = ACCEPTED, body = EventsReceived), ApiError),
)]
pub(super) async fn receive_events(State(api): State<Api>, caller: Caller, Body(body): Body<SMALL>) -> Received {
    receive(&api, &caller, &body).await
}

/// Receive signed audit events for one workspace
///
/// As `POST /drift/events`, but signed as in Standard Webhooks, with the workspace's secret.
#[utoipa::path(
    post, path = "/webhooks/audit/{name}", tag = "webhooks", security(()), params(("name" = String, Path)),
    request_body = Object,
    responses((status = ACCEPTED, body = EventsReceived), ApiError),
)]
pub(super) async fn receive_signed_events(
    State(api): State<Api>,
    Path(name): Path<String>,
    headers: HeaderMap,
    Body(body): Body<SMALL>,
) -> Received {
    let request = Signed { headers: &headers, body: &body };
    let (caller, _) = api.service.verify_pipeline(&workspace_name(&name)?, request).await?;
    receive(&api, &caller, &body).await
}

async fn receive(api: &Api, caller: &Caller, body: &[u8]) -> Received {
    let objects = api.service.receive_events(caller, &CloudEvent::all_in(&parse_json(body)?)).await?;
    Ok((StatusCode::ACCEPTED, Json(EventsReceived { objects })))
}
