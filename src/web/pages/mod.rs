//! One file for each page, with the forms that it sends.

mod apply;
mod audit;
mod context;
mod drift;
mod history;
mod login;
mod order;
mod overview;
mod plan;
mod remedies;
mod workspace;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};

use super::context::Web;
use super::urls::HOME;
use super::view::PageError;

pub fn routes() -> Router<Web> {
    Router::new()
        .route(HOME, get(overview::show))
        .route("/ui/login", get(login::show).post(login::confirm))
        .route("/ui/audit", get(audit::show))
        .route("/ui/workspaces/{name}", get(workspace::plans))
        .route("/ui/workspaces/{name}/plan", post(workspace::plan_again))
        .route("/ui/workspaces/{name}/applies", get(workspace::applies))
        .route("/ui/workspaces/{name}/drift", get(workspace::checks).post(workspace::check))
        .route("/ui/workspaces/{name}/drift/revert", post(remedies::revert))
        .route("/ui/workspaces/{name}/drift/accept", post(remedies::accept))
        .route("/ui/workspaces/{name}/drift/adopt", post(remedies::adopt))
        .route("/ui/workspaces/{name}/drift/acknowledge", post(remedies::acknowledge))
        .route("/ui/workspaces/{name}/history", get(history::list))
        .route("/ui/workspaces/{name}/history/diff", get(history::compare))
        .route("/ui/plans/{id}", get(plan::changes))
        .route("/ui/plans/{id}/order", get(order::show))
        .route("/ui/plans/{id}/text", get(plan::text))
        .route("/ui/plans/{id}/approve", post(plan::approve))
        .route("/ui/plans/{id}/apply", post(plan::apply))
        .route("/ui/applies/{id}", get(apply::show))
        .route("/ui/applies/{id}/cancel", post(apply::cancel))
        .route("/ui/drift/{id}", get(drift::show))
        .route("/ui/{*rest}", get(async || PageError::new(StatusCode::NOT_FOUND, "There is no such page.")))
}
