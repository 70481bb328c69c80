//! The secrets of a whole job, which may come back in an object that was never given them: a data
//! source reads what a resource wrote, or a provider adds its default tags.

use std::sync::{Arc, PoisonError, RwLock};

use crate::model::{Secrets, Value};

/// The secrets of the sensitive variables and of the providers' settings. Clones share them.
#[derive(Clone, Default)]
pub struct KnownSecrets(Arc<RwLock<Secrets>>);

impl KnownSecrets {
    pub(in crate::engine) fn add(&self, value: &Value) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).add_unmistakable(value);
    }

    /// `answer` with their repeats masked. What one of `seen` has in the same place is not searched
    /// again, so a read of unchanged objects costs nothing.
    pub(super) fn mask(&self, answer: &Value, seen: [&Value; 2]) -> Value {
        let secrets = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if secrets.is_empty() { answer.clone() } else { mask(&secrets, answer, seen) }
    }
}

fn mask(secrets: &Secrets, value: &Value, seen: [&Value; 2]) -> Value {
    match value.as_items() {
        _ if seen.contains(&value) => value.clone(),
        _ if seen.iter().all(|other| other.parts().next().is_none()) => secrets.mask(value),
        Some(items) => {
            value.with_items(items.iter().enumerate().map(|(at, item)| mask(secrets, item, seen.map(|it| it.item(at)))))
        }
        None if value.as_entries().is_none() => secrets.mask(value),
        None => value.with_entries(
            value.entries().iter().map(|(key, part)| (key.clone(), mask(secrets, part, seen.map(|it| it.get(key))))),
        ),
    }
}
