//! A denial or a warning that a policy gives for a plan.

use serde::{Deserialize, Serialize};

const LONGEST_MESSAGE: usize = 1000;

/// A denial or a warning from one policy rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ruling {
    pub level: Level,
    /// The rule's name, such as `main.deny`. Null if the policies could not be evaluated.
    pub rule: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The plan cannot be applied.
    Deny,
    Warn,
}

impl Ruling {
    /// The denial for policies that could not be evaluated.
    pub fn failure(cause: &str) -> Self {
        Self { level: Level::Deny, rule: None, message: shortened(cause) }
    }
}

/// Cuts a message to its limit, and replaces NUL, which Postgres cannot store in a text.
pub(super) fn shortened(text: &str) -> String {
    format!("{text:.LONGEST_MESSAGE$}").replace('\0', "\u{fffd}")
}
