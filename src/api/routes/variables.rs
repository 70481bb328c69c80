use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::api::context::Api;
use crate::api::extract::{JsonBody, Path, workspace_pattern};
use crate::api::problem::{ApiError, Result};
use crate::api::schemas::OwnerPath;
use crate::api::types::{Page, Variable, VariableRequest};
use crate::api::views;
use crate::domain::ErrorCode;
use crate::lang::VariableValue;
use crate::model::Value;
use crate::service::Caller;

/// List a workspace's variables
#[utoipa::path(
    get, path = "/workspaces/{name}/variables", tag = "workspaces", params(OwnerPath),
    responses((status = OK, body = Page<Variable>), ApiError),
)]
pub(super) async fn list_variables(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Page<Variable>>> {
    Ok(Json(Page { items: views::all(api.service.variables(&caller, &workspace_pattern(&name)?).await?), next: None }))
}

/// Store a variable
///
/// A stored variable overrides `*.tfvars` files. A plan's own `variables` override it.
#[utoipa::path(
    put, path = "/workspaces/{name}/variables/{variable}", tag = "workspaces",
    params(OwnerPath, ("variable" = String, Path)),
    request_body = VariableRequest,
    responses((status = OK, body = Variable), ApiError),
)]
pub(super) async fn put_variable(
    State(api): State<Api>,
    caller: Caller,
    Path((name, variable)): Path<(String, String)>,
    JsonBody(VariableRequest { value, text, sensitive }): JsonBody<VariableRequest>,
) -> Result<Json<Variable>> {
    let invalid = |detail: String| ApiError::invalid(ErrorCode::InvalidVariable, detail);
    let given = match (value, text) {
        (Some(json), None) => VariableValue::Value(
            Value::from_json(&json).map_err(|error| invalid(format!("`value`: {}.", error.message)))?,
        ),
        (None, Some(text)) => VariableValue::Text(text),
        _ => return Err(invalid("Send either a `value` that is not null, or a `text`.".into())),
    };
    Ok(Json(api.service.put_variable(&caller, &workspace_pattern(&name)?, &variable, given, sensitive).await?.into()))
}

/// Delete a variable
#[utoipa::path(
    delete, path = "/workspaces/{name}/variables/{variable}", tag = "workspaces",
    params(OwnerPath, ("variable" = String, Path)),
    responses((status = NO_CONTENT), ApiError),
)]
pub(super) async fn delete_variable(
    State(api): State<Api>,
    caller: Caller,
    Path((name, variable)): Path<(String, String)>,
) -> Result<StatusCode> {
    api.service.delete_variable(&caller, &workspace_pattern(&name)?, &variable).await?;
    Ok(StatusCode::NO_CONTENT)
}
