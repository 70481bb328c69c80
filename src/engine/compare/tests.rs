use serde_json::json;

use super::*;
use crate::model::Path;
use crate::model::{Attribute, NestedBlock, Nesting, Type};

fn schema() -> BlockSchema {
    let lower_case = |value: &Value, _: &Value| value.as_str().map_or(Value::NULL, |text| text.to_lowercase().into());
    let rule = BlockSchema::new([
        Attribute::optional("protocol", Type::String).normalised(lower_case),
        Attribute::optional("ports", Type::set(Type::Number)),
    ]);
    BlockSchema::new([
        Attribute::server_owned("id", Type::String),
        Attribute::optional("name", Type::String).replaces(),
        Attribute::optional("labels", Type::map(Type::String)),
        Attribute::optional("secrets", Type::map(Type::String)).sensitive(),
        Attribute::optional("password", Type::String).write_only(),
        Attribute::optional("steps", Type::list(Type::String)),
    ])
    .with_block(NestedBlock::list("rule", rule.clone()))
    .with_block(NestedBlock::new("grant", Nesting::Set, rule.clone()))
    .with_block(NestedBlock::new("opening", Nesting::Set, rule).made_of(one_for_each_port))
}

fn one_for_each_port(body: &Value) -> Vec<Value> {
    let ports = body.get("ports");
    ports.items().iter().map(|port| body.with("ports", ports.with_items([port.clone()]))).collect()
}

fn object(json: &serde_json::Value) -> Value {
    fn shaped(schema: &BlockSchema, body: &Value) -> Value {
        schema.build(
            |attribute| body.get(&attribute.name).convert(&attribute.ty).unwrap().sensitive_if(attribute.sensitive),
            |block| {
                block.empty_value().with_items(body.get(&block.name).parts().map(|body| shaped(&block.schema, body)))
            },
        )
    }
    shaped(&schema(), &Value::from_json(json).unwrap())
}

fn lines(diff: &Diff) -> Vec<String> {
    diff.iter().map(ToString::to_string).collect()
}

#[track_caller]
fn check(before: serde_json::Value, after: serde_json::Value, expected: &[&str]) {
    assert_eq!(lines(&diff(Some(&schema()), &object(&before), &object(&after))), expected);
}

#[test]
fn one_element_of_a_nested_set_is_one_difference() {
    check(
        json!({"rule": [{"ports": [22, 80, 443]}]}),
        json!({"rule": [{"ports": [22, 443]}]}),
        &["rule[0].ports: 80 -> null"],
    );
}

#[test]
fn an_item_inserted_into_a_list_is_one_difference() {
    check(json!({"steps": ["a", "c", "d"]}), json!({"steps": ["a", "b", "c", "d"]}), &[r#"steps[1]: null -> "b""#]);
}

#[test]
fn a_map_that_appears_is_compared_key_by_key() {
    check(json!({}), json!({"labels": {"a": "1"}}), &[r#"labels["a"]: null -> "1""#]);
}

#[test]
fn spelling_emptiness_and_what_the_server_owns_are_no_differences() {
    check(
        json!({"id": "1", "labels": {}, "rule": [{"protocol": "TCP"}], "grant": [{"protocol": "UDP", "ports": []}]}),
        json!({"id": "2", "steps": [], "rule": [{"protocol": "tcp"}], "grant": [{"protocol": "udp"}]}),
        &[],
    );
}

#[test]
fn a_secret_shows_its_key_and_not_its_value() {
    check(
        json!({"secrets": {"a": "x", "b": "y"}}),
        json!({"secrets": {"a": "x", "b": "z"}}),
        &[r#"secrets["b"]: (sensitive)"#],
    );
}

#[test]
fn a_map_that_the_document_marks_hides_its_keys_too() {
    let before = object(&json!({"labels": {"a": "1"}}));
    let after = before.with("labels", Value::map(Type::String, [("hidden", "2".into())]).sensitive());
    assert_eq!(lines(&diff(Some(&schema()), &before, &after)), ["labels: (sensitive)"]);
}

#[test]
fn only_what_is_declared_so_forces_a_replacement() {
    let found = diff(Some(&schema()), &object(&json!({"name": "a"})), &object(&json!({"name": "b", "steps": ["x"]})));
    assert_eq!(found.iter().map(|change| change.forces_replacement).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn an_answer_keeps_the_known_spelling_and_write_only_values() {
    let known = json!({"password": "pw", "rule": [{"protocol": "TCP"}], "grant": [{"protocol": "UDP"}]});
    let answer = object(&json!({"name": "new", "rule": [{"protocol": "tcp"}], "grant": [{"protocol": "udp"}]}));
    assert_eq!(reconcile(&schema(), &answer, &object(&known)), object(&known).with("name", "new".into()));
}

#[test]
fn drift_leaves_out_ignored_paths_alone() {
    let (baseline, live) = (object(&json!({})), object(&json!({"labels": {"theirs": "1", "stray": "2"}})));
    let ignored = [Path::ROOT.attribute("labels").key("theirs")];
    assert_eq!(lines(&drift(&schema(), &baseline, &live, &ignored)), [r#"labels["stray"]: null -> "2""#]);
    assert_eq!(drift(&schema(), &baseline, &live, &[Path::ROOT]), []);
}

#[test]
fn an_unknown_promises_nothing_and_its_neighbours_still_do() {
    let steps = Value::list(Type::String, ["a".into(), Value::unknown(Type::String)]);
    let planned = object(&json!({})).with("steps", steps);
    let broken = |actual| lines(&departures(&schema(), &planned, &object(&json!({"steps": actual}))));
    assert_eq!(broken(["a", "anything"]), [""; 0]);
    assert_eq!(broken(["b", "anything"]), [r#"steps[0]: "a" -> "b""#]);
}

#[test]
fn blocks_that_only_group_are_compared_by_their_atoms() {
    let together = json!({"opening": [{"ports": [22, 80]}]});
    let apart = json!({"opening": [{"ports": [22]}, {"ports": [80]}]});
    check(together.clone(), apart.clone(), &[]);
    assert_eq!(reconcile(&schema(), &object(&apart), &object(&together)), object(&together));

    let lost = diff(Some(&schema()), &object(&together), &object(&json!({"opening": [{"ports": [22]}]})));
    let lost: Vec<_> = lost.iter().map(|change| (change.before.get("ports").items(), change.after.is_null())).collect();
    assert_eq!(lost, [(&[Value::from(80)][..], true)]);
}

#[test]
fn an_attribute_that_the_type_has_gained_since_the_baseline_is_no_drift() {
    let live = object(&json!({"name": "b", "labels": {"team": "a"}}));
    let paths =
        |baseline: &Value| Vec::from_iter(drift(&schema(), baseline, &live, &[]).iter().map(|it| it.path.top()));
    let (name, labels) = (Path::ROOT.attribute("name"), Path::ROOT.attribute("labels"));
    assert_eq!(paths(&Value::object([("name", "a".into())])), std::slice::from_ref(&name));
    assert_eq!(paths(&object(&json!({"name": "a"}))), [name, labels]);
}
