use crate::domain::ErrorCode;
use crate::model::Diagnostics;
use crate::store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.detail)]
    Refused(Refusal),
    /// The same request may work later. The cause is for the log, and not for the caller.
    #[error("{0}")]
    DatabaseUnavailable(String),
    /// A stored record cannot be read, and trying again will not help.
    #[error("{0}")]
    DamagedData(String),
}

/// A request that is not carried out, and that has changed nothing.
#[derive(Debug)]
pub struct Refusal {
    pub kind: RefusalKind,
    pub code: ErrorCode,
    pub detail: String,
    pub diagnostics: Diagnostics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The request is wrong, whatever the state of the server.
    Invalid,
    /// The token is unknown, has expired or was revoked.
    Unauthenticated,
    /// The token does not allow the request.
    Forbidden,
    NotFound,
    /// The request does not fit the current state of its workspace, plan or apply.
    Conflict,
    /// A limit was reached, so the request may work later.
    Overloaded,
    /// Another system that the request needs does not answer.
    Unavailable,
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        if error.is_transient() {
            Self::DatabaseUnavailable(error.to_string())
        } else {
            Self::DamagedData(error.to_string())
        }
    }
}

impl Error {
    pub(super) fn invalid(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self::refused(RefusalKind::Invalid, code, detail.into())
    }

    pub(super) fn unauthenticated(detail: impl Into<String>) -> Self {
        Self::refused(RefusalKind::Unauthenticated, ErrorCode::Unauthorized, detail.into())
    }

    pub(super) fn forbidden(detail: impl Into<String>) -> Self {
        Self::refused(RefusalKind::Forbidden, ErrorCode::Forbidden, detail.into())
    }

    pub(super) fn overloaded(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self::refused(RefusalKind::Overloaded, code, detail.into())
    }

    pub(super) fn unavailable(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self::refused(RefusalKind::Unavailable, code, detail.into())
    }

    pub(super) fn not_found(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self::refused(RefusalKind::NotFound, code, detail.into())
    }

    pub(super) fn conflict(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self::refused(RefusalKind::Conflict, code, detail.into())
    }

    /// An invalid request with diagnostics. The detail is the first error, for clients that show no more than that.
    pub(super) fn diagnosed(code: ErrorCode, diagnostics: Diagnostics) -> Self {
        let detail = diagnostics.iter().find(|problem| problem.is_error()).map(ToString::to_string).unwrap_or_default();
        Self::Refused(Refusal { kind: RefusalKind::Invalid, code, detail, diagnostics })
    }

    fn refused(kind: RefusalKind, code: ErrorCode, detail: String) -> Self {
        Self::Refused(Refusal { kind, code, detail, diagnostics: Diagnostics::default() })
    }
}
