//! The middleware that logs, counts and authenticates requests.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tracing::Instrument;
use utoipa::openapi::RefOr;
use utoipa::openapi::path::{Parameter, ParameterIn, PathItem};
use uuid::Uuid;

use super::context::{Api, RequestId};
use super::document::openapi;
use super::problem::{ApiError, Result};
use crate::domain::ErrorCode;

/// Each segment of a recorded path is cut to this many characters.
const LONGEST_SEGMENT: usize = 100;
/// Probes and scrapers call these routes constantly, so their successes are not logged.
const UNLOGGED_ROUTES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

/// Gives the request its id, and logs and counts its answer. The query is not logged, as it can hold a secret.
pub(super) async fn observe(State(api): State<Api>, mut request: Request, next: Next) -> Response {
    let (id, started, method) = (Uuid::now_v7(), Instant::now(), request.method().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    let path = recorded_path(&request);
    let span = tracing::info_span!("request", %id, %method, path, token = tracing::field::Empty);
    request.extensions_mut().insert(RequestId(id));
    let mut response = next.run(request).instrument(span.clone()).await;

    let (status, elapsed) = (response.status(), started.elapsed());
    api.requests.count(&method, route.as_ref().map(MatchedPath::as_str), status, elapsed);
    if !(status.is_success() && UNLOGGED_ROUTES.contains(&path.as_str())) {
        let milliseconds = elapsed.as_millis() as u64;
        span.in_scope(|| tracing::info!(status = status.as_u16(), milliseconds, "answered"));
    }
    response
        .headers_mut()
        .extend(HeaderValue::try_from(id.to_string()).map(|id| (header::HeaderName::from_static("x-request-id"), id)));
    response
}

/// Requires a valid token and enforces its rate limit. A request that is then forbidden goes into the audit log.
pub(super) async fn authenticate(State(api): State<Api>, mut request: Request, next: Next) -> Result<Response> {
    let token = token_of(&request).ok_or_else(|| {
        let detail = "Send a token, as `Authorization: Bearer TOKEN`.";
        ApiError::new(StatusCode::UNAUTHORIZED, ErrorCode::Unauthorized, detail)
    })?;
    let id = request.extensions().get().map(|&RequestId(id)| id);
    let caller = api.service.authenticate(&api.access, token.trim(), id).await?;
    tracing::Span::current().record("token", &caller.actor.name);
    api.access.check_rate_limit(&caller)?;

    let attempt = recorded_attempt(&request);
    request.extensions_mut().insert(caller.clone());
    refuse_unexpected_query(&request)?;
    let response = next.run(request).await;
    if response.status() == StatusCode::FORBIDDEN {
        api.service.record_denial(&caller, attempt).await;
    }
    Ok(response)
}

/// Terraform's `http` backend knows only Basic authentication, so its routes take the token as that password too.
fn token_of(request: &Request) -> Option<String> {
    let (scheme, credentials) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.to_owned());
    }
    let route = request.extensions().get::<MatchedPath>()?.as_str();
    if !scheme.eq_ignore_ascii_case("basic") || !route.starts_with("/workspaces/{name}/terraform") {
        return None;
    }
    let login = String::from_utf8(STANDARD.decode(credentials.trim()).ok()?).ok()?;
    Some(login.split_once(':')?.1.to_owned())
}

/// The method and path of a request, for the audit log.
pub fn recorded_attempt(request: &Request) -> String {
    format!("{} {}", request.method(), recorded_path(request))
}

/// The route with its workspace, id and serial filled in. Other segments are left out, as a mistake such as
/// `/variables/key=VALUE` could put a secret there.
fn recorded_path(request: &Request) -> String {
    let Some(route) = request.extensions().get::<MatchedPath>() else { return "(no route)".to_owned() };
    let segments = route.as_str().split('/').zip(request.uri().path().split('/')).map(|(pattern, given)| {
        let shown = if matches!(pattern, "{name}" | "{id}" | "{serial}") { given } else { pattern };
        format!("{shown:.LONGEST_SEGMENT$}")
    });
    Vec::from_iter(segments).join("/")
}

/// Refuses a query on a write whose route takes none. `DELETE ...?dry_run=true` would otherwise really delete.
fn refuse_unexpected_query(request: &Request) -> Result<()> {
    static ROUTES_WITH_QUERY: LazyLock<HashSet<(Method, String)>> = LazyLock::new(|| {
        let mut routes = HashSet::new();
        for (path, PathItem { get, put, post, delete, .. }) in openapi().paths.paths {
            let operations = [(Method::GET, get), (Method::PUT, put), (Method::POST, post), (Method::DELETE, delete)];
            for (method, operation) in operations {
                let mut parameters = operation.and_then(|it| it.parameters).into_iter().flatten();
                if parameters.any(|it| matches!(it, RefOr::T(Parameter { parameter_in: ParameterIn::Query, .. }))) {
                    routes.insert((method, path.clone()));
                }
            }
        }
        routes
    });
    let route = request.extensions().get::<MatchedPath>().map(|route| route.as_str().to_owned()).unwrap_or_default();
    let is_safe = request.method().is_safe() || request.uri().query().is_none_or(str::is_empty);
    if is_safe || ROUTES_WITH_QUERY.contains(&(request.method().clone(), route)) {
        return Ok(());
    }
    Err(ApiError::invalid(ErrorCode::InvalidQuery, "This route takes no query."))
}
