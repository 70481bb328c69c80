//! The one comparison behind plans, drift, the check before an apply and the check after a write.

mod blanks;
mod differences;
mod drift;
mod equivalence;
mod marks;
mod paths;
#[cfg(test)]
mod tests;
mod undeclared;

pub use differences::diff;
use drift::approximate_diff;
pub(super) use drift::drift;
pub(super) use equivalence::reconcile;
pub(super) use marks::{identical, mark_imported, mark_proposal, mark_result};
pub(super) use paths::{computed_blocks, omitted_paths, put, take_paths, take_whole, unmanaged_paths};
pub(super) use undeclared::{drift_of, hand_edits};

use crate::model::{BlockSchema, Data, Diff, Value};

/// As [`departures`], for a type whose plans are approximate.
pub(super) fn approximate_departures(schema: &BlockSchema, planned: &Value, actual: &Value) -> Diff {
    approximate_diff(schema, &fill_unknowns(planned, actual), actual)
}

/// Where `actual` departs from what `planned` showed as known.
pub(super) fn departures(schema: &BlockSchema, planned: &Value, actual: &Value) -> Diff {
    diff(Some(schema), &fill_unknowns(planned, actual), actual)
}

/// `planned`, with what `actual` has wherever that is unknown.
pub(super) fn fill_unknowns(planned: &Value, actual: &Value) -> Value {
    if !planned.has_unknown() {
        return planned.clone();
    }
    match planned.data() {
        // Elements of a set have no positions to pair by, so only the known ones can be checked.
        Data::Set(items) => {
            let known = items.iter().filter(|item| !item.has_unknown());
            planned.with_items(known.chain(actual.items()).cloned())
        }
        Data::List(items) | Data::Tuple(items) => {
            planned.with_items(items.iter().enumerate().map(|(at, item)| fill_unknowns(item, actual.item(at))))
        }
        Data::Map(entries) | Data::Object(entries) => planned
            .with_entries(entries.iter().map(|(key, value)| (key.clone(), fill_unknowns(value, actual.get(key))))),
        _ => actual.clone().marked(planned.mark()),
    }
}

/// A diff as lines of a message.
pub(super) fn describe(diff: &Diff) -> String {
    const MAX_LINES: usize = 10;
    let mut lines: Vec<String> = diff.iter().take(MAX_LINES).map(|difference| format!("\n  {difference}")).collect();
    if diff.len() > MAX_LINES {
        lines.push(format!("\n  and {} more", diff.len() - MAX_LINES));
    }
    lines.concat()
}
