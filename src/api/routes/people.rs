use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};

use crate::api::context::{Api, RequestId};
use crate::api::extract::{JsonBody, Path, period, scope};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{
    GroupRole, GroupRoleRequest, Login, LoginRequest, Page, Person, PersonRequest, Role, SignIn, SignInRequest,
};
use crate::api::views;
use crate::domain::{Grant, PrincipalId, SignInSettings};
use crate::service::Caller;

/// Read where people sign in
#[utoipa::path(get, path = "/sign-in", tag = "access", responses((status = OK, body = SignIn), ApiError))]
pub(super) async fn get_sign_in(State(api): State<Api>, caller: Caller) -> Result<Json<SignIn>> {
    Ok(Json((api.service.read_sign_in(&caller).await?, api.service.redirect_uri().ok()).into()))
}

/// Set the OpenID Connect issuer at which people sign in
///
/// The server reads the issuer's settings first. The people of any other issuer lose their access.
#[utoipa::path(
    put, path = "/sign-in", tag = "access", request_body = SignInRequest,
    responses((status = OK, body = SignIn), ApiError),
)]
pub(super) async fn put_sign_in(
    State(api): State<Api>,
    caller: Caller,
    JsonBody(request): JsonBody<SignInRequest>,
) -> Result<Json<SignIn>> {
    let interval = period("check_interval", request.check_interval.as_deref().unwrap_or("5min"))?;
    let has_scopes = request.scopes.is_some();
    let settings = SignInSettings {
        issuer: request.issuer.trim().to_owned(),
        client_id: request.client_id,
        client_secret: request.client_secret,
        scopes: request.scopes.unwrap_or_default(),
        name_claim: request.name_claim.unwrap_or_else(|| "preferred_username".to_owned()),
        groups_claim: request.groups_claim.unwrap_or_else(|| "groups".to_owned()),
        check_seconds: interval.as_secs().try_into().unwrap_or(i32::MAX),
    };
    Ok(Json((api.service.put_sign_in(&caller, settings, has_scopes).await?, api.service.redirect_uri().ok()).into()))
}

/// Turn signing in off, which ends every person's access
#[utoipa::path(delete, path = "/sign-in", tag = "access", responses((status = NO_CONTENT), ApiError))]
pub(super) async fn delete_sign_in(State(api): State<Api>, caller: Caller) -> Result<StatusCode> {
    api.service.delete_sign_in(&caller).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the roles of the issuer's groups
#[utoipa::path(get, path = "/groups", tag = "access", responses((status = OK, body = Page<GroupRole>), ApiError))]
pub(super) async fn list_group_roles(State(api): State<Api>, caller: Caller) -> Result<Json<Page<GroupRole>>> {
    Ok(Json(Page { items: views::all(api.service.group_roles(&caller).await?), next: None }))
}

/// Set the workspaces in which a group has a role
#[utoipa::path(
    put, path = "/groups/{group}/roles/{role}", tag = "access", params(("group" = String, Path), ("role" = Role, Path)),
    request_body = GroupRoleRequest,
    responses((status = OK, body = GroupRole), ApiError),
)]
pub(super) async fn put_group_role(
    State(api): State<Api>,
    caller: Caller,
    Path((group, role)): Path<(String, Role)>,
    JsonBody(GroupRoleRequest { workspaces }): JsonBody<GroupRoleRequest>,
) -> Result<Json<GroupRole>> {
    let grant = Grant { role, scope: scope(Some(&workspaces))? };
    Ok(Json(api.service.put_group_role(&caller, &group, grant).await?.into()))
}

/// Take a role from a group
#[utoipa::path(
    delete, path = "/groups/{group}/roles/{role}", tag = "access",
    params(("group" = String, Path), ("role" = Role, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_group_role(
    State(api): State<Api>,
    caller: Caller,
    Path((group, role)): Path<(String, Role)>,
) -> Result<StatusCode> {
    api.service.delete_group_role(&caller, &group, role).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the people who have signed in
#[utoipa::path(get, path = "/people", tag = "access", responses((status = OK, body = Page<Person>), ApiError))]
pub(super) async fn list_people(State(api): State<Api>, caller: Caller) -> Result<Json<Page<Person>>> {
    Ok(Json(Page { items: views::all(api.service.people(&caller).await?), next: None }))
}

/// Set a person's login at the forge
#[utoipa::path(
    put, path = "/people/{id}", tag = "access", params(("id" = uuid::Uuid, Path)), request_body = PersonRequest,
    responses((status = OK, body = Person), ApiError),
)]
pub(super) async fn put_person(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<PrincipalId>,
    JsonBody(PersonRequest { forge_login }): JsonBody<PersonRequest>,
) -> Result<Json<Person>> {
    Ok(Json(api.service.set_forge_login(&caller, id, forge_login.as_deref()).await?.into()))
}

/// Sign a person out everywhere
///
/// The tokens that they have issued stop working until they sign in again.
#[utoipa::path(
    delete, path = "/people/{id}/sessions", tag = "access", params(("id" = uuid::Uuid, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn sign_out_person(
    State(api): State<Api>,
    caller: Caller,
    Path(id): Path<PrincipalId>,
) -> Result<StatusCode> {
    api.service.sign_out_person(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Get the token of `trueup login`
///
/// Answers 409 with the code `login_pending` until a person has typed the secret's code.
#[utoipa::path(
    post, path = "/logins", tag = "access", security(()), request_body = LoginRequest,
    responses((status = CREATED, body = Login), ApiError),
)]
pub(super) async fn log_in(
    State(api): State<Api>,
    Extension(RequestId(id)): Extension<RequestId>,
    JsonBody(LoginRequest { secret }): JsonBody<LoginRequest>,
) -> Result<(StatusCode, Json<Login>)> {
    let (caller, token) = api.service.finish_login(&secret, Some(id)).await?;
    Ok((StatusCode::CREATED, Json(Login { token, identity: caller.into() })))
}

/// End the token of `trueup login` that this request shows
#[utoipa::path(delete, path = "/logins/self", tag = "access", responses((status = NO_CONTENT), ApiError))]
pub(super) async fn log_out(State(api): State<Api>, caller: Caller) -> Result<StatusCode> {
    api.service.close_session(&caller).await?;
    Ok(StatusCode::NO_CONTENT)
}
