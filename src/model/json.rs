//! Values and types as JSON, in the forms that Terraform's state and plans use.

use serde_json::{Value as Json, json};

use super::{ConvertError, Data, Number, PathStep, Type, Value};

impl Value {
    /// Arrays become tuples and objects become objects; convert the result to get other types.
    pub fn from_json(json: &Json) -> Result<Value, ConvertError> {
        from_json(json, Value::MAX_DEPTH)
    }

    /// Unknown and sensitive parts are null. JSON has no infinity, so that is a string.
    pub fn to_json(&self) -> Json {
        match self.data() {
            _ if self.is_hidden() => Json::Null,
            Data::Null(_) | Data::Unknown(_) => Json::Null,
            Data::Bool(value) => Json::Bool(*value),
            Data::Number(number) => {
                let text = number.to_string();
                text.parse().map_or(Json::String(text), Json::Number)
            }
            Data::String(text) => text.as_str().into(),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.iter().map(Value::to_json).collect(),
            Data::Map(entries) | Data::Object(entries) => {
                entries.iter().map(|(key, value)| (key.as_str(), value.to_json())).collect()
            }
        }
    }
}

fn from_json(json: &Json, depth_left: u32) -> Result<Value, ConvertError> {
    match json {
        Json::Null => Ok(Value::NULL),
        Json::Bool(value) => Ok((*value).into()),
        Json::Number(number) => number.as_str().parse().map(Number::into).map_err(ConvertError::new),
        Json::String(text) => Ok(text.as_str().into()),
        _ if depth_left == 0 => Err(ConvertError::new(format!("it is nested over {} levels deep", Value::MAX_DEPTH))),
        Json::Array(items) => {
            let items = items
                .iter()
                .enumerate()
                .map(|(at, item)| from_json(item, depth_left - 1).map_err(|error| error.under(PathStep::Index(at))));
            items.collect::<Result<Vec<_>, _>>().map(Value::tuple)
        }
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| match from_json(value, depth_left - 1) {
                Ok(value) => Ok((key, value)),
                Err(error) => Err(error.under(PathStep::Attribute(key.into()))),
            });
            entries.collect::<Result<Vec<_>, _>>().map(Value::object)
        }
    }
}

impl Type {
    /// Such as `"string"` or `["map", ["list", "number"]]`.
    pub fn to_json(&self) -> Json {
        match self {
            Type::Dynamic => json!("dynamic"),
            Type::Bool => json!("bool"),
            Type::Number => json!("number"),
            Type::String => json!("string"),
            Type::List(element) => json!(["list", element.to_json()]),
            Type::Set(element) => json!(["set", element.to_json()]),
            Type::Map(element) => json!(["map", element.to_json()]),
            Type::Tuple(items) => Json::from(["tuple".into(), items.iter().map(Type::to_json).collect::<Json>()]),
            Type::Object(attributes) => {
                let attributes = attributes.iter().map(|(name, ty)| (name.as_str(), ty.to_json()));
                Json::from(["object".into(), attributes.collect::<Json>()])
            }
        }
    }

    /// Reads what [`Type::to_json`] writes. An object's list of optional attributes is dropped.
    pub fn from_json(json: &Json) -> Result<Type, ConvertError> {
        type_from_json(json).ok_or_else(|| ConvertError::new("it is not a type in JSON notation"))
    }
}

fn type_from_json(json: &Json) -> Option<Type> {
    let (kind, details) = match json {
        Json::Array(parts) => parts.split_first()?,
        _ => (json, [].as_slice()),
    };
    Some(match (kind.as_str()?, details) {
        ("dynamic", []) => Type::Dynamic,
        ("bool", []) => Type::Bool,
        ("number", []) => Type::Number,
        ("string", []) => Type::String,
        ("list", [element]) => Type::list(type_from_json(element)?),
        ("set", [element]) => Type::set(type_from_json(element)?),
        ("map", [element]) => Type::map(type_from_json(element)?),
        ("tuple", [Json::Array(items)]) => Type::Tuple(items.iter().map(type_from_json).collect::<Option<_>>()?),
        ("object", [Json::Object(attributes)] | [Json::Object(attributes), Json::Array(_)]) => {
            let attributes = attributes.iter().map(|(name, ty)| Some((name, type_from_json(ty)?)));
            Type::object(attributes.collect::<Option<Vec<_>>>()?)
        }
        _ => return None,
    })
}
