//! Incoming webhooks. They carry a signature instead of a token, which is checked on the raw body.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Deserialize;
use tokio::task::block_in_place;

use crate::api::context::Api;
use crate::api::extract::{Body, Query, parse_json, wait_time, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::{accepted, large_json};
use crate::api::types::{Deliveries, Forge, Plan, PlanRequest, UploadQuery, WaitQuery};
use crate::api::{upload, views};
use crate::forge::Signed;

/// The limit for a body in MiB, which is the same as GitHub's and GitLab's.
const LARGEST: usize = 25;

type Received = Result<(StatusCode, Json<Deliveries>)>;

/// Receive a webhook from GitHub
#[utoipa::path(
    post, path = "/webhooks/github", tag = "webhooks", security(()), request_body = Object,
    responses((status = ACCEPTED, body = Deliveries), ApiError),
)]
pub(super) async fn receive_github(State(api): State<Api>, headers: HeaderMap, Body(body): Body<LARGEST>) -> Received {
    receive(&api, Forge::GitHub, Signed { headers: &headers, body: &body }).await
}

/// Receive a webhook from GitLab
#[utoipa::path(
    post, path = "/webhooks/gitlab", tag = "webhooks", security(()), request_body = Object,
    responses((status = ACCEPTED, body = Deliveries), ApiError),
)]
pub(super) async fn receive_gitlab(State(api): State<Api>, headers: HeaderMap, Body(body): Body<LARGEST>) -> Received {
    receive(&api, Forge::GitLab, Signed { headers: &headers, body: &body }).await
}

/// Receive a webhook from Gitea or Forgejo
#[utoipa::path(
    post, path = "/webhooks/gitea", tag = "webhooks", security(()), request_body = Object,
    responses((status = ACCEPTED, body = Deliveries), ApiError),
)]
pub(super) async fn receive_gitea(State(api): State<Api>, headers: HeaderMap, Body(body): Body<LARGEST>) -> Received {
    receive(&api, Forge::Gitea, Signed { headers: &headers, body: &body }).await
}

async fn receive(api: &Api, forge: Forge, request: Signed<'_>) -> Received {
    let received = api.service.receive_hook(forge, request).await?.into_iter();
    let deliveries =
        received.map(|(bound, it)| views::delivery(bound.stacks.is_none().then_some(bound.name), it)).collect();
    Ok((StatusCode::ACCEPTED, Json(Deliveries { deliveries })))
}

/// Start a plan from any other CI
///
/// Sign the request as in Standard Webhooks, with the workspace's secret. A repeated `webhook-id` returns the first
/// request's plan.
#[utoipa::path(
    post, path = "/webhooks/ci", tag = "webhooks", security(()), params(WaitQuery), request_body = PlanRequest,
    responses((status = ACCEPTED, body = Plan, headers(("Location" = String))), ApiError),
)]
pub(super) async fn receive_plan(
    State(api): State<Api>,
    Query(query): Query<WaitQuery>,
    headers: HeaderMap,
    Body(body): Body<LARGEST>,
) -> Result<Response> {
    /// The only part of the body that is read before its signature is checked.
    #[derive(Deserialize)]
    struct Addressed {
        workspace: String,
    }
    let (wait, Addressed { workspace }) = (wait_time(query.wait)?, block_in_place(|| parse_json(&body))?);
    let request = Signed { headers: &headers, body: &body };
    let (caller, key) = api.service.verify_pipeline(&workspace_name(&workspace)?, request).await?;
    let (params, settings) = block_in_place(|| upload::plan_params("application/json", body, UploadQuery::default()))?;
    let id = api.service.submit_plan_with(&caller, Some(key), params, settings).await?;
    let plan = api.service.plan(&caller, id, wait).await?;
    Ok(accepted(format!("/plans/{id}"), large_json(|| Plan::from(plan))))
}
