//! Terraform's conversions between types.

use std::fmt;

use super::unify::common_type;
use super::{Data, Path, PathStep, Quoted, Str, Type, Value};

/// Why a value does not convert. It never holds the value, nor a key from inside a sensitive one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConvertError {
    pub path: Path,
    pub message: String,
}

impl ConvertError {
    pub(super) fn new(message: impl ToString) -> Self {
        Self { path: Path::ROOT, message: message.to_string() }
    }

    /// The same error, seen from the value that holds the failing one at `step`.
    pub(super) fn under(self, step: PathStep) -> Self {
        Self { path: [step].into_iter().chain(self.path.steps().iter().cloned()).collect(), ..self }
    }

    fn mismatch(from: &Type, to: &Type) -> Self {
        match to {
            Type::Tuple(items) if matches!(from, Type::Tuple(_)) => {
                Self::new(format!("a tuple of {} elements is required", items.len()))
            }
            _ => Self::new(format!("{to} required, but have {from}")),
        }
    }
}

impl fmt::Display for ConvertError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.steps() {
            [] => f.write_str(&self.message),
            _ => write!(f, "at {}: {}", self.path, self.message),
        }
    }
}

impl std::error::Error for ConvertError {}

type Converted<T = Value> = Result<T, ConvertError>;

impl Value {
    /// This value as one of type `to`, with its marks and unknowns. A `Dynamic` inside `to` takes
    /// whatever type fits. An object loses the attributes that `to` does not name.
    pub fn convert(&self, to: &Type) -> Converted {
        if *to == Type::Dynamic {
            return Ok(self.clone());
        }
        let from = self.ty();
        if from == *to {
            return Ok(self.clone());
        }
        match self.convert_from(&from, to) {
            Ok(converted) => Ok(converted.marked(self.mark())),
            Err(error) if self.is_hidden() => Err(ConvertError::new(error.message)),
            Err(error) => Err(error),
        }
    }

    fn convert_from(&self, from: &Type, to: &Type) -> Converted {
        match (self.data(), to) {
            (Data::Null(_), _) if from.converts_to(to) => Ok(Value::null(resolve_dynamic(from, to))),
            (Data::Unknown(_), _) if from.converts_to(to) => {
                Ok(Value::unknown(resolve_dynamic(from, to)).not_null_if(self.is_never_null()))
            }
            (Data::Bool(value), Type::String) => Ok(value.to_string().into()),
            (Data::Number(number), Type::String) => Ok(number.to_string().into()),
            (Data::String(text), Type::Number) => text.parse().map(super::Number::into).map_err(ConvertError::new),
            (Data::String(text), Type::Bool) => parse_bool(text),
            (Data::Tuple(items), Type::Tuple(types)) if items.len() == types.len() => {
                convert_items(items, types.iter()).map(Value::tuple)
            }
            (Data::Object(_) | Data::Map(_), Type::Object(types)) => {
                let attributes = types.iter().map(|(name, ty)| self.convert_attribute(name, ty));
                attributes.collect::<Converted<Vec<_>>>().map(Value::object)
            }
            (Data::List(_) | Data::Set(_) | Data::Tuple(_), Type::List(_) | Type::Set(_))
            | (Data::Map(_) | Data::Object(_), Type::Map(_)) => self.convert_collection(from, to),
            _ => Err(ConvertError::mismatch(from, to)),
        }
    }

    fn convert_attribute(&self, name: &Str, ty: &Type) -> Converted<(Str, Value)> {
        let missing = || ConvertError::new(format!("attribute {} is required", Quoted(name)));
        let value = self.as_entries().and_then(|entries| entries.get(name)).ok_or_else(missing)?;
        let converted = value.convert(ty).map_err(|e| e.under(PathStep::Attribute(name.clone())))?;
        Ok((name.clone(), converted))
    }

    fn convert_collection(&self, from: &Type, to: &Type) -> Converted {
        let mixed = || ConvertError::new("all elements must have the same type");
        let mut element = from.element_for(to).ok_or_else(mixed)?;
        let mut parts = self.convert_parts(self.parts(), &element)?;
        if parts.is_empty() && !from.converts_to(to) {
            return Err(ConvertError::mismatch(from, to));
        }
        if element.has_dynamic() && !parts.is_empty() {
            // Each part has resolved `Dynamic` in its own way, but a collection has only one element type.
            let types: Vec<Type> = parts.iter().map(Value::ty).collect();
            let mut concrete = types.iter().filter(|ty| **ty != Type::Dynamic);
            element = match to {
                Type::Set(_) => concrete.next().filter(|first| concrete.all(|ty| ty == *first)).cloned(),
                _ => common_type(concrete),
            }
            .unwrap_or(element);
            parts = self.convert_parts(parts.iter(), &element)?;
            element = parts[0].ty();
            if parts.iter().any(|part| part.ty() != element) {
                return Err(mixed());
            }
        }
        Ok(match to {
            Type::Map(_) => Value::map(element, self.entries().iter().map(|(key, _)| key.clone()).zip(parts)),
            // As in Terraform, a sensitive null does not make the whole set sensitive.
            Type::Set(_) => {
                Value::set(element, parts.into_iter().map(|part| if part.is_null() { part.unmarked() } else { part }))
            }
            _ if self.length().is_none() => Value::unknown(Type::list(element)),
            _ => Value::list(element, parts),
        })
    }

    /// Converts `parts`, which are in the order of this collection's own. An error names the key or index.
    fn convert_parts<'a>(&self, parts: impl Iterator<Item = &'a Value>, to: &Type) -> Converted<Vec<Value>> {
        let step = |at: usize| match self.entries().get(at) {
            Some((key, _)) => PathStep::Key(key.clone()),
            None => PathStep::Index(at),
        };
        parts.enumerate().map(|(at, part)| part.convert(to).map_err(|e| e.under(step(at)))).collect()
    }
}

fn convert_items<'a>(items: &[Value], types: impl Iterator<Item = &'a Type>) -> Converted<Vec<Value>> {
    let pairs = items.iter().zip(types).enumerate();
    pairs.map(|(at, (item, ty))| item.convert(ty).map_err(|e| e.under(PathStep::Index(at)))).collect()
}

fn parse_bool(text: &str) -> Converted {
    match text {
        "true" | "1" => Ok(true.into()),
        "false" | "0" => Ok(false.into()),
        _ => Err(ConvertError::new(r#"a bool is required; only "true" and "false" convert to one"#)),
    }
}

/// `to`, with each `Dynamic` in it replaced by what `from` has in that place.
fn resolve_dynamic(from: &Type, to: &Type) -> Type {
    if !to.has_dynamic() {
        return to.clone();
    }
    let element = |to: &Type| resolve_dynamic(&common_type(from.parts()).unwrap_or(Type::Dynamic), to);
    match (from, to) {
        (_, Type::Dynamic) => from.clone(),
        (_, Type::List(to)) => Type::list(element(to)),
        (_, Type::Set(to)) => Type::set(element(to)),
        (_, Type::Map(to)) => Type::map(element(to)),
        (Type::Tuple(from), Type::Tuple(to)) => {
            Type::Tuple(from.iter().zip(to.iter()).map(|(from, to)| resolve_dynamic(from, to)).collect())
        }
        (Type::Object(from), Type::Object(to)) => {
            Type::object(to.iter().map(|(name, to)| (name.clone(), resolve_dynamic(from.get(name).unwrap_or(to), to))))
        }
        (Type::Map(from), Type::Object(to)) => {
            Type::object(to.iter().map(|(name, to)| (name.clone(), resolve_dynamic(from, to))))
        }
        _ => to.clone(),
    }
}
