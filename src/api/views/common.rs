//! Lists, outputs and differences, which several answers hold.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::api::types::{self, Page};
use crate::domain::{Listing, WorkspacePattern};
use crate::model::{self, Slot, Str, Value};

pub fn page<Record, View: From<Record>>(listing: Listing<Record, impl Display>) -> Page<View> {
    Page { items: all(listing.items), next: listing.next.map(|cursor| cursor.to_string()) }
}

pub fn all<Record, View: From<Record>>(records: impl IntoIterator<Item = Record>) -> Vec<View> {
    records.into_iter().map(View::from).collect()
}

pub fn outputs(outputs: &BTreeMap<Str, Value>, view: fn(&Value) -> types::Output) -> BTreeMap<String, types::Output> {
    outputs.iter().map(|(name, value)| (name.to_string(), view(value))).collect()
}

pub fn masked(value: &Value) -> types::Output {
    types::Output { value: value.to_json(), sensitive: value.has_hidden(), unknown: value.has_unknown() }
}

pub fn revealed(value: &Value) -> types::Output {
    types::Output { value: value.revealed().to_json(), ..masked(value) }
}

/// Writes a number of seconds as a duration. Zero is `never`.
pub(super) fn period(seconds: i32) -> String {
    let period = std::time::Duration::from_secs(seconds.unsigned_abs().into());
    if period.is_zero() { "never".to_owned() } else { humantime::format_duration(period).to_string() }
}

pub(super) fn deposed(slot: &Slot) -> Option<String> {
    slot.deposed.map(|key| key.to_string())
}

pub(super) fn strings(items: impl IntoIterator<Item = impl Display>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

impl From<&model::Difference> for types::Difference {
    fn from(difference: &model::Difference) -> Self {
        // A value that is secret on one side is likely to be secret on the other, so both are hidden.
        let sensitive = difference.is_hidden();
        let side = |value: &Value| if sensitive { types::Json::Null } else { value.to_json() };
        Self {
            path: difference.path.to_string(),
            before: side(&difference.before),
            after: side(&difference.after),
            forces_replacement: difference.forces_replacement,
            unknown: difference.is_unknown(),
            sensitive,
            undeclared: difference.undeclared,
        }
    }
}

/// A setting's owner, if that is a pattern.
pub(super) fn shared_by(owner: WorkspacePattern) -> Option<String> {
    owner.name().is_none().then(|| owner.to_string())
}
