//! Finds the values that a reference with unbound keys, or `walk`, can stand for.

use super::super::compile::steps::Term;
use super::super::{Value, budget};
use super::frame::{Flow, Frame, Interruption};
use crate::lang::limits::with_stack;

/// What to do with each value that is found.
pub(super) type Found<'a> = &'a mut dyn FnMut(&mut Frame, &Value) -> Flow;

pub(super) fn is_found(flow: Flow) -> Flow<bool> {
    match flow {
        Ok(()) => Ok(false),
        Err(Interruption::Found) => Ok(true),
        Err(failure) => Err(failure),
    }
}

/// Follows `keys` into `value`. A key with unbound variables is tried against each member.
pub(super) fn descend(mut value: &Value, keys: &[Term], frame: &mut Frame, found: Found) -> Flow {
    for (position, key) in keys.iter().enumerate() {
        let Some(key) = frame.known(key) else {
            return value.members().try_for_each(|(own_key, member)| {
                budget::check()?;
                frame.matching(key, &own_key, &mut |frame| {
                    with_stack(|| descend(member, &keys[position + 1..], frame, found))
                })
            });
        };
        let Some(member) = value.get(&key) else { return Ok(()) };
        value = member;
    }
    found(frame, value)
}

/// Finds `[path, value]` for a value and for everything inside it.
pub(super) fn walk(value: &Value, path: &mut Vec<Value>, frame: &mut Frame, found: Found) -> Flow {
    budget::check()?;
    found(frame, &Value::array([Value::array(path.iter()), value.clone()]))?;
    value.members().try_for_each(|(key, member)| {
        path.push(key);
        let flow = with_stack(|| walk(member, path, frame, found));
        path.pop();
        flow
    })
}
