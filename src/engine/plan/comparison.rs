//! Whether the approval of one plan can stand for another.

use std::collections::{BTreeSet, HashMap};

use super::{Change, Plan};

impl Plan {
    /// Whether both make the same changes. `same_documents` says whether both were made from the same files and
    /// variables.
    pub fn has_same_changes(&self, other: &Self, same_documents: bool) -> bool {
        self.has_only_changes_of(other) && other.has_only_changes_of(self) && (same_documents || !self.has_unknowns())
    }

    /// Whether whoever has reviewed the documents of `reviewed`, with that plan, has seen what this one does.
    ///
    /// With the same documents, values may differ, as they follow from other workspaces and from what is live. With
    /// other documents, each change must be one that was shown, with no unknown value in which an edit could hide.
    pub fn is_covered_by(&self, reviewed: &Self, same_documents: bool) -> bool {
        if same_documents {
            self.has_only_actions_of(reviewed, |_, _| true)
        } else {
            self.has_only_changes_of(reviewed) && !self.has_unknowns()
        }
    }

    fn has_only_changes_of(&self, other: &Self) -> bool {
        let is_as_shown =
            |name| [&other.outputs, &self.prior_outputs].iter().any(|it| it.get(name) == self.outputs.get(name));
        self.outputs.keys().chain(self.prior_outputs.keys()).all(is_as_shown)
            && self
                .providers
                .iter()
                .all(|(address, own)| other.providers.get(address).is_some_and(|it| it.endpoints == own.endpoints))
            && self.has_only_actions_of(other, |own, shown| own.diff == shown.diff && own.commands == shown.commands)
    }

    fn has_only_actions_of(&self, other: &Self, is_alike: fn(&Change, &Change) -> bool) -> bool {
        let shown: HashMap<_, _> = other.changes.iter().map(|change| (&change.slot, change)).collect();
        let is_shown = |own: &Change| {
            shown.get(&own.slot).is_some_and(|shown| {
                (own.action, own.creates_first, &own.import_id, &own.previous_address, &own.data_loss)
                    == (shown.action, shown.creates_first, &shown.import_id, &shown.previous_address, &shown.data_loss)
                    && (&own.provider, &own.served_by) == (&shown.provider, &shown.served_by)
                    && is_alike(own, shown)
            })
        };
        self.changes.iter().all(is_shown)
            && BTreeSet::from_iter(&self.new_settings).is_subset(&BTreeSet::from_iter(&other.new_settings))
            && self.migrations.iter().all(|migration| other.migrations.contains(migration))
            && self.deferred.iter().all(|deferred| other.deferred.contains(deferred))
            && (self.options.mode != super::PlanMode::RefreshOnly || self.drift == other.drift)
    }

    fn has_unknowns(&self) -> bool {
        let is_open = |change: &Change| {
            change.after.as_ref().is_some_and(|after| after.arguments.has_unknown())
                || change.commands.iter().any(|command| command.arguments.has_unknown())
        };
        self.changes.iter().any(is_open) || self.outputs.values().any(|value| value.has_unknown())
    }
}
