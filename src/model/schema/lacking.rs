//! What the Terraform provider stores for the names that a native type lacks, where a document omits them.

use super::{BlockSchema, WhenOmitted};
use crate::model::{Str, Value};

impl BlockSchema {
    /// Gives the provider's default for a name that this body lacks, or may hold as null.
    pub fn assuming(mut self, name: &str, default: impl Into<Value>) -> Self {
        self.when_omitted.insert(name.into(), WhenOmitted::Default(default.into()));
        self
    }

    /// Says that the provider computes these lacking names, given with spaces between them.
    pub fn computing(mut self, names: &str) -> Self {
        self.when_omitted.extend(names.split_whitespace().map(|name| (Str::from(name), WhenOmitted::Computed)));
        self
    }

    /// Says that the provider does not have these names of this body.
    pub fn keeping_to_itself<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.when_omitted.extend(names.into_iter().map(|name| (Str::from(name), WhenOmitted::Absent)));
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.attribute(name).is_some() || self.block(name).is_some()
    }

    /// Why it lacks a name that the provider is known to have.
    pub fn why_without(&self, name: &str) -> Option<&Str> {
        self.unsupported.iter().find(|(lacking, _)| lacking == name).map(|(_, reason)| reason)
    }
}
