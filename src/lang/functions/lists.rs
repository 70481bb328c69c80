//! Functions on lists and tuples. Most give a list for a list and a tuple for a tuple.

use std::collections::HashSet;

use unicode_segmentation::UnicodeSegmentation;

use super::FunctionError;
use super::call::{
    ANY, Call, CallResult, Function, ITEMS, NUMBER, ORDERED, Parameter, check_size, count_value, element_type,
    wrong_type,
};
use crate::model::{Data, Mark, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    use Type::{Bool, Dynamic};
    let ordered = || ORDERED.partly_unknown().marked_parts();
    let items = || ITEMS.partly_unknown().marked_parts();
    let (list, texts) = (|| Parameter::list(Dynamic), || Parameter::list(Type::String));
    let bools = || Parameter::list(Bool).partly_unknown();
    let candidate = || ANY.or_null().or_unknown();
    let same_list = |arguments: &[Value]| Some(Type::list(element_type(&arguments[0])?));
    vec![
        Function::new("length", [ANY.or_unknown().marked_parts()], Type::Number, length),
        Function::new("element", [ordered(), NUMBER], Dynamic, element)
            .typed(|arguments| element_type(&arguments[0]))
            .nullable(),
        Function::new("one", [ITEMS.partly_unknown()], Dynamic, one)
            .typed(|arguments| arguments[0].ty().parts().next().cloned())
            .nullable(),
        Function::new("slice", [ordered(), NUMBER, NUMBER], Dynamic, slice).typed(same_list),
        Function::new("reverse", [items()], Dynamic, reverse).typed(same_list),
        Function::new("concat", [ordered()], Dynamic, concat).rest(ordered()).typed(common_list),
        Function::new("flatten", [items()], Dynamic, flatten),
        Function::new("chunklist", [list().partly_unknown().marked_parts(), NUMBER], Dynamic, chunk)
            .typed(|arguments| Some(Type::list(arguments[0].ty()))),
        Function::new("distinct", [list()], Dynamic, distinct).typed(same_list),
        Function::new("compact", [texts()], Type::list(Type::String), compact),
        Function::new("sort", [texts().partly_unknown()], Type::list(Type::String), sort),
        Function::new("contains", [ITEMS.partly_unknown(), ANY.partly_unknown()], Bool, contains),
        Function::new("index", [ORDERED.partly_unknown(), ANY.partly_unknown()], Type::Number, index),
        Function::new("matchkeys", vec![list().or_unknown(); 3], Dynamic, match_keys),
        Function::new("alltrue", [bools()], Bool, all_true),
        Function::new("anytrue", [bools()], Bool, any_true),
        Function::new("coalesce", [candidate()], Dynamic, coalesce).rest(candidate()),
        Function::new("coalescelist", [ORDERED.or_null().or_unknown()], Dynamic, coalesce_list)
            .rest(ORDERED.or_null().or_unknown()),
    ]
}

fn length(call: &mut Call) -> CallResult {
    match call[0].length().or_else(|| Some(call[0].as_str()?.graphemes(true).count())) {
        Some(length) => Ok(count_value(length)),
        None if matches!(call[0].ty(), Type::Bool | Type::Number) => {
            Err(wrong_type(0, "a string or a collection", &call[0]))
        }
        None => Ok(Value::unknown(Type::Number)),
    }
}

/// The index wraps around, in both directions.
fn element(call: &mut Call) -> CallResult {
    let items = call[0].items();
    let index = call.integer(1)?.checked_rem_euclid(items.len() as i64);
    Ok(items[index.ok_or_else(|| FunctionError::at(0, "the list is empty"))? as usize].clone())
}

fn one(call: &mut Call) -> CallResult {
    let element = || element_type(&call[0]).unwrap_or(Type::Dynamic);
    match call[0].items() {
        [] => Ok(Value::null(element())),
        [only] => Ok(only.clone()),
        _ if call[0].length().is_none() => Ok(Value::unknown(element())),
        _ => Err(FunctionError::at(0, "it must have either no elements or one")),
    }
}

