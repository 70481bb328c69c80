use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, period, scope};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{ExchangeRequest, IssuedToken, Page, Trust, TrustRequest};
use crate::api::views;
use crate::domain;
use crate::service::Caller;

/// List trusts
#[utoipa::path(get, path = "/trusts", tag = "access", responses((status = OK, body = Page<Trust>), ApiError))]
pub(super) async fn list_trusts(State(api): State<Api>, caller: Caller) -> Result<Json<Page<Trust>>> {
    Ok(Json(Page { items: views::all(api.service.trusts(&caller).await?), next: None }))
}

/// Create or replace a trust, which lets pipelines exchange OIDC tokens for trueup's
///
/// Replacing a trust revokes the tokens that it has issued.
#[utoipa::path(
    put, path = "/trusts/{trust}", tag = "access", params(("trust" = String, Path)), request_body = TrustRequest,
    responses((status = OK, body = Trust), ApiError),
)]
pub(super) async fn put_trust(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    JsonBody(TrustRequest { issuer, audience, claims, role, workspaces, expires_in }): JsonBody<TrustRequest>,
) -> Result<Json<Trust>> {
    let scope = scope(workspaces.as_deref())?;
    let seconds = period("expires_in", expires_in.as_deref().unwrap_or("1h"))?.as_secs().try_into().unwrap_or(i32::MAX);
    let trust = domain::Trust { name, issuer, audience, claims, role, scope, seconds };
    Ok(Json(api.service.put_trust(&caller, trust).await?.into()))
}

/// Delete a trust, and revoke its tokens
#[utoipa::path(
    delete, path = "/trusts/{trust}", tag = "access", params(("trust" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_trust(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    api.service.delete_trust(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Exchange a pipeline's OIDC token
#[utoipa::path(
    post, path = "/trusts/{trust}/tokens", tag = "access", security(()), params(("trust" = String, Path)),
    request_body = ExchangeRequest,
    responses((status = CREATED, body = IssuedToken), ApiError),
)]
pub(super) async fn exchange(
    State(api): State<Api>,
    Path(name): Path<String>,
    JsonBody(ExchangeRequest { id_token }): JsonBody<ExchangeRequest>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    let (record, token) = api.service.exchange(&name, id_token.trim()).await?;
    Ok((StatusCode::CREATED, Json(IssuedToken { token, record: record.into() })))
}
