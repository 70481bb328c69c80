//! What a workspace keeps while it is Terraform's backend.

use chrono::{DateTime, Utc};

use super::keyword::keywords;

keywords! {
    /// Who may change a workspace's state.
    pub enum Manager {
        Trueup = "trueup",
        Terraform = "terraform",
    }
}

impl Manager {
    /// What a user is told who would change the state of Terraform's workspace.
    pub const TERRAFORM_ONLY: &str = "Terraform manages this workspace, so trueup only plans and checks it. An admin can \
                                      take it over with `trueup workspace set --managed-by trueup`.";
}

/// A state file, byte for byte.
pub struct TerraformFile {
    pub content: Vec<u8>,
    /// Whether trueup could read all of its objects. A missing plugin is the usual obstacle.
    pub is_whole: bool,
}

/// The lock that Terraform asks for.
pub struct LockRequest {
    pub id: String,
    /// Terraform's own JSON, which it shows to whoever finds the lock taken.
    pub description: String,
    /// False for a plan.
    pub may_write: bool,
}

pub struct TerraformLock {
    pub request: LockRequest,
    pub taken_by: String,
    pub taken_at: DateTime<Utc>,
}

/// What came of taking or releasing a lock.
pub enum LockOutcome {
    Done,
    /// Someone else holds this lock.
    Held(TerraformLock),
}
