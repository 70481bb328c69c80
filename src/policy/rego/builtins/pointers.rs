//! `json.filter`, `json.remove` and `json.patch`, which name parts of a value by paths such as `a/b/0`.

use std::collections::BTreeMap;

use super::super::{EvalError, Outcome, Value, budget};
use super::definition::{ANY, ARRAY, ARRAY_OR_SET, Builtin, OBJECT, STRING, TypeSpec};
use crate::lang::limits::with_stack;

const PATHS: TypeSpec = ARRAY_OR_SET.holding(STRING.or(ARRAY));
const OPERATIONS: TypeSpec = ARRAY.holding(OBJECT);

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        Builtin::new("json.filter", &[OBJECT, PATHS], ANY, |args| prune(args, Named::Kept)),
        Builtin::new("json.remove", &[OBJECT, PATHS], ANY, |args| prune(args, Named::Removed)),
        Builtin::new("json.patch", &[ANY, OPERATIONS], ANY, |args| {
            args[1].array_items()?.iter().try_fold(args[0].clone(), apply)
        }),
    ]
}

fn path(written: &Value) -> Outcome<Vec<Value>> {
    match written.as_str() {
        Some("") => Ok(Vec::new()),
        Some(text) => {
            budget::room_for(text.len().saturating_mul(size_of::<Value>()))?;
            Ok(text
                .trim_start_matches('/')
                .split('/')
                .map(|key| key.replace("~1", "/").replace("~0", "~").into())
                .collect())
        }
        None => Ok(written.array_items()?.to_vec()),
    }
}

/// A collection of the same kind as `original`.
fn rebuilt(original: &Value, members: Vec<(Value, Value)>) -> Value {
    match original {
        Value::Array(_) => Value::array(members.into_iter().map(|(_, item)| item)),
        Value::Set(_) => Value::set(members.into_iter().map(|(_, item)| item)),
        _ => Value::object(members),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Named {
    Kept,
    Removed,
}

fn prune(args: &[Value], named: Named) -> Outcome {
    args[0].entries()?;
    let paths = args[1].items()?.iter().map(path).collect::<Outcome<Vec<_>>>()?;
    pruned(&args[0], &Vec::from_iter(paths.iter().map(Vec::as_slice)), named)
}

fn pruned(value: &Value, paths: &[&[Value]], named: Named) -> Outcome {
    if !value.is_collection() {
        return Ok(value.clone());
    }
    budget::check()?;
    let (mut by_key, mut members) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (key, rest) in paths.iter().filter_map(|path| path.split_first()) {
        by_key.entry(key).or_default().push(rest);
    }
    for (key, member) in value.members() {
        let key = if let Value::Array(_) = value { key.display()?.into() } else { key };
        let kept = match by_key.get(&key) {
            None => (named == Named::Removed).then(|| member.clone()),
            Some(rests) if rests.iter().any(|rest| rest.is_empty()) => (named == Named::Kept).then(|| member.clone()),
            Some(rests) => Some(with_stack(|| pruned(member, rests, named))?),
        };
        members.extend(kept.map(|kept| (key, kept)));
    }
    Ok(rebuilt(value, members))
}

fn apply(document: Value, operation: &Value) -> Outcome {
    let field = |name| operation.entries().and_then(|_| operation.field(name).ok_or(EvalError::Undefined));
    let (target, source) = (path(field("path")?)?, || path(field("from")?));
    let read = |path: &[Value]| {
        path.iter().try_fold(&document, |it, key| it.get(&key_in(it, key)?).ok_or(EvalError::Undefined))
    };
    match field("op")?.text()? {
        "add" => edit(&document, &target, Some(field("value")?)),
        "remove" => edit(&document, &target, None),
        "replace" if target.is_empty() => field("value").cloned(),
        "replace" => edit(&edit(&document, &target, None)?, &target, Some(field("value")?)),
        "move" => edit(&edit(&document, &source()?, None)?, &target, Some(read(&source()?)?)),
        "copy" => edit(&document, &target, Some(read(&source()?)?)),
        "test" if read(&target)? == field("value")? => Ok(document.clone()),
        _ => Err(EvalError::Undefined),
    }
}

/// In an array, the key may be digits, or `-` for the end.
fn key_in(collection: &Value, key: &Value) -> Outcome {
    match (collection, key.as_str()) {
        (Value::Array(items), Some("-")) => Ok(items.len().into()),
        (Value::Array(_), Some(digits)) if digits != "0" && digits.starts_with('0') => Err(EvalError::Undefined),
        (Value::Array(_), Some(digits)) => digits.parse::<i64>().map(Value::from).map_err(|_| EvalError::Undefined),
        _ => Ok(key.clone()),
    }
}

/// Inserts `new` at the path. If `new` is `None`, it removes what is there.
fn edit(value: &Value, path: &[Value], new: Option<&Value>) -> Outcome {
    let Some((key, rest)) = path.split_first() else {
        return new.cloned().ok_or_else(|| EvalError::unsupported("removing the whole document"));
    };
    budget::check()?;
    let (key, mut members) = (key_in(value, key)?, Vec::from_iter(value.members().map(|(key, it)| (key, it.clone()))));
    let position = value.get(&key).and_then(|_| members.iter().position(|(own, _)| *own == key));
    match (position, rest, new, value) {
        (_, [], Some(new), Value::Array(items)) => {
            let index = usize::try_from(key.integer()?).ok().filter(|index| *index <= items.len());
            members.insert(index.ok_or(EvalError::Undefined)?, (key, new.clone()));
        }
        (_, [], Some(new), Value::Object(_)) => members.push((key, new.clone())),
        (_, [], Some(new), Value::Set(_)) if key == *new => members.push((key, new.clone())),
        (Some(position), [], None, _) => _ = members.remove(position),
        (Some(position), [_, ..], _, _) => members[position].1 = with_stack(|| edit(&members[position].1, rest, new))?,
        _ => return Err(EvalError::Undefined),
    }
    Ok(rebuilt(value, members))
}
