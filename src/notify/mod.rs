//! Sends messages to receivers, as signed webhooks or in Slack's format.

mod bodies;

use std::time::Duration;

use chrono::Utc;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode, Url};

use crate::domain::{Message, MessageFormat, MessageId, Receiver};
pub use crate::net::standard_webhooks::Secret;
use crate::net::{self, Client, Tls};

const TIMEOUT: Duration = Duration::from_secs(20);

/// Why a message did not arrive. It quotes neither the URL nor the answer.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unsent {
    cause: String,
    /// The receiver wants no more messages.
    pub is_gone: bool,
    pub retry_after: Option<Duration>,
}

pub fn check_url(url: &str) -> Result<(), String> {
    client(url).map(drop)
}

/// The host of a URL. The rest may be a secret, and is never shown.
pub fn host_of(url: &str) -> String {
    Url::parse(url).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default()
}

fn client(url: &str) -> Result<Client, String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("the URL does not start with https:// or http://")?;
    Client::new(url, &Tls::default(), None).map_err(|error| error.to_string())
}

/// Makes one attempt. Every attempt at one message has the same `id`.
pub async fn send(receiver: &Receiver, id: MessageId, message: &Message) -> Result<(), Unsent> {
    let unsent = |cause: String| Unsent { cause, is_gone: false, retry_after: None };
    let client = client(&receiver.destination.url).map_err(unsent)?;
    let secret: Secret = receiver.destination.secret.parse().map_err(|cause: &str| unsent(cause.to_owned()))?;
    let body = match receiver.format {
        MessageFormat::Webhook => bodies::webhook(message),
        MessageFormat::Slack => bodies::slack(message),
    }
    .to_string();
    let mut request = client.request_endpoint(Method::POST).timeout(TIMEOUT).header(CONTENT_TYPE, "application/json");
    for (name, value) in secret.sign(&format!("msg_{}", id.0.simple()), Utc::now(), body.as_bytes()) {
        request = request.header(name, value);
    }
    let answer = net::send_for_head(request.body(body)).await.map_err(|error| unsent(error.to_string()))?;
    if answer.status.is_success() {
        return Ok(());
    }
    let cause = format!("it answered {}", answer.status);
    Err(Unsent { cause, is_gone: answer.status == StatusCode::GONE, retry_after: answer.retry_after() })
}
