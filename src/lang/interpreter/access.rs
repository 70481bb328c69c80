//! Attributes, indexes and splats.

use super::{EvalResult, Interpreter};
use crate::lang::errors::invalid;
use crate::lang::limits::with_stack;
use crate::lang::syntax::{Step, StepKind};
use crate::model::{Data, Diagnostic, Place, Str, Type, Value};

/// With more keys than this an error suggests none, so that `try(big[key], ...)` stays a single look-up.
const MAX_KEYS_TO_SEARCH: usize = 100;

impl Interpreter<'_> {
    pub(super) fn follow(&mut self, mut value: Value, steps: &[Step]) -> EvalResult {
        for step in steps {
            let next = match &step.kind {
                StepKind::Attribute(name) => attribute(&value, name),
                StepKind::Index(key) => index(&value, &self.value(key)?),
                StepKind::Splat(each) => Ok(with_stack(|| self.splat(&value, each, &step.place))?),
            };
            value = next.unwrap_or_else(|problem| self.fail(problem, step.place.clone()));
        }
        Ok(value)
    }

    fn splat(&mut self, source: &Value, each: &[Step], place: &Place) -> EvalResult {
        let is_sequence = |ty: &Type| matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_));
        let result = match source.data() {
            Data::Tuple(items) => Value::tuple(self.follow_each(source, items, each, place)?),
            Data::List(items) | Data::Set(items) => {
                let results = self.follow_each(source, items, each, place)?;
                let element = match results.first() {
                    Some(first) => first.ty(),
                    None => self.type_after(source.ty().element().unwrap_or(&Type::Dynamic), each)?,
                };
                match results.iter().all(|result| result.ty() == element) {
                    true => Value::list(element, results),
                    false => self.fail(invalid("Invalid splat", "Its results are not of one type."), place.clone()),
                }
            }
            Data::Null(ty) if is_sequence(ty) => {
                self.fail(invalid("Splat of null", "This list, set or tuple is null."), place.clone())
            }
            Data::Null(_) => Value::tuple([]),
            Data::Unknown(_) => match source.ty() {
                Type::List(element) | Type::Set(element) => {
                    Value::unknown(Type::list(self.type_after(&element, each)?)).not_null()
                }
                Type::Tuple(items) => {
                    let items = items.iter().map(|item| self.type_after(item, each)).collect::<EvalResult<_>>()?;
                    Value::unknown(Type::Tuple(items)).not_null()
                }
                _ if source.is_never_null() => Value::tuple([self.follow(source.clone(), each)?]),
                // A null gives no element and anything else gives one, so the result is unknown.
                ty => self.type_after(&ty, each).map(|_| Value::UNKNOWN)?,
            },
            _ => Value::tuple([self.follow(source.clone(), each)?]),
        };
        Ok(result.marked(source.mark()))
    }

    /// Stops at the first element that fails.
    fn follow_each(
        &mut self,
        source: &Value,
        items: &[Value],
        steps: &[Step],
        place: &Place,
    ) -> EvalResult<Vec<Value>> {
        self.with_elements_of(source, |this| {
            let (errors, mut results) = (this.errors.len(), Vec::with_capacity(items.len()));
            for item in items {
                this.scope.budget().step().map_err(|problem| problem.at(place.clone()))?;
                results.push(this.follow(item.clone(), steps)?);
                if this.errors.len() > errors {
                    return Ok(vec![Value::UNKNOWN; items.len()]);
                }
            }
            Ok(results)
        })
    }

    fn type_after(&mut self, element: &Type, steps: &[Step]) -> EvalResult<Type> {
        let result = self.follow(Value::unknown(element.clone()), steps)?;
        self.note_unevaluated(|walker| walker.steps(steps))?;
        Ok(result.ty())
    }
}

/// `value.name`
pub fn attribute(value: &Value, name: &Str) -> Result<Value, Diagnostic> {
    if value.is_null() {
        return Err(invalid("Attribute of null", format!("This value is null, so it has no attribute \"{name}\".")));
    }
    if let Some(found) = entry(value, name) {
        return Ok(found);
    }
    // The type of a known object takes a walk to work out, and is not needed.
    let ty = value.as_entries().is_none().then(|| value.ty());
    let detail = match ty {
        None | Some(Type::Object(_)) => return Err(no_such_entry(value, &Value::string(name.clone()))),
        Some(ty @ (Type::List(_) | Type::Tuple(_) | Type::Set(_))) => {
            format!("A {ty} has no attributes. Pick an element first, as in [0].{name}, or take them all: [*].{name}.")
        }
        Some(ty) => format!("A {ty} has no attributes."),
    };
    Err(invalid("Unsupported attribute", detail))
}

