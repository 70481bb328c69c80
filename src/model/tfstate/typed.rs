//! Values in a state file. A schema gives their types, and where it allows any, the value carries
//! its own: `{"value": ..., "type": ...}`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::model::{Data, Mark, Path, Str, Type, Value};

/// A part that is not of its type. It does not quote the part, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{} is not a valid {expected}", if *.path == Path::ROOT { "the value".to_owned() } else { .path.to_string() })]
pub struct TypeMismatch {
    path: Path,
    expected: Type,
}

/// Reads a value of type `ty`. Attributes that `json` lacks are null, and those that `ty` lacks are left out.
pub fn decode(json: &Json, ty: &Type) -> Result<Value, TypeMismatch> {
    decode_at(&Path::ROOT, json, ty)
}

fn decode_at(path: &Path, json: &Json, ty: &Type) -> Result<Value, TypeMismatch> {
    let mismatch = || TypeMismatch { path: path.clone(), expected: ty.clone() };
    let decode_items = |items: &[Json], types: &mut dyn Iterator<Item = &Type>| -> Result<Vec<Value>, TypeMismatch> {
        items.iter().zip(types).enumerate().map(|(index, (item, ty))| decode_at(&path.index(index), item, ty)).collect()
    };
    Ok(match (ty, json) {
        (_, Json::Null) => Value::null(ty.clone()),
        _ if path.steps().len() >= Value::MAX_DEPTH as usize => return Err(mismatch()),
        (Type::Dynamic, _) => {
            let own_type = Type::from_json(&json["type"]).map_err(|_| mismatch())?;
            decode_at(path, json.get("value").ok_or_else(mismatch)?, &own_type)?
        }
        (Type::Bool | Type::Number | Type::String, _) => {
            Value::from_json(json).map_err(|_| mismatch())?.convert(ty).map_err(|_| mismatch())?
        }
        (Type::List(element), Json::Array(items)) => {
            Value::list(Type::clone(element), decode_items(items, &mut std::iter::repeat(&**element))?)
        }
        (Type::Set(element), Json::Array(items)) => {
            Value::set(Type::clone(element), decode_items(items, &mut std::iter::repeat(&**element))?)
        }
        (Type::Tuple(types), Json::Array(items)) if types.len() == items.len() => {
            Value::tuple(decode_items(items, &mut types.iter())?)
        }
        (Type::Map(element), Json::Object(entries)) => {
            // The keys of a sensitive map are secret too, so the path stops here.
            let entries =
                entries.iter().map(|(key, part)| Ok((key.as_str(), decode_at(&path.key("*"), part, element)?)));
            Value::map(Type::clone(element), entries.collect::<Result<Vec<_>, _>>()?)
        }
        (Type::Object(types), Json::Object(_)) => {
            let attribute = |(name, ty): (&Str, &Type)| {
                Ok((name.clone(), decode_at(&path.attribute(name.clone()), &json[name.as_str()], ty)?))
            };
            Value::object(types.iter().map(attribute).collect::<Result<Vec<_>, _>>()?)
        }
        _ => return Err(mismatch()),
    })
}

/// Writes a value of type `ty`, with its secrets in the clear.
pub fn encode(value: &Value, ty: &Type) -> Json {
    let entries = value.entries().iter();
    match ty {
        Type::Dynamic if value.ty() != Type::Dynamic => {
            json!({ "value": encode(value, &value.ty()), "type": value.ty().to_json() })
        }
        _ if value.is_null() || value.is_unknown() => Json::Null,
        Type::List(element) | Type::Set(element) => value.items().iter().map(|item| encode(item, element)).collect(),
        Type::Tuple(types) => value.items().iter().zip(types.iter()).map(|(item, ty)| encode(item, ty)).collect(),
        Type::Map(element) => entries.map(|(key, part)| (key.as_str(), encode(part, element))).collect(),
        Type::Object(types) => types.iter().map(|(name, ty)| (name.as_str(), encode(value.get(name), ty))).collect(),
        _ => value.revealed().to_json(),
    }
}

pub type SensitivePath = Vec<Step>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    #[serde(rename = "type")]
    kind: StepKind,
    /// An attribute's name, or a key that carries its type.
    value: Json,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StepKind {
    GetAttr,
    Index,
}

impl Step {
    fn index(key: Value) -> Self {
        Self { kind: StepKind::Index, value: encode(&key, &Type::Dynamic) }
    }

    pub fn key(&self) -> &Json {
        if self.kind == StepKind::GetAttr { &self.value } else { &self.value["value"] }
    }
}

/// Marks the parts at `paths`. Where a path cannot be followed to its end, what it reached is marked.
pub fn mark(value: &Value, paths: &[&[Step]]) -> Value {
    let mut by_name = HashMap::<&str, Vec<&[Step]>>::new();
    let mut by_index = HashMap::<u64, Vec<&[Step]>>::new();
    let mut whole = false;
    for path in paths {
        match (path.split_first().map(|(step, rest)| (step.key(), rest)), value.data()) {
            (Some((Json::String(name), rest)), Data::Map(_) | Data::Object(_)) => {
                by_name.entry(name).or_default().push(rest)
            }
            (Some((key, rest)), Data::List(_) | Data::Tuple(_)) if let Some(index) = key.as_u64() => {
                by_index.entry(index).or_default().push(rest)
            }
            (Some(_), Data::Null(_)) => {}
            _ => whole = true,
        }
    }
    let follow =
        |part: &Value, paths: Option<&Vec<&[Step]>>| paths.map_or_else(|| part.clone(), |paths| mark(part, paths));
    let marked = match value.as_items() {
        Some(items) => {
            value.with_items((0..).zip(items.iter()).map(|(index, item)| follow(item, by_index.get(&index))))
        }
        None => value.with_entries(
            value.entries().iter().map(|(key, part)| (key.clone(), follow(part, by_name.get(key.as_str())))),
        ),
    };
    marked.sensitive_if(whole)
}

/// The path of each sensitive part. Masked parts are left out: Terraform has no such mark, and would plan an update to
/// remove it.
pub fn sensitive_paths(value: &Value) -> Vec<SensitivePath> {
    let mut paths = Vec::from_iter((value.mark() == Mark::Sensitive).then(Vec::new));
    let by_index = (0..).zip(value.items()).filter(|(_, item)| item.has_hidden());
    let by_name = value.entries().iter().filter(|(_, part)| part.has_hidden());
    let parts =
        by_index.map(|(index, item)| (Step::index(Value::from(index)), item)).chain(by_name.map(|(key, part)| {
            match value.data() {
                Data::Object(_) => (Step { kind: StepKind::GetAttr, value: json!(key) }, part),
                _ => (Step::index(Value::string(key.clone())), part),
            }
        }));
    for (step, part) in parts {
        paths.extend(sensitive_paths(part).into_iter().map(|rest| [vec![step.clone()], rest].concat()));
    }
    paths
}
