//! The header and the other parts that every page has.

use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::parts::workspace_link;
use super::session::Visitor;
use super::urls::HOME;
use super::view::{PageError, View};
use crate::domain::Role;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Wraps the [`View`] that a handler has returned in the layout, and sets the security headers.
pub async fn wrap(request: Request, next: Next) -> Response {
    let (mut head, body) = next.run(request).await.into_parts();
    // An extractor rejects a request in plain text and a parser's words, so a page replaces that.
    let rejection =
        || PageError::new(head.status, "This address or form is not one of trueup's. Was it cut short?").view();
    let view = head.extensions.remove::<View>().or_else(|| head.status.is_client_error().then(rejection));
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
                            @if visitor.caller.highest_role() == Role::Admin { a href="/ui/audit" { "Audit log" } }
                            span.quiet title=(visitor.caller.highest_role()) { (visitor.caller.actor.name) }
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
