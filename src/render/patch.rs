//! Edits of a file. They have no lines of context, as those could hold a secret.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, capture_diff_slices, group_diff_ops};

/// A replacement of whole lines. Each line includes its line ending.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    /// How many lines of the old file come before it.
    pub offset: usize,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

pub fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n').map(str::to_owned)));
    let groups = group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), 0);
    let hunk = |group: Vec<similar::DiffOp>| {
        let (first, last) = (group.first()?, group.last()?);
        let removed = old[first.old_range().start..last.old_range().end].to_vec();
        let added = new[first.new_range().start..last.new_range().end].to_vec();
        Some(Hunk { offset: first.old_range().start, removed, added })
    };
    groups.into_iter().filter_map(hunk).collect()
}

/// Writes hunks in the unified format, for `patch -p1` or `git apply --unidiff-zero`.
pub fn patch(path: &str, hunks: &[Hunk]) -> String {
    // The tab ends a name that has spaces.
    let (mut text, mut growth) = (format!("--- a/{path}\t\n+++ b/{path}\t\n"), 0);
    for Hunk { offset, removed, added } in hunks {
        let range =
            |offset: usize, lines: &[String]| format!("{},{}", offset + usize::from(!lines.is_empty()), lines.len());
        _ = writeln!(
            text,
            "@@ -{} +{} @@",
            range(*offset, removed),
            range(offset.saturating_add_signed(growth), added)
        );
        for (sign, line) in removed.iter().map(|line| ('-', line)).chain(added.iter().map(|line| ('+', line))) {
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            _ = write!(text, "{sign}{line}{end}");
        }
        growth += added.len().cast_signed() - removed.len().cast_signed();
    }
    text
}
