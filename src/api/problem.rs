//! Every error of the API, as in RFC 9457.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder};

use super::types::{Diagnostic, Problem};
use crate::domain::ErrorCode;
use crate::service::{self, Refusal, RefusalKind};

const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    code: ErrorCode,
    pub detail: String,
    diagnostics: Vec<Diagnostic>,
}

pub(super) type Result<T> = std::result::Result<T, ApiError>;

impl ApiError {
    pub(super) fn new(status: StatusCode, code: ErrorCode, detail: impl Into<String>) -> Self {
        Self { status, code, detail: detail.into(), diagnostics: Vec::new() }
    }

    pub(super) fn invalid(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, detail)
    }

    pub(super) fn too_large(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, ErrorCode::TooLarge, detail)
    }

    pub(super) fn unsupported_media_type(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, ErrorCode::UnsupportedMediaType, detail)
    }

    pub(super) fn wrong_method(method: &Method, uri: &Uri) -> Self {
        let detail = format!("{} does not take {method}. The Allow header has the methods that it takes.", uri.path());
        Self::new(StatusCode::METHOD_NOT_ALLOWED, ErrorCode::MethodNotAllowed, detail)
    }

    pub(super) fn internal() -> Self {
        let detail = "This is a bug in trueup. The server's log has more, under this answer's X-Request-Id.";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, ErrorCode::Internal, detail)
    }
}

impl From<service::Error> for ApiError {
    fn from(error: service::Error) -> Self {
        match error {
            service::Error::Refused(Refusal { kind, code, detail, diagnostics }) => {
                let status = match kind {
                    RefusalKind::Invalid => StatusCode::BAD_REQUEST,
                    RefusalKind::Unauthenticated => StatusCode::UNAUTHORIZED,
                    RefusalKind::Forbidden => StatusCode::FORBIDDEN,
                    RefusalKind::Overloaded => StatusCode::TOO_MANY_REQUESTS,
                    RefusalKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
                    RefusalKind::NotFound => StatusCode::NOT_FOUND,
                    RefusalKind::Conflict => StatusCode::CONFLICT,
                };
                Self { status, code, detail, diagnostics: diagnostics.iter().map(Into::into).collect() }
            }
            service::Error::DatabaseUnavailable(error) => {
                tracing::error!(%error, "the store failed");
                let detail = "The server cannot use its database just now. Its log says why.";
                Self::new(StatusCode::SERVICE_UNAVAILABLE, ErrorCode::DatabaseUnavailable, detail)
            }
            service::Error::DamagedData(error) => {
                tracing::error!(%error, "the store failed");
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, ErrorCode::DamagedData, error)
            }
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Self { status, code, detail, diagnostics } = self;
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        let problem = Problem { status: status.as_u16(), title, code, detail, diagnostics };
        (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(problem)).into_response()
    }
}

impl utoipa::IntoResponses for ApiError {
    fn responses() -> BTreeMap<String, RefOr<utoipa::openapi::Response>> {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        [("default".to_owned(), ResponseBuilder::new().description("An error").content(MEDIA_TYPE, content).into())]
            .into()
    }
}
