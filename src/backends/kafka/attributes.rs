//! Reads and checks the attributes of Kafka's types.

use std::fmt::Display;

use crate::backends::toolkit::invalid;
use crate::engine::BackendError;
use crate::model::Value;

/// A string attribute that a stored or fully planned object always has.
pub fn text<'a>(attributes: &'a Value, name: &str) -> Result<&'a str, BackendError> {
    attributes.get(name).as_str().ok_or_else(|| invalid(name, "must be set"))
}

pub fn integer(value: &Value) -> Option<i64> {
    value.as_number()?.as_i64()
}

/// Refuses an attribute that is known and not allowed. An unknown one is checked again once it is known.
pub fn require(
    attributes: &Value,
    name: &str,
    is_allowed: impl FnOnce(&Value) -> bool,
    complaint: impl Display,
) -> Result<(), BackendError> {
    let value = attributes.get(name);
    if value.has_unknown() || is_allowed(value) { Ok(()) } else { Err(invalid(name, complaint)) }
}

/// Terraform's provider stores an omitted string as an empty one.
pub fn empty_as_null(value: &Value, _: &Value) -> Value {
    if value.as_str().is_some_and(|text| !text.is_empty()) { value.clone() } else { Value::NULL }
}
