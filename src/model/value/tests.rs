use proptest::prelude::*;

use super::*;
use crate::model::Type;
use crate::model::testing::{any_data, any_value, seeded};

fn value(json: &str) -> Value {
    Value::from_json(&serde_json::from_str(json).unwrap()).unwrap()
}

fn ty(json: &str) -> Type {
    Type::from_json(&serde_json::from_str(json).unwrap()).unwrap()
}

fn converted(value: &Value, to: &str) -> String {
    value.convert(&ty(to)).map_or_else(|error| error.to_string(), |value| format!("{value}: {}", value.ty()))
}

#[test]
fn values_convert_or_say_where_they_do_not() {
    for (json, to, expected) in [
        (r#"[1, "a", null]"#, r#"["list", "dynamic"]"#, r#"["1", "a", null]: list of string"#),
        ("[[1], [], [2, 3]]", r#"["list", "dynamic"]"#, "[[1], [], [2, 3]]: list of list of number"),
        (r#"[{"a": 1}, {"b": 2}]"#, r#"["set", "dynamic"]"#, "[{ a = 1 }, { b = 2 }]: set of map of number"),
        (r#"{"a": "1", "b": 2}"#, r#"["object", {"a": "bool"}]"#, "{ a = true }: object"),
        ("[[9], [10], null, [9]]", r#"["set", ["list", "number"]]"#, "[[10], [9], null]: set of list of number"),
        ("[1, true]", r#"["list", "dynamic"]"#, "all elements must have the same type"),
        (r#"{"a": [1, "x"]}"#, r#"["map", ["list", "number"]]"#, r#"at ["a"][1]: a number is required"#),
        ("[{}]", r#"["list", ["object", {"a": "bool"}]]"#, r#"at [0]: attribute "a" is required"#),
        ("[]", r#""string""#, "string required, but have tuple"),
    ] {
        assert_eq!(converted(&value(json), to), expected);
    }
}

#[test]
fn a_conversion_error_names_no_key_of_a_secret() {
    let secret = Value::object([("tokens", value(r#"{"hunter2": []}"#).sensitive())]);
    let message = converted(&secret, r#"["map", ["map", "string"]]"#);
    assert_eq!(message, r#"at ["tokens"]: string required, but have tuple"#);
}

#[test]
fn a_value_of_the_right_type_is_not_rebuilt() {
    let list = Value::list(Type::Number, [1.into()]);
    assert!(std::ptr::eq(list.convert(&Type::list(Type::Number)).unwrap().items(), list.items()));
}

#[test]
fn what_is_known_of_an_unknown_settles_some_comparisons() {
    let (name, anything) = (Value::unknown_starting_with("web-a"), Value::unknown(Type::String));
    assert_eq!(name.known_to_equal(&Value::NULL), Some(false));
    assert_eq!(name.known_to_equal(&"db-1".into()), Some(false));
    assert_eq!(name.known_to_equal(&"web-á".into()), None);
    assert_eq!(anything.known_to_equal(&Value::NULL), None);
    assert_eq!(anything.known_to_equal(&1.into()), Some(false));
}

#[test]
fn json_keeps_long_numbers_and_hides_secrets() {
    let numbers = value("[12345678901234567890123.125, 1e-3]");
    let json = Value::tuple([numbers, Value::from("x").sensitive()]).to_json();
    assert_eq!(json.to_string(), "[[12345678901234567890123.125,0.001],null]");
}

#[test]
fn the_deepest_value_can_be_stored_and_a_deeper_one_is_refused() {
    let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let deepest = value(&nested(Value::MAX_DEPTH as usize));
    assert_eq!(rmp_serde::from_slice::<Value>(&rmp_serde::to_vec(&deepest).unwrap()).unwrap(), deepest);
    let deeper = serde_json::from_str(&nested(Value::MAX_DEPTH as usize + 1)).unwrap();
    assert_eq!(Value::from_json(&deeper).unwrap_err().message, "it is nested over 100 levels deep");
}

/// Equality leaves out marks and types, so these are compared as well.
fn described(value: &Value) -> (String, String, Type) {
    (value.to_string(), value.revealed().to_string(), value.ty())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_stored_form_keeps_types_marks_and_unknowns(value in any_value()) {
        let read: Value = rmp_serde::from_slice(&rmp_serde::to_vec(&value)?)?;
        prop_assert_eq!(described(&read), described(&value));
        prop_assert_eq!(read, value);
    }

    #[test]
    fn data_reads_back_from_its_json(data in any_data()) {
        prop_assert_eq!(described(&value(&data.to_json().to_string())), described(&data));
    }

    #[test]
    fn a_type_reads_back_from_its_json(value in any_value()) {
        prop_assert_eq!(Type::from_json(&value.ty().to_json())?, value.ty());
    }

    #[test]
    fn a_conversion_gives_the_type_asked_for_and_is_then_settled(a in any_value(), b in any_value()) {
        let to = Type::unify(&[a.ty(), b.ty()]).unwrap_or_else(|| b.ty());
        if let Ok(converted) = a.convert(&to) {
            prop_assert!(converted.ty().may_equal(&to));
            prop_assert!(converted.is_hidden() || !a.is_hidden());
            prop_assert_eq!(described(&converted.convert(&to)?), described(&converted));
        }
    }
}
