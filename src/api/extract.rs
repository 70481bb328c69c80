//! Extractors and parsers for requests. Each failure becomes an error that names its cause.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use futures::StreamExt;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::context::Api;
use super::problem::{ApiError, Result};
use crate::domain::{ErrorCode, Scope, Window, WorkspaceName, WorkspacePattern};
use crate::model::{Quoted, nearest};
use crate::service::Caller;

/// The limit in MiB for a body that holds files or a state.
pub(super) const LARGE: usize = 128;
pub(super) const SMALL: usize = 1;
const LONGEST_WAIT: u32 = 300;
const LONGEST_PAGE: u32 = 1000;
/// The most addresses in one list. Each is compared with every object of the workspace.
const MAX_ADDRESSES: usize = 1000;
const LONGEST_IDEMPOTENCY_KEY: usize = 255;
const BODY_IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// A body of at most this many mebibytes.
pub(super) struct Body<const MEBIBYTES: usize>(pub Vec<u8>);

/// A small JSON body, whatever its `Content-Type` says: `curl -d` sends a wrong one.
pub(super) struct JsonBody<T>(pub T);

pub(super) struct Query<T>(pub T);

pub(super) struct Path<T>(pub T);

pub(super) struct IdempotencyKey(pub Option<String>);

impl FromRequestParts<Api> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Api) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(ApiError::internal)
    }
}

impl FromRequestParts<Api> for IdempotencyKey {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Api) -> Result<Self> {
        let key = parts.headers.get("idempotency-key").map(|key| {
            let key = key.to_str().ok().filter(|key| (1..=LONGEST_IDEMPOTENCY_KEY).contains(&key.len()));
            let detail = format!("An Idempotency-Key has from 1 to {LONGEST_IDEMPOTENCY_KEY} ASCII characters.");
            key.map(str::to_owned).ok_or_else(|| ApiError::invalid(ErrorCode::InvalidHeader, detail))
        });
        key.transpose().map(Self)
    }
}

impl<const MEBIBYTES: usize> FromRequest<Api> for Body<MEBIBYTES> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &Api) -> Result<Self> {
        if request.headers().get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            let detail =
                "Content-Encoding is not supported. To compress an upload, send a .tar.gz as application/gzip.";
            return Err(ApiError::unsupported_media_type(detail));
        }
        let within_limit = |length: usize| match length <= MEBIBYTES << 20 {
            true => Ok(()),
            false => {
                Err(ApiError::too_large(format!("The body is larger than this route's limit of {MEBIBYTES} MiB.")))
            }
        };
        let declared =
            request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
        within_limit(declared.unwrap_or(0))?;
        let (mut chunks, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
        let stalled = |_| {
            let detail = format!("No more of the body came for {} seconds.", BODY_IDLE_TIMEOUT.as_secs());
            ApiError::new(StatusCode::REQUEST_TIMEOUT, ErrorCode::RequestTimeout, detail)
        };
        while let Some(chunk) = tokio::time::timeout(BODY_IDLE_TIMEOUT, chunks.next()).await.map_err(stalled)? {
            let chunk = chunk
                .map_err(|error| ApiError::invalid(ErrorCode::InvalidBody, format!("The body broke off: {error}.")))?;
            within_limit(bytes.len() + chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(Self(bytes))
    }
}

impl<T: DeserializeOwned> FromRequest<Api> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, api: &Api) -> Result<Self> {
        parse_json(&Body::<SMALL>::from_request(request, api).await?.0).map(Self)
    }
}

impl<T: DeserializeOwned> FromRequestParts<Api> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Api) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|rejection| {
            let cause = std::error::Error::source(&rejection).map(ToString::to_string).unwrap_or_default();
            ApiError::invalid(ErrorCode::InvalidQuery, format!("The query is wrong at {cause}.{}", suggestion(&cause)))
        })
    }
}

impl<T: DeserializeOwned + Send> FromRequestParts<Api> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, api).await;
        path.map(|path| Self(path.0))
            .map_err(|cause| ApiError::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, cause.body_text()))
    }
}

pub(super) fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut json = serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let malformed = |error: &serde_json::Error| {
        ApiError::invalid(ErrorCode::MalformedJson, format!("The body is not JSON: {error}."))
    };
    let parsed = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        if !error.inner().is_data() {
            return malformed(error.inner());
        }
        let cause = without_value(&error.inner().to_string());
        let place = error.path().iter().next().map(|_| format!(" at `{}`", error.path())).unwrap_or_default();
        ApiError::invalid(ErrorCode::InvalidBody, format!("The body is wrong{place}: {cause}.{}", suggestion(&cause)))
    })?;
    json.end().map_err(|error| malformed(&error))?;
    Ok(parsed)
}