/// `collection[key]`
pub fn index(collection: &Value, key: &Value) -> Result<Value, Diagnostic> {
    let refuse = |detail: String| Err(invalid("Invalid index", detail));
    if collection.is_null() {
        return refuse("This value is null, so it has no elements.".into());
    }
    let found = match Container::of(collection) {
        _ if key.is_null() => return refuse("The key is null.".into()),
        Container::Dynamic => Value::UNKNOWN,
        _ if key.is_unknown() && key.ty() == Type::Dynamic => Value::UNKNOWN,
        Container::Sequence => item(collection, &key_as(key, &Type::Number)?)?.marked(key.mark()),
        kind @ (Container::Map | Container::Object) => {
            let key = key_as(key, &Type::String)?;
            let found = match key.as_str() {
                Some(name) => entry(collection, name).ok_or_else(|| no_such_entry(collection, &key))?,
                None if kind == Container::Map => unknown_element(collection),
                None => Value::UNKNOWN,
            };
            // Terraform passes a key's mark on to a map's element, but not to an object's attribute.
            if kind == Container::Map { found.marked(key.mark()) } else { found }
        }
        Container::Set => return refuse("A set has no indexes. Convert it with tolist(), or use \"for\".".into()),
        Container::None => return refuse(format!("A {} has no elements.", collection.ty())),
    };
    Ok(found.marked(collection.mark()))
}

pub fn key_as(key: &Value, ty: &Type) -> Result<Value, Diagnostic> {
    key.convert(ty).map_err(|error| invalid("Invalid index", format!("Unsuitable key: {error}.")))
}

/// The kind of a value, told without working out the types of its parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    Sequence,
    Set,
    Map,
    Object,
    Dynamic,
    None,
}

impl Container {
    fn of(value: &Value) -> Self {
        match value.data() {
            Data::Tuple(_) => Self::Sequence,
            Data::Object(_) => Self::Object,
            _ => match value.ty() {
                Type::List(_) | Type::Tuple(_) => Self::Sequence,
                Type::Set(_) => Self::Set,
                Type::Map(_) => Self::Map,
                Type::Object(_) => Self::Object,
                Type::Dynamic => Self::Dynamic,
                Type::Bool | Type::Number | Type::String => Self::None,
            },
        }
    }
}

fn unknown_element(collection: &Value) -> Value {
    match collection.data() {
        Data::Tuple(_) => Value::UNKNOWN,
        _ => collection.ty().element().cloned().map_or(Value::UNKNOWN, Value::unknown),
    }
}

fn entry(value: &Value, name: &str) -> Option<Value> {
    let found = match value.data() {
        Data::Unknown(_) => Value::unknown(match value.ty() {
            Type::Object(attributes) => attributes.get(name)?.clone(),
            Type::Map(element) => Type::clone(&element),
            Type::Dynamic => Type::Dynamic,
            _ => return None,
        }),
        _ => value.as_entries()?.get(name)?.clone(),
    };
    Some(found.marked(value.mark()))
}

fn item(sequence: &Value, position: &Value) -> Result<Value, Diagnostic> {
    let (Some(number), Some(length)) = (position.as_number(), sequence.length()) else {
        return Ok(unknown_element(sequence));
    };
    match number.as_i64().and_then(|index| usize::try_from(index).ok()).filter(|index| *index < length) {
        Some(index) if !sequence.is_unknown() => Ok(sequence.item(index).clone()),
        Some(index) => Ok(sequence.ty().parts().nth(index).cloned().map_or(Value::UNKNOWN, Value::unknown)),
        None if sequence.is_hidden() => Err(invalid("Invalid index", "There is no such element.")),
        None => Err(no_such_item(position, length)),
    }
}

pub fn no_such_item(position: &Value, length: usize) -> Diagnostic {
    let detail = match length {
        0 => format!("There is no element {position}: the collection is empty."),
        _ => format!("There is no element {position}: the indexes run from 0 to {}.", length - 1),
    };
    invalid("Invalid index", detail)
}

fn no_such_entry(collection: &Value, key: &Value) -> Diagnostic {
    if Container::of(collection) != Container::Object {
        return no_such_key(collection, key);
    }
    with_suggestion(invalid("Unsupported attribute", format!("This object has no attribute {key}.")), collection, key)
}

pub fn no_such_key(collection: &Value, key: &Value) -> Diagnostic {
    with_suggestion(invalid("Invalid index", format!("There is no element with the key {key}.")), collection, key)
}

fn with_suggestion(problem: Diagnostic, collection: &Value, key: &Value) -> Diagnostic {
    let is_public = !collection.is_hidden() && !key.is_hidden();
    match key.as_str() {
        Some(written) if is_public && collection.entries().len() <= MAX_KEYS_TO_SEARCH => {
            problem.suggesting(written, collection.entries().iter().map(|(name, _)| name))
        }
        _ => problem,
    }
}
