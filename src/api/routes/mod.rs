//! The handlers, by resource. Each one's annotation gives both its route and its description.

mod applies;
mod audit;
mod connections;
mod drift;
mod environment;
mod events;
mod files;
mod followed;
mod health;
mod notifications;
mod oidc;
mod people;
mod plans;
mod policies;
mod providers;
mod remedies;
mod repositories;
mod snapshots;
mod state;
mod terraform;
mod tokens;
mod trusts;
mod values;
mod variables;
mod webhooks;
mod workspaces;

use axum::http::{Method, StatusCode, Uri};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::context::Api;
use super::problem::ApiError;
use crate::domain::ErrorCode;

/// The routes that need no token.
pub(super) fn open() -> OpenApiRouter<Api> {
    OpenApiRouter::new()
        .routes(routes!(health::check_alive))
        .routes(routes!(health::check_ready))
        .routes(routes!(webhooks::receive_github))
        .routes(routes!(webhooks::receive_gitlab))
        .routes(routes!(webhooks::receive_gitea))
        .routes(routes!(webhooks::receive_plan))
        .routes(routes!(events::receive_signed_events))
        .routes(routes!(trusts::exchange))
        .routes(routes!(people::log_in))
        .routes(routes!(oidc::describe_issuer))
        .routes(routes!(oidc::list_signing_keys))
}

pub(super) fn guarded() -> OpenApiRouter<Api> {
    let (schemas, paths, backend) = routes!(terraform::get_terraform_state, terraform::post_terraform_state);
    OpenApiRouter::new()
        .routes((schemas, paths, backend.fallback(terraform::lock_or_unlock)))
        .routes(routes!(terraform::get_terraform_outputs))
        .routes(routes!(plans::create_plan, plans::list_plans))
        .routes(routes!(plans::get_plan))
        .routes(routes!(plans::get_plan_log))
        .routes(routes!(plans::get_plan_state))
        .routes(routes!(plans::approve_plan))
        .routes(routes!(plans::cancel_plan))
        .routes(routes!(policies::list_policies))
        .routes(routes!(policies::put_policy, policies::delete_policy))
        .routes(routes!(applies::create_apply, applies::list_applies))
        .routes(routes!(applies::get_apply))
        .routes(routes!(applies::follow_apply))
        .routes(routes!(applies::get_apply_log))
        .routes(routes!(applies::cancel_apply))
        .routes(routes!(files::list_apply_files))
        .routes(routes!(files::download_apply_files))
        .routes(routes!(files::list_kept_files, files::clear_kept_files))
        .routes(routes!(files::download_kept_files))
        .routes(routes!(environment::list_environment))
        .routes(routes!(environment::put_environment_variable, environment::delete_environment_variable))
        .routes(routes!(oidc::rotate_signing_key))
        .routes(routes!(providers::list_providers, providers::install_provider, providers::delete_provider))
        .routes(routes!(providers::find_provider))
        .routes(routes!(drift::list_drift))
        .routes(routes!(drift::create_drift_check, drift::list_drift_checks))
        .routes(routes!(events::receive_events))
        .routes(routes!(followed::follow_state, followed::get_followed_state, followed::unfollow_state))
        .routes(routes!(remedies::revert))
        .routes(routes!(remedies::accept))
        .routes(routes!(remedies::adopt))
        .routes(routes!(remedies::acknowledge, remedies::withdraw_acknowledgement))
        .routes(routes!(notifications::list_endpoints))
        .routes(routes!(notifications::put_endpoint, notifications::delete_endpoint))
        .routes(routes!(notifications::test_endpoint))
        .routes(routes!(repositories::get_repository, repositories::bind, repositories::unbind))
        .routes(routes!(repositories::sync, repositories::list_deliveries))
        .routes(routes!(repositories::list_repositories))
        .routes(routes!(repositories::get_stacks, repositories::bind_stacks, repositories::unbind_stacks))
        .routes(routes!(repositories::sync_stacks, repositories::list_stacks_deliveries))
        .routes(routes!(trusts::list_trusts))
        .routes(routes!(trusts::put_trust, trusts::delete_trust))
        .routes(routes!(drift::get_drift_check))
        .routes(routes!(workspaces::list_workspaces))
        .routes(routes!(workspaces::get_workspace, workspaces::put_workspace, workspaces::delete_workspace))
        .routes(routes!(workspaces::claim_workspace))
        .routes(routes!(connections::list_connections))
        .routes(routes!(connections::put_connection, connections::delete_connection))
        .routes(routes!(connections::test_connection))
        .routes(routes!(values::get_values))
        .routes(routes!(variables::list_variables))
        .routes(routes!(variables::put_variable, variables::delete_variable))
        .routes(routes!(state::get_state, state::import_state))
        .routes(routes!(state::move_objects))
        .routes(routes!(state::remove_objects))
        .routes(routes!(state::get_outputs))
        .routes(routes!(state::look_up))
        .routes(routes!(state::generate_config))
        .routes(routes!(snapshots::list_snapshots))
        .routes(routes!(snapshots::get_snapshot))
        .routes(routes!(snapshots::compare_snapshots))
        .routes(routes!(snapshots::restore_snapshot))
        .routes(routes!(tokens::create_token, tokens::list_tokens))
        .routes(routes!(tokens::get_own_token))
        .routes(routes!(tokens::revoke_token))
        .routes(routes!(people::get_sign_in, people::put_sign_in, people::delete_sign_in))
        .routes(routes!(people::list_group_roles))
        .routes(routes!(people::put_group_role, people::delete_group_role))
        .routes(routes!(people::list_people))
        .routes(routes!(people::put_person))
        .routes(routes!(people::sign_out_person))
        .routes(routes!(people::log_out))
        .routes(routes!(audit::list_audit_entries))
        .routes(routes!(health::get_metrics))
}

pub(super) async fn unknown(uri: Uri) -> ApiError {
    let detail = format!("There is no route {}. /docs lists those that there are.", uri.path());
    ApiError::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, detail)
}

pub(super) async fn wrong_method(method: Method, uri: Uri) -> ApiError {
    ApiError::wrong_method(&method, &uri)
}
