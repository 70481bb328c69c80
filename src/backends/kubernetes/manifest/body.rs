//! Turns a manifest into the object that is sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::schema::{SECRET, group_and_kind, may_be_custom};
use crate::backends::kubernetes::json::{text, without_nulls};
use crate::model::Value;

pub fn body(manifest: &Value) -> Json {
    let mut body = without_nulls(manifest.revealed().to_json());
    if let Some(fields) = body.as_object_mut() {
        fields.remove("status");
    }
    match group_and_kind(manifest) {
        Some(SECRET) => encode_string_data(&mut body),
        Some((group, _)) if !may_be_custom(group) => drop_empty_protocols(&mut body),
        _ => {}
    }
    body
}

/// A secret's `stringData` is sent as `data`, or else the cluster would never remove its keys.
fn encode_string_data(secret: &mut Json) {
    if let Some(fields) = secret.as_object_mut()
        && let Some(Json::Object(texts)) = fields.get("stringData").cloned()
        && let Json::Object(data) = fields.entry("data").or_insert_with(|| json!({}))
    {
        data.extend(
            texts.into_iter().map(|(key, value)| (key, text(&value).map_or(value, |it| STANDARD.encode(it).into()))),
        );
        fields.remove("stringData");
    }
}

/// A port's protocol is a part of its key. The cluster stores an empty one as TCP, and so would take the same port
/// in a later apply for a second one.
fn drop_empty_protocols(part: &mut Json) {
    match part {
        Json::Object(fields) => {
            let ports = fields.get_mut("ports").and_then(Json::as_array_mut).into_iter().flatten();
            for port in ports.filter_map(Json::as_object_mut) {
                port.retain(|name, value| name != "protocol" || *value != "");
            }
            fields.values_mut().for_each(drop_empty_protocols);
        }
        Json::Array(items) => items.iter_mut().for_each(drop_empty_protocols),
        _ => {}
    }
}
