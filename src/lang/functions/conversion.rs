//! Functions that change a value's type or its mark.

use super::FunctionError;
use super::call::{ANY, Call, CallResult, Function, Parameter};
use crate::model::{Mark, Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let of_any_value = |name, body| {
        let value: Parameter = ANY.or_null().or_unknown().marked_parts();
        Function::new(name, [value], Type::Dynamic, body).nullable()
    };
    vec![
        of_any_value("tobool", |call| convert(call, Type::Bool)),
        of_any_value("tonumber", |call| convert(call, Type::Number)),
        of_any_value("tostring", |call| convert(call, Type::String)),
        of_any_value("tolist", |call| convert(call, Type::list(Type::Dynamic))),
        of_any_value("toset", |call| convert(call, Type::set(Type::Dynamic))),
        of_any_value("tomap", |call| convert(call, Type::map(Type::Dynamic))),
        of_any_value("sensitive", |call| Ok(call[0].clone().sensitive())),
        of_any_value("nonsensitive", nonsensitive),
        of_any_value("issensitive", is_sensitive),
        of_any_value("ephemeralasnull", ephemeral_as_null),
    ]
}

fn convert(call: &Call, to: Type) -> CallResult {
    call[0].convert(&to).map_err(|error| match call[0].as_str() {
        Some(_) => call.error(0, &error.message, format_args!("cannot convert {}", call.quoted(0))),
        None if call.mark != Mark::Clear => FunctionError::at(0, error.message),
        None => FunctionError::at(0, error),
    })
}

fn nonsensitive(call: &mut Call) -> CallResult {
    if call.mark != Mark::Ephemeral {
        call.mark = Mark::Clear;
    }
    Ok(call[0].clone())
}

fn ephemeral_as_null(call: &mut Call) -> CallResult {
    call.mark = Mark::Clear;
    Ok(call.given(0).ephemeral_as_null())
}

/// An unknown value may yet turn out to be sensitive.
fn is_sensitive(call: &mut Call) -> CallResult {
    let marked = std::mem::take(&mut call.mark) == Mark::Sensitive;
    Ok(if !marked && call[0].is_unknown() { Value::unknown(Type::Bool).not_null() } else { marked.into() })
}
