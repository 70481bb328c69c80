//! What an update has to change.

use super::attributes::text;
use super::client::Locator;
use crate::engine::{BackendError, Write, diff};
use crate::model::{Diff, Object, Path, ResourceSchema, Value};

pub struct Change<'a> {
    pub locator: Locator,
    pub live: &'a Value,
    pub planned: &'a Value,
    diff: Diff,
}

impl<'a> Change<'a> {
    pub fn new(live: &'a Object, write: Write<'a>) -> Self {
        let (locator, live, planned) = (Locator::parse(&live.id), &live.attributes, write.planned);
        Self { locator, live, planned, diff: diff(Some(&write.schema.block), live, planned) }
    }

    pub fn alters(&self, attribute: &str) -> bool {
        let path = Path::ROOT.attribute(attribute);
        self.diff.iter().any(|difference| difference.path.is_within(&path))
    }

    /// The planned text of an attribute that changes. It is empty if the attribute is cleared.
    pub fn new_text(&self, attribute: &str) -> Option<&str> {
        self.alters(attribute).then(|| text(self.planned, attribute).unwrap_or_default())
    }
}

/// The error for an update of a type whose every change is a replacement.
pub fn cannot_update(schema: &ResourceSchema) -> BackendError {
    BackendError::rejected(format!("CloudStack cannot change a {} in place", schema.name))
}
