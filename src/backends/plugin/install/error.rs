//! Why a package was not installed.

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct InstallError {
    pub kind: InstallFailure,
    /// Whole sentences.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstallFailure {
    /// The registry has nothing that matches the request.
    Request,
    /// The registry or the download has failed, and may work another time.
    Unavailable,
    /// A checksum or the signature is wrong or missing.
    Untrusted,
}

impl InstallFailure {
    pub(super) fn saying(self, message: impl Into<String>) -> InstallError {
        InstallError { kind: self, message: message.into() }
    }
}
