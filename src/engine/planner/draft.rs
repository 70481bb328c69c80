//! What the plan has decided about one object, before it is ordered and saved.

use std::sync::Arc;

use crate::engine::plan::{Action, Change, Desired, PlannedCommand};
use crate::engine::providers::ProviderClient;
use crate::model::{Diagnostic, Diff, ManagedObject, Mode, Object, Place, ResourceSchema, Slot, Str, UniqueKey, Value};

#[derive(Clone)]
pub(super) struct DraftChange {
    pub slot: Slot,
    /// `None` where nothing happens to the object.
    pub action: Option<Action>,
    pub client: Arc<ProviderClient>,
    pub schema: Arc<ResourceSchema>,
    pub place: Option<Place>,
    /// The object as it is stored.
    pub record: Option<Arc<ManagedObject>>,
    /// The object as it was just read.
    pub live: Option<Object>,
    pub desired: Option<Desired>,
    pub diff: Diff,
    pub reason: Option<String>,
    pub import_id: Option<Str>,
    /// It has conditions, and depends on what the plan changes.
    pub needs_check: bool,
    /// It is unchanged, and uses a replaced object whose delete may remove or alter it.
    pub may_need_restoring: bool,
    /// It is replaced only because its name is not known yet, and that may turn out the same.
    pub may_stay: bool,
    /// The update that will do in place of the replacement, if its parent turns out to be renamed in place.
    pub if_renamed: Option<Box<(Desired, Diff)>>,
    pub commands: Vec<PlannedCommand>,
}

impl DraftChange {
    pub fn new(slot: Slot, client: Arc<ProviderClient>, schema: Arc<ResourceSchema>, place: Option<Place>) -> Self {
        Self {
            slot,
            action: None,
            client,
            schema,
            place,
            record: None,
            live: None,
            desired: None,
            diff: Diff::new(),
            reason: None,
            import_id: None,
            needs_check: false,
            may_need_restoring: false,
            may_stay: false,
            if_renamed: None,
            commands: Vec::new(),
        }
    }

    pub fn into_change(self, action: Action) -> Change {
        let ProviderClient { key, served_by, .. } = &*self.client;
        Change {
            before: self.live,
            after: self.desired,
            diff: self.diff,
            reason: self.reason,
            import_id: self.import_id,
            commands: self.commands,
            ..Change::new(self.slot, action, key.provider.clone(), served_by.clone())
        }
    }

    pub fn creates(&self) -> bool {
        matches!(self.action, Some(Action::Create | Action::Replace))
    }

    pub fn deletes(&self) -> bool {
        matches!(self.action, Some(Action::Delete | Action::Replace))
    }

    pub fn old_keys(&self) -> Vec<UniqueKey> {
        self.live.as_ref().map_or_else(Vec::new, |live| (self.schema.keys)(&live.attributes))
    }

    pub fn new_keys(&self) -> Vec<UniqueKey> {
        match &self.desired {
            Some(desired) if self.slot.address.resource.mode == Mode::Managed => {
                (self.schema.keys)(&desired.attributes)
            }
            _ => Vec::new(),
        }
    }

    /// `problem`, placed at this object's block, and without its secrets.
    pub fn locate(&self, problem: Diagnostic) -> Diagnostic {
        let values = self.live.iter().map(|live| &live.attributes).chain(self.desired.iter().map(|d| &d.attributes));
        problem.redacted(&Value::tuple(values.cloned())).at(self.place.clone()).about(&self.slot)
    }
}
