//! How a command ends.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

use crate::api::types::{Diagnostic, Problem};
use crate::domain::ErrorCode;
use crate::model::Diagnostics;
use crate::modules::{ModuleError, ModuleErrorKind};

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// A job has failed, and its errors have been shown already.
    Failed,
    /// Changes or drift, under `--detailed-exitcode`.
    Different,
    /// `fmt --check` has found a file to change.
    Unformatted,
    Interrupted,
}

/// An error that is yet to be shown. As JSON it has the fields of the API's errors.
#[derive(Debug, Serialize)]
pub struct Failure {
    pub code: FailureCode,
    /// The cause and, on further lines, what to do about it.
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
}

/// One of the codes that only the CLI gives, or one of the API's.
#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    ChecksumMismatch,
    Declined,
    Demo,
    Download,
    File,
    Interrupted,
    Invalid,
    InvalidUrl,
    Key,
    Module,
    NoCredentials,
    NoServer,
    NoToken,
    OtherOrigin,
    OtherWorkspace,
    OutputNotFound,
    ServerStopped,
    StillDeferred,
    System,
    Terraform,
    UnexpectedAnswer,
    UnknownType,
    Unreachable,
    Unsupported,
    Usage,
    #[serde(untagged)]
    Api(ErrorCode),
}

impl From<ErrorCode> for FailureCode {
    fn from(code: ErrorCode) -> Self {
        Self::Api(code)
    }
}

impl Failure {
    pub fn new(code: impl Into<FailureCode>, detail: impl Into<String>) -> Self {
        Self { code: code.into(), detail: detail.into(), diagnostics: Vec::new() }
    }

    pub fn file(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(FailureCode::File, format!("Cannot {verb} {}: {cause}.", path.display()))
    }

    pub fn system(attempt: &str, cause: impl Display) -> Self {
        Self::new(FailureCode::System, format!("trueup cannot {attempt}: {cause}."))
    }

    pub fn is(&self, code: impl Into<FailureCode>) -> bool {
        self.code == code.into()
    }

    /// Adds what to do next.
    pub fn with_advice(mut self, advice: impl Display) -> Self {
        self.detail = format!("{}\n{advice}", self.detail);
        self
    }
}

impl From<Problem> for Failure {
    fn from(Problem { code, detail, diagnostics, .. }: Problem) -> Self {
        Self { code: code.into(), detail, diagnostics }
    }
}

impl From<ModuleError> for Failure {
    fn from(ModuleError { kind, detail }: ModuleError) -> Self {
        let code = match kind {
            ModuleErrorKind::Failed | ModuleErrorKind::Unavailable => FailureCode::Module,
            ModuleErrorKind::Unsupported => FailureCode::Unsupported,
            ModuleErrorKind::File => FailureCode::File,
            ModuleErrorKind::TooLarge => ErrorCode::TooLarge.into(),
        };
        Self::new(code, detail)
    }
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        let first = diagnostics.iter().find(|problem| problem.is_error()).map(ToString::to_string);
        Self {
            diagnostics: diagnostics.iter().map(Into::into).collect(),
            ..Self::new(FailureCode::Invalid, first.unwrap_or_default())
        }
    }
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        Self::from(match outcome {
            Outcome::Done => 0,
            Outcome::Failed => 1,
            Outcome::Different => 2,
            Outcome::Unformatted => 3,
            Outcome::Interrupted => 130,
        })
    }
}
