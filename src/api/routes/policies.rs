use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, workspace_pattern};
use crate::api::problem::{ApiError, Result};
use crate::api::schemas::OwnerPath;
use crate::api::types::{Page, Policy, PolicyRequest};
use crate::api::views;
use crate::service::Caller;

/// List a workspace's policies
#[utoipa::path(
    get, path = "/workspaces/{name}/policies", tag = "reviews", params(OwnerPath),
    responses((status = OK, body = Page<Policy>), ApiError),
)]
pub(super) async fn list_policies(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Page<Policy>>> {
    Ok(Json(Page { items: views::all(api.service.policies(&caller, &workspace_pattern(&name)?).await?), next: None }))
}

/// Store a policy
///
/// The policy applies to every plan that has not been applied yet. A policy that does not compile is refused.
#[utoipa::path(
    put, path = "/workspaces/{name}/policies/{policy}", tag = "reviews",
    params(OwnerPath, ("policy" = String, Path)),
    request_body = PolicyRequest,
    responses((status = OK, body = Policy), ApiError),
)]
pub(super) async fn put_policy(
    State(api): State<Api>,
    caller: Caller,
    Path((name, policy)): Path<(String, String)>,
    JsonBody(PolicyRequest { source }): JsonBody<PolicyRequest>,
) -> Result<Json<Policy>> {
    Ok(Json(api.service.put_policy(&caller, &workspace_pattern(&name)?, &policy, &source).await?.into()))
}

/// Delete a policy
#[utoipa::path(
    delete, path = "/workspaces/{name}/policies/{policy}", tag = "reviews",
    params(OwnerPath, ("policy" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_policy(
    State(api): State<Api>,
    caller: Caller,
    Path((name, policy)): Path<(String, String)>,
) -> Result<StatusCode> {
    api.service.delete_policy(&caller, &workspace_pattern(&name)?, &policy).await?;
    Ok(StatusCode::NO_CONTENT)
}
