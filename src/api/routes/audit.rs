use axum::Json;
use axum::extract::State;

use crate::api::context::Api;
use crate::api::extract::{Query, window, workspace_name};
use crate::api::problem::{ApiError, Result};
use crate::api::types::{AuditEntry, AuditQuery, Page};
use crate::api::views;
use crate::domain::{AuditFilter, ErrorCode};
use crate::service::Caller;

/// Read the audit log
#[utoipa::path(
    get, path = "/audit", tag = "access", params(AuditQuery),
    responses((status = OK, body = Page<AuditEntry>), ApiError),
)]
pub(super) async fn list_audit_entries(
    State(api): State<Api>,
    caller: Caller,
    Query(AuditQuery { workspace, actor, action, cursor, limit }): Query<AuditQuery>,
) -> Result<Json<Page<AuditEntry>>> {
    if actor.as_ref().is_some_and(|name| name.contains(char::is_control)) {
        return Err(ApiError::invalid(ErrorCode::InvalidQuery, "`actor` holds a control character."));
    }
    let (workspace, window) =
        (workspace.as_deref().map(workspace_name).transpose()?, window(cursor.as_deref(), limit)?);
    Ok(Json(views::page(api.service.audit_log(&caller, workspace, &AuditFilter { actor, action }, window).await?)))
}
