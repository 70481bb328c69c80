//! The starting point that a plugin expects for its plan: the document's values, and the prior
//! object's wherever the document leaves a computed attribute open.

use std::collections::HashMap;

use crate::model::{Attribute, BlockSchema, NestedBlock, Nesting, Presence, Value};

pub fn proposed(schema: &BlockSchema, written: &Value, prior: &Value) -> Value {
    if written.as_entries().is_none() || prior.is_null() {
        return written.clone();
    }
    schema.build(
        |attribute| {
            let (written, prior) = (written.get(&attribute.name), prior.get(&attribute.name));
            match &attribute.nested {
                _ if written.is_null() && is_computed(attribute) && !was_written(attribute, prior) => prior.clone(),
                Some(nested) => proposed_bodies(nested, written, prior),
                None => written.clone(),
            }
        },
        |block| proposed_bodies(block, written.get(&block.name), prior.get(&block.name)),
    )
}

fn is_computed(attribute: &Attribute) -> bool {
    attribute.is_server_owned() || matches!(attribute.presence, Presence::UnmanagedWhenOmitted)
}

/// Whether an optional structure holds what only a document can have set, so that omitting it removes it.
/// The legacy SDK's objects say nothing of their attributes, and are never found to.
fn was_written(attribute: &Attribute, prior: &Value) -> bool {
    let nested = attribute.nested.as_ref().filter(|nested| !attribute.is_server_owned() && !nested.is_inferred);
    nested.is_some_and(|nested| {
        nested.bodies(prior).any(|body| {
            nested.schema.attributes.iter().any(|inner| {
                let value = body.get(&inner.name);
                !value.is_null() && (!is_computed(inner) || was_written(inner, value))
            })
        })
    })
}

fn proposed_bodies(block: &NestedBlock, written: &Value, prior: &Value) -> Value {
    let schema = &block.schema;
    if block.nesting != Nesting::Set {
        return block
            .map_bodies(written, Some(prior), |body, prior| proposed(schema, body, prior.unwrap_or(&Value::NULL)));
    }
    // A set's bodies have no positions. One continues a prior body if it would leave that as it is.
    let mut unmatched: HashMap<Value, Vec<&Value>> = HashMap::new();
    prior.items().iter().for_each(|body| unmatched.entry(fingerprint(schema, body)).or_default().push(body));
    written.map_parts(|body| {
        let twin = unmatched.get_mut(&fingerprint(schema, body)).and_then(|alike| {
            let at = alike.iter().position(|prior| proposed(schema, body, prior) == **prior)?;
            Some(alike.swap_remove(at))
        });
        twin.unwrap_or(body).clone()
    })
}

/// The attributes that a body must share with its prior self.
fn fingerprint(schema: &BlockSchema, body: &Value) -> Value {
    let fixed = schema.attributes.iter().filter(|attribute| !is_computed(attribute) && attribute.nested.is_none());
    Value::tuple(fixed.map(|attribute| body.get(&attribute.name).clone()))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::{Value as Json, json};

    use super::*;
    use crate::model::{Type, tfstate};

    fn rule() -> BlockSchema {
        BlockSchema::new([
            Attribute::server_owned("id", Type::String),
            Attribute::optional("name", Type::String),
            Attribute::new("zone", Type::String, Presence::UnmanagedWhenOmitted),
        ])
    }

    #[track_caller]
    fn check(schema: &BlockSchema, [written, prior, expected]: [Json; 3]) {
        let value = |json| tfstate::decode(&json, &schema.ty()).unwrap();
        assert_eq!(proposed(schema, &value(written), &value(prior)), value(expected));
    }

    fn holding(nesting: Nesting) -> BlockSchema {
        BlockSchema::default().with_block(NestedBlock::new("rule", nesting, rule()))
    }

    #[test]
    fn only_omitted_computed_attributes_carry_over() {
        let prior = json!({"id": "1", "name": "a", "zone": "z"});
        check(&rule(), [json!({}), prior.clone(), json!({"id": "1", "zone": "z"})]);
        check(&rule(), [json!({"zone": "y"}), prior, json!({"id": "1", "zone": "y"})]);
        check(&rule(), [json!({"name": "a"}), Json::Null, json!({"name": "a"})]);
    }

    #[test]
    fn bodies_pair_by_position_by_key_or_by_content() {
        let (a, b) = (json!({"name": "a"}), json!({"name": "b"}));
        let (old_a, old_b) = (json!({"id": "1", "name": "a", "zone": "z"}), json!({"id": "2", "name": "b"}));
        let moved_b = json!({"name": "b", "zone": "y"});
        let cases = [
            (Nesting::Single, [a.clone(), old_a.clone(), old_a.clone()]),
            (Nesting::Single, [Json::Null, old_a.clone(), Json::Null]),
            (Nesting::List, [json!([a, a]), json!([old_b]), json!([{"id": "2", "name": "a"}, a])]),
            (Nesting::Map, [json!({"x": b, "y": a}), json!({"y": old_a}), json!({"x": b, "y": old_a})]),
            (Nesting::Set, [json!([a, moved_b]), json!([old_a, old_b]), json!([old_a, moved_b])]),
        ];
        for (nesting, values) in cases {
            check(&holding(nesting), values.map(|bodies| json!({"rule": bodies})));
        }
    }

    #[test]
    fn omitting_a_structure_removes_it_only_if_a_document_had_set_it() {
        let nested = Some(Arc::new(NestedBlock::new("rule", Nesting::Single, rule())));
        let schema = BlockSchema::new([Attribute {
            nested,
            ..Attribute::new("rule", rule().ty(), Presence::UnmanagedWhenOmitted)
        }]);
        check(&schema, [json!({}), json!({"rule": {"id": "1"}}), json!({"rule": {"id": "1"}})]);
        check(&schema, [json!({}), json!({"rule": {"id": "1", "name": "a"}}), json!({})]);
    }
}
