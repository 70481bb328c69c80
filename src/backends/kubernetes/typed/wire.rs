//! Converts between attributes and the API's JSON by the schema alone. For example, `image_pull_secret` blocks are
//! the items of `imagePullSecrets`, and a block that appears at most once is an object.

use serde_json::{Map, Value as Json};

use super::write_only;
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, NestedBlock, Nesting, Presence, Type, Value};

/// The field that an attribute or block stands for; `None` for one that the cluster knows nothing of.
fn field(name: &str) -> Option<String> {
    let name = match name {
        "id" | "timeouts" | "default_secret_name" => return None,
        _ if name.starts_with("wait_for_") || write_only::is_argument(name) => return None,
        "non_resource_urls" => return Some("nonResourceURLs".into()),
        "rule" | "subject" | "secret" | "image_pull_secret" => format!("{name}s"),
        _ => name.to_owned(),
    };
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    Some(words.fold(first, |field, word| field + &word[..1].to_uppercase() + &word[1..]))
}

/// An empty map is kept, so that a patch removes its keys one by one and spares those of other writers.
pub fn encode(schema: &BlockSchema, body: &Value) -> Json {
    let attributes =
        schema.attributes.iter().filter(|attribute| !attribute.is_server_owned()).filter_map(|attribute| {
            let value = match body.get(&attribute.name).revealed().to_json() {
                Json::Null if matches!(attribute.ty, Type::Map(_)) => Json::Object(Map::new()),
                Json::Null => return None,
                Json::String(text) if text.is_empty() => return None,
                value => value,
            };
            Some((field(&attribute.name)?, value))
        });
    let blocks = schema.blocks.iter().filter_map(|block| {
        let mut bodies = body.get(&block.name).items().iter().map(|body| encode(&block.schema, body));
        Some((field(&block.name)?, if block.max_items == Some(1) { bodies.next()? } else { bodies.collect() }))
    });
    Json::Object(attributes.chain(blocks).collect())
}

/// Attributes that the cluster does not store are taken from `known`.
pub fn decode(schema: &BlockSchema, object: &Json, known: &Value) -> Value {
    schema.build(
        |attribute| match field(&attribute.name) {
            Some(field) => decode_attribute(attribute, &object[field]),
            None if known.get(&attribute.name).is_null() || known.get(&attribute.name).is_unknown() => {
                absent(attribute)
            }
            None => known.get(&attribute.name).clone(),
        },
        |block| match field(&block.name).map(|field| &object[field]) {
            Some(Json::Array(items)) => {
                block_value(block, items.iter().map(|item| decode(&block.schema, item, &Value::NULL)))
            }
            Some(single @ Json::Object(_)) => block_value(block, [decode(&block.schema, single, &Value::NULL)]),
            None if !known.is_null() => known.get(&block.name).clone(),
            _ => block.empty_value(),
        },
    )
}

fn decode_attribute(attribute: &Attribute, json: &Json) -> Value {
    let text = |json: &Json| Value::from(json.as_str().unwrap_or_default());
    match (&attribute.ty, json) {
        (Type::String, Json::String(_)) => text(json),
        (Type::Bool, Json::Bool(value)) => (*value).into(),
        (Type::Number, _) => json.as_i64().unwrap_or_default().into(),
        (Type::List(_), Json::Array(items)) => Value::list(Type::String, items.iter().map(text)),
        (Type::Set(_), Json::Array(items)) => Value::set(Type::String, items.iter().map(text)),
        (Type::Map(_), Json::Object(entries)) => {
            Value::map(Type::String, entries.iter().map(|(key, it)| (key, text(it))))
        }
        _ => absent(attribute),
    }
}

/// The value of an attribute whose field the API leaves out.
fn absent(attribute: &Attribute) -> Value {
    match (&attribute.ty, &attribute.presence) {
        (ty, _) if attribute.write_only => Value::null(ty.clone()),
        (Type::List(_), _) => Value::list(Type::String, []),
        (Type::Set(_), _) => Value::set(Type::String, []),
        (Type::Map(_), _) => Value::map::<&str>(Type::String, []),
        (Type::Bool, Presence::Defaulted(default)) => default(&Value::NULL),
        (ty, Presence::Optional) => Value::null(ty.clone()),
        _ => "".into(),
    }
}

fn block_value(block: &NestedBlock, bodies: impl IntoIterator<Item = Value>) -> Value {
    block.empty_value().with_items(bodies)
}

/// Converts the untyped attributes of a state file to the schema's shape.
pub fn conform(schema: &BlockSchema, stored: &Value) -> Result<Value, BackendError> {
    let attributes = schema.attributes.iter().map(|attribute| {
        let value = match (stored.get(&attribute.name), &attribute.presence) {
            (value, Presence::Defaulted(default)) if value.is_null() => default(stored),
            (value, _) => value.convert(&attribute.ty).map_err(|error| {
                BackendError::rejected(format!("the stored attribute \"{}\" is wrong: {error}", attribute.name))
            })?,
        };
        Ok((attribute.name.clone(), value.sensitive_if(attribute.sensitive)))
    });
    let blocks = schema.blocks.iter().map(|block| {
        let bodies = stored.get(&block.name);
        let value = if block.nesting == Nesting::Single && !bodies.is_null() {
            conform(&block.schema, bodies)?
        } else {
            block_value(
                block,
                bodies.items().iter().map(|body| conform(&block.schema, body)).collect::<Result<Vec<_>, _>>()?,
            )
        };
        Ok((block.name.clone(), value))
    });
    attributes.chain(blocks).collect::<Result<Vec<_>, _>>().map(Value::object)
}

/// The JSON merge patch from `before` to `after`. It repeats every list, so that each is written whole.
pub fn merge_patch(before: &Json, after: &Json) -> Json {
    let (Json::Object(before), Json::Object(after)) = (before, after) else { return after.clone() };
    let removed = before.keys().filter(|key| !after.contains_key(*key)).map(|key| (key.clone(), Json::Null));
    let changed = after.iter().filter_map(|(key, new)| match before.get(key) {
        Some(old) if old == new && !new.is_array() => None,
        old => Some((key.clone(), merge_patch(old.unwrap_or(&Json::Null), new))),
    });
    Json::Object(removed.chain(changed).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_names_single_keys_and_whole_lists() {
        let before = json!({"data": {"same": "1", "changed": "1", "removed": "1"}, "rules": [1, 2], "gone": {"a": 1}});
        let after = json!({"data": {"same": "1", "changed": "2", "added": "1"}, "rules": [1, 2]});
        let expected = json!({"data": {"changed": "2", "removed": null, "added": "1"}, "rules": [1, 2], "gone": null});
        assert_eq!(merge_patch(&before, &after), expected);
    }
}
