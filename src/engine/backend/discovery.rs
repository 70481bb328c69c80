//! Gathers a provider's settings on the user's own machine, to store them as a connection.

use std::collections::BTreeMap;

use super::{BackendError, ConnectContext, CredentialCommand};
use crate::model::{Attribute, BlockSchema, Str, Value};

/// What `trueup connect` found.
pub struct Discovered {
    pub settings: Value,
    pub command: Option<CredentialCommand>,
}

impl Discovered {
    /// `given`, and each other simple setting that has a variable: `PROVIDER_SETTING`.
    pub fn from_variables(
        provider: &str,
        schema: &BlockSchema,
        given: &Value,
        context: &ConnectContext,
    ) -> Result<Self, BackendError> {
        let mut settings: BTreeMap<Str, Value> = given.entries().iter().cloned().collect();
        let is_open = |attribute: &&Attribute| attribute.ty.is_primitive() && given.get(&attribute.name).is_null();
        for Attribute { name, ty, .. } in schema.attributes.iter().filter(is_open) {
            let variable = format!("{provider}_{name}").to_uppercase();
            if let Some(text) = context.host_variable(&variable) {
                let wrong = |_| BackendError::rejected(format!("{variable} does not hold a {ty}"));
                settings.insert(name.clone(), Value::from(text).convert(ty).map_err(wrong)?);
            }
        }
        Ok(Self { settings: Value::object(settings), command: None })
    }
}
