//! The HTTP interface. Handlers translate between the wire and the service, and decide nothing.

mod archive;
mod entry;
mod extract;
mod local;
mod metrics;
mod problem;
mod routes;
mod shapes;
pub mod types;
mod upload;
mod views;

use axum::Router;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use tower_http::catch_panic::CatchPanicLayer;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use entry::{RequestId, recorded_attempt};
pub use local::LocalServer;
use metrics::Requests;
pub use problem::ApiError;

use crate::service::{Access, Service};

#[derive(Clone)]
struct Api {
    service: Service,
    access: Access,
    requests: Requests,
}

#[derive(OpenApi)]
#[openapi(
    info(title = "trueup", description = "Plans, applies and drift checks for Terraform-compatible documents."),
    security(("token" = [])),
    components(schemas(types::Problem, types::ApplyEvent, types::AuditAction, types::NotificationEvent))
)]
struct Document;

/// `pages` are served beside the API, with the same log, metrics and headers.
pub fn router(service: Service, access: Access, pages: Router) -> Router {
    let api = Api { service, access, requests: Requests::new() };
    // Guarding the whole router means that no new route can forget to ask for a token.
    let guarded = Router::from(routes::guarded()).route_layer(from_fn_with_state(api.clone(), entry::admit));
    let docs = SwaggerUi::new("/docs").url("/openapi.json", openapi()).config(Config::default().validator_url("none"));
    guarded
        .merge(routes::open())
        .merge(docs)
        .merge(pages.with_state(()))
        .fallback(routes::unknown)
        .method_not_allowed_fallback(routes::wrong_method)
        .layer(CatchPanicLayer::custom(|_| ApiError::internal().into_response()))
        .layer(map_response(harden))
        .layer(from_fn_with_state(api.clone(), entry::observe))
        .with_state(api)
}

/// The description of the API, from the annotations of its handlers.
pub fn openapi() -> utoipa::openapi::OpenApi {
    let mut document =
        OpenApiRouter::with_openapi(Document::openapi()).merge(routes::guarded()).merge(routes::open()).into_openapi();
    document.info.license = None;
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    document
}

/// Answers can hold documents' text and, on request, secrets: none is to be cached or read as a page.
async fn harden(mut response: Response) -> Response {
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
