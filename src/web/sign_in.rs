//! Signing in, at the issuer or with a token, and signing out.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use cookie::{Cookie, SameSite};
use maud::html;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::context::Web;
use super::parts::message;
use super::session::{SESSION_COOKIE, Visitor, cookie_in};
use super::urls::{HOME, SIGN_IN, url_escaped};
use super::view::{Result, View};
use crate::api::RequestId;
use crate::service::{self, Caller, Error, Refusal, RefusalKind, SESSION_LIFETIME};

/// It holds the secret of an attempt at the issuer, a dot, and the page to go on to.
const ATTEMPT_COOKIE: &str = "trueup_sign_in";
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(900);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SignIn {
    token: String,
    next: String,
}

/// What the issuer adds to the redirect URI.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    state: String,
    code: String,
}

pub async fn form(State(web): State<Web>, Query(SignIn { next, .. }): Query<SignIn>) -> Result<View> {
    web.sign_in_page(&next, None).await
}

pub async fn with_token(
    State(web): State<Web>,
    Extension(RequestId(id)): Extension<RequestId>,
    headers: HeaderMap,
    Form(SignIn { token, next }): Form<SignIn>,
) -> Result<Response> {
    let caller = web.service.authenticate(&web.access, token.trim(), Some(id)).await;
    web.admit(caller, &next, comes_over_tls(&headers)).await
}

pub async fn go_to_issuer(State(web): State<Web>, Query(SignIn { next, .. }): Query<SignIn>) -> Result<Response> {
    let (url, secret) = web.service.begin_sign_in().await?;
    let attempt = format!("{secret}.{}", url_escaped(own_page(&next)));
    Ok(redirect(&url, [cookie(ATTEMPT_COOKIE, &attempt, ATTEMPT_LIFETIME, web.has_public_tls())]))
}

pub async fn back_from_issuer(
    State(web): State<Web>,
    Extension(RequestId(id)): Extension<RequestId>,
    headers: HeaderMap,
    Query(Callback { state, code }): Query<Callback>,
) -> Result<Response> {
    let attempt = cookie_in(&headers, ATTEMPT_COOKIE);
    let (secret, next) = attempt.split_once('.').unwrap_or_default();
    let next = percent_decode_str(next).decode_utf8_lossy();
    if code.is_empty() {
        // The issuer's own words come in the URL, where anyone could put theirs.
        let refusal = "The issuer has not signed you in. Its log says why.";
        return Ok((StatusCode::UNAUTHORIZED, web.sign_in_page(&next, Some(refusal)).await?).into_response());
    }
    web.admit(web.service.finish_sign_in(secret, &state, &code, id).await, &next, web.has_public_tls()).await
}

pub async fn sign_out(
    State(web): State<Web>,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
) -> Result<Response> {
    web.service.close_session(&visitor.caller).await?;
    Ok(redirect(SIGN_IN, [cookie(SESSION_COOKIE, "", Duration::ZERO, comes_over_tls(&headers))]))
}

impl Web {
    /// Opens the caller's session, or shows the sign-in page again with the reason why there is no caller.
    async fn admit(&self, caller: service::Result<Caller>, next: &str, has_tls: bool) -> Result<Response> {
        let caller = match caller {
            Err(Error::Refused(Refusal { kind: RefusalKind::Unauthenticated, detail, .. })) => {
                return Ok((StatusCode::UNAUTHORIZED, self.sign_in_page(next, Some(&detail)).await?).into_response());
            }
            caller => caller?,
        };
        let secret = self.service.open_session(&self.access, &caller).await?;
        let session = cookie(SESSION_COOKIE, &secret, SESSION_LIFETIME, has_tls);
        Ok(redirect(own_page(next), [session, cookie(ATTEMPT_COOKIE, "", Duration::ZERO, has_tls)]))
    }

    fn has_public_tls(&self) -> bool {
        self.service.public_url().is_some_and(|url| url.as_str().starts_with("https:"))
    }

    async fn sign_in_page(&self, next: &str, refusal: Option<&str>) -> Result<View> {
        let has_issuer = self.service.has_issuer().await?;
        // The attempt's cookie must be on the host that the issuer sends the browser back to.
        let start = self.service.public_url().filter(|_| has_issuer).map(|url| url.page("sign-in", "start"));
        let content = html! {
            form #sign-in .card method="post" action=(SIGN_IN) {
                h1 { "Sign in" }
                @if let Some(refusal) = refusal { p.notice.danger role="alert" { (message(refusal)) } }
                @if let Some(start) = &start {
                    a.button.primary href={ (start) "?next=" (url_escaped(next)) } autofocus { "Use single sign-on" }
                }
                input type="hidden" name="next" value=(next);
                label for="token" { @if start.is_some() { "Or a token" } @else { "Token" } }
                input #token type="password" name="token" autocomplete="current-password" required
                    autofocus[start.is_none()];
                button.primary[start.is_none()] { "Sign in" }
                p.quiet {
                    "An admin issues one with " code { "trueup token create" } ". The first is in the file "
                    code { "admin-token" } " of the server's data folder."
                }
            }
        };
        Ok(View::new("Sign in", content))
    }
}

/// A sign-in leads to no other site.
fn own_page(next: &str) -> &str {
    if next.starts_with(HOME) && next.chars().all(|character| character.is_ascii_graphic()) { next } else { HOME }
}

/// Behind a proxy, only the browser knows that it has TLS.
fn comes_over_tls(request: &HeaderMap) -> bool {
    request.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"))
}

/// It is `Lax`, so that a link in a pull request leads to the plan, and the issuer can send the browser back.
fn cookie(name: &str, value: &str, lifetime: Duration, has_tls: bool) -> String {
    let cookie = Cookie::build((name, value)).path(HOME).http_only(true).same_site(SameSite::Lax).secure(has_tls);
    cookie.max_age(lifetime.try_into().unwrap_or_default()).to_string()
}

fn redirect<const N: usize>(destination: &str, cookies: [String; N]) -> Response {
    (AppendHeaders(cookies.map(|cookie| (header::SET_COOKIE, cookie))), Redirect::to(destination)).into_response()
}
