//! The answers that several handlers give.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

/// Builds a JSON answer that grows with the workspace, without blocking the runtime's other tasks.
pub(super) fn large_json<T: Serialize>(build: impl FnOnce() -> T) -> Response {
    tokio::task::block_in_place(|| Json(build()).into_response())
}

/// The answer to a request that has started a job.
pub(super) fn accepted(location: String, job: Response) -> Response {
    (StatusCode::ACCEPTED, [(header::LOCATION, location)], job).into_response()
}