fn slice(call: &mut Call) -> CallResult {
    let (items, start, end) = (call[0].items(), call.count(1)?, call.count(2)?);
    match items.get(start..end) {
        Some(items) => Ok(call[0].with_items(items.iter().cloned())),
        None if start > end => Err(FunctionError::at(1, "the start is after the end")),
        None => Err(FunctionError::at(2, "the end is past the length of the list")),
    }
}

fn reverse(call: &mut Call) -> CallResult {
    let reversed = call[0].items().iter().rev().cloned();
    Ok(match call[0].data() {
        Data::Tuple(_) => Value::tuple(reversed),
        _ => Value::list(element_type(&call[0]).unwrap_or(Type::Dynamic), reversed),
    })
}

/// The type that they all convert to, if they are all lists.
fn common_list(arguments: &[Value]) -> Option<Type> {
    let types = arguments.iter().map(|argument| match argument.data() {
        Data::Tuple(_) => None,
        _ => Some(argument.ty()).filter(|ty| matches!(ty, Type::List(_))),
    });
    Type::unify(&types.collect::<Option<Vec<_>>>()?)
}

fn concat(call: &mut Call) -> CallResult {
    check_size(call.iter().map(Value::size).sum())?;
    let list_type = common_list(call);
    let mut items = Vec::new();
    for position in 0..call.len() {
        let converted = call[position].convert(list_type.as_ref().unwrap_or(&Type::Dynamic));
        let converted = converted.map_err(|error| call.error(position, "it does not fit the other lists", error))?;
        items.extend_from_slice(converted.items());
    }
    match list_type {
        Some(Type::List(element)) if !element.has_dynamic() => Ok(Value::list(Type::clone(&element), items)),
        Some(ty) => Value::tuple(items).convert(&ty).map_err(|error| FunctionError::new(error.message)),
        None => Ok(Value::tuple(items)),
    }
}

fn flatten(call: &mut Call) -> CallResult {
    /// Collects the leaves, and returns whether their number is known.
    fn gather(value: &Value, leaves: &mut Vec<Value>, mark: &mut Mark) -> bool {
        let may_nest = || matches!(value.ty(), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_));
        if value.as_items().is_none() && !(value.is_unknown() && may_nest()) {
            leaves.push(value.clone());
            return true;
        }
        *mark = value.mark().max(*mark);
        let known = !value.is_unknown() && value.length().is_some();
        value.items().iter().fold(known, |known, item| gather(item, leaves, mark) & known)
    }

    let (mut leaves, mut mark) = (Vec::new(), Mark::Clear);
    let known = gather(&call[0], &mut leaves, &mut mark);
    Ok(if known { Value::tuple(leaves) } else { Value::unknown(Type::Dynamic) }.marked(mark))
}

fn chunk(call: &mut Call) -> CallResult {
    let size = Some(call.count(1)?).filter(|size| *size > 0).unwrap_or(usize::MAX);
    let chunks = call[0].items().chunks(size).map(|chunk| call[0].with_items(chunk.iter().cloned()));
    Ok(Value::list(call[0].ty(), chunks))
}

fn distinct(call: &mut Call) -> CallResult {
    let mut seen = HashSet::new();
    Ok(call[0].with_items(call[0].items().iter().filter(|item| seen.insert(*item)).cloned()))
}

fn compact(call: &mut Call) -> CallResult {
    let has_text = |item: &&Value| item.as_str().is_some_and(|text| !text.is_empty());
    Ok(call[0].with_items(call[0].items().iter().filter(has_text).cloned()))
}

fn sort(call: &mut Call) -> CallResult {
    if call[0].has_unknown() {
        return Ok(call[0].map_parts(|_| Value::unknown(Type::String)));
    }
    let mut items = call[0].items().to_vec();
    if let Some(at) = items.iter().position(Value::is_null) {
        return Err(FunctionError::at(0, format!("element {at} is null")));
    }
    items.sort();
    Ok(call[0].with_items(items))
}

