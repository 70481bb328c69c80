use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, Query, scope, window};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{Identity, IssuedToken, Page, PageQuery, RevocationQuery, Token, TokenRequest};
use crate::api::views;
use crate::domain::{ErrorCode, Revocation, TokenId};
use crate::service::{Caller, TokenParams};

/// Issue a token
#[utoipa::path(
    post, path = "/tokens", tag = "access", request_body = TokenRequest,
    responses((status = CREATED, body = IssuedToken), ApiError),
)]
pub(super) async fn create_token(
    State(api): State<Api>,
    caller: Caller,
    JsonBody(TokenRequest { name, role, workspaces, expires_in }): JsonBody<TokenRequest>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    let scope = scope(workspaces.as_deref())?;
    let params = TokenParams { name, role, scope, lifetime: lifetime(expires_in.as_deref().unwrap_or("90d"))? };
    let (record, token) = api.service.create_token(&caller, params).await?;
    Ok((StatusCode::CREATED, Json(IssuedToken { token, record: record.into() })))
}

fn lifetime(text: &str) -> Result<Option<Duration>> {
    match humantime::parse_duration(text) {
        _ if text == "never" => Ok(None),
        Ok(lifetime) if !lifetime.is_zero() => Ok(Some(lifetime)),
        _ => Err(ApiError::invalid(
            ErrorCode::InvalidToken,
            "`expires_in` is a time such as 15min, 12h or 30d, or `never`.",
        )),
    }
}

/// List tokens
#[utoipa::path(
    get, path = "/tokens", tag = "access", params(PageQuery),
    responses((status = OK, body = Page<Token>), ApiError),
)]
pub(super) async fn list_tokens(
    State(api): State<Api>,
    caller: Caller,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<Token>>> {
    Ok(Json(views::page(api.service.tokens(&caller, window(query.cursor.as_deref(), query.limit)?).await?)))
}

/// Read what this request's token may do
#[utoipa::path(get, path = "/tokens/self", tag = "access", responses((status = OK, body = Identity), ApiError))]
pub(super) async fn get_own_token(caller: Caller) -> Json<Identity> {
    Json(caller.into())
}

/// Revoke a token
///
/// The token's event streams end. The tokens that it has issued are revoked too, and so are theirs. The jobs that it
/// has started go on.
#[utoipa::path(
    delete, path = "/tokens/{id}", tag = "access", params(("id" = uuid::Uuid, Path), RevocationQuery),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn revoke_token(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<TokenId>,
    Query(query): Query<RevocationQuery>,
) -> Result<StatusCode> {
    let reach = if query.keep_issued == Some(true) { Revocation::Alone } else { Revocation::WithIssued };
    api.service.revoke_token(&caller, id, reach).await?;
    Ok(StatusCode::NO_CONTENT)
}
