//! Gets the token for an OAUTHBEARER login, by OAuth's grant for client credentials.

use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::backends::toolkit::RequestKind;
use crate::engine::{BackendError, ErrorClass};
use crate::model::Quoted;
use crate::net::{self, Answer};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A token endpoint. A token serves all connections for most of its lifetime.
pub struct Issuer {
    http: net::Client,
    scopes: Vec<String>,
    token: Mutex<Option<Token>>,
}

struct Token {
    text: String,
    asked_at: Instant,
    serves_for: Duration,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
    /// Some issuers give the seconds as a string.
    expires_in: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
}

impl Issuer {
    pub fn new(http: net::Client, scopes: Vec<String>) -> Self {
        Self { http, scopes, token: Mutex::default() }
    }

    pub async fn token(&self, client_id: &str, secret: &str) -> Result<String, BackendError> {
        let mut held = self.token.lock().await;
        if let Some(token) = held.as_ref().filter(|token| token.asked_at.elapsed() < token.serves_for) {
            return Ok(token.text.clone());
        }
        let asked_at = Instant::now();
        let Granted { access_token, expires_in } = self.request(client_id, secret).await?;
        let seconds = expires_in.and_then(|it| it.to_string().trim_matches('"').parse::<u32>().ok()).unwrap_or(0);
        let serves_for = Duration::from_secs(seconds.into()) * 3 / 4;
        Ok(held.insert(Token { text: access_token, asked_at, serves_for }).text.clone())
    }

    /// Issuers take the credentials either in a header or in the form, and do not say which. So both are tried.
    async fn request(&self, client_id: &str, secret: &str) -> Result<Granted, BackendError> {
        let encoded = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let (client_id, secret) = (encoded(client_id), encoded(secret));
        let mut form = "grant_type=client_credentials".to_owned();
        if !self.scopes.is_empty() {
            form += &format!("&scope={}", encoded(&self.scopes.join(" ")));
        }
        let post =
            || self.http.request_endpoint(Method::POST).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut answer = send(post().basic_auth(&client_id, Some(&secret)).body(form.clone())).await?;
        if is_refusal(&answer) {
            answer = send(post().body(format!("{form}&client_id={client_id}&client_secret={secret}"))).await?;
        }
        if answer.status.is_success() {
            let granted = serde_json::from_slice(&answer.body);
            return granted.map_err(|_| BackendError::rejected("sasl_token_url has answered with no token"));
        }
        let class = if is_refusal(&answer) { ErrorClass::Denied } else { RequestKind::Read.class_of_status(&answer) };
        let reason = serde_json::from_slice(&answer.body).map(|it: Refusal| format!(": {}", Quoted(&it.error)));
        let message = format!("sasl_token_url has answered {}{}", answer.status, reason.unwrap_or_default());
        Err(BackendError::new(class, message))
    }
}

fn is_refusal(answer: &Answer) -> bool {
    matches!(answer.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

async fn send(request: reqwest::RequestBuilder) -> Result<Answer, BackendError> {
    net::send(request).await.map_err(|error| {
        BackendError::new(RequestKind::Read.class_of_transport(&error), format!("cannot reach sasl_token_url: {error}"))
    })
}
