//! Generators for property tests.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Number, Type, Value};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Numbers of every precision, with infinities and negative zero.
pub fn any_number() -> impl Strategy<Value = Number> {
    let written = "-?([0-9]{1,30}(\\.[0-9]{1,30})?(e-?[0-9]{1,3})?|0|Inf)";
    prop_oneof![
        any::<i64>().prop_map(Number::from),
        any::<f64>().prop_filter_map("NaN", Number::from_f64),
        written.prop_map(|text| text.parse().unwrap()),
    ]
}

/// The values that JSON and YAML can hold.
pub fn any_data() -> impl Strategy<Value = Value> {
    let text = || r#"(?s)([ \n#:"'-]|[a-z]{1,30} |.){0,12}"#;
    let leaf = prop_oneof![
        Just(Value::NULL),
        any::<bool>().prop_map(Value::from),
        "-?[0-9]{1,30}(\\.[0-9]{1,30})?".prop_map(|text| Value::from(text.parse::<Number>().unwrap())),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::tuple),
            btree_map(text(), inner, 0..4).prop_map(Value::object)
        ]
    })
}

/// Values of every kind, with nulls, unknowns and marks at any depth.
pub fn any_value() -> impl Strategy<Value = Value> {
    let ty = || proptest::sample::select(vec![Type::Dynamic, Type::String, Type::set(Type::Number)]);
    let leaf = prop_oneof![
        ty().prop_map(Value::null),
        ty().prop_map(Value::unknown),
        any::<bool>().prop_map(Value::from),
        any_number().prop_map(Value::from),
        "(?s).{0,6}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        let items = || vec(inner.clone(), 0..4).prop_map(Value::tuple);
        let entries = || btree_map("(?s).{0,3}", inner.clone(), 0..4).prop_map(Value::object);
        let into = |ty: Type| move |value: Value| value.convert(&ty).unwrap_or(value);
        prop_oneof![
            items(),
            entries(),
            items().prop_map(into(Type::list(Type::Dynamic))),
            items().prop_map(into(Type::set(Type::Dynamic))),
            entries().prop_map(into(Type::map(Type::Dynamic))),
            inner.clone().prop_map(Value::sensitive),
        ]
    })
}
