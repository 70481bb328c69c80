//! How a call to a backend fails.

use std::time::Duration;

use crate::model::{Code, Diagnostic, Object, Path, ProviderAddress, Str};

const CANNOT_CONNECT: &str = "Cannot connect to provider";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct BackendError {
    pub class: ErrorClass,
    /// What was tried and what came of it. The engine masks the secrets that it knows of.
    pub message: String,
    /// The attribute or setting at fault, where there is one.
    pub path: Option<Path>,
    /// The object, where the write took effect and a later part of the call failed.
    pub written: Option<Box<Object>>,
}

/// Tells the engine what to do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// The object, or its parent, is not there.
    Absent,
    /// The name is taken, or the object changed under the write.
    Conflict,
    Denied,
    Throttled {
        retry_after: Option<Duration>,
    },
    /// Nothing was changed, and trying again may work.
    Transient,
    /// The write may or may not have taken effect.
    OutcomeUnknown,
    /// The request is wrong, and will stay so.
    Rejected,
    /// The Terraform provider can do this and trueup cannot.
    Unsupported,
}

impl BackendError {
    pub fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self { class, message: message.into(), path: None, written: None }
    }

    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(ErrorClass::Rejected, message)
    }

    pub fn at(self, path: Path) -> Self {
        Self { path: Some(path), ..self }
    }

    /// The error as a diagnostic, under a summary that says what was tried.
    pub(in crate::engine) fn diagnose(&self, summary: impl Into<String>) -> Diagnostic {
        let code = match self.class {
            ErrorClass::Absent => Code::NotFound,
            ErrorClass::Conflict | ErrorClass::Rejected => Code::Rejected,
            ErrorClass::Denied => Code::Denied,
            ErrorClass::Throttled { .. } | ErrorClass::Transient | ErrorClass::OutcomeUnknown => Code::Unreachable,
            ErrorClass::Unsupported => Code::Unsupported,
        };
        Diagnostic::error(code, summary, &self.message)
    }

    /// A failure to connect as a diagnostic.
    pub(in crate::engine) fn diagnose_connection(&self, provider: &ProviderAddress) -> Diagnostic {
        let diagnostic = self.diagnose(format!("{CANNOT_CONNECT} {provider}")).about(provider);
        match diagnostic.code {
            Code::Rejected => Diagnostic { code: Code::ProviderSettings, ..diagnostic },
            _ => diagnostic,
        }
    }
}

impl ErrorClass {
    /// Whether the same call may work later.
    pub(in crate::engine) fn is_temporary(self) -> bool {
        matches!(self, Self::Throttled { .. } | Self::Transient | Self::OutcomeUnknown)
    }
}

/// The provider's address, if `problem` says that its backend does not support its settings.
pub(in crate::engine) fn provider_with_unsupported_settings(problem: &Diagnostic) -> Option<&Str> {
    let is_about_settings = problem.code == Code::Unsupported && problem.summary.starts_with(CANNOT_CONNECT);
    if is_about_settings { problem.address.as_ref() } else { None }
}
