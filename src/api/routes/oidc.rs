use axum::Json;
use axum::extract::State;

use crate::api::context::Api;
use crate::api::problem::{ApiError, Result};
use crate::api::types::{IssuerMetadata, Jwks};
use crate::api::views;
use crate::service::Caller;

/// Describe the issuer of jobs' OIDC tokens
///
/// Answers 404 with the code `no_public_url` where the server does not know its own address.
#[utoipa::path(
    get, path = "/.well-known/openid-configuration", tag = "oidc", security(()),
    responses((status = OK, body = IssuerMetadata), ApiError),
)]
pub(super) async fn describe_issuer(State(api): State<Api>) -> Result<Json<IssuerMetadata>> {
    let issuer = api.service.issuer()?.as_str();
    let words = |text: &str| text.split(' ').map(str::to_owned).collect();
    Ok(Json(IssuerMetadata {
        issuer: issuer.to_owned(),
        jwks_uri: format!("{issuer}/.well-known/jwks.json"),
        response_types_supported: words("id_token"),
        subject_types_supported: words("public"),
        id_token_signing_alg_values_supported: words("RS256"),
        scopes_supported: words("openid"),
        claims_supported: words("iss aud sub workspace workspace_id phase jti iat nbf exp"),
    }))
}

/// List the keys that verify jobs' OIDC tokens
#[utoipa::path(
    get, path = "/.well-known/jwks.json", tag = "oidc", security(()),
    responses((status = OK, body = Jwks), ApiError),
)]
pub(super) async fn list_signing_keys(State(api): State<Api>) -> Result<Json<Jwks>> {
    Ok(Json(Jwks { keys: views::all(api.service.public_keys().await?) }))
}

/// Replace the key that signs jobs' OIDC tokens
///
/// The old key stays listed for a day, so that the tokens of running jobs stay valid.
#[utoipa::path(post, path = "/oidc/rotations", tag = "oidc", responses((status = OK, body = Jwks), ApiError))]
pub(super) async fn rotate_signing_key(State(api): State<Api>, caller: Caller) -> Result<Json<Jwks>> {
    Ok(Json(Jwks { keys: views::all(api.service.rotate_signing_key(&caller).await?) }))
}
