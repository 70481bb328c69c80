//! Finds the unchanged objects that a replacement may take along, such as the memberships of a role.

use std::collections::{HashMap, HashSet};

use super::{Item, Planner};
use crate::engine::{Action, Change};
use crate::model::{Dependency, Str};

impl Planner<'_> {
    /// The items must still be in the order of the walk, so that what an item uses comes before it.
    pub(super) fn mark_dependents_of_replacements(&mut self) {
        let deleted_types: HashSet<Str> =
            self.items.iter().filter(|item| item.deletes()).map(|item| item.schema.name.clone()).collect();
        if deleted_types.is_empty() {
            return;
        }
        // By provider and address: whether the object's type leaves its side effects undeclared.
        let mut remade: HashMap<(Str, Dependency), bool> = HashMap::new();
        for item in self.items.iter_mut().filter(|item| !item.schema.state_only) {
            let provider = item.link.route.provider.name.clone();
            let is_undeclared = item.schema.block.verbatim;
            item.may_be_taken_along = item.is_unchanged()
                && item.desired.iter().flat_map(|desired| &desired.dependencies).any(|used| {
                    remade.get(&(provider.clone(), used.clone())).is_some_and(|&used| used || is_undeclared)
                });
            // A create may be the second half of a replacement under another address.
            if item.may_be_taken_along || (item.creates() && deleted_types.contains(&item.schema.name)) {
                let address = &item.slot.address;
                for name in Dependency::groups_of(address).chain([Dependency::Instance(address.clone())]) {
                    remade.insert((provider.clone(), name), is_undeclared);
                }
            }
        }
    }
}

impl Item {
    fn is_unchanged(&self) -> bool {
        self.action.is_none() && self.live.is_some() && self.import_id.is_none()
    }

    /// The change that its check would make, should the object be gone or altered by then.
    pub(super) fn as_restored(&self) -> Change {
        self.clone().into_change(Action::Update, None, None)
    }
}
