use axum::extract::State;
use axum::response::Response;

use crate::api::context::Api;
use crate::api::extract::{Path, Query, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::large_json;
use crate::api::types::{KnownValues, OutputsQuery};
use crate::service::Caller;

/// Read the values that expressions can refer to
///
/// These are the state's objects with their exact types, the data sources of the last apply, and the stored variables.
#[utoipa::path(
    get, path = "/workspaces/{name}/values", tag = "state", params(("name" = String, Path), OutputsQuery),
    responses((status = OK, body = KnownValues), ApiError),
)]
pub(super) async fn get_values(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<OutputsQuery>,
) -> Result<Response> {
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    let known = api.service.known_values(&caller, &workspace, query.reveal == Some(true)).await?;
    Ok(large_json(|| KnownValues {
        terraform_workspace: workspace.terraform_workspace.unwrap_or_else(|| workspace.name.to_string()),
        objects: known.objects.into_iter().map(|(address, value)| (address.to_string(), value)).collect(),
        variables: known.variables,
    }))
}
