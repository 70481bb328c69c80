//! What a handler returns: the content of a page, or an error.

use axum::Extension;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};

use super::urls::HOME;
use crate::api::ApiError;
use crate::domain::WorkspaceName;
use crate::service;

pub type Result<T> = std::result::Result<T, PageError>;

/// A page's content, without the layout around it.
#[derive(Clone)]
pub struct View {
    pub(super) title: String,
    pub(super) workspace: Option<WorkspaceName>,
    pub(super) content: Markup,
    pub(super) is_live: bool,
}

/// An error that is shown as a page.
pub struct PageError {
    status: StatusCode,
    detail: String,
}

impl View {
    pub fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { title: title.into(), workspace: None, content, is_live: false }
    }

    pub fn of(self, workspace: &WorkspaceName) -> Self {
        Self { workspace: Some(workspace.clone()), ..self }
    }

    /// A live page reloads its content regularly.
    pub fn live_if(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }
}

impl IntoResponse for View {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

impl PageError {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail.to_string())
    }

    pub(super) fn view(&self) -> View {
        let title = self.status.canonical_reason().unwrap_or_default();
        let content =
            html! { .empty { h1 { (title) } p { (self.detail) } p { a href=(HOME) { "See all workspaces" } } } };
        View::new(title, content)
    }
}

impl From<service::Error> for PageError {
    fn from(error: service::Error) -> Self {
        let ApiError { status, detail, .. } = error.into();
        Self::new(status, detail)
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        (self.status, self.view()).into_response()
    }
}

pub fn parse_workspace_name(name: &str) -> Result<WorkspaceName> {
    name.parse().map_err(PageError::invalid)
}
