//! GitHub, GitLab and Gitea: their webhooks, their repositories, and the OIDC tokens of their pipelines.
//!
//! A repository is read through its forge's API. No `git` runs, so no name can become one of its options.

mod checkout;
mod error;
mod feedback;
mod history;
mod hooks;
mod oidc;
mod proposals;
mod refs;
mod repository;
mod tree;

pub use checkout::{Checkout, folders};
pub use error::{ForgeError, ForgeErrorKind};
pub use feedback::{CommitStatus, Verdict};
pub use hooks::{Hook, Signed, Subject};
pub use oidc::{IdToken, Issuers, check_issuer};
pub use proposals::OwnPull;
pub use refs::{CommitId, PullRequest};
pub use repository::{Repository, default_server};
