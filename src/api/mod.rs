//! The HTTP interface. Handlers translate between the wire and the service, and decide nothing.

mod archive;
mod context;
mod document;
mod extract;
mod files;
mod local;
mod metrics;
mod middleware;
mod problem;
mod respond;
mod routes;
mod schemas;
pub mod types;
mod upload;
mod views;

use axum::Router;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_swagger_ui::{Config, SwaggerUi};

use context::Api;
pub use context::RequestId;
pub use document::openapi;
pub use local::LocalServer;
use metrics::RequestMetrics;
pub use middleware::recorded_attempt;
pub use problem::ApiError;

use crate::service::{Access, Service};

/// Builds the server's router. `pages` are served beside the API, with the same log, metrics and headers.
pub fn router(service: Service, access: Access, pages: Router) -> Router {
    let api = Api { service, access, requests: RequestMetrics::new() };
    // Guarding the whole router means that no new route can forget to ask for a token.
    let guarded =
        Router::from(routes::guarded()).route_layer(from_fn_with_state(api.clone(), middleware::authenticate));
    let docs = SwaggerUi::new("/docs").url("/openapi.json", openapi()).config(Config::default().validator_url("none"));
    guarded
        .merge(routes::open())
        .merge(docs)
        .merge(pages.with_state(()))
        .fallback(routes::unknown)
        .method_not_allowed_fallback(routes::wrong_method)
        .layer(CatchPanicLayer::custom(|_| ApiError::internal().into_response()))
        .layer(map_response(add_standard_headers))
        .layer(from_fn_with_state(api.clone(), middleware::observe))
        .with_state(api)
}

/// Answers can hold documents and, on request, secrets. So they must not be cached, nor sniffed as HTML.
async fn add_standard_headers(mut response: Response) -> Response {
    let status = response.status();
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if status == StatusCode::TOO_MANY_REQUESTS {
        headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    if status == StatusCode::UNAUTHORIZED {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}
