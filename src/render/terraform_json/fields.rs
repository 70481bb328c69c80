//! Fields as Terraform's Go code writes them.

use serde_json::Value as Json;

use crate::model::Mode;

pub fn mode_name(mode: Mode) -> &'static str {
    if mode == Mode::Data { "data" } else { "managed" }
}

/// An object without the fields that are null, false or empty, as Go's `omitempty` leaves them out.
pub fn without_empty<const N: usize>(fields: [(&str, Json); N]) -> Json {
    fields.into_iter().filter(|(_, value)| !is_empty(value)).collect()
}

pub fn is_empty(value: &Json) -> bool {
    match value {
        Json::Null | Json::Bool(false) => true,
        Json::Bool(true) | Json::Number(_) => false,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(entries) => entries.is_empty(),
    }
}
