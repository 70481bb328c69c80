//! Compares an object with an earlier read of it.

use super::differences::diff;
use super::paths::take_paths;
use super::{blanks, differences};
use crate::model::{BlockSchema, Comparison, Diff, Path, PathStep, Value};

/// How `live` differs from `baseline`, outside the `ignored` paths.
pub(in crate::engine) fn drift(schema: &BlockSchema, baseline: &Value, live: &Value, ignored: &[Path]) -> Diff {
    let live = take_paths(schema, live, baseline, ignored);
    match schema.comparison {
        Comparison::Exact => approximate_diff(schema, baseline, &live),
        Comparison::Normalised => {
            let mut differences = diff(Some(schema), baseline, &live);
            differences.retain(|difference| !is_newer_than(baseline, &difference.path));
            differences
        }
    }
}

/// Whether `path` is in an attribute that the type did not have when `baseline` was stored.
fn is_newer_than(baseline: &Value, path: &Path) -> bool {
    matches!((baseline.as_entries(), path.steps().first()), (Some(stored), Some(PathStep::Attribute(name))) if stored.get(name).is_none())
}

/// Leaves out server-owned attributes, and treats null, `""`, zero, false and empty collections as equal.
pub(super) fn approximate_diff(schema: &BlockSchema, before: &Value, after: &Value) -> Diff {
    differences::compare(Some(schema), before, &blanks::spelled_like(after, before), false)
}
