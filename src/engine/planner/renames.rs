//! Keeps an object whose parent is renamed in place, where its type says that it follows.

use std::collections::HashMap;

use super::{Item, Planner};
use crate::engine::Action;
use crate::model::{Hold, Str, UniqueKey, Value};

impl Planner<'_> {
    /// This comes after the walk, as a child that names its parent by a variable may be walked first.
    pub(super) fn follow_renames(&mut self) {
        while self.items.iter().any(|item| item.if_renamed.is_some()) {
            let updated = self.items.iter().filter(|item| item.action == Some(Action::Update));
            let renames: Renames = updated
                .filter_map(|item| {
                    let (old, new) = (item.old_keys().into_iter().next()?, item.new_keys().into_iter().next()?);
                    Some(((item.link.endpoint.clone(), old), new))
                })
                .collect();
            let mut has_followed = false;
            for item in self.items.iter_mut().filter(|item| item.is_carried_by(&renames)) {
                if let Some((desired, diff)) = item.if_renamed.take().map(|update| *update) {
                    (item.action, item.desired, item.diff) = (Some(Action::Update), Some(desired), diff);
                    item.reason = Some("it stays inside what is renamed".to_owned());
                    has_followed = true;
                }
            }
            if !has_followed {
                return;
            }
        }
    }
}

/// The new identity of each updated object, by its endpoint and its old one.
type Renames = HashMap<(Str, UniqueKey), UniqueKey>;

impl Item {
    /// Whether every parent that it stops naming is renamed to one that it names instead.
    fn is_carried_by(&self, renames: &Renames) -> bool {
        let (Some(live), Some(update)) = (&self.live, &self.if_renamed) else { return false };
        let parents = |attributes: &Value| -> Vec<UniqueKey> {
            let references = (self.schema.references)(attributes).into_iter();
            references.filter(|reference| reference.hold == Hold::Parent).map(|parent| parent.target).collect()
        };
        let (old, new) = (parents(&live.attributes), parents(&update.0.attributes));
        let mut left = old.into_iter().filter(|parent| !new.contains(parent)).peekable();
        left.peek().is_some()
            && left.all(|old| renames.get(&(self.link.endpoint.clone(), old)).is_some_and(|key| new.contains(key)))
    }
}
