//! Sends a request to a forge or an issuer, and tells the failures that may pass from those that will not.

use std::time::Duration;

use chrono::Utc;
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::{ForgeError, ForgeErrorKind, Result};
use crate::net::{self, Answer, SendOutcome};

const LONGEST_MESSAGE: usize = 200;
/// How long GitHub wants a client to wait when it names no time.
const SECONDARY_LIMIT_PAUSE: Duration = Duration::from_secs(60);

/// Any answer but a success is an error. `purpose` completes "cannot ..." in errors, as in "read the branch".
pub(super) async fn send(purpose: &str, request: RequestBuilder) -> Result<Answer> {
    require_success(purpose, exchange(purpose, request).await?)
}

pub(super) async fn exchange(purpose: &str, request: RequestBuilder) -> Result<Answer> {
    net::send(request).await.map_err(|error| {
        let kind = if error.outcome == SendOutcome::Refused {
            ForgeErrorKind::Refused
        } else {
            ForgeErrorKind::Transient { retry_after: None }
        };
        ForgeError::new(kind, format!("cannot {purpose}: {error}"))
    })
}

pub(super) fn require_success(purpose: &str, answer: Answer) -> Result<Answer> {
    if answer.status.is_success() {
        return Ok(answer);
    }
    let message = error_message(&answer);
    let retry_after = pause_asked_for(&answer, &message);
    let kind = match answer.status {
        StatusCode::NOT_FOUND => ForgeErrorKind::Absent,
        // GitHub also answers 403 when a rate limit is used up.
        StatusCode::FORBIDDEN if retry_after.is_some() => ForgeErrorKind::Transient { retry_after },
        StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS => {
            ForgeErrorKind::Transient { retry_after }
        }
        status if status.is_server_error() => ForgeErrorKind::Transient { retry_after },
        _ => ForgeErrorKind::Refused,
    };
    Err(ForgeError::new(kind, format!("cannot {purpose}: the server answered {}{message}", answer.status)))
}

fn pause_asked_for(answer: &Answer, message: &str) -> Option<Duration> {
    let number = |name: &str| answer.headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = || {
        let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
        Some(Duration::from_secs(reset.saturating_sub(Utc::now().timestamp()).max(0).unsigned_abs() + 1))
    };
    let is_limited = number("x-ratelimit-remaining") == Some(0) || message.contains("rate limit");
    answer.retry_after().or_else(until_reset).or(is_limited.then_some(SECONDARY_LIMIT_PAUSE))
}

pub(super) fn parse<T: DeserializeOwned>(purpose: &str, answer: &Answer) -> Result<T> {
    serde_json::from_slice(&answer.body).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        ForgeError::refused(format!("cannot {purpose}: the answer is not in the API's form, at {line}:{column}"))
    })
}

fn error_message(answer: &Answer) -> String {
    #[derive(Deserialize)]
    struct ErrorBody {
        #[serde(alias = "error_description")]
        message: String,
    }
    let message =
        serde_json::from_slice(&answer.body).map(|ErrorBody { message }| message.replace(char::is_control, " "));
    message.map(|message| format!(" ({message:.LONGEST_MESSAGE$})")).unwrap_or_default()
}
