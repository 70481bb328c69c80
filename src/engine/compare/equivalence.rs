//! When two spellings mean the same.

use super::marks::mark_answer;
use crate::model::{Attribute, BlockSchema, Comparison, NestedBlock, Nesting, Value};

/// Whether `attribute` means the same in two bodies.
pub(super) fn equivalent(attribute: &Attribute, one: &Value, other: &Value) -> bool {
    one.get(&attribute.name) == other.get(&attribute.name) || normal(attribute, one) == normal(attribute, other)
}

fn normal(attribute: &Attribute, body: &Value) -> Value {
    let value = body.get(&attribute.name);
    let value = match attribute.normalise {
        Some(normalise) if !value.has_unknown() && !body.is_null() => normalise(value, body),
        _ => attribute.nested.as_ref().map_or_else(|| value.clone(), |nested| normal_bodies(nested, value)),
    };
    let is_empty = attribute.ty.element().is_some() && !value.is_unknown() && value.parts().next().is_none();
    if is_empty { Value::NULL } else { value }
}

/// A value that is equal for bodies that mean the same.
pub(super) fn normal_form(schema: &BlockSchema, body: &Value) -> Value {
    if body.as_entries().is_none() {
        return body.clone();
    }
    schema.build(
        |attribute| if attribute.is_server_owned() { Value::NULL } else { normal(attribute, body) },
        |block| normal_bodies(block, body.get(&block.name)),
    )
}

fn normal_bodies(block: &NestedBlock, bodies: &Value) -> Value {
    block.map_bodies(&block.split(bodies), None, |body, _| normal_form(&block.schema, body))
}

/// What a backend answered, in the terms of `known`, the same object as it was planned or stored:
/// with its spelling of equivalent values, its write-only values and its marks.
pub(in crate::engine) fn reconcile(schema: &BlockSchema, answer: &Value, known: &Value) -> Value {
    if answer == known && !answer.has_hidden() && !known.has_hidden() {
        // Sharing the value halves the memory that a large, unchanged workspace takes.
        return known.clone();
    }
    match schema.comparison {
        Comparison::Exact => mark_answer(schema, answer, known),
        Comparison::Normalised => mark_answer(schema, &respell(schema, answer, known), known),
    }
}

fn respell(schema: &BlockSchema, answer: &Value, known: &Value) -> Value {
    if answer.as_entries().is_none() {
        return answer.clone();
    }
    schema.build(
        |attribute| {
            let earlier = known.get(&attribute.name);
            let keep_earlier = !known.is_null()
                && !earlier.has_unknown()
                && (attribute.write_only || equivalent(attribute, answer, known));
            let value = if keep_earlier { earlier } else { answer.get(&attribute.name) };
            value.clone().sensitive_if(attribute.sensitive)
        },
        |block| {
            let (bodies, earlier) = (answer.get(&block.name), known.get(&block.name));
            let is_regrouped = block.atoms.is_some()
                && !earlier.has_unknown()
                && normal_bodies(block, bodies) == normal_bodies(block, earlier);
            if is_regrouped {
                return earlier.clone();
            }
            block.map_bodies(bodies, Some(earlier), |body, counterpart| {
                let twin = || {
                    let normal = normal_form(&block.schema, body);
                    earlier.items().iter().find(|earlier| normal_form(&block.schema, earlier) == normal)
                };
                let counterpart = if block.nesting == Nesting::Set { twin() } else { counterpart };
                respell(&block.schema, body, counterpart.unwrap_or(&Value::NULL))
            })
        },
    )
}
