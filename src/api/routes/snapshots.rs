use axum::Json;
use axum::extract::State;
use axum::response::Response;

use super::state::{effect, state_response};
use crate::api::context::Api;
use crate::api::extract::{Path, Query, window_of, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::respond::large_json;
use crate::api::schemas::StateInAnyFormat;
use crate::api::types::{
    DryRunQuery, Page, PageQuery, Snapshot, SnapshotDiff, SnapshotDiffQuery, StateEdited, StateQuery,
};
use crate::api::views;
use crate::domain::Window;
use crate::model::Serial;
use crate::service::Caller;

/// List the snapshots of the state
#[utoipa::path(
    get, path = "/workspaces/{name}/snapshots", tag = "state", params(("name" = String, Path), PageQuery),
    responses((status = OK, body = Page<Snapshot>), ApiError),
)]
pub(super) async fn list_snapshots(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<Snapshot>>> {
    let Window { before, limit } = window_of(query.cursor.as_deref(), query.limit)?;
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    Ok(Json(views::page(api.service.snapshots(&workspace, Window { before: before.map(Serial), limit }).await?)))
}

/// Read or export a snapshot
#[utoipa::path(
    get, path = "/workspaces/{name}/snapshots/{serial}", tag = "state",
    params(("name" = String, Path), ("serial" = i64, Path), StateQuery),
    responses((status = OK, body = StateInAnyFormat), ApiError),
)]
pub(super) async fn get_snapshot(
    State(api): State<Api>,
    caller: Caller,
    Path((name, serial)): Path<(String, i64)>,
    Query(query): Query<StateQuery>,
) -> Result<Response> {
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    state_response(&api, &caller, &workspace, &api.service.snapshot_state(&workspace, Serial(serial)).await?, &query)
        .await
}

/// Compare a snapshot with another
#[utoipa::path(
    get, path = "/workspaces/{name}/snapshots/{serial}/diff", tag = "state",
    params(("name" = String, Path), ("serial" = i64, Path), SnapshotDiffQuery),
    responses((status = OK, body = SnapshotDiff), ApiError),
)]
pub(super) async fn compare_snapshots(
    State(api): State<Api>,
    caller: Caller,
    Path((name, serial)): Path<(String, i64)>,
    Query(query): Query<SnapshotDiffQuery>,
) -> Result<Response> {
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    let comparison = api.service.compare(&workspace, query.from.map(Serial), Serial(serial)).await?;
    Ok(large_json(|| SnapshotDiff::from(comparison)))
}

/// Make a snapshot's state the current one
///
/// No live object is touched, and the objects that were created since are forgotten. The result is a new snapshot.
#[utoipa::path(
    post, path = "/workspaces/{name}/snapshots/{serial}/restore", tag = "state",
    params(("name" = String, Path), ("serial" = i64, Path), DryRunQuery),
    responses((status = OK, body = StateEdited), ApiError),
)]
pub(super) async fn restore_snapshot(
    State(api): State<Api>,
    caller: Caller,
    Path((name, serial)): Path<(String, i64)>,
    Query(query): Query<DryRunQuery>,
) -> Result<Json<StateEdited>> {
    let workspace = api.service.workspace(&caller, &workspace_name(&name)?).await?;
    Ok(Json(api.service.restore_state(&caller, &workspace, Serial(serial), effect(query.dry_run)).await?.into()))
}
