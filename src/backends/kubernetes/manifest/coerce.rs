//! Converts between strings, numbers and booleans where the kind's schema calls for it, as the
//! language does for any other argument: `value = 8080`, `replicas = "3"`.

use serde_json::Value as Json;

use crate::backends::kubernetes::json::{items, text};
use crate::backends::kubernetes::names::Kind;

/// `schemas` are the OpenAPI schemas of the kind's group and version, by name.
pub fn coerced(object: &Json, kind: &Kind, schemas: &Json) -> Json {
    coerce(object, schema_of(kind, schemas), schemas)
}

/// The kind's own among `schemas`, or null.
pub fn schema_of<'a>(kind: &Kind, schemas: &'a Json) -> &'a Json {
    let describes = |schema: &&Json| {
        let mut kinds = items(&schema["x-kubernetes-group-version-kind"]).iter();
        kinds.any(|it| it["kind"] == kind.name.as_str() && it["group"] == kind.group.as_str())
    };
    schemas.as_object().and_then(|all| all.values().find(describes)).unwrap_or(&Json::Null)
}

fn coerce(value: &Json, schema: &Json, schemas: &Json) -> Json {
    let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
    let schema = reference.and_then(|path| path.rsplit('/').next()).map_or(schema, |name| &schemas[name]);
    let converted = match (value, schema["type"].as_str()) {
        (Json::Object(fields), _) => {
            let fields = fields.iter().map(|(name, field)| {
                let schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                (name.clone(), coerce(field, schema, schemas))
            });
            Some(Json::Object(fields.collect()))
        }
        (Json::Array(all), _) => Some(all.iter().map(|item| coerce(item, &schema["items"], schemas)).collect()),
        // There a string is a name or a percentage, so digits can only mean the number.
        _ if schema["format"] == "int-or-string" || schema["x-kubernetes-int-or-string"] == true => {
            value.as_str().and_then(|text| text.parse::<i32>().ok()).map(Json::from)
        }
        (_, Some("string")) => text(value).map(Json::String),
        (Json::String(text), Some("integer" | "number")) => text.parse().ok().map(Json::Number),
        (Json::String(text), Some("boolean")) => text.parse().ok().map(Json::Bool),
        _ => None,
    };
    converted.unwrap_or_else(|| value.clone())
}
