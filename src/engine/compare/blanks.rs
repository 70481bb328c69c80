//! Plugins on the legacy SDK cannot tell null from an empty string, zero, false or an empty
//! collection, and answer with one or the other as it comes.

use std::collections::HashMap;

use crate::model::{Data, Value};

/// `value`, with `like`'s spelling of each blank that both have.
pub(super) fn spelled_like(value: &Value, like: &Value) -> Value {
    if value == like || without_blanks(value) == without_blanks(like) {
        return like.clone();
    }
    match value.data() {
        Data::Set(_) => {
            let twins: HashMap<Value, &Value> = like.items().iter().map(|item| (without_blanks(item), item)).collect();
            value.map_parts(|item| twins.get(&without_blanks(item)).copied().unwrap_or(item).clone())
        }
        Data::List(items) | Data::Tuple(items) => value.with_items(
            items
                .iter()
                .enumerate()
                .map(|(at, item)| like.items().get(at).map_or_else(|| item.clone(), |like| spelled_like(item, like))),
        ),
        _ => value.with_entries(value.entries().iter().map(|(key, part)| {
            let counterpart = like.as_entries().and_then(|entries| entries.get(key));
            (key.clone(), counterpart.map_or_else(|| part.clone(), |like| spelled_like(part, like)))
        })),
    }
}

fn without_blanks(value: &Value) -> Value {
    let is_blank = match value.data() {
        Data::Null(_) => true,
        Data::Unknown(_) => false,
        Data::Bool(set) => !set,
        Data::Number(number) => number.is_zero(),
        Data::String(text) => text.is_empty(),
        _ => value.parts().next().is_none(),
    };
    if is_blank { Value::NULL } else { value.map_parts(without_blanks) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use crate::engine::compare::{approximate_departures, departures, drift};
    use crate::model::{Attribute, BlockSchema, Comparison, Diff, NestedBlock, Nesting, Type, Value, tfstate};

    fn schema() -> BlockSchema {
        let rule =
            BlockSchema::new([Attribute::optional("note", Type::String), Attribute::optional("port", Type::Number)]);
        let body = BlockSchema::new([
            Attribute::server_owned("arn", Type::String),
            Attribute::optional("tags", Type::map(Type::String)),
        ]);
        BlockSchema { comparison: Comparison::Exact, ..body.with_block(NestedBlock::new("rule", Nesting::Set, rule)) }
    }

    fn value(json: Json) -> Value {
        tfstate::decode(&json, &schema().ty()).unwrap()
    }

    fn paths(diff: Diff) -> Vec<String> {
        diff.iter().map(|difference| difference.path.to_string()).collect()
    }

    #[test]
    fn only_a_strict_plugin_is_held_to_blanks_and_computed_values() {
        let planned = value(json!({"arn": "a", "rule": [{"port": 22}]}));
        let actual = value(json!({"arn": "b", "tags": {}, "rule": [{"port": 22, "note": ""}]}));
        assert_eq!(paths(departures(&schema(), &planned, &actual)), ["arn", "tags", "rule", "rule"]);
        assert_eq!(paths(approximate_departures(&schema(), &planned, &actual)), [""; 0]);
    }

    #[test]
    fn a_real_change_beside_a_blank_is_still_drift() {
        let applied = value(json!({"rule": [{"port": 22}, {"port": 80}]}));
        let live = value(json!({"tags": {"team": ""}, "rule": [{"port": 22, "note": ""}, {"port": 0}]}));
        assert_eq!(paths(drift(&schema(), &applied, &live, &[])), [r#"tags["team"]"#, "rule", "rule"]);
    }
}
