//! The text that names the system which a provider reaches.

use std::collections::BTreeSet;

use super::Str;

const DETAILS_START: &str = " (";

/// A plugin's `address`, with the settings that choose an account or a cluster there.
pub fn plugin_endpoint(address: &str, details: &BTreeSet<String>) -> Str {
    let listed = Vec::from_iter(details.iter().map(String::as_str)).join(", ");
    format!("{address}{DETAILS_START}{})", if details.is_empty() { "by default" } else { &listed }).into()
}

/// Release 0.1.0 stored a plugin's address without details, and so says nothing against any of them.
pub fn is_same_endpoint(stored: &str, reached: &str) -> bool {
    reached.strip_prefix(stored).is_some_and(|rest| rest.is_empty() || rest.starts_with(DETAILS_START))
}
