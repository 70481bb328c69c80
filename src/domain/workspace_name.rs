use std::fmt;
use std::str::FromStr;

use crate::model::Quoted;

/// A name that needs no escaping in a URL, a terminal or a command.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkspaceName(String);

impl WorkspaceName {
    const LONGEST: usize = 100;

    /// A name from the database, which was checked before it was stored.
    pub fn from_stored(name: String) -> Self {
        Self(name)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for WorkspaceName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
        if name.chars().count() > Self::LONGEST {
            Err(format!("A workspace's name has at most {} characters.", Self::LONGEST))
        } else if name.chars().all(allowed) && name.contains(char::is_alphanumeric) {
            Ok(Self(name.to_owned()))
        } else {
            Err(format!(
                "{} cannot name a workspace: use letters and digits, with \"-\", \"_\" or \".\".",
                Quoted(name)
            ))
        }
    }
}

impl fmt::Display for WorkspaceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl AsRef<str> for WorkspaceName {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
