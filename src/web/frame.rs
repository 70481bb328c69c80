//! What surrounds every page, and the page that says what has gone wrong.

use axum::Extension;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::HOME;
use super::parts::workspace_link;
use super::session::Visitor;
use crate::api::ApiError;
use crate::domain::{Role, WorkspaceName};
use crate::service;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// A page's own part.
#[derive(Clone)]
pub struct View {
    title: String,
    workspace: Option<WorkspaceName>,
    content: Markup,
    is_live: bool,
}

pub struct Trouble {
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

    /// A live page keeps reading itself again.
    pub fn live_if(self, is_live: bool) -> Self {
        Self { is_live, ..self }
    }
}

impl IntoResponse for View {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

impl Trouble {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail.to_string())
    }

    fn view(&self) -> View {
        let title = self.status.canonical_reason().unwrap_or_default();
        let content =
            html! { .empty { h1 { (title) } p { (self.detail) } p { a href=(HOME) { "See all workspaces" } } } };
        View::new(title, content)
    }
}

impl From<service::Error> for Trouble {
    fn from(error: service::Error) -> Self {
        let ApiError { status, detail, .. } = error.into();
        Self::new(status, detail)
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        (self.status, self.view()).into_response()
    }
}

/// Makes a whole document of the [`View`] that a handler has answered with.
pub async fn surround(request: Request, next: Next) -> Response {
    let (mut head, body) = next.run(request).await.into_parts();
    // An extractor's refusal is plain text, in the words of a parser.
    let unread = || Trouble::new(head.status, "This address or form is not one of trueup's. Was it cut short?").view();
    let view = head.extensions.remove::<View>().or_else(|| head.status.is_client_error().then(unread));
    head.headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    head.headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    let Some(view) = view else { return Response::from_parts(head, body) };
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.remove(header::CONTENT_TYPE);
    let document = document(view, head.extensions.get());
    (head, document).into_response()
}

fn document(View { title, workspace, content, is_live }: View, visitor: Option<&Visitor>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) @if let Some(name) = &workspace { " · " (name) } " · trueup" }
                link rel="icon" href="/ui/icon.svg";
                link rel="stylesheet" href="/ui/app.css";
                script type="module" src="/ui/app.js" {}
                @if is_live { noscript { meta http-equiv="refresh" content="2"; } }
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    nav aria-label="Place" {
                        a.brand href=(HOME) { img src="/ui/icon.svg" alt="" width="22" height="22"; "trueup" }
                        @if let Some(name) = &workspace { span aria-hidden="true" { "/" } (workspace_link(name)) }
                    }
                    @if let Some(visitor) = visitor {
                        nav aria-label="Account" {
                            @if visitor.may(Role::Admin) { a href="/ui/audit" { "Audit log" } }
                            span.quiet title=(visitor.caller.role) { (visitor.caller.actor.name) }
                            (visitor.form("/ui/sign-out", html! { button.plain { "Sign out" } }))
                        }
                    }
                }
                main #main tabindex="-1" data-live[is_live] { (content) }
                p #announcer .unseen role="status" {}
            }
        }
    }
}
