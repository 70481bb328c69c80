//! One type for each kind of id, so that a plan's cannot be passed where an apply's is meant.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Each id is written and read as its bare UUID.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Uuid);

        impl From<$name> for Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

ids! {
    WorkspaceId,
    PlanId,
    ApplyId,
    DriftCheckId,
    /// A hash of what the finding says. A finding that changes gets a new id, and loses its acknowledgement.
    FindingId,
    DeliveryId,
    BindingId,
    /// It is random, so that nobody can forge the mark of the ref's comment beforehand.
    RefId,
    HeadId,
    ReceiverId,
    MessageId,
    TokenId,
    /// The id of a person, or of a token that is no person's.
    PrincipalId,
    /// The id of a workspace or of a pattern, as the owner of settings.
    OwnerId,
}

impl DriftCheckId {
    /// For a check that a later one may replace. It ends as its workspace's id does, so that a link can find that one.
    pub fn replaceable(WorkspaceId(workspace): WorkspaceId) -> Self {
        const TAIL: u128 = (1 << 48) - 1;
        Self(Uuid::from_u128(Uuid::now_v7().as_u128() & !TAIL | workspace.as_u128() & TAIL))
    }
}

impl PrincipalId {
    pub const FIRST_ADMIN: Self = Self(Uuid::nil());
}

/// The hash of the manifest that lists an upload's files and variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DocumentsId(pub [u8; 32]);

/// The hash of the manifest that lists what a job has written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FilesId(pub [u8; 32]);
