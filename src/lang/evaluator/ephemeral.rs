//! Keeps ephemeral values out of the arguments that are stored.

use crate::model::{BlockSchema, Mark, Path, Value};

/// The first argument that is ephemeral and not write-only.
pub(super) fn misplaced_argument(schema: &BlockSchema, value: &Value, path: Path) -> Option<Path> {
    if !value.has_ephemeral() || schema.is_write_only(&path) {
        return None;
    }
    if value.mark() == Mark::Ephemeral {
        return Some(path);
    }
    let items = value.items().iter().enumerate().map(|(at, item)| (path.index(at), item));
    let entries = value.entries().iter().map(|(name, part)| (path.attribute(name.clone()), part));
    items.chain(entries).find_map(|(path, part)| misplaced_argument(schema, part, path))
}
