//! Why the editor refuses an edit.

use crate::model::{FilePath, Place};

/// Why a difference has to be written into the document by a person.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("its value is sensitive, or stands on one line with a sensitive one")]
    Sensitive,
    #[error("its block makes other objects too, through count, for_each or a module that is called twice")]
    Shared,
    #[error("its module is fetched from elsewhere")]
    Fetched,
    #[error("the last applied documents have no such block")]
    Undeclared,
    #[error("only HCL is edited, and it is written in {0}")]
    NotHcl(FilePath),
    #[error("it is worked out by the expression at {0}")]
    Computed(Place),
    #[error("it is in a block that was added, removed or made by `dynamic`, near {0}")]
    Block(Place),
    #[error("the block at {0} leaves it out, and it may be a block or a set")]
    Omitted(Place),
    #[error("the document says something else at {0} than was applied")]
    Unexpected(Place),
}

pub(super) type Result<T> = std::result::Result<T, EditError>;
