use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::model::{Type, Value};

fn sample() -> Json {
    json!({
        "version": 4, "terraform_version": "1.11.0", "serial": 7, "lineage": "abc",
        "outputs": {"n": {"value": 1, "type": "number", "sensitive": true}},
        "resources": [{
            "module": "module.a[\"x\"]", "mode": "managed", "type": "terraform_data", "name": "b",
            "provider": "provider[\"terraform.io/builtin/terraform\"]",
            "instances": [{
                "index_key": 0, "status": "tainted", "deposed": "00c0ffee", "schema_version": 0,
                "attributes": {"id": "1"}, "sensitive_attributes": [[{"type": "get_attr", "value": "id"}]],
                "private": "e30=", "dependencies": ["terraform_data.c"], "create_before_destroy": true,
            }],
        }],
    })
}

fn refusal(bytes: &[u8]) -> String {
    StateFile::parse(bytes).err().expect("a refusal").to_string()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let pretty = format!("{:#}", sample());
    for text in [sample().to_string(), format!("\u{feff}{}\r\n\r\n", pretty.replace('\n', "\r\n")), pretty] {
        assert_eq!(json!(StateFile::parse(text.as_bytes()).unwrap()), sample());
    }
}

#[test]
fn a_file_that_is_mistaken_for_state_is_named_for_what_it_is() {
    for (bytes, cause) in [
        (&b" \n"[..], "is empty"),
        (b"\xff\xfe{\0}\0", "not UTF-8"),
        (br#"{"version": 4, "resources": ["#, "not valid JSON"),
        (br#"{"version": 3, "modules": []}"#, "of version 3"),
        (br#"{"version": 3, "backend": {"type": "s3"}}"#, "a backend's settings"),
        (br#"{"format_version": "1.0", "values": {}}"#, "show -json"),
        (br#"{"serial": 1, "encrypted_data": "AAAA"}"#, "encrypted"),
        (br#"{"name": "package"}"#, "no version"),
    ] {
        assert!(refusal(bytes).contains(cause), "{}", refusal(bytes));
    }
}

#[test]
fn no_refusal_repeats_a_value() {
    for secret in [json!("hunter2"), json!(20252025)] {
        for place in ["/outputs", "/resources/0/mode", "/resources/0/instances/0/status", "/resources/0/instances"] {
            let mut file = sample();
            *file.pointer_mut(place).unwrap() = secret.clone();
            let message = refusal(file.to_string().as_bytes());
            assert!(
                message.contains("line 1") && !message.contains("hunter2") && !message.contains("2025"),
                "{message}"
            );
        }
    }
}

#[test]
fn providers_are_read_in_both_notations() {
    let current = r#"module.a.module.b.provider["example.com:8443/ops/kubernetes"].eu["a key"]"#;
    assert_eq!(ProviderReference::parse(current).unwrap().to_string(), current);
    let old = ProviderReference::parse("provider.kubernetes.eu").unwrap();
    assert_eq!(
        (old.address.to_string().contains("kubernetes.eu"), old.source.ends_with("/hashicorp/kubernetes")),
        (true, true)
    );
    for wrong in ["", "kubernetes", r#"provider["kubernetes"]"#, r#"provider["a/b/c"]["key"]"#] {
        assert_eq!(ProviderReference::parse(wrong), None, "{wrong}");
    }
}

#[test]
fn a_long_number_keeps_every_digit() {
    let json: Json = "123456789012345678901234567890.125".parse().unwrap();
    assert_eq!(encode(&decode(&json, &Type::Number).unwrap(), &Type::Number), json);
}

#[test]
fn a_type_mismatch_names_its_path_and_neither_key_nor_value() {
    let ty = Type::object([("data", Type::map(Type::Number))]);
    let mismatch = decode(&json!({"data": {"secret-key": "hunter2"}}), &ty).unwrap_err();
    assert_eq!(mismatch.to_string(), r#"data["*"] is not a valid number"#);
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::null(Type::String)),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "\\PC{0,6}".prop_map(Value::from),
    ];
    let marked = |(value, is_secret): (Value, bool)| value.sensitive_if(is_secret);
    (leaf, prop::bool::weighted(0.2)).prop_map(marked).prop_recursive(4, 24, 3, move |part| {
        let collection = prop_oneof![
            prop::collection::vec(part.clone(), 0..3).prop_map(Value::tuple),
            prop::collection::btree_map("type|value|[a-c]", part.clone(), 0..3).prop_map(Value::object),
            (part.clone(), 0..3_usize).prop_map(|(item, count)| Value::list(item.ty(), vec![item; count])),
            part.clone().prop_map(|item| Value::set(item.ty(), [item])),
            ("\\PC{0,3}", part).prop_map(|(key, item)| Value::map(item.ty(), [(key, item)])),
        ];
        (collection, prop::bool::weighted(0.1)).prop_map(marked)
    })
}

fn any_json() -> impl Strategy<Value = Json> {
    any_value().prop_map(|value| value.revealed().to_json())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_comes_back_with_its_type_and_its_marks(value in any_value()) {
        for ty in [value.ty(), Type::Dynamic] {
            let paths: Vec<SensitivePath> = serde_json::from_value(json!(sensitive_paths(&value))).unwrap();
            let read = mark(&decode(&encode(&value, &ty), &ty).unwrap(), &Vec::from_iter(paths.iter().map(Vec::as_slice)));
            prop_assert_eq!((&read, read.to_string()), (&value, value.to_string()));
            prop_assert!(value.is_null() || read.ty() == value.ty());
        }
    }

    #[test]
    fn whatever_is_decoded_has_the_type_that_was_asked_for(json in any_json(), like in any_value()) {
        if let Ok(value) = decode(&json, &like.ty()) {
            prop_assert_eq!(value.ty(), like.ty());
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_reads_the_same_twice(at: prop::sample::Index, cut in 0..12_usize, noise in "[ -~]{0,3}") {
        let mut text = sample().to_string();
        let at = at.index(text.len());
        text.replace_range(at..(at + cut).min(text.len()), &noise);
        match StateFile::parse(text.as_bytes()) {
            Ok(file) => prop_assert!(StateFile::parse(json!(file).to_string().as_bytes()) == Ok(file)),
            Err(problem) => prop_assert!(problem.is_error() && !problem.detail.is_empty()),
        }
    }

    #[test]
    fn a_file_that_is_cut_short_is_never_read(at: prop::sample::Index) {
        let text = sample().to_string();
        let start = &text.as_bytes()[..at.index(text.len())];
        prop_assert!(StateFile::parse(start).is_err());
    }
}
