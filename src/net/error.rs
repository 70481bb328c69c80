//! Why a client could not be made, or a request got no answer.

use std::error::Error;

/// The settings cannot be used for a client. The message never quotes them, as they may be secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(super) String);

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct TransportError {
    pub outcome: SendOutcome,
    /// The server's certificate was rejected, so that a backend can point to its own TLS settings.
    pub is_untrusted: bool,
    pub(super) cause: String,
}

/// Whether a request that got no answer may have reached the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendOutcome {
    /// It was not sent, and a retry would not help: the address guard or TLS has refused it.
    Refused,
    /// It was not sent, and a retry may work.
    NeverSent,
    /// The server may have acted on it.
    Unknown,
}

impl From<reqwest::Error> for TransportError {
    fn from(error: reqwest::Error) -> Self {
        let is_final = causes(&error).any(|cause| cause.is::<SetupError>() || cause.is::<rustls::Error>());
        let outcome = match error.is_connect() {
            _ if error.is_builder() => SendOutcome::Refused,
            true if is_final => SendOutcome::Refused,
            true => SendOutcome::NeverSent,
            false => SendOutcome::Unknown,
        };
        let is_untrusted =
            causes(&error).any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))));
        let cause = if error.is_timeout() { "it timed out".to_owned() } else { root_cause(&error.without_url()) };
        Self { outcome, is_untrusted, cause }
    }
}

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

/// The chain of causes, including those that an I/O error wraps and its `source` skips.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
}
