use axum::Json;
use axum::extract::State;
use axum::response::Response;
use tokio::task::block_in_place;

use crate::api::context::Api;
use crate::api::extract::{Body, JsonBody, LARGE, Path, Query, address, addresses, parse_json, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::large_json;
use crate::api::schemas::StateInAnyFormat;
use crate::api::types::{
    self, DryRunQuery, GeneratedConfig, ImportQuery, LookupRequest, LookupResponse, MoveRequest, Outputs, OutputsQuery,
    RemoveRequest, StateEdited, StateFormat, StateImported, StateQuery, Upload,
};
use crate::api::{upload, views};
use crate::domain::{AuditAction, ErrorCode, Workspace};
use crate::model::{Type, Value};
use crate::service::{Caller, Effect, ImportParams};
use crate::{model, render};

/// Read or export the current state
#[utoipa::path(
    get, path = "/workspaces/{name}/state", tag = "state", params(("name" = String, Path), StateQuery),
    responses((status = OK, body = StateInAnyFormat), ApiError),
)]
pub(super) async fn get_state(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<StateQuery>,
) -> Result<Response> {
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    state_response(&api, &caller, &workspace, &api.service.current_state(&workspace).await?, &query).await
}

pub(super) async fn state_response(
    api: &Api,
    caller: &Caller,
    workspace: &Workspace,
    state: &model::State,
    query: &StateQuery,
) -> Result<Response> {
    match query.format.unwrap_or_default() {
        StateFormat::Json => Ok(large_json(|| types::State::from(state))),
        StateFormat::Tfstate => {
            Ok(api.service.export_state(caller, workspace, state).await.map(|file| large_json(|| file))?)
        }
    }
}

/// Import a tfstate file
///
/// The file may replace an earlier import that has the same lineage and is not newer. It never replaces objects that
/// have been applied.
#[utoipa::path(
    put, path = "/workspaces/{name}/state", tag = "state", params(("name" = String, Path), ImportQuery),
    request_body(content = Object, description = "A state file of version 4"),
    responses((status = OK, body = StateImported), ApiError),
)]
pub(super) async fn import_state(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<ImportQuery>,
    Body(file): Body<LARGE>,
) -> Result<Response> {
    let from = upload::workspace_origin(query.origin, query.terraform_workspace)?;
    let params = ImportParams { file: &file, from, force: query.force == Some(true) };
    let imported = api.service.import_state(&caller, &workspace_name(&name)?, params, effect(query.dry_run)).await?;
    Ok(large_json(|| StateImported::from(imported)))
}

/// Give objects new addresses
///
/// A move to another workspace changes both states in one transaction.
#[utoipa::path(
    post, path = "/workspaces/{name}/state/move", tag = "state", params(("name" = String, Path), DryRunQuery),
    request_body = MoveRequest,
    responses((status = OK, body = StateEdited), ApiError),
)]
pub(super) async fn move_objects(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<DryRunQuery>,
    JsonBody(request): JsonBody<MoveRequest>,
) -> Result<Json<StateEdited>> {
    let (from, to) = (address("from", &request.from)?, address("to", &request.to)?);
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    let edited = match request.to_workspace.filter(|other| *other != name) {
        Some(other) => {
            let target = api.service.workspace(&caller, &workspace_name(&other)?).await?;
            api.service.transfer_objects(&caller, (&workspace, &from), (&target, &to), effect(query.dry_run)).await?
        }
        None => api.service.move_objects(&caller, &workspace, &from, &to, effect(query.dry_run)).await?,
    };
    Ok(Json(edited.into()))
}

/// Forget objects without deleting them
///
/// This also dismisses any write to these addresses whose outcome is unknown.
#[utoipa::path(
    post, path = "/workspaces/{name}/state/remove", tag = "state", params(("name" = String, Path), DryRunQuery),
    request_body = RemoveRequest,
    responses((status = OK, body = StateEdited), ApiError),
)]
pub(super) async fn remove_objects(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<DryRunQuery>,
    JsonBody(request): JsonBody<RemoveRequest>,
) -> Result<Json<StateEdited>> {
    let selectors = addresses("addresses", &request.addresses)?;
    if selectors.is_empty() {
        return Err(ApiError::invalid(ErrorCode::InvalidBody, "`addresses` is empty."));
    }
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    Ok(Json(api.service.remove_objects(&caller, &workspace, &selectors, effect(query.dry_run)).await?.into()))
}

/// Read the outputs
#[utoipa::path(
    get, path = "/workspaces/{name}/outputs", tag = "state", params(("name" = String, Path), OutputsQuery),
    responses((status = OK, body = Outputs), ApiError),
)]
pub(super) async fn get_outputs(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<OutputsQuery>,
) -> Result<Response> {
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    let outputs = api.service.outputs(&workspace).await?;
    let view = if query.reveal == Some(true) {
        api.service.authorize_reveal(&caller, &workspace, AuditAction::OutputsReveal, workspace.serial).await?;
        views::revealed
    } else {
        views::masked
    };
    // The type of an object would give away its keys.
    let is_hidden = |value: &Value| value.has_hidden() && query.reveal != Some(true);
    let type_of = |value: &Value| if is_hidden(value) { Type::Dynamic } else { value.ty() };
    Ok(large_json(|| Outputs {
        serial: workspace.serial.0,
        outputs: views::outputs(&outputs, view),
        types: outputs.iter().map(|(name, value)| (name.to_string(), type_of(value).to_json())).collect(),
    }))
}

/// Write the `resource` blocks that `import` blocks lack
#[utoipa::path(
    post, path = "/workspaces/{name}/generated-config", tag = "state", params(("name" = String, Path)),
    request_body = Upload,
    responses((status = OK, body = GeneratedConfig), ApiError),
)]
pub(super) async fn generate_config(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Body(body): Body<LARGE>,
) -> Result<Json<GeneratedConfig>> {
    let source = block_in_place(|| upload::source(parse_json::<Upload>(&body)?.into(), None))?;
    let found = api.service.look_up_undeclared(&caller, &workspace_name(&name)?, source).await?;
    let blocks =
        found.iter().map(|it| render::resource_hcl(&it.address, it.provider.as_deref(), &it.schema, &it.object));
    let addresses = found.iter().map(|it| it.address.to_string()).collect();
    Ok(Json(GeneratedConfig { addresses, hcl: Vec::from_iter(blocks).join("\n") }))
}

/// Write the HCL that imports a live object
#[utoipa::path(
    post, path = "/workspaces/{name}/lookups", tag = "state", params(("name" = String, Path)),
    request_body = LookupRequest,
    responses((status = OK, body = LookupResponse), ApiError),
)]
pub(super) async fn look_up(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Body(body): Body<LARGE>,
) -> Result<Json<LookupResponse>> {
    let request: LookupRequest = block_in_place(|| parse_json(&body))?;
    let (name, address) = (workspace_name(&name)?, address("address", &request.address)?);
    let source = block_in_place(|| upload::source(request.documents.into(), None))?;
    let (schema, object) =
        api.service.look_up(&caller, &name, source, request.provider.as_deref(), &address, request.id).await?;
    Ok(Json(LookupResponse { hcl: render::import_hcl(&address, request.provider.as_deref(), &schema, &object) }))
}

pub(super) fn effect(dry_run: Option<bool>) -> Effect {
    if dry_run == Some(true) { Effect::DryRun } else { Effect::Commit }
}
