//! Declares the attributes that several types have, and reads their values.

use crate::backends::toolkit::invalid;
use crate::engine::BackendError;
use crate::model::{Attribute, Presence, Type, Value};

pub fn project() -> Attribute {
    Attribute::optional("project", Type::String).replaces().described("By name or UUID.")
}

pub fn unmanaged_when_omitted(name: &str, ty: Type) -> Attribute {
    Attribute::new(name, ty, Presence::UnmanagedWhenOmitted)
}

pub fn defaults_to_name(name: &str) -> Attribute {
    Attribute::defaulted(name, Type::String, |body| body.get("name").clone())
}

/// A known string that is not empty.
pub fn text<'a>(body: &'a Value, attribute: &str) -> Option<&'a str> {
    body.get(attribute).as_str().filter(|text| !text.is_empty())
}

pub fn required<'a>(body: &'a Value, attribute: &str) -> Result<&'a str, BackendError> {
    text(body, attribute).ok_or_else(|| invalid(attribute, "must not be empty"))
}

pub fn texts<'a>(body: &'a Value, attribute: &str) -> Vec<&'a str> {
    body.get(attribute).items().iter().filter_map(Value::as_str).collect()
}
