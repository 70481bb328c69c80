//! The objects that a plan passes from one backend to another.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{ServedBy, Str};

/// The plan shows this, since an older plugin may not be able to take the objects back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Migration {
    pub from: ServedBy,
    pub to: ServedBy,
    pub types: BTreeSet<Str>,
}

impl Migration {
    /// Joins those that lead between the same two backends.
    pub(in crate::engine) fn merged(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for one in all {
            match merged.iter_mut().find(|known| (&known.from, &known.to) == (&one.from, &one.to)) {
                Some(known) => known.types.extend(one.types),
                None => merged.push(one),
            }
        }
        merged
    }
}

impl fmt::Display for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}: {}", self.from, self.to, Vec::from_iter(self.types.iter().map(Str::as_str)).join(", "))
    }
}
