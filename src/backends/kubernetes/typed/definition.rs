//! How a typed resource is declared.

use std::time::Duration;

use serde_json::Value as Json;

use super::foreign::PrivateData;
use super::{metadata, wire};
use crate::backends::kubernetes::names::{Kind, Name};
use crate::backends::toolkit::id_attribute;
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{BlockSchema, Object, ResourceSchema, Value};

/// A resource type whose attributes are the object's fields of the same names (see `wire`). The functions say where
/// it departs from that.
pub struct Definition {
    pub name: &'static str,
    pub kind: &'static Kind,
    /// Completes a schema that has `id` and `metadata`, and refers to its namespace.
    pub schema: fn(ResourceSchema) -> ResourceSchema,
    /// Adjusts an object on its way to the cluster.
    pub before_send: fn(&mut Json, &PrivateData),
    /// Adjusts an object from the cluster, given the attributes that are known of it.
    pub after_read: fn(&mut Json, &Value, &mut PrivateData) -> Result<(), BackendError>,
    /// Checks and adjusts what the schema proposes.
    pub plan: fn(PlanRequest<'_>, &mut Proposal) -> Result<(), BackendError>,
    /// What a create waits for.
    pub awaits: fn(&Value) -> Option<Awaited>,
    /// Adjusts the attributes that Terraform's provider stored.
    pub from_provider_state: fn(Value) -> Value,
}

/// An object that a controller makes or completes.
pub struct Awaited {
    pub kind: &'static Kind,
    pub name: Name,
    /// A JSON pointer to what it must have.
    pub field: &'static str,
    pub timeout: Duration,
}

impl Definition {
    pub const fn new(name: &'static str, kind: &'static Kind, schema: fn(ResourceSchema) -> ResourceSchema) -> Self {
        Self {
            name,
            kind,
            schema,
            before_send: |_, _| {},
            after_read: |_, _, _| Ok(()),
            plan: |_, _| Ok(()),
            awaits: |_| None,
            from_provider_state: |attributes| attributes,
        }
    }

    pub fn resource(&self) -> ResourceSchema {
        let block = BlockSchema::new([id_attribute()]).with_block(metadata::block(self.kind));
        (self.schema)(ResourceSchema::new(self.name, block).with_references(metadata::references))
    }

    /// Builds an object from its attributes in a state file.
    pub fn read_state_file(&self, schema: &ResourceSchema, stored: &Value) -> Result<Object, BackendError> {
        let attributes = (self.from_provider_state)(wire::conform(&schema.block, stored)?);
        let id = Name::of(metadata::of(&attributes))?.to_string();
        Ok(Object {
            attributes: attributes.with("id", id.as_str().into()),
            id: id.into(),
            schema_version: 0,
            identity: None,
            private: Vec::new(),
            omitted: Default::default(),
        })
    }
}
