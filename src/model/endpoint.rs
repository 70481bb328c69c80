//! An endpoint is the address of the system that a provider manages.

use std::collections::BTreeSet;

use super::Str;

const DETAILS_START: &str = " (";

/// The endpoint of a plugin: its `address`, followed by the settings that choose an account or a cluster there.
pub fn plugin_endpoint(address: &str, details: &BTreeSet<String>) -> Str {
    let listed = Vec::from_iter(details.iter().map(String::as_str)).join(", ");
    format!("{address}{DETAILS_START}{})", if details.is_empty() { "by default" } else { &listed }).into()
}

/// Whether an object that was stored with one endpoint lives at the other. Release 0.1.0 stored a plugin's address
/// without details, and such an address matches any details.
pub fn is_same_endpoint(stored: &str, reached: &str) -> bool {
    reached.strip_prefix(stored).is_some_and(|rest| rest.is_empty() || rest.starts_with(DETAILS_START))
}
