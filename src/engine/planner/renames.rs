//! Keeps an object whose parent is renamed in place, where its type says that it follows.

use std::collections::HashMap;

use super::draft::DraftChange;
use crate::engine::plan::Action;
use crate::model::{ReferenceKind, Str, UniqueKey, Value};

/// This comes after the walk, as a child that names its parent by a variable may be planned first.
pub(super) fn follow_renames(mut drafts: Vec<DraftChange>) -> Vec<DraftChange> {
    // A child that follows may be the renamed parent of another, so this repeats until none does.
    let mut has_followed = true;
    while has_followed && drafts.iter().any(|draft| draft.if_renamed.is_some()) {
        let updated = drafts.iter().filter(|draft| draft.action == Some(Action::Update));
        let renames: Renames = updated
            .filter_map(|draft| {
                let (old, new) = (draft.old_keys().into_iter().next()?, draft.new_keys().into_iter().next()?);
                Some(((draft.client.endpoint.clone(), old), new))
            })
            .collect();
        has_followed = false;
        for draft in drafts.iter_mut().filter(|draft| draft.follows(&renames)) {
            if let Some((desired, diff)) = draft.if_renamed.take().map(|update| *update) {
                (draft.action, draft.desired, draft.diff) = (Some(Action::Update), Some(desired), diff);
                draft.reason = Some("it stays inside what is renamed".to_owned());
                has_followed = true;
            }
        }
    }
    drafts
}

/// The new identity of each updated object, by its endpoint and its old one.
type Renames = HashMap<(Str, UniqueKey), UniqueKey>;

impl DraftChange {
    /// Whether every parent that it stops naming is renamed to one that it names instead.
    fn follows(&self, renames: &Renames) -> bool {
        let (Some(live), Some(update)) = (&self.live, &self.if_renamed) else { return false };
        let parents = |attributes: &Value| -> Vec<UniqueKey> {
            let references = (self.schema.references)(attributes).into_iter();
            references.filter(|reference| reference.kind == ReferenceKind::Parent).map(|parent| parent.target).collect()
        };
        let (old, new) = (parents(&live.attributes), parents(&update.0.attributes));
        let mut left = old.into_iter().filter(|parent| !new.contains(parent)).peekable();
        left.peek().is_some()
            && left.all(|old| renames.get(&(self.client.endpoint.clone(), old)).is_some_and(|key| new.contains(key)))
    }
}
