//! What a workspace keeps while Terraform applies it.

use chrono::{DateTime, Utc};

use super::keyword::keywords;
use crate::model::StateLocation;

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

impl LockRequest {
    /// A lock that Terraform has taken elsewhere. One that cannot be read is taken for an apply's.
    pub fn described_by(description: &[u8]) -> Self {
        let fields: serde_json::Value = serde_json::from_slice(description).unwrap_or_default();
        let id = fields["ID"].as_str().unwrap_or("unknown").replace(char::is_control, "");
        Self::new(id, fields["Operation"].as_str().unwrap_or_default(), fields.to_string())
    }

    pub fn new(id: String, operation: &str, description: String) -> Self {
        Self { id, description, may_write: operation != "OperationTypePlan" }
    }
}

/// A state in Terraform's own bucket, which a workspace keeps a copy of.
pub struct FollowedState {
    pub location: StateLocation,
    /// The store's tag of the file that was last taken in.
    pub tag: Option<String>,
    /// Why the last look has failed.
    pub problem: Option<String>,
    pub read_at: DateTime<Utc>,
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
