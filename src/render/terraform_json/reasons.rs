//! The `action_reason` of a change.

use super::JsonPlan;
use crate::engine::{Action, Change, PlanMode};
use crate::lang::Repetition;
use crate::model::{InstanceKey, ModuleInstance};

impl JsonPlan<'_> {
    pub(super) fn action_reason(&self, change: &Change) -> Option<&'static str> {
        match change.action {
            Action::Replace => Some(self.why_replaced(change)),
            Action::Delete | Action::Forget => self.why_deleted(change),
            Action::Read if change.after.as_ref()?.arguments.has_unknown() => Some("read_because_config_unknown"),
            Action::Read => Some("read_because_dependency_pending"),
            _ => None,
        }
    }

    fn why_replaced(&self, change: &Change) -> &'static str {
        if self.updated.objects.get(&change.slot).is_some_and(|record| record.tainted) {
            "replace_because_tainted"
        } else if self.plan.options.replace.contains(&change.slot.address) {
            "replace_by_request"
        } else if change.diff.iter().any(|difference| difference.forces_replacement) {
            "replace_because_cannot_update"
        } else {
            "replace_by_triggers"
        }
    }

    fn why_deleted(&self, change: &Change) -> Option<&'static str> {
        let address = &change.slot.address;
        if self.plan.options.mode == PlanMode::Destroy || change.slot.deposed.is_some() {
            return None;
        }
        let Some(resource) = self.outline.resource(&address.block()) else {
            let is_moved = change.previous_address.is_some();
            return Some(if is_moved { "delete_because_no_move_target" } else { "delete_because_no_resource_config" });
        };
        let repetition = resource.repeat.as_ref().map(|(repetition, _)| *repetition);
        Some(match (&address.key, repetition) {
            _ if self.has_lost_module(&address.module) => "delete_because_no_module",
            (InstanceKey::Index(_), Some(Repetition::Count)) => "delete_because_count_index",
            (InstanceKey::Name(_), Some(Repetition::ForEach)) => "delete_because_each_key",
            _ => "delete_because_wrong_repetition",
        })
    }

    /// Whether an instance of a repeated module is removed, which shows in that no object stays in it.
    fn has_lost_module(&self, module: &ModuleInstance) -> bool {
        let innermost_keyed = module.steps().iter().rposition(|step| step.key != InstanceKey::None);
        innermost_keyed.is_some_and(|at| !self.remaining_modules.contains(&module.ancestor(at + 1)))
    }
}