fn contains(call: &mut Call) -> CallResult {
    let (items, wanted) = (call[0].items(), &call[1]);
    if matches!(call[0].data(), Data::Set(_)) && wanted.as_str().is_some() && !call[0].has_unknown() {
        return Ok(items.binary_search(wanted).is_ok().into());
    }
    Ok(any(items.iter().map(|item| item.known_to_equal(wanted))))
}

/// True if any answer is true, otherwise unknown if any is unknown, otherwise false.
fn any(answers: impl Iterator<Item = Option<bool>>) -> Value {
    let mut result = Value::from(false);
    for answer in answers {
        match answer {
            Some(true) => return true.into(),
            Some(false) => {}
            None => result = Value::unknown(Type::Bool),
        }
    }
    result
}

fn any_true(call: &mut Call) -> CallResult {
    let answer = |item: &Value| (!item.is_unknown()).then(|| item.as_bool() == Some(true));
    Ok(any(call[0].items().iter().map(answer)))
}

fn all_true(call: &mut Call) -> CallResult {
    Ok(match call[0].items().iter().find(|item| item.as_bool() != Some(true)) {
        Some(item) if item.is_unknown() => Value::unknown(Type::Bool),
        exception => exception.is_none().into(),
    })
}

fn index(call: &mut Call) -> CallResult {
    let mut answers = call[0].items().iter().map(|item| item.known_to_equal(&call[1])).enumerate();
    match answers.find(|(_, answer)| *answer != Some(false)) {
        Some((at, Some(_))) => Ok(count_value(at)),
        Some((_, None)) => Ok(Value::unknown(Type::Number)),
        None => Err(FunctionError::at(1, "the list does not hold this value")),
    }
}

fn match_keys(call: &mut Call) -> CallResult {
    let mismatch = || FunctionError::at(2, "the keys and the search set must be of the same type");
    let ty = common_list(&call[1..]).ok_or_else(mismatch)?;
    if call.iter().any(Value::has_unknown) {
        return Ok(Value::unknown(call[0].ty()));
    }
    let [keys, wanted] = [1, 2].map(|position| call[position].convert(&ty).map_err(|_| mismatch()));
    let (values, keys, wanted) = (call[0].items(), keys?, wanted?);
    if values.len() != keys.items().len() {
        return Err(FunctionError::at(1, "there must be as many keys as values"));
    }
    let wanted: HashSet<&Value> = wanted.items().iter().collect();
    let found = values.iter().zip(keys.items()).filter(|(_, key)| wanted.contains(key));
    Ok(call[0].with_items(found.map(|(value, _)| value.clone())))
}

fn coalesce(call: &mut Call) -> CallResult {
    let mismatch = || FunctionError::new("all arguments must have the same type");
    let ty = Type::unify(&call.iter().map(Value::ty).collect::<Vec<_>>()).ok_or_else(mismatch)?;
    let is_empty = |value: &Value| value.is_null() || (ty == Type::String && value.as_str() == Some(""));
    match call.iter().find(|value| !is_empty(value)) {
        Some(value) if value.is_unknown() => Ok(Value::unknown(ty)),
        Some(value) => value.convert(&ty).map_err(|_| mismatch()),
        None => Err(FunctionError::new("every argument is null or an empty string")),
    }
}

fn coalesce_list(call: &mut Call) -> CallResult {
    let is_bare_null = |list: &Value| matches!(list.data(), Data::Null(Type::Dynamic));
    if let Some(position) = call.iter().take_while(|list| !list.is_unknown()).position(is_bare_null) {
        return Err(wrong_type(position, "a list or tuple", &call[position]));
    }
    match call.iter().find(|list| list.is_unknown() || !list.items().is_empty()) {
        Some(list) if list.is_unknown() => Ok(Value::unknown(Type::Dynamic)),
        Some(list) => Ok(list.clone()),
        None => Err(FunctionError::new("every list is null or empty")),
    }
}
