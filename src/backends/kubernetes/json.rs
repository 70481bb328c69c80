//! Small helpers for the API's JSON.

use serde_json::Value as Json;

use crate::model::Path;

/// A path as a JSON pointer.
pub fn pointer(path: &Path) -> String {
    use crate::model::PathStep::{Attribute, Index, Key};
    let steps = path.steps().iter().map(|step| match step {
        Attribute(name) | Key(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
        Index(index) => format!("/{index}"),
    });
    steps.collect()
}

/// The items of a list, or none if it is missing.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// A string, number or boolean as text.
pub fn text(json: &Json) -> Option<String> {
    match json {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(json.to_string()),
        _ => None,
    }
}

pub fn without_nulls(json: Json) -> Json {
    match json {
        Json::Object(fields) => {
            let set = fields.into_iter().filter(|(_, value)| !value.is_null());
            Json::Object(set.map(|(name, value)| (name, without_nulls(value))).collect())
        }
        Json::Array(items) => items.into_iter().map(without_nulls).collect(),
        _ => json,
    }
}

/// Whether it is the zero of its type, which the API takes for a field that is not set.
pub fn is_zero(json: &Json) -> bool {
    json == false || json == "" || json.as_f64() == Some(0.0) || json.as_array().is_some_and(Vec::is_empty)
}

/// Base64 without the line breaks that the `base64` command and Kustomize put in.
pub fn unwrapped(text: &str) -> String {
    text.replace(['\r', '\n'], "")
}
