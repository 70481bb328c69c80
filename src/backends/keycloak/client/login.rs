//! Gets an access token, and renews it before it expires.

use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::error;
use super::transport::Transport;
use crate::backends::toolkit::RequestKind;
use crate::engine::{BackendError, ErrorClass};
use crate::net;

const LONGEST_USE: Duration = Duration::from_secs(3600);

pub enum Grant {
    /// A token from elsewhere, which cannot be renewed.
    AccessToken(Arc<str>),
    Form {
        realm: String,
        form: Vec<(&'static str, String)>,
    },
}

pub struct Login {
    pub(super) server: Transport,
    grant: Grant,
    /// Locked during a grant, so that concurrent requests share one.
    token: Mutex<Option<Token>>,
}

struct Token {
    text: Arc<str>,
    renew_at: Instant,
    /// Whether it replaces a token that was refused. A third one would have no more rights.
    is_second_try: bool,
}

#[derive(Deserialize)]
struct TokenResponse {
    access_token: Arc<str>,
    expires_in: u32,
}

impl Login {
    pub fn new(server: Transport, grant: Grant) -> Self {
        Self { server, grant, token: Mutex::default() }
    }

    pub(super) async fn token(&self) -> Result<Arc<str>, BackendError> {
        let mut held = self.token.lock().await;
        match &*held {
            Some(token) if Instant::now() < token.renew_at => Ok(token.text.clone()),
            _ => Ok(held.insert(self.request_token(false).await?).text.clone()),
        }
    }

    /// Some tokens leave out the user's id, so the name counts too.
    pub(super) async fn is_of(&self, name: &str, id: &str) -> bool {
        let is_named = |(key, value): &(&str, String)| *key == "username" && value.eq_ignore_ascii_case(name);
        let has_id = |token: Arc<str>| {
            jsonwebtoken::dangerous::insecure_decode::<serde_json::Value>(&*token)
                .is_ok_and(|it| it.claims["sub"] == id)
        };
        matches!(&self.grant, Grant::Form { form, .. } if form.iter().any(is_named))
            || self.token().await.is_ok_and(has_id)
    }

    /// A new token with which to repeat a request that `used` was refused for, or `None` if that cannot help. It can
    /// help because a token may have been revoked, and has no rights in a realm that was created after it.
    pub(super) async fn renew_after_refusal(
        &self,
        used: &str,
        status: StatusCode,
    ) -> Result<Option<Arc<str>>, BackendError> {
        let mut held = self.token.lock().await;
        let text = match &*held {
            Some(token) if *token.text != *used => token.text.clone(),
            Some(token) if token.is_second_try && status == StatusCode::FORBIDDEN => return Ok(None),
            _ => held.insert(self.request_token(true).await?).text.clone(),
        };
        Ok((*text != *used).then_some(text))
    }

    pub(super) async fn forget(&self) {
        *self.token.lock().await = None;
    }

    async fn request_token(&self, is_second_try: bool) -> Result<Token, BackendError> {
        let asked_at = Instant::now();
        let (text, lifetime) = match &self.grant {
            Grant::AccessToken(text) => (text.clone(), LONGEST_USE),
            Grant::Form { realm, form } => {
                let granted = self.post(realm, form).await?;
                (granted.access_token, Duration::from_secs(granted.expires_in.into()))
            }
        };
        Ok(Token { text, renew_at: asked_at + lifetime.min(LONGEST_USE) * 3 / 4, is_second_try })
    }

    async fn post(&self, realm: &str, form: &[(&str, String)]) -> Result<TokenResponse, BackendError> {
        let attempt = format!("The login to realm {realm:?} at {}", self.server.url);
        let pairs = form.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
        let request = (self.server.request(Method::POST, ["realms", realm, "protocol", "openid-connect", "token"]))
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(pairs.collect::<Vec<_>>().join("&"));
        let answer =
            net::send(request).await.map_err(|cause| error::unanswered(&attempt, RequestKind::Read, &cause))?;
        let (class, hint) = match answer.status {
            StatusCode::OK => match serde_json::from_slice(&answer.body) {
                Ok(granted) => return Ok(granted),
                Err(_) => (ErrorClass::Rejected, " That is no token. Check url and base_path."),
            },
            StatusCode::BAD_REQUEST => (ErrorClass::Denied, ""),
            StatusCode::NOT_FOUND => (
                ErrorClass::Rejected,
                " Check realm and base_path, which is \"/auth\" on servers in the legacy layout.",
            ),
            _ => (error::class_of(&answer, RequestKind::Read), ""),
        };
        Err(BackendError::new(class, format!("{attempt} failed: {}{hint}", error::describe_answer(&answer))))
    }
}
