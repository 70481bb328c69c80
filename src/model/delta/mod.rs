//! What has changed inside a value that a diff holds whole: an encoded document, or a long text.
//!
//! This is only for showing. The diff itself, which is stored and which remedies act on, names whole values.

mod align;
mod parts;
mod text;

use std::fmt;

pub use align::{ChangedRange, align};
pub use parts::{ChangedPart, changed_in_json, changed_parts};
pub use text::{Excerpt, LONG_LINE, abridged, excerpts, is_long, lines_of};

use super::{Difference, Quoted, Value};

/// How many levels of JSON inside JSON strings are decoded. Each level parses its text once more.
pub const MAX_JSON_NESTING: usize = 4;
/// How many changes of one difference a message lists.
const MAX_LISTED: usize = 5;

impl Difference {
    /// Where the changes are, without their values: `policy.Statement[0].Action`, or `script (line 12)`.
    pub fn places(&self) -> Vec<String> {
        let place = |leaf: Difference| {
            let lines = leaf.texts().map(|(old, new)| (lines_of(old), lines_of(new)));
            let lines = lines.filter(|(old, new)| old.len().max(new.len()) > 1);
            let stretches = lines.map(|(old, new)| align(&old, &new)).unwrap_or_default();
            match &Vec::from_iter(stretches.iter().take(MAX_LISTED).map(|it| (it.new.start + 1).to_string()))[..] {
                [] => leaf.path.to_string(),
                [number] => format!("{} (line {number})", leaf.path),
                numbers => format!("{} (lines {}{})", leaf.path, numbers.join(", "), and_more(stretches.len())),
            }
        };
        self.leaves(MAX_JSON_NESTING).into_iter().map(place).collect()
    }

    /// Writes the changes on one line, for a message.
    pub(super) fn write_briefly(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut changes = Vec::new();
        for leaf in self.leaves(MAX_JSON_NESTING) {
            let Difference { path, before, after, .. } = &leaf;
            match leaf.texts().filter(|(old, new)| old != new && old.len().max(new.len()) > LONG_LINE) {
                Some((old, new)) => changes.extend(
                    excerpts(old, new)
                        .iter()
                        .map(|it| format!("{path}: {} -> {}", Quoted(&it.before), Quoted(&it.after))),
                ),
                None => changes.push(format!("{path}: {before} -> {after}")),
            }
        }
        write!(f, "{}{}", changes[..changes.len().min(MAX_LISTED)].join("; "), and_more(changes.len()))
    }

    /// The differences inside this one where both sides are JSON text, and otherwise just this one.
    fn leaves(&self, encodings_left: usize) -> Vec<Difference> {
        if encodings_left == 0 {
            return vec![self.clone()];
        }
        let parts = self.texts().and_then(|(old, new)| changed_in_json(old, new));
        let Some(parts) = parts.filter(|parts| !parts.is_empty()) else { return vec![self.clone()] };
        let inner = |ChangedPart { path, before, after }| {
            let mut inner = self.clone();
            inner.path = self.path.steps().iter().chain(path.steps()).cloned().collect();
            (inner.before, inner.after) = (before.unwrap_or(Value::NULL), after.unwrap_or(Value::NULL));
            inner.leaves(encodings_left - 1)
        };
        parts.into_iter().flat_map(inner).collect()
    }

    /// Both sides, where they are texts that may be shown.
    fn texts(&self) -> Option<(&str, &str)> {
        if self.is_hidden() { None } else { self.before.as_str().zip(self.after.as_str()) }
    }
}

fn and_more(count: usize) -> String {
    if count > MAX_LISTED { format!(" and {} more", count - MAX_LISTED) } else { String::new() }
}
