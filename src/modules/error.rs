//! Why a module's files could not be gathered.

use std::fmt::Display;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct ModuleError {
    pub kind: ModuleErrorKind,
    /// The cause and, on further lines, what to do about it.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleErrorKind {
    Failed,
    Unsupported,
    /// A server has not answered, so a later attempt can work.
    Unavailable,
    /// A file of this machine cannot be read.
    File,
    TooLarge,
}

pub(super) type Result<T> = std::result::Result<T, ModuleError>;

impl ModuleErrorKind {
    pub fn saying(self, detail: impl ToString) -> ModuleError {
        ModuleError { kind: self, detail: detail.to_string() }
    }
}

pub(super) fn failed(detail: impl ToString) -> ModuleError {
    ModuleErrorKind::Failed.saying(detail)
}

pub(super) fn unsupported(detail: impl ToString) -> ModuleError {
    ModuleErrorKind::Unsupported.saying(detail)
}

pub(super) fn unreadable_file(path: &Path, cause: impl Display) -> ModuleError {
    ModuleErrorKind::File.saying(format!("Cannot read {}: {cause}.", path.display()))
}

/// The error for an answer that is no success.
pub(super) fn refusal(status: reqwest::StatusCode, detail: String) -> ModuleError {
    let may_pass = status.is_server_error() || status == reqwest::StatusCode::TOO_MANY_REQUESTS;
    if may_pass { ModuleErrorKind::Unavailable.saying(detail) } else { failed(detail) }
}
