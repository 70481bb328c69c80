//! The history of a workspace's state.

use chrono::{DateTime, Utc};

use super::ids::{ApplyId, DocumentsId};
use super::keyword::keywords;
use crate::model::Serial;

keywords! {
    /// What made a snapshot.
    pub enum SnapshotCause {
        Apply = "apply",
        Import = "import",
        Move = "move",
        Remove = "remove",
        Restore = "restore",
        Terraform = "terraform",
        Handover = "handover",
    }
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub serial: Serial,
    pub cause: SnapshotCause,
    pub apply_id: Option<ApplyId>,
    pub commit: Option<String>,
    /// The documents that had last been applied at that time.
    pub documents: Option<DocumentsId>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
}
