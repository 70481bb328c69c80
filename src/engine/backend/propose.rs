//! Works out the attributes that an object will have, from its document and its schema.

use super::{PlanRequest, Proposal};
use crate::model::{BlockSchema, Diagnostics, PlannedBy, Presence, Value};

impl PlanRequest<'_> {
    /// The proposal that the schema alone gives. Of what is live, only server-owned attributes and
    /// omitted unmanaged ones carry over; every other value is a function of the document.
    pub fn by_schema(&self) -> Proposal {
        let live = self.live.map(|live| &live.attributes);
        Proposal {
            attributes: propose(&self.schema.block, self.arguments, live),
            replaces: Vec::new(),
            private: self.live.map(|live| live.private.clone()).unwrap_or_default(),
            identity: None,
            diagnostics: Diagnostics::default(),
        }
    }
}

pub(in crate::engine) fn propose(schema: &BlockSchema, written: &Value, live: Option<&Value>) -> Value {
    if written.as_entries().is_none() {
        return written.clone();
    }
    let live = live.filter(|live| !live.is_null());
    let proposed = schema.build(
        |attribute| {
            let value = written.get(&attribute.name);
            let value = match attribute.presence {
                // The backend may compute parts of a nested attribute.
                _ if let Some(nested) =
                    attribute.nested.as_ref().filter(|nested| nested.schema.planned_by == PlannedBy::Backend)
                    && !value.is_null() =>
                {
                    let live = live.map(|live| live.get(&attribute.name));
                    nested.map_bodies(value, live, |body, live| propose(&nested.schema, body, live))
                }
                _ if !value.is_null() => value.clone(),
                Presence::Required | Presence::Optional => Value::null(attribute.ty.clone()),
                Presence::Defaulted(default) => default(written),
                Presence::UnmanagedWhenOmitted | Presence::ServerOwned | Presence::Volatile => {
                    live.map_or_else(|| Value::unknown(attribute.ty.clone()), |live| live.get(&attribute.name).clone())
                }
            };
            value.sensitive_if(attribute.sensitive)
        },
        |block| {
            let live = live.map(|live| live.get(&block.name));
            if block.is_left_alone(written.get(&block.name)) {
                return live.cloned().unwrap_or_else(|| Value::unknown(block.ty()));
            }
            block.map_bodies(written.get(&block.name), live, |body, live| propose(&block.schema, body, live))
        },
    );
    proposed.marked(written.mark())
}

/// `attributes` with all that a write may change as a side effect, such as a revision number, unknown.
pub(in crate::engine) fn forget_volatile(schema: &BlockSchema, attributes: &Value) -> Value {
    if attributes.as_entries().is_none() {
        return attributes.clone();
    }
    let forgotten = schema.build(
        |attribute| match attribute.presence {
            Presence::Volatile => Value::unknown(attribute.ty.clone()),
            _ => attributes.get(&attribute.name).clone(),
        },
        |block| block.map_bodies(attributes.get(&block.name), None, |body, _| forget_volatile(&block.schema, body)),
    );
    forgotten.marked(attributes.mark())
}
