//! Functions on maps and objects.

use std::collections::BTreeMap;

use super::FunctionError;
use super::call::{
    ANY, Call, CallResult, ENTRIES, Function, ORDERED, Parameter, TEXT, check_size, element_type, strings,
};
use crate::model::{Data, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    use Type::Dynamic;
    let map = || ENTRIES.partly_unknown().marked_parts();
    let groups = || Type::map(Type::list(Type::String));
    vec![
        Function::new("keys", [map().or_unknown()], Dynamic, keys),
        Function::new("values", [map()], Dynamic, values).typed(|arguments| match arguments[0].ty() {
            Type::Map(element) => Some(Type::List(element)),
            Type::Object(attributes) => Some(Type::Tuple(attributes.values().cloned().collect())),
            _ => None,
        }),
        Function::new("lookup", [map().or_unknown(), TEXT.or_unknown()], Dynamic, lookup)
            .rest(ANY.or_null().or_unknown().marked_parts())
            .nullable(),
        Function::new("merge", [], Dynamic, merge).rest(map().or_null()).typed(common_map),
        Function::new("zipmap", [Parameter::list(Type::String), ORDERED.partly_unknown().marked_parts()], Dynamic, zip)
            .typed(|arguments| element_type(&arguments[1]).map(Type::map)),
        Function::new("transpose", [Parameter::of(groups())], groups(), transpose),
    ]
}

fn keys(call: &mut Call) -> CallResult {
    match call[0].data() {
        Data::Map(entries) => Ok(strings(entries.iter().map(|(key, _)| key.as_str()))),
        Data::Object(entries) => Ok(Value::tuple(entries.iter().map(|(key, _)| Value::string(key.clone())))),
        _ => match call[0].ty() {
            Type::Object(attributes) => Ok(Value::tuple(attributes.keys().cloned().map(Value::string))),
            Type::Map(_) => Ok(Value::unknown(Type::list(Type::String))),
            _ => Ok(Value::unknown(Type::Dynamic)),
        },
    }
}

fn values(call: &mut Call) -> CallResult {
    let values = call[0].entries().iter().map(|(_, value)| value.clone());
    Ok(match call[0].data() {
        Data::Map(_) => Value::list(element_type(&call[0]).unwrap_or(Type::Dynamic), values),
        _ => Value::tuple(values),
    })
}

fn lookup(call: &mut Call) -> CallResult {
    if call.len() > 3 {
        return Err(FunctionError::at(3, "lookup takes at most 3 arguments"));
    }
    let element = if let Data::Object(_) = call[0].data() { None } else { element_type(&call[0]) };
    let element = element.unwrap_or(Type::Dynamic);
    let default = call.get(2).map(|default| default.convert(&element));
    let default = default
        .transpose()
        .map_err(|error| call.error(2, "the default must have the type of the map's elements", error))?;
    if call[0].is_unknown() || call[1].is_unknown() {
        return Ok(Value::unknown(element));
    }
    let found = call[0].as_entries().and_then(|entries| entries.get(call.text(1))).cloned();
    if found.is_some() {
        // A default that is not used gives nothing away.
        call.mark = call.given(0).mark().max(call.given(1).mark());
    }
    found.or(default).ok_or_else(|| call.error(1, "there is no such key, and no default", call.quoted(1)))
}

/// Their type, if they are all maps of one type.
fn common_map(arguments: &[Value]) -> Option<Type> {
    let map_type = |value: &Value| match value.data() {
        Data::Object(_) => None,
        _ => Some(value.ty()).filter(|ty| matches!(ty, Type::Map(_))),
    };
    let first = map_type(arguments.first()?)?;
    arguments.iter().all(|value| map_type(value).as_ref() == Some(&first)).then_some(first)
}

fn merge(call: &mut Call) -> CallResult {
    let merged = (0..call.len()).map(|position| call.given(position)).filter(|argument| !argument.is_null());
    call.mark = merged.map(Value::mark).max().unwrap_or_default();
    let merged: BTreeMap<_, _> = call.iter().flat_map(Value::entries).cloned().collect();
    Ok(match common_map(call) {
        Some(Type::Map(element)) => Value::map(Type::clone(&element), merged),
        _ => Value::object(merged),
    })
}

fn zip(call: &mut Call) -> CallResult {
    let (keys, values) = (call[0].items(), call[1].items());
    if keys.len() != values.len() {
        return Err(FunctionError::at(1, "there must be as many values as keys"));
    }
    let keys = keys.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
    let keys = keys.ok_or_else(|| FunctionError::at(0, "a key is null"))?;
    let pairs = keys.into_iter().zip(values.iter().cloned());
    Ok(match element_type(&call[1]) {
        Some(element) => Value::map(element, pairs),
        None => Value::object(pairs),
    })
}

fn transpose(call: &mut Call) -> CallResult {
    let groups = call[0].entries();
    check_size(groups.iter().map(|(key, members)| (key.len() * members.items().len()) as u64).sum())?;
    let null = || FunctionError::at(0, "the lists and their elements must not be null");
    let mut transposed: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, members) in groups {
        for member in members.as_items().ok_or_else(null)?.iter() {
            transposed.entry(member.as_str().ok_or_else(null)?).or_default().push(key);
        }
    }
    let groups = transposed.into_iter().map(|(member, keys)| (member, strings(keys)));
    Ok(Value::map(Type::list(Type::String), groups))
}