/// Serde quotes a value of the wrong type, which may be a secret.
fn without_value(message: &str) -> String {
    let quoting = message.strip_prefix("invalid type: ").or(message.strip_prefix("invalid value: "));
    match quoting.and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, expected)) => format!("expected {expected}"),
        None => message.to_owned(),
    }
}

/// Suggests the nearest name for serde's "unknown field `a`, expected one of `b`, `c`".
fn suggestion(message: &str) -> String {
    let listing = message.split_once("unknown field ").or(message.split_once("unknown variant "));
    let mut names = listing.map_or("", |(_, listing)| listing).split('`').skip(1).step_by(2);
    let near = names.next().and_then(|written| nearest(written, names));
    near.map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default()
}

pub(super) fn workspace_name(name: &str) -> Result<WorkspaceName> {
    name.parse().map_err(|detail: String| ApiError::invalid(ErrorCode::InvalidWorkspace, detail))
}

pub(super) fn workspace_names(names: &[String]) -> Result<Vec<WorkspaceName>> {
    names.iter().map(|name| workspace_name(name)).collect()
}

pub(super) fn workspace_pattern(text: &str) -> Result<WorkspacePattern> {
    text.parse().map_err(|detail: String| ApiError::invalid(ErrorCode::InvalidWorkspace, detail))
}

/// `None` stands for all workspaces.
pub(super) fn scope(patterns: Option<&[String]>) -> Result<Scope> {
    let parse = |patterns: &[String]| patterns.iter().map(|pattern| workspace_pattern(pattern)).collect();
    patterns.map(parse).transpose().map(Scope::from)
}

pub(super) fn address<T: FromStr<Err: Display>>(field: &str, text: &str) -> Result<T> {
    let invalid = |error| format!("{} in `{field}` is not an address: {error}.", Quoted(text));
    text.parse().map_err(|error| ApiError::invalid(ErrorCode::InvalidAddress, invalid(error)))
}

pub(super) fn addresses<T: FromStr<Err: Display>>(field: &str, texts: &[String]) -> Result<Vec<T>> {
    if texts.len() > MAX_ADDRESSES {
        let detail =
            format!("`{field}` has more than the limit of {MAX_ADDRESSES} addresses. Name whole resources or modules.");
        return Err(ApiError::invalid(ErrorCode::InvalidBody, detail));
    }
    texts.iter().map(|text| address(field, text)).collect()
}

/// How long to hold the answer for a job to end, from the query's `wait`.
pub(super) fn wait_time(wait: Option<u32>) -> Result<Duration> {
    match wait.unwrap_or(0) {
        seconds @ ..=LONGEST_WAIT => Ok(Duration::from_secs(seconds.into())),
        _ => Err(ApiError::invalid(ErrorCode::InvalidQuery, format!("`wait` is at most {LONGEST_WAIT} seconds."))),
    }
}

/// Parses a duration such as `15min`. `never` gives zero.
pub(super) fn period(field: &str, text: &str) -> Result<Duration> {
    match humantime::parse_duration(text) {
        _ if text == "never" => Ok(Duration::ZERO),
        Ok(period) if !period.is_zero() => Ok(period),
        _ => Err(ApiError::invalid(
            ErrorCode::InvalidBody,
            format!("`{field}` is not a time such as 30s, 15min or 12h."),
        )),
    }
}

pub(super) fn window(cursor: Option<&str>, limit: Option<u32>) -> Result<Window> {
    window_of::<Uuid>(cursor, limit)
}

pub(super) fn window_of<Cursor: FromStr>(cursor: Option<&str>, limit: Option<u32>) -> Result<Window<Cursor>> {
    let before = cursor.map(str::parse).transpose();
    let before =
        before.map_err(|_| ApiError::invalid(ErrorCode::InvalidQuery, "`cursor` is not the `next` of such a list."))?;
    match limit.unwrap_or(100) {
        limit @ 1..=LONGEST_PAGE => Ok(Window { before, limit }),
        _ => Err(ApiError::invalid(ErrorCode::InvalidQuery, format!("`limit` is from 1 to {LONGEST_PAGE}."))),
    }
}
