//! GitHub, GitLab and Gitea: their webhooks and their repositories. Also the OIDC issuers of pipelines and of people.
//!
//! A repository is read through its forge's API. No `git` runs, so no name can become one of its options.

mod calls;
mod changes;
mod checkout;
mod commits;
mod error;
mod feedback;
mod github_app;
mod history;
mod hooks;
mod oidc;
mod proposals;
mod refs;
mod repository;
mod reviews;
mod sign_in;
mod subscription;
mod tree;

pub use changes::Proposal;
pub use checkout::Checkout;
pub use commits::CommitId;
pub use error::{ForgeError, ForgeErrorKind};
pub use feedback::{CommitStatus, Verdict};
pub use hooks::{Hook, Signed, Subject};
pub use oidc::{IdToken, Issuers, check_issuer};
pub use proposals::OwnPull;
pub use refs::{Merge, PullRequest};
pub use repository::{Forges, Identity, Repository, default_server};
pub use sign_in::{Attempt, usual_scopes};
