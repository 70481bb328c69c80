//! Why a call to a forge has failed.

use std::time::Duration;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ForgeError {
    pub kind: ForgeErrorKind,
    pub(super) cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeErrorKind {
    /// There is no such thing, or the token may not see it.
    Absent,
    /// Asking again would not help.
    Refused,
    /// The commit's files cannot be used.
    Content,
    /// The failure may pass, so a later attempt can work.
    Transient { retry_after: Option<Duration> },
}

pub(super) type Result<T> = std::result::Result<T, ForgeError>;

impl ForgeError {
    pub(super) fn new(kind: ForgeErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into() }
    }

    pub(super) fn refused(cause: impl Into<String>) -> Self {
        Self::new(ForgeErrorKind::Refused, cause)
    }

    /// For a failure that says nothing about what was asked for.
    pub(super) fn into_transient(self) -> Self {
        Self { kind: ForgeErrorKind::Transient { retry_after: None }, ..self }
    }

    pub(super) fn content(cause: impl Into<String>) -> Self {
        Self::new(ForgeErrorKind::Content, cause)
    }
}

/// `None` for what is not there.
pub(super) fn if_present<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind == ForgeErrorKind::Absent => Ok(None),
        other => other.map(Some),
    }
}
