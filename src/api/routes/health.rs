use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use crate::api::context::Api;
use crate::api::metrics;
use crate::api::problem::{ApiError, Result};
use crate::service::Caller;

/// Whether the process is up
#[utoipa::path(get, path = "/healthz", tag = "health", security(()), responses((status = OK, body = String)))]
pub(super) async fn check_alive() -> &'static str {
    "ok\n"
}

/// Whether the process can reach Postgres
#[utoipa::path(get, path = "/readyz", tag = "health", security(()), responses((status = OK, body = String), ApiError))]
pub(super) async fn check_ready(State(api): State<Api>) -> Result<&'static str> {
    api.service.check_ready().await?;
    Ok("ok\n")
}

/// Read the metrics, for Prometheus
#[utoipa::path(
    get, path = "/metrics", tag = "health",
    responses((status = OK, body = String, content_type = "application/openmetrics-text"), ApiError),
)]
pub(super) async fn get_metrics(State(api): State<Api>, caller: Caller) -> Result<impl IntoResponse> {
    let text = metrics::render(&api.requests, api.service.metrics(&caller).await?).map_err(|_| ApiError::internal())?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
