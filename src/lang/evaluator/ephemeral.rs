//! Keeps ephemeral values out of the arguments that are stored.

use crate::lang::errors::ephemeral_misplaced;
use crate::model::{BlockSchema, Diagnostic, Mark, Path, Value};

/// Fails with the first argument that is ephemeral and not write-only.
pub(super) fn check_arguments(schema: &BlockSchema, value: &Value, path: &Path) -> Result<(), (Diagnostic, Path)> {
    if !value.has_ephemeral() || schema.is_write_only(path) {
        return Ok(());
    }
    if value.mark() == Mark::Ephemeral {
        let advice = "Only a write-only argument can take one.";
        return Err((ephemeral_misplaced(&format!("The argument {path}"), advice), path.clone()));
    }
    let items = value.items().iter().enumerate().map(|(at, item)| (path.index(at), item));
    let entries = value.entries().iter().map(|(name, part)| (path.attribute(name.clone()), part));
    items.chain(entries).try_for_each(|(path, part)| check_arguments(schema, part, &path))
}
