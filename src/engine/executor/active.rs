//! A change that has steps, with what the apply has seen of its object.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::engine::compare::{approximate_departures, departures, take_whole};
use crate::engine::plan::{Action, Change};
use crate::engine::providers::{ProviderClient, Query};
use crate::model::{Diagnostic, Diff, Object, Path, PlannedBy, ResourceSchema, Value};

pub(super) struct ActiveChange<'a> {
    pub change: &'a Change,
    pub schema: Arc<ResourceSchema>,
    pub client: Arc<ProviderClient>,
    pub status: Mutex<ObjectStatus>,
}

#[derive(Clone, Default)]
pub(super) struct ObjectStatus {
    /// The object as the apply last saw it.
    pub live: Option<Object>,
    /// Nothing held the name that its create will take.
    pub name_is_free: bool,
    /// When this worker began the write, by the apply's clock. It is zero until then.
    pub written_at: u64,
    /// When this worker ended the delete, likewise.
    pub deleted_at: u64,
    /// Why its steps must not run. Only a resumed apply goes on with such an object in it.
    pub problem: Option<Diagnostic>,
}

impl ActiveChange<'_> {
    pub fn query<'q, T>(&'q self, about: &'q T) -> Query<'q, T> {
        Query { client: &self.client, schema: &self.schema, about }
    }

    pub fn has_unknown_side_effects(&self) -> bool {
        self.schema.has_unknown_side_effects && !self.schema.state_only && self.change.action != Action::Read
    }

    /// The object that an update is planned from. A backend that plans its own values gets the same one as in the plan.
    pub fn planning_base<'o>(&'o self, live: &'o Object) -> &'o Object {
        match (self.schema.block.planned_by, &self.change.before) {
            (PlannedBy::Backend, Some(before)) => before,
            _ => live,
        }
    }

    /// `object`, once the renames of its parents that its update follows have taken effect.
    pub fn after_renames(&self, object: Object) -> Object {
        let Some(planned) = &self.change.after else { return object };
        let followed = Vec::from_iter(self.followed_renames());
        Object { attributes: take_whole(&object.attributes, &planned.attributes, &followed), ..object }
    }

    pub fn followed_renames(&self) -> impl Iterator<Item = Path> {
        self.change.diff.iter().map(|change| change.path.clone()).filter(|path| self.schema.block.follows_rename(path))
    }

    /// Where `actual` departs from `planned` by more than the type's plans may.
    pub fn departures(&self, planned: &Value, actual: &Value) -> Diff {
        let compare = if self.schema.plan_precision.is_approximate() { approximate_departures } else { departures };
        compare(&self.schema.block, planned, actual)
    }
}

/// A step that panics fails alone, so a poisoned lock is no reason to stop the others.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
