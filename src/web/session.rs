//! The session of a request, and the protection against cross-site request forgery (CSRF).

use std::time::Duration;

use axum::Form;
use axum::body::{Body, to_bytes};
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use cookie::Cookie;
use maud::{Markup, html};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::context::Web;
use super::urls::{HOME, SIGN_IN, url_escaped};
use super::view::{PageError, Result};
use crate::api::{RequestId, recorded_attempt};
use crate::domain::{Role, WorkspaceName};
use crate::service::{Caller, Error, Refusal, RefusalKind};

pub const SESSION_COOKIE: &str = "trueup_session";
const LARGEST_FORM: usize = 64 << 10;
const FORM_TIMEOUT: Duration = Duration::from_secs(30);

/// Someone who is signed in.
#[derive(Clone)]
pub struct Visitor {
    pub caller: Caller,
    /// The CSRF token that each form must carry as `proof`. Another site can neither read nor compute it.
    csrf_token: String,
}

impl Visitor {
    /// Whether to show a control that needs `role`. The service still checks every request.
    pub fn may(&self, role: Role, workspace: &WorkspaceName) -> bool {
        self.caller.has_role_in(workspace, role)
    }

    pub fn form(&self, action: &str, fields: Markup) -> Markup {
        html! { form method="post" action=(action) { input type="hidden" name="proof" value=(self.csrf_token); (fields) } }
    }
}

/// Requires a session and enforces its token's rate limit. A request that is then forbidden goes into the audit log.
pub async fn authenticate(
    State(Web { service, access }): State<Web>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let secret = cookie_in(request.headers(), SESSION_COOKIE);
    let caller =
        match service.resume_session(&access, &secret, request.extensions().get().map(|&RequestId(id)| id)).await {
            Err(Error::Refused(Refusal { kind: RefusalKind::Unauthenticated, .. })) => {
                let wanted = if request.method().is_safe() { request.uri().path_and_query() } else { None };
                let wanted = url_escaped(wanted.map_or(HOME, |wanted| wanted.as_str()));
                return Ok(Redirect::to(&format!("{SIGN_IN}?next={wanted}")).into_response());
            }
            resumed => resumed?,
        };
    tracing::Span::current().record("token", &caller.actor.name);
    access.check_rate_limit(&caller)?;
    let visitor =
        Visitor { caller, csrf_token: hex::encode(Sha256::new_with_prefix("proof").chain_update(secret).finalize()) };
    if !request.method().is_safe() {
        request = require_csrf_token(request, &visitor.csrf_token).await?;
    }
    let attempt = recorded_attempt(&request);
    request.extensions_mut().insert(visitor.clone());
    let mut response = next.run(request).await;
    if response.status() == StatusCode::FORBIDDEN {
        service.record_denial(&visitor.caller, attempt).await;
    }
    response.extensions_mut().insert(visitor);
    Ok(response)
}

async fn require_csrf_token(request: Request, expected: &str) -> Result<Request> {
    #[derive(Deserialize)]
    struct CsrfField {
        proof: String,
    }
    let (head, body) = request.into_parts();
    let bytes = to_bytes(body, LARGEST_FORM).await.map_err(PageError::invalid)?;
    let form = Form::<CsrfField>::from_request(Request::from_parts(head.clone(), bytes.clone().into()), &()).await;
    if form.is_ok_and(|form| form.proof.as_bytes().ct_eq(expected.as_bytes()).into()) {
        return Ok(Request::from_parts(head, bytes.into()));
    }
    Err(PageError::new(StatusCode::FORBIDDEN, "This form is not from your session. Load its page again."))
}

/// Refuses a form that the browser says comes from another site. This also protects the sign-in form, which has no
/// session yet. It reads the body of any other form, within limits of size and time.
pub async fn require_same_origin(request: Request, next: Next) -> Result<Response> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let (head, body) = request.into_parts();
    let text = |name: HeaderName| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_own = match (text(HeaderName::from_static("sec-fetch-site")), text(header::ORIGIN)) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(header::HOST)),
        (None, None) => true,
    };
    if !is_own {
        return Err(PageError::new(StatusCode::FORBIDDEN, "This form was sent from another site."));
    }
    let Ok(Ok(bytes)) = tokio::time::timeout(FORM_TIMEOUT, to_bytes(body, LARGEST_FORM)).await else {
        return Err(PageError::invalid("The form is too large, or did not arrive in full."));
    };
    Ok(next.run(Request::from_parts(head, Body::from(bytes))).await)
}

pub fn cookie_in(headers: &HeaderMap, name: &str) -> String {
    let lines = headers.get_all(header::COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let found = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name);
    found.map(|cookie| cookie.value().to_owned()).unwrap_or_default()
}
