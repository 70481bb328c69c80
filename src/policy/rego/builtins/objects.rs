//! The `object.*` functions.

use std::collections::BTreeMap;

use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{ANY, ARRAY, Builtin, COLLECTION, OBJECT, SET, TypeSpec};
use crate::lang::limits::with_stack;

const OBJECTS: TypeSpec = ARRAY.holding(OBJECT);

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        Builtin::new("object.get", &[OBJECT, ANY, ANY], ANY, get),
        Builtin::new("object.keys", &[OBJECT], SET, |args| {
            Ok(Value::set(args[0].entries()?.iter().map(|(key, _)| key)))
        }),
        Builtin::new("object.filter", &[OBJECT, COLLECTION], ANY, |args| select(args, true)),
        Builtin::new("object.remove", &[OBJECT, COLLECTION], ANY, |args| select(args, false)),
        Builtin::new("object.union", &[OBJECT, OBJECT], ANY, union),
        Builtin::new("object.union_n", &[OBJECTS], ANY, |args| union(args[0].array_items()?)),
        Builtin::new("object.subset", &[COLLECTION, COLLECTION], ANY, subset),
    ]
}

fn get(args: &[Value]) -> Outcome {
    args[0].entries()?;
    let path = args[1].array_items().unwrap_or(&args[1..2]);
    Ok(path.iter().try_fold(&args[0], Value::get).unwrap_or(&args[2]).clone())
}

fn select(args: &[Value], keeps_named: bool) -> Outcome {
    let named = if let Value::Object(_) = args[1] { args[1].clone() } else { Value::set(args[1].items()?) };
    Ok(Value::object(args[0].entries()?.iter().filter(|(key, _)| named.get(key).is_some() == keeps_named).cloned()))
}

/// A later value wins, except that objects which follow one another are joined.
fn union(objects: &[Value]) -> Outcome {
    let mut values = BTreeMap::<_, Vec<Value>>::new();
    for object in objects {
        budget::check()?;
        for (key, value) in object.entries()? {
            let so_far = values.entry(key).or_default();
            if value.entries().is_err() || so_far.last().is_some_and(|last| last.entries().is_err()) {
                so_far.clear();
            }
            so_far.push(value.clone());
        }
    }
    let join =
        |values: Vec<Value>| if let [only] = &values[..] { Ok(only.clone()) } else { with_stack(|| union(&values)) };
    values.into_iter().map(|(key, values)| Ok((key, join(values)?))).collect::<Outcome<Vec<_>>>().map(Value::object)
}

fn subset(args: &[Value]) -> Outcome {
    match (&args[0], &args[1]) {
        // OPA counts matches, so an item that is repeated stands in for one that is missing.
        (Value::Array(items), Value::Set(wanted)) => {
            let mut matches = items.iter().map(|item| wanted.binary_search(item).is_ok());
            Ok(if wanted.is_empty() {
                matches.next() == Some(false)
            } else {
                matches.filter(|it| *it).count() >= wanted.len()
            }
            .into())
        }
        (whole, part) => includes(whole, part)?.map(Value::from).ok_or(EvalError::Undefined),
    }
}

/// Whether `whole` includes `part`. `None` unless they are collections of the same kind.
fn includes(whole: &Value, part: &Value) -> Outcome<Option<bool>> {
    Ok(Some(match (whole, part) {
        (Value::Object(_), Value::Object(entries)) => {
            for (key, wanted) in entries.iter() {
                let Some(found) = whole.get(key) else { return Ok(Some(false)) };
                if !with_stack(|| includes(found, wanted))?.unwrap_or_else(|| found == wanted) {
                    return Ok(Some(false));
                }
            }
            true
        }
        (Value::Set(_), Value::Set(wanted)) => wanted.iter().all(|item| whole.get(item).is_some()),
        (Value::Array(items), Value::Array(wanted)) if !wanted.is_empty() => {
            for window in items.windows(wanted.len()) {
                budget::check()?;
                if *window == **wanted {
                    return Ok(Some(true));
                }
            }
            false
        }
        (Value::Array(_), Value::Array(_)) => true,
        _ => return Ok(None),
    }))
}
