//! The OpenAPI document.

use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;

use super::{routes, types};

#[derive(OpenApi)]
#[openapi(
    info(title = "trueup", description = "Plans, applies and drift checks for Terraform-compatible documents."),
    security(("token" = [])),
    components(schemas(types::Problem, types::ApplyEvent, types::AuditAction, types::NotificationEvent))
)]
struct Document;

/// The OpenAPI document, which is made from the handlers' annotations.
pub fn openapi() -> utoipa::openapi::OpenApi {
    let mut document =
        OpenApiRouter::with_openapi(Document::openapi()).merge(routes::guarded()).merge(routes::open()).into_openapi();
    document.info.license = None;
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    document
}
