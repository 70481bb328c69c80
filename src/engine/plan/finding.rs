//! How one object has drifted.

use serde::{Deserialize, Serialize};

use crate::model::{Diff, Difference, Slot, Str};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub slot: Slot,
    pub drift: Drift,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    /// The diff leads from what was applied to what is there now.
    Modified(Diff),
    Missing,
    /// It is missing, and another object has its name. The diff leads from what was applied to that one.
    Recreated {
        /// The other's id, as people write it in an `import` block.
        id: Str,
        diff: Diff,
    },
    /// The text gives the cause.
    Unreadable(String),
}

impl Drift {
    pub fn differences(&self) -> &[Difference] {
        match self {
            Self::Modified(diff) | Self::Recreated { diff, .. } => diff,
            Self::Missing | Self::Unreadable(_) => &[],
        }
    }

    pub fn has_undeclared(&self) -> bool {
        self.differences().iter().any(|difference| difference.undeclared)
    }

    /// Whether it has only some of the differences of `earlier`.
    pub fn is_rest_of(&self, earlier: &Self) -> bool {
        matches!((self, earlier), (Self::Modified(rest), Self::Modified(all))
            if rest.len() < all.len() && rest.iter().all(|difference| all.contains(difference)))
    }

    /// Whether a revert has anything to put back.
    pub fn can_be_reverted(&self) -> bool {
        match self {
            Self::Modified(diff) => diff.iter().any(|difference| !difference.undeclared),
            Self::Missing | Self::Recreated { .. } => true,
            Self::Unreadable(_) => false,
        }
    }

    /// Keeps these of a modified object's differences, and says whether any drift is left.
    pub fn retain(&mut self, is_kept: impl FnMut(&Difference) -> bool) -> bool {
        let Self::Modified(diff) = self else { return true };
        diff.retain(is_kept);
        !diff.is_empty()
    }
}
