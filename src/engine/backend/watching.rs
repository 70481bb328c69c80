//! How a system announces its changes. An announcement is only a hint to read the object.

use std::collections::HashMap;

use futures::stream::BoxStream;

use super::error::BackendError;
use crate::model::Str;

/// The announcements about one kind of object, or one part of a system. Any number of workspaces can share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Feed {
    /// The backend's own name for it, which reports show too.
    pub name: Str,
    /// Narrows it for an account that may not watch everything, as a namespace does.
    pub scope: Option<Str>,
}

impl Feed {
    /// The answer of a backend that has no feeds.
    pub fn unsupported(&self) -> BackendError {
        BackendError::rejected(format!("{} cannot be watched", self.name))
    }
}

/// Where the changes to one object are announced.
pub struct Watched {
    /// The narrowest feed that has them.
    pub feed: Feed,
    /// The notices that concern it have one of these subjects.
    pub subjects: Vec<Str>,
    /// The version of its first subject when it was stored, if the system counts versions.
    pub version: Option<Str>,
}

pub enum Notice {
    /// The account may follow the feed. This comes first.
    Started,
    /// Anything may have changed. It has the version of each subject, if the system counts versions.
    Listed(HashMap<Str, Str>),
    /// There is no version for a subject that is gone.
    Changed { subject: Str, version: Option<Str> },
}

/// It goes on until its first error. Changes may be missed after that, so the feed is then opened afresh.
pub type Notices = BoxStream<'static, Result<Notice, BackendError>>;
