//! Functions on sets.

use std::collections::HashSet;

use super::FunctionError;
use super::call::{Call, CallResult, Function, ITEMS, Parameter, check_size, element_type, wrong_type};
use crate::model::{Data, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let set = || Parameter::of(Type::set(Type::Dynamic)).or_unknown();
    let factor = || ITEMS.or_unknown().marked_parts();
    vec![
        Function::new("setunion", [set()], Type::Dynamic, union).rest(set()),
        Function::new("setintersection", [set()], Type::Dynamic, |call| filter(call, true)).rest(set()),
        Function::new("setsubtract", [set(), set()], Type::Dynamic, |call| filter(call, false)),
        Function::new("setproduct", [factor(), factor()], Type::Dynamic, product).rest(factor()),
    ]
}

fn common_set(sets: &[Value]) -> Option<Type> {
    // An empty set of no particular type does not affect the result's type.
    let elements = sets
        .iter()
        .filter_map(|set| element_type(set).filter(|element| *element != Type::Dynamic || set.length() != Some(0)));
    let elements: Vec<Type> = elements.collect();
    (if elements.is_empty() { Some(Type::Dynamic) } else { Type::unify(&elements) }).map(Type::set)
}

fn converted(sets: &[Value]) -> CallResult<Vec<Value>> {
    let mismatch = || FunctionError::new("the sets must have compatible element types");
    let ty = common_set(sets).ok_or_else(mismatch)?;
    let sets: Vec<Value> =
        sets.iter().map(|set| set.convert(&ty).map_err(|_| mismatch())).collect::<CallResult<_>>()?;
    if sets.iter().any(|set| !set.is_unknown() && !set.ty().may_equal(&sets[0].ty())) {
        Err(mismatch())
    } else {
        Ok(sets)
    }
}

fn union(call: &mut Call) -> CallResult {
    check_size(call.iter().map(Value::size).sum())?;
    let sets = converted(call)?;
    if sets.iter().any(Value::is_unknown) {
        return Ok(Value::unknown(sets[0].ty()));
    }
    Ok(sets[0].with_items(sets.iter().flat_map(Value::items).cloned()))
}

/// The elements of the first set that all the others hold, or that none of them does.
fn filter(call: &Call, held: bool) -> CallResult {
    let sets = converted(call)?;
    if sets.iter().any(Value::has_unknown) {
        return Ok(Value::unknown(sets[0].ty()));
    }
    let mut kept = sets[0].items().to_vec();
    for other in &sets[1..] {
        let other: HashSet<&Value> = other.items().iter().collect();
        kept.retain(|item| other.contains(item) == held);
    }
    Ok(sets[0].with_items(kept))
}

/// The element type of a list, set or tuple.
fn factor_element(factor: &Value) -> Option<Type> {
    match factor.ty() {
        Type::List(element) | Type::Set(element) => Some(Type::clone(&element)),
        Type::Tuple(items) if items.is_empty() => Some(Type::Dynamic),
        Type::Tuple(items) => Type::unify(&items),
        _ => None,
    }
}

/// A list, unless one of the factors is a set.
fn product_type(factors: &[Value]) -> Option<Type> {
    let row = Type::Tuple(factors.iter().map(factor_element).collect::<Option<_>>()?);
    let has_set = factors.iter().any(|factor| matches!(factor.ty(), Type::Set(_)));
    Some(if has_set { Type::set(row) } else { Type::list(row) })
}

fn product(call: &mut Call) -> CallResult {
    if call.iter().any(|factor| factor.is_unknown() && factor.ty() == Type::Dynamic) {
        return Ok(Value::unknown(Type::Dynamic));
    }
    let factors = (0..call.len()).map(|position| {
        let converted = factor_element(&call[position]).and_then(|element| match call[position].data() {
            Data::Tuple(_) => call[position].convert(&Type::list(element)).ok(),
            _ => Some(call[position].clone()),
        });
        converted.ok_or_else(|| wrong_type(position, "a list of one type", &call[position]))
    });
    let factors: Vec<Value> = factors.collect::<CallResult<_>>()?;
    let ty = product_type(&factors).unwrap_or(Type::Dynamic);
    let length = |factor: &Value| if factor.is_unknown() { None } else { factor.length() };
    let Some(lengths) = factors.iter().map(length).collect::<Option<Vec<_>>>() else {
        return Ok(Value::unknown(ty));
    };
    let count = lengths.iter().fold(1usize, |count, length| count.saturating_mul(*length));
    let row_size: u64 = factors.iter().zip(&lengths).map(|(factor, n)| factor.size() / (*n as u64).max(1)).sum();
    check_size((row_size + Value::NULL.size()).saturating_mul(count as u64))?;
    let rows = (0..count).map(|row| {
        let mut stride = count;
        Value::tuple(factors.iter().zip(&lengths).map(|(factor, length)| {
            stride /= length;
            factor.item(row / stride % length).clone()
        }))
    });
    let row_type = ty.element().cloned().unwrap_or(Type::Dynamic);
    Ok(if let Type::Set(_) = ty { Value::set(row_type, rows) } else { Value::list(row_type, rows) })
}
