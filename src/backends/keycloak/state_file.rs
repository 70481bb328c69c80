//! Reads the attributes that Terraform's provider has stored.

use super::client::Outcome;
use crate::engine::BackendError;
use crate::model::{BlockSchema, Presence, ResourceSchema, Value};

pub fn decode(schema: &ResourceSchema, stored: &Value) -> Outcome<Value> {
    let typed = managed_part(&schema.block, stored).convert(&schema.block.ty());
    typed.map_err(|error| BackendError::rejected(format!("{error}.")))
}

/// A body of the provider's state, less what trueup does not manage.
fn managed_part(schema: &BlockSchema, body: &Value) -> Value {
    schema.build(
        |attribute| match (body.get(&attribute.name), &attribute.presence) {
            (value, Presence::Defaulted(default)) if value.is_null() => default(body),
            (value, _) => value.clone(),
        },
        |block| Value::tuple(body.get(&block.name).items().iter().map(|inner| managed_part(&block.schema, inner))),
    )
}
