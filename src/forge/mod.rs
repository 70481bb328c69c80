//! GitHub, GitLab and Gitea: their webhooks, their repositories, and the OIDC tokens of their pipelines.
//!
//! A repository is read through its forge's API. No `git` runs, so no name can become one of its options.

mod checkout;
mod feedback;
mod history;
mod hooks;
mod oidc;
mod refs;
mod repository;
mod tree;

use std::time::Duration;

pub use checkout::{Checkout, folders};
pub use feedback::{CommitStatus, Verdict};
pub use hooks::{Hook, Signed, Subject};
pub use oidc::{IdToken, Issuers, check_issuer};
pub use refs::{CommitId, PullRequest};
pub use repository::{Repository, default_server};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ForgeError {
    pub trouble: Trouble,
    cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// There is no such thing, or the token may not see it.
    Absent,
    /// Asking again would not help.
    Refused,
    /// The commit's files cannot be used.
    Content,
    Passing {
        retry_after: Option<Duration>,
    },
}

type Result<T> = std::result::Result<T, ForgeError>;

impl ForgeError {
    fn new(trouble: Trouble, cause: impl Into<String>) -> Self {
        Self { trouble, cause: cause.into() }
    }

    fn refused(cause: impl Into<String>) -> Self {
        Self::new(Trouble::Refused, cause)
    }

    fn content(cause: impl Into<String>) -> Self {
        Self::new(Trouble::Content, cause)
    }
}

/// `None` for what is not there.
fn if_present<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.trouble == Trouble::Absent => Ok(None),
        other => other.map(Some),
    }
}
