//! Finds the unchanged objects that a replacement may delete or alter, such as the memberships of a role.

use std::collections::{HashMap, HashSet};

use super::draft::DraftChange;
use crate::model::{Dependency, Str};

/// Each draft must come after those that it uses, as the walk leaves them.
pub(super) fn mark_dependents_of_replacements(mut drafts: Vec<DraftChange>) -> Vec<DraftChange> {
    let deleted_types: HashSet<Str> =
        drafts.iter().filter(|it| it.deletes()).map(|it| it.schema.name.clone()).collect();
    if deleted_types.is_empty() {
        return drafts;
    }
    // The objects that may be made anew, by provider and address, and whether their side effects are unknown.
    let mut remade: HashMap<(Str, Dependency), bool> = HashMap::new();
    for draft in drafts.iter_mut().filter(|draft| !draft.schema.state_only) {
        let provider = draft.client.key.provider.name.clone();
        let is_unknown = draft.schema.has_unknown_side_effects;
        let is_unchanged = draft.action.is_none() && draft.live.is_some() && draft.import_id.is_none();
        draft.may_need_restoring = is_unchanged
            && draft.desired.iter().flat_map(|desired| &desired.dependencies).any(|used| {
                remade
                    .get(&(provider.clone(), used.clone()))
                    .is_some_and(|&is_unknown_there| is_unknown_there || is_unknown)
            });
        // A create may be the second half of a replacement under another address.
        if draft.may_need_restoring || (draft.creates() && deleted_types.contains(&draft.schema.name)) {
            remade.extend(Dependency::all_on(&draft.slot.address).map(|name| ((provider.clone(), name), is_unknown)));
        }
    }
    drafts
}
